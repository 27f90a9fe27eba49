"""Global gist: what kind of scene this is, and whether it has changed (after Oliva and Torralba, 2001)."""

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
BGR_TO_OPPONENTS = np.array([[1 / 3, 0, -1], [1 / 3, -1, 0.5], [1 / 3, 1, 0.5]], np.float32)

# Cosines between descriptions.
SAME_SCENE = 0.8  # at which a taught scene and `unknown` are equally likely
SOFTNESS = 0.04
CHANGED_BELOW = 0.75

OBJECT_ODDS = 3.0  # the factor on a scene's odds for each category seen that is expected there
SETTLING = 1.0  # seconds over which the remembered scene follows the seen one


@dataclass(frozen=True)
class Context:
    """What a kind of scene tells the later stages (Martins 2013, 7.2)."""

    reach: float = 0.0  # metres out to which things are foreground here; 0 if not told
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
    small *= 110 / (small.mean() + 10)  # the exposure is no part of the scene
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
    energy = np.abs(cv2.merge([along, (along + down) * 0.707, down, (down - along) * 0.707]))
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
        """It chooses between the taught scenes. The chance that this is none of them stays global gist's."""
        chances = dict(scene.ranking)
        taught = np.array([chances[name] for name in self._expected])
        odds = self._odds.primed(taught, kinds_among(shapes))
        odds *= [OBJECT_ODDS ** len(expected.intersection(categories)) for expected in self._expected.values()]
        chances.update(zip(self._expected, (odds * taught.sum() / odds.sum()).tolist(), strict=True))
        return Scene(tuple(sorted(chances.items(), key=lambda item: -item[1])), scene.changed)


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
        seen = describe_scene(image)
        return Scene(self._ranking(seen), self._remember(seen, now))

    def _remember(self, seen: Array, now: float) -> bool:
        """Whether this is unlike the recent past."""
        elapsed = now - self._time
        self._time = now
        if self._recent is None:
            self._recent = seen
            return False
        changed = bool(seen @ self._recent < CHANGED_BELOW * np.linalg.norm(self._recent))
        if changed:
            self._recent = seen
        else:
            self._recent = seen + (self._recent - seen) * np.exp(-elapsed / SETTLING)
        return changed

    def _ranking(self, seen: Array) -> tuple[tuple[str, float], ...]:
        likeness = {name: float((views @ seen).max()) for name, views in self._taught.items()}
        likeness[UNKNOWN] = SAME_SCENE
        odds = {name: float(np.exp(cosine / SOFTNESS)) for name, cosine in likeness.items()}
        total = sum(odds.values())
        return tuple((name, odds[name] / total) for name in sorted(odds, key=lambda name: -odds[name]))
