"""Which planes hold things up, and which way is up.

Things rest on supports, so the things vote. Gravity, or with no pose the image's own up, is only the prior.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cortex_vision_ros.base.images import Array
from cortex_vision_ros.segregation.planes import MARGIN, Plane

PARALLEL = np.cos(np.radians(10))  # of the angle between two supports
STEEPEST = np.cos(np.radians(45))  # of the lean at which things would slide off
TOUCHING = 0.03  # metres between a thing's lowest seen point and a plane that it touches
TALLEST_HIDDEN = 0.35  # metres of a thing that may be hidden under its own top,
SLENDEREST = 5.0  # and that as a multiple of its width
CUT_THROUGH = 0.1  # the share of a thing that may seem to lie under its support

# Votes for a direction. Each thing shares 1 among the planes that it touches.
HOVERING_VOTE = 0.6  # of all the things together that are seen only well above it, as lids are from overhead
LEVEL_VOTE = 0.8  # for a level plane with nothing on it
PREFERENCE = 1.4  # the factor for being level, and again for having been the support


@dataclass(frozen=True, eq=False)
class Supports:
    planes: list[Plane]  # the one that bears most things first
    up: Array | None  # a unit vector
    lean: float = 0.0  # degrees between gravity and the plane that the things stand on, where both are known

    def moved(self, step: Array) -> "Supports":
        """In another frame, given the 4x4 from this one to it."""
        up = None if self.up is None else step[:3, :3] @ self.up
        return Supports([plane.moved(step) for plane in self.planes], up, self.lean)


def gap_under(points: Array, plane: Plane, is_bounded: bool = True) -> float | None:
    """Metres from the plane up to a thing's Nx3 seen points. None if the thing is not over it."""
    local = (points - plane.center) @ plane.axes
    heights = local[:, 2]
    if np.count_nonzero(heights < -TOUCHING) > CUT_THROUGH * len(points) or heights.max() <= 0:
        return None
    gap = max(float(heights.min()), 0.0)
    is_over = (np.abs(local[:, :2].mean(axis=0)) < plane.reach + MARGIN).all()
    return gap if is_over or (not is_bounded and gap < TOUCHING) else None


def may_be_hidden(gap: float, width: float) -> bool:
    """Whether a thing of this width may reach so many metres below its lowest seen point."""
    return gap < min(TALLEST_HIDDEN, SLENDEREST * width)


def choose_supports(
    planes: list[Plane], things: Sequence[Array], gravity: Array | None, held: Plane | None
) -> Supports:
    """From the view's planes and each thing's Nx3 points. `gravity` points up, and `held` was the last support."""
    if not planes:
        return Supports([], gravity)
    touches = np.zeros((len(planes), len(things)), bool)
    hovers = np.zeros_like(touches)
    for column, points in enumerate(things):
        width = float(np.ptp(points, axis=0).max())
        sight = points.mean(axis=0) / np.linalg.norm(points.mean(axis=0))
        for row, plane in enumerate(planes):
            gap = gap_under(points, plane)
            touches[row, column] = gap is not None and gap < TOUCHING
            hides_its_foot = plane.is_level or -sight @ plane.normal > STEEPEST
            hovers[row, column] = gap is not None and (gap < TOUCHING or (hides_its_foot and may_be_hidden(gap, width)))
    main = _main_plane(planes, touches, hovers, gravity, held)
    if main is None:
        return Supports([], gravity)

    lean = 0.0
    if gravity is not None and hovers[planes.index(main)].any():
        lean = float(np.degrees(np.arccos(np.clip(main.normal @ gravity, -1, 1))))
    if gravity is not None and main.normal @ gravity < STEEPEST:
        return Supports([], gravity, lean)
    rows = [
        row
        for row, plane in enumerate(planes)
        if plane.normal @ main.normal > PARALLEL or (gravity is not None and plane.normal @ gravity > PARALLEL)
    ]
    rows.sort(key=lambda row: (-touches[row].sum(), -hovers[row].sum()))
    return Supports([planes[row] for row in rows], main.normal, lean)


def _main_plane(
    planes: list[Plane], touches: Array, hovers: Array, gravity: Array | None, held: Plane | None
) -> Plane | None:
    """`touches` and `hovers` are planes x things."""
    is_level = np.array([plane.is_level for plane in planes])
    was_support = np.array([held is not None and plane.normal @ held.normal > PARALLEL for plane in planes])
    votes = (touches / np.maximum(touches.sum(axis=0), 1)).sum(axis=1) + HOVERING_VOTE * hovers.any(axis=1)
    votes *= is_level | was_support | (hovers.sum(axis=1) > hovers.shape[1] / 3)
    if gravity is not None:
        # Things touch a shelf's back and a tote's sides too, so gravity is doubted only if it explains nothing.
        is_doubted = not hovers[is_level].any() and touches.size > 0
        bears_most = touches.sum(axis=1) > touches.shape[1] / 2
        is_shallow = np.array([plane.normal @ gravity > STEEPEST for plane in planes])
        votes *= is_level | (is_doubted & (bears_most | is_shallow))
        was_support &= is_level
    votes += LEVEL_VOTE * (is_level | was_support)
    scores = votes * PREFERENCE ** (is_level.astype(int) + was_support) * np.sqrt([plane.share for plane in planes])
    return planes[int(scores.argmax())] if scores.any() else None
