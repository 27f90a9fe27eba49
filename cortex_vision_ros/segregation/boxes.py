"""A box that stands on its support and is turned to fit."""

from dataclasses import replace

import numpy as np

from cortex_vision_ros.base.compiled import kernel
from cortex_vision_ros.base.images import Array
from cortex_vision_ros.segregation.objects import ProtoObject
from cortex_vision_ros.segregation.planes import MARGIN, Plane, thinned, turned_about_z, upright_axes

TRIM = 0.015  # the share of points at each end that are taken for strays
STANDING_GAP = 0.05  # an object's underside is hidden up to about this height
SUMMIT = 0.12  # of its height
TURNS = 18
MOST_POINTS = 400
THINNEST = 0.005
ROUND = 1.3  # the longest ratio of sides of a footprint that may be a circle


def fit_box(points: Array, planes: list[Plane], up: Array, cell: float) -> tuple[Array, Array, Array]:
    """Centre, size and axes. `cell` is the width in metres of one cell there, which the mask's rim has cost."""
    points = _without_strays(thinned(points, MOST_POINTS))
    support = _support_under(points, planes)
    axes = upright_axes(support.normal if support else up)
    points = _with_hidden_side(points, axes[:, 2])
    axes = turned_about_z(axes, _tightest_turn(points @ axes))
    low, high = _extent(points @ axes)
    low[:2], high = low[:2] - cell, high + cell * np.array([1, 1, 0.5])
    if support:
        floor = support.center @ support.normal
        low[2] = floor if low[2] - floor < STANDING_GAP and high[2] > floor else low[2]
    return axes @ (low + high) / 2, np.maximum(high - low, THINNEST), axes


def turned_like(found: ProtoObject, earlier: Array) -> ProtoObject:
    """The same box, with its axes named as they were. A round object, which any turn fits, keeps its turn too."""
    x, y, _ = earlier[:, 0] @ found.axes
    angle = np.arctan2(y, x)
    quarters = round(angle / (np.pi / 2))
    turn, size = quarters * np.pi / 2, found.size[[1, 0, 2] if quarters % 2 else [0, 1, 2]]
    if size[:2].max() < ROUND * size[:2].min():
        points = thinned(found.points, MOST_POINTS // 2)
        areas = [
            np.prod(np.diff(_extent(points @ turned_about_z(found.axes, t)[:, :2]), axis=0)) for t in (angle, turn)
        ]
        turn = angle if areas[0] < 1.15 * areas[1] else turn
    return replace(found, axes=turned_about_z(found.axes, turn), size=size)


def _without_strays(points: Array) -> Array:
    """Cells at a mask's edge may have the background's depth."""
    depth = np.sort(points[:, 2])
    near, far = depth[len(depth) // 6], depth[-1 - len(depth) // 6]
    slack = 1.2 * (far - near) + 0.01
    return points[(points[:, 2] > near - slack) & (points[:, 2] < far + slack)].astype(float)


def _with_hidden_side(points: Array, up: Array) -> Array:
    """Most things reach as far behind their summit as before it, though no farther than they are wide."""
    sight = points.sum(axis=0)
    away = sight - up * (sight @ up)
    away /= np.linalg.norm(away) + 1e-9
    along, height = points @ away, points @ up
    summit = along[height >= height.max() - SUMMIT * np.ptp(height)]
    width = np.linalg.norm(np.ptp(points - np.outer(along, away) - np.outer(height, up), axis=0))
    mirror = min(summit.min() + summit.max(), 2 * along.min() + width) / 2
    hidden = 2 * mirror - along > along.max()
    return np.r_[points, points[hidden] + np.outer(2 * (mirror - along[hidden]), away)]


def _support_under(points: Array, planes: list[Plane]) -> Plane | None:
    middle = points.mean(axis=0)
    below = []
    for rank, plane in enumerate(planes):
        local = (middle - plane.center) @ plane.axes
        if local[2] > 0 and (rank == 0 or (np.abs(local[:2]) < plane.reach + MARGIN).all()):
            # A table seen from straight above looks like a wall, but a wall has nothing lying on it.
            lies_on = ((points - plane.center) @ plane.normal).min() < STANDING_GAP
            if plane.supports or lies_on:
                below.append((not plane.supports, local[2], rank))
    return planes[min(below)[2]] if below else None


def _extent(local: Array) -> tuple[Array, Array]:
    ordered, trimmed = np.sort(local, axis=0), int(TRIM * len(local))
    return ordered[trimmed], ordered[-1 - trimmed]


@kernel
def _tightest_turn(local: Array) -> float:
    """The turn whose rectangle hugs the points best: seen from a corner, the least area would be a diagonal."""
    best, chosen = np.inf, 0.0
    for turn in range(TURNS):
        angle = (turn / TURNS - 0.5) * np.pi / 2
        x = local[:, 0] * np.cos(angle) + local[:, 1] * np.sin(angle)
        y = local[:, 1] * np.cos(angle) - local[:, 0] * np.sin(angle)
        left, right, near, far, gaps = x.min(), x.max(), y.min(), y.max(), 0.0
        for n in range(len(x)):
            gaps += min(x[n] - left, right - x[n], y[n] - near, far - y[n])
        cost = np.sqrt((right - left) * (far - near)) + 3 * gaps / len(x)
        if cost < best:
            best, chosen = cost, angle
    return chosen
