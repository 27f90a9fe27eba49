"""The default recogniser: kernel ridge regression on pretrained features, silhouette and colour."""

from dataclasses import dataclass

import cv2
import numpy as np
from scipy import linalg, special

from cortex_vision_ros.base.images import Array
from cortex_vision_ros.recognition.model import PerView
from cortex_vision_ros.recognition.networks import SIDE, run_networks
from cortex_vision_ros.recognition.views import View, unit

SILHOUETTE_WEIGHT, COLOUR_WEIGHT = 3.0, 0.3  # beside the networks' 1
SHARPNESS, RIDGE, TEMPERATURE = 3.0, 0.1, 0.06
SAME_THING, LEEWAY, SOFTNESS = 0.62, 0.15, 0.03  # likeness to the nearest taught views
OUTLINE_GRID, OUTLINE_DIRECTIONS = 10, 12


@dataclass(frozen=True, eq=False)
class Description:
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
        return unit(np.r_[self.network, np.sqrt(SILHOUETTE_WEIGHT) * self.silhouette]) if outlined else self.network


def _describe(view: View) -> Description:
    (first, first_logits), (second, second_logits) = run_networks(view.alone(SIDE)[None])
    return Description(
        unit(np.r_[unit(first[0]), unit(second[0])]),
        _silhouette(view),
        _colours(view),
        (first_logits + second_logits)[0] / 2,
    )


describe = PerView(_describe)
_describe_mirrored = PerView(lambda view: _describe(view.mirrored()))


def _silhouette(view: View) -> Array:
    """Where the outline faces which way."""
    cover = cv2.GaussianBlur(view.cover(64, 0.05), (0, 0), 0.6)
    strength, direction = cv2.cartToPolar(cv2.Sobel(cover, cv2.CV_32F, 1, 0), cv2.Sobel(cover, cv2.CV_32F, 0, 1))
    turns = np.linspace(0, 2 * np.pi, OUTLINE_DIRECTIONS, endpoint=False, dtype=np.float32)
    facing = [
        cv2.GaussianBlur(strength * cv2.pow(np.maximum(np.cos(direction - turn), 0), 8), (0, 0), 2) for turn in turns
    ]
    return unit(
        np.sqrt([cv2.resize(plane, (OUTLINE_GRID,) * 2, interpolation=cv2.INTER_AREA) for plane in facing]).ravel()
    )


def _colours(view: View) -> Array:
    mask = None if view.mask is None else view.mask.view(np.uint8)
    counts = cv2.calcHist(
        [cv2.cvtColor(view.image, cv2.COLOR_BGR2Lab)], [1, 2, 0], mask, [16, 16, 4], [48, 208, 48, 208, 0, 256]
    )
    return unit(np.sqrt(cv2.GaussianBlur(np.asarray(counts), (3, 3), 0.6)).ravel())


class Deep:
    def fit(self, views: list[View], classes: Array) -> None:
        self._seen = [describe(view) for view in views] + [_describe_mirrored(view) for view in views]
        self._classes = np.tile(classes, 2)
        self._all_outlined = all(view.mask is not None for view in views)
        self._likeness = np.array([seen.likeness for seen in self._seen])
        self._thresholds = [_threshold(self._likeness[: len(views)][classes == c]) for c in range(classes.max() + 1)]
        self._ridges: dict[bool, tuple[Array, Array]] = {}
        self._ridge(self._all_outlined)

    def probabilities(self, view: View) -> Array:
        seen, outlined = describe(view), self._all_outlined and view.mask is not None
        examples, weights = self._ridge(outlined)
        likeness = self._likeness @ seen.likeness
        nearest = np.array([np.sort(likeness[self._classes == c])[-2:].mean() for c in range(len(self._thresholds))])
        known = special.expit((nearest - self._thresholds) / SOFTNESS)
        choice = special.softmax((_kernel(examples @ seen.contrast(outlined)) @ weights).astype(float) / TEMPERATURE)
        return choice * (choice @ known)

    def _ridge(self, outlined: bool) -> tuple[Array, Array]:
        if outlined not in self._ridges:
            examples = np.array([seen.contrast(outlined) for seen in self._seen])
            gram = _kernel(examples @ examples.T) + RIDGE * np.eye(len(examples), dtype=np.float32)
            targets = np.eye(len(self._thresholds), dtype=np.float32)[self._classes]
            self._ridges[outlined] = examples, linalg.cho_solve(linalg.cho_factor(gram), targets)
        return self._ridges[outlined]


def _kernel(cosines: Array) -> Array:
    return np.exp(np.float32(SHARPNESS) * (cosines - 1))


def _threshold(views: Array) -> float:
    """A category of varied things admits more than one object seen from several sides."""
    return min(SAME_THING, float(np.median(np.sort(views @ views.T)[:, -2])) - LEEWAY) if len(views) > 2 else SAME_THING
