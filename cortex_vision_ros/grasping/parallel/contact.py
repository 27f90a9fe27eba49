"""How two closing fingers would meet a shape, measured on its points rather than on a relief's coarse cells."""

import numpy as np

from cortex_vision_ros.base.compiled import kernel
from cortex_vision_ros.base.images import Array
from cortex_vision_ros.grasping.parallel.candidates import BACK, CELL

STRAYS = 3  # the outermost points on each side, of which the last is taken for the surface

# The regions round a pad in which each side's outermost surface is found.
PAD = 0
ONE_EDGE = 1
OTHER_EDGE = 2
BEFORE_TIP = 3
PAST_TIP = 4


@kernel
def measure_contact(points: Array, places: Array, index: int, finger_width: float) -> None:
    """Amends one CANDIDATE record's `x`, `width`, `skew` and `taper`. `points` are Nx3, in the box's frame."""
    place = places[index]
    turn = place.turn
    back = min(BACK, place.depth / 2)
    reach = place.width / 2 + 2 * CELL
    half = finger_width / 2
    outermost = np.full((PAST_TIP + 1, 2, STRAYS), -np.inf)
    for point in points:
        y = point[0] * turn[0, 1] + point[1] * turn[1, 1] + point[2] * turn[2, 1] - place.y
        if abs(y) > half + CELL:
            continue
        z = point[0] * turn[0, 2] + point[1] * turn[1, 2] + point[2] * turn[2, 2] - place.z
        x = point[0] * turn[0, 0] + point[1] * turn[1, 0] + point[2] * turn[2, 0] - place.x
        if z < BACK and abs(x) < reach + BACK:
            _note(outermost[PAST_TIP], x)
        if z > 0 or abs(x) > reach:
            continue
        _note(outermost[PAD], x)
        if z < -back:
            _note(outermost[BEFORE_TIP], x)
        if abs(y) > half - CELL:
            _note(outermost[ONE_EDGE if y < 0 else OTHER_EDGE], x)
    sides = outermost[:, :, -1]
    if not np.isfinite(sides).all():  # too little of it lies between the fingers
        place.skew = np.inf
        return
    place.x += (sides[PAD, 1] - sides[PAD, 0]) / 2
    place.width = sides[PAD].sum()
    place.skew = np.abs(sides[ONE_EDGE] - sides[OTHER_EDGE]).max() / finger_width
    place.taper = (sides[PAST_TIP] - sides[BEFORE_TIP]).max() / (back + BACK)


@kernel
def _note(outermost: Array, x: float) -> None:
    """Keeps the greatest few of -x and of x, greatest first."""
    for side, value in enumerate((-x, x)):
        if value > outermost[side, -1]:
            for rank in range(STRAYS):
                if value > outermost[side, rank]:
                    outermost[side, rank], value = value, outermost[side, rank]
