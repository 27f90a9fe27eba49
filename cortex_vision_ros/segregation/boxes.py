"""A box that stands on its support, is turned to fit, and encloses what is seen and what is likely hidden."""

from dataclasses import replace

import numpy as np

from cortex_vision_ros.base.compiled import kernel
from cortex_vision_ros.base.geometry import Box, turn_about_z
from cortex_vision_ros.base.images import Array
from cortex_vision_ros.camera.rig import StereoRig
from cortex_vision_ros.segregation.cloud import OrganisedCloud
from cortex_vision_ros.segregation.objects import ProtoObject
from cortex_vision_ros.segregation.planes import Plane, thinned, upright_axes
from cortex_vision_ros.segregation.supports import gap_under, may_be_hidden
from cortex_vision_ros.segregation.surfaces import Surface

STANDING_GAP = 0.05  # metres: an object's underside is hidden up to about this height
HIDDEN = 0.75  # the share of the space under a thing that objects hide, if it reaches down through that
STACKED_WITHIN = 0.015  # metres by which a thing's seen points may lie below the top of the one that bears it
STRAYS = 0.004  # the share of points at each end that are left out
SUMMIT = 0.12  # of its height
FOOT = 0.1  # of its height
NEARLY_ROUND = 0.92  # of its width: what is this deep is taken to be as deep as it is wide
OBLONG = 0.76  # and from this down it is left as it is; a step between would make boxes jump
MARGIN_CELLS = 0.75  # past the middles of the outermost cells
TOP_SEEN = np.radians(8)  # the least dip of the line of sight at which a top's depth can be measured
RECEDES = 0.12  # of its width, by which both sides of a round thing lie behind its front
USUAL_DEPTH = 0.06  # metres, of a thing that shows only a flat front
TURNS = 18  # yaw angles tried in a quarter turn
MAX_POINTS = 300  # of a surface, that its box is fitted to
THINNEST = 0.005  # metres
ROUND = 1.3  # the longest ratio of sides of a footprint that may be a circle


def fit_boxes(
    surfaces: list[Surface], supports: list[Plane], up: Array, cells: Array, cloud: OrganisedCloud, rig: StereoRig
) -> list[Box]:
    """Each reaches down through unseen space to what bears it. Its z is its support's normal, or else `up`."""
    under = [_support_under(thinned(surface.points, MAX_POINTS), supports) for surface in surfaces]
    seen = [_seen_box(surface, support, up) for surface, support in zip(surfaces, under, strict=True)]
    boxes = []
    for box, support in zip(seen, under, strict=True):
        floor = floor_on_another(box, seen)
        if floor is None and support is not None:
            floor = float(support.center @ support.normal)
        boxes.append(box if floor is None else _lowered(box, floor, cells, cloud, rig))
    return boxes


def floor_on_another(box: Box, others: list[Box]) -> float | None:
    """The height, along the box's own z, of the top of the highest other box that it lies on."""
    up = box.axes[:, 2]
    bottom = box.center @ up - box.size[2] / 2
    tops = [
        float(other.center @ up + other.size[2] / 2)
        for other in others
        if other is not box and (np.abs(other.local(box.center)[:2]) < other.size[:2] / 2).all()
    ]
    return max((top for top in tops if top < min(bottom + STACKED_WITHIN, box.center @ up)), default=None)


def _seen_box(surface: Surface, support: Plane | None, up: Array) -> Box:
    points = thinned(surface.points, MAX_POINTS).astype(float)
    if len(surface.outline):
        points = np.concatenate([points, thinned(surface.outline, MAX_POINTS // 2)])
    if support is not None:
        points = _off_the_ground(points, support)
    axes = upright_axes(np.ascontiguousarray(up if support is None else support.normal))
    local = _with_hidden_side(points @ axes)
    turn = turn_about_z(_tightest_turn(local))
    low, high = _extent(local @ turn)
    low[:2] -= MARGIN_CELLS * surface.cell
    high[:2] += MARGIN_CELLS * surface.cell
    return Box(axes @ turn @ (low + high) / 2, np.maximum(high - low, THINNEST), axes @ turn)


def _lowered(box: Box, floor: float, cells: Array, cloud: OrganisedCloud, rig: StereoRig) -> Box:
    """With its bottom at the height `floor`, unless the camera sees empty space or furniture in between."""
    up = box.axes[:, 2]
    top = box.center @ up + box.size[2] / 2
    gap = top - box.size[2] - floor
    if gap > STANDING_GAP:
        column = box.center - np.outer(box.size[2] / 2 + gap * np.linspace(0.05, 0.95, 12), up)
        if not may_be_hidden(gap, box.size[:2].max()) or cloud.may_be_in_an_object(column, cells, rig).mean() < HIDDEN:
            return box
    height = max(top - floor, THINNEST)
    return Box(box.center + up * (floor + height / 2 - box.center @ up), np.r_[box.size[:2], height], box.axes)


def turned_like(proto_object: ProtoObject, earlier: Array) -> ProtoObject:
    """The same box, with its axes named as they were. A round object, which any turn fits, keeps its turn too."""
    x, y, _ = earlier[:, 0] @ proto_object.axes
    angle = np.arctan2(y, x)
    quarters = round(angle / (np.pi / 2))
    turn = quarters * np.pi / 2
    size = proto_object.size[[1, 0, 2]] if quarters % 2 else proto_object.size
    if size[:2].max() < ROUND * size[:2].min() and len(proto_object.points):
        points = thinned(proto_object.points, MAX_POINTS // 2)
        if _footprint(points, proto_object.axes, angle) < 1.15 * _footprint(points, proto_object.axes, turn):
            turn = angle
    return replace(proto_object, axes=proto_object.axes @ turn_about_z(turn), size=size)


def _off_the_ground(points: Array, support: Plane) -> Array:
    """Where a mask strays over its object's top edge, it has the depth of the support far behind."""
    height = (points - support.center) @ support.normal
    return points[height >= min(FOOT * height.max(), height.max())]


def _footprint(points: Array, axes: Array, turn: float) -> float:
    low, high = _extent(points @ (axes @ turn_about_z(turn))[:, :2])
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
    if np.arctan2(-height.max(), along.min()) < TOP_SEEN:
        deep = max(deep, _depth_by_sides(along - along.min(), (across - across.min()) / max(width, THINNEST), width))
    mirror = along.min() + deep / 2
    hidden = np.flatnonzero(2 * mirror - along > along.max())
    mirrored = points[hidden]
    # Half a turn about the middle leaves a turned carton where it is, as a mirror image would not.
    middle = (across.min() + across.max()) / 2
    mirrored[:, 0] = 2 * (mirror * np.cos(heading) - middle * np.sin(heading)) - mirrored[:, 0]
    mirrored[:, 1] = 2 * (mirror * np.sin(heading) + middle * np.cos(heading)) - mirrored[:, 1]
    return np.concatenate((points, mirrored))


@kernel
def _depth_by_sides(behind_front: Array, across_share: Array, width: float) -> float:
    """With no top in sight: a half turn takes each side's edge to the other's, and a round front is a cylinder's."""
    sides = np.array([behind_front[across_share < 0.06].mean(), behind_front[across_share > 0.94].mean()])
    front = behind_front[np.abs(across_share - 0.5) < 0.1]
    recedes = sides - (front.mean() if len(front) else 0.0)
    if recedes.min() > RECEDES * width and recedes.min() > recedes.max() / 2:
        return width
    return min(max(USUAL_DEPTH, sides.sum()), width)


def _support_under(points: Array, supports: list[Plane]) -> Plane | None:
    """The nearest below. The main one may go on where it is not seen."""
    gaps = [gap_under(points, plane, is_bounded=rank > 0) for rank, plane in enumerate(supports)]
    below = [plane for plane, gap in zip(supports, gaps, strict=True) if gap is not None]
    middle = points.mean(axis=0)
    return min(below, key=lambda plane: (middle - plane.center) @ plane.normal, default=None)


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
