"""The default recogniser: kernel ridge regression on pretrained features, silhouette and colour.

The regression, on the MobileNets' features and the silhouette, chooses among the taught names. Whether the object is
any of them is decided apart, by the features and colours of each name's two nearest views.
"""

import hashlib
from collections.abc import Sequence

import numpy as np

from cortex_vision_ros.base.images import Array
from cortex_vision_ros.networks import cache
from cortex_vision_ros.recognition.descriptions import COLOURS, NETWORK, SILHOUETTE, describe, examples_of
from cortex_vision_ros.recognition.probabilities import logistic, softmax
from cortex_vision_ros.teaching.views import ObjectView, StoredView

# Each cue's weight in a mean of cosines, where the MobileNets' features have 1.
SILHOUETTE_WEIGHT = 3.0  # chosen with ETH-80 in view
COLOUR_WEIGHT = 0.3

# Choosing among the taught names.
KERNEL_SHARPNESS = 3.0  # the kernel falls by a factor of e for each third that the cosine does
RIDGE = 0.1  # added to the kernel matrix's diagonal, which is 1
TEMPERATURE = 0.06  # the lead in regressed score, 0 to 1, that multiplies a name's odds by e

# Whether it is any of them, by the cosine with the nearest taught views.
SAME_OBJECT_COSINE = 0.62  # at which it is as likely as not
CATEGORY_MARGIN_COSINE = 0.15  # or this far under the usual cosine between a name's own views, if that is lower
COSINE_PER_LOG_ODDS = 0.03

ROWS_AT_ONCE = 500  # of the kernel matrix, so that no second copy of it is made


class Deep:
    """A `Model` that learns each view and its mirror image."""

    def fit(self, views: Sequence[ObjectView | StoredView], classes: Array) -> None:
        self._examples = examples_of(views)
        self._classes = np.repeat(classes, 2)
        self._members = [np.flatnonzero(self._classes == index) for index in range(classes.max() + 1)]
        self._all_outlined = all(view.is_outlined for view in views)
        self._thresholds = np.array([_threshold(self._examples[members[::2]]) for members in self._members])
        self._gallery = views[0].gallery if isinstance(views[0], StoredView) else ""
        self._weights: dict[bool, Array] = {}
        self._regression(self._all_outlined)

    def probabilities(self, view: ObjectView) -> Array:
        cues = describe(view)
        outlined = self._all_outlined and view.is_outlined
        by_network = _cosines(cues, self._examples, NETWORK)
        scores = _kernel(by_network, cues, self._examples, outlined) @ self._regression(outlined)
        choice = softmax(scores / TEMPERATURE)
        likeness = _likeness(by_network, cues, self._examples)
        two_nearest = np.array([np.sort(likeness[members])[-2:].mean() for members in self._members])
        familiarity = logistic((two_nearest - self._thresholds) / COSINE_PER_LOG_ODDS)
        return choice * (choice @ familiarity)

    def _regression(self, outlined: bool) -> Array:
        """Each example's weight for each class."""
        if outlined not in self._weights:
            solve = self._load_or_solve if self._gallery else self._solve
            self._weights[outlined] = solve(outlined)
        return self._weights[outlined]

    def _load_or_solve(self, outlined: bool) -> Array:
        name = "weights-" + cache.digest_of(self._gallery, outlined)
        examples = hashlib.sha256(self._examples.data).hexdigest()
        problem = cache.digest_of(examples, self._classes.tolist(), SILHOUETTE_WEIGHT, KERNEL_SHARPNESS, RIDGE)
        weights = cache.load(name).get(problem)
        if weights is None:
            weights = self._solve(outlined)
            cache.save(name, {problem: weights})
        return weights

    def _solve(self, outlined: bool) -> Array:
        from scipy import linalg

        examples = self._examples
        gram = np.zeros((len(examples), len(examples)), np.float32)
        for start in range(0, len(examples), ROWS_AT_ONCE):
            rows = examples[start : start + ROWS_AT_ONCE]
            later = examples[start:]  # one triangle is enough
            gram[start : start + len(rows), start:] = _kernel(_cosines(rows, later, NETWORK), rows, later, outlined)
        gram[np.diag_indices_from(gram)] += RIDGE
        targets = np.eye(len(self._members), dtype=np.float32)[self._classes]
        factor = linalg.cho_factor(gram.T, lower=True, overwrite_a=True, check_finite=False)
        return np.ascontiguousarray(linalg.cho_solve(factor, targets, check_finite=False))


def _cosines(cues: Array, examples: Array, cue: slice) -> Array:
    """Of one row of cues, or several, with each example."""
    return cues[..., cue] @ examples[:, cue].T


def _kernel(by_network: Array, cues: Array, examples: Array, outlined: bool) -> Array:
    """Which of the taught things it is."""
    cosines = by_network
    if outlined:
        cosines = (by_network + SILHOUETTE_WEIGHT * _cosines(cues, examples, SILHOUETTE)) / (1 + SILHOUETTE_WEIGHT)
    return np.exp(np.float32(KERNEL_SHARPNESS) * (cosines - 1))


def _likeness(by_network: Array, cues: Array, examples: Array) -> Array:
    """Whether it is this thing at all. The silhouette has no say, since anything may stand in front."""
    return (by_network + COLOUR_WEIGHT * _cosines(cues, examples, COLOURS)) / (1 + COLOUR_WEIGHT)


def _threshold(examples: Array) -> float:
    """A category of varied things admits more than one object seen from several sides."""
    if len(examples) <= 2:
        return SAME_OBJECT_COSINE
    likeness = _likeness(_cosines(examples, examples, NETWORK), examples, examples)
    to_nearest_other = np.sort(likeness)[:, -2]
    return min(SAME_OBJECT_COSINE, float(np.median(to_nearest_other)) - CATEGORY_MARGIN_COSINE)
