"""An object's whole shape, guessed from the one side that is seen.

Most things that stand look the same when turned half way round, and their sides go straight down. So the seen surface
is turned about the box's upright axis, its outline is let down to the box's bottom, and what then lands where the
camera sees something else is dropped.
"""

import cv2
import numpy as np

from cortex_vision_ros.base.images import Array
from cortex_vision_ros.segregation.objects import ProtoObject
from cortex_vision_ros.stereo.depth import Depth
from cortex_vision_ros.world.depth_view import EMPTY
from cortex_vision_ros.world.observation import Observation

SPACING = 0.0025  # metres between points, about
MAX_POINTS = 5000  # of the seen surface
STRAY = 0.008  # metres outside its box
TOO_DEEP = 0.003  # metres: a box is made to enclose, so its back lies a little behind the true one
HIDDEN_HEIGHT = 0.015  # metres under its lowest seen point, from which its sides are guessed
SIDE_SPACING = 0.004  # metres between the points of a guessed side


def completed_shape(observation: Observation, depth_map: Depth, target: ProtoObject) -> tuple[Array, Array]:
    """The seen and the guessed points, each Nx3 in the box's own frame."""
    seen = target.box.local(_seen_points(observation, depth_map, target))
    seen = seen[(np.abs(seen) <= target.size / 2 + STRAY).all(axis=1)]
    if not len(seen):
        return seen, seen
    away = target.center @ target.axes * (1, 1, 0)
    turned = seen * (-1, -1, 1) - TOO_DEEP * away / max(np.linalg.norm(away), 1e-9)
    guessed = np.concatenate([turned, _sides_under(seen, -target.size[2] / 2)])
    verdicts, _ = observation.frame.view.look(target.center + guessed @ target.axes.T, np.eye(4))
    return seen, guessed[verdicts != EMPTY]


def _sides_under(seen: Array, bottom: float) -> Array:
    """Upright walls from the seen points' outline down to `bottom`, where those points end well above it."""
    lowest = np.quantile(seen[:, 2], 0.1)
    if lowest - bottom < HIDDEN_HEIGHT:
        return np.empty((0, 3))
    corner = seen[:, :2].min(axis=0)
    columns, rows = ((seen[:, :2] - corner) / SIDE_SPACING).astype(int).T
    outermost = []
    for lines, along in ((rows, 0), (columns, 1)):
        order = np.lexsort((seen[:, along], lines))
        starts = np.flatnonzero(np.diff(lines[order], prepend=-1))
        outermost += [order[starts], order[starts - 1]]
    outline = seen[np.unique(np.concatenate(outermost)), :2]
    heights = np.arange(lowest, bottom, -SIDE_SPACING)
    return np.column_stack([np.tile(outline, (len(heights), 1)), np.repeat(heights, len(outline))])


def _seen_points(observation: Observation, depth_map: Depth, target: ProtoObject) -> Array:
    rig = observation.rig
    _, _, width, height = target.window
    step = max(1, int(SPACING * rig.focal / target.center[2]), int(np.sqrt(width * height / MAX_POINTS)))
    own = observation.segmentation.labels[target.region] == target.label
    # The rim's depth is often the background's.
    inner = cv2.erode(own.view(np.uint8), np.ones((3, 3), np.uint8), borderValue=0) > 0
    depth = cv2.medianBlur(_with_small_holes_closed(observation, depth_map.metres, target), 5)
    sampled = np.s_[::step, ::step]
    is_known = (inner & (depth > 0))[sampled]
    return rig.rays[target.region][sampled][is_known] * depth[sampled][is_known][:, None].astype(float)


def _with_small_holes_closed(observation: Observation, metres: Array, target: ProtoObject) -> Array:
    """The target's window of the depth, with the map's where there is none, and 0 where that has none either."""
    view = observation.frame.view
    rows, columns = (
        np.minimum(np.arange(part.start, part.stop) // view.step, side - 1)
        for part, side in zip(target.region, view.depth.shape, strict=True)
    )
    own = metres[target.region]
    return np.nan_to_num(np.where(np.isnan(own), view.depth[rows[:, None], columns], own), posinf=0)
