"""Points that both eyes see, found with no trust in the calibration: at any shift, and well off their own row."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from cortex_vision_ros.base.images import Array, grey, median, shrunk
from cortex_vision_ros.camera.patches import (
    PATCH_PX,
    ROW_ERROR,
    SCORE,
    SECOND_SCORE,
    SHIFT,
    X,
    Y,
    corners,
    match_patches,
)

MIN_CORNER_STRENGTH = 100.0  # squared grey levels, summed over a patch: above a sensor's noise on a blank wall
MAX_SHIFT_SHARE = 0.5  # of the image's width, either way
# The ratio test, on 1 - correlation: the second best must be this many times the best, plus the margin.
UNIQUENESS_RATIO = 2.0
UNIQUENESS_MARGIN = 0.05


@dataclass(frozen=True)
class Search:
    """The resolution and the extent of a search for matches."""

    longest_side: int  # pixels, of the shrunk copies that are searched
    tiles: tuple[int, int]  # across and down; each gives at most one match
    rows: int  # of the copies, searched up and down
    blur: float = 0  # sigma in their pixels; fine texture that is shrunk a lot matches only at whole shifts


QUICK = Search(320, (12, 9), 7)  # the routine check
WIDE = Search(160, (12, 9), 16, blur=0.8)  # for rows that are up to a tenth of the image's longer side apart
THOROUGH = Search(480, (28, 21), 11)  # enough matches to fit a warp


@dataclass(frozen=True, eq=False)
class Matches:
    """N points, as flat float arrays of pixels."""

    x: Array  # in the right image
    y: Array  # in the left image
    shift: Array  # x_left - x_right
    row_error: Array  # y_right - y_left

    def __len__(self) -> int:
        return len(self.x)

    @property
    def median_row_error(self) -> float:
        """The median size of the row errors, or infinity if there are none."""
        return median(np.abs(self.row_error)) if len(self) else math.inf


def find_matches(left: Array, right: Array, search: Search) -> Matches:
    """Between two uint8 images of one size. A repeated pattern gives none, since its matches are not unique."""
    small_left = _downscaled(search, left)
    small_right = _downscaled(search, right)
    places = corners(small_left, *search.tiles, 2, MIN_CORNER_STRENGTH)
    x, y = places.T
    sideways = round(MAX_SHIFT_SHARE * small_left.shape[1])
    windows = np.column_stack([x - sideways, x + sideways, y - search.rows, y + search.rows + 1])
    coarse = match_patches(small_left, small_right, places, windows)
    unique = 1 - coarse[:, SECOND_SCORE] > UNIQUENESS_RATIO * (1 - coarse[:, SCORE]) + UNIQUENESS_MARGIN
    coarse = coarse[unique]

    scale_x = left.shape[1] / small_left.shape[1]
    scale_y = left.shape[0] / small_left.shape[0]
    centre_x = (coarse[:, X] + PATCH_PX / 2) * scale_x
    centre_y = (coarse[:, Y] + PATCH_PX / 2) * scale_y
    shift = coarse[:, SHIFT] * scale_x
    row_error = coarse[:, ROW_ERROR] * scale_y
    return Matches(centre_x - shift, centre_y, shift, row_error)


def _downscaled(search: Search, image: Array) -> Array:
    small = shrunk(grey(image), search.longest_side)
    return cv2.GaussianBlur(small, (5, 5), search.blur) if search.blur else small
