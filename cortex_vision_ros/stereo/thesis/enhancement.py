"""LCVE and LCVB: LCV-DEM corrected by lines, edges and object borders (after Martins 2013, 4.5.2 to 4.5.4).

Each ends in the colour vote of `boundaries`, which is not in the thesis, and does most to lower their errors.
"""

import cv2
import numpy as np

from cortex_vision_ros.base.compiled import kernel
from cortex_vision_ros.base.images import Array
from cortex_vision_ros.stereo.boundaries import Ballot, refine
from cortex_vision_ros.stereo.filling import fill_with_background
from cortex_vision_ros.stereo.thesis.line_edge import line_edge_model
from cortex_vision_ros.stereo.thesis.viewpoints import channels, colour_viewpoint_model
from cortex_vision_ros.v1.conspicuity import AXES, conspicuity, ridges

LARGEST_DISAGREEMENT = 5  # T of eq. 4.15
BUMP_CELLS = 20
FARTHEST_SLIDE = 7  # about as far as the widest field fattens an object
REGIONS = Ballot(5, 3, likeness=25, quorum=0.3, agreement=1, slope_window=7)
MEDIAN = Ballot(5, 1, likeness=25, quorum=0.3, agreement=0.7)


def edge_model(left: Array, right: Array, lowest: int, count: int) -> Array:
    """`lcve`, and the colour vote over regions.

    The eyes are uint8, HxWx3 BGR or HxW. The answer is HxW float32 pixels, of `count` values from `lowest` up.
    """
    disparity = colour_viewpoint_model(left, right, lowest, count)
    disparity = _correct_with_lines(disparity, line_edge_model(left, right, lowest, count))
    disparity = _without_bumps(disparity, lowest)
    strength, axes = conspicuity(channels(left))
    medians = cv2.medianBlur(fill_with_background(disparity, lowest), 3)
    disparity = _sharpen(disparity, medians, ridges(strength, axes, 0.1 * strength.max()), axes)
    return refine(disparity, left, lowest, count, [REGIONS])


def boundary_model(left: Array, right: Array, lowest: int, count: int) -> Array:
    """`lcvb`: as `edge_model`, with a second colour vote in place of the thesis's plain median."""
    return refine(edge_model(left, right, lowest, count), left, lowest, count, [MEDIAN])


def _correct_with_lines(disparity: Array, lines: Array) -> Array:
    """Where the two differ, or the energy cells are silent, a line's disparity wins."""
    return np.where(np.isnan(disparity) | (np.abs(lines - disparity) > LARGEST_DISAGREEMENT), lines, disparity)


def _without_bumps(disparity: Array, lowest: int) -> Array:
    whole = np.nan_to_num(np.rint(disparity - lowest), nan=-1).astype(np.int16)
    cv2.filterSpeckles(whole, -1, BUMP_CELLS, 1)
    return np.where(whole < 0, np.float32("nan"), disparity)


@kernel
def _sharpen(disparity: Array, medians: Array, borders: Array, axes: Array) -> Array:
    """From each border, slide outwards to where a spilt foreground drops and then holds, and bring that value back."""
    height, width = disparity.shape
    sharp = disparity.copy()
    for y, x in zip(*np.nonzero(borders)):  # noqa: B905  Numba's zip has no strict
        for side in (1, -1):
            dx = side * AXES[axes[y, x], 0]
            dy = side * AXES[axes[y, x], 1]
            for k in range(1, FARTHEST_SLIDE):
                if not (0 <= y + (k + 2) * dy < height and 0 <= x + (k + 2) * dx < width):
                    break
                if k > 1 and borders[y + k * dy, x + k * dx]:
                    break
                near = medians[y + k * dy, x + k * dx]
                middle = medians[y + (k + 1) * dy, x + (k + 1) * dx]
                spilled = near - middle >= 2 and abs(near - medians[y - dy, x - dx]) < 1
                if spilled and abs(medians[y + (k + 2) * dy, x + (k + 2) * dx] - middle) < 0.5:
                    for j in range(1, k + 1):
                        sharp[y + j * dy, x + j * dx] = middle
                    break
    return sharp
