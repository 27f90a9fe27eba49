"""Ranked grasps for a parallel gripper.

The shape is searched from above, from four tilts and along the line of sight, for stretches with room for a finger on
each side. These are ranked by how squarely the fingers meet the surface, how deep they hold, how near the centre of
mass they are, and how little they rely on the guessed back. The best that the map has room for are kept.
"""

from dataclasses import replace
from functools import lru_cache

import numpy as np

from cortex_vision_ros.base.geometry import pose_of
from cortex_vision_ros.base.images import Array
from cortex_vision_ros.grasping import reasons
from cortex_vision_ros.grasping.clearance import (
    BLOCKED,
    CLEAR,
    COARSE_STEP,
    FINE_STEP,
    MARGIN,
    UNSEEN,
    Clearance,
    at_poses,
    box_faces,
)
from cortex_vision_ros.grasping.grasps import Cone, Grasp
from cortex_vision_ros.grasping.parallel.candidates import CELL, MIN_PLAY, candidates_on, hand_turns
from cortex_vision_ros.grasping.parallel.contact import measure_contact
from cortex_vision_ros.grasping.parallel.scoring import Scorer
from cortex_vision_ros.grasping.reasons import Reason, in_mm
from cortex_vision_ros.grasping.shape import Shape
from cortex_vision_ros.world.settings import WorldSettings

MAX_GRASPS = 8  # on one object
MAX_TRIED = 1500  # candidates, best first, whose clearance is tested
ALIKE = 150  # better candidates with the same approach, which halve one's claim to be tried
BATCH = 100  # candidates that are tested together
EXPLAINED = 10  # best candidates, whose fate is the reason for no grasp
NARROW_PLAY = 0.007  # metres between each finger and the object, where there is no room for more
STEEPEST = 0.7  # the slope of a face against its finger at which it slips out
MIN_SCORE = 0.25  # under which a tenth of the picks collide in simulation, and many others fail
DISTINCT_PLACE = 0.015  # metres, or
DISTINCT_TURN = np.cos(np.radians(15))  # the cosine between two axes, by which two grasps differ


class ParallelGripper:
    def __init__(self, settings: WorldSettings) -> None:
        self._settings = settings

    def grasps_on(self, shape: Shape, clearance: Clearance, cone: Cone | None) -> list[Grasp] | Reason:
        settings = self._settings
        turns = hand_turns([shape.sight] if cone is None else [shape.sight, cone.axis @ shape.box.axes])
        if cone is not None:
            turns = turns[cone.holds(turns[:, :, 2] @ shape.box.axes.T)]
        floor = float(clearance.floor.gap - clearance.floor.height_of(shape.box.center))
        shape = replace(shape, points=shape.points[shape.points[:, 2] > floor])  # the rest is the floor's own
        if not len(shape.points):
            return self._why_no_hold(shape, cone)
        scorer = Scorer.of(shape)
        candidates = _with_narrower(candidates_on(shape.points, turns, floor, settings))
        candidates = _likeliest(candidates, scorer.scores(candidates))

        grasps: list[Grasp] = []
        for first in range(0, len(candidates), BATCH):
            batch = candidates[first : first + BATCH]
            batch = _measured(batch[self._met_by(batch, shape, clearance, COARSE_STEP) == CLEAR], shape, settings)
            self._add_clear(batch, scorer.scores(batch), shape, clearance, grasps)
            if len(grasps) == MAX_GRASPS or (grasps and first > 0):
                break
        if grasps:
            return sorted(grasps, key=lambda grasp: -grasp.score)
        best = _measured(candidates[:BATCH], shape, settings)
        best = best[scorer.scores(best) >= MIN_SCORE][:EXPLAINED]
        return self._why_none(self._met_by(best, shape, clearance, FINE_STEP), shape, cone)

    def opening_to_release(self, points: Array) -> float:
        settings = self._settings
        x, y, z = points.T
        is_held = (np.abs(y) < settings.finger_width / 2) & (z < 0) & (np.abs(x) < settings.gripper_opening / 2)
        if not is_held.any():
            return settings.gripper_opening
        return min(2 * (float(np.abs(x[is_held]).max()) + NARROW_PLAY), settings.gripper_opening)

    def are_clear(self, poses: Array, openings: Array, clearance: Clearance, step: float) -> Array:
        return self._met_at(poses, openings, np.ones((len(poses), 2), bool), clearance, step) == CLEAR

    def _add_clear(
        self, candidates: Array, scores: Array, shape: Shape, clearance: Clearance, grasps: list[Grasp]
    ) -> None:
        """Adds to `grasps` the best that are new and clear."""
        poses = _poses(candidates, shape)
        for index in np.argsort(-scores, kind="stable"):
            if scores[index] < MIN_SCORE or len(grasps) == MAX_GRASPS:
                break
            opening = float(candidates["opening"][index])
            fingers = self._settings.finger_length, self._settings.finger_width
            play = (opening - float(candidates["width"][index])) / 2
            grasp = Grasp(shape.track_id, poses[index], opening, float(scores[index]), *fingers, play)
            is_new = all(_differ(grasp, other) for other in grasps)
            if is_new and self._met_by(candidates[index : index + 1], shape, clearance, FINE_STEP)[0] == CLEAR:
                grasps.append(grasp)

    def _met_by(self, candidates: Array, shape: Shape, clearance: Clearance, step: float) -> Array:
        """A finger that goes into a gap in the shape must be seen to fit."""
        may_enter_shadow = candidates["is_in_a_gap"] == 0
        return self._met_at(_poses(candidates, shape), candidates["opening"], may_enter_shadow, clearance, step)

    def _met_at(
        self, poses: Array, openings: Array, may_enter_shadow: Array, clearance: Clearance, step: float
    ) -> Array:
        """The worst that the hand meets on its way to each pose. `may_enter_shadow` is Nx2, by finger."""
        finger, palm = _swept_hand(self._settings, step)
        met = np.full(len(poses), CLEAR)
        for index, side in enumerate((-1, 1)):
            tried = np.flatnonzero(met != BLOCKED)
            aside = poses[tried]
            aside[:, :3, 3] += side * (openings[tried, None] + self._settings.finger_thickness) / 2 * aside[:, :3, 0]
            points = at_poses(aside, finger)
            met[tried] = np.maximum(met[tried], clearance.met_by(points, may_enter_shadow[tried, index]))
        tried = np.flatnonzero(met == CLEAR)
        met[tried] = clearance.met_by(at_poses(poses[tried], palm))
        return met

    def _why_none(self, met: Array, shape: Shape, cone: Cone | None) -> Reason:
        """From what the best candidates met."""
        unseen = np.count_nonzero(met == UNSEEN)
        blocked = np.count_nonzero(met == BLOCKED)
        if not unseen + blocked:
            return self._why_no_hold(shape, cone)
        if unseen > blocked:
            return Reason(
                reasons.NOT_SEEN,
                f"{unseen} of the {unseen + blocked} best ways in cross space that was not seen empty: "
                "look from another side, or from farther back",
            )
        needed = self._settings.finger_thickness + MIN_PLAY + MARGIN
        return Reason(
            reasons.NO_ROOM,
            f"{blocked} of the {unseen + blocked} best ways in are blocked: a finger needs {in_mm(needed)} beside it",
        )

    def _why_no_hold(self, shape: Shape, cone: Cone | None) -> Reason:
        widest = self._settings.gripper_opening - 2 * MIN_PLAY
        narrowest = shape.box.size[:2].min()
        if narrowest > widest - CELL:
            return Reason(reasons.TOO_WIDE, f"it is {in_mm(narrowest)} wide, and the fingers span {in_mm(widest)}")
        within = "" if cone is None else f" from within {np.degrees(cone.half_angle):.0f} degrees of that direction"
        return Reason(
            reasons.NO_HOLD, f"it is {in_mm(shape.box.size[2])} high, and the fingers would slip off it{within}"
        )


def _with_narrower(candidates: Array) -> Array:
    """Each again with the fingers less far open, which may pass between neighbours."""
    narrower = candidates[candidates["opening"] > candidates["width"] + 2 * NARROW_PLAY + CELL]
    narrower["opening"] = narrower["width"] + 2 * NARROW_PLAY
    return np.concatenate([candidates, narrower])


def _likeliest(candidates: Array, scores: Array) -> Array:
    """Best first. Many with one approach count for less and less, since one obstacle may stop them all."""
    order = np.flatnonzero(scores > MIN_SCORE / 2)  # measuring its contacts may yet raise a score
    _, approaches = np.unique(candidates["turn"][order, :, 2].round(3) @ (1, 10, 100), return_inverse=True)
    grouped = np.lexsort((-scores[order], approaches))
    ranks = np.arange(len(order)) - np.searchsorted(approaches[grouped], approaches[grouped])
    order = order[grouped]
    return candidates[order[np.argsort(-scores[order] / (1 + ranks / ALIKE), kind="stable")[:MAX_TRIED]]]


def _poses(candidates: Array, shape: Shape) -> Array:
    """Nx4x4, in the world."""
    poses = np.tile(np.eye(4), (len(candidates), 1, 1))
    poses[:, :3, :3] = candidates["turn"]
    poses[:, :3, 3] = np.einsum("nij,jn->ni", candidates["turn"], [candidates[axis] for axis in "xyz"])
    return pose_of(shape.box.center, shape.box.axes) @ poses


def _measured(candidates: Array, shape: Shape, settings: WorldSettings) -> Array:
    """Those that still hold once their contacts are measured finely."""
    play = (candidates["opening"] - candidates["width"]) / 2
    for index in range(len(candidates)):
        measure_contact(shape.points, candidates, index, settings.finger_width)
    candidates["opening"] = np.minimum(candidates["width"] + 2 * play, settings.gripper_opening)
    fits = candidates["opening"] >= candidates["width"] + 2 * MIN_PLAY
    return candidates[fits & (candidates["skew"] < STEEPEST) & (candidates["taper"] < STEEPEST)]


def _differ(first: Grasp, second: Grasp) -> bool:
    apart = np.linalg.norm(first.pose[:3, 3] - second.pose[:3, 3])
    cosines = np.abs((first.pose[:3, :3] * second.pose[:3, :3]).sum(axis=0))
    return bool(apart > DISTINCT_PLACE or cosines.min() < DISTINCT_TURN)


@lru_cache(maxsize=4)
def _swept_hand(settings: WorldSettings, step: float) -> tuple[Array, Array]:
    """Nx3 points on the faces of what a finger, centred on x = 0, and the palm pass through on the way in."""
    # A finger's inner face needs no margin, since the grasp's opening has one.
    half = np.array([settings.finger_thickness / 2 + MARGIN / 2, settings.finger_width / 2 + MARGIN])
    finger = box_faces(np.r_[-half, -settings.finger_length - settings.approach], np.r_[half, 0], step)
    half = np.array([settings.palm_length, settings.palm_width]) / 2 + MARGIN
    back = settings.finger_length + settings.palm_height + settings.approach
    return finger, box_faces(np.r_[-half, -back], np.r_[half, MARGIN - settings.finger_length], step)
