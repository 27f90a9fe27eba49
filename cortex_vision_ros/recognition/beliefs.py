"""What is known of one track's name, and when to ask a model about it again.

Two sources add up. The taught recogniser is quick, so it is run again and again, ever less often, and its answers are
averaged. Naming, by the image encoder, is slow, so it is repeated only when the object's size or shading has changed.
"""

import math
from collections.abc import Collection
from concurrent.futures import Future
from dataclasses import dataclass, field

import cv2
import numpy as np

from cortex_vision_ros.base.images import Array
from cortex_vision_ros.recognition.lexicon import NamingResult
from cortex_vision_ros.recognition.recogniser import ranked, with_words
from cortex_vision_ros.segregation.objects import LIKE_A_HAND, PEOPLE, UNKNOWN, ProtoObject, Ranking

# The wait between two runs on one object starts at the first figure, and doubles up to the second.
FIRST_TAUGHT_WAIT_S = 1.0
LONGEST_TAUGHT_WAIT_S = 8.0
FIRST_NAMING_WAIT_S = 0.5
LONGEST_NAMING_WAIT_S = 2.0
RESIZED_TAUGHT_WAIT_S = 0.3  # in place of those, once the object has changed size

# An object has changed when its window's area has, by this factor, or its thumbnail, by these grey levels on average.
CHANGED_AREA_RATIO = 1.5
CHANGED_GREY_LEVELS = 20
THUMBNAIL_CELLS = (4, 4)

MAX_ANSWERS_AVERAGED = 4  # so the newest has at least a quarter of the weight
MAX_HYPOTHESES = 3  # published for each object
MIN_PROBABILITY = 0.02  # of a name that is published
MIN_PERSON_PROBABILITY = 1 / 3  # from which it is called a person or a hand, whatever the threshold


@dataclass
class TaughtState:
    """The taught recogniser's answers for one track."""

    last_s: float = -math.inf
    count: int = 0
    area_px: int = 1  # of its window at the last answer
    probabilities: dict[str, float] = field(default_factory=dict)

    def is_due(self, proto_object: ProtoObject, now_s: float) -> bool:
        elapsed_s = now_s - self.last_s
        if _has_resized(proto_object, self.area_px):
            return elapsed_s >= RESIZED_TAUGHT_WAIT_S
        return elapsed_s >= _backoff_s(FIRST_TAUGHT_WAIT_S, self.count, LONGEST_TAUGHT_WAIT_S)

    def add(self, probabilities: dict[str, float], proto_object: ProtoObject, now_s: float) -> None:
        if _has_resized(proto_object, self.area_px):
            self.count = min(self.count, 1)
        self.count += 1
        weight = 1 / min(self.count, MAX_ANSWERS_AVERAGED)
        self.probabilities = {
            name: (1 - weight) * self.probabilities.get(name, 0) + weight * probabilities.get(name, 0)
            for name in self.probabilities | probabilities
        }
        self.last_s = now_s
        self.area_px = _area(proto_object)


@dataclass
class NamingState:
    """The image encoder's work on one track."""

    last_s: float = -math.inf
    count: int = 0
    area_px: int = 1  # of its window at the last request
    thumbnail: Array | None = None  # at the last request; None if that was cancelled
    pending: Future[NamingResult] | None = None
    result: NamingResult | None = None
    other_pieces: tuple[int, ...] = ()  # the tracks that were looked at with it, until they have had its result

    @property
    def is_new(self) -> bool:
        return self.result is None and self.pending is None

    def has_changed(self, proto_object: ProtoObject, image: Array, now_s: float) -> bool:
        """Whether it has been named, and is worth naming again."""
        if self.pending or self.result is None:
            return False
        if self.thumbnail is None:
            return True
        if now_s - self.last_s < _backoff_s(FIRST_NAMING_WAIT_S, self.count, LONGEST_NAMING_WAIT_S):
            return False
        if _has_resized(proto_object, self.area_px):
            return True
        difference = np.abs(_thumbnail(proto_object, image) - self.thumbnail).mean()
        return bool(difference > CHANGED_GREY_LEVELS)

    def start(self, job: Future[NamingResult], proto_object: ProtoObject, image: Array, now_s: float) -> None:
        self.pending = job
        self.last_s = now_s
        self.count += 1
        self.area_px = _area(proto_object)
        self.thumbnail = _thumbnail(proto_object, image)

    def collect(self) -> None:
        if self.pending and self.pending.done():
            finished = self.pending
            self.pending = None
            self.result = finished.result()

    def cancel(self) -> None:
        """A job that has not begun is given up, and is due again."""
        if self.pending and self.pending.cancel():
            self.pending = None
            self.thumbnail = None


@dataclass
class Belief:
    last_seen_s: float
    taught: TaughtState = field(default_factory=TaughtState)
    naming: NamingState = field(default_factory=NamingState)

    def ranking(
        self, expected: Collection[str], threshold: float, use_words: bool, is_settled: bool, like_a_hand: float
    ) -> Ranking:
        """`unknown` has the score 0 until it `is_settled`: until every model that could name it has answered.

        What has the shape of a hand is called one at once, whatever it wears.
        """
        probabilities = self.taught.probabilities
        if self.naming.result and use_words and is_settled:
            probabilities = with_words(probabilities, self.naming.result.words)
        if use_words and like_a_hand >= LIKE_A_HAND:
            probabilities = {name: (1 - like_a_hand) * probability for name, probability in probabilities.items()}
            probabilities["hand"] = probabilities.get("hand", 0) + like_a_hand
        likely = {name: probability for name, probability in probabilities.items() if probability > MIN_PROBABILITY}
        ranking = ranked(likely, expected)
        if sum(likely.get(name, 0) for name in PEOPLE) >= MIN_PERSON_PROBABILITY:
            people_first = sorted(ranking, key=lambda hypothesis: hypothesis[0] not in PEOPLE)
            return tuple(people_first[:MAX_HYPOTHESES])
        best = ranking[0][1] if ranking else 0.0
        if ranking and best >= threshold:
            return ranking[:MAX_HYPOTHESES]
        if is_settled:
            return ((UNKNOWN, 1 - best),)
        return ((UNKNOWN, 0.0),)


def _backoff_s(first_wait_s: float, count: int, longest_wait_s: float) -> float:
    doublings = min(count - 1, 9)  # or a long run would overflow
    return min(first_wait_s * 2.0**doublings, longest_wait_s)


def _has_resized(proto_object: ProtoObject, area: int) -> bool:
    return not 1 / CHANGED_AREA_RATIO < _area(proto_object) / area < CHANGED_AREA_RATIO


def _area(proto_object: ProtoObject) -> int:
    _, _, width, height = proto_object.window
    return max(width * height, 1)


def _thumbnail(proto_object: ProtoObject, image: Array) -> Array:
    window = image[proto_object.region]
    step = max(min(window.shape[:2]) // 16, 1)
    cells = cv2.resize(window[::step, ::step], THUMBNAIL_CELLS, interpolation=cv2.INTER_AREA)
    return np.atleast_3d(cells).astype(np.float32)
