"""The defaults' quick colour balance and edge-preserving filter. The thesis's own are in `thesis/colour.py`."""

import cv2
import numpy as np

from cortex_vision_ros.base import simd
from cortex_vision_ros.base.compiled import inlined, kernel
from cortex_vision_ros.base.images import Array, colour

LANES = 16
RADIUS = 3  # pixels, of the adaptive filter
CENTRE = 0  # rows of its taps
FLANK = 1
MID_GREY = 110  # the mean level to which a dark image is brightened
GAMMA = 0.75  # the exponent that compresses levels, so that shade has contrast too
MAX_BALANCE_GAIN = 1.5  # beyond this a channel's excess is the scene's colour, not the light's
MAX_BRIGHTENING = 4.0  # a factor; more would amplify a dark image's noise
HALF_CONTRAST = 40  # levels between the flanks that count as a contrast of 0.5; eq. 2.5 could divide by zero
SHARPENING = 0.3  # the share of the way to its nearer flank that a pixel moves, at full contrast


def normalised(image: Array) -> Array:
    """3xHxW float32 lightness and two opponent channels, with the light's colour and strength divided out.

    The grey world assumption (eq. 2.2) sets a gain for each channel. Lightness is kept, as in the thesis.
    """
    image = colour(image)
    means = np.array(cv2.mean(image[::4])[:3]) + 1
    balance = np.clip(means.mean() / means, 1 / MAX_BALANCE_GAIN, MAX_BALANCE_GAIN)
    brightening = np.clip(MID_GREY / means.mean(), 1, MAX_BRIGHTENING)
    response = 255 * (np.outer(balance * brightening, np.arange(256)) / 255) ** GAMMA
    return _opponents(image, response.astype(np.float32))


@kernel
def _opponents(image: Array, response: Array) -> Array:
    """`response` is 3x256: each BGR channel's response to each level."""
    planes = np.empty((3, *image.shape[:2]), np.float32)
    for y in range(image.shape[0]):
        for x in range(image.shape[1]):
            blue = response[0, image[y, x, 0]]
            green = response[1, image[y, x, 1]]
            red = response[2, image[y, x, 2]]
            planes[0, y, x] = np.float32(0.45) * (blue + green + red)
            planes[1, y, x] = np.float32(0.9) * (red - green)
            planes[2, y, x] = np.float32(0.5) * (red + green - blue - blue)
    return planes


def adaptive_filter(planes: Array, narrow: float = 0.9, wide: float = 2.0) -> Array:
    """Smooth regions and sharpen the borders between them (eq. 2.3 to 2.7), along rows and then columns.

    `planes` and the result are 3xHxW float32. `narrow` and `wide` are the Gaussians' deviations in pixels.
    """
    distances = np.arange(RADIUS + 1)
    centre = np.exp(-0.5 * (distances / narrow) ** 2)
    flank = np.exp(-0.5 * (distances / wide) ** 2) - centre
    taps = np.array([centre / (2 * centre.sum() - 1), flank / flank.sum()], np.float32)

    count, height, width = planes.shape
    pitch = width + 2 * RADIUS
    padded, scratch = np.empty((2, count, height + 2 * RADIUS + 1, pitch), np.float32)
    for plane, target in zip(planes, padded, strict=True):
        cv2.copyMakeBorder(plane, RADIUS, RADIUS + 1, RADIUS, RADIUS, cv2.BORDER_REPLICATE, target)
    _filter_along(padded, 1, taps, scratch)
    _filter_along(scratch, pitch, taps, padded)
    return padded[:, RADIUS : RADIUS + height, RADIUS : RADIUS + width]


@inlined
def _cells(source: Array, at: int, step: int, taps: Array) -> tuple[simd.Lanes, simd.Lanes, simd.Lanes]:
    """The off-centre cells before and after a place, and the on-centre one."""
    before = simd.full(0, np.float32, LANES)
    after = simd.full(0, np.float32, LANES)
    centre = simd.load(source, at, LANES) * taps[CENTRE, 0]
    for distance in range(1, RADIUS + 1):
        behind = simd.load(source, at - distance * step, LANES)
        ahead = simd.load(source, at + distance * step, LANES)
        before = before + behind * taps[FLANK, distance]
        after = after + ahead * taps[FLANK, distance]
        centre = centre + (behind + ahead) * taps[CENTRE, distance]
    return before, after, centre


@inlined
def _squared_length(light: simd.Lanes, red: simd.Lanes, yellow: simd.Lanes) -> simd.Lanes:
    return light * light + red * red + yellow * yellow


@kernel
def _filter_along(source: Array, step: int, taps: Array, target: Array) -> None:
    """Between elements `step` apart. The three channels choose one flank together, or colours would fringe."""
    size = source[0].size
    for plane in range(3):  # the ends that the filter cannot reach are copied
        filtered = target[plane].ravel()
        original = source[plane].ravel()
        for at in range(RADIUS * step + LANES):
            filtered[at] = original[at]
            filtered[size - 1 - at] = original[size - 1 - at]

    for at in range(RADIUS * step, size - RADIUS * step - LANES, LANES):
        light_before, light_after, light = _cells(source, at, step, taps)
        red_before, red_after, red = _cells(source, size + at, step, taps)
        yellow_before, yellow_after, yellow = _cells(source, 2 * size + at, step, taps)

        across = _squared_length(light_before - light_after, red_before - red_after, yellow_before - yellow_after)
        difference = simd.square_root(across)
        pull = difference / (difference + HALF_CONTRAST) * SHARPENING
        to_before = _squared_length(light_before - light, red_before - red, yellow_before - yellow)
        to_after = _squared_length(light_after - light, red_after - red, yellow_after - yellow)
        like_before = to_before < to_after

        light_flank = simd.where(like_before, light_before, light_after)
        red_flank = simd.where(like_before, red_before, red_after)
        yellow_flank = simd.where(like_before, yellow_before, yellow_after)
        simd.store(target, at, light + pull * (light_flank - light))
        simd.store(target, size + at, red + pull * (red_flank - red))
        simd.store(target, 2 * size + at, yellow + pull * (yellow_flank - yellow))
