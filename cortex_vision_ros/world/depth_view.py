"""What one depth image says of the space before it. All is in the left optical frame, in metres.

The image is kept in cells of a few pixels. A cell has the nearest of its depths, so that no thin thing is lost.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from cortex_vision_ros.base.compiled import inlined, kernel
from cortex_vision_ros.base.geometry import Box
from cortex_vision_ros.base.images import Array, colour, median
from cortex_vision_ros.base.pooling import block_means
from cortex_vision_ros.camera.rig import StereoRig
from cortex_vision_ros.stereo.depth import Depth
from cortex_vision_ros.world.holes import fill_holes

# What a view says of a point.
OUTSIDE = 0  # it is out of the image, behind the robot's own body, or beyond the camera's range
EMPTY = 1
SURFACE = 2
BEHIND = 3  # a surface
HOLE = 4  # there is no depth towards it

CELLS = 320 * 240  # about, whatever the size of the image: 2.5 mm at 0.65 m with a usual lens
BLOCK = 2  # cells along the side of a block, which has one sample of the surface
DEVIATIONS = 2.0  # by which a ray must pass a point, for that to be empty
THICKNESS = 0.005  # metres behind a surface that are taken to be part of it, at the least
ONE_SURFACE = 0.05  # the share by which the depths of a cell's pixels may differ
UNLIKE = 40  # grey levels by which a pixel with no depth differs from its cell, if it shows something else
ROBOT = -1.0  # a cell's depth


@dataclass(frozen=True, eq=False)
class DepthView:
    """The arrays are by cell."""

    depth: Array  # float32: the nearest; NaN in a hole, +inf where nothing is in range, and ROBOT
    farthest: Array  # float32: that of the same surface
    deviation: Array  # float32
    bgr: Array  # uint8
    projection: Array  # 3x3, from a point to its depth times (column, row, 1), which are rounded down
    step: int  # pixels along a cell's side
    reach: float  # metres to which an infinite depth is empty

    @classmethod
    def of(
        cls,
        image: Array,
        depth_map: Depth,
        rig: StereoRig,
        excluded: Array | None,
        reach: float,
        labels: Array | None = None,
    ) -> "DepthView":
        """From a rectified uint8 image and its depth. `excluded` is HxW, non-zero on the robot; `labels` is uint16."""
        metres = depth_map.metres
        if len(depth_map.too_far):
            reach = max(reach, float(np.fmax.reduce(metres, axis=None, initial=0)))
            is_too_far = np.unpackbits(depth_map.too_far, count=metres.size).reshape(metres.shape).view(bool)
            metres = np.where(is_too_far, np.float32("inf"), metres)
        if excluded is not None:
            metres = np.where(excluded > 0, np.float32(ROBOT), metres)
        step = max(1, min(round(math.sqrt(metres.size / CELLS)), *metres.shape))
        image = colour(image)
        bgr = block_means(image, step)
        nearest, farthest, deviation = _pooled(metres, depth_map.deviation, image, step)
        labels = np.zeros(nearest.shape, np.uint16) if labels is None else _sampled(labels, step, nearest.shape)
        fill_holes(nearest, farthest, deviation, bgr, labels, rig.focal / step, rig.baseline)
        to_cells = np.array([[1 / step, 0, 0.5 / step], [0, 1 / step, 0.5 / step], [0, 0, 1]])
        return cls(nearest, farthest, deviation, bgr, to_cells @ rig.left.p[:, :3] @ rig.left.r, step, reach)

    def without(self, box: Box, margin: float) -> "DepthView":
        """With the surface that lies within `margin` metres of the box taken for the robot's own."""
        with np.errstate(invalid="ignore"):
            is_within = box.holds(self.points_at(np.arange(self.depth.size)), margin)
        return replace(self, depth=np.where(is_within.reshape(self.depth.shape), np.float32(ROBOT), self.depth))

    @cached_property
    def distance(self) -> float:
        """The median depth, or 1 if there is none."""
        sample = self.depth[::8, ::8]
        sample = sample[(sample > 0) & (sample < np.inf)]
        return median(sample) if len(sample) else 1.0

    @cached_property
    def samples(self) -> tuple[Array, Array]:
        """The flat index of each block's nearest cell, and its float32 point, for the blocks that have a surface."""
        cells = _nearest_in_blocks(self.depth)
        return cells, self.points_at(cells).astype(np.float32)

    def look(
        self, points: Array, to_camera: Array, deviations: float = DEVIATIONS, allowed_for: float = 0.0
    ) -> tuple[Array, Array]:
        """What it says of Nx3 points that the 4x4 takes to its frame, as uint8, and their cells' flat indices.

        A surface is as thick as so many `deviations` each way, less the metres that the points have `allowed_for`.
        """
        projection = self.projection @ to_camera[:3]
        return _look(points, projection, self.depth, self.farthest, self.deviation, self.reach, deviations, allowed_for)

    def points_at(self, cells: Array) -> Array:
        """Nx3: the surface in the cells with these flat indices."""
        depth = (self.depth.ravel()[cells] + self.farthest.ravel()[cells]) / 2
        return self.points_through(*np.divmod(cells, self.depth.shape[1]), depth)

    def points_through(self, rows: Array, columns: Array, depth: Array) -> Array:
        """Nx3: the points at these depths on the rays through N cells."""
        return np.column_stack([(columns + 0.5) * depth, (rows + 0.5) * depth, depth]) @ self._back_projection.T

    def in_cells(self, full: Array) -> Array:
        """A full-size map, sampled at the cells' middles."""
        return _sampled(full, self.step, self.depth.shape)

    def blocks_of(self, cells: Array) -> Array:
        """The flat index of each one's block. There are fewer than `depth.size`."""
        rows, columns = np.divmod(cells, self.depth.shape[1])
        return rows // BLOCK * self.depth.shape[1] + columns // BLOCK

    @cached_property
    def _back_projection(self) -> Array:
        return np.linalg.inv(self.projection)


def _sampled(full: Array, step: int, shape: tuple[int, ...]) -> Array:
    rows, columns = shape
    return np.ascontiguousarray(full[step // 2 :: step, step // 2 :: step][:rows, :columns])


@kernel
def _pooled(metres: Array, deviation: Array, image: Array, step: int) -> tuple[Array, Array, Array]:
    rows = metres.shape[0] // step
    columns = metres.shape[1] // step
    nearest = np.empty((rows, columns), np.float32)
    farthest = np.empty((rows, columns), np.float32)
    deviations = np.empty((rows, columns), np.float32)
    width = columns * step
    least = np.empty(width, np.float32)
    most = np.empty(width, np.float32)
    spread = np.empty(width, np.float32)
    known = np.empty(width, np.int32)
    for row in range(rows):
        least[:] = np.inf
        spread[:] = np.inf
        most[:] = 0
        known[:] = 0
        for y in range(row * step, (row + 1) * step):  # whole rows first, which vectorises
            for x in range(width):
                here = metres[y, x]
                least[x] = np.fmin(least[x], here)  # a conditional would become a masked store, slow on Zen 3
                most[x] = np.fmax(most[x], here)
                spread[x] = np.fmin(spread[x], deviation[y, x])
                known[x] += np.int32(here == here)
        for column in range(columns):
            first = column * step
            near, far, smallest, count = least[first], most[first], spread[first], known[first]
            for x in range(first + 1, first + step):
                near = min(near, least[x])
                far = max(far, most[x])
                smallest = min(smallest, spread[x])
                count += known[x]
            if count < step * step and (count == 0 or _hides_something(metres, image, row * step, first, step)):
                near = np.float32(np.nan)
            nearest[row, column] = near
            farthest[row, column] = far if far < near * np.float32(1 + ONE_SURFACE) else near
            deviations[row, column] = smallest if smallest < np.inf else np.float32(0)
    return nearest, farthest, deviations


@inlined
def _hides_something(metres: Array, image: Array, top: int, left: int, step: int) -> bool:
    """Whether a cell's pixels with no depth look unlike all those that have some."""
    darkest = 3 * 255
    brightest = total = holes = 0
    for y in range(top, top + step):
        for x in range(left, left + step):
            light = int(np.int64(image[y, x, 0]) + np.int64(image[y, x, 1]) + np.int64(image[y, x, 2]))
            if np.isnan(metres[y, x]):
                total += light
                holes += 1
            else:
                darkest = min(darkest, light)
                brightest = max(brightest, light)
    return not darkest - 3 * UNLIKE < total / holes < brightest + 3 * UNLIKE


@kernel
def _nearest_in_blocks(depth: Array) -> Array:
    rows, columns = depth.shape
    cells = np.empty(depth.size, np.int32)
    count = 0
    for top in range(0, rows, BLOCK):
        for left in range(0, columns, BLOCK):
            least = np.inf
            for row in range(top, min(top + BLOCK, rows)):
                for column in range(left, min(left + BLOCK, columns)):
                    if 0 < depth[row, column] < least:
                        least = depth[row, column]
                        cells[count] = row * columns + column
            count += least < np.inf
    return cells[:count].copy()


@kernel
def _look(
    points: Array,
    projection: Array,
    nearest: Array,
    farthest: Array,
    deviation: Array,
    reach: float,
    deviations: float,
    allowed_for: float,
) -> tuple[Array, Array]:
    rows, columns = nearest.shape
    verdicts = np.zeros(len(points), np.uint8)
    cells = np.zeros(len(points), np.int32)
    for index in range(len(points)):
        x, y, z = points[index, 0], points[index, 1], points[index, 2]
        own = projection[2, 0] * x + projection[2, 1] * y + projection[2, 2] * z + projection[2, 3]
        across = (projection[0, 0] * x + projection[0, 1] * y + projection[0, 2] * z + projection[0, 3]) / own
        down = (projection[1, 0] * x + projection[1, 1] * y + projection[1, 2] * z + projection[1, 3]) / own
        if not (own > 0 and 0 <= across < columns and 0 <= down < rows):
            continue
        row = int(down)
        column = int(across)
        cells[index] = row * columns + column
        depth = nearest[row, column]
        margin = max(deviations * deviation[row, column] - allowed_for, 0.0)
        if np.isnan(depth):
            verdicts[index] = HOLE
        elif depth == np.inf:
            verdicts[index] = EMPTY if own < reach else OUTSIDE
        elif depth == ROBOT:
            verdicts[index] = OUTSIDE
        elif own < depth - margin:
            verdicts[index] = EMPTY
        else:
            verdicts[index] = SURFACE if own < farthest[row, column] + max(margin, THICKNESS) else BEHIND
    return verdicts, cells
