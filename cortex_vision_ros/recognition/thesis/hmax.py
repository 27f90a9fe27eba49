"""The S1 to C2 layers of a feature hierarchy (Mutch and Lowe, 2008), with oriented or circular Gabor filters."""

import itertools
from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np

from cortex_vision_ros.base import simd
from cortex_vision_ros.base.compiled import inlined, kernel
from cortex_vision_ros.base.images import Array, grey, size_of

# The Gabor filters, in pixels.
SIGMA = 4.5
WAVELENGTH = 5.6
RADIUS = 5
ASPECT = 0.3  # the envelope's width over its length
ORIENTATIONS = 12  # 15 degrees apart

SCALES = 8  # levels of the image pyramid
SCALE_STEP = 2**0.25  # the ratio of one level's side to the next's
POOL = 5  # C1 cells are this many pixels apart, and twice this wide
LANES = 64  # several registers, whose sums do not wait for each other


@dataclass(frozen=True, eq=False)
class Pyramid:
    """C1: for each scale a map of orientations x rows x columns."""

    cells: Array  # float32: the maps flat, one after another, then LANES zeros for vector loads to run into
    layout: Array  # a row for each scale: its start in `cells`, its rows and its columns

    def level(self, scale: int) -> Array:
        start, rows, columns = self.layout[scale]
        if scale + 1 < len(self.layout):
            stop, _, _ = self.layout[scale + 1]
        else:
            stop = len(self.cells) - LANES
        return self.cells[start:stop].reshape(-1, rows, columns)

    def scales_that_hold(self, side: int) -> Array:
        _, rows, columns = self.layout.T
        return np.flatnonzero(np.minimum(rows, columns) >= side)


@cache
def _filters(circular: bool) -> list[Array]:
    y, x = np.mgrid[-RADIUS : RADIUS + 1, -RADIUS : RADIUS + 1]
    radius = np.hypot(x, y)
    disc = radius <= RADIUS + 0.5

    def gabor(across: Array, along: Array, phase: float = 0) -> Array:
        envelope = np.exp(-(across**2 + (ASPECT * along) ** 2) / (2 * SIGMA**2))
        field = envelope * np.cos(2 * np.pi * across / WAVELENGTH - phase)
        field = np.where(disc, field - field[disc].mean(), 0)
        return (field / np.linalg.norm(field)).astype(np.float32)

    if circular:  # the real and imaginary parts of the paper's eq. 1
        return [gabor(radius, np.zeros_like(radius), phase) for phase in (0, np.pi / 2)]
    angles = np.pi * np.arange(ORIENTATIONS) / ORIENTATIONS
    return [gabor(x * np.cos(angle) + y * np.sin(angle), y * np.cos(angle) - x * np.sin(angle)) for angle in angles]


def filtered(light: Array, circular: bool = False) -> Array:
    """The size of each filter's answer to HxW float32 grey levels: filters x H x W."""
    answers = [cv2.filter2D(light, -1, field) for field in _filters(circular)]
    return np.hypot(*answers)[None] if circular else np.abs(answers)


def s1(light: Array, circular: bool = False) -> Array:
    """Each filter's answer to HxW float32 grey levels, over the local contrast: filters x H x W."""
    side = 2 * RADIUS + 1
    mean = cv2.blur(light, (side, side))
    variance = np.maximum(cv2.blur(light * light, (side, side)) - mean * mean, 0)
    contrast = side * np.sqrt(variance + 200)
    return filtered(light, circular) / contrast


def scaled_light(image: Array, short_side: int) -> Array:
    """Float32 grey levels with this shorter side in pixels, and the longer squeezed to at most three times that."""
    scale = short_side / min(image.shape[:2])
    size = [min(round(side * scale), 3 * short_side) for side in size_of(image)]
    interpolation = cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC
    return cv2.resize(grey(image), size, interpolation=interpolation).astype(np.float32)


def c1(light: Array, circular: bool, inhibition: float) -> Pyramid:
    """The maximum over place and over two scales, with the weaker orientations at each place inhibited."""
    simple = []
    for scale in range(SCALES + 1):
        zoom = SCALE_STEP**-scale
        level = cv2.resize(light, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)
        simple.append(_inhibited(s1(level, circular), inhibition))

    maps = []
    layout = []
    start = 0
    for fine, coarse in itertools.pairwise(simple):
        _, height, width = fine.shape
        rows = height // POOL - 1
        columns = width // POOL - 1
        pooled = np.maximum(_pool(fine, rows, columns), _pool(coarse, rows, columns))
        maps.append(_inhibited(pooled, inhibition).ravel())
        layout.append((start, rows, columns))
        start += pooled.size
    return Pyramid(np.concatenate([*maps, np.zeros(LANES, np.float32)]), np.array(layout))


def _inhibited(cells: Array, share: float) -> Array:
    """Silences the orientations in the lowest `share` of each place's range."""
    if not share:
        return cells
    low = cells.min(axis=0)
    high = cells.max(axis=0)
    survives = cells >= low + np.float32(share) * (high - low)
    return cells * survives


@kernel
def _pool(cells: Array, rows: int, columns: int) -> Array:
    """The maximum in each of rows x columns windows, which overlap by half."""
    orientations, height, width = cells.shape
    pooled = np.zeros((orientations, rows, columns), np.float32)
    strip = np.empty(width, np.float32)
    for orientation in range(orientations):
        for row in range(rows):
            top = row * height // (rows + 1)
            bottom = (row + 2) * height // (rows + 1)
            strip[:] = 0
            for line in cells[orientation, top:bottom]:
                for x in range(width):
                    strip[x] = max(strip[x], line[x])
            for column in range(columns):
                left = column * width // (columns + 1)
                right = (column + 2) * width // (columns + 1)
                for x in range(left, right):
                    pooled[orientation, row, column] = max(pooled[orientation, row, column], strip[x])
    return pooled


@kernel
def c2(
    cells: Array, layout: Array, places: Array, starts: Array, orientations: Array, values: Array, roam: float
) -> Array:
    """Each patch's best match, 0 to 1, within `roam` of the image's size and one scale of where it was learnt.

    `cells` and `layout` are a Pyramid's. Each row of `places` is a patch's scale, its side, and its middle's y and x
    as shares of the image. From its entry of `starts` on, `orientations` and `values` hold the strongest orientation
    of each of its cells, and that one's value. A `roam` of 1 searches every place and scale.
    """
    least = np.full(len(places), np.inf, np.float32)
    for scale in range(len(layout)):  # outermost, so that one map stays in the cache
        start, rows, columns = layout[scale]
        column_of = (np.arange(rows * columns + LANES) % columns).astype(np.float32)
        for patch in range(len(places)):
            learnt_scale, learnt_side, middle_y, middle_x = places[patch]
            side = int(learnt_side)
            if min(rows, columns) < side or (roam < 1 and abs(scale - learnt_scale) > 1):
                continue
            top, bottom = _span(middle_y, roam, rows, side)
            left, right = _span(middle_x, roam, columns, side)
            last = bottom * columns + right
            # A lane for each of the next places in reading order. Those beside the search start infinitely far.
            for place in range(top * columns + left, last + 1, LANES):
                column = simd.load(column_of, place, LANES)
                distances = simd.where(column < left, np.inf, simd.full(0, np.float32, LANES))
                distances = simd.where(column > right, np.inf, distances)
                cell = np.uint64(starts[patch])  # unsigned, so that indexing checks for no negative
                for row in range(side):
                    row_start = start + place + row * columns
                    for at in range(row_start, row_start + side):
                        seen = simd.load(cells, at + orientations[cell] * rows * columns, LANES)
                        difference = seen - values[cell]
                        distances = distances + difference * difference
                        cell += np.uint64(1)
                if _any_under(distances, least[patch]):
                    for lane in range(min(LANES, last + 1 - place)):
                        least[patch] = min(least[patch], simd.lane(distances, np.int32(lane)))
    sides = places[:, 1]
    return np.exp(-least / (2 * (sides / 4) ** 2)).astype(np.float32)


@inlined
def _any_under(values: simd.Lanes, limit: float) -> bool:
    return bool(simd.least(simd.where(values < limit, 0, simd.full(1, np.uint8, LANES))) == 0)


@kernel
def _span(middle: float, roam: float, size: int, side: int) -> tuple[int, int]:
    """The first and last cell, along one axis, at which a patch may begin."""
    first = round((middle - roam) * size - side / 2)
    last = round((middle + roam) * size - side / 2)
    return min(max(first, 0), size - side), min(max(last, 0), size - side)
