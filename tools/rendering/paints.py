"""Random textures and paints."""

import string
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator

from cortex_vision_ros.base.images import Array
from rendering.raycast import TILE

NOISES, PATTERNS, LABELS, PHOTOS = range(1, 100), range(100, 160), range(160, 560), range(560, 960)
KEYS = PATTERNS.start  # the texture of a keyboard


class Paint(NamedTuple):
    """The fields of raycast.PAINT."""

    colour: Array
    texture: int
    print: float
    shading: float
    repeat: float
    grain: float
    gloss: float
    mirror: float = 0.0
    clear: float = 0.0


def smooth_noise(random: Generator, shape: tuple[int, ...], wavelength: float) -> Array:
    """Float32 of about unit variance."""
    coarse = random.standard_normal((int(shape[0] / wavelength) + 2, int(shape[1] / wavelength) + 2), np.float32)
    return cv2.resize(coarse, (shape[1], shape[0]), interpolation=cv2.INTER_CUBIC)


def log_uniform(random: Generator, low: float, high: float) -> float:
    return float(low * (high / low) ** random.random())


def any_colour(random: Generator, vivid: float = 0.6) -> Array:
    if random.random() < vivid:
        return 15 + 235 * random.beta(0.7, 0.8, 3)
    return np.clip((15 + 225 * random.beta(0.9, 0.9)) * random.normal(1, 0.09, 3), 5, 250)


def _noise(random: Generator) -> Array:
    """Stone, cloth or wood."""
    stretch = random.choice([1, 1, 6, 20])
    field = sum(
        random.random() * smooth_noise(random, (TILE, TILE // stretch), wavelength) for wavelength in (1.2, 3, 9, 25)
    )
    field = cv2.resize(field / field.std(), (TILE // 2, TILE // 2), interpolation=cv2.INTER_AREA)
    field = np.pad(field, (0, TILE // 2), "symmetric")
    return np.dstack([128 + 40 * field] * 3)


def _pattern(random: Generator) -> Array:
    """Tiles, planks, chequers, rows of holes, or stains."""
    period = random.choice([16, 32, 64, 128])
    y, x = np.indices((TILE, TILE))
    marks = [
        (x % period < 2) | (y % period < 2),
        y % period < 2,
        (x // period + y // period) % 2 == 0,
        np.hypot(x % period - 7, y % period - 7) < 3,
        np.kron(random.random((16, 16)) < 0.5, np.ones((8, 8))) > 0,
        smooth_noise(random, (TILE, TILE), random.uniform(4, 16)) > random.uniform(0.8, 2),
    ][random.integers(6)]
    return np.where(marks[..., None], any_colour(random, 0.2) / 2, any_colour(random, 0.2))


def _keys() -> Array:
    y, x = np.indices((TILE, TILE)) % 16
    return np.dstack([np.select([(x < 3) | (y < 3), (x // 3 == 2) & (y // 3 == 2)], [50, 255], 128)] * 3)


def _photo(random: Generator, photos: list[Array]) -> Array:
    photo = photos[random.integers(len(photos))]
    side = int(min(photo.shape[:2]) * random.uniform(0.25, 1))
    y, x = (random.integers(length - side + 1) for length in photo.shape[:2])
    return cv2.resize(photo[y : y + side, x : x + side], (TILE, TILE), interpolation=cv2.INTER_AREA)


def _label(random: Generator, photos: list[Array]) -> Array:
    """The print on a package."""
    label = np.full((TILE, TILE, 3), any_colour(random), np.uint8)
    for _ in range(random.integers(2, 12)):
        ink = any_colour(random).tolist()
        x, y, width, height = random.integers((0, 0, 8, 8), (TILE, TILE, 70, 50)).tolist()
        choice = random.random()
        if choice < 0.15:
            cv2.rectangle(label, (0, y), (TILE, y + height), ink, -1)
        elif choice < 0.3:
            cv2.rectangle(label, (x, y), (x + width, y + height), ink, -1)
        elif choice < 0.42:
            cv2.ellipse(label, (x, y), (width // 2, height // 2), 0, 0, 360, ink, -1)
        elif choice < 0.55:
            area = label[y : y + height + 15, x : x + width]
            area[:] = cv2.resize(_photo(random, photos), area.shape[1::-1], interpolation=cv2.INTER_AREA)
        else:
            words = "".join(random.choice(list(string.ascii_letters), 7))
            cv2.putText(label, words, (x - 30, y), 0, random.uniform(0.3, 1.1), ink, int(random.integers(1, 4)))
    return label


def make_textures(random: Generator, photo_folder: Path) -> Array:
    """N x TILE x TILE x 3 uint8: fine noise, then NOISES, PATTERNS, LABELS and PHOTOS."""
    photos = [cv2.imread(str(path), cv2.IMREAD_REDUCED_COLOR_2) for path in sorted(photo_folder.rglob("*.jpg"))]
    textures = [random.uniform(0, 255, (TILE, TILE, 3))]
    textures += [_noise(random) for _ in NOISES]
    textures += [_keys(), *(_pattern(random) for _ in PATTERNS[1:])]
    textures += [_label(random, photos) for _ in LABELS]
    textures += [_photo(random, photos) for _ in PHOTOS]
    return np.array([texture.clip(0, 255).astype(np.uint8) for texture in textures])


def _finish(random: Generator) -> tuple[float, float]:
    """Grain and gloss."""
    grain = 0.0 if random.random() < 0.2 else log_uniform(random, 0.01, 0.35)
    return grain, 200 * random.random() ** 3


def _one_of(random: Generator, textures: range) -> int:
    return int(random.integers(textures.start, textures.stop))


def thing_paint(random: Generator, printed: float = 0.5) -> Paint:
    repeat = random.uniform(0.08, 0.3)
    if random.random() < printed:
        family = (LABELS, LABELS, LABELS, LABELS, PHOTOS, PHOTOS, PATTERNS)[random.integers(7)]
        ink = min(random.uniform(0.5, 2), 1)
        return Paint(any_colour(random), _one_of(random, family), ink, 0, repeat, *_finish(random))
    return Paint(any_colour(random), _one_of(random, NOISES), 0, 0.6 * random.random() ** 4, repeat, *_finish(random))


def plastic_paint(random: Generator) -> Paint:
    """As pens and handles have: often black or white."""
    paint = thing_paint(random, 0)
    choice = random.random()
    if choice < 0.5:
        return paint._replace(colour=np.full(3, random.uniform(8, 45) if choice < 0.33 else random.uniform(190, 250)))
    return paint


def metal_paint(random: Generator) -> Paint:
    colour = random.uniform(60, 210) * random.normal(1, 0.05, 3)
    return Paint(colour, _one_of(random, NOISES), 0, 0, random.uniform(0.05, 0.3), 0, 200, random.uniform(0.2, 1))


def glass_paint(random: Generator) -> Paint:
    return metal_paint(random)._replace(clear=random.uniform(0.55, 0.95), gloss=random.uniform(100, 600))


def structure_paint(random: Generator, vivid: float = 0.25) -> Paint:
    colour = any_colour(random, vivid)
    repeat = log_uniform(random, 0.2, 1.5)
    choice = random.random()
    if choice < 0.2:
        family = (PATTERNS, PATTERNS, LABELS, PHOTOS)[random.integers(4)]
        return Paint(colour, _one_of(random, family), random.uniform(0.15, 1), 0, repeat, *_finish(random))
    return Paint(colour, _one_of(random, NOISES), 0, 0.7 * random.random() ** 2.5, repeat, *_finish(random))
