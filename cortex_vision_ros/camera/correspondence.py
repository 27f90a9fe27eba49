"""Points that both eyes see, found with no trust in the calibration: at any shift, and well off their own row."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from cortex_vision_ros.base.images import Array, grey, median, shrunk
from cortex_vision_ros.camera.patches import DROP, PATCH, RIVAL, SCORE, SHIFT, X, Y, corners, match_patches

WEAKEST_CORNER = 100.0  # above a sensor's noise on a blank wall
WIDEST_SHIFT = 0.5  # of the image's width, either way
# A match is unique if its rival falls this many times as far short of a perfect score, and by this much more.
RIVAL_RATIO = 2.0
RIVAL_GAP = 0.05


@dataclass(frozen=True)
class Survey:
    """How closely to look."""

    longest_side: int  # pixels, of the shrunk copies that are searched
    tiles: tuple[int, int]  # across and down; each gives at most one match
    reach: int  # the copies' rows, up and down
    blur: float = 0  # sigma in their pixels; fine texture that is shrunk a lot matches only at whole shifts


QUICK = Survey(320, (12, 9), 7)
WIDE = Survey(160, (12, 9), 16, blur=0.8)
THOROUGH = Survey(480, (28, 21), 11)


@dataclass(frozen=True, eq=False)
class Matches:
    """N points, as flat float arrays of pixels."""

    x: Array  # in the right image
    y: Array  # in the left image
    shift: Array  # x_left - x_right
    drop: Array  # y_right - y_left

    def __len__(self) -> int:
        return len(self.x)

    @property
    def rows_apart(self) -> float:
        """The median size of the drops, or infinity if there are none."""
        return median(np.abs(self.drop)) if len(self) else math.inf


def find_matches(left: Array, right: Array, survey: Survey) -> Matches:
    """Between two uint8 images of one size. A repeated pattern gives none, since its matches are not unique."""
    small_left = _copy_for(survey, left)
    small_right = _copy_for(survey, right)
    places = corners(small_left, *survey.tiles, 2, WEAKEST_CORNER)
    x, y = places.T
    sideways = round(WIDEST_SHIFT * small_left.shape[1])
    windows = np.column_stack([x - sideways, x + sideways, y - survey.reach, y + survey.reach + 1])
    coarse = match_patches(small_left, small_right, places, windows)
    unique = 1 - coarse[:, RIVAL] > RIVAL_RATIO * (1 - coarse[:, SCORE]) + RIVAL_GAP
    coarse = coarse[unique]

    scale_x = left.shape[1] / small_left.shape[1]
    scale_y = left.shape[0] / small_left.shape[0]
    centre_x = (coarse[:, X] + PATCH / 2) * scale_x
    centre_y = (coarse[:, Y] + PATCH / 2) * scale_y
    shift = coarse[:, SHIFT] * scale_x
    drop = coarse[:, DROP] * scale_y
    return Matches(centre_x - shift, centre_y, shift, drop)


def _copy_for(survey: Survey, image: Array) -> Array:
    small = shrunk(grey(image), survey.longest_side)
    return cv2.GaussianBlur(small, (5, 5), survey.blur) if survey.blur else small
