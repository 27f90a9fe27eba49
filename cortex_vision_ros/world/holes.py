"""Holes that can hide nothing: small ones and stereo shadows, where the image shows only what is round them.

That is their rim's colours, or the object on their rim. Every other hole stays one, and its space is not seen.
"""

import numpy as np

from cortex_vision_ros.base.compiled import inlined, kernel
from cortex_vision_ros.base.images import Array

WIDEST = 0.025  # metres across, at its rim's depth: the smallest object's size
ARMS_REACH = 1.0  # metres; a hole in a farther background is judged by what it could hide here
SHADOW_SLACK = 3  # cells by which a matcher's shadow is wider than the geometric one
RIM = 4  # cells on each side whose colours a hole may have
COLOUR_SLACK = 20  # grey levels beyond those


@kernel
def fill_holes(
    nearest: Array, farthest: Array, deviation: Array, bgr: Array, labels: Array, focal: float, baseline: float
) -> None:
    """In place. The first three are float32 metres by cell, NaN in a hole; `focal` is cells and `baseline` metres."""
    is_hole = np.isnan(nearest)
    _fill_rows(is_hole, nearest, farthest, deviation, bgr, labels, focal, baseline)
    _fill_rows(np.isnan(nearest).T, nearest.T, farthest.T, deviation.T, bgr.transpose(1, 0, 2), labels.T, focal, 0.0)
    _fill_specks(np.isnan(nearest), nearest, farthest, deviation)


@kernel
def _fill_rows(
    is_hole: Array,
    nearest: Array,
    farthest: Array,
    deviation: Array,
    bgr: Array,
    labels: Array,
    focal: float,
    baseline: float,
) -> None:
    colours = np.empty((2, 3), np.int32)
    for row in range(is_hole.shape[0]):
        last = -1
        for column in range(is_hole.shape[1]):
            if is_hole[row, column]:
                continue
            width = column - last - 1
            if last >= 0 and width > 0:
                left = nearest[row, last]
                right = nearest[row, column]
                # Left of a nearer thing lies background that only the left eye sees.
                shadow = focal * baseline * (1 / right - 1 / left)
                is_shadow = baseline > 0 and shadow > 0.5 and width <= shadow + SHADOW_SLACK
                if min(left, right) > 0 and (is_shadow or width * min(left, right, ARMS_REACH) <= WIDEST * focal):
                    source = last if is_shadow or left < right else column
                    _colour_range(bgr, row, last, -1, colours, True)
                    if not is_shadow:
                        _colour_range(bgr, row, column, 1, colours, False)
                    for hole in range(last + 1, column):
                        is_on_its_object = labels[row, hole] > 0 and labels[row, hole] == labels[row, source]
                        if is_on_its_object or _is_within(bgr, row, hole, colours):
                            nearest[row, hole] = nearest[row, source]
                            farthest[row, hole] = farthest[row, source]
                            deviation[row, hole] = deviation[row, source]
            last = column


@inlined
def _colour_range(bgr: Array, row: int, start: int, step: int, colours: Array, is_first: bool) -> None:
    """Widens the least and greatest of each channel by the cells from `start` on."""
    if is_first:
        colours[0] = 255
        colours[1] = 0
    for offset in range(RIM):
        column = min(max(start + step * offset, 0), bgr.shape[1] - 1)
        for channel in range(3):
            colours[0, channel] = min(colours[0, channel], bgr[row, column, channel])
            colours[1, channel] = max(colours[1, channel], bgr[row, column, channel])


@inlined
def _is_within(bgr: Array, row: int, column: int, colours: Array) -> bool:
    is_within = True
    for channel in range(3):
        is_within &= (
            colours[0, channel] - COLOUR_SLACK <= bgr[row, column, channel] <= colours[1, channel] + COLOUR_SLACK
        )
    return is_within


@kernel
def _fill_specks(is_hole: Array, nearest: Array, farthest: Array, deviation: Array) -> None:
    """One or two cells alone are too small for any thing, whatever their colour. They take the nearest depth."""
    for row in range(1, is_hole.shape[0] - 1):
        for column in range(1, is_hole.shape[1] - 1):
            if not is_hole[row, column]:
                continue
            holes = 0
            least = np.inf
            source = (row, column)
            for v in range(row - 1, row + 2):
                for u in range(column - 1, column + 2):
                    if is_hole[v, u]:
                        holes += 1
                    elif nearest[v, u] < least:
                        least = nearest[v, u]
                        source = (v, u)
            if holes <= 2:
                nearest[row, column] = nearest[source]
                farthest[row, column] = farthest[source]
                deviation[row, column] = deviation[source]
