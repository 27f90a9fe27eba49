"""The grasp stage: every object's grasps or reason, brought up to date a little in each frame."""

from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from cortex_vision_ros.base.geometry import Box, inverse
from cortex_vision_ros.base.images import Array
from cortex_vision_ros.base.stage import Stage
from cortex_vision_ros.grasping import reasons
from cortex_vision_ros.grasping.grasps import GraspPlan
from cortex_vision_ros.grasping.planner import Outcome, Planner, as_plan, in_order
from cortex_vision_ros.grasping.reasons import Reason
from cortex_vision_ros.segregation.objects import ProtoObject
from cortex_vision_ros.world.objects import WorldObject
from cortex_vision_ros.world.settings import WorldSettings
from cortex_vision_ros.world.stage import World

SHIFTED = 0.004  # metres that a thing may have moved since its grasps were planned
PLANNED_FOR = 1.0  # seconds after which they are planned again
WAITING = Reason(reasons.UNDECIDED, "its grasps have not been planned yet")


class Search(Protocol):
    @property
    def targets(self) -> list[ProtoObject] | None:
        """Best first; None until the search has a result."""


@dataclass(frozen=True)
class GraspInputs:
    world_model: World
    attention: Search | None


@dataclass(frozen=True)
class _Planned:
    """For one object. It is kept in the world's anchor frame, so that it outlasts the camera's movement."""

    stamp: int
    box: Box
    misplaced_by: float
    outcome: Outcome

    def moved(self, pose: Array) -> "_Planned":
        outcome = self.outcome
        if isinstance(outcome, list):
            outcome = [replace(grasp, pose=pose @ grasp.pose) for grasp in outcome]
        return replace(self, box=self.box.moved(pose), outcome=outcome)

    def holds_for(self, thing: WorldObject, world: World) -> bool:
        turned = np.abs(self.box.axes - thing.axes).max() * thing.size[:2].max() / 2
        has_shifted = np.linalg.norm(thing.center - self.box.center) + turned > SHIFTED
        return isinstance(self.outcome, Reason) or not (has_shifted or world.misplaced_by > self.misplaced_by)


class GraspStage(Stage[GraspInputs, GraspPlan | None]):
    """Each frame plans for one object, the one that has waited longest, and checks the others' grasps again."""

    def __init__(self) -> None:
        self._planned: dict[int, _Planned] = {}

    def configure(self, settings: WorldSettings, is_searching: bool) -> None:
        self._settings = settings
        self._is_searching = is_searching
        self._planned = {}

    def step(self, inputs: GraspInputs) -> GraspPlan | None:
        """The targets' grasps first, and otherwise the best. None while blind, or while the search has no result."""
        world = inputs.world_model
        targets = inputs.attention.targets if self._is_searching and inputs.attention else []
        if world.blind or not world.is_known or targets is None:
            return None
        if targets and targets[0].track_id in world.unconfirmed:
            return None
        wanted = [thing for target in targets if (thing := world.find(target.track_id))]
        planner = Planner(world, self._settings)
        things = {thing.current_track_id: thing for thing in [*wanted, *world.objects]}
        ruled_out = {track: reason for track, thing in things.items() if (reason := planner.why_not_taken(thing))}
        possible = {track: thing for track, thing in things.items() if track not in ruled_out}
        plan = as_plan(self._outcomes(possible, planner, world) | ruled_out)

        undecided = {refusal.track_id for refusal in plan.refusals if refusal.code == reasons.UNDECIDED}
        if wanted and wanted[0].current_track_id in undecided:  # or another object's grasp would lead meanwhile
            return replace(plan, grasps=[])
        return in_order(plan, wanted)

    def _outcomes(self, things: dict[int, WorldObject], planner: Planner, world: World) -> dict[int, Outcome]:
        """Of objects that have waited as long, the first has its turn."""
        earlier = {track: planned.moved(world.anchor) for track, planned in self._planned.items() if track in things}
        stamps = {track: earlier[track].stamp if track in earlier else -np.inf for track in things}
        planned = {track: each for track, each in earlier.items() if each.holds_for(things[track], world)}
        due = [track for track in things if track not in planned or world.stamp - stamps[track] >= PLANNED_FOR * 1e9]
        turn = min(due, key=lambda track: stamps[track], default=None)

        outcomes: dict[int, Outcome] = {}
        for track, thing in things.items():
            if track == turn:
                outcomes[track] = planner.outcome_for(track)
                fresh = _Planned(world.stamp, thing.box, world.misplaced_by, outcomes[track])
                self._planned[track] = fresh.moved(inverse(world.anchor))
            elif track not in planned:
                outcomes[track] = WAITING
            elif isinstance(outcome := planned[track].outcome, list):
                outcomes[track] = planner.still_clear(thing, outcome) or WAITING
            else:
                outcomes[track] = outcome
        self._planned = {track: each for track, each in self._planned.items() if track in things}
        return outcomes
