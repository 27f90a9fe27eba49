"""Nothing floats. A thin arc of surface in mid-air is the rim of something that the depth does not show.

That is all that a stereo camera measures of a drinking glass: through the rest of it, it sees the table.
"""

from dataclasses import replace

import cv2
import numpy as np

from cortex_vision_ros.base.compiled import kernel
from cortex_vision_ros.base.images import Array
from cortex_vision_ros.segregation.objects import Support
from cortex_vision_ros.world.depth_view import DepthView

THIN = np.ones((5, 5), np.uint8)  # cells, which a rim is too thin to hold
REACH = len(THIN) // 2
STANDS_OUT = 0.04  # metres before what is seen on both sides of it
ATTACHED = 0.02  # metres in depth within which a neighbouring surface may be what holds it
MIN_EXTENT = 6  # cells, across and down together
LENGTHS = (0.018, 0.2)  # metres, from a part of a glass's rim to a bowl's
MAX_HOLES = 0.05  # the share of its surroundings that may lack depth; among holes, it is the matcher's noise
MIN_RADIUS = 0.045  # metres, of what is taken to stand under it
TALLEST = 0.35  # metres
CIRCLE = np.array([(np.cos(angle), np.sin(angle), 0) for angle in np.linspace(0, 2 * np.pi, 12, endpoint=False)])


def with_clear_things(view: DepthView, labels: Array, support: Support) -> DepthView:
    """With a hole wherever an unseen thing must stand on the support. `labels` are the objects', by cell."""
    depth = np.where(view.depth < np.inf, view.depth, np.float32(0))
    is_thin = (cv2.morphologyEx(depth, cv2.MORPH_BLACKHAT, THIN) > STANDS_OUT) & (depth > 0) & (labels == 0)
    count, pieces = cv2.connectedComponents(is_thin.view(np.uint8))
    hidden = np.zeros(depth.shape, np.uint8)
    for piece in _floating(pieces, count, depth):
        rows, columns = np.divmod(np.flatnonzero(pieces == piece), depth.shape[1])
        if np.ptp(rows) + np.ptp(columns) < MIN_EXTENT:
            continue
        points = view.points_through(rows, columns, depth[rows, columns])
        if (outline := _outline_under(points, support, view)) is not None:
            cv2.fillConvexPoly(hidden, outline, 1)
    if not hidden.any():
        return view
    is_hole = hidden.view(bool) & (labels == 0) & ~is_thin & (depth > 0)
    return replace(view, depth=np.where(is_hole, np.float32("nan"), view.depth))


@kernel
def _floating(pieces: Array, count: int, depth: Array) -> Array:
    """Those of the int32 labels round which all lies well behind, but for a few holes."""
    rows, columns = depth.shape
    is_held = np.zeros(count, np.bool_)
    around = np.zeros(count)
    holes = np.zeros(count)
    for y in range(rows):
        for x in range(columns):
            piece = pieces[y, x]
            if piece == 0 or is_held[piece]:
                continue
            if not (REACH <= x < columns - REACH and REACH <= y < rows - REACH):
                is_held[piece] = True  # perhaps from outside the view
                continue
            for row in range(y - REACH, y + REACH + 1):
                for column in range(x - REACH, x + REACH + 1):
                    if pieces[row, column] == 0:
                        is_held[piece] |= 0 < depth[row, column] <= depth[y, x] + ATTACHED
                        around[piece] += 1
                        holes[piece] += depth[row, column] <= 0
    return np.flatnonzero(~is_held & (holes < MAX_HOLES * around))


def _outline_under(points: Array, support: Support, view: DepthView) -> Array | None:
    """In cells: that of a cylinder from the support up to a rim of Nx3 points. None if they can be no rim."""
    local = (points - support.center) @ support.axes
    length = float(np.linalg.norm(np.ptp(local[:, :2], axis=0)))
    top = local[:, 2].max()
    if not (LENGTHS[0] < length < LENGTHS[1] and 0 < top < TALLEST):
        return None
    ring = local.mean(axis=0) * (1, 1, 0) + CIRCLE * max(length * 2 / 3, MIN_RADIUS)
    towards_eye = -support.center @ support.axes * (1, 1, 0) - ring.mean(axis=0)
    # An outline shows the far side of a rim best, so the rest may lie nearer.
    rings = np.concatenate([ring, ring + MIN_RADIUS * towards_eye / max(float(np.linalg.norm(towards_eye)), 0.3)])
    corners = support.center + np.concatenate([rings, rings + np.array([0, 0, top])]) @ support.axes.T
    projected = corners @ view.projection.T
    if projected[:, 2].min() <= 0:
        return None
    return np.asarray(cv2.convexHull((projected[:, :2] / projected[:, 2:]).astype(np.int32)))
