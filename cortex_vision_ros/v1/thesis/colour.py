"""Light source normalisation and the adaptive filter (Martins 2013, 2.2.1.1, 2.2.1.2 and 3.2)."""

import cv2
import numpy as np

from cortex_vision_ros.base import simd
from cortex_vision_ros.base.compiled import kernel
from cortex_vision_ros.base.images import Array, colour

ITERATIONS = 5  # of eq. 2.1 and 2.2 in turn
DARK_LEVEL = 8  # grey levels added to each channel, or eq. 2.1 would turn the noise in black into strong colours
MID_GREY = 0.5  # each channel's mean after eq. 2.2, on a scale of 0 to 1
WIDE = 7.0  # the filter's sigmas in pixels
NARROW = 3.0
FINE_SIGMAS = (WIDE / 3, NARROW / 3)  # for outlines, whose corners the wider fields round off
LANES = 32


def normalised_lab(image: Array) -> Array:
    """3xHxW float32: the image's own L, 0 to 100, and the a and b that are left by eq. 2.1 and 2.2 taken in turn."""
    levels = colour(image).astype(np.float32)
    corrected = levels + DARK_LEVEL
    for _ in range(ITERATIONS):
        corrected /= cv2.transform(corrected, np.ones((3, 3), np.float32))
        corrected = cv2.transform(corrected, np.diag(MID_GREY / np.array(cv2.mean(corrected)[:3])))
    lab = cv2.cvtColor(np.minimum(corrected, 1), cv2.COLOR_BGR2Lab)
    lab[..., 0] = cv2.cvtColor(levels / 255, cv2.COLOR_BGR2Lab)[..., 0]
    return np.ascontiguousarray(lab.transpose(2, 0, 1))


def adaptive_filter(plane: Array, wide: float = WIDE, narrow: float = NARROW) -> Array:
    """Eq. 2.3 to 2.7 on an HxW float32 plane: along rows, then columns. Eq. 2.5's contrast is held to 1."""
    radius = int(np.ceil(2.5 * wide))
    distances = np.arange(radius + 1)
    centre = np.exp(-0.5 * (distances / narrow) ** 2)
    flank = np.exp(-0.5 * (distances / wide) ** 2) - centre
    centre = (centre / (2 * centre.sum() - 1)).astype(np.float32)
    flank = (flank / flank.sum()).astype(np.float32)

    height, width = plane.shape
    pitch = max(width, LANES)
    padded = cv2.copyMakeBorder(plane, 0, 0, radius, radius + pitch - width, cv2.BORDER_REPLICATE)
    filtered = np.empty((height, pitch), np.float32)
    _filter_along(padded, 1, centre, flank, filtered)
    padded = cv2.copyMakeBorder(filtered, radius, radius, 0, 0, cv2.BORDER_REPLICATE)
    _filter_along(padded, pitch, centre, flank, filtered)
    return filtered[:, :width]


@kernel
def _filter_along(padded: Array, step: int, centre: Array, flank: Array, filtered: Array) -> None:
    height, width = filtered.shape
    for y in range(height):
        for start in range(0, width, LANES):
            x = min(start, width - LANES)
            at = y * padded.shape[1] + x + (len(centre) - 1) * step
            before = simd.full(0, np.float32, LANES)
            after = simd.full(0, np.float32, LANES)
            middle = simd.load(padded, at, LANES) * centre[0]
            for distance in range(1, len(centre)):
                behind = simd.load(padded, at - distance * step, LANES)
                ahead = simd.load(padded, at + distance * step, LANES)
                before = before + behind * flank[distance]
                after = after + ahead * flank[distance]
                middle = middle + (behind + ahead) * centre[distance]
            difference = before - after
            total = before + after
            contrast = simd.minimum(simd.square_root(difference * difference / (total * total + 1e-9)), 1)
            to_before = before - middle
            to_after = after - middle
            to_nearer = simd.where(to_before * to_before < to_after * to_after, to_before, to_after)
            simd.store(filtered, y * width + x, middle + contrast * to_nearer)


def opposed_cells(plane: Array, distance: int) -> list[Array]:
    """Four HxW maps: the differences between the opposite gating cells, `distance` pixels along x and y."""
    height, width = plane.shape
    padded = cv2.copyMakeBorder(plane, distance, distance, distance, distance, cv2.BORDER_REPLICATE)

    def at(dx: int, dy: int) -> Array:
        return padded[distance * (1 + dy) :, distance * (1 + dx) :][:height, :width]

    return [at(dx, dy) - at(-dx, -dy) for dx, dy in ((1, 0), (1, 1), (0, 1), (-1, 1))]


def euclidean_conspicuity(planes: Array | list[Array]) -> Array:
    """Eq. 2.8 and 5.2, over HxW float32 planes, with the gating cells one pixel away."""
    squares = np.sum([np.square(opposed_cells(plane, 1)) for plane in planes], axis=0)
    return np.asarray(np.sqrt(squares.max(axis=0)))


def edge_conspicuity(image: Array) -> Array:
    """Section 5.3.3: HxW float32 conspicuity of the filtered image in CIE Luv, and 0 under a tenth of its greatest."""
    luv = cv2.cvtColor(colour(image).astype(np.float32) / 255, cv2.COLOR_BGR2Luv)
    strength = euclidean_conspicuity([adaptive_filter(plane, *FINE_SIGMAS) for plane in cv2.split(luv)])
    strength[strength <= 0.1 * strength.max()] = 0
    return strength


def local_maxima(strength: Array) -> Array:
    """Eq. 2.9 and 5.3: HxW bool, where a cell is above both its neighbours along any of the four axes."""
    peaks = np.zeros(strength.shape, bool)
    middle = strength[1:-1, 1:-1]
    peaks[1:-1, 1:-1] = (
        (middle > np.maximum(strength[1:-1, :-2], strength[1:-1, 2:]))
        | (middle > np.maximum(strength[:-2, 1:-1], strength[2:, 1:-1]))
        | (middle > np.maximum(strength[:-2, :-2], strength[2:, 2:]))
        | (middle > np.maximum(strength[:-2, 2:], strength[2:, :-2]))
    )
    return peaks
