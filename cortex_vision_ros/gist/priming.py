"""Local gist as evidence: how much more often each kind of shape is seen with one class than with the rest.

This is a link that Martins 2013 (2.4 and 7.2) proposes and gives no rule for. The rule here is naive Bayes.
"""

from collections.abc import Iterable, Sequence

import numpy as np

from cortex_vision_ros.base.images import Array
from cortex_vision_ros.gist.shapes import KINDS, Shape

PRIOR_VIEWS = 4  # smoothing: each class gets so many extra views, with the mean frequencies of all classes


def kinds_among(shapes: Iterable[Shape]) -> Array:
    """A bool for each of KINDS."""
    present = {shape.kind for shape in shapes}
    return np.array([kind in present for kind in KINDS])


class ShapeOdds:
    def __init__(self, examples: Sequence[Sequence[Array]]) -> None:
        """For each class, `kinds_among` each of its views."""
        seen = np.array([np.sum(own, axis=0) for own in examples])
        views = np.array([len(own) for own in examples])[:, None]
        usual = (seen.sum(axis=0) + 0.5) / (views.sum() + 1)
        self._frequencies = (seen + PRIOR_VIEWS * usual) / (views + PRIOR_VIEWS)

    def primed(self, probabilities: Array, kinds: Array) -> Array:
        """The classes' probabilities once these kinds are seen. Their sum does not change."""
        likelihoods = np.where(kinds, self._frequencies, 1 - self._frequencies).prod(axis=1)
        weighted = probabilities * likelihoods
        return np.asarray(weighted * (probabilities.sum() / max(weighted.sum(), 1e-300)))
