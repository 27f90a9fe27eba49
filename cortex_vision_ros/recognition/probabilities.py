"""From scores to probabilities. SciPy has these too, but every node would pay for its import."""

import numpy as np

from cortex_vision_ros.base.images import Array


def softmax(scores: Array) -> Array:
    """Float64 that sums to 1."""
    odds = np.exp(scores.astype(float) - scores.max())
    return odds / odds.sum()


def logistic(log_odds: Array) -> Array:
    return 0.5 + 0.5 * np.tanh(log_odds / 2)
