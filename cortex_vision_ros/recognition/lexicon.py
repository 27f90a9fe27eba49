"""Naming an object with nothing taught, by the built-in words or by the user's own."""

from dataclasses import dataclass, field

import numpy as np

from cortex_vision_ros.base.images import Array
from cortex_vision_ros.networks.encoder import blank_vector, cached_vectors, load_encoder
from cortex_vision_ros.recognition.appearance import appearance_of
from cortex_vision_ros.recognition.everyday import WORDS
from cortex_vision_ros.recognition.matching import NAME_LOG_ODDS_PER_COSINE, Judged, load_matcher
from cortex_vision_ros.recognition.probabilities import logistic, softmax
from cortex_vision_ros.segregation.objects import PEOPLE
from cortex_vision_ros.teaching.views import ObjectView, unit

SAME_OBJECT_COSINE = 0.8  # from which two vectors of one track are averaged
SURE_NAME = 0.8  # the probability from which one look is enough
LARGEST_SCRAP_M = 0.12
LIKELY_A_PERSON = 0.5
MAYBE_A_PERSON = 0.015  # the probability from which it is worth another look


@dataclass(frozen=True, eq=False)
class NamingResult:
    words: dict[str, float]  # the names' probabilities; what they leave of 1 is the chance of none
    vector: Array  # the image tower's, of unit length
    appearance: Array = field(default_factory=lambda: np.empty(0, np.float16))

    @property
    def people(self) -> float:
        """The probability of a person or a hand."""
        return sum(self.words.get(word, 0.0) for word in PEOPLE)

    @property
    def is_a_person(self) -> bool:
        return self.people >= LIKELY_A_PERSON


def names_for(own_words: tuple[str, ...]) -> list[str]:
    """The user's words, or with none the built-in ones."""
    if not own_words:
        return WORDS
    return list(dict.fromkeys([*own_words, *PEOPLE]))


class Lexicon:
    """Raises a WeightsMissingError if its model cannot run. Nothing stands in, since nothing else knows a hand."""

    def __init__(self, own_words: tuple[str, ...] = ()) -> None:
        self._encoder = load_encoder()
        self._blank = blank_vector()
        self._matcher = load_matcher()
        self._own_words = [word for word in own_words if word not in PEOPLE]
        self._has_own_words = bool(own_words)
        if self._own_words:
            self._own_vectors = cached_vectors(tuple(self._own_words))

    def name(
        self, view: ObjectView, earlier: NamingResult | None = None, whole: ObjectView | None = None
    ) -> NamingResult:
        """`earlier` is the last result for the same track. `whole` shows the object with others that may be pieces of
        the same thing. If that is a person or a hand, so is the object.
        """
        vector = self._vector_of(view)
        if earlier and earlier.vector @ vector > SAME_OBJECT_COSINE:
            vector = unit(vector + earlier.vector / 2)
        result = self._result_of(vector, view)
        if result.is_a_person:
            return result
        second = result if whole is None else self._result_of(self._vector_of(whole), whole)
        if MAYBE_A_PERSON <= second.people < LIKELY_A_PERSON:  # a hand that points at the robot is upside down
            turned = _upside_down(whole or view)
            second = self._result_of(self._vector_of(turned), turned)
        return second if second.is_a_person else result

    def _vector_of(self, view: ObjectView) -> Array:
        vector = self._encoder.encode(view)
        return unit(vector + self._encoder.encode(view, alone=False)) if self._is_unsure(vector, view) else vector

    def _is_unsure(self, vector: Array, view: ObjectView) -> bool:
        """Whether to look at the object in its surroundings too. Alone, many a small dark scrap looks like a hand."""
        if view.mask is None:
            return False
        judged = self._matcher.judge(appearance_of(vector, self._blank, view)[None])
        if sum(judged.word(word).item() for word in PEOPLE) >= MAYBE_A_PERSON:
            return 0 < (view.length or 0) < LARGEST_SCRAP_M
        return bool(judged.words.max() < SURE_NAME)

    def _result_of(self, vector: Array, view: ObjectView) -> NamingResult:
        appearance = appearance_of(vector, self._blank, view)
        judged = self._matcher.judge(appearance[None])
        if self._has_own_words:
            return NamingResult(self._in_own_words(judged), vector, appearance)
        return NamingResult(dict(zip(WORDS, judged.words[0].tolist(), strict=True)), vector, appearance)

    def _in_own_words(self, judged: Judged) -> dict[str, float]:
        """A word must fit better than the user's others, and fit at all: the list need not cover what is in view."""
        probabilities = {word: judged.word(word).item() for word in PEOPLE}
        if not self._own_words:
            return probabilities
        no_person = 1 - sum(probabilities.values())
        fits = np.concatenate([logistic(judged.phrase_log_odds(vector)) for vector in self._own_vectors])
        for index, word in enumerate(map(str.lower, self._own_words)):
            if word in WORDS:
                fits[index] = max(fits[index], judged.word(word).item())
        shares = softmax(NAME_LOG_ODDS_PER_COSINE * (self._own_vectors @ judged.vectors[0]) + np.log(fits + 1e-9))
        return probabilities | dict(zip(self._own_words, (no_person * shares * fits).tolist(), strict=True))


def _upside_down(view: ObjectView) -> ObjectView:
    mask = None if view.mask is None else view.mask[::-1, ::-1].copy()
    return ObjectView(view.image[::-1, ::-1].copy(), mask, None, view.length)
