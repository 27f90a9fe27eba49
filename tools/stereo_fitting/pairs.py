"""Rendered stereo pairs with their true disparity: work places, corridors and streets, and things adrift."""

from dataclasses import replace

import numpy as np
from numpy.random import Generator
from rendering.paints import LABELS, NOISES, PHOTOS, Paint, log_uniform, metal_paint, structure_paint, thing_paint
from rendering.parts import Part, as_table, labelled, moved, rod, solid, turn
from rendering.photograph import any_light, photograph
from rendering.raycast import BALL, BOX, CONE, TILE, Lens, Materials, cast, looking_at
from rendering.scenes import random_scene
from rendering.things import Stock, any_stock, machine

from cortex_vision_ros.base.images import Array

WIDTH, HEIGHT = 512, 320
PAIR = np.dtype([("images", "u1", (2, HEIGHT, WIDTH, 3)), ("disparities", "f2", (2, HEIGHT, WIDTH))])  # left, right
WORK_PLACES = (0.35, 0.15, 0.05, 0.15, 0.2, 0.1)  # the shares of `scenes.SITES`


def _lattice(random: Generator, size: float) -> list[Part]:
    """A fence, a grille or spokes."""
    paint = thing_paint(random, 0)
    count = random.integers(3, 14)
    width = size / count * random.uniform(0.06, 0.5)
    fan = random.choice([0, 0, 1])
    places = np.linspace(-size / 2, size / 2, count)
    bars = [rod((0, y * (1 - fan), -size / 2), (0, y, size / 2), width, paint) for y in places]
    return bars + moved(bars, turn(x=np.pi / 2)) if random.random() < 0.3 else bars


def _bush(random: Generator, size: float) -> list[Part]:
    paint = thing_paint(random, 0.3)
    leaves = [size * random.uniform((0.01, 0.04, 0.06), (0.08, 0.15, 0.35)) for _ in range(random.integers(15, 60))]
    return [solid(BALL, random.normal(0, size / 5, 3), leaf, paint, turn(*random.normal(0, 2, 3))) for leaf in leaves]


def _clutter(random: Generator, stock: Stock, size: float) -> list[Part]:
    """One thing of about this size in metres."""
    choice = random.random()
    if choice < 0.07:
        return _lattice(random, 1.5 * size)
    if choice < 0.14:
        return _bush(random, 1.3 * size)
    if choice < 0.18:
        return moved(machine(random), scale=size / 0.2)
    if choice < 0.28:
        return [rod((0, 0, -size), (0, 0, size), size * log_uniform(random, 0.015, 0.2), thing_paint(random, 0.2))]
    return moved(stock.any_thing(random), scale=size / 0.15)


def _adrift(random: Generator, stock: Stock, field_of_view: float) -> tuple[list[Part], Array]:
    far = random.uniform(1.2, 3)
    parts = [
        solid(BOX, (far + random.uniform(0, 0.4), 0, 0), (0.01, 12, 12), structure_paint(random), turn(0, *slant))
        for slant in random.normal(0, 0.4, (random.integers(1, 4), 2))
    ]
    if random.random() < 0.6:
        parts.append(solid(BOX, (0, 0, -random.uniform(0.15, 0.5)), (12, 12, 0.01), structure_paint(random)))
    for _ in range(random.integers(12, 45)):
        distance = log_uniform(random, 0.7, far)
        place = distance * np.array([1, *random.uniform(-0.55, 0.55, 2) * (1, 0.65) * field_of_view])
        thing = _clutter(random, stock, distance * field_of_view * log_uniform(random, 0.05, 0.3))
        parts += moved(thing, turn(*random.normal(0, random.choice([0.2, 2]), 3)), place)
    return moved(parts, shift=(-1, 0, 0)), looking_at(np.array([-1.0, 0, 0]), np.zeros(3))


def _street(random: Generator, stock: Stock, field_of_view: float) -> tuple[list[Part], Array]:
    """Or a room or a corridor, at a small scale."""
    parts = [solid(BOX, (0, 0, -0.005), (40, 40, 0.01), structure_paint(random, 0.1))]
    for y in (-random.uniform(0.3, 1.5), random.uniform(0.3, 1.5)):
        for x in np.cumsum(random.uniform(0.3, 1.5, random.integers(0, 6))) - 1:
            size = random.uniform((0.4, 0.1, 0.2), (2.5, 0.4, 1.6))
            parts.append(solid(BOX, (x, y * random.uniform(1, 1.3), size[2] / 2), size, structure_paint(random)))
    if random.random() < 0.7:
        wall = solid(BOX, (0, 0, 0), (0.01, 20, 5), structure_paint(random), turn(z=random.normal(0, 0.4)))
        parts += moved([wall], shift=(log_uniform(random, 0.8, 6), 0, 0))
    for _ in range(random.integers(8, 32)):
        distance = log_uniform(random, 0.6, 4)
        size = log_uniform(random, 0.06, 0.3)
        if random.random() < 0.4:  # a car, or a piece of furniture
            paint = metal_paint(random) if random.random() < 0.4 else thing_paint(random, 0.1)
            body = size * random.uniform((1, 0.7, 0.5), (2.5, 1.2, 1))
            thing = [solid(random.choice([BOX, BOX, BALL, CONE]), (0, 0, 0), body, paint)]
            thing.append(solid(BALL, (0, 0, body[2] / 3), body * (0.6, 0.9, 1), metal_paint(random)))
        else:
            thing = _clutter(random, stock, size)
        place = distance - 1, distance * field_of_view * random.uniform(-0.6, 0.6), size * random.uniform(0.3, 0.8)
        parts += labelled(moved(thing, turn(z=random.normal(0, 0.7)), place), 1)
    eye = np.array([-1, 0, log_uniform(random, 0.1, 0.45)])
    return parts, looking_at(eye, eye + random.normal((1, 0, -0.1), (0, 0.2, 0.12)), random.normal(0, 0.03))


def _repaint(random: Generator, parts: Array, pose: Array, focal: float) -> None:
    """With photographs or plain, at a scale that the camera resolves."""
    paints = parts["paint"]
    distances = np.linalg.norm(parts["center"] - pose[:3, 3], axis=1).clip(0.4, 3)
    distances[parts["half"].max(axis=1) > 2] = 2
    photographed, plain, _ = random.dirichlet((3, 0.6, 3))
    _, first_parts, groups = np.unique(paints["colour"], axis=0, return_index=True, return_inverse=True)
    for group, first in enumerate(first_parts):
        paint = Paint(*paints[first].tolist())
        choice = random.random()
        if choice < photographed:
            texture = random.choice(PHOTOS if random.random() < 0.8 else LABELS)
            paint = paint._replace(texture=texture, print=min(log_uniform(random, 0.1, 2), 1))
        elif choice < photographed + plain:
            paint = paint._replace(texture=random.choice(NOISES), print=0, shading=0.1 * random.random() ** 2, grain=0)
        repeat = TILE * distances[first] / focal * log_uniform(random, 0.8, 3)
        paints[groups.ravel() == group] = paint._replace(repeat=repeat, clear=0)


def rendered_pair(random: Generator, materials: Materials, scan_sizes: list[Array]) -> tuple[Array, Array]:
    """The fields of PAIR."""
    field_of_view = log_uniform(random, 0.55, 1.6)
    focal = WIDTH / field_of_view
    choice = random.random()
    if choice < 0.3:
        parts, pose = random_scene(random, field_of_view, WORK_PLACES, scan_sizes)
    else:
        make = _adrift if choice < 0.7 else _street
        listed, pose = make(random, any_stock(random, scan_sizes, is_desk=False), field_of_view)
        parts = as_table(listed)
    _repaint(random, parts, pose, focal)
    glance = cast(parts, Lens(pose, WIDTH // 8, HEIGHT // 8, focal / 8), materials)
    nearest = np.quantile(np.minimum(glance.depth, 9), 0.02)
    baseline = log_uniform(random, 16, 100) * nearest / focal
    right_pose = pose.copy()
    right_pose[:3, 3] += baseline * pose[:3, 0]
    lenses = [Lens(each, WIDTH, HEIGHT, focal) for each in (pose, right_pose)]
    # Shade that is worked out in the image would lie at the wrong disparity.
    pictures = photograph(parts, lenses, replace(any_light(random), contact=0, gloom=0), materials)
    images = np.array([picture.bgr.clip(0, 255) + 0.5 for picture in pictures]).astype(np.uint8)
    return images, np.array([np.minimum(focal * baseline / picture.depth, 500) for picture in pictures], np.float16)
