"""A box that stands on its support, is turned to fit, and encloses what is seen and what is likely hidden."""

from dataclasses import replace

import numpy as np

from cortex_vision_ros.base.compiled import kernel
from cortex_vision_ros.base.images import Array
from cortex_vision_ros.segregation.objects import ProtoObject
from cortex_vision_ros.segregation.planes import MARGIN, Plane, thinned, turned_about_z, upright_axes
from cortex_vision_ros.segregation.surfaces import Surface

STANDING_GAP = 0.05  # metres: an object's underside is hidden up to about this height
STRAYS = 0.004  # the share of points at each end that are left out
SUMMIT = 0.12  # of its height
FOOT = 0.1  # of its height
NEARLY_ROUND = 0.92  # of its width: what is this deep is taken to be as deep as it is wide
OBLONG = 0.76  # and from this down it is left as it is; a step between would make boxes jump
MARGIN_CELLS = 0.75  # past the middles of the outermost cells
PARALLEL = np.cos(np.radians(10))  # to the main support
TURNS = 18
MOST_POINTS = 300
THINNEST = 0.005  # metres
ROUND = 1.3  # the longest ratio of sides of a footprint that may be a circle


def fit_box(surface: Surface, planes: list[Plane], up: Array) -> tuple[Array, Array, Array]:
    """Centre and size in metres, and axes as columns. Its z is along its support's normal, or else along `up`."""
    points = thinned(surface.points, MOST_POINTS).astype(float)
    support = _support_under(points, planes, up)
    if len(surface.outline):
        points = np.concatenate([points, thinned(surface.outline, MOST_POINTS // 2)])
    if support is not None:
        points = _off_the_ground(points, support)
    axes = upright_axes(np.ascontiguousarray(up if support is None else support.normal))
    local = _with_hidden_side(points @ axes)
    turn = _tightest_turn(local)
    low, high = _extent(local @ turned_about_z(np.eye(3), turn))
    axes = turned_about_z(axes, turn)
    low[:2] -= MARGIN_CELLS * surface.cell
    high[:2] += MARGIN_CELLS * surface.cell
    if support is not None:
        floor = support.center @ support.normal
        if low[2] - floor < STANDING_GAP and high[2] > floor:
            low[2] = floor
    return axes @ (low + high) / 2, np.maximum(high - low, THINNEST), axes


def turned_like(found: ProtoObject, earlier: Array) -> ProtoObject:
    """The same box, with its axes named as they were. A round object, which any turn fits, keeps its turn too."""
    x, y, _ = earlier[:, 0] @ found.axes
    angle = np.arctan2(y, x)
    quarters = round(angle / (np.pi / 2))
    turn = quarters * np.pi / 2
    size = found.size[[1, 0, 2]] if quarters % 2 else found.size
    if size[:2].max() < ROUND * size[:2].min() and len(found.points):
        points = thinned(found.points, MOST_POINTS // 2)
        if _footprint(points, found.axes, angle) < 1.15 * _footprint(points, found.axes, turn):
            turn = angle
    return replace(found, axes=turned_about_z(found.axes, turn), size=size)


def _off_the_ground(points: Array, support: Plane) -> Array:
    """Where a mask strays over its object's top edge, it has the depth of the support far behind."""
    height = (points - support.center) @ support.normal
    return points[height >= min(FOOT * height.max(), height.max())]


def _footprint(points: Array, axes: Array, turn: float) -> float:
    low, high = _extent(points @ turned_about_z(axes, turn)[:, :2])
    return float(np.prod(high - low))


@kernel
def _with_hidden_side(points: Array) -> Array:
    """Most things reach as far behind their summit as before it, though no farther than they are wide.

    The points are Nx3 with z up, and the camera is at the origin.
    """
    heading = np.arctan2(points[:, 1].sum(), points[:, 0].sum())
    along = points[:, 0] * np.cos(heading) + points[:, 1] * np.sin(heading)
    across = points[:, 1] * np.cos(heading) - points[:, 0] * np.sin(heading)
    height = points[:, 2]
    summit = along[height >= height.max() - SUMMIT * (height.max() - height.min())]
    width = across.max() - across.min()
    deep = min(summit.min() + summit.max() - 2 * along.min(), width)
    roundness = (deep / max(width, THINNEST) - OBLONG) / (NEARLY_ROUND - OBLONG)
    deep += (width - deep) * min(max(roundness, 0), 1)  # stereo flattens what is round
    mirror = along.min() + deep / 2
    hidden = np.flatnonzero(2 * mirror - along > along.max())
    mirrored = points[hidden]
    # Half a turn about the middle leaves a turned carton where it is, as a mirror image would not.
    middle = (across.min() + across.max()) / 2
    mirrored[:, 0] = 2 * (mirror * np.cos(heading) - middle * np.sin(heading)) - mirrored[:, 0]
    mirrored[:, 1] = 2 * (mirror * np.sin(heading) + middle * np.cos(heading)) - mirrored[:, 1]
    return np.concatenate((points, mirrored))


def _support_under(points: Array, planes: list[Plane], up: Array) -> Plane | None:
    """The nearest below, and a level one before any other. The first plane has no bounds."""
    middle = points.mean(axis=0)
    below = []
    for rank, plane in enumerate(planes):
        local = (middle - plane.center) @ plane.axes
        within_bounds = rank == 0 or (np.abs(local[:2]) < plane.reach + MARGIN).all()
        heights = (points - plane.center) @ plane.normal
        cuts_through = np.mean(heights < -STANDING_GAP / 2) > 0.1
        askew = plane.supports and plane.normal @ up < PARALLEL  # a chance alignment of clutter
        if local[2] <= 0 or cuts_through or askew or not within_bounds:
            continue
        # A table seen from straight above looks like a wall, but a wall has nothing lying on it.
        if plane.supports or heights.min() < STANDING_GAP:
            below.append((not plane.supports, local[2], rank))
    if not below:
        return None
    _, _, rank = min(below)
    return planes[rank]


def _extent(local: Array) -> tuple[Array, Array]:
    ordered = np.sort(local, axis=0)
    strays = int(STRAYS * len(local))
    return ordered[strays], ordered[-1 - strays]


@kernel
def _tightest_turn(local: Array) -> float:
    """The turn whose rectangle hugs the points best: seen from a corner, the least area would be a diagonal."""
    least_cost = np.inf
    chosen = 0.0
    for turn in range(TURNS):
        angle = (turn / TURNS - 0.5) * np.pi / 2
        x = local[:, 0] * np.cos(angle) + local[:, 1] * np.sin(angle)
        y = local[:, 1] * np.cos(angle) - local[:, 0] * np.sin(angle)
        left, right = x.min(), x.max()
        near, far = y.min(), y.max()
        gaps = 0.0
        for index in range(len(x)):
            gaps += min(x[index] - left, right - x[index], y[index] - near, far - y[index])
        cost = np.sqrt((right - left) * (far - near)) + 3 * gaps / len(x)
        if cost < least_cost:
            least_cost = cost
            chosen = angle
    return chosen
