"""The thesis's classifiers, and its rule for identification with rejection (Martins 2013, 5.4 and 6.3)."""

from collections.abc import Callable

import numpy as np
from scipy import linalg, special

from cortex_vision_ros.base.images import Array
from cortex_vision_ros.recognition.model import PerView
from cortex_vision_ros.recognition.views import View, unit

Projection = Callable[[Array], Array]
Classifier = Callable[[Array, Array], Projection]

MOST_COMPONENTS = 300
EPOCHS = 150
REGULARISATION = 0.2  # the share of the error that is the mean squared weight
SELECTIVITY, RIDGE = 5.0, 0.004
SHRINKAGE = 0.1
TEMPERATURE, SOFTNESS = 0.08, 0.03


def _components(inputs: Array, count: int) -> tuple[Array, Array, Array]:
    """The mean, the principal axes as columns, and the deviation along each."""
    mean = inputs.mean(axis=0)
    centred = inputs - mean
    variances, mixes = linalg.eigh((centred @ centred.T).astype(float))
    kept = np.flatnonzero(variances > 1e-6 * variances[-1])[::-1][:count]
    lengths = np.sqrt(variances[kept])
    return (
        mean,
        centred.T @ (mixes[:, kept] / lengths).astype(np.float32),
        (lengths / np.sqrt(len(inputs))).astype(np.float32),
    )


def pca(inputs: Array, classes: Array) -> Projection:
    """Whitened, so that the cosine is the Mahalanobis cosine of eq. 6.3."""
    mean, axes, deviations = _components(inputs, max(classes.max(), 8))
    return lambda x: (x - mean) @ axes / deviations


def lda(inputs: Array, classes: Array) -> Projection:
    mean, axes, _ = _components(inputs, MOST_COMPONENTS)
    reduced = ((inputs - mean) @ axes).astype(float)
    centres = np.array([reduced[classes == c].mean(axis=0) for c in range(classes.max() + 1)])
    within = (reduced - centres[classes]).T @ (reduced - centres[classes]) / len(reduced)
    within += (SHRINKAGE * np.trace(within) / len(within) + 1e-6) * np.eye(len(within))
    axes = axes @ linalg.eigh(centres.T @ centres, within)[1][:, -classes.max() :]
    return lambda x: (x - mean) @ axes


def network(hidden: int) -> Classifier:
    """Two layers of log-sigmoid cells, trained by resilient backpropagation on the regularised squared error."""

    def train(inputs: Array, classes: Array) -> Projection:
        import torch

        # Gradients never leave the span of the examples, so the first layer lives in its principal part.
        mean, axes, deviations = _components(inputs, MOST_COMPONENTS)
        axes = axes / deviations[0]
        random = torch.Generator().manual_seed(0)
        shapes = [(axes.shape[1], hidden), (hidden, int(classes.max()) + 1)]
        weights = [(torch.randn(shape, generator=random) / shape[0] ** 0.5).requires_grad_() for shape in shapes]
        biases = [
            torch.full(shape[1:], start).requires_grad_() for shape, start in zip(shapes, (0.0, -2.0), strict=True)
        ]

        def forward(x: "torch.Tensor") -> "torch.Tensor":
            return ((x @ weights[0] + biases[0]).sigmoid() - 0.5) @ weights[1] + biases[1]

        x, targets = torch.from_numpy((inputs - mean) @ axes), torch.eye(shapes[1][1])[classes]
        optimiser = torch.optim.Rprop(weights + biases, lr=0.005, step_sizes=(1e-6, 0.05))
        for _ in range(EPOCHS):
            optimiser.zero_grad()
            # Summed over classes: with many, a mean is so small that silence would be the cheapest answer.
            error = ((forward(x).sigmoid() - targets) ** 2).sum(dim=1).mean()
            size = sum((w**2).sum() for w in weights) / sum(w.numel() for w in weights)
            ((1 - REGULARISATION) * error + REGULARISATION * size).backward()
            optimiser.step()
        return lambda x: forward(torch.from_numpy((x - mean) @ axes)).sigmoid().detach().numpy()

    return train


def tuned_network(hidden: int) -> Classifier:
    """The same two layers, with each hidden cell tuned to one example and the second layer solved outright.

    Trained from random weights on a few hundred views, the first layer stays nearly linear, and one class's
    front and side then pull against each other.
    """

    def train(inputs: Array, classes: Array) -> Projection:
        tunings = unit(inputs[np.random.default_rng(0).permutation(len(inputs))[:hidden]])

        def first_layer(x: Array) -> Array:
            return special.expit(SELECTIVITY * (unit(x) @ tunings.T - 1) - 2).astype(float)

        cells, own = first_layer(inputs), first_layer(tunings)
        targets = np.eye(classes.max() + 1)[classes]
        weights = linalg.solve(cells.T @ cells + RIDGE * own + 1e-7 * np.eye(len(own)), cells.T @ targets)
        return lambda x: special.expit(4 * (first_layer(x) @ weights) - 2)

    return train


def chained(first: Classifier, second: Classifier) -> Classifier:
    def train(inputs: Array, classes: Array) -> Projection:
        inner = first(inputs, classes)
        outer = second(inner(inputs), classes)
        return lambda x: outer(inner(x))

    return train


class TemplateMatcher:
    """A class's template is its mean output, and the best cosine wins (eq. 5.8).

    That cosine is always high when few classes are taught, so a view must also correlate with a taught one.
    """

    def __init__(
        self,
        vector: Callable[[View], Array],
        copies: Callable[[View], list[View]],
        classifier: Classifier,
        alike: float,
    ) -> None:
        self._vector, self._classifier, self._alike = vector, classifier, alike
        self._vectors = PerView(lambda view: np.array([vector(copy) for copy in copies(view)]))

    def fit(self, views: list[View], classes: Array) -> None:
        vectors = [self._vectors(view) for view in views]
        inputs, self._classes = np.concatenate(vectors), np.repeat(classes, [len(copies) for copies in vectors])
        self._inputs = unit(inputs)
        learnable = classes.max() > 0 and inputs.std(axis=0).any()
        self._project = self._classifier(inputs, self._classes) if learnable else lambda x: x
        outputs = self._project(inputs)
        self._templates = unit(np.array([outputs[self._classes == c].mean(axis=0) for c in range(classes.max() + 1)]))

    def probabilities(self, view: View) -> Array:
        vector = self._vector(view)
        choice = special.softmax((self._templates @ unit(self._project(vector[None])[0])).astype(float) / TEMPERATURE)
        nearest = (self._inputs[self._classes == choice.argmax()] @ unit(vector)).max()
        return choice * special.expit((float(nearest) - self._alike) / SOFTNESS)
