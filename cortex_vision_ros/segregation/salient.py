"""The thesis's own segregation: the one nearest, most conspicuous object (Martins 2013, 5.3.2 to 5.3.5)."""

import cv2
import numpy as np

from cortex_vision_ros.base.images import Array
from cortex_vision_ros.v1.conspicuity import conspicuity

FOREGROUND = 0.1  # standard deviations of disparity above its mean, eq. 5.1
NOISE_SHARE = 0.1
GAP = np.ones((9, 9), np.uint8)  # four dilations


def most_salient_object(bgr: Array, disparity: Array) -> Array:
    """Its HxW boolean mask, empty if nothing stands out. `disparity` is HxW pixels, 0 where unknown."""
    from scipy import ndimage  # slow to load, and every node imports this module

    nothing = np.zeros(disparity.shape, bool)
    known = disparity[disparity > 0]
    if not len(known):
        return nothing
    smoothed = cv2.cvtColor(cv2.bilateralFilter(bgr, 5, 30, 3), cv2.COLOR_BGR2Luv)
    strength = conspicuity(cv2.split(smoothed))[0]
    edges = strength > NOISE_SHARE * strength.max()
    foreground = disparity > known.mean() + FOREGROUND * known.std()
    if not (edges & foreground).any():
        return nothing
    plane = _nearest_busy_disparity(disparity[edges & foreground])
    region = foreground & (np.abs(disparity - plane) <= max(known.std() / 2.5, 1.5))
    # Stereo may stop a cell short of the outline.
    active = (cv2.dilate(region.view(np.uint8), None) > 0) & (strength > strength[edges].mean())
    pieces, count = ndimage.label(cv2.dilate(active.view(np.uint8), GAP))
    if not count:
        return nothing
    outline = pieces == 1 + np.bincount(pieces.ravel())[1:].argmax()
    return cv2.erode(ndimage.binary_fill_holes(outline).view(np.uint8), GAP) > 0


def _nearest_busy_disparity(edge_disparities: Array) -> int:
    """The peak of their histogram, weighted strongly towards the near."""
    counts = np.pad(np.bincount(np.rint(edge_disparities).astype(int)), (0, 2))
    smoothed = np.convolve(counts, np.ones(3), "same")
    return int(np.argmax(smoothed * np.arange(len(smoothed)) ** 4.0))
