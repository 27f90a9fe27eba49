"""How far each disparity can be trusted."""

import cv2
import numpy as np

from cortex_vision_ros.base.images import Array, grey
from cortex_vision_ros.stereo.filling import fill_with_background

EDGE_WINDOW = np.ones((11, 11), np.uint8)  # pixels, in which a farther surface marks a depth edge
USUAL_MISMATCH = 0.3  # stands in for `_mismatch` where there is no right image

# The weights of the log odds of being over 3 px wrong, by logistic regression on half of the Middlebury and KITTI
# scenes.
INTERCEPT = -5.2
MISMATCHED = 2.2
NEAR_HOLES = 2.8
SHARPLY_BENT = 0.6
BROADLY_BENT = 0.3
ON_AN_EDGE = 0.3


def confidence_of(disparity: Array, left: Array, right: Array | None, shift_at_infinity: float = 0.0) -> Array:
    """HxW float32: about the chance of being within 3 px, and 0 where the HxW float32 `disparity` is NaN.

    The eyes are the rectified uint8 pair; a camera's own depth has no `right`. A point lies `shift_at_infinity` pixels
    farther apart in them than its disparity.
    """
    is_unknown = np.isnan(disparity)
    filled = fill_with_background(disparity, 0)
    log_odds = (
        INTERCEPT
        + NEAR_HOLES * np.sqrt(np.maximum(cv2.blur(is_unknown.astype(np.float32), (15, 15)), 0))
        + SHARPLY_BENT * _bend(filled, 5)
        + BROADLY_BENT * _bend(filled, 15)
        + ON_AN_EDGE * np.log1p(filled - cv2.erode(filled, EDGE_WINDOW))  # matching fattens what is in front
        + MISMATCHED * (USUAL_MISMATCH if right is None else _mismatch(left, right, filled + shift_at_infinity))
    )
    confidence = 1 / (1 + np.exp(log_odds))
    confidence[is_unknown] = 0
    return confidence


def _bend(disparity: Array, window: int) -> Array:
    """0 on a plane, however it slants."""
    return np.log1p(2 * cv2.absdiff(disparity, cv2.blur(disparity, (window, window))))


def _mismatch(left: Array, right: Array, shift: Array) -> Array:
    """0 where the eyes' fine detail agrees, up to 1."""
    rows, columns = np.indices(shift.shape, np.float32)
    ours = _detail(left)
    theirs = cv2.remap(_detail(right), (columns - shift).astype(np.float32), rows, cv2.INTER_LINEAR)
    return cv2.blur(cv2.absdiff(ours, theirs), (3, 3)) / (cv2.blur(np.abs(ours) + np.abs(theirs), (3, 3)) + 1)


def _detail(image: Array) -> Array:
    light = grey(image).astype(np.float32)
    return light - cv2.blur(light, (5, 5))
