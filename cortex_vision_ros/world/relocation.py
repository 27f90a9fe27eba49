"""An object that has gone from one place and appeared in another is one object.

That is so whether someone moved it unseen, or the odometry has drifted since. Until its old place has been seen empty,
the newcomer may be its twin, and both are kept.
"""

import math
from collections import deque

import numpy as np

from cortex_vision_ros.base.images import Array
from cortex_vision_ros.segregation.objects import UNKNOWN
from cortex_vision_ros.world.association import SAME_COLOUR, SAME_SIZE
from cortex_vision_ros.world.tracked_object import TrackedObject

MAX_MISSING = 100  # objects; those that went first are forgotten
SAME_ROUNDNESS = 0.035
MUCH_NEARER = 0.5  # the share of another's distance at which, of two that look alike, the nearer is taken


class Missing:
    """The objects whose places have been seen empty."""

    def __init__(self) -> None:
        self._objects: deque[TrackedObject] = deque(maxlen=MAX_MISSING)

    def add(self, gone: TrackedObject) -> None:
        """One that was seen to move away is not waited for: on a belt, the next is its twin."""
        if gone.is_confirmed and not gone.velocity.is_moving and not gone.is_a_person:
            self._objects.append(gone)

    def move(self, pose: Array) -> None:
        """Into another frame."""
        for gone in self._objects:
            gone.move(pose)

    def found_among(self, present: list[TrackedObject]) -> list[tuple[TrackedObject, TrackedObject]]:
        """Pairs of a missing object and the newcomer that it is. Those are missing no longer."""
        if not self._objects:
            return []
        earliest = min(gone.stamp for gone in self._objects)
        newcomers = [
            each for each in present if each.first_stamp > earliest and each.is_confirmed and not each.last.awaits_name
        ]
        pairs = []
        for newcomer in newcomers:
            gone = _only_match(newcomer, [gone for gone in self._objects if _may_be(gone, newcomer)])
            if gone and _only_match(gone, [each for each in newcomers if _may_be(gone, each)]) is newcomer:
                self._objects.remove(gone)
                pairs.append((gone, newcomer))
        return pairs


def _may_be(gone: TrackedObject, newcomer: TrackedObject) -> bool:
    if newcomer.first_stamp <= gone.stamp or math.dist(gone.colour, newcomer.colour) > SAME_COLOUR:
        return False
    ratios = np.sort(gone.box.size)[1:] / np.sort(newcomer.box.size)[1:]  # it may lie on another side
    if not ((ratios < SAME_SIZE) & (ratios > 1 / SAME_SIZE)).all():
        return False
    if gone.name.category == newcomer.name.category != UNKNOWN:
        return True
    may_share_a_name = gone.name.category == newcomer.name.category or gone.name.is_better_seen_than(newcomer.name)
    return may_share_a_name and abs(_roundness(gone) - _roundness(newcomer)) < SAME_ROUNDNESS


def _roundness(tracked: TrackedObject) -> float:
    """How far its surface lies inside its box, as a share of the sides: about 0.02 for a carton and 0.1 for a ball."""
    return float(np.mean(0.5 - np.abs(tracked.box.local(tracked.points) / tracked.box.size).max(axis=1)))


def _only_match(tracked: TrackedObject, others: list[TrackedObject]) -> TrackedObject | None:
    distances = np.array([np.linalg.norm(other.box.center - tracked.box.center) for other in others])
    order = np.argsort(distances)
    if not others or (len(others) > 1 and distances[order[0]] > MUCH_NEARER * distances[order[1]]):
        return None
    return others[order[0]]
