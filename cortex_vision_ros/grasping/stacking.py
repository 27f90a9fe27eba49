"""Which objects lie on which, by their measured surfaces. Boxes would not do: in a heap they all overlap."""

import cv2
import numpy as np

from cortex_vision_ros.base.geometry import Box
from cortex_vision_ros.base.images import Array

CELL = 0.005  # metres, of a footprint
SECTORS = 8  # round an object, in each of which another must be seen if it holds that one
INSIDE = 0.8  # the share of an object that is within another's outline, if it lies in that one
TOP_SHARE = 0.9  # of an object's points that are under its top
TOUCHING = 0.03  # metres round a place within which the lower object's height is taken


def share_over(upper: Array, lower: Array, lower_box: Box) -> float:
    """0 to 1: how much of one object's footprint lies on another, or in it. Both are Nx3 points in the world."""
    upper = lower_box.local(upper)
    lower = lower_box.local(lower)
    _, first_in_cell = np.unique(np.floor(upper[:, :2] / CELL) @ (1, 1j), return_index=True)
    upper = upper[first_in_cell]
    outline = cv2.convexHull(lower[:, :2].astype(np.float32))[:, 0]
    edges = np.roll(outline, -1, axis=0) - outline
    offsets = upper[:, None, :2] - outline
    is_within = (edges[:, 0] * offsets[..., 1] - edges[:, 1] * offsets[..., 0] >= 0).all(axis=1)
    if not is_within.any():
        return 0.0
    over = upper[is_within]
    height = np.median(over[:, 2])
    beside = lower[np.linalg.norm(lower[:, :2] - over[:, :2].mean(axis=0), axis=1) < TOUCHING]
    is_on = len(beside) > 0 and height > np.quantile(beside[:, 2], TOP_SHARE)
    is_in = is_within.mean() > INSIDE and _is_ringed(over.mean(axis=0), lower)
    return float(is_within.mean()) if is_on or is_in else 0.0


def _is_ringed(place: Array, points: Array) -> bool:
    """As by a bowl's rim, and not by the crook of a banana."""
    x, y = (points[:, :2] - place[:2]).T
    return len(np.unique(np.floor(np.arctan2(y, x) / (2 * np.pi) * SECTORS) % SECTORS)) == SECTORS
