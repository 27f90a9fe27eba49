"""Random loose things, each a few parts about its own origin with z up."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator

from cortex_vision_ros.base.images import Array
from rendering import assemblies, utensils
from rendering.paints import KEYS, glass_paint, log_uniform, metal_paint, plastic_paint, thing_paint
from rendering.parts import Part, arc, chain, cone, moved, rod, solid, turn
from rendering.raycast import BALL, BOWL, BOX, CONE, CUP, SCAN, TUBE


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
    plain = glass_paint(random) if random.random() < 0.2 else thing_paint(random, 0.15)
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


def _glass(random: Generator) -> list[Part]:
    """A tumbler, a wine glass or a clear jar with a cap."""
    radius = random.uniform(0.018, 0.045)
    height = radius * random.uniform(2, 4.5)
    foot = radius * random.uniform(0.7, 1)
    paint = glass_paint(random)
    stem = random.uniform(0.04, 0.09) if random.random() < 0.15 else 0
    base = cone(CONE, (0, random.uniform(0.002, 0.012)), (foot * 0.95, foot * 0.95), metal_paint(random))
    parts = [cone(CUP, (stem, stem + height), (foot, radius), paint)]
    if stem or random.random() < 0.6:
        parts.append(base)
    if stem:
        parts.append(cone(CONE, (0, stem), (0.004, 0.004), base.paint))
    elif random.random() < 0.3:
        cap = radius * random.uniform(0.5, 1.03)
        parts.append(cone(CONE, (height, height + random.uniform(0.004, 0.02)), (cap, cap), plastic_paint(random)))
    elif random.random() < 0.6:
        parts.append(cone(TUBE, (height - 0.002, height), (radius * 1.01, radius * 1.01), base.paint))
    return parts


def _bowl(random: Generator) -> list[Part]:
    radius = random.uniform(0.05, 0.12)
    height = log_uniform(random, 0.012, 0.08)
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
    size = log_uniform(random, 0.03, 0.12) * np.array([1, random.choice([1, 1, 1.3, 2]), 1])
    return [solid(BALL, (0, 0, 0), size, thing_paint(random, 0.25))]


def _banana(random: Generator) -> list[Part]:
    span = random.choice([1.3, 1.8, 6.3], p=[0.4, 0.4, 0.2])  # the last is a ring
    radius = random.uniform(0.07, 0.13) if span < 6 else random.uniform(0.03, 0.05)
    points = arc((0, 0, 0), radius, 0, span, 5 if span < 6 else 10)
    return moved(chain(points, random.uniform(0.018, 0.04), thing_paint(random, 0.1)), turn(x=np.pi / 2))


def _tool(random: Generator) -> list[Part]:
    """A screwdriver, a hammer, a drill or pliers."""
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


def _keyboard(random: Generator) -> list[Part]:
    """Or a remote control."""
    size = random.uniform((0.11, 0.28, 0.012), (0.17, 0.46, 0.03)) if random.random() < 0.6 else (0.045, 0.17, 0.018)
    body = plastic_paint(random)
    keys = body._replace(texture=KEYS, shading=random.uniform(0.4, 1), repeat=0.15)
    return [solid(BOX, (0, 0, 0), size, body), solid(BOX, (0, 0, 0.002), np.multiply(size, (0.85, 0.94, 1)), keys)]


def _laptop(random: Generator) -> list[Part]:
    x = random.uniform(0.16, 0.25)
    y = x * random.uniform(1.35, 1.55)
    body = plastic_paint(random) if random.random() < 0.5 else thing_paint(random, 0)
    keys = body._replace(colour=plastic_paint(random).colour, texture=KEYS, shading=0.8, repeat=0.15)
    screen = thing_paint(random, 0.15)
    if not screen.print:
        screen = screen._replace(colour=np.full(3, random.uniform(3, 40)))
    lid = [
        solid(BOX, (0.003, 0, x / 2), (0.007, y, x), body if random.random() < 0.5 else screen),
        solid(BOX, (-0.001, 0, x * 0.52), (0.002, y * 0.94, x * 0.86), screen),
    ]
    return [
        solid(BOX, (0, 0, 0), (x, y, random.uniform(0.008, 0.022)), body),
        solid(BOX, (x * 0.14, 0, 0.006), (x * 0.48, y * 0.88, 0.012), keys),
        *moved(lid, turn(y=random.uniform(-0.1, 0.7)), (x / 2, 0, 0.005)),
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


@dataclass(frozen=True)
class Kind:
    make: Callable[[Generator], list[Part]]
    in_a_heap: float  # how often it is drawn there
    on_a_desk: float
    lying: float = 0.0  # the chance that it lies on its side


KINDS = [
    Kind(_carton, 24, 6),
    Kind(_book, 6, 3, 0.15),
    Kind(_can, 12, 6, 0.25),
    Kind(_bottle, 12, 4, 0.3),
    Kind(_mug, 9, 4, 0.12),
    Kind(_glass, 3, 6, 0.05),
    Kind(_bowl, 7, 5),
    Kind(_punnet, 1.5, 0.5, 0.1),
    Kind(_fruit, 8, 8),
    Kind(_banana, 3, 1),
    Kind(_tool, 7, 2, 0.12),
    Kind(_bag, 6, 1, 0.2),
    Kind(_toy, 5, 1, 0.2),
    Kind(_keyboard, 1, 2.5),
    Kind(_laptop, 1, 3),
    Kind(utensils.pen, 3, 16),
    Kind(utensils.cutlery, 2, 14),
    Kind(utensils.scissors, 1.5, 8),
]
ASSEMBLIES = [
    assemblies.power_tool,
    assemblies.power_tool,
    assemblies.vehicle,
    assemblies.vehicle,
    assemblies.jug,
    assemblies.clamp,
]
SCANNED_SHARE = 0.12


@dataclass(frozen=True)
class Stock:
    """What a scene's things are drawn from."""

    shares: Array  # of the KINDS
    scan_sizes: list[Array]
    assembled_share: float

    def any_thing(self, random: Generator) -> list[Part]:
        if self.assembled_share and random.random() < self.assembled_share:
            return ASSEMBLIES[random.integers(len(ASSEMBLIES))](random)
        if random.random() < SCANNED_SHARE:
            scan = int(random.integers(len(self.scan_sizes)))
            size = self.scan_sizes[scan] * log_uniform(random, 0.9, 1.6) * random.lognormal(0, 0.15, 3)
            return [replace(solid(SCAN, (0, 0, 0), size, thing_paint(random, 0)), scan=scan)]
        kind = KINDS[random.choice(len(KINDS), p=self.shares)]
        parts = kind.make(random)
        return moved(parts, turn(y=-np.pi / 2)) if random.random() < kind.lying else parts


def any_stock(random: Generator, scan_sizes: list[Array], is_desk: bool, assembled_share: float = 0.0) -> Stock:
    """Some scenes have mostly one or two kinds."""
    usual = np.array([kind.on_a_desk if is_desk else kind.in_a_heap for kind in KINDS], float)
    return Stock(random.dirichlet(usual / usual.sum() * random.choice([3, 100])), scan_sizes, assembled_share)


def tower(random: Generator) -> list[list[Part]]:
    """Two to four boxes or tins of about one footprint, each not quite squarely on the last."""
    kind = BOX if random.random() < 0.8 else CONE
    width = log_uniform(random, 0.035, 0.13)
    footprint = width * np.array([1, random.choice([1, 1.4]) if kind == BOX else 1])
    printed = random.choice([0.1, 0.8])
    things = []
    top = 0.0
    for _ in range(random.integers(2, 5)):
        height = min(width, 0.07) * random.uniform(0.4, 1.1)
        size = (*footprint * random.uniform(0.8, 1.05), height)
        center = (*random.normal(0, 0.06 * width, 2), top + height / 2)
        things.append([solid(kind, center, size, thing_paint(random, printed), turn(z=random.normal(0, 0.15)))])
        top += height
    return things
