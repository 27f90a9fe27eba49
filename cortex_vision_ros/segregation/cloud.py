"""A frame at the working resolution, as every step of segregation needs it."""

import math
from dataclasses import dataclass

import numpy as np

from cortex_vision_ros.base.compiled import kernel
from cortex_vision_ros.base.images import Array, colour
from cortex_vision_ros.base.pooling import block_means
from cortex_vision_ros.camera.rig import StereoRig
from cortex_vision_ros.stereo.depth import Depth
from cortex_vision_ros.stereo.deviation import SURELY

WORKING_PIXELS = 320 * 240  # about so many cells, whatever the size of the image


@dataclass(frozen=True, eq=False)
class OrganisedCloud:
    """The image in square cells of whole pixels."""

    step: int  # pixels along a cell's side
    bgr: Array  # rows x columns x 3, uint8
    points: Array  # rows x columns x 3, float32 metres in the left optical frame, NaN where unknown
    focal: float  # in cells
    deviation: Array  # rows x columns, float32 metres: that of the depth
    is_stereo: bool  # matching gives even a plain thing's outline its depth, which a camera's own may not

    @property
    def shape(self) -> tuple[int, int]:
        return self.points.shape[0], self.points.shape[1]

    @property
    def depth(self) -> Array:
        return self.points[..., 2]

    def may_be_in_an_object(self, points: Array, cells: Array, rig: StereoRig) -> Array:
        """Which of Nx3 points are out of view, or hidden by one of the objects whose labels are `cells`."""
        x, y, own_depth = rig.pixel_of(points).T
        rows = np.floor((y + 0.5) / self.step).astype(int)
        columns = np.floor((x + 0.5) / self.step).astype(int)
        is_in_view = (own_depth > 0) & (rows >= 0) & (rows < self.shape[0]) & (columns >= 0) & (columns < self.shape[1])
        at = np.where(is_in_view, rows, 0), np.where(is_in_view, columns, 0)
        is_seen_through = own_depth < self.depth[at] - SURELY * self.deviation[at]
        return ~is_in_view | ((cells[at] > 0) & ~is_seen_through)

    def cells(self, full: Array) -> Array:
        """A full-size map, sampled at the cells' middles."""
        rows, columns = self.shape
        middle = self.step // 2
        return full[middle :: self.step, middle :: self.step][:rows, :columns]


def cloud_of(image: Array, depth_map: Depth, rig: StereoRig, excluded: Array | None = None) -> OrganisedCloud:
    """From a rectified uint8 image and its depth. The HxW mask `excluded` is given none."""
    depth = depth_map.metres if excluded is None else np.where(excluded > 0, np.float32("nan"), depth_map.metres)
    step = max(1, min(round(math.sqrt(depth.size / WORKING_PIXELS)), *depth.shape))
    rows = depth.shape[0] // step
    columns = depth.shape[1] // step
    small = block_means(image, step)
    points, deviation = _points(depth, depth_map.deviation, rig.left.p, rig.left.r, step, rows, columns)
    return OrganisedCloud(step, colour(small), points, rig.focal / step, deviation, depth_map.is_stereo)


@kernel
def _points(
    depth: Array, deviation: Array, projection: Array, rotation: Array, step: int, rows: int, columns: int
) -> tuple[Array, Array]:
    deviations = np.empty((rows, columns), np.float32)
    points = np.empty((rows, columns, 3), np.float32)
    per_pixel = 1 / projection[0, 0]
    for row in range(rows):
        y = row * step + step // 2
        down = (y - projection[1, 2]) / projection[1, 1]
        for column in range(columns):
            x = column * step + step // 2
            z = depth[y, x]
            deviations[row, column] = deviation[y, x]
            if np.isnan(z):  # depth that was registered to a colour camera has a mesh of one-pixel holes
                z = _any_depth(depth, row * step, column * step, step)
                deviations[row, column] = _any_depth(deviation, row * step, column * step, step)
            right = (x - projection[0, 2]) * per_pixel
            for axis in range(3):
                points[row, column, axis] = (
                    right * rotation[0, axis] + down * rotation[1, axis] + rotation[2, axis]
                ) * z
    return points, deviations


@kernel
def _any_depth(depth: Array, top: int, left: int, step: int) -> float:
    for y in range(top, top + step):
        for x in range(left, left + step):
            if not np.isnan(depth[y, x]):
                return depth[y, x]
    return depth[top, left]
