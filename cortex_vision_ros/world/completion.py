"""An object's whole shape, guessed from the one side that is seen.

Most things that stand look the same when turned half way round. So the seen surface is turned about the box's upright
axis, and what then lands where the camera sees empty space is dropped.
"""

import cv2
import numpy as np

from cortex_vision_ros.base.images import Array
from cortex_vision_ros.segregation.objects import ProtoObject
from cortex_vision_ros.world.clearance import Surroundings
from cortex_vision_ros.world.geometry import Box

SPACING = 0.0025  # metres between points, about
MOST_POINTS = 5000
STRAY = 0.008  # metres outside its box
TOO_DEEP = 0.003  # metres: a box is made to enclose, so its back lies a little behind the true one
SEEN_EMPTY = 0.008  # metres before the measured surface


def completed_shape(around: Surroundings, target: ProtoObject) -> tuple[Array, Array]:
    """The seen and the guessed points, each Nx3 in the box's own frame."""
    box = Box(target.center, target.size, target.axes)
    seen = box.local(_seen_points(around, target))
    seen = seen[(np.abs(seen) <= target.size / 2 + STRAY).all(axis=1)]
    away = target.center @ target.axes * (1, 1, 0)
    turned = seen * (-1, -1, 1) - TOO_DEEP * away / max(np.linalg.norm(away), 1e-9)
    x, y, own_depth = around.sight.rig.pixel_of(target.center + turned @ target.axes.T).T
    height, width = around.depth.shape
    rows = np.clip(np.rint(y), 0, height - 1).astype(int)
    columns = np.clip(np.rint(x), 0, width - 1).astype(int)
    return seen, turned[~(own_depth < around.depth[rows, columns] - SEEN_EMPTY)]


def _seen_points(around: Surroundings, target: ProtoObject) -> Array:
    rig = around.sight.rig
    _, _, width, height = target.window
    step = max(1, int(SPACING * rig.focal / target.center[2]), int(np.sqrt(width * height / MOST_POINTS)))
    own = around.sight.found.labels[target.region] == target.label
    # The rim's depth is often the background's.
    inner = cv2.erode(own.view(np.uint8), np.ones((3, 3), np.uint8), borderValue=0) > 0
    depth = cv2.medianBlur(np.nan_to_num(around.depth[target.region]), 5)
    sampled = np.s_[::step, ::step]
    is_known = (inner & (depth > 0))[sampled]
    return rig.rays[target.region][sampled][is_known] * depth[sampled][is_known][:, None].astype(float)
