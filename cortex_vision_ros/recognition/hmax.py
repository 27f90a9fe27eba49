"""The S1 to C2 layers of a feature hierarchy (Mutch and Lowe, 2008), with oriented or circular Gabor filters."""

import itertools
from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np

from cortex_vision_ros.base import simd
from cortex_vision_ros.base.compiled import kernel
from cortex_vision_ros.base.images import Array, grey

SIGMA, WAVELENGTH, ASPECT, RADIUS = 4.5, 5.6, 0.3, 5
ORIENTATIONS = 12
SCALES, SCALE_STEP = 8, 2**0.25
POOL = 5  # C1 cells are this far apart and twice this wide
LANES = 8


@dataclass(frozen=True, eq=False)
class Pyramid:
    """C1: for each scale a map of orientations x rows x columns, flat, one after another."""

    cells: Array
    layout: Array  # for each scale: its start, rows and columns

    def level(self, scale: int) -> Array:
        start, rows, columns = self.layout[scale]
        stop = self.layout[scale + 1, 0] if scale + 1 < len(self.layout) else len(self.cells) - LANES
        return self.cells[start:stop].reshape(-1, rows, columns)


@cache
def _filters(circular: bool) -> list[Array]:
    y, x = np.mgrid[-RADIUS : RADIUS + 1, -RADIUS : RADIUS + 1]
    turns = np.pi * np.arange(ORIENTATIONS) / ORIENTATIONS
    axes = (
        [(np.hypot(x, y), 0)]
        if circular
        else [(x * np.cos(t) + y * np.sin(t), y * np.cos(t) - x * np.sin(t)) for t in turns]
    )
    disc, filters = np.hypot(x, y) <= RADIUS + 0.5, []
    for across, along in axes:
        field = np.exp(-(across**2 + (ASPECT * along) ** 2) / (2 * SIGMA**2)) * np.cos(2 * np.pi * across / WAVELENGTH)
        field = (field - field[disc].mean()) * disc
        filters.append((field / np.linalg.norm(field)).astype(np.float32))
    return filters


def s1(light: Array, circular: bool = False) -> Array:
    """Each filter's answer, over the local contrast."""
    mean, square = (cv2.blur(plane, (2 * RADIUS + 1,) * 2) for plane in (light, light * light))
    contrast = (2 * RADIUS + 1) * np.sqrt(np.maximum(square - mean * mean, 0) + 200)
    return np.abs([cv2.filter2D(light, -1, field) for field in _filters(circular)]) / contrast


def scaled_light(image: Array, short_side: int) -> Array:
    scale = short_side / min(image.shape[:2])
    size = [min(round(side * scale), 3 * short_side) for side in image.shape[1::-1]]
    return cv2.resize(grey(image), size, interpolation=cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC).astype(
        np.float32
    )


def c1(light: Array, circular: bool, inhibition: float) -> Pyramid:
    """The maximum over place and over two scales, with the weaker orientations at each place inhibited."""
    levels = [
        cv2.resize(light, None, fx=SCALE_STEP**-k, fy=SCALE_STEP**-k, interpolation=cv2.INTER_AREA)
        for k in range(SCALES + 1)
    ]
    simple = [_inhibited(s1(level, circular), inhibition) for level in levels]
    pooled = []
    for fine, coarse in itertools.pairwise(simple):
        rows, columns = (side // POOL - 1 for side in fine.shape[1:])
        pooled.append(_inhibited(np.maximum(_pool(fine, rows, columns), _pool(coarse, rows, columns)), inhibition))
    starts = np.cumsum([0] + [level.size for level in pooled[:-1]])
    layout = np.array([(start, *level.shape[1:]) for start, level in zip(starts, pooled, strict=True)])
    return Pyramid(np.concatenate([*(level.ravel() for level in pooled), np.zeros(LANES, np.float32)]), layout)


def _inhibited(cells: Array, share: float) -> Array:
    low, high = cells.min(axis=0), cells.max(axis=0)
    return cells * (cells >= low + np.float32(share) * (high - low)) if share else cells


@kernel
def _pool(cells: Array, rows: int, columns: int) -> Array:
    count, height, width = cells.shape
    pooled, strip = np.zeros((count, rows, columns), np.float32), np.empty(width, np.float32)
    for k in range(count):
        for row in range(rows):
            strip[:] = 0
            for line in cells[k, row * height // (rows + 1) : (row + 2) * height // (rows + 1)]:
                for x in range(width):
                    strip[x] = max(strip[x], line[x])
            for column in range(columns):
                for x in range(column * width // (columns + 1), (column + 2) * width // (columns + 1)):
                    pooled[k, row, column] = max(pooled[k, row, column], strip[x])
    return pooled


@kernel
def c2(
    cells: Array, layout: Array, places: Array, starts: Array, orientations: Array, values: Array, roam: float
) -> Array:
    """Each patch's best match, sought within `roam` of the image's size and one scale of where it was learnt.

    A patch is its place (scale, side, y and x as shares of the image) and, for each of its cells, the strongest
    orientation and its value. A `roam` of 1 searches every place and scale.
    """
    answers, lanes = np.zeros(len(places), np.float32), np.arange(LANES).astype(np.int32)
    for n in range(len(places)):
        scale, side, least = int(places[n, 0]), int(places[n, 1]), np.float32(np.inf)
        for level in range(
            0 if roam >= 1 else max(scale - 1, 0), len(layout) if roam >= 1 else min(scale + 2, len(layout))
        ):
            start, rows, columns = layout[level]
            if min(rows, columns) < side:
                continue
            top, bottom = _span(places[n, 2], roam, rows, side)
            left, right = _span(places[n, 3], roam, columns, side)
            for y in range(top, bottom + 1):
                for x in range(left, right + 1, LANES):
                    distance, k = simd.full(0, np.float32, LANES), np.uint64(starts[n])
                    for v in range(side):
                        for at in range(start + (y + v) * columns + x, start + (y + v) * columns + x + side):
                            step = simd.load(cells, at + orientations[k] * rows * columns, LANES) - values[k]
                            distance, k = distance + step * step, k + np.uint64(1)
                    for lane in lanes[: right + 1 - x]:
                        least = min(least, simd.lane(distance, lane))
        answers[n] = np.exp(-least / (2 * (side / 4) ** 2))
    return answers


@kernel
def _span(middle: float, roam: float, size: int, side: int) -> tuple[int, int]:
    first, last = round((middle - roam) * size - side / 2), round((middle + roam) * size - side / 2)
    return min(max(first, 0), size - side), min(max(last, 0), size - side)
