"""An edge along the image's rows has no disparity of its own, so it is given the depth of its ends.

Stereo gives the plain near wall of a tote the depth of the floor behind it. Only its two corners show where it is.
"""

from dataclasses import replace

import cv2
import numpy as np

from cortex_vision_ros.base.compiled import inlined, kernel
from cortex_vision_ros.base.images import Array, grey
from cortex_vision_ros.world.depth_view import DepthView

ALONG = (9, 1)  # cells over which an edge's contrast is averaged
MIN_CONTRAST = 2  # grey levels across two rows
FRINGE = np.ones((7, 7), np.uint8)  # cells round an object, which may have its depth
MAX_GAP = 4  # cells, in an edge
MIN_LENGTH = 40  # cells
CORNER = 8  # cells from an end, within which its depth is sought and the surface there must turn away
STANDS_OUT = 0.06  # the share by which both ends are nearer than the edge was measured to be,
ALIKE = 0.15  # and that within which two ends are of one edge
SAME_DEPTH = 0.02  # metres


def with_row_edges(view: DepthView, labels: Array) -> DepthView:
    """For a stereo camera's view. `labels` are the objects', by cell."""
    light = cv2.blur(grey(view.bgr), ALONG)
    near_objects = cv2.dilate((labels > 0).view(np.uint8), FRINGE)
    depth = view.depth.copy()
    is_edge = np.zeros(light.shape, np.uint8)
    for lighter, darker in ((light[2:], light[:-2]), (light[:-2], light[2:])):  # a texture's edges change sign
        is_edge[1:-1] = cv2.subtract(lighter, darker) > MIN_CONTRAST
        _bridge(cv2.dilate(is_edge, np.ones((3, 1), np.uint8)), near_objects, view.depth, depth)
    is_bridged = depth < view.depth
    return replace(view, depth=depth, farthest=np.where(is_bridged, depth, view.farthest)) if is_bridged.any() else view


@kernel
def _bridge(is_edge: Array, near_objects: Array, measured: Array, depth: Array) -> None:
    rows, columns = depth.shape
    for row in range(CORNER, rows - CORNER):
        first = last = -1
        for column in range(CORNER, columns - CORNER + 1):
            if column < columns - CORNER and is_edge[row, column]:
                first = column if first < 0 else first
                last = column
            elif first >= 0 and (column - last > MAX_GAP or column == columns - CORNER):
                if last - first >= MIN_LENGTH:
                    _bridge_edge(row, first, last, near_objects, measured, depth)
                first = -1


@kernel
def _bridge_edge(row: int, first: int, last: int, near_objects: Array, measured: Array, depth: Array) -> None:
    """Between the nearest structure in each half of it, if those are corners and all between them is farther."""
    middle = (first + last) // 2
    left = _nearest_column(measured, near_objects, row, first - CORNER, middle)
    right = _nearest_column(measured, near_objects, row, middle, last + CORNER)
    near, far = min(measured[row, left], measured[row, right]), max(measured[row, left], measured[row, right])
    if (
        near_objects[row, left]
        or near_objects[row, right]
        or right - left < MIN_LENGTH
        or not 0 < far < (1 + ALIKE) * near
    ):
        return
    behind = 0
    for column in range(left, right):
        behind += measured[row, column] > far * (1 + STANDS_OUT)
    if behind < (right - left) // 2 or not (_is_corner(measured, row, left) and _is_corner(measured, row, right)):
        return
    for column in range(left, right):
        share = (column - left) / (right - left)
        line = 1 / ((1 - share) / measured[row, left] + share / measured[row, right])
        if line < depth[row, column]:
            depth[row, column] = line


@inlined
def _nearest_column(measured: Array, near_objects: Array, row: int, start: int, end: int) -> int:
    nearest = start
    least = np.inf
    for column in range(start, end):
        if 0 < measured[row, column] < least and not near_objects[row, column]:
            least = measured[row, column]
            nearest = column
    return nearest


@kernel
def _is_corner(measured: Array, row: int, column: int) -> bool:
    """A post that the edge only passes behind goes on both above and below, or comes nearer."""
    above = below = np.inf
    for other in range(max(column - CORNER, 0), min(column + CORNER, measured.shape[1])):
        above = measured[row - CORNER, other] if 0 < measured[row - CORNER, other] < above else above
        below = measured[row + CORNER, other] if 0 < measured[row + CORNER, other] < below else below
    here = measured[row, column]
    return bool(min(above, below) > here - SAME_DEPTH and max(above, below) > here + SAME_DEPTH)
