"""What the looks at one track add up to, and when it is worth another."""

import math
from collections.abc import Collection
from dataclasses import dataclass, field

from cortex_vision_ros.recognition.recogniser import ranked
from cortex_vision_ros.segregation.objects import UNKNOWN, ProtoObject, Ranking

FIRST_WAIT = 1.0  # seconds between looks at one object, which double
LONGEST_WAIT = 8.0
WAIT_AFTER_CHANGE = 0.3
CHANGED_AREA = 1.5  # the ratio by which its window has then grown or shrunk
MOST_LOOKS_AVERAGED = 4
HYPOTHESES = 3
FAINTEST = 0.02


@dataclass
class Belief:
    """Times are seconds."""

    seen: float
    looked: float = -math.inf
    looks: int = 0
    area: float = 1.0  # of its window at the last look, in pixels
    probabilities: dict[str, float] = field(default_factory=dict)

    def is_due(self, found: ProtoObject, now: float) -> bool:
        if self._has_changed(found):
            return now - self.looked >= WAIT_AFTER_CHANGE
        doublings = min(self.looks - 1, 9)
        return now - self.looked >= min(FIRST_WAIT * 2**doublings, LONGEST_WAIT)

    def add(self, probabilities: dict[str, float], found: ProtoObject, now: float) -> None:
        if self._has_changed(found):
            self.looks = min(self.looks, 1)
        self.looks += 1
        share = 1 / min(self.looks, MOST_LOOKS_AVERAGED)
        self.probabilities = {
            name: (1 - share) * self.probabilities.get(name, 0) + share * probabilities.get(name, 0)
            for name in self.probabilities | probabilities
        }
        self.looked = now
        self.area = max(_area(found), 1)

    def ranking(self, expected: Collection[str], threshold: float) -> Ranking:
        """`unknown` has the score 0 until the first look."""
        if not self.looks:
            return ((UNKNOWN, 0.0),)
        likely = {name: chance for name, chance in self.probabilities.items() if chance > FAINTEST}
        ranking = ranked(likely, expected)[:HYPOTHESES]
        best = ranking[0][1] if ranking else 0.0
        if ranking and best >= threshold:
            return ranking
        return ((UNKNOWN, 1 - best),)

    def _has_changed(self, found: ProtoObject) -> bool:
        return not 1 / CHANGED_AREA < _area(found) / self.area < CHANGED_AREA


def _area(found: ProtoObject) -> int:
    _, _, width, height = found.window
    return width * height
