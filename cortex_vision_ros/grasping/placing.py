"""Where the hand can put down what it holds.

The object keeps the attitude in which it was picked up, and may be turned about the vertical. It and the open hand must
be clear all the way in, along the hand's own z, and the hand goes out the way that it came.
"""

from dataclasses import dataclass

import numpy as np

from cortex_vision_ros.base.compiled import single_threaded_libraries
from cortex_vision_ros.base.geometry import inverse, moved, pose_of
from cortex_vision_ros.base.images import Array
from cortex_vision_ros.grasping import reasons
from cortex_vision_ros.grasping.clearance import CLEAR, COARSE_STEP, FINE_STEP, MARGIN, Clearance, box_faces
from cortex_vision_ros.grasping.floor import MIN_GAP, Floor
from cortex_vision_ros.grasping.gripper import gripper_for
from cortex_vision_ros.grasping.landings import Ground, Landing, ground_of_object, ground_of_support, landings_on
from cortex_vision_ros.grasping.people import People
from cortex_vision_ros.grasping.reasons import Reason, in_mm
from cortex_vision_ros.segregation.objects import Support
from cortex_vision_ros.world.held import Held
from cortex_vision_ros.world.objects import WorldObject
from cortex_vision_ros.world.settings import WorldSettings
from cortex_vision_ros.world.stage import World

MAX_PLACES = 8
MAX_TRIED = 150  # landings, best first, whose clearance is tested
MAX_SUPPORTS = 4  # of those in view first, where none is named
HEADINGS = np.radians(np.arange(0, 360, 45))  # from the ground's own x
DROPS = (0.003, 0.012)  # metres above the ground at which it is let go; more if the fingers reach below it
HEADROOM = 0.02  # metres above the object within which a surface stands on the ground, and is no ceiling
TURN_COST = 0.15  # the logarithm of a score that is lost for each radian that the hand turns
DISTINCT = 0.025  # metres between two places


@dataclass(frozen=True, eq=False)
class Place:
    pose: Array  # 4x4 in the world, of the hand
    opening: float  # metres that the hand may open to there
    score: float  # 0 to 1. It ranks places, and is no probability


@dataclass(frozen=True, eq=False)
class Places:
    places: list[Place]  # best first
    reason: Reason | None = None  # why there is none


@single_threaded_libraries()
def plan_places(world: World, settings: WorldSettings, on: Support | WorldObject | None = None) -> Places:
    """For the attached object: on that support, on or in that object, or by default on any support."""
    held = world.held
    if held is None:
        return Places([], Reason(reasons.NOTHING_HELD, "nothing is attached: call `attach` once the hand has closed"))
    if world.blind:
        return Places([], Reason(reasons.BLIND, world.blind))
    if isinstance(on, Support) and on.track_id:
        on = world.find(on.track_id) or on
    if isinstance(on, WorldObject) and (reason := _why_not_on(on, settings)):
        return Places([], reason)

    box = held.box_in_world()
    ranked = [
        (landing.score * np.exp(-TURN_COST * abs(turn)), landing)
        for ground in _grounds(world, held, on)
        for heading, turn in _headings(ground, box.axes)
        for landing in landings_on(ground, box.size[:2], heading, box.center)
    ]
    ranked.sort(key=lambda entry: -entry[0])
    if not ranked:
        length, width, _ = map(in_mm, box.size)
        return Places([], Reason(reasons.NO_ROOM, f"no level place of {length} by {width} has been seen free there"))

    tester = _Tester(world, held, settings)
    places: list[Place] = []
    taken: list[Array] = []
    for score, landing in ranked[:MAX_TRIED]:
        is_new = all(np.linalg.norm(landing.pose[:3, 3] - other) > DISTINCT for other in taken)
        if is_new and len(places) < MAX_PLACES and (pose := tester.clear_pose(landing)) is not None:
            places.append(Place(pose, tester.opening, float(score)))
            taken.append(landing.pose[:3, 3])
    if places:
        return Places(places)
    tried = min(len(ranked), MAX_TRIED)
    return Places([], Reason(reasons.NOT_SEEN, f"the way in has not been seen empty at any of {tried} places there"))


def _why_not_on(thing: WorldObject, settings: WorldSettings) -> Reason | None:
    if thing.is_held:
        return Reason(reasons.HELD, "that is the object in the hand")
    if thing.is_a_person:
        return Reason(reasons.PERSON, "that may be a person, or a hand")
    if thing.last_speed > settings.fastest_grasped:
        return Reason(reasons.MOVING, f"that moves at {in_mm(thing.last_speed)}/s")
    return None


def _grounds(world: World, held: Held, on: Support | WorldObject | None) -> list[Ground]:
    points = world.map.surface().points
    headroom = held.box.size[2] + HEADROOM
    if isinstance(on, WorldObject):
        others = [thing.box for thing in world.objects if thing is not on and not thing.is_held]
        return [ground_of_object(on, points, headroom, others)]
    supports = [on] if on else [support for support in world.supports if not support.track_id][:MAX_SUPPORTS]
    return [ground_of_support(support, points, headroom, held.hand_pose[:3, 3]) for support in supports]


def _headings(ground: Ground, axes: Array) -> list[tuple[float, float]]:
    """Radians on the ground, and by how many each turns a box that now has these axes."""
    x, y, _ = axes[:, 0] @ ground.pose[:3, :3]
    present = float(np.arctan2(y, x))
    return [(heading, (heading - present + np.pi) % (2 * np.pi) - np.pi) for heading in (present, *HEADINGS)]


class _Tester:
    """Of the way in to a landing."""

    def __init__(self, world: World, held: Held, settings: WorldSettings) -> None:
        self._map = world.map
        self._keep_out = People(world, settings.person_distance).keep_out()
        self._gripper = gripper_for(settings)
        self._held = held
        self._swept = {step: _swept_box(held, settings.approach, step) for step in (COARSE_STEP, FINE_STEP)}
        self.opening = self._gripper.opening_to_release(held.points)

    def clear_pose(self, landing: Landing) -> Array | None:
        """The hand's 4x4, or None if the way is not clear."""
        up = landing.pose[:3, 2]
        floor = Floor(up, float(landing.pose[:3, 3] @ up), MIN_GAP, landing.ground.track_id)
        clearance = Clearance(self._map, floor, self._keep_out)
        box = self._held.box
        for drop in DROPS:
            raised = pose_of(np.array([0, 0, drop + box.size[2] / 2]), np.eye(3))
            pose = landing.pose @ raised @ inverse(pose_of(box.center, box.axes))
            if all(self._is_clear(pose, clearance, step) for step in self._swept):
                return pose
        return None

    def _is_clear(self, pose: Array, clearance: Clearance, step: float) -> bool:
        if not self._gripper.are_clear(pose[None], np.array([self.opening]), clearance, step)[0]:
            return False
        return bool(clearance.met_by(moved(pose, self._swept[step])[None])[0] == CLEAR)


def _swept_box(held: Held, approach: float, step: float) -> Array:
    """Nx3 in the hand's frame: the held box's faces at both ends of the way in, and its edges all along it."""
    box = held.box
    half = box.size / 2 + (MARGIN, MARGIN, 0)
    faces = box_faces(-half, half, step)
    edges = faces[(np.abs(faces) == half).sum(axis=1) > 1]
    pose = pose_of(box.center, box.axes)
    back = np.outer(np.linspace(0, approach, 2 + int(approach / step)), (0, 0, -1))
    ends = moved(pose, faces) + back[[0, -1], None]
    return np.concatenate([*ends, *(moved(pose, edges) + back[:, None])])
