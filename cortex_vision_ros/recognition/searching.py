"""Answering one request, for the objects in view or for those that are remembered."""

from collections.abc import Collection, Sequence
from functools import cache
from typing import Protocol

import numpy as np

from cortex_vision_ros.base.geometry import Box
from cortex_vision_ros.base.images import Array
from cortex_vision_ros.language.answering import answers
from cortex_vision_ros.language.geometry import Layout
from cortex_vision_ros.language.request import Description, Look
from cortex_vision_ros.recognition.appearance import SIZE, is_appearance
from cortex_vision_ros.recognition.everyday import WORDS, is_about_people, singular, word_of
from cortex_vision_ros.recognition.matching import Judged, load_matcher
from cortex_vision_ros.recognition.probabilities import logistic
from cortex_vision_ros.recognition.uses import words_for_use, words_in_group
from cortex_vision_ros.segregation.objects import NOT_LOOKED_AT, PEOPLE, Ranking

RIVAL_LOG_ODDS = 3.0  # by which an object may trail the best for "the Coke can", and still be as likely as not


class Named(Protocol):
    """A proto-object, or an object of the world."""

    @property
    def ranking(self) -> Ranking: ...

    @property
    def appearance(self) -> Array: ...


def needs_appearance(description: Description, taught: Collection[str]) -> bool:
    """False if it speaks only of taught things, by their bare names."""
    names = {name.lower() for name in taught}
    return any(look != Look(look.noun, look.noun) or look.noun not in names for look in description.all_looks())


class Search:
    """Making one may take the text tower's time, and raise a WeightsMissingError. Asking it is quick."""

    def __init__(self, description: Description, taught: Collection[str]) -> None:
        """The model is not asked about the `taught` names, which mean what the user showed."""
        self.description = description
        self._taught = {name.lower() for name in taught}
        self._matcher = load_matcher() if needs_appearance(description, taught) else None
        phrases = [self._phrase_of(look) for look in description.all_looks()]
        self._vectors = self._matcher.vectors_of([phrase for phrase in phrases if phrase]) if self._matcher else {}

    def can_judge(self, thing: Named) -> bool:
        if self._matcher is None:
            return thing.ranking != NOT_LOOKED_AT
        return is_appearance(thing.appearance)

    def probabilities(self, things: Sequence[Named], boxes: Sequence[Box]) -> Array:
        """That each answers the request. The boxes are in the optical frame.

        One that cannot be judged fits nothing but its own name.
        """
        has_appearance = np.array([is_appearance(thing.appearance) for thing in things], bool)
        judged = None
        if self._matcher and has_appearance.any():
            appearances = [thing.appearance for thing in things if is_appearance(thing.appearance)]
            judged = self._matcher.judge(np.reshape(appearances, (-1, SIZE)))

        @cache
        def fits(look: Look) -> Array:
            by_name = np.array([_score_of(thing, look.noun) for thing in things], float)
            if look.text != look.noun and not self._is_taught(look):
                by_name[:] = 0
            kinds = np.zeros(len(things))
            colours = np.full(len(things), float(not look.colours))
            if judged is not None:
                kinds[has_appearance] = self._kind(look, judged)
                colours[has_appearance] = _colours(look, judged)
            if not is_about_people(look.noun):  # a target hides what else it is called
                kinds *= [not _is_a_person(thing) for thing in things]
            return np.maximum(kinds, by_name) * colours

        return answers(self.description, fits, Layout.of(boxes))

    def _is_taught(self, look: Look) -> bool:
        return look.noun in self._taught and look.text.endswith(look.noun)

    def _phrase_of(self, look: Look) -> str:
        """What the model is asked. Nothing, where the built-in words answer alone."""
        if look.is_a_use:
            return "" if words_for_use(look.text) else f"thing {look.text}"
        if self._is_taught(look) or singular(look.text) in WORDS:
            return ""
        return look.text.replace(look.noun, singular(look.noun))

    def _kind(self, look: Look, judged: Judged) -> Array:
        """All but its colours."""
        if not look.text:
            return np.ones(len(judged.vectors))
        chances = np.zeros(len(judged.vectors))
        if self._is_taught(look):
            return chances
        for word, weight in _words_of(look).items():
            chances += weight * judged.word(word)
        if phrase := self._phrase_of(look):
            log_odds = judged.phrase_log_odds(self._vectors[phrase], word_of(singular(look.noun)))
            as_phrase = logistic(log_odds)
            if " " in look.noun or not look.text.endswith(look.noun):  # it tells one of a kind from the others
                lags = log_odds - log_odds.max()
                as_phrase *= logistic(lags + RIVAL_LOG_ODDS) / logistic(np.array(RIVAL_LOG_ODDS))
            chances = np.maximum(chances, as_phrase)
        return chances


def _words_of(look: Look) -> dict[str, float]:
    """The built-in words that answer it but for its colours, each with the chance that it does."""
    if look.is_a_use:
        return words_for_use(look.text)
    if not look.text.endswith(look.noun):
        return {}
    noun = singular(look.noun)
    return {noun: 1.0} if noun in WORDS else words_in_group(noun)


def _colours(look: Look, judged: Judged) -> Array:
    """A red and white box is mainly one of those, and has some of each."""
    chances = np.ones(len(judged.vectors))
    if look.colours:
        chances *= np.maximum.reduce([judged.colour(colour) for colour in look.colours])
    for colour in (*look.colours, *look.part_colours):
        chances *= judged.part_colour(colour)
    return chances


def _score_of(thing: Named, name: str) -> float:
    return max((score for own, score in thing.ranking if own.lower() == name), default=0.0)


def _is_a_person(thing: Named) -> bool:
    """Someone enrolled has their own name first, and `person` with the same score."""
    name, best = thing.ranking[0]
    return name in PEOPLE or (best > 0 and _score_of(thing, "person") >= best)
