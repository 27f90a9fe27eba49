"""Spike codes: one bit for whether each of eight simple cells fires.

The energy model's binocular correlation, on signs alone, is the Hamming distance between two codes. Signs do
not change with gain or offset, so the eyes need not be equally bright.
"""

from functools import cache

import numpy as np

from cortex_vision_ros.base import simd
from cortex_vision_ros.base.compiled import inlined, kernel
from cortex_vision_ros.base.images import Array
from cortex_vision_ros.v1.gabor import Gabor

RADIUS = 2
LANES = 16
THRESHOLD = 1e-3  # above rounding noise, so that flat light gives the code 0
ORIENTATIONS = (np.pi / 8, 3 * np.pi / 8)  # each with its mirror image


def cells(sigma: float, wavelength: float) -> list[Gabor]:
    """The four quadrature pairs of a code, in the order of its bits: even, then odd."""
    return [Gabor(sigma, wavelength, sign * angle, RADIUS) for angle in ORIENTATIONS for sign in (1, -1)]


@cache
def _taps(sigma: float, wavelength: float) -> Array:
    """Half of each symmetric filter: the Gaussian, then for each orientation y cos, y sin, x cos, x sin, mean."""
    rows = []
    for cell in cells(sigma, wavelength)[::2]:
        along_x, along_y, envelope = cell.taps()
        mean = np.full_like(envelope, (along_x.sum() * along_y.sum()).real)
        rows += [along_y.real, along_y.imag, along_x.real, along_x.imag, mean]
    return np.array([envelope, *rows], np.float32)[:, RADIUS:].copy()


def encode(channel: Array, top: int, sigma: float, wavelength: float, codes: Array) -> None:
    """Fill `codes` from row `top` of the channel on. Rows and columns past the image repeat its edge."""
    _encode(channel, top, _taps(sigma, wavelength), codes)


@inlined
def _even(source: Array, at: int, near: int, far: int, taps: Array, row: int) -> simd.Lanes:
    inner = simd.load(source, at - near, LANES) + simd.load(source, at + near, LANES)
    outer = simd.load(source, at - far, LANES) + simd.load(source, at + far, LANES)
    return simd.load(source, at, LANES) * taps[row, 0] + inner * taps[row, 1] + outer * taps[row, 2]


@inlined
def _odd(source: Array, at: int, near: int, far: int, taps: Array, row: int) -> simd.Lanes:
    inner = simd.load(source, at + near, LANES) - simd.load(source, at - near, LANES)
    outer = simd.load(source, at + far, LANES) - simd.load(source, at - far, LANES)
    return inner * taps[row, 1] + outer * taps[row, 2]


@inlined
def _fires(response: simd.Lanes, bit: int) -> simd.Lanes:
    return simd.where(response > THRESHOLD, simd.full(1 << bit, np.int32, LANES), 0)


@inlined
def _mirror_pair(columns: Array, at: int, pitch: int, mean: simd.Lanes, taps: Array, pair: int) -> simd.Lanes:
    """Four bits: an orientation and its mirror image share their four separable products."""
    cos_y, sin_y, row = at + (1 + 2 * pair) * pitch, at + (2 + 2 * pair) * pitch, 3 + 5 * pair
    cos_cos = _even(columns, cos_y, 1, 2, taps, row) - mean * taps[row + 2, 0]
    sin_sin = _odd(columns, sin_y, 1, 2, taps, row + 1)
    sin_cos = _odd(columns, cos_y, 1, 2, taps, row + 1)
    cos_sin = _even(columns, sin_y, 1, 2, taps, row)
    turned = _fires(cos_cos - sin_sin, 4 * pair) | _fires(sin_cos + cos_sin, 4 * pair + 1)
    return turned | _fires(cos_cos + sin_sin, 4 * pair + 2) | _fires(sin_cos - cos_sin, 4 * pair + 3)


@kernel
def _encode(channel: Array, top: int, taps: Array, codes: Array) -> None:
    height, width = channel.shape
    rows, code_width = codes.shape
    pitch = code_width + 2 * LANES
    light = np.empty((rows + 2 * RADIUS, pitch), np.float32)
    for y in range(len(light)):
        source, target = channel[min(max(top + y - RADIUS, 0), height - 1)], light[y, RADIUS:]
        for x in range(width):
            target[x] = source[x]
        light[y, :RADIUS] = source[0]
        target[width:] = source[-1]
    columns = np.empty((5, pitch), np.float32)
    for y in range(rows):
        for x in range(0, code_width + LANES, LANES):
            at = (y + RADIUS) * pitch + x
            simd.store(columns, x, _even(light, at, pitch, 2 * pitch, taps, 0))
            for pair in range(2):
                simd.store(columns, (1 + 2 * pair) * pitch + x, _even(light, at, pitch, 2 * pitch, taps, 1 + 5 * pair))
                simd.store(columns, (2 + 2 * pair) * pitch + x, _odd(light, at, pitch, 2 * pitch, taps, 2 + 5 * pair))
        for x in range(0, code_width, LANES):
            mean = _even(columns, x + RADIUS, 1, 2, taps, 0)
            low = _mirror_pair(columns, x + RADIUS, pitch, mean, taps, 0)
            high = _mirror_pair(columns, x + RADIUS, pitch, mean, taps, 1)
            simd.store(codes, y * code_width + x, simd.convert(low | high, np.uint8))
