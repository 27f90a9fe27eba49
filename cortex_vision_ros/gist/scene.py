"""Global gist: what kind of scene this is, and whether it has changed (after Oliva and Torralba, 2001).

An image is described by a coarse grid of oriented energy and a colour histogram, and compared by cosine.
"""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from cortex_vision_ros.base.images import Array, colour, shrunk
from cortex_vision_ros.gist.priming import ShapeOdds, kinds_among
from cortex_vision_ros.gist.shapes import Shape

UNKNOWN = "unknown"
WIDTH = 64  # pixels at which a scene is described
HEIGHT = 48
GRID = (4, 3)  # columns and rows of its layout
DIAGONAL = 0.707  # the cosine of 45 degrees
MEAN_LEVEL = 110  # grey levels, to which the exposure is normalised
DARK_LEVEL = 10  # grey levels added to the mean, so that a dark image's noise is not amplified
BGR_TO_OPPONENTS = np.array([[1 / 3, 0, -1], [1 / 3, -1, 0.5], [1 / 3, 1, 0.5]], np.float32)

# Cosines between descriptors.
UNKNOWN_COSINE = 0.8  # at which a taught scene and `unknown` are equally likely
TEMPERATURE = 0.04  # of the softmax: this much more makes a scene e times as likely
CHANGED_COSINE = 0.75  # with the running mean, below which the scene has changed

OBJECT_ODDS = 3.0  # the factor on a scene's odds for each category in view that is expected there
TIME_CONSTANT_S = 1.0  # of that running mean


@dataclass(frozen=True)
class Context:
    """What a kind of scene implies for the later stages (Martins 2013, 7.2)."""

    reach: float = 0.0  # metres out to which things are foreground here; 0 for no limit
    expected: tuple[str, ...] = ()  # categories that are likely here


@dataclass(frozen=True)
class Scene:
    ranking: tuple[tuple[str, float], ...] = ((UNKNOWN, 1.0),)  # names and probabilities, best first
    changed: bool = False  # suddenly, at this frame

    @property
    def name(self) -> str:
        name, _ = self.ranking[0]
        return name


def describe_scene(image: Array) -> Array:
    """A unit vector: coarse layout of oriented contrast at two scales, and the spread of colours."""
    small = cv2.resize(shrunk(image, 2 * WIDTH), (WIDTH, HEIGHT), interpolation=cv2.INTER_AREA)
    small = colour(small).astype(np.float32)
    small *= MEAN_LEVEL / (small.mean() + DARK_LEVEL)
    parts = [_layout(small.sum(axis=2)), _colours(small)]
    return np.concatenate([part / (np.linalg.norm(part) + 1e-6) for part in parts]) / np.sqrt(2)


def _layout(light: Array) -> Array:
    energies = [_oriented_energy(level).ravel() for level in (light, cv2.pyrDown(light))]
    contrast = np.sqrt(np.concatenate(energies))
    return contrast - 0.8 * contrast.mean()


def _colours(image: Array) -> Array:
    opponents = np.clip(image @ BGR_TO_OPPONENTS, (0, -59, -59), (239, 59, 59)).astype(np.float32)
    counts = cv2.calcHist(
        [opponents], channels=[0, 1, 2], mask=None, histSize=[4, 7, 7], ranges=[0, 240, -60, 60, -60, 60]
    )
    return np.sqrt(cv2.GaussianBlur(counts, (3, 3), 0.45).ravel())


def _oriented_energy(light: Array) -> Array:
    along = cv2.Sobel(light, cv2.CV_32F, 1, 0)
    down = cv2.Sobel(light, cv2.CV_32F, 0, 1)
    energy = np.abs(cv2.merge([along, (along + down) * DIAGONAL, down, (down - along) * DIAGONAL]))
    return cv2.resize(energy, GRID, interpolation=cv2.INTER_AREA) + 1


class LocalEvidence:
    """What shapes and named objects say of the scene (Martins 2013, 7.2)."""

    def __init__(
        self,
        examples: Mapping[str, Sequence[Array]],
        contexts: Mapping[str, Context],
        find: Callable[[Array], list[Shape]],
    ) -> None:
        """`examples` are one or more taught scenes' pictures, whose shapes `find` gives."""
        self._expected = {name: set(contexts.get(name, Context()).expected) for name in examples}
        self._odds = ShapeOdds([[kinds_among(find(image)) for image in images] for images in examples.values()])

    def weighed(self, scene: Scene, shapes: list[Shape], categories: Collection[str]) -> Scene:
        """It chooses between the taught scenes. The probability of `unknown` does not change."""
        probabilities = dict(scene.ranking)
        taught = np.array([probabilities[name] for name in self._expected])
        odds = self._odds.primed(taught, kinds_among(shapes))
        odds *= [OBJECT_ODDS ** len(expected.intersection(categories)) for expected in self._expected.values()]
        probabilities.update(zip(self._expected, (odds * taught.sum() / odds.sum()).tolist(), strict=True))
        return Scene(tuple(sorted(probabilities.items(), key=lambda item: -item[1])), scene.changed)


class SceneMemory:
    def __init__(self) -> None:
        self._taught: dict[str, Array] = {}
        self._recent: Array | None = None
        self._time = 0.0

    def know(self, examples: Mapping[str, Sequence[Array]]) -> None:
        """Replace the taught scenes with these pictures of each."""
        self._taught = {
            name: np.array([describe_scene(image) for image in images]) for name, images in examples.items()
        }

    def update(self, image: Array, now: float) -> Scene:
        """`now` is seconds."""
        descriptor = describe_scene(image)
        return Scene(self._ranking(descriptor), self._has_changed(descriptor, now))

    def _has_changed(self, descriptor: Array, now: float) -> bool:
        """Whether this is unlike the running mean, which is then updated."""
        elapsed = now - self._time
        self._time = now
        if self._recent is None:
            self._recent = descriptor
            return False
        changed = bool(descriptor @ self._recent < CHANGED_COSINE * np.linalg.norm(self._recent))
        if changed:
            self._recent = descriptor
        else:
            self._recent = descriptor + (self._recent - descriptor) * np.exp(-elapsed / TIME_CONSTANT_S)
        return changed

    def _ranking(self, descriptor: Array) -> tuple[tuple[str, float], ...]:
        cosines = {name: float((views @ descriptor).max()) for name, views in self._taught.items()}
        cosines[UNKNOWN] = UNKNOWN_COSINE
        odds = {name: float(np.exp(cosine / TEMPERATURE)) for name, cosine in cosines.items()}
        total = sum(odds.values())
        return tuple((name, odds[name] / total) for name in sorted(odds, key=lambda name: -odds[name]))
