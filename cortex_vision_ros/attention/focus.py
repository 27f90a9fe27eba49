"""The scan path: what is looked at now and next, under inhibition of return."""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass

from cortex_vision_ros.attention.regions import Fixation
from cortex_vision_ros.motion.egomotion import Movement

# Priorities, to which saliency adds 0 to 1.
EXPECTED = 0.5
UNVISITED = 1.0
CURIOUS = 2.0
OBJECT = 3.0
MOVING = 4.0
NEW = 5.0
MATCH = 100.0
INHIBITION = 2.5  # taken away by a fresh visit

ONSET = 0.35  # of the motion channel: more draws the eye at once
SAME_PLACE = 25  # places are one that are nearer than the image's width over this
MISSING_GRACE = 0.2  # seconds for which a focus that flickers out is awaited
MOST_MEMORIES = 500


@dataclass(eq=False)
class _Memory:
    track_id: int  # 0 for a place in the image, which is carried along as the head turns
    x: float
    y: float
    seen: float  # seconds, as is the next
    visited: float | None = None
    new: bool = False
    moving: bool = False

    def has_faded(self, now: float, fading: float) -> bool:
        worth_keeping = self.visited is not None or self.track_id != 0
        lifetime = 10 * fading if worth_keeping else 1
        return now - self.seen >= lifetime


class Focus:
    def __init__(self) -> None:
        self._memories: list[_Memory] = []
        self._held: _Memory | None = None
        self._held_since = -math.inf

    def forget(self) -> None:
        self._memories = []
        self._held = None

    def scan(
        self,
        candidates: list[Fixation],
        now: float,
        movement: Movement,
        dwell: float,
        fading: float,
        expected: Collection[str],
        curiosity: Mapping[int, float],
    ) -> list[Fixation]:
        """The candidates in the order in which they will be looked at. The first is the focus.

        The focus rests for `dwell` seconds, and inhibition fades over `fading`. `expected` categories are favoured,
        and tracks by their `curiosity`, 0 to 1.
        """
        was_watching = bool(self._memories)
        for memory in self._memories:
            memory.x, memory.y = movement.warp_point(memory.x, memory.y)

        same_place = movement.scale * movement.after.shape[1] / SAME_PLACE
        memory_of = {candidate: self._remember(candidate, now, same_place, was_watching) for candidate in candidates}
        priorities = {
            candidate: _priority(candidate, memory, now, fading, expected)
            + CURIOUS * curiosity.get(candidate.track_id, 0)
            for candidate, memory in memory_of.items()
        }
        path = sorted(candidates, key=lambda candidate: -priorities[candidate])
        if path:
            if not self._stays(path, memory_of, now, dwell):
                self._held = memory_of[path[0]]
                self._held_since = now
            if self._held is not None:
                self._held.visited = now
                self._held.new = False

        self._memories = [memory for memory in self._memories if not memory.has_faded(now, fading)]
        if len(self._memories) > MOST_MEMORIES:
            self._memories = sorted(self._memories, key=lambda memory: memory.seen)[-MOST_MEMORIES:]
        return sorted(path, key=lambda candidate: memory_of[candidate] is not self._held)

    def _remember(self, candidate: Fixation, now: float, same_place: float, was_watching: bool) -> _Memory:
        """The memory of this object or place, brought up to date."""

        def distance(memory: _Memory) -> float:
            return 0 if candidate.track_id else math.hypot(memory.x - candidate.x, memory.y - candidate.y)

        _, _, width, height = candidate.window
        reach = max(same_place, min(width, height) / 2)
        alike = [
            memory for memory in self._memories if memory.track_id == candidate.track_id and distance(memory) < reach
        ]
        if alike:
            memory = min(alike, key=distance)
        else:
            has_appeared = was_watching and candidate.track_id > 0
            memory = _Memory(candidate.track_id, candidate.x, candidate.y, now, new=has_appeared)
            self._memories.append(memory)

        if candidate.motion > ONSET and not memory.moving:
            memory.new = True
        memory.moving = candidate.motion > (ONSET / 4 if memory.moving else ONSET)
        memory.x = candidate.x
        memory.y = candidate.y
        memory.seen = now
        return memory

    def _stays(self, path: list[Fixation], memory_of: dict[Fixation, _Memory], now: float, dwell: float) -> bool:
        """Whether the focus stays where it is, rather than go to the first of the path."""
        if self._held is None:
            return False
        best = path[0]
        held = next((candidate for candidate in path if memory_of[candidate] is self._held), None)
        if held is not None and held.match:
            return True
        if best.match:
            return False
        if held is None:
            return now - self._held.seen < MISSING_GRACE
        # Something new cuts a look short, but not to nothing, or a noisy scene would jerk the head about.
        rest = dwell / 5 if memory_of[best].new else dwell
        return now - self._held_since < rest


def _priority(candidate: Fixation, memory: _Memory, now: float, fading: float, expected: Collection[str]) -> float:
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

    waited = (now - memory.visited) / fading
    priority -= INHIBITION * math.exp(-waited)
    if candidate.track_id:  # objects go on gaining as they wait, so that none is passed over for ever
        priority += UNVISITED * min(waited, 3) / 3
    return priority
