"""Grouping cells for lines, bars, blobs and corners of conspicuity (Martins 2013, 3.4)."""

import cv2
import numpy as np

from cortex_vision_ros.base.compiled import kernel
from cortex_vision_ros.base.images import Array

GRID = 5  # summation cells a side
SPACING = 2  # map cells between summation cells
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
    """A bit for each marked place of the grid, row by row. Its square rings turn like wheels."""
    rows = pattern.split()
    middle = GRID // 2
    offsets = range(-middle, middle + 1)
    bits = 0
    for radius in range(middle + 1):
        by_angle = sorted((np.arctan2(y, x), x, y) for y in offsets for x in offsets if max(abs(x), abs(y)) == radius)
        ring = [(x + middle, y + middle) for _, x, y in by_angle]
        for place, (column, row) in enumerate(ring):
            if rows[row][column] == mark:
                turned_column, turned_row = ring[(place + eighths * radius) % len(ring)]
                bits |= 1 << (GRID * turned_row + turned_column)
    return bits


def configurations_of(patterns: list[tuple[str, tuple[int, ...]]]) -> Array:
    """Rows of the bits that must be excited, and of those that must be silent."""
    turned = [(pattern, turn) for pattern, turns in patterns for turn in turns]
    return np.array([(_turned(pattern, turn, "x"), _turned(pattern, turn, "o")) for pattern, turn in turned])


CONFIGURATIONS = configurations_of(_PATTERNS)


def grouping_response(boundaries: Array) -> Array:
    """The default model's coarse channel, whose weight was fitted with the rim silent. Both maps are HxW float32."""
    sums = cv2.blur(boundaries, (SPACING, SPACING))
    sums[sums < NOISE_SHARE * sums.max()] = 0
    rim = GRID // 2 * SPACING
    return respond(cv2.copyMakeBorder(sums, rim, rim, rim, rim, cv2.BORDER_CONSTANT, value=0), SPACING, CONFIGURATIONS)


@kernel
def respond(sums: Array, spacing: int, configurations: Array) -> Array:
    """Eq. 3.11 and 3.12: the strongest excited cell of any configuration that holds, where the whole grid fits.

    The loops along x are innermost and select rather than branch, so that they are vectorised.
    """
    height = sums.shape[0] - (GRID - 1) * spacing
    width = sums.shape[1] - (GRID - 1) * spacing
    response = np.zeros((height, width), np.float32)
    active = np.empty(width, np.int32)  # the bits of the grid's cells that respond
    used = np.empty(width, np.int32)  # and of those that a configuration which holds has excited
    for y in range(height):
        active[:] = 0
        for bit in range(GRID * GRID):
            cells = sums[y + bit // GRID * spacing, bit % GRID * spacing :]
            flag = np.int32(1 << bit)
            for x in range(width):
                active[x] |= flag if cells[x] > 0 else np.int32(0)

        used[:] = 0
        for excited, silent in configurations:
            for x in range(width):
                holds = (active[x] & (excited | silent)) == excited
                used[x] |= excited if holds else 0

        strongest = response[y]
        for bit in range(GRID * GRID):
            cells = sums[y + bit // GRID * spacing, bit % GRID * spacing :]
            flag = np.int32(1 << bit)
            for x in range(width):
                strongest[x] = max(strongest[x], cells[x] if used[x] & flag else np.float32(0))
    return response
