"""Random structure: a table, desk, bin, shelf or conveyor, and the room round it. The camera looks along x."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from rendering.paints import log_uniform, plastic_paint, structure_paint, thing_paint
from rendering.parts import Part, chain, moved, rod, solid, turn
from rendering.raycast import BOX, CONE


@dataclass(frozen=True)
class Site:
    """Structure, with a place for things whose middle is the origin."""

    parts: list[Part]
    area: tuple[float, float]  # along x and y
    floor: float  # z of what it stands on
    pitches: tuple[float, float]  # degrees by which the camera may look down
    yaw: float = np.pi  # how far it may be turned
    walled: bool = False  # at both ends of y, so that things may lean there


def _table_top(random: Generator, z: float, least: tuple[float, float]) -> list[Part]:
    size = np.array([*np.maximum(least, random.uniform((0.4, 0.6), (1.5, 2.2))), random.uniform(0.015, 0.06)])
    middle = np.array([*((size[:2] - least) * random.uniform(-0.45, 0.45, 2)), z - size[2] / 2])
    paint = structure_paint(random)
    if random.random() < 0.1:
        return [solid(CONE, middle, (size.max() * 1.2, size.max() * 1.2, size[2]), paint)]
    legs = [middle + size * (x, y, 0) for x in (-0.45, 0.45) for y in (-0.45, 0.45)]
    return [solid(BOX, middle, size, paint), *(rod(leg - (0, 0, 0.02), leg - (0, 0, 1), 0.04, paint) for leg in legs)]


def _flat_marks(random: Generator, z: float) -> list[Part]:
    """Paper, tape, stickers, stains and seams, which cannot be picked up."""
    marks = []
    for index in range(random.choice([0, 0, 0, 1, 2, 6])):
        size = log_uniform(random, 0.015, 0.3), log_uniform(random, 0.05, 0.45), 0.0004
        center = (*random.normal(0, 0.22, 2), z + index * 1e-4)
        marks.append(solid(BOX, center, size, thing_paint(random), turn(z=random.uniform(0, 3))))
    if random.random() < 0.15:
        stain = thing_paint(random, 0)
        center = np.array([*random.normal(0, 0.2, 2), z])
        for _ in range(random.integers(1, 6)):
            size = (*random.uniform(0.01, 0.09, 2), 0.0003)
            marks.append(solid(CONE, center + random.normal(0, (0.02, 0.02, 0)), size, stain))
    for _ in range(random.choice([0, 0, 0, 1, 2])):
        size = random.uniform(0.5, 1), log_uniform(random, 0.001, 0.012), 0.0002
        marks.append(
            solid(BOX, (*random.normal(0, 0.15, 2), z), size, plastic_paint(random), turn(z=random.uniform(0, 3)))
        )
    return marks


def table(random: Generator) -> Site:
    area = random.uniform(0.25, 0.55), random.uniform(0.3, 0.75)
    if random.random() < 0.2:
        return Site(_flat_marks(random, 0), area, 0, (15, 88))
    parts = _table_top(random, 0, area) + _flat_marks(random, 0)
    return Site(parts, area, -random.uniform(0.3, 0.8), (8, 50) if random.random() < 0.5 else (30, 88))


def desk(random: Generator) -> Site:
    """A large table, seen from as far as a standing robot's head is, with cables on it."""
    area = random.uniform(0.4, 0.85), random.uniform(0.5, 1.1)
    parts = _table_top(random, 0, area) + _flat_marks(random, 0)
    for _ in range(random.choice([0, 0, 1, 3])):
        parts += _cable(random)
    return Site(parts, area, -0.75, (30, 80))


def _cable(random: Generator) -> list[Part]:
    headings = random.uniform(0, 6.3) + np.cumsum(np.cumsum(random.normal(0, 0.2, 30)).clip(-0.9, 0.9))
    points = np.cumsum(0.028 * np.c_[np.cos(headings), np.sin(headings), 0 * headings], axis=0)
    start = np.array([*random.normal(0, 0.25, 2), 0.002])
    return chain(points + start, random.uniform(0.003, 0.007), plastic_paint(random))


def platform(random: Generator) -> Site:
    area = random.uniform(0.3, 0.5), random.uniform(0.45, 0.7)
    height = log_uniform(random, 0.01, 0.25)
    paint = thing_paint(random) if random.random() < 0.4 else structure_paint(random)
    parts = [solid(BOX, (0, 0, -height / 2), (area[0] + 0.06, area[1] + 0.06, height), paint)]
    return Site(parts + _table_top(random, -height, area), area, -0.8, (20, 80))


def _tote(random: Generator, x: float, y: float, height: float) -> list[Part]:
    paint = structure_paint(random, 0.6)
    lean = random.choice([0, 0.08, 0.15, 0.4]) * random.uniform(0.7, 1.3)
    flare = height * np.tan(lean)
    rim = random.uniform(0.006, 0.04)
    ribs = random.choice([0, 0, 2, 5])
    parts = [solid(BOX, (0, 0, -0.004), (x + 0.02, y + 0.02, 0.008), paint)]
    for quarter in range(4):
        out, span = (x / 2, y) if quarter % 2 == 0 else (y / 2, x)
        wall_size = 0.006, span + 2 * flare, height / np.cos(lean)
        wall = [
            solid(BOX, (out + flare / 2, 0, height / 2), wall_size, paint, turn(y=lean)),
            solid(BOX, (out + flare + rim / 2, 0, height), (rim, span + 2 * (flare + rim), 0.015), paint),
        ]
        for along in np.linspace(-0.35, 0.35, ribs) * span:
            wall.append(rod((out, along, 0), (out + flare, along, height * 0.9), 0.022, paint, BOX))
        parts += moved(wall, turn(z=quarter * np.pi / 2))
    if random.random() < 0.4:
        parts.append(solid(BOX, (0, 0, 0), (x * 0.6, y * 0.7, 0.006), paint))
    return parts


def bin_(random: Generator) -> Site:
    x, y, height = random.uniform((0.24, 0.34, 0.06), (0.42, 0.62, 0.28))
    parts = _tote(random, x, y, height)
    for side in (-1, 1):
        if random.random() < 0.3:
            parts += moved(_tote(random, x, y, height), shift=(side * (x + 0.2), 0, 0))
    if random.random() < 0.6:
        parts += _table_top(random, -0.008, (x, y))
    return Site(parts, (x - 0.03, y - 0.03), -random.uniform(0.02, 0.7), (48, 89), walled=True)


def shelf(random: Generator) -> Site:
    deep, high = random.uniform((0.25, 0.22), (0.45, 0.5))
    wide = log_uniform(random, 0.26, 0.9)
    paint = structure_paint(random)
    side_paint = structure_paint(random) if random.random() < 0.5 else paint
    thick = random.uniform(0.008, 0.05)
    lip = random.choice([0, 0.015, 0.03])
    closed = random.random() < 0.6
    parts = []
    for level in (-1, 0, 1, 2):
        parts.append(solid(BOX, (0, 0, level * high - thick / 2), (deep, 3 * wide, thick), paint))
        parts.append(solid(BOX, (-deep / 2, 0, level * high - thick / 2), (0.006, 3 * wide, thick + 2 * lip), paint))
    post = random.uniform(0.02, 0.07)
    for y in np.array([-1.5, -0.5, 0.5, 1.5]) * wide:
        if closed:
            parts.append(solid(BOX, (0, y, high / 2), (deep, 0.012, 3 * high), side_paint))
        else:
            parts += [rod((x, y, -1), (x, y, 2 * high), post, side_paint, BOX) for x in (-deep / 2, deep / 2)]
            parts.append(rod((-deep / 2, y, 0), (deep / 2, y, high), 0.02, side_paint, BOX))
    if closed or random.random() < 0.6:
        parts.append(solid(BOX, (deep / 2, 0, high / 2), (0.01, 3 * wide, 3 * high), side_paint))
    return Site(parts, (deep - 0.04, wide - 0.05), -1.0, (2, 28), 0.4, closed)


def conveyor(random: Generator) -> Site:
    wide, long, high, thick = random.uniform((0.14, 0.7, 0.08, 0.02), (0.4, 1.8, 0.35, 0.07))
    frame = structure_paint(random, 0.15)
    parts = [solid(BOX, (0, 0, -thick / 2), (wide, long, thick), structure_paint(random, 0.5))]
    rail = random.choice([-0.004, -0.004, 0.02])
    for x in (-wide / 2 - 0.008, wide / 2 + 0.008):
        parts.append(solid(BOX, (x, 0, rail - thick / 2), (0.016, long, thick), thing_paint(random, 0.3)))
        for y in random.uniform(-0.5, 0.5, 3) * long:
            foot = x * random.uniform(1, 1.8), y + random.normal(0, 0.03), -high
            parts.append(rod((x, y, -0.04), foot, random.uniform(0.015, 0.05), frame, BOX))
    for _ in range(random.integers(4)):  # motors and switch boxes
        size = random.uniform(0.04, 0.14, 3)
        center = (
            random.choice([-1, 1]) * (wide + size[0] / 2) / 2,
            random.uniform(-0.5, 0.5) * long,
            -size[2] / 2 - 0.01,
        )
        parts.append(solid(BOX, center, size, thing_paint(random, 0.3)))
    return Site(parts + _table_top(random, -high, (wide + 0.3, long)), (wide, long), -high - 0.7, (15, 55), 1.0)


def surroundings(random: Generator, site: Site) -> list[Part]:
    """The floor, walls with their fittings, furniture, poles and cables."""
    parts = [solid(BOX, (0, 0, site.floor - 0.051), (12, 12, 0.1), structure_paint(random))]
    clear = np.hypot(*site.area) / 2
    for heading in (random.normal(0, 0.35), random.choice([-1.5, 1.5])):
        if random.random() < 0.3:
            continue
        away = clear + log_uniform(random, 0.03, 2)
        wall = [solid(BOX, (away + 0.05, 0, 0), (0.1, 9, 6), structure_paint(random))]
        for _ in range(random.integers(5)):
            size = log_uniform(random, 0.002, 0.1), *random.permutation([log_uniform(random, 0.02, 1), 1.5])
            wall.append(solid(BOX, (away, *random.normal(0, 0.6, 2)), size, structure_paint(random)))
        parts += moved(wall, turn(z=heading))
    for _ in range(random.integers(6)):
        heading = random.uniform(-2, 2)
        size = random.uniform((0.2, 0.2, 0.65), (0.7, 0.9, 1.5))
        center = clear + 0.4 + random.exponential(0.6), 0, site.floor + size[2] / 2
        parts += moved([solid(BOX, center, size, structure_paint(random))], turn(z=heading))
    for _ in range(random.choice([0, 0, 1, 1, 3])):
        foot = turn(z=random.uniform(-1.7, 1.7)) @ (clear * random.uniform(0.7, 1.6), 0, site.floor)
        top = foot + random.normal((0, 0, 2), (0.06, 0.06, 0))
        parts.append(
            rod(foot, top, log_uniform(random, 0.015, 0.09), structure_paint(random), random.choice([BOX, CONE]))
        )
    if random.random() < 0.15:
        parts += _cable(random)
    return parts
