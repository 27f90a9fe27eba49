"""Whether a hand can pass: it must keep to space that the map has as empty, and away from people.

No view shows all round an object, so a finger may also enter the target's own shadow, close beside it, where no other
thing is known to be.
"""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from cortex_vision_ros.base.compiled import kernel
from cortex_vision_ros.base.geometry import Box, moved
from cortex_vision_ros.base.images import Array
from cortex_vision_ros.grasping.floor import Floor
from cortex_vision_ros.stereo.deviation import SURELY
from cortex_vision_ros.world.depth_view import HOLE, OUTSIDE, SURFACE
from cortex_vision_ros.world.object_surface import ObjectSurface
from cortex_vision_ros.world.occupancy import FREE, OCCUPIED, KeyFrame, OccupancyMap

# What a part of the hand meets, from the least trouble to the most.
CLEAR, UNSEEN, BLOCKED = range(3)

MARGIN = 0.004  # metres kept round the hand, or along the line of sight the depth's deviation if that is more
FLATNESS = 0.002  # metres by which a support may depart from its plane
HIGHEST_BUMP = 0.006  # and its noise rise; depth is rough round a thin thing, which must not pass for noise
FRINGE = 0.012  # of the image's width round the target's mask, where its depth may spill over the background
OWN_SURFACE = 0.008  # metres outside the target's box that its own surface may seem to lie
BESIDE = 0.035  # metres from the target's box within which a finger may be in its shadow
LIFTS = np.arange(0.02, 0.4, 0.02)  # metres
FINE_STEP = 0.003  # metres between the points that are tested, so that no rod or cable slips through
COARSE_STEP = 0.015  # for a first look at many poses


@dataclass(frozen=True, eq=False)
class Target:
    box: Box
    surface: ObjectSurface
    neighbours: list[Box]


class Clearance:
    """All is in the world. `keep_out` are the boxes round people, with their distance added."""

    def __init__(self, space: OccupancyMap, floor: Floor, keep_out: list[Box], target: Target | None = None) -> None:
        self.floor = floor
        self._map = space
        self._keep_out = keep_out
        self._shadow = _Shadow(target, floor) if target else None

    def met_by(self, points: Array, may_enter_shadow: Array | None = None) -> Array:
        """CLEAR, UNSEEN or BLOCKED for each of N parts, which are NxMx3 points. `may_enter_shadow` is N bool."""
        count, each, _ = points.shape
        met = np.full(count, CLEAR)
        met[self.floor.height_of(points).min(axis=1, initial=np.inf) < self.floor.gap] = BLOCKED
        for box in self._keep_out:
            met[box.holds(points).any(axis=1)] = BLOCKED
        open_ones = np.flatnonzero(met == CLEAR)
        points = (points if len(open_ones) == count else points[open_ones]).reshape(-1, 3)
        states = self._states(points)
        doubtful = np.flatnonzero(states != FREE)
        parts = open_ones[doubtful // each]
        points = points[doubtful]
        states = states[doubtful]
        is_excused = np.zeros(len(points), bool)
        if self._shadow and may_enter_shadow is not None:
            is_excused[may_enter_shadow[parts]] = self._shadow.holds(points[may_enter_shadow[parts]])
        met[parts[~is_excused]] = UNSEEN
        met[parts[~is_excused & (states == OCCUPIED)]] = BLOCKED
        if self._shadow:
            shaded = is_excused & (met[parts] == CLEAR)
            met[parts[shaded][self._shadow.is_anothers(points[shaded], states[shaded])]] = BLOCKED
        return met

    def _states(self, points: Array) -> Array:
        """As the map has them. But above the floor's plane, a point is clear of the floor however noisy that is."""
        states, ranks, cells = self._map.look(points, 1.0, MARGIN)
        occupied = np.flatnonzero(states == OCCUPIED)
        frames = self._map.frames
        for rank in np.flatnonzero(np.bincount(ranks[occupied])):
            here = occupied[ranks[occupied] == rank]
            states[here[_shows_floor(frames[rank], cells[here], self.floor)]] = FREE
        return states


def _shows_floor(frame: KeyFrame, cells: Array, floor: Floor) -> Array:
    """Which of a view's cells show the floor, within their noise."""
    rays = frame.view.points_at(cells)
    heights = floor.height_of(moved(frame.pose, rays))
    slopes = np.abs(rays @ (floor.normal @ frame.pose[:3, :3])) / rays[:, 2]
    noise = SURELY * frame.view.deviation.ravel()[cells] * slopes + FLATNESS
    is_level = (heights > -noise) & (heights < np.minimum(noise, HIGHEST_BUMP))
    tracks = frame.tracks_at(cells)
    return is_level & ((tracks == 0) | (tracks == floor.track_id))


class _Shadow:
    """The space that the target hides in its last whole view."""

    def __init__(self, target: Target, floor: Floor) -> None:
        self._box = target.box
        self._frame = target.surface.frame
        self._mask = target.surface.mask
        self._floor = floor
        reach = np.linalg.norm(target.box.size) / 2 + 2 * BESIDE
        self._neighbours = [
            box
            for box in target.neighbours
            if np.linalg.norm(box.center - target.box.center) < reach + np.linalg.norm(box.size) / 2
        ]

    def holds(self, points: Array) -> Array:
        verdicts, cells = self._frame.look(points)
        return (verdicts != OUTSIDE) & self._is_target[cells] & self._box.holds(points, BESIDE)

    def is_anothers(self, points: Array, states: Array) -> Array:
        """Which of these points in the shadow are known to hold something else. None of their `states` is FREE."""
        is_hidden = self._frame.look(points)[0] != SURFACE
        points = points[is_hidden]
        is_taken = (states[is_hidden] == OCCUPIED) & ~self._box.holds(points, OWN_SURFACE)
        for box in self._neighbours:
            is_taken |= box.holds(points)
        is_hidden[is_hidden] = is_taken | self._is_under_something(points)
        return is_hidden

    def _is_under_something(self, points: Array) -> Array:
        """What stands behind the target shows only its top. That is a surface, or a hole, just over the shadow."""
        is_under = np.zeros(len(points), bool)
        rising = np.arange(len(points))
        for lift in LIFTS:
            if not len(rising):
                break
            verdicts, cells = self._frame.look(points[rising] + lift * self._box.axes[:, 2])
            is_out = ~self._is_target[cells]
            is_under[rising[is_out & (verdicts == HOLE)]] = True
            on_surface = is_out & (verdicts == SURFACE)
            is_under[rising[on_surface]] = ~_shows_floor(self._frame, cells[on_surface], self._floor)
            rising = rising[~is_out]
        return is_under

    @cached_property
    def _is_target(self) -> Array:
        """By flat cell: its mask, and the unlabelled fringe that carries its depth on without a break."""
        frame = self._frame
        box = self._box.moved(frame.to_camera)
        reach = max(1, round(FRINGE * self._mask.shape[1]))
        left, top, width, height = cv2.boundingRect(self._mask.view(np.uint8))
        area = np.s_[max(top - reach, 0) : top + height + reach, max(left - reach, 0) : left + width + reach]
        cells = np.arange(self._mask.size).reshape(self._mask.shape)[area]
        with np.errstate(invalid="ignore"):
            is_close = box.holds(frame.view.points_at(cells.ravel()), 2 * OWN_SURFACE).reshape(cells.shape)
        is_before = (frame.view.depth[area] < box.center[2]) & ~is_close
        is_fringe = is_close & (frame.tracks_at(cells) == 0)
        grown = self._mask[area] & ~is_before
        for _ in range(reach):
            grown |= (cv2.dilate(grown.view(np.uint8), None) > 0) & is_fringe
        is_target = np.zeros(self._mask.size, bool)
        is_target[cells[grown]] = True
        return is_target


def box_faces(low: Array, high: Array, step: float) -> Array:
    """Nx3 points on the faces of the box between two corners. What lies inside it hides or crosses one of them."""
    lines = [np.linspace(start, end, 2 + int((end - start) / step)) for start, end in zip(low, high, strict=True)]
    points = np.stack(np.meshgrid(*lines), -1).reshape(-1, 3)
    return points[((points == low) | (points == high)).any(axis=1)]


@kernel
def at_poses(poses: Array, points: Array) -> Array:
    """NxMx3: Mx3 points taken through each of Nx4x4 poses."""
    placed = np.empty((len(poses), len(points), 3))
    for number, pose in enumerate(poses):
        for index in range(len(points)):
            x, y, z = points[index, 0], points[index, 1], points[index, 2]
            for axis in range(3):
                placed[number, index, axis] = pose[axis, 0] * x + pose[axis, 1] * y + pose[axis, 2] * z + pose[axis, 3]
    return placed
