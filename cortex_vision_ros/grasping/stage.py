"""The grasp stage: safe grasps on what is in view. It works only when asked."""

import itertools
from dataclasses import dataclass

import numpy as np

from cortex_vision_ros.base.stage import Stage
from cortex_vision_ros.camera.retina import Frame
from cortex_vision_ros.grasping.clearance import Clearance, Surroundings
from cortex_vision_ros.grasping.grasps import Grasp, plan_grasps
from cortex_vision_ros.segregation.objects import ProtoObject, Segregation
from cortex_vision_ros.stereo.depth import Depth
from cortex_vision_ros.world.objects import WorldObject
from cortex_vision_ros.world.observation import Observation
from cortex_vision_ros.world.settings import WorldSettings
from cortex_vision_ros.world.stage import World
from cortex_vision_ros.world.velocity import SLOWEST

SHIFTED = 0.004  # metres that a thing may have moved since its grasps were planned
PLANNED_FOR = 1.0  # seconds after which they are planned again


@dataclass(frozen=True)
class GraspInputs:
    frame: Frame
    depth_map: Depth | None
    segmentation: Segregation | None
    world_model: World


@dataclass(frozen=True)
class _Plan:
    seconds: float
    thing: WorldObject
    misplaced_by: float
    grasps: list[Grasp]


class GraspStage(Stage[GraspInputs, list[Grasp] | None]):
    """Each frame plans for one object, the one that has waited longest, and checks the others' grasps again."""

    def __init__(self) -> None:
        self._plans: dict[int, _Plan] = {}
        self._turns: list[int] = []  # the tracks in view, the one that was planned for last at the end

    def configure(self, settings: WorldSettings) -> None:
        self._settings = settings
        self._plans = {}

    def step(self, inputs: GraspInputs) -> list[Grasp] | None:
        """Best first. None while blind, or while there are none yet and some object has not been tried."""
        surroundings = _surroundings(inputs)
        if surroundings is None:
            return None
        now = inputs.frame.seconds
        targets = self._graspable(surroundings, inputs.world_model)
        self._plans = {
            proto_object.track_id: plan
            for proto_object, thing in targets
            if (plan := self._plans.get(proto_object.track_id)) and _holds(plan, thing, inputs.world_model)
        }
        due = {
            proto_object.track_id: (proto_object, thing)
            for proto_object, thing in targets
            if now - self._planned_at(proto_object) >= PLANNED_FOR
        }
        tracks = [proto_object.track_id for proto_object, _ in targets]
        self._turns = [track for track in tracks if track not in self._turns] + [
            track for track in self._turns if track in tracks
        ]
        track = next((track for track in self._turns if track in due), None)
        if track is not None:
            proto_object, thing = due[track]
            self._plans[track] = _Plan(
                now,
                thing,
                inputs.world_model.misplaced_by,
                plan_grasps(surroundings, proto_object, self._settings, inputs.world_model.misplaced_by),
            )
            self._turns.remove(track)
            self._turns.append(track)
        grasps = [grasp for proto_object, _ in targets for grasp in self._still_clear(surroundings, proto_object)]
        is_undecided = len(self._plans) < len(targets) or self._any_is_undecided(surroundings, inputs.world_model)
        if not grasps and (is_undecided or not inputs.world_model.is_known):
            return None
        return sorted(grasps, key=lambda grasp: -grasp.score)

    def plan_for(self, inputs: GraspInputs, track_id: int) -> list[Grasp]:
        """Afresh, for one object."""
        surroundings = _surroundings(inputs)
        wanted = inputs.world_model.find(track_id)
        if surroundings is None:
            return []
        for proto_object, thing in self._graspable(surroundings, inputs.world_model):
            if thing is wanted:
                return plan_grasps(surroundings, proto_object, self._settings, inputs.world_model.misplaced_by)
        return []

    def _planned_at(self, proto_object: ProtoObject) -> float:
        plan = self._plans.get(proto_object.track_id)
        return plan.seconds if plan else -np.inf

    def _graspable(self, surroundings: Surroundings, world: World) -> list[tuple[ProtoObject, WorldObject]]:
        pairs = []
        for proto_object in surroundings.observation.segmentation.objects:
            thing = world.find(proto_object.track_id)
            if thing is None or thing.awaits_name or thing.is_a_person:
                continue
            if self._is_speed_known(thing) and thing.speed <= self._settings.fastest_grasped:
                pairs.append((proto_object, thing))
        return pairs

    def _still_clear(self, surroundings: Surroundings, proto_object: ProtoObject) -> list[Grasp]:
        plan = self._plans.get(proto_object.track_id)
        if plan is None or not plan.grasps:
            return []
        clearance = Clearance(surroundings, proto_object, self._settings)
        poses = surroundings.observation.frame.to_camera @ np.array([grasp.pose for grasp in plan.grasps])
        openings = np.array([grasp.opening for grasp in plan.grasps])
        are_clear = clearance.are_clear(poses, openings, np.zeros((len(poses), 2), bool))
        return list(itertools.compress(plan.grasps, are_clear))

    def _is_speed_known(self, thing: WorldObject) -> bool:
        return thing.velocity_deviation <= max(self._settings.fastest_grasped / 2, SLOWEST)

    def _any_is_undecided(self, surroundings: Surroundings, world: World) -> bool:
        in_view = (
            world.find(proto_object.track_id)
            for proto_object in surroundings.observation.segmentation.objects
            if proto_object.is_in_view
        )
        return any(thing and (thing.awaits_name or not self._is_speed_known(thing)) for thing in in_view)


def _surroundings(inputs: GraspInputs) -> Surroundings | None:
    world = inputs.world_model
    if (
        not (inputs.frame.rig and inputs.depth_map and inputs.segmentation and world.map.latest)
        or inputs.segmentation.blind
    ):
        return None
    boxes = {thing.current_track_id: thing.box for thing in world.objects if not thing.part_track_ids}
    return Surroundings(
        Observation(world.map.latest, inputs.segmentation, inputs.frame.rig), inputs.depth_map, world.map, boxes
    )


def _holds(plan: _Plan, thing: WorldObject, world: World) -> bool:
    """With no fixed frame, all shifts whenever the camera moves. That there was no grasp stays true a while."""
    if world.misplaced_by > plan.misplaced_by:
        return False
    return not plan.grasps or not _has_shifted(plan.thing, thing)


def _has_shifted(then: WorldObject, now: WorldObject) -> bool:
    turned = np.abs(then.axes - now.axes).max() * now.size[:2].max() / 2
    return bool(np.linalg.norm(now.center - then.center) + turned > SHIFTED)
