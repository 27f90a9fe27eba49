"""Grasps on the world's objects, or the reason for none. All comes from one `World`, so any thread may plan."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from cortex_vision_ros.base.compiled import single_threaded_libraries
from cortex_vision_ros.base.errors import InputError
from cortex_vision_ros.grasping import reasons
from cortex_vision_ros.grasping.clearance import FINE_STEP, Clearance, Target
from cortex_vision_ros.grasping.floor import floor_under
from cortex_vision_ros.grasping.grasps import Cone, Grasp, GraspPlan, Refusal
from cortex_vision_ros.grasping.gripper import gripper_for
from cortex_vision_ros.grasping.people import People
from cortex_vision_ros.grasping.reasons import Reason, in_mm
from cortex_vision_ros.grasping.shape import completed_shape
from cortex_vision_ros.grasping.stacking import share_over
from cortex_vision_ros.world.object_surface import ObjectSurface, surface_of
from cortex_vision_ros.world.objects import WorldObject
from cortex_vision_ros.world.settings import WorldSettings
from cortex_vision_ros.world.stage import World
from cortex_vision_ros.world.velocity import SLOWEST

BORNE_SHARE = 0.3  # of an object's footprint that lies on another, if that one bears it; with less it only leans
LEANT_ON = 2.0  # the logarithm of a score that is lost for each whole footprint that lies on an object
LOWER_BY = 0.3  # metres under the top of a neighbour at which a score falls to 1/e

Outcome = list[Grasp] | Reason


def plan_grasps(
    world: World, settings: WorldSettings, track_ids: Sequence[int] | None = None, cone: Cone | None = None
) -> GraspPlan:
    """On these tracks, or on every object. Raises an InputError for a track that the world does not have."""
    planner = Planner(world, settings, cone)
    if track_ids is None:
        track_ids = [thing.current_track_id for thing in world.objects]
    plan = planner.plan(track_ids)
    for refusal in plan.refusals:
        if refusal.code == reasons.UNKNOWN_TRACK:
            raise InputError(refusal.sentence)
    return plan


def as_plan(outcomes: dict[int, Outcome]) -> GraspPlan:
    """From each track's outcome."""
    grasps = [grasp for outcome in outcomes.values() if isinstance(outcome, list) for grasp in outcome]
    refusals = [Refusal(track, *outcome) for track, outcome in outcomes.items() if isinstance(outcome, Reason)]
    return GraspPlan(sorted(grasps, key=lambda grasp: -grasp.score), refusals)


def in_order(plan: GraspPlan, first: list[WorldObject]) -> GraspPlan:
    """With these objects' grasps before the rest, in their order."""
    ranks = {thing.current_track_id: rank for rank, thing in enumerate(first)}
    return replace(plan, grasps=sorted(plan.grasps, key=lambda grasp: ranks.get(grasp.track_id, len(first))))


class Planner:
    """For one world. It works each object out once."""

    def __init__(self, world: World, settings: WorldSettings, cone: Cone | None = None) -> None:
        self.world = world
        self._settings = settings
        self._cone = cone
        self._gripper = gripper_for(settings)
        self._people = People(world, settings.person_distance)
        self._surfaces: dict[WorldObject, ObjectSurface | None] = {}
        self._outcomes: dict[WorldObject, Outcome] = {}

    def plan(self, track_ids: Sequence[int]) -> GraspPlan:
        by_object = {self.world.find(track) or track: track for track in track_ids}  # an object may have several
        return as_plan({track: self.outcome_for(track) for track in by_object.values()})

    def plan_in_order(self, track_ids: Sequence[int]) -> GraspPlan:
        """With all the first track's grasps before the second's, as for a search's targets."""
        return in_order(self.plan(track_ids), [thing for track in track_ids if (thing := self.world.find(track))])

    @single_threaded_libraries()
    def outcome_for(self, track_id: int) -> Outcome:
        """Its grasps, best first, or why it has none."""
        thing = self.world.find(track_id)
        if self.world.blind:
            return Reason(reasons.BLIND, self.world.blind)
        if thing is None:
            return self._why_unknown(track_id)
        if thing not in self._outcomes:
            self._outcomes[thing] = self.why_not_taken(thing) or self._planned(thing)
        return self._outcomes[thing]

    def why_not_taken(self, thing: WorldObject) -> Reason | None:
        """What rules an object out whatever its shape. It is quick."""
        fastest = self._settings.fastest_grasped
        if thing.is_held:
            return Reason(reasons.HELD, "it is in the hand")
        of_people = self._people.why_not_touch(thing)
        if of_people and of_people.code != reasons.UNDECIDED:
            return of_people
        if thing.last_speed > fastest:
            return Reason(reasons.MOVING, f"it moves at {in_mm(thing.last_speed)}/s; the limit is {in_mm(fastest)}/s")
        unseen_for = (self.world.stamp - thing.last_seen_stamp) / 1e9
        is_speed_known = thing.last_speed_deviation <= max(fastest / 2, SLOWEST)
        if unseen_for > self._settings.empty_for or (unseen_for and (thing.awaits_name or not is_speed_known)):
            return Reason(reasons.NOT_SEEN, f"it was last seen {unseen_for:.1f} s ago: look at it again")
        if thing.awaits_name:
            return Reason(reasons.UNDECIDED, "it has not been named yet, and may be a hand")
        if not is_speed_known:
            return Reason(reasons.UNDECIDED, "its speed is not known yet")
        return of_people

    def still_clear(self, thing: WorldObject, grasps: list[Grasp]) -> list[Grasp]:
        """Those of its earlier grasps whose way in is still empty."""
        surface = self._surface_of(thing)
        if surface is None:
            return []
        poses = np.array([grasp.pose for grasp in grasps])
        openings = np.array([grasp.opening for grasp in grasps])
        are_clear = self._gripper.are_clear(poses, openings, self._clearance_for(thing, surface), FINE_STEP)
        return [grasp for grasp, is_clear in zip(grasps, are_clear, strict=True) if is_clear]

    def _why_unknown(self, track_id: int) -> Reason:
        if track_id in self.world.unconfirmed:
            return Reason(reasons.UNDECIDED, "it has not been seen in enough frames yet")
        return Reason(reasons.UNKNOWN_TRACK, f"the world has no track {track_id!r:.40}: take an id from `world`")

    def _planned(self, thing: WorldObject) -> Outcome:
        surface = self._surface_of(thing)
        if surface is None:
            return Reason(reasons.NOT_SEEN, "no view shows all of it with depth: look from farther back, or the side")
        if reason := self._people.why_a_hand_in(surface.frame, thing):
            return reason
        neighbours = [other for other in self.world.objects if other is not thing and _are_near(thing, other)]
        shares = {other: self._share_on(other, thing, surface) for other in neighbours if not other.is_held}
        for other, share in shares.items():
            if share >= BORNE_SHARE:
                return Reason(
                    reasons.UNDER_ANOTHER,
                    f"{share:.0%} of object {other.current_track_id} lies on it: take that one first",
                )
        shape = completed_shape(thing, surface, self.world.map)
        grasps = self._gripper.grasps_on(shape, self._clearance_for(thing, surface), self._cone)
        if isinstance(grasps, Reason):
            return grasps
        grasps = [grasp for grasp in grasps if grasp.play >= self.world.misplaced_by]
        if not grasps:
            return Reason(
                reasons.MISCALIBRATED,
                f"the calibration misplaces it by {in_mm(self.world.misplaced_by)}, more than the hand has to spare",
            )
        lower_by = max((_top_of(other, thing) for other in shares), default=0) - thing.size[2] / 2
        precedence = float(np.exp(-LEANT_ON * sum(shares.values()) - max(lower_by, 0) / LOWER_BY))
        return [replace(grasp, score=grasp.score * precedence) for grasp in grasps]

    def _surface_of(self, thing: WorldObject) -> ObjectSurface | None:
        if thing not in self._surfaces:
            self._surfaces[thing] = surface_of(thing.track_id, thing.box, self.world.map)
        return self._surfaces[thing]

    def _share_on(self, other: WorldObject, thing: WorldObject, surface: ObjectSurface) -> float:
        """How much of the other lies on the thing."""
        theirs = self._surface_of(other)
        if theirs is not None:
            return share_over(theirs.points, surface.points, thing.box)
        return float(other.rests_on is not None and other.rests_on.track_id == thing.track_id)

    def _clearance_for(self, thing: WorldObject, surface: ObjectSurface) -> Clearance:
        world = self.world
        others = [other.box for other in world.objects if other is not thing and not other.part_track_ids]
        floor = floor_under(thing.box, world.supports, surface.frame)
        floor = replace(floor, gap=floor.gap + world.misplaced_by)
        return Clearance(world.map, floor, self._people.keep_out, Target(thing.box, surface, others))


def _are_near(first: WorldObject, second: WorldObject) -> bool:
    reach = (np.linalg.norm(first.size) + np.linalg.norm(second.size)) / 2
    return bool(np.linalg.norm(first.center - second.center) < reach)


def _top_of(other: WorldObject, thing: WorldObject) -> float:
    """Metres above the thing's centre."""
    return float(thing.box.local(other.center)[2] + other.size[2] / 2)
