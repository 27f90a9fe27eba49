"""How far each disparity can be trusted."""

import math

import cv2
import numpy as np

from cortex_vision_ros.base.compiled import single_threaded_libraries
from cortex_vision_ros.base.images import Array
from cortex_vision_ros.stereo.disparity import MAX_DISPARITIES, Pair, eyes_for_fine
from cortex_vision_ros.stereo.filling import fill_with_background
from cortex_vision_ros.stereo.fine.choice import beliefs_of

SPARE_PX = 16  # searched beyond the greatest disparity, where a rival may be
LEAST_CONFIDENCE = 1e-3  # of a pixel that has a disparity
EDGE_WINDOW = np.ones((11, 11), np.uint8)  # pixels, in which a farther surface marks a depth edge

# The weights of the log odds of being over 3 px wrong, by logistic regression on half of the Middlebury and KITTI
# scenes.
INTERCEPT = -4.54
NEAR_HOLES = 2.8
SHARPLY_BENT = 0.6
BROADLY_BENT = 0.3
ON_AN_EDGE = 0.3


@single_threaded_libraries()
def confidence_of(disparity: Array, left: Array, right: Array | None, shift_at_infinity: float = 0.0) -> Array:
    """HxW float32: about the chance of being within 3 px, and 0 where the HxW float32 `disparity` is NaN.

    The eyes are the rectified uint8 pair; a camera's own depth has no `right`. A point lies `shift_at_infinity` pixels
    farther apart in them than its disparity.
    """
    is_unknown = np.isnan(disparity)
    if right is None or is_unknown.all():
        confidence = _by_shape(disparity, is_unknown)
    else:
        confidence = _by_network(disparity, Pair.of(left, right), shift_at_infinity)
    return np.where(is_unknown, np.float32(0), np.maximum(confidence, np.float32(LEAST_CONFIDENCE)))


def _by_network(disparity: Array, pair: Pair, shift_at_infinity: float) -> Array:
    lowest = math.floor(shift_at_infinity)
    count = min(math.ceil(max(float(np.nanmax(disparity)), 0)) + SPARE_PX, MAX_DISPARITIES)
    beliefs = beliefs_of(*eyes_for_fine(pair, lowest, count, align_rows=True), lowest, count)
    return beliefs.confidence_in(disparity + np.float32(shift_at_infinity - lowest))


def _by_shape(disparity: Array, is_unknown: Array) -> Array:
    filled = fill_with_background(disparity, 0)
    log_odds = (
        INTERCEPT
        + NEAR_HOLES * np.sqrt(np.maximum(cv2.blur(is_unknown.astype(np.float32), (15, 15)), 0))
        + SHARPLY_BENT * _bend(filled, 5)
        + BROADLY_BENT * _bend(filled, 15)
        + ON_AN_EDGE * np.log1p(filled - cv2.erode(filled, EDGE_WINDOW))  # matching fattens what is in front
    )
    return 1 / (1 + np.exp(log_odds))


def _bend(disparity: Array, window: int) -> Array:
    """0 on a plane, however it slants."""
    return np.log1p(2 * cv2.absdiff(disparity, cv2.blur(disparity, (window, window))))
