"""Thin things that lie flat, along x."""

import numpy as np
from numpy.random import Generator

from rendering.paints import log_uniform, metal_paint, plastic_paint
from rendering.parts import Part, arc, chain, moved, rod, solid, turn
from rendering.raycast import BALL, BOX


def pen(random: Generator) -> list[Part]:
    """Or a pencil or a marker."""
    length = random.uniform(0.11, 0.17)
    width = log_uniform(random, 0.007, 0.022)
    body = metal_paint(random) if random.random() < 0.1 else plastic_paint(random)
    cap = plastic_paint(random) if random.random() < 0.7 else body
    parts = [
        rod((0, 0, 0), (length, 0, 0), width, body),
        rod((0, 0, 0), (length * random.uniform(0.1, 0.4), 0, 0), width * 1.12, cap),
    ]
    if random.random() < 0.6:
        parts.append(rod((length, 0, 0), (length + 0.012, 0, 0), width * 0.5, cap))
    if random.random() < 0.4:
        parts.append(rod((length * 0.55, 0, 0), (length * random.uniform(0.6, 0.9), 0, 0), width * 1.03, cap))
    return parts


def cutlery(random: Generator) -> list[Part]:
    """A spoon, a fork or a knife."""
    length = random.uniform(0.08, 0.15)
    head = metal_paint(random) if random.random() < 0.75 else plastic_paint(random)
    grip = plastic_paint(random) if random.random() < 0.3 else head
    handle = (length * 1.1, random.uniform(0.01, 0.022), random.uniform(0.003, 0.012))
    parts = [
        solid(random.choice([BOX, BALL]), (-length / 2, 0, 0), handle, grip),
        rod((-length / 3, 0, 0), (0.02, 0, 0.003), 0.006, head),
    ]
    choice = random.random()
    if choice < 0.36:
        parts.append(solid(BALL, (0.04, 0, 0.002), np.array([0.065, 0.04, 0.008]) * random.uniform(0.65, 1.1), head))
    elif choice < 0.7:
        parts.append(solid(BALL, (0.025, 0, 0.001), (0.04, 0.025, 0.004), head))
        parts += [solid(BOX, (0.05, y, 0.003), (0.05, 0.004, 0.002), head) for y in np.linspace(-0.01, 0.01, 4)]
    else:
        parts.append(
            solid(BALL, (0.045, 0.003, 0), (random.uniform(0.1, 0.14), random.uniform(0.015, 0.026), 0.003), head)
        )
    return parts


def scissors(random: Generator) -> list[Part]:
    steel = metal_paint(random)
    grip = plastic_paint(random) if random.random() < 0.7 else steel
    blade = random.uniform(0.06, 0.11)
    opening = 0.03 if random.random() < 0.75 else random.uniform(0.05, 0.35)
    thickness = random.uniform(0.005, 0.01)
    parts = []
    for side in (-1, 1):
        radius = random.uniform(0.012, 0.018)
        ring = arc((0, 0, 0), radius, 0, 2 * np.pi, 8)[:, [0, 2, 1]] * (random.uniform(1.1, 1.7), 1, 1)
        half = [
            solid(BALL, (blade * 0.3, 0, 0), (blade * 1.4, random.uniform(0.009, 0.015), 0.004), steel),
            rod((-0.01, 0, 0), (-0.04, side * 0.006, 0), thickness, grip),
            *chain(ring + np.array([-0.055, side * radius, 0]), thickness, grip),
        ]
        parts += moved(half, turn(z=-side * opening))
    return parts
