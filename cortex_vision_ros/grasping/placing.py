"""Where the hand can put down what it holds.

The object keeps the attitude in which it was picked up, and may be turned about the vertical. It and the open hand must
be clear all the way in, along the hand's own z, and the hand goes out the way that it came.
"""

from dataclasses import dataclass

import numpy as np

from cortex_vision_ros.base.compiled import single_threaded_libraries
from cortex_vision_ros.base.geometry import Box, inverse, moved, pose_of
from cortex_vision_ros.base.images import Array
from cortex_vision_ros.grasping import reasons
from cortex_vision_ros.grasping.clearance import CLEAR, COARSE_STEP, FINE_STEP, MARGIN, Clearance, at_poses, box_faces
from cortex_vision_ros.grasping.floor import MIN_GAP, Floor
from cortex_vision_ros.grasping.gripper import gripper_for
from cortex_vision_ros.grasping.landings import Ground, ground_of_object, ground_of_support, landings_on
from cortex_vision_ros.grasping.people import People
from cortex_vision_ros.grasping.reasons import Reason, in_mm
from cortex_vision_ros.segregation.objects import Support
from cortex_vision_ros.world.held import Held
from cortex_vision_ros.world.objects import WorldObject
from cortex_vision_ros.world.settings import WorldSettings
from cortex_vision_ros.world.stage import World

MAX_PLACES = 8
MAX_LANDINGS = 10_000  # on one ground, best first, that get a rough test
MAX_TRIED = 100  # and a fine one
BATCH = 200
ROUGH_STEP = 0.05  # metres between the points of that rough test
FAR = 1.0  # metres from where the object now is, at which a score falls to 1/e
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

    tester = _Tester(world, held, settings)
    places: list[Place] = []
    count = 0
    for ground in _grounds(world, held, on):
        landings, scores = _ranked_landings(ground, held.box_in_world())
        count += len(landings)
        places += tester.best_places(landings, scores, ground)
        if len(places) >= MAX_PLACES:
            break
    if places:
        return Places(sorted(places, key=lambda place: -place.score)[:MAX_PLACES])
    length, width, _ = map(in_mm, held.box.size)
    if not count:
        return Places([], Reason(reasons.NO_ROOM, f"no level place of {length} by {width} has been seen free there"))
    return Places([], Reason(reasons.NOT_SEEN, f"the way in has not been seen empty at any of {count} places there"))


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


def _ranked_landings(ground: Ground, box: Box) -> tuple[Array, Array]:
    """Nx4x4 poses of the box's bottom and their scores, best first: with room, near, and with little turning."""
    x, y, _ = box.axes[:, 0] @ ground.pose[:3, :3]
    present = float(np.arctan2(y, x))
    landings = []
    scores = []
    for heading in (present, *HEADINGS):
        poses, rooms = landings_on(ground, box.size[:2], heading)
        turn = abs((heading - present + np.pi) % (2 * np.pi) - np.pi)
        distances = np.linalg.norm(poses[:, :3, 3] - box.center, axis=1)
        landings.append(poses)
        scores.append((1 + rooms) / 2 * np.exp(-TURN_COST * turn - distances / FAR))
    order = np.argsort(-np.concatenate(scores), kind="stable")[:MAX_LANDINGS]
    return np.concatenate(landings)[order], np.concatenate(scores)[order]


class _Tester:
    """Of the ways in to landings."""

    def __init__(self, world: World, held: Held, settings: WorldSettings) -> None:
        self._map = world.map
        self._keep_out = People(world, settings.person_distance).keep_out
        self._gripper = gripper_for(settings)
        self._held = held
        self._swept = {step: _swept_box(held, settings.approach, step) for step in (ROUGH_STEP, COARSE_STEP, FINE_STEP)}
        self._opening = self._gripper.opening_to_release(held.points)

    def best_places(self, landings: Array, scores: Array, ground: Ground) -> list[Place]:
        """From Nx4x4 landings, best first. Batches of them get a rough test, and the survivors a fine one each."""
        anywhere = Clearance(self._map, Floor(ground.pose[:3, 2], -np.inf), self._keep_out)
        places: list[Place] = []
        taken = np.empty((0, 3))
        tried = 0
        for first in range(0, len(landings), BATCH):
            poses = self._hand_poses(landings[first : first + BATCH], DROPS[-1])
            for index in first + np.flatnonzero(self._are_clear(poses, anywhere, ROUGH_STEP)):
                middle = landings[index, :3, 3]
                if (np.linalg.norm(taken - middle, axis=1) < DISTINCT).any():
                    continue
                tried += 1
                if (pose := self._clear_pose(landings[index], ground)) is not None:
                    places.append(Place(pose, self._opening, float(scores[index])))
                    taken = np.vstack([taken, middle])
                if len(places) == MAX_PLACES or tried == MAX_TRIED:
                    return places
        return places

    def _hand_poses(self, landings: Array, drop: float) -> Array:
        box = self._held.box
        raised = pose_of(np.array([0, 0, drop + box.size[2] / 2]), np.eye(3))
        return np.asarray(landings @ raised @ inverse(pose_of(box.center, box.axes)))

    def _clear_pose(self, landing: Array, ground: Ground) -> Array | None:
        up = landing[:3, 2]
        clearance = Clearance(
            self._map, Floor(up, float(landing[:3, 3] @ up), MIN_GAP, ground.track_id), self._keep_out
        )
        for drop in DROPS:
            pose = self._hand_poses(landing[None], drop)
            if all(self._are_clear(pose, clearance, step)[0] for step in (COARSE_STEP, FINE_STEP)):
                return np.asarray(pose[0])
        return None

    def _are_clear(self, poses: Array, clearance: Clearance, step: float) -> Array:
        are_clear = self._gripper.are_clear(poses, np.full(len(poses), self._opening), clearance, step)
        are_clear[are_clear] = clearance.met_by(at_poses(poses[are_clear], self._swept[step])) == CLEAR
        return are_clear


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
