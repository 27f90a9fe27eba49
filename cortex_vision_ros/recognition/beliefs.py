"""What the looks at one track add up to, and when it is worth another."""

import math
from collections.abc import Collection
from concurrent.futures import Future
from dataclasses import dataclass, field

import cv2
import numpy as np

from cortex_vision_ros.base.images import Array
from cortex_vision_ros.recognition.lexicon import Sighting
from cortex_vision_ros.recognition.recogniser import ranked, with_words
from cortex_vision_ros.segregation.objects import PEOPLE, UNKNOWN, ProtoObject, Ranking

FIRST_WAIT = 1.0  # seconds between quick looks at one object, which double
LONGEST_WAIT = 8.0
WAIT_AFTER_CHANGE = 0.3
FIRST_CAREFUL_WAIT = 0.5  # before a changed view gets another careful look; this doubles too
LONGEST_CAREFUL_WAIT = 2.0
CHANGED_AREA = 1.5  # the ratio by which its window has then grown or shrunk
CHANGED_SHADE = 20  # or the grey levels by which the cells of its thumbnail differ, on average
THUMBNAIL = (4, 4)
MOST_LOOKS_AVERAGED = 4
HYPOTHESES = 3
FAINTEST = 0.02
PERSON_SUSPECTED = 1 / 3  # the chance from which it is called one, whatever else it may be and whatever the threshold


@dataclass
class QuickLooks:
    """For what was taught. Times are seconds."""

    looked: float = -math.inf
    count: int = 0
    area: int = 1  # of its window at the last look, in pixels
    probabilities: dict[str, float] = field(default_factory=dict)

    def is_due(self, proto_object: ProtoObject, now: float) -> bool:
        if _has_resized(proto_object, self.area):
            return now - self.looked >= WAIT_AFTER_CHANGE
        return now - self.looked >= _doubled(FIRST_WAIT, self.count, LONGEST_WAIT)

    def add(self, probabilities: dict[str, float], proto_object: ProtoObject, now: float) -> None:
        if _has_resized(proto_object, self.area):
            self.count = min(self.count, 1)
        self.count += 1
        share = 1 / min(self.count, MOST_LOOKS_AVERAGED)
        self.probabilities = {
            name: (1 - share) * self.probabilities.get(name, 0) + share * probabilities.get(name, 0)
            for name in self.probabilities | probabilities
        }
        self.looked = now
        self.area = _area(proto_object)


@dataclass
class CarefulLooks:
    """For words and phrases: once, and again when the view has changed. Times are seconds."""

    asked: float = -math.inf
    count: int = 0
    area: int = 1
    thumbnail: Array | None = None
    pending: Future[Sighting] | None = None
    sighting: Sighting | None = None

    def has_changed(self, proto_object: ProtoObject, image: Array, now: float) -> bool:
        """Whether it has had its first look, and is now worth another."""
        if self.pending or self.sighting is None:
            return False
        if self.thumbnail is None:
            return True
        if now - self.asked < _doubled(FIRST_CAREFUL_WAIT, self.count, LONGEST_CAREFUL_WAIT):
            return False
        if _has_resized(proto_object, self.area):
            return True
        return bool(np.abs(_thumbnail(proto_object, image) - self.thumbnail).mean() > CHANGED_SHADE)

    def ask(self, job: Future[Sighting], proto_object: ProtoObject, image: Array, now: float) -> None:
        self.pending = job
        self.asked = now
        self.count += 1
        self.area = _area(proto_object)
        self.thumbnail = _thumbnail(proto_object, image)

    def collect(self) -> None:
        if self.pending and self.pending.done():
            finished = self.pending
            self.pending = None
            self.sighting = finished.result()

    def withdraw(self) -> None:
        """A look that has not begun is given up, and is due again."""
        if self.pending and self.pending.cancel():
            self.pending = None
            self.thumbnail = None


@dataclass
class Belief:
    seen: float  # seconds
    quick: QuickLooks = field(default_factory=QuickLooks)
    careful: CarefulLooks = field(default_factory=CarefulLooks)

    def ranking(self, expected: Collection[str], threshold: float, with_its_words: bool, is_settled: bool) -> Ranking:
        """`unknown` has the score 0 until it `is_settled`, with every look had that could name it."""
        taught = self.quick.probabilities
        sighting = self.careful.sighting
        probabilities = with_words(taught, sighting.words) if sighting and with_its_words and is_settled else taught
        likely = {name: chance for name, chance in probabilities.items() if chance > FAINTEST}
        ranking = ranked(likely, expected)
        if sum(likely.get(name, 0) for name in PEOPLE) >= PERSON_SUSPECTED:
            return tuple(sorted(ranking, key=lambda hypothesis: hypothesis[0] not in PEOPLE))[:HYPOTHESES]
        best = ranking[0][1] if ranking else 0.0
        if ranking and best >= threshold:
            return ranking[:HYPOTHESES]
        return ((UNKNOWN, 1 - best if is_settled else 0.0),)


def _doubled(first_wait: float, looks: int, longest_wait: float) -> float:
    return min(first_wait * 2.0 ** min(looks - 1, 9), longest_wait)


def _has_resized(proto_object: ProtoObject, area: int) -> bool:
    return not 1 / CHANGED_AREA < _area(proto_object) / area < CHANGED_AREA


def _area(proto_object: ProtoObject) -> int:
    _, _, width, height = proto_object.window
    return max(width * height, 1)


def _thumbnail(proto_object: ProtoObject, image: Array) -> Array:
    window = image[proto_object.region]
    step = max(min(window.shape[:2]) // 16, 1)
    cells = cv2.resize(window[::step, ::step], THUMBNAIL, interpolation=cv2.INTER_AREA)
    return np.atleast_3d(cells).astype(np.float32)
