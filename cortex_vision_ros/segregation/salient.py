"""The thesis's own segregation: the one nearest, most conspicuous object (Martins 2013, 5.3.2 to 5.3.5)."""

import cv2
import numpy as np

from cortex_vision_ros.base.images import Array

FOREGROUND = 0.1  # standard deviations of disparity above its mean, eq. 5.1
RANGE = 1 / 2.5  # and either side of the object's plane
MIN_RANGE = 1.5  # pixels: the three planes of the slice itself
GAP = np.ones((9, 9), np.uint8)  # four dilations


def most_salient_object(bgr: Array, disparity: Array) -> Array:
    """Its HxW bool mask, empty if nothing stands out. `disparity` is HxW pixels, and 0 or NaN where unknown."""
    from cortex_vision_ros.v1.thesis.colour import edge_conspicuity, local_maxima

    nothing = np.zeros(disparity.shape, bool)
    strength = edge_conspicuity(bgr)
    edges = strength > 0
    region = _object_region(disparity, edges)
    if not region.any():
        return nothing
    # Stereo may stop a cell short of the outline.
    active = (cv2.dilate(region.view(np.uint8), np.ones((3, 3), np.uint8)) > 0) & (strength > strength[edges].mean())
    if not active.any():
        return nothing
    owned = strength * (active & _largest_area(cv2.dilate(active.view(np.uint8), GAP)))
    return _closed_and_filled(local_maxima(owned))


def _object_region(disparity: Array, edges: Array) -> Array:
    """5.3.2 and 5.3.4.2: the foreground about the nearest plane that holds many edges."""
    known = disparity[disparity > 0]
    if not len(known):
        return np.zeros(disparity.shape, bool)
    foreground = disparity > known.mean() + FOREGROUND * known.std()
    planes = np.rint(disparity[edges & foreground]).astype(int)
    if not len(planes):
        return np.zeros(disparity.shape, bool)
    in_slice = np.convolve(np.pad(np.bincount(planes), (0, 2)), np.ones(3), "same")
    plane = np.argmax(in_slice * np.arange(len(in_slice)) ** 4.0)
    return np.asarray(foreground & (np.abs(disparity - plane) <= max(RANGE * known.std(), MIN_RANGE)))


def _largest_area(cells: Array) -> Array:
    _, areas, stats, _ = cv2.connectedComponentsWithStats(cells)
    return np.asarray(areas == 1 + stats[1:, cv2.CC_STAT_AREA].argmax())


def _closed_and_filled(contour: Array) -> Array:
    """5.3.5.2. It is filled before it is eroded, since eroding a thin curve opens its gaps again."""
    closed = cv2.dilate(contour.view(np.uint8), GAP)
    outlines, _ = cv2.findContours(closed, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    return np.asarray(cv2.erode(cv2.drawContours(closed, outlines, -1, (1,), cv2.FILLED), GAP) > 0)
