"""Fitting the network with torch, on the CPU."""

import multiprocessing
from collections import deque
from dataclasses import dataclass
from multiprocessing.sharedctypes import Synchronized
from pathlib import Path

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn
from torch.nn import functional

from cortex_vision_ros.base.images import Array
from cortex_vision_ros.segregation import features as feature
from cortex_vision_ros.segregation import wiring
from segregation_fitting.examples import COLUMNS, QUANTA, ROWS, UNSCORED

BATCH = 10
RECORDED_SHARE = 0.25
STRUCTURE_WEIGHT = 0.6  # a judge can still reject a phantom, but none can restore a thing that was missed
CROP = 104, 136  # sites
LEARNING_RATE = 3e-3
WARMING_STEPS = 30
CHECKPOINT = "checkpoint.npz"
STEPS_TO_SAVE = 200


class Network(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.weights = nn.ParameterDict()  # as matrices, which Muon needs
        self.norms = nn.ModuleDict()
        self.bias = nn.Parameter(torch.zeros(wiring.LAYERS["answer"].outputs))
        for name, layer in wiring.LAYERS.items():
            fan_in = layer.side**2 * layer.inputs
            self.weights[name] = nn.Parameter(torch.randn(layer.outputs, fan_in) / fan_in**0.5)
            if layer.rectified:
                self.norms[name] = nn.BatchNorm2d(layer.outputs, momentum=0.03)

    def forward(self, features: Tensor) -> Tensor:
        with torch.autocast("cpu", torch.bfloat16):
            return wiring.forward(features, self._convolve, _add).float() + self.bias[:, None, None]

    def _convolve(self, name: str, maps: Tensor) -> Tensor:
        layer = wiring.LAYERS[name]
        weight = self.weights[name].view(layer.outputs, layer.side, layer.side, layer.inputs).permute(0, 3, 1, 2)
        maps = functional.conv2d(maps, weight, None, layer.stride, int(layer.side > 1))
        return self.norms[name](maps).relu_() if layer.rectified else maps

    def folded(self) -> dict[str, Array]:
        """Each layer's side x side x inputs x outputs weights and its biases, with the normalisation folded in."""
        arrays = {}
        for name, layer in wiring.LAYERS.items():
            weight = self.weights[name]
            bias = self.bias if name == "answer" else torch.zeros(layer.outputs)
            if layer.rectified:
                norm = self.norms[name]
                gain = norm.weight / (norm.running_var + norm.eps).sqrt()
                weight = weight * gain[:, None]
                bias = norm.bias - norm.running_mean * gain
            arrays[f"{name}.weight"] = weight.T.reshape(layer.side, layer.side, layer.inputs, -1).detach().numpy()
            arrays[f"{name}.bias"] = bias.detach().numpy()
        return arrays


def _add(fine: Tensor, other: Tensor) -> Tensor:
    if other.shape != fine.shape:
        other = functional.interpolate(other, scale_factor=2)[:, :, : fine.shape[2], : fine.shape[3]]
    return fine + other


def _recolouring(random: Generator, mirrored: bool) -> Array:
    """The matrix from stored features to those of the same scene in other colours."""
    gains = np.ones(len(feature.FEATURES), np.float32)
    gains[[feature.LUMA, feature.TEXTURE]] = random.uniform(0.7, 1.35, 2)
    gains[feature.SLOPE_X] = -1 if mirrored else 1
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
    return torch.stack(losses)


def examples_in(folder: Path, kind: str) -> list[Array]:
    return [example for path in sorted(folder.glob(f"{kind}-*.npy")) for example in np.load(path, mmap_mode="r")]


def train(folder: Path, steps: int, last_rate: float, workers: int) -> None:
    """Go on from the folder's checkpoint, while the learning rate runs from its full value to this share of it.

    The workers update the same weights without waiting for each other, so only a single one repeats exactly.
    """
    torch.manual_seed(0)
    torch.set_num_threads(1)
    network = Network()
    done = 0
    if (folder / CHECKPOINT).exists():
        network, done = restored(folder / CHECKPOINT, network)
    network.share_memory()
    context = multiprocessing.get_context("fork")
    run = _Run(folder, network, done, steps, last_rate, context.Value("i", 0))
    processes = [context.Process(target=run.work, args=(number,), daemon=True) for number in range(workers)]
    for process in processes:
        process.start()
    for process in processes:
        process.join()
        if process.exitcode:
            raise RuntimeError("a worker failed: see its traceback above")
    run.save(steps)


@dataclass(frozen=True)
class _Run:
    folder: Path
    network: Network
    done: int  # steps of earlier runs
    steps: int
    last_rate: float
    counter: "Synchronized[int]"

    def work(self, number: int) -> None:
        network = self.network
        matrices = [weight for name, weight in network.weights.items() if name != "answer"]
        others = [weight for weight in network.parameters() if weight.ndim == 1] + [network.weights["answer"]]
        optimisers = [
            torch.optim.Muon(matrices, weight_decay=0.05, momentum=0.85, adjust_lr_fn="match_rms_adamw"),
            torch.optim.AdamW(others, betas=(0.8, 0.99), weight_decay=0),
        ]
        random = np.random.default_rng([self.done, number])
        rendered = examples_in(self.folder, "rendered")
        recorded = examples_in(self.folder, "recorded") or rendered
        recent: deque[Array] = deque(maxlen=STEPS_TO_SAVE)
        while (step := self._next_step()) <= self.steps:
            pools = [recorded if random.random() < RECORDED_SHARE else rendered for _ in range(BATCH)]
            batch = [_varied(random, pool[random.integers(len(pool))]) for pool in pools]
            features, *truth = (torch.from_numpy(np.stack(field)) for field in zip(*batch, strict=True))
            losses = _losses(network(features.permute(0, 3, 1, 2)), *truth)
            losses.sum().backward()
            nn.utils.clip_grad_norm_(network.parameters(), 1.0)
            rate = LEARNING_RATE * min(step / WARMING_STEPS, 1 + (self.last_rate - 1) * step / self.steps)
            for optimiser in optimisers:
                optimiser.param_groups[0]["lr"] = rate
                optimiser.step()
                optimiser.zero_grad()
            recent.append(losses.detach().numpy())
            if step % STEPS_TO_SAVE == 0:
                self.save(step)
                print(f"step {self.done + step}: figure, border and middle losses {np.mean(recent, 0)}", flush=True)

    def _next_step(self) -> int:
        with self.counter.get_lock():
            self.counter.value += 1
            return self.counter.value

    def save(self, step: int) -> None:
        state = {name: value.numpy().copy() for name, value in self.network.state_dict().items()}
        np.savez(self.folder / "saving.npz", steps=self.done + step, **state)
        (self.folder / "saving.npz").replace(self.folder / CHECKPOINT)


def restored(checkpoint: Path, network: Network) -> tuple[Network, int]:
    """The network with the checkpoint's weights, and the steps that they have had."""
    with np.load(checkpoint) as saved:
        network.load_state_dict({name: torch.from_numpy(saved[name]) for name in network.state_dict()})
        return network, int(saved["steps"])
