"""Fitting the two classifiers on what the fitted network makes of examples."""

import warnings
from itertools import combinations

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier

from cortex_vision_ros.base.images import Array
from cortex_vision_ros.segregation import region_features, regions
from cortex_vision_ros.segregation.classifiers import Classifier
from cortex_vision_ros.segregation.network import Network
from cortex_vision_ros.segregation.pieces import find_pieces, largest_first
from segregation_fitting.examples import QUANTA, UNSCORED

HIDDEN_UNITS = 24
MEMBERS = 3  # perceptrons whose log odds are averaged, since one alone varies much from fit to fit
RECORDED_WEIGHT = 3.0  # of a pair in a recorded scene, beside a rendered one
REAL = 0.5  # the overlap F at which a region stands for a thing
Case = tuple[Array, bool, float]  # features, the truth, and a weight


class _Scene:
    def __init__(self, example: Array, network: Network, weight: float) -> None:
        self.weight = weight
        self.features = example["features"] / np.float32(QUANTA)
        self.truth = example["labels"]
        self.evidence = network.evidence(self.features)
        self.pieces = find_pieces(self.evidence)

    def tallies(self, labels: Array) -> region_features.Tallies:
        return region_features.tally(labels, self.evidence, self.features, np.zeros_like(labels))

    def overlaps(self, labels: Array) -> Array:
        """Sites by label and by true label."""
        pairs = labels.ravel().astype(int) * 256 + self.truth.ravel()
        return np.bincount(pairs, minlength=256 * (int(labels.max()) + 1)).reshape(-1, 256)

    def joined(self, classifier: Classifier, least_odds: float, fewest_sites: int = 1) -> Array:
        owners = regions.join(self.tallies(self.pieces), classifier, least_odds)
        return largest_first(owners[self.pieces], len(owners), fewest_sites)

    def pair_cases(self, labels: Array) -> list[Case]:
        tallies = self.tallies(labels)
        overlaps = self.overlaps(labels)
        owner = overlaps.argmax(axis=1)
        sizes = overlaps.sum(axis=1)
        return [
            (
                region_features.pair_features(tallies, a, b),
                owner[a] == owner[b],
                self.weight * np.sqrt(min(sizes[a], sizes[b], 300)),
            )
            for a, b in combinations(np.flatnonzero(owner[1:] != UNSCORED) + 1, 2)
            if (owner[a] or owner[b]) and region_features.may_be_one(tallies, a, b)
        ]

    def region_cases(self, labels: Array) -> list[Case]:
        tallies = self.tallies(labels)
        overlaps = self.overlaps(labels)
        scores = 2 * overlaps / (overlaps[:, :UNSCORED].sum(axis=1, keepdims=True) + overlaps.sum(axis=0) + 1e-9)
        return [
            (region_features.region_features(tallies, label), scores[label, 1:UNSCORED].max() >= REAL, 1.0)
            for label in range(1, len(overlaps))
            if overlaps[label].argmax() != UNSCORED
        ]


def _fitted(cases: list[Case]) -> Classifier:
    rows, truth, weights = map(np.array, zip(*cases, strict=True))
    members = [_perceptron(rows, truth, weights, seed) for seed in range(MEMBERS)]
    hidden, biases, votes, leanings = zip(*members, strict=True)
    return Classifier(
        np.concatenate(hidden), np.concatenate(biases), np.concatenate(votes) / MEMBERS, float(np.mean(leanings))
    )


def _perceptron(rows: Array, truth: Array, weights: Array, seed: int) -> Classifier:
    mean = rows.mean(axis=0)
    spread = rows.std(axis=0) + 1e-6
    drawn = np.random.default_rng(seed).choice(len(rows), 100_000, p=weights / weights.sum())
    model = MLPClassifier(
        (HIDDEN_UNITS,), alpha=0.03, batch_size=1000, learning_rate_init=0.005, max_iter=20, random_state=seed
    )
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # it is stopped early on purpose
        model.fit((rows[drawn] - mean) / spread, truth[drawn])
    hidden = model.coefs_[0].T / spread
    biases = model.intercepts_[0] - hidden @ mean
    return Classifier(np.ascontiguousarray(hidden), biases, model.coefs_[1].ravel(), float(model.intercepts_[1][0]))


def fit_classifiers(rendered: list[Array], recorded: list[Array], network: Network) -> tuple[Classifier, Classifier]:
    """The classifier of pairs and the classifier of regions, from examples of both kinds."""
    scenes = [_Scene(example, network, 1.0) for example in rendered]
    scenes += [_Scene(example, network, RECORDED_WEIGHT) for example in recorded]
    cases = [case for scene in scenes for case in scene.pair_cases(scene.pieces)]
    first = _fitted(cases)
    # Later pairs are of pieces that have already been joined, so it must know those too.
    for least_odds in (2.5, 1.0, 0.0):
        cases += [case for scene in scenes for case in scene.pair_cases(scene.joined(first, least_odds))]
    pair = _fitted(cases)
    labelled = [(scene, scene.joined(pair, regions.MIN_ODDS, regions.MIN_SITES)) for scene in scenes]
    return pair, _fitted([case for scene, labels in labelled for case in scene.region_cases(labels)])
