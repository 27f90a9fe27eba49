"""The thesis's classifiers, and its rule for identification with rejection (Martins 2013, 5.4 and 6.3)."""

from collections.abc import Callable, Collection, Sequence

import numpy as np

from cortex_vision_ros.base.errors import InputError
from cortex_vision_ros.base.images import Array
from cortex_vision_ros.base.settings import check_name
from cortex_vision_ros.recognition.model import PerView
from cortex_vision_ros.teaching.views import ObjectView, unit

Projection = Callable[[Array], Array]  # from rows of inputs to rows of outputs
Classifier = Callable[[Array, Array], Projection]  # learns from NxD float32 inputs and their N classes

MAX_COMPONENTS = 300  # principal ones, within which LDA works
LDA_SHRINKAGE = 0.1  # the share of the mean within-class variance that is added in every direction

# The backpropagated network.
FIRST_STEP = 0.005
STEP_FACTORS = np.array([0.5, 1, 1.2], np.float32)  # as a gradient's sign has changed, was 0, or has held
STEP_LIMITS = (1e-6, 0.05)
MAX_EPOCHS = 1000
SETTLED = 0.02  # training ends when 50 epochs lower the error by less than this share of it
MAX_INPUTS = 2000  # principal components; up to so many examples, nothing of them is lost
REGULARISATION = 0.2  # the share of the error that is the mean squared weight

# The tuned network.
SELECTIVITY = 5.0  # a hidden cell's drive for each unit of cosine with its example
RIDGE = 0.004  # the kernel ridge penalty's weight, beside the summed squared error

# Matching, in units of cosine.
TEMPERATURE = 0.08  # the lead that multiplies a class's odds against another's by e
SOFTNESS = 0.03  # the rise that multiplies the odds against `unknown` by e


def _sigmoid(drive: Array | float) -> Array:
    return np.asarray(np.exp(-np.logaddexp(0, -drive)))


def _principal_components(inputs: Array, count: int) -> tuple[Array, Array, Array]:
    """The mean, the principal axes as columns, and the deviation along each."""
    mean = inputs.mean(axis=0)
    centred = inputs - mean
    # There are fewer examples than dimensions, so their Gram matrix is the smaller one.
    variances, mixes = np.linalg.eigh((centred @ centred.T).astype(float))
    kept = np.flatnonzero(variances > 1e-6 * variances[-1])[::-1][:count]
    lengths = np.sqrt(variances[kept])
    axes = centred.T @ (mixes[:, kept] / lengths).astype(np.float32)
    deviations = (lengths / np.sqrt(len(inputs))).astype(np.float32)
    return mean, axes, deviations


def _class_means(rows: Array, classes: Array) -> Array:
    return np.array([rows[classes == index].mean(axis=0) for index in range(classes.max() + 1)])


def pca(inputs: Array, classes: Array) -> Projection:
    """Whitened, so that the cosine is the Mahalanobis cosine of eq. 6.3."""
    mean, axes, deviations = _principal_components(inputs, max(classes.max(), 8))
    return lambda rows: (rows - mean) @ axes / deviations


def lda(inputs: Array, classes: Array) -> Projection:
    """Fisher's discriminants, one fewer than the classes, within the principal components."""
    from scipy import linalg

    mean, axes, _ = _principal_components(inputs, MAX_COMPONENTS)
    reduced = ((inputs - mean) @ axes).astype(float)
    centres = _class_means(reduced, classes)
    between = centres.T @ centres
    residuals = reduced - centres[classes]
    within = residuals.T @ residuals / len(reduced)
    within += (LDA_SHRINKAGE * np.trace(within) / len(within) + 1e-6) * np.eye(len(within))
    _, directions = linalg.eigh(between, within)
    discriminants = axes @ directions[:, -classes.max() :]
    return lambda rows: (rows - mean) @ discriminants


class _TwoLayers:
    def __init__(self, inputs: int, hidden: int, outputs: int) -> None:
        random = np.random.default_rng(0)
        self._weights = [
            random.standard_normal((fan_in, fan_out), np.float32) / np.float32(fan_in**0.5)
            for fan_in, fan_out in ((inputs, hidden), (hidden, outputs))
        ]
        self._biases = [np.zeros(hidden, np.float32), np.full(outputs, -2, np.float32)]

    def responses(self, rows: Array) -> tuple[Array, Array]:
        """Of the hidden cells, -0.5 to 0.5, and of the outputs, 0 to 1."""
        cells = np.tanh((rows @ self._weights[0] + self._biases[0]) / 2) / 2  # the logistic function, less a half
        return cells, 0.5 + np.tanh((cells @ self._weights[1] + self._biases[1]) / 2) / 2

    def fit(self, rows: Array, classes: Array) -> None:
        """By Rprop: each value has a step of its own, which grows while its gradient keeps its sign."""
        targets = np.eye(len(self._biases[1]), dtype=np.float32)[classes]
        learnt = self._weights + self._biases
        steps = [np.full_like(values, FIRST_STEP) for values in learnt]
        last_signs = [np.zeros_like(values) for values in learnt]
        earlier_loss = np.inf
        for epoch in range(MAX_EPOCHS):
            loss, gradients = self._loss_and_gradients(rows, targets)
            if epoch % 50 == 0:
                if loss > (1 - SETTLED) * earlier_loss:
                    break
                earlier_loss = loss
            for values, gradient, step, last_sign in zip(learnt, gradients, steps, last_signs, strict=True):
                agreement = np.sign(gradient) * last_sign
                step *= STEP_FACTORS[agreement.astype(np.int8) + 1]
                step.clip(*STEP_LIMITS, out=step)
                last_sign[:] = np.sign(gradient) * (agreement >= 0)
                values -= last_sign * step

    def _loss_and_gradients(self, rows: Array, targets: Array) -> tuple[float, list[Array]]:
        first, second = self._weights
        cells, outputs = self.responses(rows)
        error_weight = (1 - REGULARISATION) / targets.size
        size_weight = REGULARISATION / (first.size + second.size)
        loss = error_weight * ((outputs - targets) ** 2).sum() + size_weight * ((first**2).sum() + (second**2).sum())
        at_outputs = 2 * error_weight * (outputs - targets) * outputs * (1 - outputs)
        at_cells = at_outputs @ second.T * (0.25 - cells**2)
        of_weights = [rows.T @ at_cells + 2 * size_weight * first, cells.T @ at_outputs + 2 * size_weight * second]
        return float(loss), [*of_weights, at_cells.sum(axis=0), at_outputs.sum(axis=0)]


def network(hidden: int) -> Classifier:
    """Two layers of log-sigmoid cells, trained by resilient backpropagation on the regularised squared error."""

    def train(inputs: Array, classes: Array) -> Projection:
        # The examples span far fewer dimensions than they have, so the first layer reads that span's own axes.
        mean, axes, deviations = _principal_components(inputs, MAX_INPUTS)
        axes = axes / deviations[0]
        layers = _TwoLayers(axes.shape[1], hidden, int(classes.max()) + 1)
        layers.fit((inputs - mean) @ axes, classes)
        return lambda rows: layers.responses((rows - mean) @ axes)[1]

    return train


def tuned_network(hidden: int) -> Classifier:
    """The same two layers, with each hidden cell tuned to one example and the second layer solved outright.

    Trained from random weights on a few hundred views, the first layer stays nearly linear, and one class's
    front and side then pull against each other.
    """

    def train(inputs: Array, classes: Array) -> Projection:
        chosen = np.random.default_rng(0).permutation(len(inputs))[:hidden]
        tunings = unit(inputs[chosen])

        def first_layer(rows: Array) -> Array:
            cosines = unit(rows) @ tunings.T
            return _sigmoid(SELECTIVITY * (cosines - 1) - 2).astype(float)

        cells = first_layer(inputs)
        targets = np.eye(classes.max() + 1)[classes]
        gram = cells.T @ cells + RIDGE * first_layer(tunings) + 1e-7 * np.eye(len(tunings))
        weights = np.linalg.solve(gram, cells.T @ targets)
        return lambda rows: _sigmoid(4 * (first_layer(rows) @ weights) - 2)

    return train


def chained(first: Classifier, second: Classifier) -> Classifier:
    """The second learns from the first's outputs."""

    def train(inputs: Array, classes: Array) -> Projection:
        inner = first(inputs, classes)
        outer = second(inner(inputs), classes)
        return lambda rows: outer(inner(rows))

    return train


def check_cues(cues: Sequence[str], known: Collection[str]) -> None:
    if not cues:
        raise InputError(f"cues is empty: give one or more of {', '.join(known)}")
    for cue in cues:
        check_name(cue, list(known), "cue")


class TemplateMatcher:
    """A `Model` in which a class's template is its mean output, and the best cosine wins (eq. 5.8).

    With a `least_cosine`, rejection is the thesis's (eq. 5.6): each class's score rises with its cosine alone, and
    is a half at that one. But those cosines are high for anything when few classes are taught. So without it, a view's
    `vector` must have a cosine of about `alike` with a taught one.

    Every view first goes through `prepared`. `copies` gives the variants of that which are learnt, itself among them.
    """

    def __init__(
        self,
        vector: Callable[[ObjectView], Array],
        copies: Callable[[ObjectView], list[ObjectView]],
        classifier: Classifier,
        alike: float,
        least_cosine: float | None = None,
        prepared: Callable[[ObjectView], ObjectView] = lambda view: view,
    ) -> None:
        if least_cosine is not None and not -1 <= least_cosine <= 1:
            raise InputError(f"least_cosine is {least_cosine!r}: give a number from -1 to 1")
        self._least_cosine = least_cosine
        self._prepared = prepared
        self._vector = vector
        self._classifier = classifier
        self._alike = alike
        self._vectors_of_copies = PerView(lambda view: np.array([vector(copy) for copy in copies(prepared(view))]))

    def fit(self, views: list[ObjectView], classes: Array) -> None:
        vectors = [self._vectors_of_copies(view) for view in views]
        inputs = np.concatenate(vectors)
        self._classes = np.repeat(classes, [len(copies) for copies in vectors])
        self._inputs = unit(inputs)
        if classes.max() > 0 and inputs.std(axis=0).any():
            self._project = self._classifier(inputs, self._classes)
        else:  # there is nothing to tell apart
            self._project = lambda rows: rows
        self._templates = unit(_class_means(self._project(inputs), self._classes))

    def probabilities(self, view: ObjectView) -> Array:
        vector = self._vector(self._prepared(view))
        output = unit(self._project(vector[None])[0])
        cosines = (self._templates @ output).astype(float)
        if self._least_cosine is not None:
            return _sigmoid((cosines - self._least_cosine) / SOFTNESS)
        choice = np.exp(cosines / TEMPERATURE)
        choice /= choice.sum()
        nearest = (self._inputs[self._classes == choice.argmax()] @ unit(vector)).max()
        return choice * _sigmoid((float(nearest) - self._alike) / SOFTNESS)
