"""One remembered object: its box, its velocity, and whether it is still there."""

from dataclasses import replace

import numpy as np

from cortex_vision_ros.base.geometry import Box, moved
from cortex_vision_ros.base.images import Array
from cortex_vision_ros.segregation.objects import PEOPLE, ProtoObject, Support
from cortex_vision_ros.world.depth_view import EMPTY, HOLE, SURFACE
from cortex_vision_ros.world.fusion import SAME_SIDE, UP, Side, enclosing, fused, upright
from cortex_vision_ros.world.names import PLAIN_PX, Name
from cortex_vision_ros.world.objects import WorldObject
from cortex_vision_ros.world.observation import Observation, Samples
from cortex_vision_ros.world.occupancy import looks_different
from cortex_vision_ros.world.velocity import MIN_SAMPLES, WINDOW, Follower, Velocity

CONFIRMED_AFTER = 3  # sightings
ESTABLISHED_AFTER = 15  # sightings, after which it stays while its surface does
MAX_SIDES = 16  # about a full circle
COLOUR_VIEWS = 8  # over which its colour is averaged
STALE_SECONDS = 5.0  # out of sight, after which attention is as curious as it gets
FRESHENING = 0.95  # what each sighting leaves of its staleness
RESIZED = 0.25  # the share by which a box has changed size when it has been partly hidden, or uncovered
JUMP = 0.02  # metres between two boxes from one side that are more than jitter
WITHIN = 0.01  # metres outside its box that a point may lie
SHIFTING = 0.03  # and while it moves
LEFT_SHARE = 0.2  # of its earlier points that are seen through once it has been moved

JUDGED_SHARE = 0.4  # of its points that must be in plain view for its place to be judged
EMPTY_SECONDS = 0.2  # for which its place is seen through, in two frames or more, before it goes
UNFOUND_SECONDS = 1.0  # and for which the image shows no such object there
LONGEST_STEP = 0.25  # seconds that one frame counts for
AS_WELL_SEEN = 1.3  # times its nearest distance so far, within which segregation should find it again
FLAT = 0.02  # metres of height, under which its surface cannot be told from its support's
CORE = np.array([(x, y, z) for x in (-0.15, 0.15) for y in (-0.15, 0.15) for z in (-0.15, 0, 0.15)])  # of its size


class TrackedObject:
    def __init__(self, proto_object: ProtoObject, box: Box, stamp: int) -> None:
        """`box` is in the world, and `stamp` nanoseconds. It counts as a sighting only once it is given to `see`."""
        self.track_id = proto_object.track_id
        self.sightings = 0
        self.last = proto_object
        self.parts: tuple[int, ...] = ()
        self.box = box
        self.colour = proto_object.colour  # over its last few whole views
        self.first_stamp = stamp
        self.stamp = stamp  # of its last sighting
        self.is_gone = False
        self.velocity = Velocity()
        self.name = Name.of(proto_object, is_cut=True)
        self._sides: list[Side] = []
        self._side: Side | None = None  # that it was last seen from
        self._samples = Samples.none()
        self._follower: Follower | None = None  # None if it has been out of sight since
        self._sampled_from = np.zeros(3)  # the unit line of sight
        self._nearest = np.inf  # metres from the camera, so far
        self._staleness = 0.0  # which outlasts its return into view by a few sightings
        self._empty_seconds: list[float] = []
        self._unfound_seconds = 0.0
        self._merged_from: list[Array] = []  # the directions from which it was seen as a part of another

    @classmethod
    def recalled(cls, known: WorldObject) -> "TrackedObject":
        """As it was last published. Its surface is taken up again when it is next seen."""
        last = ProtoObject(
            int(not known.is_a_face),
            known.center,
            known.size,
            known.axes,
            1.0,
            (0, 0, 0, 0),
            known.uncertainty,
            colour=known.colour,
            track_id=known.current_track_id,
            ranking=known.ranking,
            awaits_name=known.awaits_name,
            like_a_hand=known.like_a_hand,
        )
        tracked = cls(last, upright(known.box, UP) if known.is_held else known.box, known.last_seen_stamp)
        tracked.name = Name(known.ranking, known.appearance, PLAIN_PX)
        tracked.track_id = known.track_id
        tracked.sightings = ESTABLISHED_AFTER
        return tracked

    @property
    def is_confirmed(self) -> bool:
        return self.sightings >= CONFIRMED_AFTER

    @property
    def is_a_person(self) -> bool:
        return not self.last.label or self.name.category in PEOPLE

    @property
    def sides(self) -> int:
        """That it has been seen from."""
        return len(self._sides)

    @property
    def points(self) -> Array:
        """Nx3: its last measured surface, or with none, the middle of its box."""
        if len(self._samples.points) >= MIN_SAMPLES:
            return self._samples.points
        return self.box.center + (CORE * self.box.size) @ self.box.axes.T

    def has_seen(self, proto_object: ProtoObject) -> bool:
        """Whether that is only carried on from a frame that it has had already."""
        sought_at, last_sought_at = proto_object.sought_at, self.last.sought_at
        return sought_at is not None and last_sought_at is not None and sought_at <= last_sought_at

    def notice(self, proto_object: ProtoObject, observation: Observation, stamp: int) -> None:
        """It is still there, though it was not measured again."""
        self.sightings += 1
        self._staleness = max(self._staleness * FRESHENING, _staleness(stamp - self.stamp))
        self.last = proto_object
        self.stamp = stamp
        self._empty_seconds = []
        self._unfound_seconds = 0.0
        self.name = self.name.updated(Name.of(proto_object, observation.is_cut(proto_object)))

    def see(self, parts: list[ProtoObject], observation: Observation, stamp: int) -> None:
        """As these proto-objects, of which the first is the main one."""
        self.notice(parts[0], observation, stamp)
        self.parts = tuple(part.track_id for part in parts[1:])
        box = enclosing([part.box for part in parts]).moved(observation.pose).named_like(self.box.axes)
        samples = Samples.joined([observation.samples_of(part) for part in parts])
        is_cut = any(map(observation.is_cut, parts))
        shift = self._follow(box, samples, observation)
        if self.velocity.is_moving:
            self.forget_views()
            self.box = (
                replace(self.box, center=self.box.center + shift) if is_cut and self._is_a_part(SHIFTING) else box
            )
            return
        self._side = next((side for side in self._sides if side.is_seen_from(self._sampled_from)), None)
        if self._sides and (is_cut or self._side is None or _differ(box, self._side.box)):
            is_well_known = self.sides > 1 or (self._side is not None and self._side.is_settled)
            is_less = self._side is not None or box.size.prod() < self.box.size.prod() / 2
            if self._has_left(observation):
                self.forget_views()
            elif (is_cut or (is_well_known and is_less)) and self._is_a_part(WITHIN):
                return
            elif self._side and self.sides == 1:
                self.forget_views()
        self._add_view(box)

    def forget_views(self) -> None:
        """Its box starts afresh from the next one."""
        self._sides = []
        self._side = None

    def has_surface_at(self, points: Array) -> Array:
        """Which of Nx3 points lie on what has been seen of it, from any side."""
        from scipy.spatial import cKDTree  # slow to load, and every node imports this module

        surface = cKDTree(np.concatenate([side.points for side in self._sides]))
        return surface.query(points, distance_upper_bound=WITHIN)[0] < np.inf

    def follow(self, observation: Observation) -> None:
        """Measures its velocity, and nothing else."""
        self._follow(self.last.box.moved(observation.pose), observation.samples_of(self.last), observation)

    def see_merged(self, observation: Observation, elapsed: float) -> None:
        """Its surface is there, as a part of another object. It goes if it is seen so from as many sides as alone."""
        direction = _direction(self.box, observation)
        if not any(direction @ other > SAME_SIDE for other in self._merged_from):
            self._merged_from.append(direction)
        self.lose_sight(observation)
        if len(self._merged_from) >= len(self._sides):
            self._unfound_seconds += min(elapsed, LONGEST_STEP)
        self.is_gone = self._unfound_seconds >= UNFOUND_SECONDS

    def miss(self, observation: Observation, elapsed: float, farthest: float) -> None:
        """It was not found, `elapsed` seconds after the last frame. Nothing is sought beyond `farthest` metres."""
        self.lose_sight(observation)
        verdicts, cells = observation.towards(self.points)
        if not verdicts.any():
            return
        elapsed = min(elapsed, LONGEST_STEP)
        through = np.mean(verdicts == EMPTY)
        there = np.mean(verdicts == SURFACE)
        is_judged = through + there >= JUDGED_SHARE
        if is_judged and through > there:
            self._empty_seconds.append(elapsed)
        elif is_judged:
            self._empty_seconds = []
        # A surface that still stands there is an obstacle, even if segregation has lost it.
        is_doubtful = self.sightings < ESTABLISHED_AFTER or self.box.size[2] < FLAT
        distance = float((self.box.center - observation.pose[:3, 3]) @ observation.pose[:3, 2])
        should_be_found = is_judged and is_doubtful and distance < min(AS_WELL_SEEN * self._nearest, farthest)
        if should_be_found or self._is_not_in_the_image(verdicts, cells, observation):
            self._unfound_seconds += elapsed
        is_seen_through = len(self._empty_seconds) > 1 and sum(self._empty_seconds) >= EMPTY_SECONDS
        self.is_gone = is_seen_through or self._unfound_seconds >= UNFOUND_SECONDS

    def move(self, pose: Array) -> None:
        """Into another frame."""
        self.box = self.box.moved(pose)
        if self._follower:
            self._follower.move(pose)
        self._samples = replace(self._samples, points=moved(pose, self._samples.points))
        self._sampled_from = pose[:3, :3] @ self._sampled_from
        self._merged_from = [pose[:3, :3] @ direction for direction in self._merged_from]
        self.velocity.turn(pose[:3, :3])
        for side in self._sides:
            side.move(pose)

    def continue_from(self, earlier: "TrackedObject") -> None:
        """It is that object, in a new place."""
        self.track_id = earlier.track_id
        self.first_stamp = earlier.first_stamp
        self.name = earlier.name.updated(self.name)

    def carry(self, box: Box, stamp: int) -> None:
        """The robot's hand has taken it there. All that was measured of its surface is out of date."""
        self.box = box
        self.stamp = stamp
        self.velocity = Velocity()
        self._follower = None
        self._samples = Samples.none()
        self._merged_from = []
        self.forget_views()

    def as_object(self, pose: Array, stamp: int, rests_on: Support | None) -> WorldObject:
        """Taken through a pose, as it is known at a stamp."""
        box = self.box.moved(pose)
        is_in_sight = (stamp - self.stamp) / 1e9 < WINDOW
        is_well_seen = self._side is not None and self._side.is_settled
        return WorldObject(
            track_id=self.track_id,
            current_track_id=self.last.track_id,
            center=box.center,
            size=box.size,
            axes=box.axes,
            velocity=pose[:3, :3] @ self.velocity.best_estimate if is_in_sight else np.zeros(3),
            velocity_deviation=self.velocity.deviation if is_in_sight else np.inf,
            last_seen=self.stamp / 1e9,
            last_seen_stamp=self.stamp,
            ranking=self.name.ranking,
            uncertainty=float(self.last.uncertainty / np.sqrt(max(len(self._sides), 1))),
            curiosity=max(0.0 if is_well_seen else 0.5, self._staleness, _staleness(stamp - self.stamp)),
            is_a_face=not self.last.label,
            awaits_name=self.last.awaits_name,
            rests_on=rests_on,
            colour=self.colour,
            part_track_ids=self.parts,
            last_speed=float(np.linalg.norm(self.velocity.best_estimate)),
            last_speed_deviation=self.velocity.deviation,
            like_a_hand=self.last.like_a_hand,
            appearance=self.name.appearance,
        )

    def _follow(self, box: Box, samples: Samples, observation: Observation) -> Array:
        """Takes the new samples, and gives the metres by which it has shifted since the last."""
        metres = np.zeros(3)
        if self._follower is None:
            self._follower = Follower(samples, box, observation)
            self.velocity = Velocity()
        elif shift := self._follower.follow(samples, box, observation, self.velocity.mean):
            self.velocity.add(shift)
            metres = shift.metres
        self._samples = samples
        self._sampled_from = _direction(box, observation)
        self._nearest = min(self._nearest, float(self.last.center[2]))
        return metres

    def lose_sight(self, observation: Observation) -> None:
        """It was not measured in this frame. Once that has lasted, its velocity is no longer known."""
        if observation.frame.seconds - self.stamp / 1e9 > WINDOW:
            self._follower = None

    def _is_not_in_the_image(self, verdicts: Array, cells: Array, observation: Observation) -> bool:
        """Whether its place, seen from where it was last seen and with nothing before it, shows other colours."""
        if (
            len(verdicts) != len(self._samples.points)
            or _direction(self.box, observation) @ self._sampled_from < SAME_SIDE
        ):
            return False
        line_of_sight = np.linspace(0, 1, 100)[:, None] * moved(observation.frame.to_camera, self.box.center)
        occluders = [other.label for other in observation.segmentation.objects if other.box.holds(line_of_sight).any()]
        is_shown = ((verdicts == HOLE) | (verdicts == SURFACE)) & ~np.isin(observation.labels.ravel()[cells], occluders)
        is_other = is_shown & looks_different(self._samples.bgr, observation.frame.view, cells)
        return bool(np.mean(is_other | (verdicts == EMPTY)) > 2 / 3)

    def _is_a_part(self, margin: float) -> bool:
        """Whether the view shows only some of the known box, the rest being hidden or out of the image."""
        return bool(self.box.holds(self.points, margin).mean() > 0.9)

    def _has_left(self, observation: Observation) -> bool:
        """Whether the camera now sees through surface that was measured before, and not through the object itself."""
        verdicts, cells = observation.towards(np.concatenate([side.points for side in self._sides]))
        return bool(np.mean((verdicts == EMPTY) & (observation.labels.ravel()[cells] != self.last.label)) > LEFT_SHARE)

    def _add_view(self, box: Box) -> None:
        if self._side is None:
            self._side = Side(self._sampled_from, box, self.points)
            self._sides = [*self._sides[1 - MAX_SIDES :], self._side]
        else:
            self._side.add(box, self.points)
        self.colour = self.colour + (self.last.colour - self.colour) / min(
            sum(side.views for side in self._sides), COLOUR_VIEWS
        )
        self.box = fused(self._sides).named_like(self.box.axes)


def _direction(box: Box, observation: Observation) -> Array:
    offset = box.center - observation.pose[:3, 3]
    return offset / np.linalg.norm(offset)


def _staleness(unseen_ns: int) -> float:
    return min(unseen_ns / 1e9 / STALE_SECONDS, 1.0)


def _differ(box: Box, earlier: Box) -> bool:
    """Two boxes from the same side."""
    is_resized = np.abs(np.sort(box.size) - np.sort(earlier.size)) > RESIZED * np.sort(earlier.size) + WITHIN
    return bool(is_resized.any() or np.linalg.norm(box.center - earlier.center) > JUMP)
