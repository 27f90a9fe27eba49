"""Naming an object with nothing taught, and matching it to a phrase, by SigLIP 2's vectors.

A name: the object's vector is compared with that of every kind of every built-in word, and with a few that stand for
no object at all. A word whose usual size is far from the measured one loses odds, and a softmax gives probabilities.

A phrase: its cosine with the object counts for less the better the built-in words describe the object, since some
pictures are close to every text. A colour before the noun is checked apart, by the model and by the pixels.
"""

from dataclasses import dataclass, field, replace

import numpy as np

from cortex_vision_ros.base.images import Array
from cortex_vision_ros.networks.encoder import cached_vectors, load_encoder, phrase_vector
from cortex_vision_ros.recognition.appearance import LENGTH, SHARES, VECTOR, appearance_of
from cortex_vision_ros.recognition.colours import COLOURS, colours_in
from cortex_vision_ros.recognition.everyday import COMMONEST, MEANINGS, NOTHING, WORDS, kinds_of
from cortex_vision_ros.recognition.probabilities import logistic, softmax
from cortex_vision_ros.segregation.objects import PEOPLE
from cortex_vision_ros.teaching.views import ObjectView, unit

# Chosen for this model and a grey background, on a third of the objects in frames of OCID, YCB-Video and ClearGrasp.
NAME_LOG_ODDS_PER_COSINE = 160.0
COMMON_WORD_LOG_ODDS = 2.0  # added for the commonest words
MAX_SIZE_LOG_ODDS = 12.0  # taken off for a wrong size, which may be mismeasured and so never rules a word out
SIZE_DEVIATION = 0.25  # of the logarithm of length, outside a word's range: about 28%
RIVAL_WEIGHT = 0.3  # the share of the built-in words' best cosine that is taken off a phrase's
MATCH_COSINE = 0.057  # what is left, at which a phrase is as likely to fit as not
MATCH_LOG_ODDS_PER_COSINE = 200.0
COLOUR_TOLERANCE_COSINE = 0.01  # by which another colour may beat the one asked for, at no cost
MIN_COLOUR_SHARE = 0.2  # of an object's pixels, below which it loses for lacking a colour
MISSING_COLOUR_COSINE = 0.04  # what it loses with none; not all, since green tea need not be green
SAME_OBJECT_COSINE = 0.8  # from which two vectors of one track are averaged

_KINDS = [(word, kind) for word in WORDS for kind in kinds_of(word)]


@dataclass(frozen=True, eq=False)
class NamingResult:
    words: dict[str, float]  # the names' probabilities; what they leave of 1 is the chance of none
    everyday: dict[str, float]  # the same of the built-in words, even where the user has others
    vector: Array  # the image tower's, of unit length
    appearance: Array = field(default_factory=lambda: np.empty(0, np.float16))
    best_cosine: float = 0.0  # a soft maximum over the built-in words
    colour_costs: dict[str, float] = field(default_factory=dict)  # in cosine, to a phrase that says it is that colour


@dataclass(frozen=True, eq=False)
class Phrase:
    text: str  # in lower case
    vector: Array

    def probability(self, result: NamingResult) -> float:
        """That the object is what the phrase describes."""
        fit = self.vector @ result.vector - RIVAL_WEIGHT * result.best_cosine
        fit -= min((result.colour_costs[name] for name in colours_in(self.text)), default=0)
        as_phrase = float(logistic(MATCH_LOG_ODDS_PER_COSINE * (fit - MATCH_COSINE)))
        as_word = result.everyday.get(self.text, 0.0)
        return max(as_phrase, as_word)


def names_for(own_words: tuple[str, ...]) -> list[str]:
    """The user's words, or with none the built-in ones."""
    if not own_words:
        return WORDS
    return list(dict.fromkeys([*own_words, *PEOPLE]))


class Lexicon:
    """Raises a WeightsMissingError if its model cannot run. Nothing stands in, since nothing else knows a hand."""

    def __init__(self, own_words: tuple[str, ...] = (), has_eyes: bool = True) -> None:
        if has_eyes:
            load_encoder()
        rivals = (*(kind for _, kind in _KINDS), *NOTHING)
        texts = (*rivals, *(f"{name} object" for name in COLOURS))
        vectors = cached_vectors(texts)
        self._rivals = vectors[: len(rivals)]
        self._colours = vectors[len(rivals) :]
        self._vector_by_text = {text.lower(): vector for text, vector in zip(texts, vectors, strict=True)}
        self._word_of_kind = np.array([WORDS.index(word) for word, _ in _KINDS])
        self._own_words = [word for word in own_words if word not in PEOPLE]
        self._has_own_words = bool(own_words)
        if self._own_words:
            self._own_vectors = cached_vectors(tuple(self._own_words))
            self._vector_by_text.update(zip(map(str.lower, self._own_words), self._own_vectors, strict=True))

    def name(self, view: ObjectView, earlier: NamingResult | None = None) -> NamingResult:
        """`earlier` is the last result for the same track."""
        vector = load_encoder().encode(view)
        if earlier and earlier.vector @ vector > SAME_OBJECT_COSINE:
            vector = unit(vector + earlier.vector / 2)
        return self.result_of(appearance_of(vector, view))

    def result_of(self, appearance: Array) -> NamingResult:
        vector = appearance[VECTOR].astype(np.float32)
        scores = NAME_LOG_ODDS_PER_COSINE * (self._rivals @ vector)
        best_cosine = float(np.logaddexp.reduce(scores)) / NAME_LOG_ODDS_PER_COSINE
        priors = np.array([_log_prior(word, float(appearance[LENGTH])) for word in WORDS])
        scores[: len(_KINDS)] += priors[self._word_of_kind]
        by_word = np.bincount(self._word_of_kind, softmax(scores)[: len(_KINDS)])
        everyday = dict(zip(WORDS, by_word.tolist(), strict=True))
        result = NamingResult(
            everyday, everyday, vector, appearance, best_cosine, self._colour_costs(vector, appearance)
        )
        if not self._has_own_words:
            return result
        return replace(result, words=self._in_own_words(result, vector))

    def phrase(self, text: str) -> Phrase:
        text = text.lower()
        if text in self._vector_by_text:
            return Phrase(text, self._vector_by_text[text])
        return Phrase(text, phrase_vector(text))

    def _colour_costs(self, vector: Array, appearance: Array) -> dict[str, float]:
        """The model hardly minds a wrong colour beside the right noun, so it is asked apart, and the pixels too."""
        cosines = self._colours @ vector
        lags = np.maximum(cosines.max() - cosines - COLOUR_TOLERANCE_COSINE, 0)
        costs = dict(zip(COLOURS, lags.tolist(), strict=True))
        for name, share in zip(COLOURS, appearance[SHARES].tolist(), strict=True):
            if share >= 0:
                costs[name] += MISSING_COLOUR_COSINE * max(1 - share / MIN_COLOUR_SHARE, 0)
        return costs

    def _in_own_words(self, result: NamingResult, vector: Array) -> dict[str, float]:
        """A word must fit better than the user's others, and fit at all: the list need not cover what is in view."""
        probabilities = {word: result.everyday[word] for word in PEOPLE}
        if not self._own_words:
            return probabilities
        no_person = 1 - sum(probabilities.values())
        fits = np.array([self.phrase(word).probability(result) for word in self._own_words], float)
        shares = softmax(NAME_LOG_ODDS_PER_COSINE * (self._own_vectors @ vector) + np.log(fits + 1e-9))
        return probabilities | dict(zip(self._own_words, (no_person * shares * fits).tolist(), strict=True))


def _log_prior(word: str, length: float | None) -> float:
    misfit = min(0.5 * (MEANINGS[word].misfit(length) / SIZE_DEVIATION) ** 2, MAX_SIZE_LOG_ODDS)
    return COMMON_WORD_LOG_ODDS - misfit if word in COMMONEST else -misfit
