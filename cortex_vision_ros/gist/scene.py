"""Global gist: what kind of scene this is, and whether it has changed (after Oliva and Torralba, 2001)."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from cortex_vision_ros.base.images import Array, colour, shrunk

UNKNOWN = "unknown"
SIZE, GRID = (64, 48), (4, 3)
SAME_SCENE, SOFTNESS = 0.8, 0.04  # a similarity at which a taught scene and `unknown` are equally likely
CHANGED_BELOW = 0.75
SETTLING = 1.0  # seconds over which the remembered scene follows the seen one


@dataclass(frozen=True)
class Context:
    """What a kind of scene tells the later stages (Martins 2013, 7.2)."""

    reach: float = 0.0  # metres out to which things are foreground here; 0 if not told
    expected: tuple[str, ...] = ()  # categories that are likely here


@dataclass(frozen=True)
class Scene:
    ranking: tuple[tuple[str, float], ...] = ((UNKNOWN, 1.0),)
    changed: bool = False

    @property
    def name(self) -> str:
        return self.ranking[0][0]


def describe_scene(image: Array) -> Array:
    """A unit vector: coarse layout of oriented contrast at two scales, and the spread of colours."""
    small = colour(cv2.resize(shrunk(image, 2 * SIZE[0]), SIZE, interpolation=cv2.INTER_AREA)).astype(np.float32)
    small *= 110 / (small.mean() + 10)
    light = small.sum(axis=2)
    layout = np.concatenate([_oriented_energy(level).ravel() for level in (light, cv2.pyrDown(light))])
    opponents = small @ np.array([[1 / 3, 0, -1], [1 / 3, -1, 0.5], [1 / 3, 1, 0.5]], np.float32)
    counts = cv2.calcHist(
        [np.clip(opponents, (0, -59, -59), (239, 59, 59)).astype(np.float32)],
        [0, 1, 2],
        None,
        [4, 7, 7],
        [0, 240, -60, 60, -60, 60],
    )
    parts = [np.sqrt(layout) - 0.8 * np.sqrt(layout).mean(), np.sqrt(cv2.GaussianBlur(counts, (3, 3), 0.45).ravel())]
    return np.concatenate([part / (np.linalg.norm(part) + 1e-6) for part in parts]) / np.sqrt(2)


def _oriented_energy(light: Array) -> Array:
    along, down = (cv2.Sobel(light, cv2.CV_32F, *order) for order in ((1, 0), (0, 1)))
    energy = np.abs(cv2.merge([along, (along + down) * 0.707, down, (down - along) * 0.707]))
    return cv2.resize(energy, GRID, interpolation=cv2.INTER_AREA) + 1


class SceneMemory:
    def __init__(self) -> None:
        self._taught: dict[str, Array] = {}
        self._recent: Array | None = None
        self._time = 0.0

    def know(self, examples: Mapping[str, Sequence[Array]]) -> None:
        self._taught = {
            name: np.array([describe_scene(image) for image in images]) for name, images in examples.items()
        }

    def update(self, image: Array, now: float) -> Scene:
        seen = describe_scene(image)
        elapsed, self._time = now - self._time, now
        changed = self._recent is not None and seen @ self._recent < CHANGED_BELOW * np.linalg.norm(self._recent)
        if self._recent is None or changed or elapsed < 0:
            self._recent = seen
        self._recent = seen + (self._recent - seen) * np.exp(-abs(elapsed) / SETTLING)
        likeness = {name: float((views @ seen).max()) for name, views in self._taught.items()} | {UNKNOWN: SAME_SCENE}
        odds = {name: float(np.exp(value / SOFTNESS)) for name, value in likeness.items()}
        ranking = sorted(
            ((name, value / sum(odds.values())) for name, value in odds.items()), key=lambda pair: -pair[1]
        )
        return Scene(tuple(ranking), bool(changed))
