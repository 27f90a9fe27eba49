"""Where on the support there is room to put something down."""

from dataclasses import dataclass

import cv2
import numpy as np

from cortex_vision_ros.base.images import Array
from cortex_vision_ros.base.stage import Stage
from cortex_vision_ros.camera.retina import Frame
from cortex_vision_ros.segregation.objects import Segregation, Support
from cortex_vision_ros.stereo.depth import Depth
from cortex_vision_ros.world.geometry import inverse, moved, pose_of
from cortex_vision_ros.world.sight import Sight
from cortex_vision_ros.world.stage import World
from cortex_vision_ros.world.thing import WorldObject

FREE = 0  # nav_msgs/OccupancyGrid's values
OCCUPIED = 100
NOT_SEEN = -1
MOST_CELLS = 400  # along a side
SAMPLED_PIXELS = 320 * 240
LEVEL = 0.006  # metres from the plane, and so many more for each square metre of depth, that are still the support
LEVEL_GROWTH = 0.008
HEADROOM = 0.4  # metres above the support within which anything occupies it
FEWEST_POINTS = 2  # above a cell; one alone is speckle


@dataclass(frozen=True, eq=False)
class FreeSpace:
    cells: Array  # rows x columns int8: FREE, OCCUPIED or NOT_SEEN. Columns run along the origin's x
    origin: Array  # 4x4 in the world of the first cell's corner, with z up from the support
    cell: float  # metres

    def centres(self) -> Array:
        """rows x columns x 3, in the world."""
        rows, columns = np.indices(self.cells.shape)
        return moved(self.origin, np.dstack([columns + 0.5, rows + 0.5, 0 * rows]) * self.cell)


@dataclass(frozen=True)
class FreeSpaceInputs:
    frame: Frame
    measured: Depth | None
    found: Segregation | None
    known: World


class FreeSpaceStage(Stage[FreeSpaceInputs, FreeSpace | None]):
    def configure(self, cell: float, reach: float) -> None:
        """Metres: a cell's side, and how far the grid reaches from the camera."""
        self._cell = cell
        self._reach = reach

    def step(self, inputs: FreeSpaceInputs) -> FreeSpace | None:
        """None while blind, or with no support in view."""
        found = inputs.found
        if not (found and found.support and inputs.measured and inputs.frame.rig) or found.blind:
            return None
        sight = Sight(inputs.measured.metres, found, inputs.frame.rig, inputs.known.pose)
        grid = self._blank_grid(sight, found.support)
        _mark_seen_support(grid, sight)
        _mark_what_stands(grid, sight)
        for thing in inputs.known.objects:
            _mark_footprint(grid, thing)
        return grid

    def _blank_grid(self, sight: Sight, support: Support) -> FreeSpace:
        """Round the camera's foot, with its cells where they would be from any other viewpoint."""
        normal = sight.pose[:3, :3] @ support.axes[:, 2]
        along = np.eye(3)[0 if abs(normal[0]) < 0.9 else 1]
        along = along - normal * (along @ normal)
        along /= np.linalg.norm(along)
        axes = np.column_stack([along, np.cross(normal, along), normal])
        count = min(round(2 * self._reach / self._cell), MOST_CELLS)
        middle = moved(sight.pose, support.center) @ axes
        if count < MOST_CELLS:
            middle[:2] = (sight.pose[:3, 3] @ axes)[:2]
        corner = np.r_[(np.rint(middle[:2] / self._cell) - count // 2) * self._cell, middle[2]]
        return FreeSpace(np.full((count, count), NOT_SEEN, np.int8), pose_of(axes @ corner, axes), self._cell)


def _level(depth: Array) -> Array:
    return LEVEL + LEVEL_GROWTH * depth**2


def _mark_seen_support(grid: FreeSpace, sight: Sight) -> None:
    there = sight.towards(grid.centres().reshape(-1, 3))
    eye_height = (sight.pose[:3, 3] - grid.origin[:3, 3]) @ grid.origin[:3, 2]
    height = eye_height * (1 - there.depth / there.own_depth)
    is_free = (np.abs(height) < _level(there.own_depth)) & (there.labels == 0)
    grid.cells[is_free.reshape(grid.cells.shape)] = FREE


def _mark_what_stands(grid: FreeSpace, sight: Sight) -> None:
    step = max(1, round(np.sqrt(sight.depth.size / SAMPLED_PIXELS)))
    sampled = np.s_[::step, ::step]
    depth = sight.depth[sampled]
    points = moved(inverse(grid.origin) @ sight.pose, sight.rig.rays[sampled] * depth[..., None])
    stands = (points[..., 2] > 2 * _level(depth)) & (points[..., 2] < HEADROOM)
    if sight.found.excluded is not None:
        stands &= sight.found.excluded[sampled] == 0
    columns, rows = np.floor(points[stands][:, :2] / grid.cell).astype(int).T
    count = len(grid.cells)
    inside = (np.minimum(rows, columns) >= 0) & (np.maximum(rows, columns) < count)
    hits = np.bincount(rows[inside] * count + columns[inside], minlength=count * count)
    grid.cells[hits.reshape(count, count) >= FEWEST_POINTS] = OCCUPIED


def _mark_footprint(grid: FreeSpace, thing: WorldObject) -> None:
    signs = np.array([(x, y, z) for x in (-1, 1) for y in (-1, 1) for z in (-1, 1)])
    corners = moved(inverse(grid.origin), thing.center + (signs * thing.size / 2) @ thing.axes.T)
    if corners[:, 2].max() > 0 and corners[:, 2].min() < HEADROOM:
        outline = cv2.convexHull(np.floor(corners[:, :2] / grid.cell).astype(np.int32))
        cv2.fillConvexPoly(grid.cells, outline, OCCUPIED)
