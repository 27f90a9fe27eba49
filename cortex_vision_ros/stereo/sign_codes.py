"""Sign codes: one bit for whether each of eight Gabor filters (simple cells) responds positively.

The Hamming distance between two codes falls as the responses' correlation rises. Signs do not change with gain or
offset, so the eyes need not be equally bright.
"""

from functools import cache

import numpy as np

from cortex_vision_ros.base import simd
from cortex_vision_ros.base.compiled import inlined, kernel
from cortex_vision_ros.base.images import Array
from cortex_vision_ros.v1.gabor import Gabor

RADIUS = 2  # pixels, of a filter
LANES = 16
THRESHOLD = 1e-3  # grey levels: above rounding noise, so that flat light gives the code 0
ORIENTATIONS = (np.pi / 8, 3 * np.pi / 8)  # each with its mirror image

# The rows of a table of taps: the envelope, then these for each orientation in turn.
ENVELOPE = 0
COS_Y = 1
SIN_Y = 2
COS_X = 3
SIN_X = 4
MEAN = 5
ROWS_PER_ORIENTATION = 5


def cells(sigma: float, wavelength: float) -> list[Gabor]:
    """The four quadrature pairs of a code, in the order of its bits: even, then odd."""
    return [Gabor(sigma, wavelength, sign * angle, RADIUS) for angle in ORIENTATIONS for sign in (1, -1)]


@cache
def _taps(sigma: float, wavelength: float) -> Array:
    """Half of each symmetric filter: its centre tap and the two beside it, in the rows named above."""
    rows = []
    for cell in cells(sigma, wavelength)[::2]:
        along_x, along_y, envelope = cell.taps()
        mean = np.full_like(envelope, (along_x.sum() * along_y.sum()).real)
        rows += [along_y.real, along_y.imag, along_x.real, along_x.imag, mean]
    return np.array([envelope, *rows], np.float32)[:, RADIUS:].copy()


def encode(channel: Array, top: int, sigma: float, wavelength: float, codes: Array) -> None:
    """Fill the uint8 `codes` from row `top` of the HxW uint8 channel on. `sigma` and `wavelength` are pixels.

    The width of `codes` is a multiple of LANES above W. Rows and columns past the image repeat its edge.
    """
    _encode(channel, top, _taps(sigma, wavelength), codes)


@inlined
def _even(source: Array, at: int, step: int, taps: Array, row: int) -> simd.Lanes:
    """A symmetric filter of five taps, `step` elements apart, about the flat index `at`."""
    inner = simd.load(source, at - step, LANES) + simd.load(source, at + step, LANES)
    outer = simd.load(source, at - 2 * step, LANES) + simd.load(source, at + 2 * step, LANES)
    return simd.load(source, at, LANES) * taps[row, 0] + inner * taps[row, 1] + outer * taps[row, 2]


@inlined
def _odd(source: Array, at: int, step: int, taps: Array, row: int) -> simd.Lanes:
    """The same for an antisymmetric filter."""
    inner = simd.load(source, at + step, LANES) - simd.load(source, at - step, LANES)
    outer = simd.load(source, at + 2 * step, LANES) - simd.load(source, at - 2 * step, LANES)
    return inner * taps[row, 1] + outer * taps[row, 2]


@inlined
def _sign_bit(response: simd.Lanes, bit: int) -> simd.Lanes:
    return simd.where(response > THRESHOLD, simd.full(1 << bit, np.int32, LANES), 0)


@inlined
def _mirror_pair(columns: Array, at: int, pitch: int, mean: simd.Lanes, taps: Array, pair: int) -> simd.Lanes:
    """Four bits: an orientation and its mirror image share their four separable products."""
    cos_y = at + (COS_Y + 2 * pair) * pitch
    sin_y = at + (SIN_Y + 2 * pair) * pitch
    first_row = ROWS_PER_ORIENTATION * pair
    cos_cos = _even(columns, cos_y, 1, taps, first_row + COS_X) - mean * taps[first_row + MEAN, 0]
    sin_sin = _odd(columns, sin_y, 1, taps, first_row + SIN_X)
    sin_cos = _odd(columns, cos_y, 1, taps, first_row + SIN_X)
    cos_sin = _even(columns, sin_y, 1, taps, first_row + COS_X)
    turned = _sign_bit(cos_cos - sin_sin, 4 * pair) | _sign_bit(sin_cos + cos_sin, 4 * pair + 1)
    return turned | _sign_bit(cos_cos + sin_sin, 4 * pair + 2) | _sign_bit(sin_cos - cos_sin, 4 * pair + 3)


@kernel
def _encode(channel: Array, top: int, taps: Array, codes: Array) -> None:
    height, width = channel.shape
    rows, code_width = codes.shape
    pitch = code_width + 2 * LANES
    light = np.empty((rows + 2 * RADIUS, pitch), np.float32)
    for y in range(len(light)):
        source = channel[min(max(top + y - RADIUS, 0), height - 1)]
        target = light[y, RADIUS:]
        for x in range(width):
            target[x] = source[x]
        light[y, :RADIUS] = source[0]
        target[width:] = source[-1]
    # One row after filtering down its columns: by the envelope, then by each orientation's cosine and sine.
    columns = np.empty((5, pitch), np.float32)
    for y in range(rows):
        for x in range(0, code_width + LANES, LANES):
            at = (y + RADIUS) * pitch + x
            simd.store(columns, x, _even(light, at, pitch, taps, ENVELOPE))
            for pair in range(2):
                first_row = ROWS_PER_ORIENTATION * pair
                simd.store(columns, (COS_Y + 2 * pair) * pitch + x, _even(light, at, pitch, taps, first_row + COS_Y))
                simd.store(columns, (SIN_Y + 2 * pair) * pitch + x, _odd(light, at, pitch, taps, first_row + SIN_Y))
        for x in range(0, code_width, LANES):
            mean = _even(columns, x + RADIUS, 1, taps, ENVELOPE)
            low = _mirror_pair(columns, x + RADIUS, pitch, mean, taps, 0)
            high = _mirror_pair(columns, x + RADIUS, pitch, mean, taps, 1)
            simd.store(codes, y * code_width + x, simd.convert(low | high, np.uint8))
