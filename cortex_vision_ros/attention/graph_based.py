"""Graph-based visual saliency (Harel, Koch and Perona, 2006).

Both of its Markov chains are reversible, so their equilibria have closed forms and nothing is iterated.
"""

from collections.abc import Iterable

import cv2
import numpy as np

from cortex_vision_ros.base.images import Array

NODES = 32  # along the longer side
ACTIVATION_REACH = 0.15  # the sigma of the first chain's edge weights, as a share of that side
NORMALISATION_REACH = 0.06  # and of the second chain's
LEVELS = 8  # of a feature, between which its activation is interpolated


def graph_based_saliency(features: Iterable[Array]) -> Array:
    """The mean of HxW float32 feature maps' normalised activations: HxW float32, averaging 1."""
    maps = list(features)
    height, width = maps[0].shape
    size = tuple(max(1, round(side * NODES / max(height, width))) for side in (width, height))
    stack = np.array([cv2.resize(feature, size, interpolation=cv2.INTER_AREA) for feature in maps])
    low = stack.min(axis=(1, 2), keepdims=True)
    high = stack.max(axis=(1, 2), keepdims=True)
    stack = (stack - low) / (high - low + 1e-3)
    # A node's share of the first chain is the sum of its edges, |difference| x nearness. That sum is taken at a few
    # levels with a blur each, and interpolated.
    levels = np.linspace(0, 1, LEVELS, dtype=np.float32)[:, None, None, None]
    gaps = np.abs(stack - levels)
    interpolation = np.maximum(1 - gaps * (LEVELS - 1), 0)
    activation = (_nearby(gaps, ACTIVATION_REACH) * interpolation).sum(axis=0)
    mass = activation * _nearby(activation, NORMALISATION_REACH) + 1e-9
    normalised = mass / mass.mean(axis=(1, 2), keepdims=True)
    return cv2.resize(normalised.mean(axis=0), (width, height))


def _nearby(maps: Array, reach: float) -> Array:
    """Gaussian means over the last two axes. Dividing by the weight inside the image removes the pull to its centre."""

    def weights(count: int) -> Array:
        distances = np.subtract.outer(np.arange(count), np.arange(count))
        kernel = np.exp(-0.5 * (distances / (reach * NODES)) ** 2)
        return (kernel / kernel.sum(axis=1, keepdims=True)).astype(np.float32)

    return weights(maps.shape[-2]) @ maps @ weights(maps.shape[-1]).T
