"""Random scenes: things dropped on a site, perhaps a person's arm, and a camera that looks along x."""

from dataclasses import replace

import cv2
import numpy as np
from numpy.random import Generator

from cortex_vision_ros.base.images import Array
from rendering import hands, rooms
from rendering.paints import log_uniform, thing_paint
from rendering.parts import Part, as_table, bounds, labelled, moved, solid, turn
from rendering.raycast import BOX, CONE, looking_at
from rendering.things import Stock, any_stock, machine, tower

GRID = 0.006  # metres to a cell of the map of heights on which things are dropped
SITES = (rooms.table, rooms.desk, rooms.platform, rooms.bin_, rooms.shelf, rooms.conveyor)
PERSON = 200  # the label of an arm


def _leaning(random: Generator, area: tuple[float, float], side: int, label: int) -> list[Part]:
    """A book or a flat package against the wall at one end of y."""
    size = random.uniform((0.1, 0.006, 0.12), (0.22, 0.04, 0.24))
    lean = random.uniform(0.05, 0.7)
    x = random.uniform(-0.5, 0.3) * max(area[0] - size[0], 0)
    center = x, side * (area[1] / 2 + 0.012 - (size[2] * np.sin(lean) + size[1]) / 2), size[2] * np.cos(lean) / 2
    axes = turn(z=random.normal(0, 0.12)) @ turn(x=-side * lean)
    return [replace(solid(BOX, center, size, thing_paint(random, 0.85), axes), label=label)]


def _dropped(
    random: Generator, stock: Stock, area: tuple[float, float], count: int, first_label: int, is_tidy: bool = False
) -> list[Part]:
    """Things side by side, stacked or in a heap. Their labels take up to 25 numbers."""
    heights = np.zeros((256, 384), np.float32)
    origin = np.array(heights.shape[::-1]) / 2
    stacking = 0.05 if is_tidy else random.choice([0.05, 0.2, 0.5, 0.9])
    huddle = 1 if count < 6 or is_tidy else random.choice([0.15, 0.5, 1])
    scale = log_uniform(random, 0.75, 1.25)
    aligned = random.random() < 0.3
    parts: list[Part] = []
    thing = stock.any_thing(random)
    place = np.zeros(2)
    if count and random.random() < 0.15:
        place = random.uniform(-0.25, 0.25, 2) * area
        for label, storey in enumerate(tower(random), first_label + count):
            parts += labelled(moved(storey, shift=(*place, 0)), label)
        low, high = bounds(parts)
        cv2.rectangle(heights, *(np.array([low, high])[:, :2] / GRID + origin).astype(int).tolist(), high[2], -1)
    for label in range(first_label, first_label + count):
        if random.random() < 0.88:  # or else a twin of the last
            thing = stock.any_thing(random)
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
        parts += labelled(placed, label)
        hollow = random.random() < 0.6 and thing[0].kind not in (BOX, CONE) and half[0] > 0.045
        cv2.fillConvexPoly(heights, outline, float(under + half[2] * (0.5 if hollow else 2)))
    return parts


def _reaching(random: Generator, stock: Stock, area: tuple[float, float], is_over_things: bool) -> list[Part]:
    """An arm that rests on the site or reaches over it, and what it holds."""
    is_gripping = random.random() < 0.35
    parts = labelled(hands.arm(random, is_gripping), PERSON)
    lift = random.uniform(0.1, 0.3) if is_gripping or (is_over_things and random.random() < 0.7) else 0.03
    if is_gripping:
        thing = stock.any_thing(random)
        low, high = bounds(thing)
        scale = min(1, 0.1 / np.median(high - low))
        below_palm = np.array([0.06, 0, -0.015]) - scale * np.array([*(low + high)[:2] / 2, high[2]])
        parts += labelled(moved(thing, shift=below_palm, scale=scale), 60)
    return moved(parts, turn(z=random.uniform(0, 2 * np.pi)), (*random.uniform(-0.4, 0.4, 2) * area, lift))


def random_scene(
    random: Generator,
    field_of_view: float,
    shares: tuple[float, ...],
    scan_sizes: list[Array],
    assembled_share: float = 0.0,
) -> tuple[Array, Array]:
    """Its parts, of dtype PART, and the camera's pose.

    `field_of_view` is the image's width over the focal length. `shares` are the chances of the SITES, and
    `assembled_share` is that of a thing being one of the `assemblies`.
    """
    make = SITES[random.choice(len(SITES), p=shares)]
    site = make(random)
    stock = any_stock(random, scan_sizes, make is rooms.desk, assembled_share)
    count = random.integers(0, 8) if make is rooms.conveyor or random.random() < 0.12 else random.integers(6, 21)
    if make is rooms.bin_ and random.random() < 0.15:  # nearly emptied
        count = random.integers(2)
    if make is rooms.shelf:
        count = min(count, int(60 * site.area[0] * site.area[1]))
    pitch = np.radians(random.uniform(*site.pitches))
    distance = np.clip(max(site.area) * log_uniform(random, 0.75, 2.0) / field_of_view, 0.38, 1.3)
    if make is rooms.conveyor:
        distance = min(distance, random.uniform(0.55, 1.1))
    choice = random.random()
    if make is rooms.table and choice < 0.11:
        held = choice > 0.06
        thing = stock.any_thing(random) if held else machine(random)
        low, high = bounds(thing)
        lift = random.uniform(0.1, 0.3) if held else 0
        things = labelled(moved(thing, shift=(0, 0, lift - low[2])), 1)
        things = moved(things, turn(z=random.normal(np.pi / 2, 0.5)))
        target = np.array([0, 0, lift + (high - low)[2] / 2])
        pitch = random.uniform(-0.1 if held else 0.1, 0.5)
        distance = random.uniform(0.2, 0.7) if held else random.uniform(0.5, 0.9) / field_of_view
        site = replace(site, yaw=0.3)
    else:
        things = _dropped(random, stock, site.area, count, 1, make is rooms.desk)
        for side in (-1, 1):
            if site.walled and count and random.random() < 0.45:
                things += _leaning(random, site.area, side, 27 + side)
        if make is not rooms.shelf and random.random() < (0.3 if make is rooms.conveyor else 0.13):
            things += _reaching(random, stock, site.area, count > 4)
        target = random.normal((0, 0, 0.06), (0.05, 0.05, 0.03))
    if make is rooms.table and random.random() < 0.2:
        aside = random.uniform(-1, 1) * 0.9, random.choice([-1, 1]) * random.uniform(0.6, 1), site.floor
        things += moved(_dropped(random, stock, (0.4, 0.4), 4, 30), shift=aside)
    parts = moved(site.parts + things, turn(z=random.uniform(-site.yaw, site.yaw)))
    parts += rooms.surroundings(random, site)
    eye = target + distance * np.array([-np.cos(pitch), 0, np.sin(pitch)])
    roll = random.normal(0, random.choice([0.02, 0.1, 0.3], p=(0.6, 0.3, 0.1)))
    return as_table(parts), looking_at(eye, target, roll)
