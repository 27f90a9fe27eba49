"""Random scenes: a table, bin, shelf or conveyor in a room, and things on it. The camera looks along x."""

from dataclasses import dataclass, replace

import cv2
import numpy as np
from numpy.random import Generator

from cortex_vision_ros.base.images import Array
from segregation_fitting.paints import log_uniform, structure_paint, thing_paint
from segregation_fitting.raycast import BOX, CONE, PART, looking_at
from segregation_fitting.things import SHARES, Part, any_thing, bounds, chain, machine, moved, rod, solid, turn

GRID = 0.006  # metres to a cell of the map of heights on which things are dropped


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
    """Paper, tape and markers, which cannot be picked up."""
    marks = []
    for index in range(random.choice([0, 0, 0, 1, 2, 6])):
        size = log_uniform(random, 0.015, 0.3), log_uniform(random, 0.05, 0.45), 0.0004
        center = (*random.normal(0, 0.22, 2), z + index * 1e-4)
        marks.append(solid(BOX, center, size, thing_paint(random), turn(z=random.uniform(0, 3))))
    return marks


def _table(random: Generator) -> Site:
    area = random.uniform(0.25, 0.55), random.uniform(0.3, 0.75)
    if random.random() < 0.2:
        return Site(_flat_marks(random, 0), area, 0, (15, 88))
    parts = _table_top(random, 0, area) + _flat_marks(random, 0)
    return Site(parts, area, -random.uniform(0.3, 0.8), (8, 50) if random.random() < 0.5 else (30, 88))


def _platform(random: Generator) -> Site:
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


def _bin(random: Generator) -> Site:
    x, y, height = random.uniform((0.24, 0.34, 0.06), (0.42, 0.62, 0.28))
    parts = _tote(random, x, y, height)
    for side in (-1, 1):
        if random.random() < 0.3:
            parts += moved(_tote(random, x, y, height), shift=(side * (x + 0.2), 0, 0))
    if random.random() < 0.6:
        parts += _table_top(random, -0.008, (x, y))
    return Site(parts, (x - 0.03, y - 0.03), -random.uniform(0.02, 0.7), (48, 89), walled=True)


def _shelf(random: Generator) -> Site:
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


def _conveyor(random: Generator) -> Site:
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


def _surroundings(random: Generator, site: Site) -> list[Part]:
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
    if random.random() < 0.2:
        points = np.cumsum(random.normal((0.02, 0.07, 0), (0.04, 0.03, 0), (10, 3)), axis=0)
        parts += moved(
            chain(points + np.array([0.1, 0.1, 0.002]), 0.006, structure_paint(random)), turn(z=random.uniform(0, 6))
        )
    return parts


def _leaning(random: Generator, area: tuple[float, float], side: int, label: int) -> list[Part]:
    """A book or a flat package against the wall at one end of y."""
    size = random.uniform((0.1, 0.006, 0.12), (0.22, 0.04, 0.24))
    lean = random.uniform(0.05, 0.7)
    x = random.uniform(-0.5, 0.3) * max(area[0] - size[0], 0)
    center = x, side * (area[1] / 2 + 0.012 - (size[2] * np.sin(lean) + size[1]) / 2), size[2] * np.cos(lean) / 2
    axes = turn(z=random.normal(0, 0.12)) @ turn(x=-side * lean)
    return [replace(solid(BOX, center, size, thing_paint(random, 0.85), axes), label=label)]


def _dropped(random: Generator, area: tuple[float, float], count: int, first_label: int) -> list[Part]:
    """Things side by side, stacked or in a heap."""
    heights = np.zeros((256, 384), np.float32)
    origin = np.array(heights.shape[::-1]) / 2
    stacking = random.choice([0.05, 0.2, 0.5, 0.9])
    huddle = 1 if count < 6 else random.choice([0.15, 0.5, 1])
    scale = log_uniform(random, 0.75, 1.25)
    shares = random.dirichlet(SHARES * random.choice([3, 100]))
    aligned = random.random() < 0.3
    parts: list[Part] = []
    thing = any_thing(random, shares)
    place = np.zeros(2)
    for label in range(first_label, first_label + count):
        if random.random() < 0.88:  # or else a twin of the last
            thing = any_thing(random, shares)
        low, high = bounds(thing)
        shrink = min(scale, 0.9 * max(area) / (high - low)[:2].max())
        half = (high - low) * shrink / 2
        axes = turn(z=random.normal(0, 0.06) if aligned else random.uniform(0, 2 * np.pi))
        corners = (np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]]) * half[:2] * 0.9) @ axes[:2, :2].T
        room = np.maximum(np.array(area) / 2 - corners.max(axis=0), 0)
        stacks = random.random() < stacking
        footprint = np.zeros(heights.shape, np.uint8)
        start = random.uniform(-1, 1, 2) * huddle * room
        if parts and random.random() < 0.3:  # squarely on or in the last, or close beside it
            start = place + random.normal(0, 0.008, 2)
        direction = random.normal(0, 0.013, 2)
        for attempt in range(1 if stacks else 25):  # slide until it is clear, and so just touches
            place = np.clip(start + attempt * direction, -room, room)
            outline = ((corners + place) / GRID + origin).astype(np.int32)
            footprint[:] = 0
            cv2.fillConvexPoly(footprint, outline, 1)
            under = cv2.minMaxLoc(heights, footprint)[1]
            if under == 0:
                break
        if under > 0.2 or (under > 0 and not stacks):
            continue
        mean_under = cv2.mean(heights, footprint)[0]
        if mean_under < 0.6 * under:  # it leans on the others
            axes = turn(*random.normal(0, 0.35, 2)) @ axes
            under = (under + mean_under) / 2
        placed = moved(thing, axes, np.array([*place, under + half[2]]) - axes @ (low + high) * shrink / 2, shrink)
        parts += [replace(part, label=label) for part in placed]
        hollow = random.random() < 0.6 and thing[0].kind not in (BOX, CONE) and half[0] > 0.045
        cv2.fillConvexPoly(heights, outline, float(under + half[2] * (0.5 if hollow else 2)))
    return parts


def random_scene(random: Generator, field_of_view: float, shares: tuple[float, ...]) -> tuple[Array, Array]:
    """Its parts, of dtype PART, and the camera's pose.

    `field_of_view` is the image's width over the focal length. `shares` are the chances of a table, a platform, a bin,
    a shelf and a conveyor.
    """
    makers = (_table, _platform, _bin, _shelf, _conveyor)
    make = makers[random.choice(len(makers), p=shares)]
    site = make(random)
    count = random.integers(0, 8) if make is _conveyor or random.random() < 0.12 else random.integers(6, 21)
    if make is _shelf:
        count = min(count, int(60 * site.area[0] * site.area[1]))
    pitch = np.radians(random.uniform(*site.pitches))
    distance = np.clip(max(site.area) * log_uniform(random, 0.75, 2.0) / field_of_view, 0.38, 1.3)
    if make is _conveyor:
        distance = min(distance, random.uniform(0.55, 1.1))
    choice = random.random()
    if make is _table and choice < 0.11:
        held = choice > 0.06
        thing = any_thing(random) if held else machine(random)
        low, high = bounds(thing)
        lift = random.uniform(0.1, 0.3) if held else 0
        things = [replace(part, label=1) for part in moved(thing, shift=(0, 0, lift - low[2]))]
        things = moved(things, turn(z=random.normal(np.pi / 2, 0.5)))
        target = np.array([0, 0, lift + (high - low)[2] / 2])
        pitch = random.uniform(-0.1 if held else 0.1, 0.5)
        distance = random.uniform(0.2, 0.7) if held else random.uniform(0.5, 0.9) / field_of_view
        site = replace(site, yaw=0.3)
    else:
        things = _dropped(random, site.area, count, 1)
        for side in (-1, 1):
            if site.walled and count and random.random() < 0.45:
                things += _leaning(random, site.area, side, 26 + side)
        target = random.normal((0, 0, 0.06), (0.05, 0.05, 0.03))
    if make is _table and random.random() < 0.2:
        aside = random.uniform(-1, 1) * 0.9, random.choice([-1, 1]) * random.uniform(0.6, 1), site.floor
        things += moved(_dropped(random, (0.4, 0.4), 4, 30), shift=aside)
    parts = moved(site.parts + things, turn(z=random.uniform(-site.yaw, site.yaw))) + _surroundings(random, site)
    eye = target + distance * np.array([-np.cos(pitch), 0, np.sin(pitch)])
    table = np.array([(p.kind, p.center, p.half, p.axes, p.taper, p.label, p.paint) for p in parts], PART)
    return table, looking_at(eye, target, random.normal(0, random.choice([0.02, 0.1, 0.3], p=(0.6, 0.3, 0.1))))
