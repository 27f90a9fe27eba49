"""One remembered object: its box, its velocity, and whether it is still there."""

from collections import deque
from dataclasses import dataclass

import numpy as np

from cortex_vision_ros.base.images import Array
from cortex_vision_ros.segregation.objects import NOT_LOOKED_AT, ProtoObject, Ranking
from cortex_vision_ros.world.fusion import Side, fused, named_like
from cortex_vision_ros.world.geometry import Box, moved
from cortex_vision_ros.world.sight import Sight

CONFIRMED_AFTER = 3  # sightings
ESTABLISHED_AFTER = 15
MOST_SIDES = 12
STALE_SECONDS = 5.0
FRESHENING = 0.95  # what each sighting leaves of its staleness
PATH_SECONDS = 0.6  # over which velocity is fitted
FEWEST_FOR_VELOCITY = 4
SLOWEST = 0.015  # metres a second; less is taken for the boxes' jitter
SIGNIFICANT = 4.0  # standard errors of the speed
RESIZED = 0.25  # the share by which a box has changed size when it has been partly hidden, or uncovered
JUMP = 0.02  # metres between two boxes from one side that are more than jitter
WITHIN = 0.01  # metres outside its box that a point may lie
LEFT_SHARE = 0.2  # of its earlier points that are seen through once it has been moved

NEARER = 0.012  # metres, and so many more for each square metre of depth, within which two depths are one surface
NEARER_GROWTH = 0.015
JUDGED_SHARE = 0.4  # of its points that must be in plain view for its place to be judged
EMPTY_SECONDS = 0.2  # for which its place is seen through, in two frames or more, before it goes
UNFOUND_SECONDS = 1.0  # and for which it shows no such object
LONGEST_STEP = 0.25  # seconds that one frame counts for


@dataclass(frozen=True, eq=False)
class WorldObject:
    """Lengths are metres, in the world's frame."""

    track_id: int  # that it first had
    current_track_id: int  # which differs if it was out of view for longer than tracks are kept
    center: Array
    size: Array
    axes: Array  # columns; z is up
    velocity: Array  # metres a second; exactly 0 for a still thing
    last_seen: float  # seconds, by the frames' stamps
    last_seen_stamp: int  # the same in nanoseconds
    ranking: Ranking
    uncertainty: float
    curiosity: float  # 0 to 1: how much another look would add
    is_a_face: bool  # seen apart from any object
    awaits_name: bool  # its present track is still to be looked at

    @property
    def category(self) -> str:
        return self.ranking[0][0]

    @property
    def speed(self) -> float:
        return float(np.linalg.norm(self.velocity))


class Thing:
    def __init__(self, seen: ProtoObject, sight: Sight, stamp: int) -> None:
        self.track_id = seen.track_id
        self.sightings = 0
        self.last = seen
        self.box = Box(seen.center, seen.size, seen.axes).moved(sight.pose)
        self.is_gone = False
        self._stamp = stamp
        self._ranking = seen.ranking
        self._sides: list[Side] = []
        self._side: Side | None = None  # that it was last seen from
        self._points = np.empty((0, 3))
        self._path: deque[tuple[int, Box]] = deque()
        self._velocity = np.zeros(3)
        self._staleness = 0.0  # which outlasts its return into view by a few sightings
        self._empty_seconds: list[float] = []
        self._unfound_seconds = 0.0
        self.see(seen, sight, stamp)

    @property
    def is_confirmed(self) -> bool:
        return self.sightings >= CONFIRMED_AFTER

    @property
    def stamp(self) -> int:
        """Of its last sighting, in nanoseconds."""
        return self._stamp

    def notice(self, seen: ProtoObject, stamp: int) -> None:
        """It is still there, though it was not measured again."""
        self.sightings += 1
        self._staleness = max(self._staleness * FRESHENING, _staleness(stamp - self._stamp))
        self.last = seen
        self._stamp = stamp
        self._empty_seconds = []
        self._unfound_seconds = 0.0
        if seen.ranking != NOT_LOOKED_AT:  # a new track of a known thing has not been looked at yet
            self._ranking = seen.ranking

    def see(self, seen: ProtoObject, sight: Sight, stamp: int) -> None:
        self.notice(seen, stamp)
        box = named_like(Box(seen.center, seen.size, seen.axes).moved(sight.pose), self.box)
        points = sight.surface_of(seen)
        is_cut = sight.is_cut(seen)
        self._follow(box, stamp)
        direction = (box.center - sight.pose[:3, 3]) / np.linalg.norm(box.center - sight.pose[:3, 3])
        self._side = next((side for side in self._sides if side.is_seen_from(direction)), None)
        if self._sides and (is_cut or self._side is None or _differ(box, self._side.box)):
            if self._has_left(sight):
                self._forget_views()
            elif self._is_a_part(points, is_cut):
                self._velocity = np.zeros(3)
                return
            elif self._side:
                self._forget_views()
            else:
                self._path.clear()  # a new side gives another box, though nothing has moved
                self._velocity = np.zeros(3)
        self._points = points
        if is_cut or self._velocity.any():
            self._forget_views()
            self.box = box
        else:
            self._add_view(box, points, direction)

    def miss(self, sight: Sight, elapsed: float) -> None:
        """It was not found in this frame, `elapsed` seconds after the last one that could have shown it."""
        there = sight.towards(self._points)
        beyond = there.depth - there.own_depth
        tolerance = _tolerance(there.own_depth)
        is_judged = beyond > -tolerance
        if is_judged.mean() < JUDGED_SHARE:
            return
        elapsed = min(elapsed, LONGEST_STEP)
        if (beyond > tolerance)[is_judged].mean() > 0.5:
            self._empty_seconds.append(elapsed)
        else:
            self._empty_seconds = []
            # A surface that still stands there is an obstacle, even if segregation has lost it.
            stands_clear = self.box.size[2] > 2 * np.median(tolerance)
            is_anothers = (there.labels > 0)[is_judged].mean() > 0.5
            if is_anothers or not stands_clear or self.sightings < ESTABLISHED_AFTER:
                self._unfound_seconds += elapsed
        is_seen_through = len(self._empty_seconds) > 1 and sum(self._empty_seconds) >= EMPTY_SECONDS
        self.is_gone = is_seen_through or self._unfound_seconds >= UNFOUND_SECONDS

    def is_part_of(self, seen: ProtoObject, sight: Sight) -> bool:
        """Whether its last surface is still there, and is now that object's."""
        there = sight.towards(self._points)
        is_still_there = np.abs(there.depth - there.own_depth) < _tolerance(there.own_depth)
        return bool((is_still_there & (there.labels == seen.label)).mean() > 0.5)

    def move(self, pose: Array) -> None:
        """Into another frame."""
        self.box = self.box.moved(pose)
        self._points = moved(pose, self._points)
        self._velocity = pose[:3, :3] @ self._velocity
        self._path.clear()
        for side in self._sides:
            side.move(pose)

    def told(self, pose: Array, stamp: int) -> WorldObject:
        """Taken through a pose, as it is known at a stamp."""
        box = self.box.moved(pose)
        unseen_seconds = (stamp - self._stamp) / 1e9
        velocity = pose[:3, :3] @ self._velocity if unseen_seconds < PATH_SECONDS else np.zeros(3)
        is_well_seen = self._side is not None and self._side.is_settled
        curiosity = max(0.0 if is_well_seen else 0.5, self._staleness, _staleness(stamp - self._stamp))
        uncertainty = self.last.uncertainty / np.sqrt(max(len(self._sides), 1))
        return WorldObject(
            self.track_id,
            self.last.track_id,
            box.center,
            box.size,
            box.axes,
            velocity,
            self._stamp / 1e9,
            self._stamp,
            self._ranking,
            float(uncertainty),
            curiosity,
            not self.last.label,
            self.last.awaits_name,
        )

    def _is_a_part(self, points: Array, is_cut: bool) -> bool:
        """Whether the view shows only some of the known box, the rest being hidden or out of the image."""
        is_well_known = self._side is not None and self._side.is_settled
        return (is_cut or is_well_known) and self.box.holds(points, WITHIN).mean() > 0.9

    def _has_left(self, sight: Sight) -> bool:
        """Whether the camera now sees through surface that was measured before."""
        there = sight.towards(np.concatenate([side.points for side in self._sides]))
        return bool((there.depth - there.own_depth > _tolerance(there.own_depth)).mean() > LEFT_SHARE)

    def _forget_views(self) -> None:
        self._sides = []
        self._side = None

    def _add_view(self, box: Box, points: Array, direction: Array) -> None:
        if self._side is None:
            self._side = Side(direction, box, points)
            self._sides = [*self._sides[1 - MOST_SIDES :], self._side]
        else:
            self._side.add(box, points)
        self.box = named_like(fused(self._sides), self.box)

    def _follow(self, box: Box, stamp: int) -> None:
        """A straight line through the last centres. A box that grows or shrinks moves its centre, but is not moving."""
        while len(self._path) >= FEWEST_FOR_VELOCITY and stamp - self._path[0][0] > PATH_SECONDS * 1e9:
            self._path.popleft()
        self._path.append((stamp, box))
        if len(self._path) < FEWEST_FOR_VELOCITY:
            return
        times = np.array([(then - stamp) / 1e9 for then, _ in self._path])
        times -= times.mean()
        values = np.array([[*each.center, *each.size] for _, each in self._path])
        values -= values.mean(axis=0)
        slopes = times @ values / max(times @ times, 1e-9)
        velocity, growth = np.split(slopes, 2)
        misses = values[:, :3] - np.outer(times, velocity)
        error = np.sqrt((misses**2).sum() / (len(times) - 2) / max(times @ times, 1e-9))
        speed = np.linalg.norm(velocity)
        is_moving = speed > max(SLOWEST, SIGNIFICANT * error, 0.75 * np.linalg.norm(growth))
        self._velocity = velocity if is_moving else np.zeros(3)


def _staleness(unseen_ns: int) -> float:
    return min(unseen_ns / 1e9 / STALE_SECONDS, 1.0)


def _tolerance(depth: Array) -> Array:
    return NEARER + NEARER_GROWTH * depth**2


def _differ(box: Box, earlier: Box) -> bool:
    """Two boxes from the same side."""
    is_resized = np.abs(np.sort(box.size) - np.sort(earlier.size)) > RESIZED * np.sort(earlier.size) + WITHIN
    return bool(is_resized.any() or np.linalg.norm(box.center - earlier.center) > JUMP)
