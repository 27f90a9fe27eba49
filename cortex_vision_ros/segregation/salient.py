"""The thesis's own segregation: the nearest, most conspicuous object (Martins 2013, 5.3.2 to 5.3.5), or a queue."""

import cv2
import numpy as np

from cortex_vision_ros.base.images import Array, size_of

FOREGROUND = 0.1  # standard deviations of disparity above its mean, eq. 5.1
RANGE = 1 / 2.5  # and either side of the object's plane
MIN_RANGE = 1.5  # pixels: the three planes of the slice itself
GAP = np.ones((9, 9), np.uint8)  # four dilations
QUEUE_LENGTH = 6  # turns, of which some may find nothing
LEAST_SHARE = 0.25  # of the first object's saliency; what holds less is a scrap of an outline


def most_salient_object(bgr: Array, disparity: Array) -> Array:
    """Its HxW bool mask, empty if nothing stands out. `disparity` is HxW pixels, and 0 or NaN where unknown."""
    return _objects_in_turn(bgr, disparity, np.ones(disparity.shape, np.float32), 1) > 0


def queued_objects(bgr: Array, disparity: Array) -> Array:
    """HxW uint8 labels from 1, the most salient object first (5.3.4 and 7.2). The arrays are as above.

    Chapter 3's saliency weighs each edge in the choice of an object. The chosen one is then inhibited.
    """
    from cortex_vision_ros.v1.thesis.saliency import saliency_maps

    return _objects_in_turn(bgr, disparity, cv2.resize(saliency_maps(bgr).saliency, size_of(bgr)), QUEUE_LENGTH)


def _objects_in_turn(bgr: Array, disparity: Array, saliency: Array, turns: int) -> Array:
    from cortex_vision_ros.v1.thesis.colour import edge_conspicuity, local_maxima

    labels = np.zeros(disparity.shape, np.uint8)
    strength = edge_conspicuity(bgr)
    known = disparity[disparity > 0]
    if not len(known) or not strength.any():
        return labels
    foreground = disparity > known.mean() + FOREGROUND * known.std()
    is_strong = strength > strength[strength > 0].mean()
    weights = saliency * (strength > 0)
    for _ in range(turns):
        voters = foreground & (weights > 0)
        if not voters.any():
            break
        plane = _nearest_busy_plane(disparity[voters], weights[voters])
        region = foreground & (np.abs(disparity - plane) <= max(RANGE * known.std(), MIN_RANGE))
        # Stereo may stop a cell short of the outline.
        region = cv2.dilate(region.view(np.uint8), np.ones((3, 3), np.uint8)) > 0
        active = region & is_strong & (weights > 0)
        if not active.any():
            weights[region] = 0
            continue
        area = _most_salient_area(cv2.dilate(active.view(np.uint8), GAP), saliency)
        mask = _closed_and_filled(local_maxima(strength * (active & area))) & (labels == 0)
        if saliency[mask].sum() >= LEAST_SHARE * saliency[labels == 1].sum():
            labels[mask] = labels.max() + 1
        weights[area | mask] = 0
    return labels


def _nearest_busy_plane(disparities: Array, weights: Array) -> int:
    """5.3.4.2: the disparity whose slice of three planes best combines many edges with nearness."""
    in_plane = np.bincount(np.rint(disparities).astype(int), weights)
    in_slice = np.convolve(np.pad(in_plane, (0, 2)), np.ones(3), "same")
    return int(np.argmax(in_slice * np.arange(len(in_slice)) ** 4.0))


def _most_salient_area(cells: Array, saliency: Array) -> Array:
    """Under an even saliency, that is the largest connected one."""
    _, areas = cv2.connectedComponents(cells)
    return np.asarray(areas == 1 + np.bincount(areas.ravel(), saliency.ravel())[1:].argmax())


def _closed_and_filled(contour: Array) -> Array:
    """5.3.5.2. It is filled before it is eroded, since eroding a thin curve opens its gaps again."""
    closed = cv2.dilate(contour.view(np.uint8), GAP)
    outlines, _ = cv2.findContours(closed, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    return np.asarray(cv2.erode(cv2.drawContours(closed, outlines, -1, (1,), cv2.FILLED), GAP) > 0)
