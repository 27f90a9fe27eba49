"""Where a box would come to rest on a support, or on or in an object, before the hand is considered."""

from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np

from cortex_vision_ros.base.geometry import Box, inverse, moved, pose_of, turn_about_z
from cortex_vision_ros.base.images import Array
from cortex_vision_ros.grasping.floor import UNEVEN
from cortex_vision_ros.segregation.objects import Support
from cortex_vision_ros.world.objects import WorldObject

CELL = 0.01  # metres
MAX_CELLS = 300  # along a side
LEVEL = 0.008  # metres by which the cells of one level surface may differ in height
SPARE = 0.008  # metres kept round the footprint
CORE = 0.6  # the share of each side that an object must bear, so that the box may overhang it a little
DEEP_ENOUGH = 0.012  # metres under an object's top from which a box lies in it, and cannot fall off
AMPLE_ROOM = 0.04  # metres by which the box could be misplaced, from which more is no better
APART = 3  # cells between two landings with one heading


@dataclass(frozen=True, eq=False)
class Ground:
    """A height map of one support or object, with what stands on it."""

    pose: Array  # 4x4 in the world of its first cell's corner, with z up
    heights: Array  # float32 metres, NaN where nothing was seen
    is_own: Array  # bool: the cell's top is the ground's own, and nothing else's
    track_id: int = 0
    top: float = 0.0  # metres: an object's highest point


def ground_of_support(support: Support, points: Array, headroom: float, near: Array) -> Ground:
    """From the map's Nx3 surface points, up to `headroom` metres above it. A large one is cut down round `near`."""
    half = np.minimum(support.size, MAX_CELLS * CELL) / 2
    slack = support.size / 2 - half
    middle = np.clip((near - support.center) @ support.axes[:, :2], -slack, slack)
    pose = pose_of(support.center + support.axes[:, :2] @ (middle - half), support.axes)
    heights = _heights(moved(inverse(pose), points), 2 * half, -UNEVEN, headroom)
    return Ground(pose, heights, heights < UNEVEN)


def ground_of_object(thing: WorldObject, points: Array, headroom: float, others: list[Box]) -> Ground:
    """`others` are the boxes of the objects that may already lie on it, or in it."""
    pose = pose_of(thing.center - thing.axes @ thing.size / 2, thing.axes)
    top = float(thing.size[2])
    heights = _heights(moved(inverse(pose), points), thing.size[:2], -UNEVEN, top + headroom)
    rows, columns = np.indices(heights.shape)
    tops = moved(pose, np.dstack([(columns + 0.5) * CELL, (rows + 0.5) * CELL, heights]))
    is_own = heights < top + LEVEL
    for box in others:
        if box.size[:2].prod() < thing.size[:2].prod():
            is_own &= ~box.holds(tops, LEVEL)
    return Ground(pose, heights, is_own, thing.track_id, top)


def _heights(points: Array, size: Array, lowest: float, highest: float) -> Array:
    """Each cell's highest surface. A lone cell between a far view's points takes its neighbours'."""
    columns, rows = np.maximum(np.ceil(size / CELL).astype(int), 1)
    is_within = (points[:, :2] >= 0).all(axis=1) & (points[:, :2] < size).all(axis=1)
    points = points[is_within & (points[:, 2] > lowest) & (points[:, 2] < highest)]
    cells = (points[:, 1] // CELL * columns + points[:, 0] // CELL).astype(int)
    tops = np.full(rows * columns, lowest - 1)
    np.maximum.at(tops, cells, points[:, 2])
    on_top = points[:, 2] > tops[cells] - LEVEL  # their mean has less noise than the highest
    counts = np.bincount(cells[on_top], minlength=len(tops))
    means = np.bincount(cells[on_top], points[on_top, 2], len(tops)) / np.maximum(counts, 1)
    heights = np.where(counts, means, lowest - 1).astype(np.float32).reshape(rows, columns)
    heights = np.where(heights > lowest, heights, cv2.morphologyEx(heights, cv2.MORPH_CLOSE, None))
    return np.where(heights > lowest, heights, np.float32("nan"))


def landings_on(ground: Ground, size: Array, heading: float) -> tuple[Array, Array]:
    """For a footprint of this size in metres, turned by `heading` radians on the ground.

    Gives the Nx4x4 poses in the world of the middle of the box's bottom, and for each its room, 0 to 1.
    """
    footprint = _footprint(size + 2 * SPARE, heading)
    borne = _footprint(size * CORE, heading) if ground.track_id else footprint
    rests_at = _over(cv2.dilate, np.nan_to_num(ground.heights, nan=-1), footprint, -1)
    own_heights = np.where(ground.is_own, ground.heights, np.float32(-2))
    is_level = _over(cv2.erode, own_heights, borne, -2) > rests_at - LEVEL
    is_inside = (_over(cv2.erode, own_heights, footprint, -2) > -1) & (rests_at < ground.top - DEEP_ENOUGH)
    fits = is_level | (is_inside & bool(ground.track_id))
    rooms = cv2.distanceTransform(np.pad(fits, 1).view(np.uint8), cv2.DIST_L2, 3)[1:-1, 1:-1] * CELL / AMPLE_ROOM

    row, column = np.unravel_index(rooms.argmax(), rooms.shape)
    is_tried = np.zeros_like(fits)
    is_tried[row % APART :: APART, column % APART :: APART] = True
    is_tried &= fits
    rows, columns = np.nonzero(is_tried)
    poses = np.tile(pose_of(np.zeros(3), turn_about_z(heading)), (len(rows), 1, 1))
    poses[:, :3, 3] = np.column_stack([(columns + 0.5) * CELL, (rows + 0.5) * CELL, rests_at[is_tried]])
    return ground.pose @ poses, np.minimum(rooms[is_tried], 1)


def _footprint(size: Array, heading: float) -> Array:
    """A uint8 kernel of the cells whose middles a turned rectangle covers."""
    reach = int(np.linalg.norm(size) / 2 / CELL) + 1
    rows, columns = np.mgrid[-reach : reach + 1, -reach : reach + 1]
    local = np.dstack([columns, rows]) * CELL @ turn_about_z(heading)[:2, :2]
    return np.asarray((np.abs(local) <= size / 2).all(axis=2), np.uint8)


def _over(operation: Callable[..., Array], heights: Array, kernel: Array, outside: float) -> Array:
    return operation(heights, kernel, borderType=cv2.BORDER_CONSTANT, borderValue=outside)
