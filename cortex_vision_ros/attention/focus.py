"""The scan path: what is looked at now and next, under inhibition of return."""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass

from cortex_vision_ros.attention.regions import Fixation
from cortex_vision_ros.motion.egomotion import Movement

# Terms of a candidate's priority, to which its saliency adds 0 to 1. They are an order of precedence, and not fitted.
EXPECTED = 0.5  # its category is expected in this scene
UNVISITED = 1.0
CURIOUS = 2.0  # times the world's curiosity about it
OBJECT = 3.0  # times its confidence
MOVING = 4.0  # times its motion
NEW = 5.0  # it has just appeared, or begun to move
MATCH = 100.0  # it matches `look_for`, which outranks all the rest together
INHIBITION = 2.5  # subtracted just after a visit

MOTION_ONSET = 0.35  # of the motion channel, 0 to 1: more draws the focus at once
MOTION_END = MOTION_ONSET / 4  # less, and it has stopped
SAME_PLACE = 0.04  # of the image's width: nearer places are one
MISSING_GRACE_S = 0.2  # for which the focus waits for a candidate that has vanished
MAX_MEMORIES = 500


@dataclass(eq=False)
class _Memory:
    track_id: int  # 0 for a place in the image, which moves with the camera
    x: float
    y: float
    seen: float  # seconds, as is the next
    visited: float | None = None
    new: bool = False
    moving: bool = False

    def has_faded(self, now: float, inhibition_s: float) -> bool:
        worth_keeping = self.visited is not None or self.track_id != 0
        lifetime_s = 10 * inhibition_s if worth_keeping else 1
        return now - self.seen >= lifetime_s


class Focus:
    def __init__(self) -> None:
        self._memories: list[_Memory] = []
        self._focused: _Memory | None = None
        self._focused_since = -math.inf

    def forget(self) -> None:
        self._memories = []
        self._focused = None

    def scan(
        self,
        candidates: list[Fixation],
        now: float,
        movement: Movement,
        dwell_s: float,
        inhibition_s: float,
        expected: Collection[str],
        curiosity: Mapping[int, float],
    ) -> list[Fixation]:
        """The candidates in the order in which they will be looked at. The first is the focus.

        The focus rests for `dwell_s`, and inhibition fades over `inhibition_s`. `expected` categories are favoured,
        and tracks by their `curiosity`, 0 to 1.
        """
        had_memories = bool(self._memories)
        for memory in self._memories:
            memory.x, memory.y = movement.warp_point(memory.x, memory.y)

        same_place_px = movement.scale * movement.after.shape[1] * SAME_PLACE
        memory_of = {candidate: self._remember(candidate, now, same_place_px, had_memories) for candidate in candidates}
        priorities = {}
        for candidate, memory in memory_of.items():
            priorities[candidate] = _priority(candidate, memory, now, inhibition_s, expected)
            priorities[candidate] += CURIOUS * curiosity.get(candidate.track_id, 0)
        path = sorted(candidates, key=lambda candidate: -priorities[candidate])
        if path:
            if not self._stays(path, memory_of, now, dwell_s):
                self._focused = memory_of[path[0]]
                self._focused_since = now
            if self._focused is not None:
                self._focused.visited = now
                self._focused.new = False

        self._memories = [memory for memory in self._memories if not memory.has_faded(now, inhibition_s)]
        if len(self._memories) > MAX_MEMORIES:
            self._memories = sorted(self._memories, key=lambda memory: memory.seen)[-MAX_MEMORIES:]
        return sorted(path, key=lambda candidate: memory_of[candidate] is not self._focused)

    def _remember(self, candidate: Fixation, now: float, same_place_px: float, had_memories: bool) -> _Memory:
        """The memory of this object or place, brought up to date."""

        def distance(memory: _Memory) -> float:
            if candidate.track_id:  # an object is known by its id, wherever it is
                return 0
            return math.hypot(memory.x - candidate.x, memory.y - candidate.y)

        _, _, width, height = candidate.window
        reach = max(same_place_px, min(width, height) / 2)
        nearby = [
            memory for memory in self._memories if memory.track_id == candidate.track_id and distance(memory) < reach
        ]
        if nearby:
            memory = min(nearby, key=distance)
        else:
            has_appeared = had_memories and candidate.track_id > 0
            memory = _Memory(candidate.track_id, candidate.x, candidate.y, now, new=has_appeared)
            self._memories.append(memory)

        if candidate.motion > MOTION_ONSET and not memory.moving:
            memory.new = True
        memory.moving = candidate.motion > (MOTION_END if memory.moving else MOTION_ONSET)
        memory.x = candidate.x
        memory.y = candidate.y
        memory.seen = now
        return memory

    def _stays(self, path: list[Fixation], memory_of: dict[Fixation, _Memory], now: float, dwell_s: float) -> bool:
        """Whether the focus stays where it is, rather than go to the first of the path."""
        if self._focused is None:
            return False
        best = path[0]
        focused = next((candidate for candidate in path if memory_of[candidate] is self._focused), None)
        if focused is not None and focused.match:
            return True
        if best.match:
            return False
        if focused is None:
            return now - self._focused.seen < MISSING_GRACE_S
        # Something new cuts a fixation short, but not to nothing, or a noisy scene would jerk the head about.
        rest = dwell_s / 5 if memory_of[best].new else dwell_s
        return now - self._focused_since < rest


def _priority(
    candidate: Fixation, memory: _Memory, now: float, inhibition_s: float, expected: Collection[str]
) -> float:
    priority = candidate.saliency + MOVING * candidate.motion
    if memory.new:
        priority += NEW
    if candidate.match:
        priority += MATCH
    if candidate.proto_object:
        priority += OBJECT * candidate.proto_object.confidence
        if candidate.proto_object.category in expected:
            priority += EXPECTED
    if memory.visited is None:
        return priority + UNVISITED

    waited = (now - memory.visited) / inhibition_s
    priority -= INHIBITION * math.exp(-waited)
    if candidate.track_id:  # objects go on gaining as they wait, so that none is passed over for ever
        priority += UNVISITED * min(waited, 3) / 3
    return priority
