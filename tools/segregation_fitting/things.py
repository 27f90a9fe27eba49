"""Random loose things, each a few parts about its own origin with z up."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import pairwise

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike

from cortex_vision_ros.base.images import Array
from segregation_fitting.paints import Paint, log_uniform, thing_paint
from segregation_fitting.raycast import BALL, BOWL, BOX, CONE, CUP, TUBE

UPRIGHT = np.eye(3)


@dataclass(frozen=True)
class Part:
    kind: int
    center: Array
    half: Array
    paint: Paint
    axes: Array
    taper: float = 0.0
    label: int = 0


def turn(x: float = 0.0, y: float = 0.0, z: float = 0.0) -> Array:
    """The matrix of a rotation vector."""
    return cv2.Rodrigues(np.array([x, y, z], float))[0]


def solid(kind: int, center: ArrayLike, size: ArrayLike, paint: Paint, axes: Array = UPRIGHT) -> Part:
    return Part(kind, np.array(center, float), np.array(size, float) / 2, paint, axes)


def rod(start: ArrayLike, end: ArrayLike, width: float, paint: Paint, kind: int = CONE) -> Part:
    along = np.subtract(end, start)
    length = np.linalg.norm(along)
    axes = turn(z=np.arctan2(along[1], along[0])) @ turn(y=np.arccos(along[2] / length))
    return solid(kind, np.add(start, end) / 2, (width, width, length + width / 3), paint, axes)


def chain(points: Array, width: float, paint: Paint) -> list[Part]:
    return [rod(start, end, width, paint) for start, end in pairwise(points)]


def arc(center: ArrayLike, radius: float, start: float, end: float, pieces: int) -> Array:
    """Points on a circle in the x-z plane."""
    angles = np.linspace(start, end, pieces + 1)
    return center + radius * np.c_[np.cos(angles), 0 * angles, np.sin(angles)]


def cone(kind: int, heights: tuple[float, float], radii: tuple[float, float], paint: Paint, flat: float = 1) -> Part:
    width = sum(radii)
    part = solid(kind, (0, 0, sum(heights) / 2), (width, width * flat, heights[1] - heights[0]), paint)
    return replace(part, taper=(radii[1] - radii[0]) / width)


def moved(parts: list[Part], axes: Array = UPRIGHT, shift: ArrayLike = (0, 0, 0), scale: float = 1) -> list[Part]:
    return [
        Part(p.kind, axes @ p.center * scale + shift, p.half * scale, p.paint, axes @ p.axes, p.taper, p.label)
        for p in parts
    ]


def bounds(parts: list[Part]) -> tuple[Array, Array]:
    """The lowest and highest x, y and z."""
    lows = []
    highs = []
    for part in parts:
        edges = np.abs(part.axes * part.half)
        if part.kind == BOX:
            reach = edges.sum(axis=1)
        elif part.kind >= BALL:
            reach = np.linalg.norm(edges, axis=1)
        else:
            reach = np.hypot(edges[:, 0], edges[:, 1]) * (1 + abs(part.taper) * (edges[:, 2] < 1e-4)) + edges[:, 2]
        lows.append(part.center - reach)
        highs.append(part.center + reach)
    return np.min(lows, axis=0), np.max(highs, axis=0)


def _carton(random: Generator) -> list[Part]:
    size = [log_uniform(random, *limits) for limits in ((0.02, 0.1), (0.04, 0.18), (0.05, 0.26))]
    return [solid(BOX, (0, 0, 0), random.permutation(size), thing_paint(random, 0.7))]


def _book(random: Generator) -> list[Part]:
    size = random.uniform((0.09, 0.13, 0.012), (0.2, 0.36, 0.05))
    cover = solid(BOX, (0, 0, 0), size, thing_paint(random, 0.8))
    return [cover, solid(BOX, (0.003, 0, 0), size * (1, 1.01, 0.8), thing_paint(random, 0))]


def _can(random: Generator) -> list[Part]:
    radius = log_uniform(random, 0.018, 0.065)
    height = log_uniform(random, 0.03, 0.22)
    flat = random.choice([1, 1, 1, 0.6])
    parts = [cone(CONE, (0, height), (radius, radius), thing_paint(random, 0.7), flat)]
    if random.random() < 0.7:
        lid = radius * random.uniform(0.85, 1.07)
        lid_height = log_uniform(random, 0.001, 0.025)
        parts.append(cone(CONE, (height, height + lid_height), (lid, lid), thing_paint(random, 0.1), flat))
    return parts


def _bottle(random: Generator) -> list[Part]:
    radius = random.uniform(0.02, 0.05)
    neck = radius * random.uniform(0.25, 0.6)
    body, shoulder, top = np.cumsum(random.uniform((0.06, 0.01, 0.012), (0.17, 0.06, 0.05)))
    flat = min(random.uniform(0.5, 1.6), 1)
    plain = thing_paint(random, 0.15)
    parts = [
        cone(CONE, (0, body), (radius, radius), plain, flat),
        cone(CONE, (body, shoulder), (radius, neck), plain, flat),
        cone(CONE, (shoulder, top), (neck, neck), thing_paint(random, 0) if random.random() < 0.7 else plain),
    ]
    if random.random() < 0.75:
        band = body * random.uniform(0, 0.35), body * random.uniform(0.7, 1)
        parts.append(cone(TUBE, band, (radius * 1.02, radius * 1.02), thing_paint(random, 0.9), flat))
    if random.random() < 0.15:
        parts.append(solid(BOX, (0.012, 0, top), (0.07, 0.022, 0.03), parts[2].paint))
    return parts


def _mug(random: Generator) -> list[Part]:
    radius = log_uniform(random, 0.028, 0.07)
    height = radius * random.uniform(1.3, 3.6)
    foot = radius * min(random.uniform(0.6, 1.2), 1)
    outside = thing_paint(random, 0.3)
    inside = thing_paint(random, 0) if random.random() < 0.35 else outside
    parts = [
        cone(CUP, (0, height), (foot, radius), outside),
        cone(CUP, (0.004, height), (foot * 0.95, radius * 0.95), inside),
    ]
    if random.random() < 0.6:
        parts += chain(arc(((radius + foot) / 2, 0, height / 2), 0.33 * height, -1.6, 1.6, 4), 0.011, outside)
    return parts


def _bowl(random: Generator) -> list[Part]:
    radius = random.uniform(0.05, 0.12)
    height = random.uniform(0.015, 0.08)
    paint = thing_paint(random, 0.2)
    if random.random() < 0.5:
        return [cone(CUP, (0, height), (radius * random.uniform(0.4, 0.9), radius), paint)]
    size = np.array([radius, radius, height]) * 2
    inside = thing_paint(random, 0.1) if random.random() < 0.3 else paint
    return [solid(BOWL, (0, 0, 0), size, paint), solid(BOWL, (0, 0, 0), size * 0.97, inside)]


def _punnet(random: Generator) -> list[Part]:
    x, y, z = random.uniform((0.06, 0.08, 0.03), (0.14, 0.2, 0.09))
    paint = thing_paint(random, 0.3)
    parts = [solid(BOX, (0, 0, 0), (x, y, 0.004), paint)]
    for side in (-0.5, 0.5):
        parts.append(solid(BOX, (side * x, 0, z / 2), (0.004, y, z), paint))
        parts.append(solid(BOX, (0, side * y, z / 2), (x, 0.004, z), paint))
    return parts


def _fruit(random: Generator) -> list[Part]:
    size = log_uniform(random, 0.035, 0.12) * np.array([1, random.choice([1, 1, 1.3, 2]), 1])
    return [solid(BALL, (0, 0, 0), size, thing_paint(random, 0.25))]


def _banana(random: Generator) -> list[Part]:
    span = random.choice([1.3, 1.8, 6.3], p=[0.4, 0.4, 0.2])  # the last is a ring
    radius = random.uniform(0.07, 0.13) if span < 6 else random.uniform(0.03, 0.05)
    points = arc((0, 0, 0), radius, 0, span, 5 if span < 6 else 10)
    return moved(chain(points, random.uniform(0.018, 0.04), thing_paint(random, 0.1)), turn(x=np.pi / 2))


def _tool(random: Generator) -> list[Part]:
    """A pen, a screwdriver, a hammer, a drill or pliers."""
    length = random.uniform(0.08, 0.2)
    width = log_uniform(random, 0.012, 0.045)
    paint = thing_paint(random, 0.25)
    other = thing_paint(random, 0.1) if random.random() < 0.6 else paint
    parts = [rod((0, 0, 0), (length, 0, 0), width, paint, random.choice([BOX, CONE]))]
    choice = random.random()
    if choice < 0.35:
        parts.append(rod((length, 0, 0), (length * 1.4, 0, 0), width * random.uniform(0.4, 1.2), other))
    elif choice < 0.8:
        parts.append(rod((length, -0.04, 0), (length, random.uniform(0.03, 0.12), 0), width * 1.3, paint))
        parts.append(solid(BOX, (0, 0, 0), width * random.uniform(1, 2, 3), other))
    else:
        parts.append(rod((0, length * 0.5, 0), (length, -length * 0.15, 0), width, paint, BOX))
    return parts


def _bag(random: Generator) -> list[Part]:
    """A pouch, a cloth or a soft toy: lumps of one paint."""
    size = random.uniform((0.06, 0.08, 0.02), (0.16, 0.22, 0.08))
    paint = thing_paint(random, 0.6)
    parts = [solid(BALL, (0, 0, 0), size, paint)]
    for _ in range(random.integers(2, 7)):
        lump = size * random.uniform(0.35, 0.8, 3)
        parts.append(solid(BALL, size * random.uniform(-0.3, 0.3, 3), lump, paint, turn(*random.normal(0, 0.3, 3))))
    if random.random() < 0.5:
        parts.append(solid(BOX, (0, 0, 0), size * (0.95, 0.95, 0.2), paint))
    return parts


def _toy(random: Generator) -> list[Part]:
    """A body with limbs, wings or knobs."""
    size = random.uniform(0.035, 0.11, 3)
    paints = [thing_paint(random, 0.2) for _ in range(random.integers(1, 4))]
    parts = [solid(random.choice([BOX, CONE, BALL]), (0, 0, 0), size, paints[0])]
    for _ in range(random.integers(1, 4)):
        center = size * random.uniform(-0.5, 0.5, 3)
        limb = size * random.permutation(random.uniform((0.1, 0.25, 0.5), (0.5, 0.7, 1.5)))
        kind = random.choice([BOX, CONE, BALL])
        paint = paints[random.integers(len(paints))]
        parts += [solid(kind, center * (1, side, 1), limb, paint) for side in (-1, 1)]
    return parts


def _laptop(random: Generator) -> list[Part]:
    x, y = random.uniform((0.12, 0.18), (0.22, 0.32))
    return [
        solid(BOX, (0, 0, 0), (x, y, 0.018), thing_paint(random)),
        solid(BOX, (x * 0.62, 0, x * 0.48), (0.01, y, x), thing_paint(random, 0.2), turn(y=0.25)),
    ]


def machine(random: Generator) -> list[Part]:
    """One large thing of very many parts, which may stand on wheels."""
    size = random.uniform((0.25, 0.06, 0.1), (0.42, 0.14, 0.2))
    paints = [thing_paint(random, 0.15) for _ in range(5)]
    parts = []
    for _ in range(random.integers(20, 45)):
        center = size * random.uniform(-0.42, 0.42, 3)
        paint = paints[random.integers(len(paints))]
        if random.random() < 0.35:
            parts.append(rod(center, size * random.uniform(-0.6, 0.7, 3), random.uniform(0.005, 0.015), paint))
        else:
            lump = size * random.uniform(0.1, (0.4, 0.7, 0.5))
            parts.append(solid(random.choice([BOX, CONE, BALL]), center, lump, paint, turn(y=random.normal(0, 0.5))))
    if random.random() < 0.6:
        radius = size[2] * random.uniform(0.35, 0.5)
        for end in (-0.5, 0.5):
            hub = size * (end, 0, -0.35)
            parts += chain(arc(hub, radius, 0, 2 * np.pi, 12), radius * 0.35, paints[0])
            parts.append(solid(BALL, hub, (radius, 0.02, radius), paints[1]))
            parts.append(rod(hub, size * (end * 0.6, 0, 0.4), 0.014, paints[1]))
    return parts


# How often each is drawn, and the chance that it lies on its side.
MAKERS: list[tuple[Callable[[Generator], list[Part]], float, float]] = [
    (_carton, 24, 0),
    (_book, 6, 0.15),
    (_can, 12, 0.25),
    (_bottle, 12, 0.3),
    (_mug, 9, 0.12),
    (_bowl, 7, 0),
    (_punnet, 1.5, 0.1),
    (_fruit, 8, 0),
    (_banana, 3, 0),
    (_tool, 8, 0.12),
    (_bag, 6, 0.2),
    (_toy, 5, 0.2),
    (_laptop, 0.7, 0),
]
SHARES = np.array([weight for _, weight, _ in MAKERS]) / sum(weight for _, weight, _ in MAKERS)


def any_thing(random: Generator, shares: Array = SHARES) -> list[Part]:
    make, _, lying = MAKERS[random.choice(len(MAKERS), p=shares)]
    parts = make(random)
    return moved(parts, turn(y=-np.pi / 2)) if random.random() < lying else parts
