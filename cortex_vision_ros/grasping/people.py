"""Keeping the hand away from people, and from what may yet prove to be one."""

from dataclasses import replace

import numpy as np

from cortex_vision_ros.base.geometry import Box
from cortex_vision_ros.grasping import reasons
from cortex_vision_ros.grasping.reasons import Reason, in_mm
from cortex_vision_ros.world.objects import WorldObject
from cortex_vision_ros.world.stage import World

LATTICE = np.array(list(np.ndindex(5, 5, 5))) / 4 - 0.5  # of a box's size


def keep_out_of(world: World, distance: float) -> list[Box]:
    """The boxes that a hand may not enter, if it is to stay `distance` metres from people."""
    return [replace(thing.box, size=thing.size + 2 * distance) for thing in _people_in(world)]


def _people_in(world: World) -> list[WorldObject]:
    """One that has long been out of sight is not where it was, and the space there counts as not seen anyway."""
    return [thing for thing in world.objects if thing.is_a_person and thing.last_seen >= world.map.empty_since]


def why_too_near(thing: WorldObject, world: World, distance: float) -> Reason | None:
    """An object within `distance` metres of a person may be held by them, or be a part of them."""
    points = thing.center + (LATTICE * thing.size) @ thing.axes.T
    unnamed = [other for other in world.objects if other.awaits_name and other.last_seen_stamp == world.stamp]
    for other in _people_in(world) + unnamed:
        gap = float(other.box.distance_to(points).min())
        if gap < distance and other.is_a_person:
            return Reason(
                reasons.NEAR_PERSON, f"a person is {in_mm(gap)} from it; the hand keeps {in_mm(distance)} away"
            )
        if gap < distance:
            return Reason(reasons.UNDECIDED, f"something {in_mm(gap)} from it has not been named yet")
    return None
