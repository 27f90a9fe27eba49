"""A smooth warp of the right image that brings its rows into line with the left's."""

from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np

from cortex_vision_ros.base.images import Array, median
from cortex_vision_ros.camera.alignment import robust_fit
from cortex_vision_ros.camera.correspondence import Matches
from cortex_vision_ros.camera.model import Size

# How many of the terms of a cubic in x and y each model has.
PLANE = 3
QUADRATIC = 6
CUBIC = 10
MIN_MATCHES_PER_TERM = 4  # with fewer, a model would fit the noise
MAX_ERROR_RATIO = 0.85  # more terms are taken if they leave under this share of the simpler model's error
CURVED_ERROR_RATIO = 0.5  # a curve that leaves under this share of the plane's error is no roll or zoom
RIDGE = 0.1  # draws to 0 the weights that no match constrains
MAX_RIGID_RESIDUAL = 0.35  # of a true roll or zoom, its plane leaves no more than this share unexplained
MAX_RESIDUAL_PX = 2.0  # a false match counts for no more


@dataclass(frozen=True, eq=False)
class Warp:
    """How many rows lower the right image lies, as a polynomial in x and y from -1 to 1."""

    size: Size
    weights: Array  # of the constant alone, or of the first PLANE, QUADRATIC or CUBIC terms
    bounds: tuple[float, float, float, float]  # least and greatest x, then y, of the matches: no curve goes beyond
    # Where a camera's roll and zoom explain the rows: how many more they drop for each pixel across, and down.
    roll: float = 0
    zoom: float = 0

    @classmethod
    def fitted(cls, matches: Matches, size: Size, max_terms: int = CUBIC) -> "Warp":
        """The simplest model that explains the matches about as well as any. There must be at least one."""
        x, y = _centred(matches.x, matches.y, size)
        bounds = (x.min(), x.max(), y.min(), y.max())
        terms = np.column_stack(_terms(x, y, bounds))
        best = cls(size, np.array([median(matches.row_error)]), bounds)
        plane = None
        for count in (PLANE, QUADRATIC, CUBIC):
            if count > max_terms or len(matches) < MIN_MATCHES_PER_TERM * count:
                break
            start = np.pad(best.weights, (0, count - len(best.weights)))
            weights = robust_fit(terms[:, :count], matches.row_error, start, iterations=20, ridge=RIDGE)
            richer = cls(size, weights, bounds)
            if richer._error(matches) < MAX_ERROR_RATIO * best._error(matches):
                best = richer
                if count == PLANE:
                    plane = richer
        if plane is None or best._error(matches) < CURVED_ERROR_RATIO * plane._error(matches):
            return best
        roll, zoom = plane._roll_and_zoom(matches)
        return replace(best, roll=roll, zoom=zoom)

    @property
    def at_centre(self) -> float:
        return float(self.weights[0])

    def row_error_at(self, x: Array, y: Array) -> Array:
        """Rows, at pixels whose x and y broadcast together."""
        terms = _terms(*_centred(x, y, self.size), self.bounds)
        return np.asarray(sum(weight * term for weight, term in zip(self.weights, terms, strict=False)))

    def residuals(self, matches: Matches) -> Array:
        """By how many rows each match would still be out."""
        return np.abs(matches.row_error - self.row_error_at(matches.x, matches.y))

    def corrected(self, right: Array) -> Array:
        return cv2.remap(right, *self._maps, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)

    def _roll_and_zoom(self, matches: Matches) -> tuple[float, float]:
        """Of a plane. Both are 0 unless it fits closely, since a plane through a bent warp tilts by chance."""
        tilt = np.percentile(np.abs(matches.row_error - self.at_centre), 80)
        if np.percentile(self.residuals(matches), 80) > MAX_RIGID_RESIDUAL * tilt:
            return 0.0, 0.0
        _, across, down = self.weights
        return 2 * float(across) / self.size[0], 2 * float(down) / self.size[1]

    def _error(self, matches: Matches) -> float:
        return float(np.minimum(self.residuals(matches), MAX_RESIDUAL_PX).mean())

    @cached_property
    def _maps(self) -> tuple[Array, Array]:
        width, height = self.size
        y, x = np.indices((height, width), np.float32, sparse=True)
        source_y = y + self.row_error_at(x, y)
        # A camera that rolls or zooms moves its columns as it does its rows, which would pass for disparity.
        source_x = x - self.roll * (y - height / 2) + self.zoom * (x - width / 2)
        source_x, source_y = np.broadcast_arrays(source_x, source_y)
        return source_x.astype(np.float32, order="C"), source_y.astype(np.float32, order="C")


def _centred(x: Array, y: Array, size: Size) -> tuple[Array, Array]:
    return 2 * x / size[0] - 1, 2 * y / size[1] - 1


def _terms(x: Array, y: Array, bounds: tuple[float, float, float, float]) -> list[Array]:
    clipped_x = np.clip(x, bounds[0], bounds[1])
    clipped_y = np.clip(y, bounds[2], bounds[3])
    squares = [clipped_x * clipped_y, clipped_x**2, clipped_y**2]
    cubes = [clipped_x**2 * clipped_y, clipped_x * clipped_y**2, clipped_x**2 * clipped_x, clipped_y**2 * clipped_y]
    return [np.ones_like(x), x, y, *squares, *cubes]
