"""What segregation's network is taught: varied crops of the examples, and the loss on them."""

from pathlib import Path

import numpy as np
import torch
from network_fitting import Losses, Network
from numpy.random import Generator
from rendering.scenes import PERSON
from torch import Tensor
from torch.nn import functional

from cortex_vision_ros.base.images import Array
from cortex_vision_ros.segregation import features as feature
from cortex_vision_ros.segregation import wiring
from segregation_fitting.examples import COLUMNS, QUANTA, ROWS, UNSCORED

BATCH = 10
RECORDED_SHARE = 0.12
STRUCTURE_WEIGHT = 0.6  # a classifier can still reject a phantom, but none can restore a thing that was missed
CROP = 104, 136  # sites


def _recolouring(random: Generator, mirrored: bool) -> Array:
    """The matrix from stored features to those of the same scene in other colours."""
    gains = np.ones(len(feature.FEATURES), np.float32)
    gains[feature.LUMA] = random.uniform(0.7, 1.35)
    gains[[feature.TEXTURE, feature.DETAIL_X, feature.DETAIL_Y, feature.DETAIL_DIAGONAL]] = random.uniform(0.7, 1.35)
    gains[feature.REVERSED_IN_MIRROR] *= -1 if mirrored else 1
    if random.random() < 0.04:  # no plane was found
        gains[[feature.HEIGHT, feature.LEVEL]] = 0
    matrix = np.diag(gains)
    hue = random.uniform(0, 2 * np.pi) if random.random() < 0.5 else random.normal(0, 0.15)
    saturation = 0 if random.random() < 0.06 else random.uniform(0.6, 1.6)
    chroma = slice(feature.RED_GREEN, feature.YELLOW_BLUE + 1)
    matrix[chroma, chroma] = saturation * np.array([[np.cos(hue), np.sin(hue)], [-np.sin(hue), np.cos(hue)]])
    return matrix / QUANTA


def _varied(random: Generator, example: Array) -> tuple[Array, ...]:
    """Features, labels, the share of figure, each site's weight, and the way to its thing's middle."""
    top = random.integers(ROWS - CROP[0] + 1)
    left = random.integers(COLUMNS - CROP[1] + 1)
    mirrored = random.random() < 0.5
    features, labels, quarters = (
        example[name][top : top + CROP[0], left : left + CROP[1]][:, :: -1 if mirrored else 1]
        for name in ("features", "labels", "quarters")
    )
    features = features.astype(np.float32).reshape(-1, features.shape[2]) @ _recolouring(random, mirrored)
    flat = labels.ravel()
    areas = np.bincount(flat, minlength=256) + 1e-6
    weights = np.clip(np.sqrt(500 / areas), 0.6, 2.5)  # a small thing counts as much as a large one
    weights[0] = STRUCTURE_WEIGHT
    weights[UNSCORED] = 0
    places = np.indices(CROP, np.float32)[::-1]
    middles = np.array([np.bincount(flat, axis.ravel(), 256) / areas for axis in places], np.float32)
    to_middle = middles[:, labels[::2, ::2]] - places[:, ::2, ::2] - 0.5
    pull = np.where(np.arange(256) > 0, weights / (np.sqrt(areas) + 4), 0).astype(np.float32)[labels[::2, ::2]]
    return (
        features.reshape(*CROP, -1),
        labels,
        quarters / np.float32(4),
        weights.astype(np.float32)[labels],
        to_middle,
        pull,
    )


def _losses(answer: Tensor, labels: Tensor, figure: Tensor, weight: Tensor, to_middle: Tensor, pull: Tensor) -> Tensor:
    def by_site(channels: slice) -> Tensor:
        return functional.pixel_shuffle(answer[:, channels], 2)[:, 0]

    losses = [functional.binary_cross_entropy_with_logits(by_site(wiring.FIGURE), figure, weight)]
    border = 0
    for channels, axis in ((wiring.BORDER_RIGHT, 2), (wiring.BORDER_BELOW, 1)):
        pairs = labels.shape[axis] - 1
        here, there = labels.narrow(axis, 0, pairs), labels.narrow(axis, 1, pairs)
        differ = here != there
        between_things = differ & (here > 0) & (there > 0)
        scored = (here != UNSCORED) & (there != UNSCORED) & ((here > 0) | (there > 0))
        logits = by_site(channels).narrow(axis, 0, pairs)
        border += functional.binary_cross_entropy_with_logits(
            logits, differ.float(), scored * (1 + 4.0 * between_things)
        )
    losses.append(1.2 * border)
    miss = (answer[:, wiring.TO_MIDDLE] * wiring.SITES_PER_UNIT - to_middle).abs().sum(dim=1)
    losses.append(1.2 * (miss * pull).mean())
    blocks = labels[:, ::2, ::2]
    is_person = blocks == PERSON
    on_things = ((blocks > 0) & (blocks != UNSCORED)) * (1 + 2.0 * is_person)
    person = answer[:, wiring.PERSON][:, 0]
    losses.append(0.3 * functional.binary_cross_entropy_with_logits(person, is_person.float(), on_things))
    return torch.stack(losses)


def examples_in(folder: Path, kind: str) -> list[Array]:
    return [example for path in sorted(folder.glob(f"{kind}-*.npy")) for example in np.load(path, mmap_mode="r")]


def losses_on(folder: Path) -> Losses:
    """Those of figure, borders, middles and people."""
    rendered = examples_in(folder, "rendered")
    recorded = examples_in(folder, "recorded")

    def losses(network: Network, random: Generator) -> Tensor:
        pools = [recorded if random.random() < RECORDED_SHARE else rendered for _ in range(BATCH)]
        batch = [_varied(random, pool[random.integers(len(pool))]) for pool in pools]
        features, *truth = (torch.from_numpy(np.stack(field)) for field in zip(*batch, strict=True))
        return _losses(network(features.permute(0, 3, 1, 2)), *truth)

    return losses
