"""The small misalignment of one rectified pair's rows. `row_check` judges the rig as a whole."""

from dataclasses import dataclass

import cv2
import numpy as np

from cortex_vision_ros.base.images import Array, median
from cortex_vision_ros.camera.patches import DROP, PATCH, X, Y, corners, match_patches

TILES = (8, 6)  # across and down
REACH = 3  # rows up and down: one more than can be measured, since a peak needs its neighbours
FEWEST_MATCHES = 6
FEWEST_FOR_TILT = 14
SMALLEST_CORRECTION = 0.3  # rows; below this, resampling costs more than it mends


@dataclass(frozen=True)
class RowOffset:
    """How many rows lower the right image lies, as a plane over it: a camera may have pitched, rolled or zoomed."""

    rows: float  # at the centre
    across: float  # more at the right edge
    down: float  # more at the bottom edge
    scatter: float  # the patches' median distance from that plane
    typical: float  # and from no offset at all

    @property
    def worth_correcting(self) -> bool:
        return self.typical > max(SMALLEST_CORRECTION, 1.5 * self.scatter)

    def corrected(self, right: Array) -> Array:
        """The right image with its rows moved into line."""
        height, width = right.shape[:2]
        row = [2 * self.across / width, 1 + 2 * self.down / height, self.rows - self.across - self.down]
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        return cv2.warpAffine(right, np.array([[1, 0, 0], row]), (width, height), None, flags, cv2.BORDER_REPLICATE)


def measure_row_offset(left: Array, right: Array, lowest: int, count: int) -> RowOffset | None:
    """Up to two rows, between HxW uint8 images with `count` disparities from `lowest` up. None if too few match."""
    places = corners(left, *TILES, REACH, 0.0)
    x, y = places.T
    windows = np.column_stack([x - lowest - count, x - lowest + 2, y - REACH, y + REACH + 1])
    matches = match_patches(left, right, places, windows)
    matches = matches[np.isfinite(matches[:, DROP])]
    if len(matches) < FEWEST_MATCHES:
        return None
    height, width = left.shape
    across = (2 * matches[:, X] + PATCH) / width - 1
    down = (2 * matches[:, Y] + PATCH) / height - 1
    terms = np.column_stack([np.ones(len(matches)), across, down])
    drops = matches[:, DROP]
    plane = np.array([median(drops), 0, 0])
    if len(matches) >= FEWEST_FOR_TILT:
        plane = robust_fit(terms, drops, plane, rounds=4, restraint=1.0)
    scatter = median(np.abs(drops - terms @ plane))
    return RowOffset(float(plane[0]), float(plane[1]), float(plane[2]), scatter, median(np.abs(drops)))


def robust_fit(terms: Array, drops: Array, start: Array, rounds: int, restraint: float) -> Array:
    """The K weights of NxK terms with about the least absolute error from N drops, improved from `start`.

    The first term is the constant. The others' weights are drawn to 0 by `restraint`, in case no patch shows them.
    """
    pull = restraint * np.eye(len(start))
    pull[0, 0] = 0
    weights = start
    for _ in range(rounds):
        weighted = terms.T / np.maximum(np.abs(drops - terms @ weights), 0.1)
        weights = np.linalg.solve(weighted @ terms + pull, weighted @ drops)
    return weights
