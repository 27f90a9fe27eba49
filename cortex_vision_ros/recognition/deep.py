"""The default recogniser: kernel ridge regression on pretrained features, silhouette and colour."""

from dataclasses import dataclass

import cv2
import numpy as np
from scipy import linalg, special

from cortex_vision_ros.base.images import Array
from cortex_vision_ros.recognition.model import PerView
from cortex_vision_ros.recognition.networks import SIDE, run_networks
from cortex_vision_ros.recognition.views import View, unit

# The cues' weights, beside the networks' 1.
SILHOUETTE_WEIGHT = 3.0
COLOUR_WEIGHT = 0.3

# Choosing among the taught things.
KERNEL_SHARPNESS = 3.0
RIDGE = 0.1
TEMPERATURE = 0.06

# Whether it is any of them, by the cosine with the nearest taught views.
SAME_THING = 0.62
LEEWAY = 0.15
SOFTNESS = 0.03

OUTLINE_GRID = 10  # cells a side
OUTLINE_DIRECTIONS = 12


@dataclass(frozen=True, eq=False)
class Description:
    """Three float32 unit vectors, and the networks' mean ImageNet logits."""

    network: Array
    silhouette: Array  # zeros with no mask
    colours: Array
    logits: Array

    @property
    def likeness(self) -> Array:
        """Whether it is this thing at all. The silhouette has no say, since anything may stand in front."""
        return unit(np.r_[self.network, np.sqrt(COLOUR_WEIGHT) * self.colours])

    def contrast(self, outlined: bool) -> Array:
        """Which of the taught things it is."""
        if not outlined:
            return self.network
        return unit(np.r_[self.network, np.sqrt(SILHOUETTE_WEIGHT) * self.silhouette])


def _describe(view: View) -> Description:
    small, large = run_networks(view.alone(SIDE)[None])
    return Description(
        network=unit(np.r_[unit(small.features[0]), unit(large.features[0])]),
        silhouette=_silhouette(view),
        colours=_colours(view),
        logits=(small.logits[0] + large.logits[0]) / 2,
    )


describe = PerView(_describe)
_describe_mirrored = PerView(lambda view: _describe(view.mirrored()))


def _silhouette(view: View) -> Array:
    """Where the outline faces which way."""
    cover = cv2.GaussianBlur(view.cover(64, margin=0.05), (0, 0), 0.6)
    strength, direction = cv2.cartToPolar(cv2.Sobel(cover, cv2.CV_32F, 1, 0), cv2.Sobel(cover, cv2.CV_32F, 0, 1))
    grids = []
    for angle in np.linspace(0, 2 * np.pi, OUTLINE_DIRECTIONS, endpoint=False, dtype=np.float32):
        tuning = cv2.pow(np.maximum(np.cos(direction - angle), 0), 8)
        facing = cv2.GaussianBlur(strength * tuning, (0, 0), 2)
        grids.append(cv2.resize(facing, (OUTLINE_GRID, OUTLINE_GRID), interpolation=cv2.INTER_AREA))
    return unit(np.sqrt(grids).ravel())


def _colours(view: View) -> Array:
    """A histogram that is fine in a and b, and coarse in lightness."""
    mask = None if view.mask is None else view.mask.view(np.uint8)
    lab = cv2.cvtColor(view.image, cv2.COLOR_BGR2Lab)
    counts = cv2.calcHist([lab], channels=[1, 2, 0], mask=mask, histSize=[16, 16, 4], ranges=[48, 208, 48, 208, 0, 256])
    return unit(np.sqrt(cv2.GaussianBlur(np.asarray(counts), (3, 3), 0.6)).ravel())


class Deep:
    """A `Model` that learns each view and its mirror image."""

    def fit(self, views: list[View], classes: Array) -> None:
        self._examples = [describe(view) for view in views] + [_describe_mirrored(view) for view in views]
        self._classes = np.tile(classes, 2)
        self._class_count = classes.max() + 1
        self._all_outlined = all(view.mask is not None for view in views)
        self._likeness = np.array([example.likeness for example in self._examples])
        unmirrored = self._likeness[: len(views)]
        self._thresholds = [_threshold(unmirrored[classes == index]) for index in range(self._class_count)]
        self._regressions: dict[bool, tuple[Array, Array]] = {}
        self._regression(self._all_outlined)

    def probabilities(self, view: View) -> Array:
        description = describe(view)
        outlined = self._all_outlined and view.mask is not None
        examples, weights = self._regression(outlined)
        scores = _kernel(examples @ description.contrast(outlined)) @ weights
        choice = special.softmax(scores.astype(float) / TEMPERATURE)
        return choice * (choice @ self._familiarity(description))

    def _familiarity(self, description: Description) -> Array:
        """For each class, 0 to 1, by its two nearest examples."""
        cosines = self._likeness @ description.likeness
        nearest = [np.sort(cosines[self._classes == index])[-2:].mean() for index in range(self._class_count)]
        return special.expit((np.array(nearest) - self._thresholds) / SOFTNESS)

    def _regression(self, outlined: bool) -> tuple[Array, Array]:
        """The examples' vectors, and their weight for each class."""
        if outlined not in self._regressions:
            examples = np.array([example.contrast(outlined) for example in self._examples])
            gram = _kernel(examples @ examples.T) + RIDGE * np.eye(len(examples), dtype=np.float32)
            targets = np.eye(self._class_count, dtype=np.float32)[self._classes]
            self._regressions[outlined] = examples, linalg.cho_solve(linalg.cho_factor(gram), targets)
        return self._regressions[outlined]


def _kernel(cosines: Array) -> Array:
    return np.exp(np.float32(KERNEL_SHARPNESS) * (cosines - 1))


def _threshold(vectors: Array) -> float:
    """A category of varied things admits more than one object seen from several sides."""
    if len(vectors) <= 2:
        return SAME_THING
    to_nearest_other = np.sort(vectors @ vectors.T)[:, -2]
    return min(SAME_THING, float(np.median(to_nearest_other)) - LEEWAY)
