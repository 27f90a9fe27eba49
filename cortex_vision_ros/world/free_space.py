"""Where on a support there is room to put something down."""

from dataclasses import dataclass

import cv2
import numpy as np

from cortex_vision_ros.base.geometry import inverse, moved, pose_of
from cortex_vision_ros.base.images import Array
from cortex_vision_ros.base.stage import Stage
from cortex_vision_ros.segregation.objects import Segregation, Support
from cortex_vision_ros.segregation.planes import MARGIN
from cortex_vision_ros.world.depth_view import DEVIATIONS, HOLE
from cortex_vision_ros.world.objects import WorldObject
from cortex_vision_ros.world.occupancy import FREE, NOT_SEEN, OCCUPIED, OTHER_COLOUR, KeyFrame, OccupancyMap
from cortex_vision_ros.world.settings import WorldSettings
from cortex_vision_ros.world.stage import World

MAX_CELLS = 400  # along a side
FLATNESS = 0.002  # metres by which a support may depart from its plane
BENT = 0.012  # metres by which a camera or a pose may make it seem to,
BEND_WIDTH = 0.09  # over stretches of about so many metres
HEADROOM = 0.4  # metres above the support within which anything occupies it
MIN_POINTS = 3  # above a cell and its neighbours; fewer are speckle
SPREAD = 0.006  # metres each way that a sample of a surface stands for, its hidden back included
COLUMN_STEP = 0.01  # metres between the points above a cell that must be empty
COLUMN_FOOT = 0.02  # metres above the support at which they start, clear of its own noise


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
    segmentation: Segregation | None
    world_model: World


class FreeSpaceStage(Stage[FreeSpaceInputs, FreeSpace | None]):
    def configure(self, settings: WorldSettings, reach: float) -> None:
        """`reach` is the metres that the grid goes from the camera."""
        self._cell = settings.free_space_cell
        self._height = settings.free_space_height
        self._reach = reach

    def step(self, inputs: FreeSpaceInputs) -> FreeSpace | None:
        """On the support that bears most objects. None while blind, or with no support in view."""
        supports = inputs.world_model.supports
        return self.on(supports[0], inputs) if supports and supports[0].is_in_view else None

    def on(self, support: Support, inputs: FreeSpaceInputs) -> FreeSpace | None:
        """None while blind."""
        world = inputs.world_model
        if inputs.segmentation is None or inputs.segmentation.blind:
            return None
        grid = self._blank_grid(world.pose[:3, 3], support)
        _mark_free(grid, world.map, support, self._height)
        _mark_what_stands(grid, world.map, max(HEADROOM, self._height))
        for thing in world.objects:
            if thing.track_id != support.track_id:
                _mark_footprint(grid, thing)
        return grid

    def _blank_grid(self, eye: Array, support: Support) -> FreeSpace:
        """Round the camera's foot, with its cells where they would be from any other viewpoint."""
        normal = support.axes[:, 2]
        along = np.eye(3)[0 if abs(normal[0]) < 0.9 else 1]
        along = along - normal * (along @ normal)
        along /= np.linalg.norm(along)
        axes = np.column_stack([along, np.cross(normal, along), normal])
        count = min(round(2 * self._reach / self._cell), MAX_CELLS)
        middle = support.center @ axes
        if count < MAX_CELLS and support.is_in_view:
            middle[:2] = (eye @ axes)[:2]
        corner = np.r_[(np.rint(middle[:2] / self._cell) - count // 2) * self._cell, middle[2]]
        return FreeSpace(np.full((count, count), NOT_SEEN, np.int8), pose_of(axes @ corner, axes), self._cell)


def _mark_free(grid: FreeSpace, space: OccupancyMap, support: Support, height: float) -> None:
    """Where the support itself is seen, and the space above it is seen to be empty."""
    centres = grid.centres().reshape(-1, 3)
    is_within = (np.abs((centres - support.center) @ support.axes[:, :2]) < support.size / 2 + MARGIN).all(axis=1)
    free = np.flatnonzero(is_within)
    normal = support.axes[:, 2]
    is_ground = np.zeros(len(free), bool)
    for lift in (0, -FLATNESS, FLATNESS):
        is_ground[~is_ground] = space.occupancy(centres[free[~is_ground]] + lift * normal) == OCCUPIED
    free = free[is_ground]
    for lift in np.arange(height, COLUMN_FOOT - 1e-6, -COLUMN_STEP):
        free = free[space.occupancy(centres[free] + lift * normal) == FREE]
    if space.latest is not None:
        for lift in np.arange(height, HEADROOM, COLUMN_STEP):
            free = free[~_may_hide_the_support(centres[free] + lift * normal, space.latest, support)]
    grid.cells.ravel()[free] = FREE


def _may_hide_the_support(points: Array, frame: KeyFrame, support: Support) -> Array:
    """Which of Nx3 points lie in a hole where the support should show. Something with no depth is in the way there."""
    is_hiding = frame.look(points)[0] == HOLE
    eye = (frame.pose[:3, 3] - support.center) @ support.axes
    rays = (points[is_hiding] - frame.pose[:3, 3]) @ support.axes
    meets = eye[:2] + rays[:, :2] * eye[2] / np.maximum(-rays[:, 2:], 1e-9)
    is_hiding[is_hiding] = (np.abs(meets) < support.size / 2).all(axis=1)
    return is_hiding


def _mark_what_stands(grid: FreeSpace, space: OccupancyMap, headroom: float) -> None:
    surface = space.surface()
    points = moved(inverse(grid.origin), surface.points)
    count = len(grid.cells)
    ground = _local_ground(points, surface.bgr, grid)
    height = points[:, 2] - ground[:, 0]
    # A low bump is the camera's own unless the image shows something there too.
    is_unlike = np.abs(surface.bgr - ground[:, 1:]).max(axis=1, initial=0) > OTHER_COLOUR
    deviations = np.where(is_unlike, 1, 2) * DEVIATIONS
    stands = (height > deviations * np.abs(surface.errors @ grid.origin[:3, 2]) + FLATNESS / 2) & (
        points[:, 2] < headroom
    )

    def hits(offset: tuple[float, float]) -> Array:
        columns, rows = np.floor((points[stands, :2] + offset) / grid.cell).astype(int).T
        inside = (np.minimum(rows, columns) >= 0) & (np.maximum(rows, columns) < count)
        return np.bincount(rows[inside] * count + columns[inside], minlength=count * count).reshape(count, count)

    # A cable gives a cell one sample, and so is told from speckle by its neighbours.
    nearby = cv2.boxFilter(hits((0, 0)).astype(np.float32), -1, (3, 3), normalize=False, borderType=cv2.BORDER_CONSTANT)
    touched = sum(hits((x, y)) for x in (-SPREAD, SPREAD) for y in (-SPREAD, SPREAD))
    grid.cells[(touched > 0) & (nearby >= MIN_POINTS)] = OCCUPIED


def _local_ground(points: Array, bgr: Array, grid: FreeSpace) -> Array:
    """Nx4: the support's mean height and colour round each of Nx3 points in the grid's frame."""
    side = len(grid.cells)
    columns, rows = np.clip(points[:, :2] / grid.cell, 0, side - 1).astype(int).T
    cells = rows * side + columns
    is_ground = np.abs(points[:, 2]) < BENT
    window = (max(round(BEND_WIDTH / grid.cell), 1),) * 2
    counts, *sums = (
        cv2.blur(
            np.bincount(cells[is_ground], values, side * side).reshape(side, side).astype(np.float32), window
        ).ravel()[cells]
        for values in (None, points[is_ground, 2], *bgr[is_ground].T)
    )
    return np.column_stack(sums) / np.maximum(counts, 1e-3)[:, None]


def _mark_footprint(grid: FreeSpace, thing: WorldObject) -> None:
    corners = moved(inverse(grid.origin), thing.box.corners())
    if corners[:, 2].mean() > 0 and corners[:, 2].min() < HEADROOM:
        outline = cv2.convexHull(np.floor(corners[:, :2] / grid.cell).astype(np.int32))
        cv2.fillConvexPoly(grid.cells, outline, OCCUPIED)
