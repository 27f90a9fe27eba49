"""Figure or ground: which patches belong to objects, judged by height, by colour and by their neighbours."""

from collections.abc import Sequence

import numpy as np

from cortex_vision_ros.base.compiled import kernel
from cortex_vision_ros.base.images import Array
from cortex_vision_ros.base.perceptron import Perceptron
from cortex_vision_ros.segregation import patches as column
from cortex_vision_ros.segregation.patches import Patches

FOREIGN_HUE, SMOOTH_CONTRAST = 12.0, 2.0


def figure_probability(patches: Patches, up: Array, networks: Sequence[Perceptron]) -> Array:
    """Each network hears what the one before made of the neighbours. With none, this is the share of raised cells."""
    own = own_features(patches, up)
    belief = own[:, 0].copy()
    for network in networks:
        belief = network.probabilities(in_context(patches, own, belief))
    return belief


def over_plain_faces(patches: Patches, belief: Array) -> Array:
    """Spread the figure over smooth stretches of its own hue, if that is not the ground's.

    A face with no texture takes the table's depth along its foot, and then looks like paper lying there.
    """
    hue = patches.sums[:, column.COLOUR + 1 : column.COLOUR + 3] / np.maximum(patches.sums[:, :1], 1)
    first, second = patches.pairs.T
    foreign = np.hypot(*(hue - patches.ground[:, 1:]).T) > FOREIGN_HUE
    contrast = patches.borders[:, 1 + column.PROBE_COLUMNS + column.CONTRAST] / patches.borders[:, 0]
    smooth = foreign[first] & foreign[second] & (contrast < SMOOTH_CONTRAST)
    return _flooded(belief, patches.pairs[smooth])


@kernel
def _flooded(belief: Array, links: Array) -> Array:
    flooded, changed = belief.copy(), True
    while changed:
        changed = False
        for a, b in links:
            if min(flooded[a], flooded[b]) <= 0.5 < max(flooded[a], flooded[b]):
                flooded[a if flooded[a] < flooded[b] else b], changed = 0.9, True
    return flooded


def own_features(patches: Patches, up: Array) -> Array:
    sums = patches.sums
    cells, known = np.maximum(sums[:, column.CELLS], 1), np.maximum(sums[:, column.KNOWN], 1)
    colour = sums[:, column.COLOUR : column.COLOUR + 3] / cells[:, None]
    variance = np.maximum(sums[:, column.COLOUR_SQUARED : column.COLOUR_SQUARED + 3] / cells[:, None] - colour**2, 0)
    off, height = colour - patches.ground, sums[:, column.HEIGHT] / known
    noise = patches.noise * (sums[:, column.POINT + 2] / known) ** 2 + 0.001
    features = [
        sums[:, column.RAISED] / cells, sums[:, column.KNOWN] / cells, sums[:, column.PLAINNESS] / cells,
        np.arcsinh(height / 0.01), np.log1p(np.hypot(off[:, 1], off[:, 2])), np.arcsinh(off[:, 0] / 4),
        sums[:, column.NORMAL : column.NORMAL + 3] @ up / np.maximum(sums[:, column.NORMALS], 1),
        np.log1p(variance[:, 0]), np.log1p(variance[:, 1] + variance[:, 2]),
        np.arcsinh(height / noise), np.log(noise), np.log(cells),
    ]  # fmt: skip
    return np.array(features, np.float32).T.copy()


def in_context(patches: Patches, own: Array, belief: Array) -> Array:
    colour = patches.sums[:, column.COLOUR : column.COLOUR + 3] / np.maximum(patches.sums[:, :1], 1)
    told = np.c_[belief, own[:, :7]].astype(np.float32)
    heard = _hear_neighbours(told, colour, patches.pairs, patches.borders)
    return np.hstack([own, told[:, :1], heard])


@kernel
def _hear_neighbours(told: Array, colour: Array, pairs: Array, borders: Array) -> Array:
    """Averages over all neighbours and, spreading several patches far, over those of a like colour."""
    count, size = told.shape
    likeness = np.empty(len(pairs), np.float32)
    for n, (a, b) in enumerate(pairs):
        difference = (
            0.3 * (colour[a, 0] - colour[b, 0]) ** 2
            + (colour[a, 1] - colour[b, 1]) ** 2
            + (colour[a, 2] - colour[b, 2]) ** 2
        )
        likeness[n] = borders[n, 0] / (1 + difference / 6) ** 2
    heard = np.empty((count, 3 * size + 2), np.float32)
    heard[:, :size] = _spread(told, pairs, borders[:, 0].copy(), 1)
    heard[:, size : 2 * size] = near = _spread(told, pairs, likeness, 1)
    heard[:, 2 * size : 3 * size] = _spread(near, pairs, likeness, 5)
    heard[:, 3 * size :] = 0
    for n, (a, b) in enumerate(pairs):
        for ours, theirs in ((a, b), (b, a)):
            heard[ours, 3 * size] += likeness[n] * told[theirs, 0] / 20
            heard[ours, 3 * size + 1] += likeness[n] * (1 - told[theirs, 0]) / 20
    return heard


@kernel
def _spread(values: Array, pairs: Array, weights: Array, steps: int) -> Array:
    totals = np.full(len(values), 0.5, np.float32)
    for n in range(len(pairs)):
        totals[pairs[n, 0]] += weights[n]
        totals[pairs[n, 1]] += weights[n]
    for _ in range(steps):
        sums = values * np.float32(0.5)
        for n in range(len(pairs)):
            a, b = np.uint32(pairs[n, 0]), np.uint32(pairs[n, 1])
            for k in range(values.shape[1]):
                sums[a, k] += weights[n] * values[b, k]
                sums[b, k] += weights[n] * values[a, k]
        values = sums / totals.reshape(-1, 1)
    return values
