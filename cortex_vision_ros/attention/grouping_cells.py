"""Grouping cells for lines, bars, blobs and corners of conspicuity (Martins 2013, 3.4)."""

import cv2
import numpy as np

from cortex_vision_ros.base.compiled import kernel
from cortex_vision_ros.base.images import Array

SPACING = 2  # cells between summation cells
NOISE_SHARE = 0.25  # of the strongest summation cell

# x must be excited and o silent. Each is given with the turns, in eighths, at which it is used.
_PATTERNS = [
    ("..o.. ..... xxxxx ..... ..o..", (0, 1, 2, 3)),  # a line
    ("..... .xxx. ..o.. .xxx. .....", (0, 1, 2, 3)),  # a bar's two contours
    ("o.o.o ..... o.x.o ..... o.o.o", (0,)),  # a small blob
    ("o...o .xxx. .x.x. .xxx. o...o", (0,)),  # a large blob
    ("o.... ..... ..xxx ..x.. ..x.o", (0, 2, 4, 6)),  # a right angle
    ("o.... ..... ..x.. .x.x. x.o.x", (0, 2, 4, 6)),  # the same, standing on its arms
    ("o.o.. ..... o.xxx ...x. o...x", (0, 2, 4, 6)),  # an acute angle
]


def _turned(pattern: str, eighths: int, mark: str) -> int:
    """A bit for each marked place of the 5x5 grid. Its square rings turn like wheels."""
    places = sorted(
        ((x, y) for y in range(-2, 3) for x in range(-2, 3)), key=lambda place: np.arctan2(place[1], place[0])
    )
    bits = 0
    for radius in range(3):
        ring = [(x, y) for x, y in places if max(abs(x), abs(y)) == radius]
        for k, (x, y) in enumerate(ring):
            u, v = ring[(k + eighths * radius) % len(ring)]
            bits |= (pattern.split()[y + 2][x + 2] == mark) << (5 * (v + 2) + u + 2)
    return bits


CONFIGURATIONS = np.array(
    [[_turned(pattern, turn, mark) for mark in "xo"] for pattern, turns in _PATTERNS for turn in turns]
)


def grouping_response(boundaries: Array) -> Array:
    """Eq. 3.11 and 3.12: the strongest excited cell of any configuration that holds."""
    sums = cv2.blur(boundaries, (SPACING, SPACING))
    sums[sums < NOISE_SHARE * sums.max()] = 0
    return _respond(cv2.copyMakeBorder(sums, *[2 * SPACING] * 4, cv2.BORDER_CONSTANT, value=0), CONFIGURATIONS)


@kernel
def _respond(sums: Array, configurations: Array) -> Array:
    response = np.zeros((sums.shape[0] - 4 * SPACING, sums.shape[1] - 4 * SPACING), np.float32)
    active, used = np.empty(response.shape[1], np.int32), np.empty(response.shape[1], np.int32)
    for y, out in enumerate(response):
        active[:], used[:] = 0, 0
        for bit in range(25):
            row, flag = sums[y + bit // 5 * SPACING, bit % 5 * SPACING :], np.int32(1 << bit)
            for x in range(len(out)):
                active[x] |= flag * (row[x] > 0)
        for excited, silent in configurations:
            for x in range(len(out)):
                used[x] |= excited * ((active[x] & (excited | silent)) == excited)
        for bit in range(25):
            row, flag = sums[y + bit // 5 * SPACING, bit % 5 * SPACING :], np.int32(1 << bit)
            for x in range(len(out)):
                out[x] = max(out[x], row[x] if used[x] & flag else np.float32(0))
    return response
