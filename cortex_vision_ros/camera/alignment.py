"""The small misalignment of one rectified pair's rows. `row_check` checks the rig as a whole."""

from dataclasses import dataclass

import cv2
import numpy as np

from cortex_vision_ros.base.images import Array, median
from cortex_vision_ros.camera.patches import PATCH_PX, ROW_ERROR, X, Y, corners, match_patches

TILES = (8, 6)  # across and down; each gives at most one match
SEARCH_ROWS = 3  # up and down: one more than can be measured, since a peak needs its neighbours
MIN_MATCHES = 6  # for a median that two false matches do not move
MIN_MATCHES_FOR_PLANE = 14  # between four and five for each of a plane's three terms
MIN_CORRECTION_PX = 0.3  # below this, resampling blurs more than it corrects


@dataclass(frozen=True)
class RowOffset:
    """How many rows lower the right image lies, as a plane over it: a camera may have pitched, rolled or zoomed."""

    rows: float  # at the centre
    across: float  # more at the right edge
    down: float  # more at the bottom edge
    scatter: float  # the patches' median distance from that plane
    median_error: float  # their median row error, uncorrected

    @property
    def worth_correcting(self) -> bool:
        return self.median_error > max(MIN_CORRECTION_PX, 1.5 * self.scatter)

    def corrected(self, right: Array) -> Array:
        """The right image with its rows moved into line."""
        height, width = right.shape[:2]
        row = [2 * self.across / width, 1 + 2 * self.down / height, self.rows - self.across - self.down]
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        return cv2.warpAffine(right, np.array([[1, 0, 0], row]), (width, height), None, flags, cv2.BORDER_REPLICATE)


def measure_row_offset(left: Array, right: Array, lowest: int, count: int) -> RowOffset | None:
    """Up to two rows, between HxW uint8 images with `count` disparities from `lowest` up. None if too few match."""
    places = corners(left, *TILES, SEARCH_ROWS, 0.0)
    x, y = places.T
    windows = np.column_stack([x - lowest - count, x - lowest + 2, y - SEARCH_ROWS, y + SEARCH_ROWS + 1])
    matches = match_patches(left, right, places, windows)
    matches = matches[np.isfinite(matches[:, ROW_ERROR])]
    if len(matches) < MIN_MATCHES:
        return None
    height, width = left.shape
    across = (2 * matches[:, X] + PATCH_PX) / width - 1
    down = (2 * matches[:, Y] + PATCH_PX) / height - 1
    terms = np.column_stack([np.ones(len(matches)), across, down])
    row_errors = matches[:, ROW_ERROR]
    plane = np.array([median(row_errors), 0, 0])
    if len(matches) >= MIN_MATCHES_FOR_PLANE:
        plane = robust_fit(terms, row_errors, plane, iterations=4, ridge=1.0)
    scatter = median(np.abs(row_errors - terms @ plane))
    return RowOffset(float(plane[0]), float(plane[1]), float(plane[2]), scatter, median(np.abs(row_errors)))


def robust_fit(terms: Array, row_errors: Array, start: Array, iterations: int, ridge: float) -> Array:
    """The K weights of NxK terms with about the least absolute error from N row errors, improved from `start`.

    The first term is the constant. The others' weights are drawn to 0 by `ridge`, in case no patch shows them.
    """
    penalty = ridge * np.eye(len(start))
    penalty[0, 0] = 0
    weights = start
    for _ in range(iterations):
        weighted = terms.T / np.maximum(np.abs(row_errors - terms @ weights), 0.1)
        weights = np.linalg.solve(weighted @ terms + penalty, weighted @ row_errors)
    return weights
