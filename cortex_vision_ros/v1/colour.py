"""Colour normalisation and the adaptive filter (Martins 2013, 2.2.1.1 and 2.2.1.2)."""

import cv2
import numpy as np

from cortex_vision_ros.base import simd
from cortex_vision_ros.base.compiled import inlined, kernel
from cortex_vision_ros.base.images import Array, colour

LANES = 16
RADIUS = 3
STRONGEST_CAST = 1.5  # beyond this a channel's excess is the scene's colour, not the light's
STRONGEST_GAIN = 4.0
HALF_CONTRAST = 40  # the step between the flanks that counts as a contrast of a half; eq. 2.5 could divide by zero
SHARPENING = 0.3


def normalised(image: Array) -> Array:
    """3xHxW float lightness and two opponent channels, with the light's colour and strength divided out.

    The grey world assumption (eq. 2.2) sets a gain for each channel. Lightness is kept, as in the thesis, and
    compressed so that shapes in shade have contrast too.
    """
    image = colour(image)
    means = np.array(cv2.mean(image[::4])[:3]) + 1
    gains = np.clip(means.mean() / means, 1 / STRONGEST_CAST, STRONGEST_CAST) * np.clip(
        110 / means.mean(), 1, STRONGEST_GAIN
    )
    response = 255 * (np.outer(gains, np.arange(256)) / 255) ** 0.75
    return _opponents(image, response.astype(np.float32))


@kernel
def _opponents(image: Array, response: Array) -> Array:
    planes = np.empty((3, *image.shape[:2]), np.float32)
    for y in range(image.shape[0]):
        for x in range(image.shape[1]):
            blue, green, red = response[0, image[y, x, 0]], response[1, image[y, x, 1]], response[2, image[y, x, 2]]
            planes[0, y, x] = np.float32(0.45) * (blue + green + red)
            planes[1, y, x] = np.float32(0.9) * (red - green)
            planes[2, y, x] = np.float32(0.5) * (red + green - blue - blue)
    return planes


def adaptive_filter(planes: Array, narrow: float = 0.9, wide: float = 2.0) -> Array:
    """Smooth regions and sharpen the borders between them (eq. 2.3 to 2.7), along rows and then columns."""
    centre, surround = (np.exp(-0.5 * (np.arange(RADIUS + 1) / sigma) ** 2) for sigma in (narrow, wide))
    flank = surround - centre
    taps = np.array([centre / (2 * centre.sum() - 1), flank / flank.sum()], np.float32)
    count, height, width = planes.shape
    padded = np.empty((2, count, height + 2 * RADIUS + 1, width + 2 * RADIUS), np.float32)
    for plane, target in zip(planes, padded[0], strict=True):
        cv2.copyMakeBorder(plane, RADIUS, RADIUS + 1, RADIUS, RADIUS, cv2.BORDER_REPLICATE, target)
    _filter_along(padded[0], 1, taps, padded[1])
    _filter_along(padded[1], padded.shape[3], taps, padded[0])
    return padded[0, :, RADIUS : RADIUS + height, RADIUS : RADIUS + width]


@inlined
def _cells(source: Array, at: int, step: int, taps: Array) -> tuple[simd.Lanes, simd.Lanes, simd.Lanes]:
    """The two off-centre cells and the on-centre one."""
    before = after = simd.full(0, np.float32, LANES)
    centre = simd.load(source, at, LANES) * taps[0, 0]
    for k in range(1, RADIUS + 1):
        behind, ahead = simd.load(source, at - k * step, LANES), simd.load(source, at + k * step, LANES)
        before = before + behind * taps[1, k]
        after = after + ahead * taps[1, k]
        centre = centre + (behind + ahead) * taps[0, k]
    return before, after, centre


@inlined
def _squared(a: simd.Lanes, b: simd.Lanes, c: simd.Lanes) -> simd.Lanes:
    return a * a + b * b + c * c


@kernel
def _filter_along(source: Array, step: int, taps: Array, target: Array) -> None:
    """The three channels choose one flank together, or colours would fringe at borders."""
    size = source[0].size
    for plane in range(3):
        ours, theirs = target[plane].ravel(), source[plane].ravel()
        for at in range(RADIUS * step + LANES):
            ours[at], ours[size - 1 - at] = theirs[at], theirs[size - 1 - at]
    for at in range(RADIUS * step, size - RADIUS * step - LANES, LANES):
        a0, b0, c0 = _cells(source, at, step, taps)
        a1, b1, c1 = _cells(source, size + at, step, taps)
        a2, b2, c2 = _cells(source, 2 * size + at, step, taps)
        difference = simd.square_root(_squared(a0 - b0, a1 - b1, a2 - b2))
        to_before, to_after = _squared(a0 - c0, a1 - c1, a2 - c2), _squared(b0 - c0, b1 - c1, b2 - c2)
        contrast, first = difference / (difference + HALF_CONTRAST) * SHARPENING, to_before < to_after
        simd.store(target, at, c0 + contrast * (simd.where(first, a0, b0) - c0))
        simd.store(target, size + at, c1 + contrast * (simd.where(first, a1, b1) - c1))
        simd.store(target, 2 * size + at, c2 + contrast * (simd.where(first, a2, b2) - c2))
