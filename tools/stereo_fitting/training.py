"""What `fine`'s network is taught: its candidates and their chances are a mixture, under which the truth is likely."""

from pathlib import Path

import numpy as np
import torch
from network_fitting import Losses, Network
from numpy.random import Generator
from torch import Tensor

from cortex_vision_ros.base.compiled import kernel
from cortex_vision_ros.base.images import Array
from cortex_vision_ros.stereo.disparity import Pair, eyes_for_fine
from cortex_vision_ros.stereo.fine import choice, wiring
from cortex_vision_ros.stereo.fine.candidates import COUNT
from cortex_vision_ros.stereo.fine.features import STRIDE, UNIT
from stereo_fitting.cameras import shown

BATCH = 3
ERROR_PX = 0.6  # the scale of a right candidate's error, which has heavy tails
RANGE_PX = 60.0  # over which the truth may lie if no candidate is right
MAX_DISPARITY = 160


def _example(random: Generator, pair: Array) -> tuple[Array, Array, Array]:
    """The features, how likely the truth is under each candidate, and whether it is scored."""
    left, right, truth = shown(random, pair)
    count = int(min(np.quantile(truth[::4, ::4], 0.995) + random.uniform(3, 40), MAX_DISPARITY))
    _, candidates, features = choice.inputs_of(*eyes_for_fine(Pair.of(left, right), 0, count, False), 0, count)
    truth = truth[random.integers(STRIDE) :: STRIDE, random.integers(STRIDE) :: STRIDE]
    errors = (candidates.disparities - truth[..., None]) * np.float32(1 / ERROR_PX)
    likelihoods = np.float32(2 / np.pi / ERROR_PX) / np.square(1 + errors * errors)
    return features, likelihoods, (truth > 0) & (truth < count - 1)


@kernel
def _surprise(
    answer: Array, features: Array, chances: Array, likelihoods: Array, is_scored: Array
) -> tuple[float, Array]:
    """The mean negative log likelihood, and its gradient by the answer, on which autograd is slow."""
    gradient = np.zeros_like(answer)
    share = np.float32(1 / is_scored.size)
    total = 0.0
    for y, x in np.ndindex(is_scored.shape):
        if not is_scored[y, x]:
            continue
        none = np.float32(1)
        likelihood = np.float32(0)
        for k in range(COUNT):
            none -= chances[y, x, k]
            likelihood += chances[y, x, k] * likelihoods[y, x, k]
        none = max(none, np.float32(1e-6))
        likelihood += none * np.float32(1 / RANGE_PX)
        total -= np.log(likelihood)
        gradient[y, x, wiring.NONE] = share * none * (1 - 1 / RANGE_PX / likelihood)
        for k in range(COUNT):
            gradient[y, x, k] = share * chances[y, x, k] * (np.float32(1) - likelihoods[y, x, k] / likelihood)
        for feature in range(choice.WEIGHED_FEATURES):
            by_weight = np.float32(0)
            for k in range(COUNT):
                by_weight += gradient[y, x, k] * features[y, x, feature * COUNT + k]
            gradient[y, x, wiring.FIRST_WEIGHT + feature] = by_weight / UNIT
    return total * share, gradient


def losses_on(folder: Path) -> Losses:
    pairs = [pair for path in sorted(folder.glob("pairs-*.npy")) for pair in np.load(path, mmap_mode="r")]

    def losses(network: Network, random: Generator) -> Tensor:
        batch = [_example(random, pairs[random.integers(len(pairs))]) for _ in range(BATCH)]
        features, likelihoods, is_scored = (np.concatenate(field) for field in zip(*batch, strict=True))
        by_example = torch.from_numpy(features).bfloat16().unflatten(0, (BATCH, -1))
        answer = network(by_example.permute(0, 3, 1, 2)).permute(0, 2, 3, 1).flatten(0, 1)
        values = answer.detach().contiguous().numpy()
        loss, gradient = _surprise(values, features, choice.chances_of(values, features), likelihoods, is_scored)
        with_that_gradient = torch.dot(answer.flatten(), torch.from_numpy(gradient).flatten())
        return (loss + with_that_gradient - with_that_gradient.detach())[None]

    return losses
