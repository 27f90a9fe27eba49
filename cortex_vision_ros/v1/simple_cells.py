"""A whole bank of simple cells at once. Mirror orientations share their separable passes."""

from functools import cache

import cv2
import numpy as np

from cortex_vision_ros.base import simd
from cortex_vision_ros.base.compiled import kernel
from cortex_vision_ros.base.images import Array
from cortex_vision_ros.v1.gabor import bank

ORIENTATIONS = 8
GROUPS = ((0,), (1, 7), (2, 6), (3, 5), (4,))  # the orientations, each with its mirror image
LANES = 32
CACHE_LINE = 64  # bytes
EVEN = 0  # the phases, along the second axis of a bank's responses
ODD = 1


@cache
def _taps(sigma: float, wavelength: float) -> list[tuple[Array, ...]]:
    return [tuple(taps.astype(np.complex64) for taps in cell.taps()) for cell in bank(sigma, wavelength, ORIENTATIONS)]


class Bank:
    """The cells of `gabor.bank` on one HxW channel, which is at least LANES wide."""

    def __init__(self, image: Array, sigma: float, wavelength: float) -> None:
        self._taps = _taps(sigma, wavelength)
        _, _, envelope = self._taps[0]
        radius = len(envelope) // 2
        height, width = image.shape
        pitch = -(-width // LANES) * LANES
        self._padded = cv2.copyMakeBorder(image, radius, radius, radius, radius + pitch - width, cv2.BORDER_REFLECT_101)
        self._rows = aligned_zeros(2 * len(self._padded) * pitch).reshape(2, -1, pitch)
        self._mean_light = np.empty((2, height, width), np.float32)
        self._spare = np.zeros_like(self._mean_light)
        _along_rows(self._padded, envelope, self._rows)
        _along_columns(self._rows, envelope, self._spare, np.float32(0), self._mean_light, self._mean_light)

    def respond(self, index: int, cell: Array, mirrored: Array | None = None) -> None:
        """Write one orientation's even and odd responses to 2xHxW float32, and those of its mirror image."""
        along_x, along_y, _ = self._taps[index]
        leak = np.float32((along_x.sum() * along_y.sum()).real)
        _along_rows(self._padded, along_x, self._rows)
        _along_columns(self._rows, along_y, self._mean_light, leak, cell, self._spare if mirrored is None else mirrored)


def bank_responses(image: Array, sigma: float, wavelength: float, out: Array | None = None) -> Array:
    """8x2xHxW float32: each cell's response to one HxW float32 channel. `out` may be an earlier result, to reuse."""
    width = image.shape[1]
    if width < LANES:
        widened = cv2.copyMakeBorder(
            image, 0, 0, 0, LANES + len(_taps(sigma, wavelength)[0][0]), cv2.BORDER_REFLECT_101
        )
        return np.ascontiguousarray(bank_responses(widened, sigma, wavelength)[..., :width])
    responses = np.empty((ORIENTATIONS, 2, *image.shape), np.float32) if out is None else out
    cells = Bank(image, sigma, wavelength)
    for group in GROUPS:
        cells.respond(group[0], *(responses[index] for index in group))
    return responses


@kernel
def aligned_zeros(size: int) -> Array:
    """Float32 that starts on a cache line, so that no vector is loaded from two."""
    spare = np.zeros(size + CACHE_LINE // 4, np.float32)
    start = -np.int64(spare.ctypes.data) % CACHE_LINE // 4
    return spare[start : start + size]


@kernel
def energies(responses: Array) -> Array:
    """NxHxW: even squared plus odd squared. Its root is the complex cell's response."""
    cells, _, height, width = responses.shape
    result = np.empty((cells, height, width), np.float32)
    for cell in range(cells):
        even = responses[cell, EVEN].ravel()
        odd = responses[cell, ODD].ravel()
        energy = result[cell].ravel()
        for at in range(len(energy)):
            energy[at] = even[at] * even[at] + odd[at] * odd[at]
    return result


@kernel
def _along_rows(padded: Array, taps: Array, rows: Array) -> None:
    _, height, width = rows.shape
    for y in range(height):
        for x in range(0, width, LANES):
            cosine = simd.full(0, np.float32, LANES)
            sine = simd.full(0, np.float32, LANES)
            for k in range(len(taps)):
                light = simd.load(padded, y * padded.shape[1] + x + k, LANES)
                cosine = cosine + light * taps[k].real
                sine = sine + light * taps[k].imag
            simd.store(rows, y * width + x, cosine)
            simd.store(rows, (height + y) * width + x, sine)


@kernel
def _along_columns(rows: Array, taps: Array, mean_light: Array, leak: np.float32, cell: Array, mirrored: Array) -> None:
    """`leak` is the share of the mean light that an even cell would pass."""
    _, height, width = cell.shape
    sines = rows[0].size
    pitch = rows.shape[2]
    radius = len(taps) // 2
    for y in range(height):
        for start in range(0, width, LANES):
            x = min(start, width - LANES)
            at = y * width + x
            middle = (y + radius) * pitch + x
            cos_cos = simd.load(rows, middle, LANES) * taps[radius].real - simd.load(mean_light, at, LANES) * leak
            cos_sin = simd.full(0, np.float32, LANES)
            sin_cos = simd.load(rows, sines + middle, LANES) * taps[radius].real
            sin_sin = simd.full(0, np.float32, LANES)
            for k in range(1, radius + 1):
                tap = taps[np.uint64(radius + k)]
                cosine_above = simd.load(rows, middle - k * pitch, LANES)
                cosine_below = simd.load(rows, middle + k * pitch, LANES)
                sine_above = simd.load(rows, sines + middle - k * pitch, LANES)
                sine_below = simd.load(rows, sines + middle + k * pitch, LANES)
                cos_cos = cos_cos + (cosine_below + cosine_above) * tap.real
                cos_sin = cos_sin + (cosine_below - cosine_above) * tap.imag
                sin_cos = sin_cos + (sine_below + sine_above) * tap.real
                sin_sin = sin_sin + (sine_below - sine_above) * tap.imag
            simd.store(cell, at, cos_cos - sin_sin)
            simd.store(cell, height * width + at, cos_sin + sin_cos)
            simd.store(mirrored, at, cos_cos + sin_sin)
            simd.store(mirrored, height * width + at, cos_sin - sin_cos)
