"""Which objects answer a description, given how well each fits every look, and their boxes.

Nothing is decided early. A doubtful cup at the far left lowers the chance that the next one is "the leftmost cup", and
neither may then be sure enough to be a target.
"""

from collections.abc import Callable

import numpy as np

from cortex_vision_ros.base.images import Array
from cortex_vision_ros.language.geometry import MEASURES, RELATIONS, Layout, between
from cortex_vision_ros.language.request import Description, Extreme, Look, Relation

Fits = Callable[[Look], Array]  # each object's probability of having the look

NEGLIGIBLE = 0.02  # a probability
LANDMARK_ODDS = 4.0  # by which a thing is likelier to be there once a request places another by it
LONE_LIKELIHOOD = 0.2  # that a superlative is used of the only one of its kind, beside that of one of several
RIVAL_ODDS = 10.0  # by which another landmark may trail the best, at no cost
MIN_DOUBT = 0.01  # no fit counts as surer than this leaves
MAX_LANDMARK_PAIRS = 1000  # the likeliest, for "between"
PREFERENCE = 0.3  # what an answer loses to a sure one that suits better; alone, that leaves it an answer
CLEARLY_SMALLER = float(np.log(1.25))  # by which another must differ before this is not "the small one"
NEAR_RELATIONS = ("left of", "right of", "in front of", "behind", "beside", "above", "below")  # the nearest is meant


def answers(description: Description, fits: Fits, layout: Layout) -> Array:
    """N probabilities, that each object is what is described."""
    if not len(layout.centers):
        return np.zeros(0)
    chances = np.maximum.reduce([fits(look) for look in description.looks]).astype(float)
    if description.extreme:
        chances = _as_one_of_several(chances)
    for other in description.excluded:
        chances *= 1 - answers(other, fits, layout)
    nearness = None
    for relation in description.relations:
        degrees, distances = _degrees(relation, fits, layout)
        chances *= degrees
        if relation.name in NEAR_RELATIONS and not relation.is_negated:
            nearness = -distances
    if description.preferred:
        values = MEASURES[description.preferred](layout)
        loss = 1.0 if description.extreme else PREFERENCE
        chances *= 1 - loss * (1 - _outdone_by(0, chances, values, CLEARLY_SMALLER))
    if description.extreme:
        return _chosen(description.extreme, chances, fits, layout)
    if nearness is not None:
        chances *= 1 - PREFERENCE * (1 - _outdone_by(0, chances, nearness))
    return chances


def _as_one_of_several(chances: Array) -> Array:
    """By Bayes's rule. Whoever asks for the leftmost cup probably sees two, so a doubtful second one gains."""
    odds = chances / np.maximum(1 - chances, 1e-9)
    log_misses = -np.log1p(odds)
    no_other = np.exp(log_misses.sum() - log_misses)
    one_other = no_other * (odds.sum() - odds)
    if_it_fits = 1 - (1 - LONE_LIKELIHOOD) * no_other
    if_not = 1 - (1 - LONE_LIKELIHOOD) * np.minimum(no_other + one_other, 1)
    return chances * if_it_fits / (chances * if_it_fits + (1 - chances) * if_not)


def _landmark(description: Description, fits: Fits, layout: Layout) -> Array:
    """A landmark is likely to be there, and to be one thing. So the best fit gains, and much worse ones lose."""
    chances = answers(description, fits, layout)
    odds = chances / np.maximum(1 - chances, MIN_DOUBT)
    rivalry = np.minimum(RIVAL_ODDS * odds / max(odds.max(), 1e-12), 1)
    return rivalry * chances * LANDMARK_ODDS / (1 + (LANDMARK_ODDS - 1) * chances.max())


def _degrees(relation: Relation, fits: Fits, layout: Layout) -> tuple[Array, Array]:
    """For each object, that it stands so to some landmark, and its gap in metres from that one."""
    landmarks = [_landmark(anchor, fits, layout) for anchor in relation.anchors]
    degrees = np.zeros(len(layout.centers))
    distances = np.zeros(len(layout.centers))
    for chance, anchors in _choices(landmarks):
        if relation.name == "between":
            these = chance * between(layout, *anchors)
        else:
            these = chance * RELATIONS[relation.name](layout, *anchors)
        these[list(anchors)] = 0
        distances = np.where(these > degrees, layout.gaps(anchors[0]), distances)
        degrees = np.maximum(degrees, these)
    if relation.is_negated:  # which still says that the landmark is there, and is another thing
        is_there = min(landmark.max() for landmark in landmarks)
        degrees = np.maximum(is_there - np.maximum.reduce([degrees, *landmarks]), 0)
    return degrees, distances


def _choices(landmarks: list[Array]) -> list[tuple[float, tuple[int, ...]]]:
    """Each way of taking one object for each of one or two landmarks, with its chance."""
    likely = [np.flatnonzero(chances > NEGLIGIBLE) for chances in landmarks]
    if len(landmarks) == 1:
        return [(landmarks[0][index], (index,)) for index in likely[0].tolist()]
    firsts, seconds = (indices.ravel() for indices in np.meshgrid(*likely))
    chances = landmarks[0][firsts] * landmarks[1][seconds] * (firsts != seconds)
    best = np.argsort(-chances, kind="stable")[:MAX_LANDMARK_PAIRS]
    return [(chances[pair], (firsts[pair], seconds[pair])) for pair in best]


def _chosen(extreme: Extreme, chances: Array, fits: Fits, layout: Layout) -> Array:
    if extreme.name == "middle":
        return chances * _in_the_middle(chances, layout.bearings)
    if extreme.anchor is None:
        return chances * _outdone_by(extreme.rank - 1, chances, MEASURES[extreme.name](layout))
    landmark = _landmark(extreme.anchor, fits, layout)
    # With several such landmarks, it may be the nearest to any.
    sign = -1 if extreme.name == "nearest" else 1
    chosen = np.zeros(len(chances))
    for chance, (anchor,) in _choices([landmark]):
        others = np.where(np.arange(len(chances)) == anchor, 0, chances)
        these = others * _outdone_by(extreme.rank - 1, others, sign * layout.distances(anchor))
        chosen = np.maximum(chosen, chance * these)
    return chosen


def _outdone_by(count: int, chances: Array, values: Array, margin: float = 0.0) -> Array:
    """For each object, the chance that exactly so many of those that fit have a greater value, by a margin."""
    order = np.argsort(-values, kind="stable")
    greater = np.argsort(order)  # so that of equals, one comes first
    if margin:
        greater = np.searchsorted(-values[order], -values - margin)
    return _counts(chances[order], count)[greater, count]


def _in_the_middle(chances: Array, bearings: Array) -> Array:
    """That as many fit on its left as on its right."""
    order = np.argsort(bearings, kind="stable")
    most = int(np.count_nonzero(chances > NEGLIGIBLE)) // 2
    on_the_left = _counts(chances[order], most)[:-1]
    on_the_right = _counts(chances[order[::-1]], most)[-2::-1]
    return (on_the_left * on_the_right).sum(axis=1)[np.argsort(order)]


def _counts(chances: Array, most: int) -> Array:
    """(N + 1) x (most + 1): the chance that of the first n objects, exactly k fit."""
    table = np.zeros((len(chances) + 1, most + 1))
    table[0, 0] = 1
    if most == 0:
        table[1:, 0] = np.cumprod(1 - chances)
        return table
    for index, chance in enumerate(chances):
        table[index + 1] = (1 - chance) * table[index]
        table[index + 1, 1:] += chance * table[index, :-1]
    return table
