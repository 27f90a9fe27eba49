"""How well the rows of a rectified pair line up."""

from dataclasses import dataclass

import cv2
import numpy as np

from cortex_vision_ros.base import simd
from cortex_vision_ros.base.compiled import kernel
from cortex_vision_ros.base.images import Array, median

PATCH = 12
GRID = (8, 6)
LANES = 16
GOOD_MATCH = 0.85  # normalised correlation
FEWEST_MATCHES = 6
FEWEST_FOR_TILT = 14
SMALLEST_CORRECTION = 0.3  # rows; below this, resampling costs more than it mends


@dataclass(frozen=True)
class RowOffset:
    """How much lower the right image lies, as a plane over it: a camera may have pitched, rolled or zoomed."""

    rows: float  # at the centre
    across: float  # more at the right edge
    down: float  # more at the bottom edge
    scatter: float  # the patches' median distance from that plane
    typical: float  # and from no offset at all
    matches: int

    @property
    def worth_correcting(self) -> bool:
        return self.typical > max(SMALLEST_CORRECTION, 1.5 * self.scatter)

    def corrected(self, right: Array) -> Array:
        height, width = right.shape[:2]
        row = [2 * self.across / width, 1 + 2 * self.down / height, self.rows - self.across - self.down]
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        return cv2.warpAffine(right, np.array([[1, 0, 0], row]), (width, height), None, flags, cv2.BORDER_REPLICATE)


def measure_row_offset(left: Array, right: Array, lowest: int, count: int, reach: int = 2) -> RowOffset | None:
    """From corner-like patches of two grey images, searched `reach` rows up and down. None if too few match."""
    patches = _patch_offsets(left, right, lowest, count, reach + 1)
    if len(patches) < FEWEST_MATCHES:
        return None
    places, offsets = patches[:, :3], patches[:, 3]
    plane = np.array([median(offsets), 0, 0])
    for _ in range(4 if len(patches) >= FEWEST_FOR_TILT else 0):
        weighted = places.T / np.maximum(np.abs(offsets - places @ plane), 0.1)
        plane = np.linalg.solve(weighted @ places + np.diag([0, 1.0, 1.0]), weighted @ offsets)
    scatter, typical = median(np.abs(offsets - places @ plane)), median(np.abs(offsets))
    return RowOffset(float(plane[0]), float(plane[1]), float(plane[2]), float(scatter), float(typical), len(patches))


@kernel
def _patch_offsets(left: Array, right: Array, lowest: int, count: int, reach: int) -> Array:
    """For each patch that matches: 1, its x and y from -1 to 1, and its offset."""
    height, width = left.shape
    offsets = np.full((GRID[0] * GRID[1], 4), np.nan)
    room_x, room_y = width - PATCH - 2, height - PATCH - 2 * reach
    for tile in range(len(offsets) if min(room_x, room_y) > 0 else 0):
        best, x, y = 0.0, 0, 0
        for place in range(9):
            u = 1 + room_x * (3 * (tile % GRID[0]) + place % 3) // (3 * GRID[0])
            v = reach + room_y * (3 * (tile // GRID[0]) + place // 3) // (3 * GRID[1])
            strength = _cornerness(left, u, v)
            if strength > best:
                best, x, y = strength, u, v
        start, stop = max(x - lowest - count, 0), min(x - lowest + 2, width - PATCH + 1)
        if best > 0 and stop - start >= 3:
            area = right[y - reach : y + reach + PATCH, start : stop + PATCH - 1]
            rows = _peak_row(_correlations(left[y : y + PATCH, x : x + PATCH], area)) - reach
            offsets[tile] = 1.0, (2 * x + PATCH) / width - 1, (2 * y + PATCH) / height - 1, rows
    return offsets[np.isfinite(offsets[:, 3])]


@kernel
def _cornerness(image: Array, left: int, top: int) -> float:
    xx = xy = yy = 0.0
    for y in range(top, top + PATCH, 2):
        for x in range(left, left + PATCH, 2):
            along = float(image[y, x + 1]) - float(image[y, x - 1])
            down = float(image[y + 1, x]) - float(image[y - 1, x])
            xx, xy, yy = xx + along * along, xy + along * down, yy + down * down
    return (xx * yy - xy * xy) / (xx + yy + 1)


@kernel
def _correlations(patch: Array, area: Array) -> Array:
    rows, columns = area.shape[0] - PATCH + 1, area.shape[1] - PATCH + 1
    pitch = area.shape[1] + LANES
    light, scores = np.zeros((len(area), pitch), np.float32), np.empty((rows, pitch), np.float32)
    light[:, :-LANES] = area
    pattern = patch.astype(np.float32)
    pattern -= pattern.mean()
    pattern /= np.sqrt((pattern * pattern).sum())
    for y in range(rows):
        for x in range(0, columns, LANES):
            product = total = squares = simd.full(0, np.float32, LANES)
            for v in range(PATCH):
                for u in range(PATCH):
                    value = simd.load(light, (y + v) * pitch + x + u, LANES)
                    product, total, squares = product + value * pattern[v, u], total + value, squares + value * value
            simd.store(scores, y * pitch + x, product / simd.square_root(squares - total * total / PATCH**2 + 4))
    return scores[:, :columns].copy()


@kernel
def _peak_row(scores: Array) -> float:
    """The row of the peak of a quadratic through the best score and its neighbours; NaN if that is no clear peak."""
    y, x = divmod(np.argmax(scores), scores.shape[1])
    if scores[y, x] < GOOD_MATCH or not (0 < y < scores.shape[0] - 1 and 0 < x < scores.shape[1] - 1):
        return np.nan
    s = scores[y - 1 : y + 2, x - 1 : x + 2]
    xx, yy = s[1, 0] + s[1, 2] - 2 * s[1, 1], s[0, 1] + s[2, 1] - 2 * s[1, 1]
    xy = (s[0, 0] + s[2, 2] - s[0, 2] - s[2, 0]) / 4
    shift = (xy * (s[1, 2] - s[1, 0]) - xx * (s[2, 1] - s[0, 1])) / 2 / (xx * yy - xy * xy)
    return y + shift if abs(shift) < 1 else np.nan
