"""A small fitted network, stored as JSON. Its decisions are too many and too quick to be worth loading torch for."""

import itertools
import json
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from cortex_vision_ros.base.images import Array


@dataclass(frozen=True, eq=False)
class Perceptron:
    layers: tuple[tuple[Array, Array], ...]  # weights and biases; all but the last are rectified

    def logits(self, features: Array) -> Array:
        for weights, biases in self.layers[:-1]:
            features = features @ weights
            features += biases
            np.maximum(features, 0, out=features)
        return (features @ self.layers[-1][0] + self.layers[-1][1])[:, 0]

    def probabilities(self, features: Array) -> Array:
        return 0.5 + 0.5 * np.tanh(0.5 * self.logits(features))

    def save(self, path: Path) -> None:
        rounded = [
            [np.vectorize(lambda value: float(f"{value:.4g}"))(part).tolist() for part in layer]
            for layer in self.layers
        ]
        path.write_text(json.dumps(rounded, separators=(",", ":")) + "\n")


@cache
def load(path: Path) -> Perceptron:
    layers = json.loads(path.read_text())
    return Perceptron(
        tuple((np.array(weights, np.float32), np.array(biases, np.float32)) for weights, biases in layers)
    )


def fit(
    features: Array, truth: Array, weights: Array, hidden: tuple[int, ...], steps: int, decay: float = 0.05
) -> Perceptron:
    """Weighted logistic regression through hidden layers, from a fixed seed."""
    import torch

    torch.manual_seed(0)
    mean, spread = features.mean(axis=0), features.std(axis=0) + 1e-4
    inputs, targets = (torch.from_numpy(np.asarray(a, np.float32)) for a in ((features - mean) / spread, truth))
    sizes = (features.shape[1], *hidden, 1)
    linear = [torch.nn.Linear(*pair) for pair in itertools.pairwise(sizes)]
    network = torch.nn.Sequential(*[part for layer in linear for part in (layer, torch.nn.ReLU())][:-1])
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=decay)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 1e-2, total_steps=steps)
    for batch in np.random.default_rng(0).choice(len(truth), (steps, 512), p=weights / weights.sum(dtype=float)):
        optimiser.zero_grad()
        noisy = inputs[batch] + 0.12 * torch.randn(len(batch), sizes[0])
        torch.nn.functional.binary_cross_entropy_with_logits(network(noisy)[:, 0], targets[batch]).backward()
        optimiser.step()
        schedule.step()
    layers = [(layer.weight.detach().numpy().T.copy(), layer.bias.detach().numpy()) for layer in linear]
    layers[0] = (layers[0][0] / spread[:, None], layers[0][1] - (mean / spread) @ layers[0][0])
    return Perceptron(tuple((w.astype(np.float32), b.astype(np.float32)) for w, b in layers))
