"""An object's whole shape, from the sides that the map has seen and a guess at the rest.

Most things that stand look the same when turned half way round, and their sides go straight down. So the seen surface
is turned about the box's upright axis, its outline is let down to the box's bottom, and only what then lies hidden is
kept.
"""

from dataclasses import dataclass

import numpy as np

from cortex_vision_ros.base.geometry import Box
from cortex_vision_ros.base.images import Array
from cortex_vision_ros.world.depth_view import BEHIND
from cortex_vision_ros.world.object_surface import ObjectSurface
from cortex_vision_ros.world.objects import WorldObject
from cortex_vision_ros.world.occupancy import FREE, OccupancyMap

TOO_DEEP = 0.003  # metres: a box is made to enclose, so its back lies a little behind the true one
SIDE_SPACING = 0.004  # metres between the points of a guessed side
COLUMN = 0.008  # metres
SHELL = 0.008  # metres: the volume of a hollow thing over the area of its footprint


@dataclass(frozen=True, eq=False)
class Shape:
    """Lengths are metres. All but the box is in the box's own frame."""

    track_id: int
    box: Box  # in the world
    points: Array  # Nx3, seen and guessed
    sight: Array  # the unit line of sight of its last whole view

    def mass(self) -> tuple[Array, float, bool]:
        """A guess at its centre of mass, its cubic metres, and whether it is hollow.

        It is taken for upright columns, each as high as the shape.
        """
        heights, corner = _columns(self.points)
        total = heights.sum()
        middle = (np.indices(heights.shape) * heights).sum(axis=(1, 2)) / total
        centre = np.r_[(middle + corner + 0.5) * COLUMN, self.points[:, 2].min() + (heights**2).sum() / total / 2]
        if _is_hollow(heights):
            return centre, float(np.count_nonzero(heights) * COLUMN**2 * SHELL), True
        return centre, float(total * COLUMN**2), False


def _columns(points: Array) -> tuple[Array, Array]:
    """The height of each column over the lowest point, and the first one's index along x and y."""
    cells = np.floor(points[:, :2] / COLUMN).astype(int)
    corner = cells.min(axis=0)
    heights = np.zeros(cells.max(axis=0) - corner + 1)
    np.maximum.at(heights, tuple((cells - corner).T), points[:, 2] - points[:, 2].min() + 1e-3)
    return heights, corner


def _is_hollow(heights: Array) -> bool:
    """As a bowl or a cup is."""
    inner = heights[tuple(slice(side // 3, side - side // 3) for side in heights.shape)]
    return bool(np.median(inner) < heights.max() / 2)


def completed_shape(thing: WorldObject, surface: ObjectSurface, space: OccupancyMap) -> Shape:
    box = thing.box
    seen = box.local(surface.points)
    sight = -box.local(surface.frame.pose[:3, 3])
    away = sight * (1, 1, 0)
    turned = seen * (-1, -1, 1) - TOO_DEEP * away / max(float(np.linalg.norm(away)), 1e-9)
    guessed = turned
    if not _is_hollow(_columns(seen)[0]):  # or a top whose sides are unseen would pass for a plate, to be pinched
        guessed = np.concatenate([turned, _sides_under(seen, -box.size[2] / 2)])
    in_world = box.center + guessed @ box.axes.T
    verdicts, cells = surface.frame.look(in_world)
    is_hidden = surface.mask.ravel()[cells] | (verdicts == BEHIND)
    guessed = guessed[is_hidden & (space.occupancy(in_world) != FREE)]
    points = np.concatenate([seen, guessed])
    return Shape(thing.current_track_id, box, points, sight / np.linalg.norm(sight))


def _sides_under(seen: Array, bottom: float) -> Array:
    """Upright walls from the seen points' outline down to `bottom`."""
    corner = seen[:, :2].min(axis=0)
    columns, rows = ((seen[:, :2] - corner) / SIDE_SPACING).astype(int).T
    outermost = []
    for lines, along in ((rows, 0), (columns, 1)):
        order = np.lexsort((seen[:, along], lines))
        starts = np.flatnonzero(np.diff(lines[order], prepend=-1))
        outermost += [order[starts], order[starts - 1]]
    outline = seen[np.unique(np.concatenate(outermost))]
    walls = outline - np.outer(np.arange(SIDE_SPACING, seen[:, 2].max() - bottom, SIDE_SPACING), (0, 0, 1))[:, None]
    return np.asarray(walls[walls[..., 2] > bottom])
