"""Words and phrases: what a careful look makes of an object with nothing taught."""

from dataclasses import dataclass, field, replace

import numpy as np

from cortex_vision_ros.base.images import Array
from cortex_vision_ros.networks.encoder import kept_vectors, load_encoder, phrase_vector
from cortex_vision_ros.recognition.chances import logistic, softmax
from cortex_vision_ros.recognition.colours import COLOURS, colour_shares, colours_in
from cortex_vision_ros.recognition.everyday import COMMONEST, MEANINGS, NOTHING, WORDS, kinds_of
from cortex_vision_ros.segregation.objects import PEOPLE
from cortex_vision_ros.teaching.views import ObjectView, unit

# These were chosen on frames of OCID, YCB-Video and ClearGrasp, and belong to this network and a grey ground.
SHARPNESS = 160.0  # from cosines to the logarithm of odds
COMMON_BONUS = 2.0  # in the logarithm of odds, as is the next
WORST_MISFIT = 12.0  # a size may be wrong, so it never rules a word out
SIZE_SOFTNESS = 0.25  # in the logarithm of length
RIVALRY = 0.3  # how much it counts against a phrase that the built-in words describe the object well
EVEN_MATCH = 0.057  # the cosine, less that, at which a phrase is as likely to fit as not
MATCH_SHARPNESS = 200.0
COLOUR_LEEWAY = 0.01  # by which another colour's cosine may beat the one asked for, at no cost
ENOUGH_COLOUR = 0.2  # the share of its pixels below which an object loses for lacking a colour
LACKING_COLOUR = 0.04  # what it loses with none; not all, since green tea need not be green

SAME_THING = 0.8  # the cosine of two looks from which they are averaged

_KINDS = [(word, kind) for word in WORDS for kind in kinds_of(word)]


@dataclass(frozen=True, eq=False)
class Sighting:
    words: dict[str, float]  # the names' probabilities; what they leave of 1 is the chance of none
    everyday: dict[str, float]  # the same of the built-in words, even where the user has others
    vector: Array  # the image tower's, of unit length
    best_cosine: float = 0.0  # a soft maximum over the built-in words
    colour_costs: dict[str, float] = field(default_factory=dict)  # in cosine, to a phrase that says it is that colour


@dataclass(frozen=True, eq=False)
class Phrase:
    text: str  # in lower case
    vector: Array

    def chance(self, sighting: Sighting) -> float:
        """That the object is what the phrase describes."""
        fit = self.vector @ sighting.vector - RIVALRY * sighting.best_cosine
        fit -= min((sighting.colour_costs[name] for name in colours_in(self.text)), default=0)
        return max(float(logistic(MATCH_SHARPNESS * (fit - EVEN_MATCH))), sighting.everyday.get(self.text, 0.0))


def names_for(own_words: tuple[str, ...]) -> list[str]:
    """The user's words, or with none the built-in ones."""
    return list(dict.fromkeys([*own_words, *PEOPLE])) if own_words else WORDS


class Lexicon:
    """Raises a WeightsMissingError if its network cannot run. Nothing stands in, since nothing else knows a hand."""

    def __init__(self, own_words: tuple[str, ...] = ()) -> None:
        self._eye = load_encoder()
        rivals = (*(kind for _, kind in _KINDS), *NOTHING)
        texts = (*rivals, *(f"{name} object" for name in COLOURS))
        vectors = kept_vectors(texts)
        self._rivals = vectors[: len(rivals)]
        self._colours = vectors[len(rivals) :]
        self._known = {text.lower(): vector for text, vector in zip(texts, vectors, strict=True)}
        self._word_of_kind = np.array([WORDS.index(word) for word, _ in _KINDS])
        self._own_words = [word for word in own_words if word not in PEOPLE]
        self._has_own_words = bool(own_words)
        if self._own_words:
            self._own_vectors = kept_vectors(tuple(self._own_words))
            self._known.update(zip(map(str.lower, self._own_words), self._own_vectors, strict=True))

    def look(self, view: ObjectView, earlier: Sighting | None = None) -> Sighting:
        """`earlier` is the last look at the same track."""
        vector = self._eye.see(view)
        if earlier and earlier.vector @ vector > SAME_THING:
            vector = unit(vector + earlier.vector / 2)
        return self.sighting_of(vector, view)

    def sighting_of(self, vector: Array, view: ObjectView) -> Sighting:
        """From the image tower's vector of that view."""
        scores = SHARPNESS * (self._rivals @ vector)
        best_cosine = float(np.logaddexp.reduce(scores)) / SHARPNESS
        priors = np.array([_log_prior(word, view.length) for word in WORDS])
        scores[: len(_KINDS)] += priors[self._word_of_kind]
        by_word = np.bincount(self._word_of_kind, softmax(scores)[: len(_KINDS)])
        everyday = dict(zip(WORDS, by_word.tolist(), strict=True))
        sighting = Sighting(everyday, everyday, vector, best_cosine, self._colour_costs(vector, view))
        if not self._has_own_words:
            return sighting
        return replace(sighting, words=self._in_own_words(sighting, vector))

    def read(self, text: str) -> Phrase:
        text = text.lower()
        return Phrase(text, self._known[text] if text in self._known else phrase_vector(text))

    def _colour_costs(self, vector: Array, view: ObjectView) -> dict[str, float]:
        """The network hardly minds a wrong colour beside the right noun, so it is asked apart, and the pixels too."""
        cosines = self._colours @ vector
        lags = np.maximum(cosines.max() - cosines - COLOUR_LEEWAY, 0)
        costs = dict(zip(COLOURS, lags.tolist(), strict=True))
        for name, share in colour_shares(view).items():
            costs[name] += LACKING_COLOUR * max(1 - share / ENOUGH_COLOUR, 0)
        return costs

    def _in_own_words(self, sighting: Sighting, vector: Array) -> dict[str, float]:
        """A word must fit better than the user's others, and fit at all: the list need not cover what is in view."""
        chances = {word: sighting.everyday[word] for word in PEOPLE}
        if not self._own_words:
            return chances
        no_person = 1 - sum(chances.values())
        fits = np.array([self.read(word).chance(sighting) for word in self._own_words], float)
        shares = softmax(SHARPNESS * (self._own_vectors @ vector) + np.log(fits + 1e-9))
        return chances | dict(zip(self._own_words, (no_person * shares * fits).tolist(), strict=True))


def _log_prior(word: str, length: float | None) -> float:
    misfit = min(0.5 * (MEANINGS[word].misfit(length) / SIZE_SOFTNESS) ** 2, WORST_MISFIT)
    return COMMON_BONUS - misfit if word in COMMONEST else -misfit
