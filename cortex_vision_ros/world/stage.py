"""The world stage: the map, the supports and every confirmed object, in view or not, in the fixed frame."""

from collections.abc import Collection
from concurrent.futures import Executor
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from cortex_vision_ros.base.errors import InputError
from cortex_vision_ros.base.faults import NO_FAULT, Fault, FaultCode, joined
from cortex_vision_ros.base.geometry import inverse, moved
from cortex_vision_ros.base.images import Array
from cortex_vision_ros.base.stage import Stage, Status
from cortex_vision_ros.camera.retina import Frame
from cortex_vision_ros.camera.rig import StereoRig
from cortex_vision_ros.motion.body import checked_pose
from cortex_vision_ros.motion.egomotion import Motion
from cortex_vision_ros.segregation.objects import ProtoObject, Segregation, Support
from cortex_vision_ros.stereo.depth import Depth
from cortex_vision_ros.world.association import CRUMB, associate
from cortex_vision_ros.world.depth_view import DepthView
from cortex_vision_ros.world.floating import with_clear_things
from cortex_vision_ros.world.hand_eye import CalibrationCheck
from cortex_vision_ros.world.held import Held
from cortex_vision_ros.world.object_surface import surface_of
from cortex_vision_ros.world.objects import WorldObject
from cortex_vision_ros.world.observation import Observation
from cortex_vision_ros.world.occupancy import KeyFrame, OccupancyMap
from cortex_vision_ros.world.relocation import Missing
from cortex_vision_ros.world.row_edges import with_row_edges
from cortex_vision_ros.world.settings import WorldSettings
from cortex_vision_ros.world.still_view import StillView
from cortex_vision_ros.world.storage import StoredWorld, WorldFile
from cortex_vision_ros.world.supports import Supports
from cortex_vision_ros.world.tracked_object import TrackedObject

MAX_THINGS = 2000
UNCONFIRMED_SECONDS = 1.0  # for which a thing that was hardly seen waits to be seen again
ARMS_REACH = 0.3  # metres round a person or a moving thing, where what was empty may no longer be
HELD_MARGIN = 0.015  # metres round a held object's box, within which a surface is taken for its own
NO_WORLD = "there is no world, and there are no grasps: set `remember` to true"


@dataclass(frozen=True, eq=False)
class World:
    frame_id: str  # the fixed frame; or with none, the camera's at this moment
    pose: Array  # 4x4 of the left optical frame in that frame
    objects: list[WorldObject]
    is_known: bool  # False while no objects would not mean an empty place, or some have been left out
    warning: Fault = NO_FAULT  # why some have been left out, or are misplaced
    supports: list[Support] = field(default_factory=list)  # those in view first, and of them that which bears most
    misplaced_by: float = 0.0  # metres, where the calibration is known to be wrong
    stamp: int = 0  # nanoseconds
    is_fixed: bool = False  # the robot gave the pose
    blind: Fault = NO_FAULT  # why this frame says nothing of objects
    unconfirmed: tuple[int, ...] = ()  # the tracks that have not been seen often enough yet
    map: OccupancyMap = field(default_factory=OccupancyMap)
    held: Held | None = None
    # 4x4: where a frame that is fixed to the still objects lies. It moves with no fixed frame, or when the pose jumps.
    anchor: Array = field(default_factory=lambda: np.eye(4))

    @property
    def curiosity(self) -> dict[int, float]:
        """By present track: 0 to 1, for how stale or little seen the thing is."""
        return {thing.current_track_id: thing.curiosity for thing in self.objects}

    def find(self, track_id: int) -> WorldObject | None:
        """By its first id, or that of a present track."""
        for thing in self.objects:
            if track_id in (thing.track_id, thing.current_track_id, *thing.part_track_ids):
                return thing
        return None


@dataclass(frozen=True)
class WorldInputs:
    frame: Frame
    depth_map: Depth | None
    motion: Motion
    segmentation: Segregation | None
    detections: list[ProtoObject] | None
    hand_pose: Array | None = None


class WorldStage(Stage[WorldInputs, World]):
    """With no pose from the robot, all is kept in the first frame's optical frame, and the images give the rest."""

    def __init__(self, background: Executor | None = None) -> None:
        """With a `background`, the world file is written there."""
        self._background = background
        self._file: WorldFile | None = None
        self._inputs: WorldInputs | None = None  # of the last frame
        self._forget()

    def _forget(self) -> None:
        self._objects: list[TrackedObject] = []
        self._missing = Missing()
        self._supports = Supports()
        self._bearing: tuple[list[Support], dict[int, int]] | None = None  # None once anything has changed
        self._map = OccupancyMap()
        self._still_view = StillView()
        self._calibration = CalibrationCheck()
        self._pose = np.eye(4)  # of the camera, in the frame that all is kept in
        self._fixed_frame: str | None = None  # which is that frame, once the robot has given a pose
        self._stamp: int | None = None  # of the last frame
        self._has_looked = False
        self._overflow = NO_FAULT  # what to say once things have been forgotten for want of room
        self._sought_at: int | None = None  # of the last supports
        self._anchor = np.eye(4)
        self._held: Held | None = None

    def configure(self, settings: WorldSettings, farthest: float, fixed_frame: str = "") -> None:
        """`farthest` is the workspace's far limit, in metres."""
        path = Path(settings.world_file).expanduser()
        if not (settings.world_file and settings.remember):
            self._file = None
        elif self._file is None or (self._file.path, self._file.fixed_frame) != (path, fixed_frame):
            self._file = WorldFile(path, fixed_frame, self._background)
        self._settings = settings
        self._farthest = farthest

    @property
    def last_stored_id(self) -> int:
        """The greatest track id in the world file when it was opened, or 0."""
        return max((thing.track_id for thing in self._file.stored.objects), default=0) if self._file else 0

    @property
    def hand_frame(self) -> str:
        """The TF frame that the held object follows. Empty if there is none."""
        return self._held.hand_frame if self._held else ""

    def erase(self) -> None:
        if self._file:
            self._file.save(StoredWorld([], []))

    def replaced_by(self, fresh: Stage[WorldInputs, World]) -> Stage[WorldInputs, World]:
        if self._file:
            self._file.wait()  # the fresh one reads it
        return fresh

    def resume(self, last: World) -> None:
        self._objects = [TrackedObject.recalled(thing) for thing in last.objects]
        self._supports.recall(last.supports)
        self._pose = last.pose
        self._fixed_frame = last.frame_id if last.is_fixed else None
        self._stamp = last.stamp
        self._held = last.held
        self._overflow = last.warning if last.objects and not last.is_known else NO_FAULT

    def step(self, inputs: WorldInputs) -> World:
        frame = inputs.frame
        if not self._settings.remember:
            self._forget()
        self._follow_camera(inputs.motion)
        self._follow_hand(inputs.hand_pose, frame.stamp)
        if self._file and (stored := self._file.begin_frame(inputs.motion)):
            self._recall(stored)
        self._map = replace(self._map, latest=None, empty_since=np.inf)
        if self._settings.remember and not inputs.motion.fault:
            self._take_in(inputs)
        self._stamp = frame.stamp
        self._inputs = inputs
        world = self._world(inputs)
        if self._file:
            self._file.save_if_due(world.objects, world.supports, frame.seconds)
        return world

    def attach(self, track_id: int, hand_pose: Array, hand_frame: str = "") -> World:
        """From now on the object moves with the hand, whose 4x4 in the fixed frame this is. Gives the world so."""
        hand_pose = checked_pose(hand_pose, "hand_pose")
        if self._inputs is None or self._inputs.motion.pose is None:
            raise InputError("nothing can be attached without the camera's pose: set `fixed_frame`, or give `pose`")
        if self._held:
            raise InputError(f"object {self._held.track_id} is already attached: release it first")
        thing = self._world(self._inputs).find(track_id)
        if thing is None:
            raise InputError(f"the world has no track {track_id!r:.40}: take an id from `world`")
        surface = surface_of(thing.track_id, thing.box, self._map)
        points = surface.points if surface else thing.box.corners()
        self._held = Held.taken(thing.track_id, thing.box, points, hand_pose, hand_frame)
        self._map = self._map.without(thing.track_id)
        self._follow_hand(hand_pose, self._inputs.frame.stamp)
        return self._world(self._inputs)

    def release(self, hand_pose: Array | None = None) -> World:
        """The object stays where the hand last was, or where it is at `hand_pose`. Gives the world so."""
        if self._held is None or self._inputs is None:
            raise InputError("nothing is attached, so nothing can be released")
        stamp = self._inputs.frame.stamp
        self._follow_hand(None if hand_pose is None else checked_pose(hand_pose, "hand_pose"), stamp)
        self._held_object().carry(self._held.box_when_released(), stamp)
        self._held = None
        return self._world(self._inputs)

    def status(self) -> Status:
        if not self._settings.remember:
            return Status(warning=NO_WORLD)
        facts = {"objects": str(len(self._objects)), "key frames": str(len(self._map.key_frames))}
        return Status(self._overflow, self._warning(), facts=facts)

    def _warning(self) -> Fault:
        error = self._calibration.error
        return joined(error.fault if error else NO_FAULT, self._file.fault if self._file else NO_FAULT)

    def _recall(self, stored: StoredWorld) -> None:
        present = {tracked.track_id for tracked in self._objects}
        self._objects += [TrackedObject.recalled(thing) for thing in stored.objects if thing.track_id not in present]
        self._supports.recall(stored.supports)
        self._bearing = None

    def _take_in(self, inputs: WorldInputs) -> None:
        """A blind frame's depth still goes into the map."""
        frame = inputs.frame
        if frame.rig is None or inputs.depth_map is None or inputs.segmentation is None:
            return
        view = self._view_of(frame, inputs.depth_map, frame.rig, inputs.segmentation)
        latest = KeyFrame(view, self._pose, frame.seconds)
        if inputs.detections is not None:
            observation = Observation(latest, inputs.segmentation, frame.rig, inputs.motion.has_dots)
            self._update(observation, inputs.detections, frame.stamp)
            latest = self._labelled(observation)
            if inputs.motion.pose is not None:
                self._calibration.add(latest, inputs.depth_map, frame.rig)
        self._map = replace(self._map.with_frame(latest), empty_since=frame.seconds - self._settings.empty_for)

    def _view_of(self, frame: Frame, depth_map: Depth, rig: StereoRig, segmentation: Segregation) -> DepthView:
        depth_map = self._still_view.depth_for(frame, depth_map, self._pose)
        view = DepthView.of(frame.left, depth_map, rig, segmentation.excluded, self._farthest, segmentation.labels)
        labels = view.in_cells(segmentation.labels)
        if depth_map.is_stereo:
            view = with_row_edges(view, labels)
        if segmentation.support:
            view = with_clear_things(view, labels, segmentation.support)
        if self._held:
            view = view.without(self._held.box_in_world().moved(inverse(self._pose)), HELD_MARGIN)
        return view

    def _world(self, inputs: WorldInputs) -> World:
        frame = inputs.frame
        is_fixed = inputs.motion.pose is not None
        outward = np.eye(4) if is_fixed else inverse(self._pose)
        confirmed = [tracked for tracked in self._objects if tracked.is_confirmed]
        if self._bearing is None:
            in_view = {tracked.track_id for tracked in confirmed if tracked.stamp == frame.stamp}
            self._bearing = self._supports.bearing({tracked.track_id: tracked.box for tracked in confirmed}, in_view)
        supports = [support.moved(outward) for support in self._bearing[0]]
        resting = {track: supports[index] for track, index in self._bearing[1].items()}
        objects = [tracked.as_object(outward, frame.stamp, resting.get(tracked.track_id)) for tracked in confirmed]
        if self._held:
            held_id = self._held.track_id
            objects = [
                replace(each, is_held=True, rests_on=None) if each.track_id == held_id else each for each in objects
            ]
        restless = [
            (*tracked.center, np.linalg.norm(tracked.size) / 2 + ARMS_REACH)
            for tracked in objects
            if tracked.speed or tracked.is_a_person
        ]
        is_empty = self._has_looked and not self._objects and inputs.detections is not None
        error = self._calibration.error
        return World(
            frame_id=inputs.motion.fixed_frame if is_fixed else frame.frame_id,
            pose=outward @ self._pose,
            objects=objects,
            is_known=(bool(objects) or is_empty) and not self._overflow,
            warning=self._overflow or self._warning(),
            supports=supports,
            misplaced_by=error.metres if error else 0.0,
            stamp=frame.stamp,
            is_fixed=is_fixed,
            blind=self._why_blind(inputs),
            unconfirmed=tuple(tracked.last.track_id for tracked in self._objects if not tracked.is_confirmed),
            held=self._held,
            anchor=outward @ self._anchor,
            map=replace(self._map if is_fixed else self._map.moved(outward), restless=np.reshape(restless, (-1, 4))),
        )

    def _why_blind(self, inputs: WorldInputs) -> Fault:
        if not self._settings.remember:
            return Fault(FaultCode.NO_WORLD, NO_WORLD)
        if inputs.segmentation is None:
            return inputs.frame.fault or Fault(FaultCode.LITTLE_DEPTH, "the frame has no depth")
        return inputs.motion.fault or inputs.segmentation.blind

    def _held_object(self) -> TrackedObject:
        return next(tracked for tracked in self._objects if self._held and tracked.track_id == self._held.track_id)

    def _follow_hand(self, hand_pose: Array | None, stamp: int) -> None:
        if self._held is None:
            return
        if hand_pose is not None:
            self._held = replace(self._held, hand_pose=hand_pose)
        self._held_object().carry(self._held.box_in_world(), stamp)
        self._bearing = None

    def _follow_camera(self, motion: Motion) -> None:
        step = None if self._stamp is None else motion.rigid_step_since(self._stamp)
        if step is not None:  # otherwise the best guess is that it has not moved
            self._pose = self._pose @ step
        if motion.pose is None:
            if step is None:  # a guess will do for a box, but not for where a hand may go
                self._map = OccupancyMap()
            return
        has_jumped = self._stamp is not None and motion.jumped_at is not None and motion.jumped_at > self._stamp
        if motion.fixed_frame != self._fixed_frame or (has_jumped and step is not None):
            correction = motion.pose @ inverse(self._pose)
            for tracked in self._objects:
                tracked.move(correction)
            self._missing.move(correction)
            self._supports.move(correction)
            self._anchor = correction @ self._anchor
            self._bearing = None
            self._map = self._map.moved(correction)
            self._calibration = CalibrationCheck()
            self._fixed_frame = motion.fixed_frame
        self._pose = motion.pose

    def _update(self, observation: Observation, objects: list[ProtoObject], stamp: int) -> None:
        elapsed = 0.0 if self._stamp is None else (stamp - self._stamp) / 1e9
        sought_at = observation.segmentation.sought_at
        if sought_at is None or sought_at != self._sought_at:
            self._supports.update(observation)
            self._bearing = None
        self._sought_at = sought_at
        loose = self._objects
        if self._held:
            held = self._held_object()
            loose = [tracked for tracked in loose if tracked is not held]
            objects = [each for each in objects if not _is_held(each, held, observation)]
        association = associate(loose, objects, observation)
        is_settled = all(tracked.is_confirmed for tracked in self._objects)
        if not is_settled or association.new or association.missed or association.merged:
            self._bearing = None
        for tracked, parts in association.seen.items():
            if all(map(tracked.has_seen, parts)):  # the same box again would count as a second measurement
                tracked.notice(parts[0], observation, stamp)
                if not tracked.velocity.is_settled:
                    tracked.follow(observation)
            else:
                tracked.see(parts, observation, stamp)
                self._bearing = None
        for proto_object in association.new:
            self._add(proto_object, association.seen, observation, stamp)
        for tracked in association.merged:
            tracked.see_merged(observation, elapsed)
        for tracked in association.missed:
            tracked.miss(observation, elapsed, self._farthest)
        for tracked in association.out_of_view:
            tracked.lose_sight(observation)
        for tracked in (*association.missed, *association.merged):
            if tracked.is_gone:
                self._missing.add(tracked)
        self._objects = [tracked for tracked in self._objects if _stays(tracked, stamp)]
        for gone, newcomer in self._missing.found_among([each for each in loose if _stays(each, stamp)]):
            self._map = self._map.renumbered(newcomer.track_id, gone.track_id)
            newcomer.continue_from(gone)
            self._bearing = None
        if len(self._objects) > MAX_THINGS:
            self._objects = sorted(self._objects, key=lambda tracked: tracked.stamp)[-MAX_THINGS:]
            self._overflow = Fault(
                FaultCode.TOO_MANY_OBJECTS,
                f"the world has more than {MAX_THINGS} objects, and has forgotten some: call `reset`",
            )
        self._has_looked = True

    def _labelled(self, observation: Observation) -> KeyFrame:
        """Its frame, with the world's id of what each cell shows."""
        owners = {
            track: tracked.track_id for tracked in self._objects for track in (tracked.last.track_id, *tracked.parts)
        }
        track_ids = np.array([0] + [owners.get(each.track_id, 0) for each in observation.segmentation.objects])
        return replace(observation.frame, labels=observation.labels.astype(np.uint8), track_ids=track_ids)

    def _add(
        self, proto_object: ProtoObject, seen: Collection[TrackedObject], observation: Observation, stamp: int
    ) -> None:
        """`seen` are the known objects in this frame, from one of which it may have parted."""
        tracked = TrackedObject(proto_object, proto_object.box.moved(observation.pose), stamp)
        for other in seen:
            if other.box.holds(tracked.box.center) and proto_object.size.prod() > CRUMB * other.box.size.prod():
                other.forget_views()  # they were of both
        for other in self._objects:
            if other.track_id == tracked.track_id:  # its first track has gone its own way, and takes the id along
                other.track_id = other.last.track_id
        self._objects.append(tracked)
        tracked.see([proto_object], observation, stamp)


def _is_held(proto_object: ProtoObject, held: TrackedObject, observation: Observation) -> bool:
    center = moved(observation.pose, proto_object.center)
    return proto_object.track_id in (held.track_id, held.last.track_id) or bool(held.box.holds(center, HELD_MARGIN))


def _stays(tracked: TrackedObject, stamp: int) -> bool:
    return not tracked.is_gone and (tracked.is_confirmed or (stamp - tracked.stamp) / 1e9 < UNCONFIRMED_SECONDS)
