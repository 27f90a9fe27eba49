"""The world stage: every confirmed object, in view or not, in the fixed frame."""

from dataclasses import dataclass

import numpy as np

from cortex_vision_ros.base.images import Array
from cortex_vision_ros.base.stage import Stage, Status
from cortex_vision_ros.camera.retina import Frame
from cortex_vision_ros.motion.egomotion import Motion
from cortex_vision_ros.segregation.objects import ProtoObject, Segregation
from cortex_vision_ros.stereo.depth import Depth
from cortex_vision_ros.world.geometry import inverse, moved
from cortex_vision_ros.world.sight import Sight
from cortex_vision_ros.world.thing import Thing, WorldObject

MOST_THINGS = 2000
UNCONFIRMED_SECONDS = 1.0  # for which a thing that was hardly seen waits to be seen again
SAME_PLACE = 0.03  # metres, within which a new track may be a remembered thing
SAME_SIZE = 1.4  # the most by which their longest sides differ, as a ratio
SAME_COLOUR = 16.0


@dataclass(frozen=True, eq=False)
class World:
    frame_id: str  # the fixed frame; or with none, the camera's at this moment
    pose: Array  # 4x4 of the left optical frame in that frame
    objects: list[WorldObject]
    is_known: bool  # False while no objects would not mean an empty place, or some have been left out
    warning: str = ""  # why some have been left out

    @property
    def curiosity(self) -> dict[int, float]:
        """By present track: 0 to 1, for how stale or little seen the thing is."""
        return {thing.current_track_id: thing.curiosity for thing in self.objects}

    def find(self, track_id: int) -> WorldObject | None:
        """By its first id, or that of its present track."""
        return next((thing for thing in self.objects if track_id in (thing.track_id, thing.current_track_id)), None)


@dataclass(frozen=True)
class WorldInputs:
    frame: Frame
    measured: Depth | None
    motion: Motion
    found: Segregation | None
    categorised: list[ProtoObject] | None


class WorldStage(Stage[WorldInputs, World]):
    """With no pose from the robot, things are kept in the first frame's optical frame, and the images give the rest."""

    def __init__(self) -> None:
        self._things: list[Thing] = []
        self._pose = np.eye(4)  # of the camera, in the frame that the things are kept in
        self._fixed_frame: str | None = None  # which is that frame, once the robot has given a pose
        self._last_motion: Motion | None = None
        self._has_looked = False
        self._overflow = ""  # what to say once things have been forgotten for want of room
        self._sought_at: int | None = None  # of the last objects

    def configure(self, remember: bool) -> None:
        self._remembers = remember

    def step(self, inputs: WorldInputs) -> World:
        frame = inputs.frame
        last_stamp = self._last_motion.stamp if self._last_motion else frame.stamp
        if frame.stamp < last_stamp or not self._remembers:  # the bag looped, or nothing is to be kept
            self._things = []
            self._pose = np.eye(4)
            self._has_looked = False
            self._overflow = ""
        self._follow_camera(inputs.motion)
        if self._remembers and frame.rig and inputs.measured and inputs.found and inputs.categorised is not None:
            sight = Sight(inputs.measured.metres, inputs.found, frame.rig, self._pose)
            self._update(sight, inputs.categorised, frame.stamp, max(frame.stamp - last_stamp, 0) / 1e9)
            self._has_looked = True
        is_fixed = inputs.motion.pose is not None
        outward = np.eye(4) if is_fixed else inverse(self._pose)
        objects = [thing.told(outward, frame.stamp) for thing in self._things if thing.is_confirmed]
        is_empty = self._has_looked and not self._things and inputs.categorised is not None
        frame_id = inputs.motion.fixed_frame if is_fixed else frame.frame_id
        is_known = (bool(objects) or is_empty) and not self._overflow
        return World(frame_id, outward @ self._pose, objects, is_known, self._overflow)

    def status(self) -> Status:
        if not self._remembers:
            return Status(warning="there is no world, and there are no grasps: set `remember` to true")
        return Status(fault=self._overflow, facts={"objects": str(len(self._things))})

    def _follow_camera(self, motion: Motion) -> None:
        step = motion.since(self._last_motion).to_last
        self._last_motion = motion
        if step is not None:  # otherwise the best guess is that it has not moved
            self._pose = self._pose @ step
        if motion.pose is None:
            return
        if motion.fixed_frame != self._fixed_frame:
            for thing in self._things:
                thing.move(motion.pose @ inverse(self._pose))
            self._fixed_frame = motion.fixed_frame
        self._pose = motion.pose

    def _update(self, sight: Sight, objects: list[ProtoObject], stamp: int, elapsed: float) -> None:
        unseen = {thing.last.track_id: thing for thing in self._things}
        are_carried = sight.found.sought_at is not None and sight.found.sought_at == self._sought_at
        self._sought_at = sight.found.sought_at
        new = []
        for seen in objects:
            if seen.track_id not in unseen:
                new.append(seen)
            elif are_carried and seen.label:  # the same box again would count as a second measurement
                unseen.pop(seen.track_id).notice(seen, stamp)
            else:
                unseen.pop(seen.track_id).see(seen, sight, stamp)
        for seen in new:
            known = next((thing for thing in unseen.values() if _is_the_same(thing, seen, sight)), None)
            if known:
                unseen.pop(known.last.track_id).see(seen, sight, stamp)
            else:
                self._things.append(Thing(seen, sight, stamp))
        for thing in unseen.values():
            thing.miss(sight, elapsed)
        self._things = [thing for thing in self._things if _stays(thing, stamp)]
        if len(self._things) > MOST_THINGS:
            self._things = sorted(self._things, key=lambda thing: thing.stamp)[-MOST_THINGS:]
            self._overflow = f"the world has more than {MOST_THINGS} objects, and has forgotten some: call `reset`"


def _is_the_same(thing: Thing, seen: ProtoObject, sight: Sight) -> bool:
    center = moved(sight.pose, seen.center)
    if np.linalg.norm(seen.colour - thing.last.colour) > SAME_COLOUR:
        return False
    if seen.label and thing.is_part_of(seen, sight):
        return True
    if sight.is_cut(seen):  # it is only coming into view
        return bool(thing.box.holds(center, 0.01)) and seen.size.max() < SAME_SIZE * thing.box.size.max()
    is_as_large = 1 / SAME_SIZE < seen.size.max() / thing.box.size.max() < SAME_SIZE
    return is_as_large and bool(np.linalg.norm(center - thing.box.center) < SAME_PLACE + seen.uncertainty)


def _stays(thing: Thing, stamp: int) -> bool:
    return not thing.is_gone and (thing.is_confirmed or (stamp - thing.stamp) / 1e9 < UNCONFIRMED_SECONDS)
