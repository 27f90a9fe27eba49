"""Fitting a small network with torch, on the CPU."""

import multiprocessing
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from multiprocessing.sharedctypes import Synchronized
from pathlib import Path

import numba
import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn
from torch.nn import functional

from cortex_vision_ros.base.compiled import single_threaded_libraries
from cortex_vision_ros.base.images import Array
from cortex_vision_ros.base.unet import Layer

LEARNING_RATE = 3e-3
WARMING_STEPS = 30
COOLING_SHARE = 0.4  # of the steps, in which the learning rate falls to 0
CHECKPOINT = "checkpoint.npz"
STEPS_TO_SAVE = 200


class Network(nn.Module):
    """`wiring` is given the features, a function that applies a named layer, and one that adds two maps."""

    def __init__(self, layers: dict[str, Layer], wiring: Callable[..., Tensor]) -> None:
        super().__init__()
        torch.manual_seed(0)
        self.layers = layers
        self.wiring = wiring
        self.weights = nn.ParameterDict()  # as matrices, which Muon needs
        self.norms = nn.ModuleDict()
        self.bias = nn.Parameter(torch.zeros(self.layers["answer"].outputs))
        for name, layer in self.layers.items():
            fan_in = layer.side**2 * layer.inputs
            self.weights[name] = nn.Parameter(torch.randn(layer.outputs, fan_in) / fan_in**0.5)
            if layer.rectified:
                self.norms[name] = nn.BatchNorm2d(layer.outputs, momentum=0.03)

    def forward(self, features: Tensor) -> Tensor:
        with torch.autocast("cpu", torch.bfloat16):
            return self.wiring(features, self._convolve, _add).float() + self.bias[:, None, None]

    def _convolve(self, name: str, maps: Tensor) -> Tensor:
        layer = self.layers[name]
        weight = self.weights[name].view(layer.outputs, layer.side, layer.side, layer.inputs).permute(0, 3, 1, 2)
        maps = functional.conv2d(maps, weight, None, layer.stride, int(layer.side > 1))
        return self.norms[name](maps).relu_() if layer.rectified else maps

    def folded(self) -> dict[str, Array]:
        """Each layer's side x side x inputs x outputs weights and its biases, with the normalisation folded in."""
        arrays = {}
        for name, layer in self.layers.items():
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


Losses = Callable[[Network, Generator], Tensor]  # the terms of the loss, on a random batch


def train(folder: Path, network: Network, losses: Losses, steps: int, workers: int) -> None:
    """Go on from the folder's checkpoint, until the weights have had so many steps.

    The workers update the same weights without waiting for each other, so only a single one repeats exactly.
    """
    torch.set_num_threads(1)
    done = 0
    if (folder / CHECKPOINT).exists():
        network, done = restored(folder / CHECKPOINT, network)
    network.share_memory()
    context = multiprocessing.get_context("fork")
    run = _Run(folder, network, losses, done, steps, context.Value("i", done))
    processes = [context.Process(target=run.work, args=(number,), daemon=True) for number in range(workers)]
    for process in processes:
        process.start()
    for process in processes:
        process.join()
        if process.exitcode:
            raise RuntimeError("a worker failed: see its traceback above")
    run.save(max(steps, done))


@dataclass(frozen=True)
class _Run:
    folder: Path
    network: Network
    losses: Losses
    done: int  # steps of earlier runs
    steps: int
    counter: "Synchronized[int]"

    @single_threaded_libraries()
    def work(self, number: int) -> None:
        numba.config.NUMBA_NUM_THREADS = 1
        network = self.network
        matrices = [weight for name, weight in network.weights.items() if name != "answer"]
        others = [weight for weight in network.parameters() if weight.ndim == 1] + [network.weights["answer"]]
        optimisers = [
            torch.optim.Muon(matrices, weight_decay=0.05, momentum=0.85, adjust_lr_fn="match_rms_adamw"),
            torch.optim.AdamW(others, betas=(0.8, 0.99), weight_decay=0),
        ]
        random = np.random.default_rng([self.done, number])
        recent: deque[Array] = deque(maxlen=STEPS_TO_SAVE)
        while (step := self._next_step()) <= self.steps:
            losses = self.losses(network, random)
            losses.sum().backward()
            nn.utils.clip_grad_norm_(network.parameters(), 1.0)
            rate = LEARNING_RATE * min((step - self.done) / WARMING_STEPS, 1, (1 - step / self.steps) / COOLING_SHARE)
            for optimiser in optimisers:
                optimiser.param_groups[0]["lr"] = rate
                optimiser.step()
                optimiser.zero_grad()
            recent.append(losses.detach().numpy())
            if step % STEPS_TO_SAVE == 0:
                self.save(step)
                print(f"step {step}: losses {np.mean(recent, 0)}", flush=True)

    def _next_step(self) -> int:
        with self.counter.get_lock():
            self.counter.value += 1
            return self.counter.value

    def save(self, step: int) -> None:
        state = {name: value.numpy().copy() for name, value in self.network.state_dict().items()}
        np.savez(self.folder / "saving.npz", steps=step, **state)
        (self.folder / "saving.npz").replace(self.folder / CHECKPOINT)


def restored(checkpoint: Path, network: Network) -> tuple[Network, int]:
    """The network with the checkpoint's weights, and the steps that they have had."""
    with np.load(checkpoint) as saved:
        network.load_state_dict({name: torch.from_numpy(saved[name]) for name in network.state_dict()})
        return network, int(saved["steps"])


def export(folder: Path, network: Network, path: Path, version: int, features: tuple[str, ...], fitted_on: str) -> None:
    """Write the folder's checkpoint as `Convolutions.load` reads it."""
    fitted, steps = restored(folder / CHECKPOINT, network)
    weights = {name: array.astype(np.float16) for name, array in fitted.folded().items()}
    np.savez_compressed(path, version=version, features=features, fitted_on=fitted_on, steps=steps, **weights)
