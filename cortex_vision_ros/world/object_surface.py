"""One object's measured surface, gathered from all the map's views of it."""

from dataclasses import dataclass

import cv2
import numpy as np

from cortex_vision_ros.base.geometry import Box, moved
from cortex_vision_ros.base.images import Array
from cortex_vision_ros.stereo.deviation import SURELY
from cortex_vision_ros.world.depth_view import EMPTY, SURFACE
from cortex_vision_ros.world.occupancy import KeyFrame, OccupancyMap

SPACING = 0.0025  # metres between points, about
MAX_POINTS = 5000  # from one view
MIN_POINTS = 20
MAX_VIEWS = 4
STRAY = 0.008  # metres outside its box at which a point has the background's depth
LEFT_SHARE = 0.2  # of an earlier view's points that are seen through once the object has been moved
BARE_SHARE = 0.5  # and that lie on no object, if it was too flat for its place to be seen through


@dataclass(frozen=True, eq=False)
class ObjectSurface:
    points: Array  # Nx3 metres, in the world
    frame: KeyFrame  # the newest view that shows it whole
    mask: Array  # bool, by that view's cells


def surface_of(track_id: int, box: Box, space: OccupancyMap) -> ObjectSurface | None:
    """None unless some view shows the whole object where it now is. Each place comes from the newest view of it."""
    frames = space.frames
    parts: list[Array] = []
    whole = None
    for rank, frame in enumerate(frames):
        mask = frame.mask_of(track_id)
        if mask is None:
            continue
        cell = float(np.linalg.norm(box.center - frame.pose[:3, 3]) / frame.view.projection[0, 0])
        points = _points_on(mask, frame, cell)
        points = points[box.holds(points, STRAY)]
        is_gone = np.zeros(len(points), bool)
        is_bare = np.zeros(len(points), bool)
        is_new = np.ones(len(points), bool)
        for newer in frames[:rank]:
            verdicts, cells = newer.view.look(points, newer.to_camera, SURELY)
            is_gone |= verdicts == EMPTY
            tracks = newer.tracks_at(cells)
            is_new &= (verdicts != SURFACE) | (tracks != track_id)
            if newer.labels is not None and not parts:
                is_bare |= (verdicts == SURFACE) & (tracks == 0)
        if len(points) < MIN_POINTS:
            continue
        if is_gone.mean() > LEFT_SHARE or is_bare.mean() > BARE_SHARE:
            break
        parts.append(points[is_new & ~is_gone])
        if whole is None and not _touches_the_edge(mask):
            whole = frame, mask
        if whole and len(parts) >= MAX_VIEWS:
            break
    return ObjectSurface(np.concatenate(parts), *whole) if whole else None


def _touches_the_edge(mask: Array) -> bool:
    return bool(np.count_nonzero(mask) > np.count_nonzero(mask[1:-1, 1:-1]))


def _points_on(mask: Array, frame: KeyFrame, cell: float) -> Array:
    """Nx3 in the world. `cell` is the metres that one spans there."""
    view = frame.view
    left, top, width, height = cv2.boundingRect(mask.view(np.uint8))
    area = np.s_[top : top + height, left : left + width]
    own = np.where(mask[area], view.depth[area] + view.farthest[area], 0) / np.float32(2)
    own = np.nan_to_num(own, posinf=0)
    # A cell on the rim often has the background's depth. The median of its own side has not.
    spread = np.where(own > 0, own, -cv2.dilate(np.where(own > 0, -own, np.float32(-1e3)), None))
    depth = np.where(own > 0, cv2.medianBlur(spread, 3), 0)
    step = max(1, int(SPACING / cell), int(np.sqrt(width * height / MAX_POINTS)))
    rows, columns = np.nonzero(depth[::step, ::step] > 0)
    rows *= step
    columns *= step
    return moved(frame.pose, view.points_through(rows + top, columns + left, depth[rows, columns]))
