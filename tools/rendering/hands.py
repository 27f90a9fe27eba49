"""A person's arm, bare or in a sleeve or a glove. The palm is at the origin, and the fingers point along x."""

import numpy as np
from numpy.random import Generator

from rendering.paints import Paint, plastic_paint, thing_paint
from rendering.parts import Part, chain, moved, rod, solid, turn
from rendering.raycast import BALL, BOX

PALEST = np.array([185, 200, 240])  # BGR
DARKEST = np.array([25, 35, 60])


def _finger(random: Generator, base: tuple[float, float], spread: float, curl: float, skin: Paint) -> list[Part]:
    bends = np.cumsum(np.full(3, curl * random.uniform(0.7, 1.3)))
    bones = np.array([[0.038], [0.026], [0.02]]) * random.uniform(0.8, 1.1)
    steps = bones * np.c_[np.cos(bends), 0 * bends, -np.sin(bends)]
    joints = np.cumsum(np.r_[np.zeros((1, 3)), steps], axis=0)
    return moved(chain(joints, random.uniform(0.015, 0.02), skin), turn(z=spread), (*base, 0))


def arm(random: Generator, is_gripping: bool) -> list[Part]:
    tone = random.random()
    colour = (DARKEST + tone * (PALEST - DARKEST)) * random.normal(1, 0.06, 3)
    skin = thing_paint(random, 0)._replace(colour=colour, gloss=random.uniform(0, 40))
    glove = plastic_paint(random) if random.random() < 0.3 else skin
    curl = random.uniform(0.4, 1) if is_gripping else random.random() ** 3
    fan = random.uniform(0, 0.25)
    is_pointing = random.random() < 0.15
    hand = [solid(BALL, (-0.005, 0, 0), (0.115, 0.095, 0.036), glove)]
    if random.random() < 0.5:
        hand.append(solid(BOX, (0, 0, 0), (0.08, 0.075, 0.024), glove))
    side = random.choice([-1, 1])
    for place in (-1.5, -0.5, 0.5, 1.5):
        own_curl = (0 if place == 1.5 else 1.2) if is_pointing else curl
        hand += _finger(random, (0.038, side * place * 0.02), side * place * fan, own_curl, glove)
    hand += _finger(random, (-0.025, side * 0.03), side * random.uniform(0.4, 1.1), curl / 2, glove)
    hand = moved(hand, turn(x=random.normal(0, 0.7 if is_gripping else 0.25)))

    wrist = np.array([-0.05, 0, 0.003])
    elbow = wrist + turn(z=random.normal(0, 0.2)) @ turn(y=random.uniform(0, 0.6)) @ (-0.26, 0, 0)
    shoulder = elbow + turn(z=random.normal(0, 0.5)) @ turn(y=random.uniform(0.2, 1.2)) @ (-0.32, 0, 0)
    sleeve = thing_paint(random, 0.2)._replace(gloss=0)
    middle = (wrist + elbow) / 2
    parts = [
        rod(wrist, middle, random.uniform(0.048, 0.06), skin),
        solid(BALL, elbow, np.full(3, 0.085), skin),
        rod(wrist + 0.3 * (elbow - wrist), elbow, 0.068, skin),
        rod(elbow, shoulder, random.uniform(0.08, 0.11), sleeve if random.random() < 0.8 else skin),
    ]
    if random.random() < 0.6:
        parts.append(rod(wrist + random.uniform(0.05, 0.5) * (elbow - wrist), elbow, random.uniform(0.07, 0.1), sleeve))
    elif random.random() < 0.3:  # a watch
        parts.append(rod(wrist + 0.1 * (elbow - wrist), wrist + 0.11 * (elbow - wrist), 0.064, plastic_paint(random)))
    return moved(hand + parts, scale=random.uniform(0.85, 1.12))
