"""Keeping the hand away from people, and from what may be a part of one."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from cortex_vision_ros.base.geometry import Box
from cortex_vision_ros.grasping import reasons
from cortex_vision_ros.grasping.reasons import Reason, in_mm
from cortex_vision_ros.segregation.objects import PEOPLE
from cortex_vision_ros.world.limbs import FOREARM, arms_in
from cortex_vision_ros.world.objects import WorldObject
from cortex_vision_ros.world.occupancy import KeyFrame
from cortex_vision_ros.world.stage import World

LIKELY = 0.5  # the probability of a person from which the whole distance is kept
SURE = 0.9
DOUBTFUL_DISTANCE = 0.015  # metres kept from what only may be one, or one odd scrap would stop a whole heap
SMALLEST_HAND = (0.06, 0.08)  # metres of width and length: a small fist
LATTICE = np.array(list(np.ndindex(5, 5, 5))) / 4 - 0.5  # of a box's size


class People:
    """Those of one world. The hand keeps `distance` metres from them."""

    def __init__(self, world: World, distance: float) -> None:
        self._world = world
        self._distance = distance
        self._arms_by_frame: dict[KeyFrame, dict[int, Box]] = {}
        self._in_view = [thing for thing in world.objects if thing.last_seen_stamp == world.stamp and not thing.is_held]
        # One who has long been out of sight is not there still, and that space counts as not seen anyway.
        self._recent = [thing for thing in world.objects if thing.last_seen >= world.map.empty_since]

    @cached_property
    def keep_out(self) -> list[Box]:
        """The boxes that the hand may not enter."""
        doubtful = [thing.box for thing in self._recent if thing.is_a_person]
        margins = [(self._boxes, self._distance), (doubtful, min(DOUBTFUL_DISTANCE, self._distance))]
        return [replace(box, size=box.size + 2 * margin) for boxes, margin in margins for box in boxes]

    def why_not_touch(self, thing: WorldObject) -> Reason | None:
        """An object near a person may be held by them, or be a part of them."""
        if thing.is_a_person or any(box.holds(thing.center) for box in self._boxes):
            return Reason(reasons.PERSON, "it may be a person, or a hand")
        if reason := _if_an_arm_ends_in_it(thing, self._arms):
            return reason
        if (gap := _least_gap(thing, self._boxes)) < self._distance:
            return Reason(
                reasons.NEAR_PERSON, f"a person is {in_mm(gap)} from it; the hand keeps {in_mm(self._distance)} away"
            )
        unnamed = [
            other.box
            for other in self._in_view
            if other is not thing and other.awaits_name and _is_as_large_as_a_hand(other)
        ]
        if (gap := _least_gap(thing, unnamed)) < self._distance:
            return Reason(
                reasons.UNDECIDED, f"something {in_mm(gap)} from it has not been named yet, and may be a hand"
            )
        return None

    def why_a_hand_in(self, frame: KeyFrame, thing: WorldObject) -> Reason | None:
        """By an earlier view, for an object that the latest does not show whole."""
        return None if frame is self._world.map.latest else _if_an_arm_ends_in_it(thing, self._arms_in(frame))

    @property
    def _arms(self) -> dict[int, Box]:
        latest = self._world.map.latest
        return self._arms_in(latest) if latest else {}

    def _arms_in(self, frame: KeyFrame) -> dict[int, Box]:
        if frame not in self._arms_by_frame:
            self._arms_by_frame[frame] = self._find_arms(frame)
        return self._arms_by_frame[frame]

    def _find_arms(self, frame: KeyFrame) -> dict[int, Box]:
        shown = [thing for thing in self._world.objects if thing.track_id in frame.track_ids]
        bearing = [thing.rests_on for thing in shown if thing.rests_on and thing.size.max() < FOREARM]
        supports = [*self._world.supports[:1], *bearing]  # any other may be an arm's own top
        return arms_in(frame, {thing.track_id: thing.box for thing in shown}, supports) if shown else {}

    @cached_property
    def _boxes(self) -> list[Box]:
        """Of what is likely a person, or a part of one."""
        people = [thing.box for thing in self._recent if _is_likely_a_person(thing) or thing.track_id in self._arms]
        return [*people, *self._arms.values()]


def _is_likely_a_person(thing: WorldObject) -> bool:
    """The model takes many a small dark scrap for a hand, so of those it must be sure."""
    chance = sum(score for name, score in thing.ranking if name.casefold() in PEOPLE)
    return thing.is_a_face or max(chance, thing.like_a_hand) >= (LIKELY if _is_as_large_as_a_hand(thing) else SURE)


def _is_as_large_as_a_hand(thing: WorldObject) -> bool:
    return bool((np.sort(thing.size)[1:] >= SMALLEST_HAND).all())


def _if_an_arm_ends_in_it(thing: WorldObject, arms: dict[int, Box]) -> Reason | None:
    if thing.track_id not in arms:
        return None
    thickness = in_mm(arms[thing.track_id].size[1])
    return Reason(reasons.PERSON, f"it may be a hand: something like an arm, {thickness} thick, ends in it")


def _least_gap(thing: WorldObject, boxes: list[Box]) -> float:
    if not boxes:
        return np.inf
    points = thing.center + (LATTICE * thing.size) @ thing.axes.T
    return min(float(box.distance_to(points).min()) for box in boxes)
