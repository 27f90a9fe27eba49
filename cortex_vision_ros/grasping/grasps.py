"""Ranked grasps for a parallel gripper.

The object's shape is completed, and searched from above and from three tilts for stretches with room for a finger on
each side. These are ranked by how squarely the fingers meet the surface, how deep they hold, how near the centre of
mass they are, and how little they rely on the guessed back. The best that the map has room for are kept.
"""

from dataclasses import dataclass

import numpy as np

from cortex_vision_ros.base.geometry import moved, pose_of
from cortex_vision_ros.base.images import Array
from cortex_vision_ros.grasping.candidates import CELL, FULL_PLAY, MIN_PLAY, candidates_on, hand_turns
from cortex_vision_ros.grasping.clearance import ABOVE_SUPPORT, COARSE_STEP, FINE_STEP, Clearance, Surroundings
from cortex_vision_ros.grasping.completion import completed_shape
from cortex_vision_ros.grasping.contact import measure_contact
from cortex_vision_ros.segregation.objects import ProtoObject
from cortex_vision_ros.world.settings import WorldSettings

MAX_GRASPS = 8  # on one object
MAX_TRIED = 1000  # candidates, best first, whose clearance is tested
MAX_MEASURED = 100  # clear ones whose contacts are measured
NARROW_PLAY = 0.007  # metres between each finger and the object, where there is no room for more
STEEPEST = 0.7  # the slope of a face against its finger at which it slips out
MIN_POINTS = 30  # of the seen surface, for its shape to be guessed
MIN_SCORE = 0.3  # under which about half of the picks fail in simulation
COLUMN = 0.008  # metres
HEAVY = 0.002  # cubic metres of a thing that must be held near its middle
DISTINCT_PLACE = 0.015  # metres, or
DISTINCT_TURN = np.cos(np.radians(15))  # the cosine between two axes, by which two grasps differ


@dataclass(frozen=True, eq=False)
class Grasp:
    track_id: int
    pose: Array  # 4x4 in the world. The origin is between the fingertips, z is the approach, and they close along x
    opening: float  # metres, on the way in
    score: float  # 0 to 1. It ranks grasps, and is no probability
    finger_length: float
    finger_width: float

    def outline(self) -> Array:
        """Nx3 in the world: a closed line round the open hand's inner faces, with a stalk for the wrist."""
        half = self.opening / 2
        side = self.finger_width / 2
        back = -self.finger_length
        near = [(-half, side, 0), (-half, side, back), (half, side, back), (half, side, 0)]
        far = [(x, -y, z) for x, y, z in reversed(near)]
        wrist = [(0, side, back), (0, 0, 1.6 * back), (0, -side, back)]
        return moved(self.pose, np.array([*near, *far, *near[:2], *wrist]))


def plan_grasps(
    surroundings: Surroundings, target: ProtoObject, gripper: WorldSettings, misplaced_by: float = 0.0
) -> list[Grasp]:
    """Best first, or none. The target is in the camera's frame, as segregation gives it.

    Each leaves at least `misplaced_by` metres beside both fingers.
    """
    if surroundings.observation.is_cut(target):  # its shape is unknown
        return []
    seen, guessed = completed_shape(surroundings.observation, surroundings.depth_map, target)
    if len(seen) < MIN_POINTS:
        return []
    shape = np.concatenate([seen, guessed])
    floor = ABOVE_SUPPORT + 0.001 - target.size[2] / 2
    rim = target.center[2] / surroundings.observation.rig.focal  # a pixel
    scorer = _Scorer(*_mass(shape), target.center @ target.axes / np.linalg.norm(target.center))
    rough = _with_narrower(candidates_on(shape, floor, rim, gripper))
    clearance = Clearance(surroundings, target, gripper)
    box_pose = pose_of(target.center, target.axes)

    def are_clear(places: Array, step: float) -> Array:
        are_shy = np.column_stack([places["shy_left"], places["shy_right"]])
        return clearance.are_clear(box_pose @ _poses(places), places["opening"], are_shy, step)

    likeliest = rough[np.argsort(-scorer.scores(rough), kind="stable")[:MAX_TRIED]]
    places = rough[:0]
    for first in range(0, len(likeliest), MAX_MEASURED):
        if len(places) < MAX_MEASURED:
            batch = likeliest[first : first + MAX_MEASURED]
            places = np.concatenate([places, batch[are_clear(batch, COARSE_STEP)]])
    places = _measured(places[:MAX_MEASURED], shape, rim, gripper)
    places = places[(places["opening"] - places["width"]) / 2 >= misplaced_by]
    poses = surroundings.observation.pose @ box_pose @ _poses(places)
    scores = scorer.scores(places)
    grasps: list[Grasp] = []
    for index in np.argsort(-scores, kind="stable"):
        if scores[index] < MIN_SCORE or len(grasps) == MAX_GRASPS:
            break
        opening = float(places["opening"][index])
        score = float(scores[index])
        grasp = Grasp(target.track_id, poses[index], opening, score, gripper.finger_length, gripper.finger_width)
        if all(_differ(grasp, other) for other in grasps) and are_clear(places[index : index + 1], FINE_STEP)[0]:
            grasps.append(grasp)
    return grasps


def _with_narrower(places: Array) -> Array:
    """Each place again with the fingers less far open, which may pass between neighbours."""
    narrower = places[places["opening"] > places["width"] + 2 * NARROW_PLAY + CELL]
    narrower["opening"] = narrower["width"] + 2 * NARROW_PLAY
    return np.concatenate([places, narrower])


def _poses(places: Array) -> Array:
    """Nx4x4, in the box's frame."""
    poses = np.tile(np.eye(4), (len(places), 1, 1))
    poses[:, :3, :3] = hand_turns()[places["turn"]]
    poses[:, :3, 3] = np.einsum("nij,jn->ni", poses[:, :3, :3], [places["x"], places["y"], places["z"]])
    return poses


def _measured(places: Array, shape: Array, rim: float, gripper: WorldSettings) -> Array:
    """Those that still hold once their contacts are measured finely."""
    play = (places["opening"] - places["width"]) / 2
    for index, turn in enumerate(hand_turns()[places["turn"]]):
        measure_contact(shape, turn, places, index, gripper.finger_width, rim)
    places["opening"] = np.minimum(np.maximum(places["width"] + 2 * play, places["opening"]), gripper.gripper_opening)
    fits = places["opening"] >= places["width"] + 2 * MIN_PLAY
    return places[fits & (places["skew"] < STEEPEST) & (places["taper"] < STEEPEST)]


def _mass(shape: Array) -> tuple[Array, float]:
    """A guess at the centre of mass and the cubic metres: those of upright columns, each as high as the shape."""
    cells = np.floor(shape[:, :2] / COLUMN).astype(int)
    corner = cells.min(axis=0)
    heights = np.zeros(cells.max(axis=0) - corner + 1)
    bottom = shape[:, 2].min()
    np.maximum.at(heights, tuple((cells - corner).T), shape[:, 2] - bottom + 1e-3)
    total = heights.sum()
    middle = (np.indices(heights.shape) * heights).sum(axis=(1, 2)) / total
    centre = np.r_[(middle + corner + 0.5) * COLUMN, bottom + (heights**2).sum() / total / 2]
    return centre, float(total * COLUMN**2)


@dataclass(frozen=True)
class _Scorer:
    """Of places on one object. All is in its box's frame."""

    middle: Array  # its centre of mass
    volume: float
    sight: Array  # the unit line of sight

    def scores(self, places: Array) -> Array:
        """0 to 1, falling with each fault that may lose the object."""
        turns = hand_turns()[places["turn"]]
        closing = turns[:, :, 0]
        approach = turns[:, :, 2]
        held = np.column_stack([places["x"], places["y"], places["z"] - places["depth"] / 2])
        lever = np.linalg.norm((np.einsum("nij,nj->ni", turns, held) - self.middle)[:, :2], axis=1)
        play = (places["opening"] - places["width"]) / 2
        tightness = np.maximum(1 - play / FULL_PLAY, 0)
        blindness = np.abs(closing @ self.sight)  # a finger behind the object meets a face that was not seen
        faults = (
            lever / 0.12
            + (lever / 0.05) ** 2 * min(self.volume / HEAVY, 1)
            + (places["skew"] / 0.6) ** 2
            + (places["taper"] / 0.6) ** 2
            + 0.6 * np.maximum(1 - places["depth"] / 0.04, 0)
            + 0.5 * tightness**2
            + blindness**2 * (0.3 + 1.5 * tightness)
            + 0.4 * (1 + approach[:, 2])
            + 0.8 * np.abs(closing[:, 2])
            + 0.3 * (places["shy_left"] | places["shy_right"])
        )
        return np.exp(-faults)


def _differ(first: Grasp, second: Grasp) -> bool:
    apart = np.linalg.norm(first.pose[:3, 3] - second.pose[:3, 3])
    cosines = np.abs((first.pose[:3, :3] * second.pose[:3, :3]).sum(axis=0))
    return bool(apart > DISTINCT_PLACE or cosines.min() < DISTINCT_TURN)
