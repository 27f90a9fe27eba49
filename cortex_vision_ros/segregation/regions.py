"""From the network's evidence to regions: pieces are joined while a classifier takes them for one thing."""

import numpy as np

from cortex_vision_ros.base.compiled import kernel
from cortex_vision_ros.base.images import Array
from cortex_vision_ros.segregation.classifiers import Classifier, load_classifier, log_odds
from cortex_vision_ros.segregation.pieces import find_pieces, largest_first
from cortex_vision_ros.segregation.region_features import (
    PAIR_FEATURES,
    REGION_FEATURES,
    SITES,
    Tallies,
    absorb,
    continues_behind,
    may_be_one,
    pair_features,
    region_features,
    tally,
)

MAX_OBJECTS = 255  # a label is one byte
MIN_SITES = 10  # of an object: about 160 pixels at 640x480
MIN_ODDS = -0.2  # as a logarithm, from which two pieces are joined
CONTINUATION = 3.0  # log odds more for like pieces on either side of an occluder, whose votes say little
HABIT = 2.5  # log odds for leaving two pieces together, or apart, as they were in the last frame


def find_regions(evidence: Array, features: Array, earlier: Array) -> tuple[Array, Array]:
    """Sites labelled from 1 as uint8, largest region first, and each region's confidence.

    `earlier` holds the last frame's labels, or zeros. Raises a CrowdedError if there are too many.
    """
    pieces = find_pieces(evidence)
    owners = join(tally(pieces, evidence, features, earlier), load_classifier("pair", PAIR_FEATURES), MIN_ODDS)
    labels = largest_first(owners[pieces], MAX_OBJECTS, MIN_SITES)
    confidence = _confidence(tally(labels, evidence, features, earlier), load_classifier("region", REGION_FEATURES))
    return labels.astype(np.uint8), confidence


@kernel
def join(tallies: Tallies, classifier: Classifier, least_odds: float) -> Array:
    """Join the likeliest pair until none has these log odds, and give each piece's new label. Uses up the tallies."""
    count = len(tallies.sums)
    owners = np.arange(count)
    odds = np.full((count, count), -np.inf)
    for a in range(1, count):
        for b in range(a + 1, count):
            odds[a, b] = _odds_of_one(tallies, classifier, a, b)
    while True:
        kept, gone = divmod(int(odds.argmax()), count)
        if not odds[kept, gone] > least_odds:
            return owners
        absorb(tallies, kept, gone)
        odds[gone] = -np.inf
        odds[:, gone] = -np.inf
        for other in range(1, count):
            if owners[other] == gone:
                owners[other] = kept
            elif owners[other] == other and other != kept:
                odds[min(kept, other), max(kept, other)] = _odds_of_one(tallies, classifier, kept, other)


@kernel
def _odds_of_one(tallies: Tallies, classifier: Classifier, a: int, b: int) -> float:
    if not may_be_one(tallies, a, b):
        return -np.inf
    history = tallies.history
    together = 0.0
    for label in range(1, history.shape[1]):
        together += history[a, label] * history[b, label]
    sites_a = tallies.sums[a, SITES]
    sites_b = tallies.sums[b, SITES]
    apart = (sites_a - history[a, 0]) * (sites_b - history[b, 0]) - together
    odds = log_odds(classifier, pair_features(tallies, a, b)) + HABIT * (together - apart) / (sites_a * sites_b)
    return odds + CONTINUATION if continues_behind(tallies, a, b) else odds


@kernel
def _confidence(tallies: Tallies, classifier: Classifier) -> Array:
    confidence = np.empty(len(tallies.sums) - 1)
    for index in range(len(confidence)):
        confidence[index] = 1 / (1 + np.exp(-log_odds(classifier, region_features(tallies, index + 1))))
    return confidence
