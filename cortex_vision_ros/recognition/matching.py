"""Judging objects' appearances against words, by SigLIP 2's vectors. It needs no image tower.

A name: the object's vector is compared with that of every kind of every built-in word, and with a few that stand for
no object at all. A word whose usual size is far from the measured one loses odds, and a softmax gives probabilities.

A phrase: it must describe the object about as well as the best of those does. If its noun is a built-in word, the
object must also be likely to be one. A colour is judged apart, by the model and by the pixels, since the model hardly
minds a wrong colour beside the right noun.
"""

from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np

from cortex_vision_ros.base.images import Array
from cortex_vision_ros.networks.encoder import cached_vectors, phrase_vectors
from cortex_vision_ros.recognition.appearance import LENGTH, SHARES, VECTOR
from cortex_vision_ros.recognition.colours import COLOURS, PASSING
from cortex_vision_ros.recognition.everyday import COMMONEST, MEANINGS, NOTHING, WORDS, kinds_of
from cortex_vision_ros.recognition.probabilities import logistic

COMMON_WORD_LOG_ODDS = 2.0  # added for the commonest words
MAX_SIZE_LOG_ODDS = 12.0  # taken off for a wrong size, which may be mismeasured and so never rules a word out
SIZE_DEVIATION = 0.25  # of the logarithm of length, outside a word's range: about 28%
MIN_WORD_PROBABILITY = 0.002  # added before the logarithm, so that no name rules a phrase out
MIN_COLOUR_SHARE = 0.02  # likewise, to a colour's share of the pixels
PASSING_LAG_FACTOR = 2  # teal passes for green only where it is nearly the best colour
MIN_PART_SHARE = 0.01  # of the pixels, at which a part is as likely to have a colour as not


class Weights(NamedTuple):
    """Of a logistic model's features."""

    constant: float
    first: float
    second: float
    third: float = 0.0

    def log_odds(self, features: Array) -> Array:
        return self.constant + features @ np.array(self[1 : 1 + features.shape[1]])


# Maximum likelihood, on rendered YCB scans and ETH-80: see tools/fit_naming.py.
NAME_LOG_ODDS_PER_COSINE = 136.0
PHRASE = Weights(-0.05, 135, -101)
PHRASE_WITH_A_WORD = Weights(0.4, 119, -91, 0.21)
COLOUR = Weights(4.3, 130, 1.1)

_KINDS = [(word, kind) for word in WORDS for kind in kinds_of(word)]
_WORD_OF_KIND = np.array([WORDS.index(word) for word, _ in _KINDS])
_LOG_RANGES_M = np.log([MEANINGS[word][:2] for word in WORDS]) - np.log(100)
_IS_COMMON = np.array([word in COMMONEST for word in WORDS])


@dataclass(frozen=True, eq=False)
class Judged:
    """N objects' appearances, set against the built-in words."""

    vectors: Array  # N x 768
    words: Array  # N x len(WORDS) probabilities; what a row leaves of 1 is the chance of none
    best_cosines: Array  # N: a soft maximum over the built-in words
    colour_lags: Array  # N x len(COLOURS): each one's cosine, less the best colour's
    colour_shares: Array  # N x len(COLOURS), of the pixels; -1 from a grey camera

    def word(self, word: str) -> Array:
        return self.words[:, WORDS.index(word)]

    def phrase_features(self, vector: Array, word: str | None) -> Array:
        cosines = self.vectors @ vector
        features = [cosines, self.best_cosines]
        if word:
            features.append(np.log(self.word(word) + MIN_WORD_PROBABILITY))
        return np.column_stack(features)

    def phrase_log_odds(self, vector: Array, word: str | None = None) -> Array:
        """That each is what a phrase describes, given its vector and the built-in word that its noun is a kind of."""
        return (PHRASE_WITH_A_WORD if word else PHRASE).log_odds(self.phrase_features(vector, word))

    def colour_features(self, colour: str) -> Array:
        shares = self._shares_of(colour)
        shares = np.where(shares < 0, 0.5, shares)  # a grey camera's pixels say nothing either way
        passing = _passing(colour)
        factors = [1 if COLOURS[index] == colour else PASSING_LAG_FACTOR for index in passing]
        return np.column_stack(
            [(self.colour_lags[:, passing] * factors).max(axis=1), np.log(shares + MIN_COLOUR_SHARE)]
        )

    def colour(self, colour: str) -> Array:
        """That each would be said to have that colour."""
        return logistic(COLOUR.log_odds(self.colour_features(colour)))

    def part_colour(self, colour: str) -> Array:
        """That some part of each has it."""
        shares = self._shares_of(colour)
        return np.where(shares < 0, 1.0, shares**2 / (shares**2 + MIN_PART_SHARE**2))

    def _shares_of(self, colour: str) -> Array:
        return self.colour_shares[:, _passing(colour)].max(axis=1)


def _passing(colour: str) -> list[int]:
    return [COLOURS.index(name) for name in PASSING.get(colour, (colour,))]


class Matcher:
    """Raises a WeightsMissingError if the words' vectors are not cached and the text tower cannot run."""

    def __init__(self) -> None:
        rivals = (*(kind for _, kind in _KINDS), *NOTHING)
        texts = (*rivals, *(f"{name} object" for name in COLOURS))
        vectors = cached_vectors(texts)
        self._rivals = vectors[: len(rivals)]
        self._colours = vectors[len(rivals) :]
        self._vector_by_text = {text.lower(): vector for text, vector in zip(texts, vectors, strict=True)}

    def vectors_of(self, phrases: list[str]) -> dict[str, Array]:
        """Of lower-case phrases. Those that are not built in take the text tower's time."""
        new = [phrase for phrase in dict.fromkeys(phrases) if phrase not in self._vector_by_text]
        known = {phrase: self._vector_by_text[phrase] for phrase in phrases if phrase not in new}
        return known | dict(zip(new, phrase_vectors(new), strict=True))

    def judge(self, appearances: Array, log_odds_per_cosine: float = NAME_LOG_ODDS_PER_COSINE) -> Judged:
        """Of N x SIZE appearances."""
        appearances = appearances.astype(np.float32)
        vectors = appearances[:, VECTOR]
        scores = log_odds_per_cosine * (vectors @ self._rivals.T).astype(float)
        best_cosines = np.logaddexp.reduce(scores, axis=1) / log_odds_per_cosine
        scores[:, : len(_KINDS)] += _log_priors(appearances[:, LENGTH])[:, _WORD_OF_KIND]
        by_kind = np.exp(scores - np.logaddexp.reduce(scores, axis=1, keepdims=True))[:, : len(_KINDS)]
        words = np.add.reduceat(by_kind, np.searchsorted(_WORD_OF_KIND, range(len(WORDS))), axis=1)
        cosines = vectors @ self._colours.T
        return Judged(
            vectors, words, best_cosines, cosines - cosines.max(axis=1, keepdims=True), appearances[:, SHARES]
        )


@cache
def load_matcher() -> Matcher:
    """Once a process. If it fails, it tries again when next called."""
    return Matcher()


def _log_priors(lengths_m: Array) -> Array:
    """N x len(WORDS). Too small counts for less than too large, since only a part may be seen. 0 is no length."""
    log_lengths = np.log(np.maximum(lengths_m, 1e-6))[:, None]
    misfits = np.maximum((_LOG_RANGES_M[:, 0] - log_lengths) / 2, log_lengths - _LOG_RANGES_M[:, 1])
    misfits = np.where(lengths_m[:, None] > 0, np.maximum(misfits, 0), 0)
    return COMMON_WORD_LOG_ODDS * _IS_COMMON - np.minimum(0.5 * (misfits / SIZE_DEVIATION) ** 2, MAX_SIZE_LOG_ODDS)
