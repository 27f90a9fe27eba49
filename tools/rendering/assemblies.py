"""Things that are built of several parts in several colours, and so are easily taken for several things."""

import numpy as np
from numpy.random import Generator

from rendering.paints import Paint, plastic_paint, thing_paint
from rendering.parts import Part, arc, chain, cone, moved, rod, solid, turn
from rendering.raycast import BALL, BOX, CONE, CUP


def power_tool(random: Generator) -> list[Part]:
    """A drill, a glue gun or a hair dryer, which mostly lies on its side."""
    body = thing_paint(random, 0.1)
    rubber = plastic_paint(random)
    length, width, grip = random.uniform((0.1, 0.042, 0.09), (0.17, 0.062, 0.14))
    top = np.array([length * random.uniform(0.15, 0.5), 0, 0])
    foot = np.add(top, (random.uniform(-0.035, 0.005), 0, -grip))
    parts = [
        rod((0, 0, 0), (length, 0, 0), width, body),
        rod((length, 0, 0), (length + random.uniform(0.02, 0.055), 0, 0), width * random.uniform(0.4, 0.8), rubber),
        rod(top, foot, random.uniform(0.03, 0.042), body),
        solid(BALL, (top + foot) / 2 - (0.006, 0, 0), (0.04, 0.044, grip * 0.9), rubber),
        solid(BOX, np.add(top, (0.025, 0, -0.04)), (0.02, 0.014, 0.025), rubber),
    ]
    for start in random.uniform(0, 0.8, random.integers(3)) * length:
        parts.append(rod((start, 0, 0), (start + random.uniform(0.005, 0.04), 0, 0), width * 1.04, rubber))
    if random.random() < 0.85:
        battery = random.uniform((0.07, 0.045, 0.02), (0.115, 0.075, 0.055))
        parts.append(solid(BOX, np.add(foot, (0.015, 0, 0)), battery, rubber if random.random() < 0.5 else body))
        parts.append(solid(BOX, np.add(foot, (0.015, 0, -battery[2] / 2)), battery * (1.03, 1.03, 0.5), rubber))
    return moved(parts, turn(x=np.pi / 2)) if random.random() < 0.65 else parts


def _wheels(random: Generator, places: list[tuple[float, float, float]], paint: Paint) -> list[Part]:
    size = random.uniform(0.035, 0.06)
    tyre = plastic_paint(random)
    parts = []
    for x, y, z in places:
        for side in (-1, 1):
            parts.append(solid(CONE, (x, side * y, z), (size, size, 0.02), tyre, turn(x=np.pi / 2)))
            parts.append(rod((x, side * (y + 0.01), z), (x, 0, z / 2), 0.014, paint))
    return parts


def vehicle(random: Generator) -> list[Part]:
    """A toy aeroplane, helicopter or lorry."""
    body, second, third = (thing_paint(random, 0.05) for _ in range(3))
    length, width = random.uniform((0.14, 0.045), (0.27, 0.08))
    if random.random() < 0.3:
        parts = [
            solid(BOX, (0, 0, 0), (length, width, width / 2), body),
            solid(BOX, (length / 3, 0, width / 2), (length / 3.5, width, width), second),
            solid(
                random.choice([BOX, CONE, BALL]), (-length / 6, 0, width / 2), (length * 0.6, width * 1.1, width), third
            ),
        ]
        return parts + _wheels(random, [(x * length, width * 0.6, -width / 3) for x in (-0.3, 0.3)], body)
    span, chord = random.uniform((0.16, 0.045), (0.29, 0.085))
    shape = random.choice([BOX, BOX, CONE])
    parts = [
        solid(BALL, (0, 0, 0), (length, width, width), body),
        rod((length * 0.15, 0, 0), (length * 0.42, 0, 0), width, body),
        solid(shape, (-length * 0.42, 0, 0.01), (chord * 0.7, span * 0.45, 0.009), second),
        solid(BALL, (-length * 0.42, 0, width / 2), (chord * 0.8, 0.012, width * 1.3), body),
    ]
    heights = [(-0.35, 0.9), (-0.35, 0.9), (0.5,), (-0.2,)][random.integers(4)]
    parts += [solid(shape, (length * 0.15, 0, z * width), (chord, span, 0.013), second) for z in heights]
    for y in (-0.3 * span, 0.3 * span) if len(heights) > 1 else ():
        parts.append(rod((length * 0.15, y, heights[0] * width), (length * 0.15, y, heights[1] * width), 0.011, third))
    hub = np.array([length * 0.55, 0, 0])
    for angle in np.linspace(0, 2 * np.pi, random.integers(2, 5), endpoint=False) + random.random():
        parts.append(solid(BALL, hub + turn(x=angle) @ (0, 0.03, 0), (0.008, 0.07, 0.02), third, turn(x=angle)))
    return parts + _wheels(random, [(length * 0.28, width * 0.6, -width)], third)


def jug(random: Generator) -> list[Part]:
    """Or a kettle, or a pan with a lid."""
    radius, height = random.uniform((0.045, 0.07), (0.08, 0.24))
    top = radius * random.uniform(0.75, 1.2)
    body = thing_paint(random, 0.1)
    fittings = plastic_paint(random) if random.random() < 0.4 else body
    handle = arc(((radius + top) / 2, 0, height * 0.55), 0.36 * height, -1.6, 1.6, 5)
    handle[:, 0] = np.minimum(handle[:, 0], max(radius, top) + 0.045)
    parts = [cone(CUP, (0, height), (radius, top), body), *chain(handle, random.uniform(0.014, 0.026), fittings)]
    if random.random() < 0.6:
        parts += [
            cone(CONE, (height - 0.01, height), (top, top), fittings),
            solid(BALL, (0, 0, height), (0.03,) * 3, fittings),
        ]
    return parts


def clamp(random: Generator) -> list[Part]:
    """Or pliers: two arms that cross, with tips or grips of another colour."""
    body = plastic_paint(random)
    tips = thing_paint(random, 0)
    length, width, spread = random.uniform((0.05, 0.012, 0.2), (0.11, 0.026, 0.55))
    parts = [solid(CONE, (0, 0, 0), (width * 2.2, width * 2.2, width * 1.2), body)]
    for side in (-1, 1):
        end = length * np.array([-1, side * spread, 0])
        jaw = length * np.array([(0, 0, 0), (0.35, side * 0.3, 0), (0.75, side * 0.1, 0)])
        parts += [rod((0, 0, 0), end, width, body, BOX), *chain(jaw, width, body)]
        parts.append(solid(BOX, jaw[-1], (width * 1.2,) * 3, tips))
        if random.random() < 0.4:
            parts.append(rod(end / 3, end, width * 1.2, tips, BOX))
    return parts
