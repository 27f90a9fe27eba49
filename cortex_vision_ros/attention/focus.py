"""The scan path: what is looked at now and next, under inhibition of return."""

import math
from collections.abc import Collection
from dataclasses import dataclass

from cortex_vision_ros.attention.regions import Fixation
from cortex_vision_ros.motion.egomotion import Movement

# Priorities. Saliency adds 0 to 1, and a fresh visit takes INHIBITION away.
OBJECT, EXPECTED, MOVING, NEW, MATCH, INHIBITION = 3.0, 0.5, 4.0, 5.0, 100.0, 2.5
ONSET = 0.35  # of the motion channel: more draws the eye at once
MISSING_GRACE = 0.2  # seconds for which a focus that flickers out is awaited
MOST_MEMORIES = 500


@dataclass(eq=False)
class _Memory:
    track_id: int  # 0 for a place in the image, which is carried along as the head turns
    x: float
    y: float
    seen: float
    visited: float | None = None
    new: bool = False
    moving: bool = False


class Focus:
    def __init__(self) -> None:
        self._memories: list[_Memory] = []
        self._held: _Memory | None = None
        self._since = self._time = -math.inf

    def forget(self) -> None:
        self._memories, self._held = [], None

    def scan(
        self,
        candidates: list[Fixation],
        now: float,
        movement: Movement,
        dwell: float,
        fading: float,
        expected: Collection[str] = (),
    ) -> list[Fixation]:
        """The candidates in the order in which they will be looked at. The first is the focus."""
        if now < self._time:
            self.forget()
        self._time, watching = now, bool(self._memories)
        for memory in self._memories:
            memory.x, memory.y = movement.carry(memory.x, memory.y)
        near = movement.scale * movement.after.shape[1] / 25
        pairs = [(candidate, self._remember(candidate, now, near, watching)) for candidate in candidates]
        pairs.sort(key=lambda pair: -_priority(pair[0], pair[1], now, fading, expected))
        self._shift(pairs, now, dwell)
        self._memories = [
            m for m in self._memories if now - m.seen < (10 * fading if m.visited is not None or m.track_id else 1)
        ][-MOST_MEMORIES:]
        return [candidate for candidate, _ in sorted(pairs, key=lambda pair: pair[1] is not self._held)]

    def _remember(self, candidate: Fixation, now: float, near: float, watching: bool) -> _Memory:
        def distance(memory: _Memory) -> float:
            return 0 if candidate.track_id else math.hypot(memory.x - candidate.x, memory.y - candidate.y)

        reach = max(near, min(candidate.window[2:]) / 2)
        alike = [m for m in self._memories if m.track_id == candidate.track_id and distance(m) < reach]
        if not alike:
            self._memories.append(_Memory(candidate.track_id, 0, 0, now, new=watching and candidate.track_id > 0))
        memory = min(alike, key=distance, default=self._memories[-1])
        memory.new |= candidate.motion > ONSET and not memory.moving
        memory.moving = candidate.motion > (ONSET / 4 if memory.moving else ONSET)
        memory.x, memory.y, memory.seen = candidate.x, candidate.y, now
        return memory

    def _shift(self, pairs: list[tuple[Fixation, _Memory]], now: float, dwell: float) -> None:
        if not pairs:
            return
        best, memory = pairs[0]
        held = next((candidate for candidate, m in pairs if m is self._held), None)
        if held and held.match:
            stays = True
        elif best.match or not self._held:
            stays = False
        elif held is None:
            stays = now - self._held.seen < MISSING_GRACE
        else:
            # Something new cuts a look short, but not to nothing, or a noisy scene would jerk the head about.
            stays = now - self._since < (dwell / 5 if memory.new else dwell)
        if not stays:
            self._held, self._since = memory, now
        if self._held:
            self._held.visited, self._held.new = now, False


def _priority(candidate: Fixation, memory: _Memory, now: float, fading: float, expected: Collection[str]) -> float:
    priority = candidate.saliency + MOVING * candidate.motion + NEW * memory.new + MATCH * bool(candidate.match)
    if candidate.proto_object:
        priority += OBJECT * candidate.proto_object.confidence + EXPECTED * (
            candidate.proto_object.category in expected
        )
    if memory.visited is None:
        return priority + 1
    # Objects go on gaining for as long as they wait, so that none is passed over for ever.
    waited = (now - memory.visited) / fading
    return priority - INHIBITION * math.exp(-waited) + (min(waited, 3) / 3 if candidate.track_id else 0)
