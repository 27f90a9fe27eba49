"""From an image to bar, curve and corner cells (Martins 2013, 2.2.1).

The layers are chromaticity and grey-world normalisation in turn, the adaptive filter, conspicuity, non-maximum
suppression, rings of 32 orientation cells with connectivity, aperture and curvature, and condensed corners.
"""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from cortex_vision_ros.base.compiled import inlined, kernel
from cortex_vision_ros.base.images import Array
from cortex_vision_ros.v1.thesis.colour import (
    FINE_SIGMAS,
    adaptive_filter,
    euclidean_conspicuity,
    local_maxima,
    normalised_lab,
)

NOISE_SHARE = 0.1  # of the greatest conspicuity, as in chapters 4 and 5; chapter 2's 0.4 keeps only the boldest shape
MIN_CONSPICUITY = 3.0  # in Lab units, so that the noise of a blank picture has no borders
REACH = 4  # pixels, to the ring of 32 orientation cells
SAME_ARM = math.radians(46)  # orientations no farther apart belong to one contour, which eq. 2.9 leaves thick
BAR_APERTURE = math.radians(120)  # the least, eq. 2.14
CORNER_APERTURE = math.radians(135)  # the greatest; filtering rounds a corner of 105 degrees to over the text's 120
MIN_CURVATURE_INDEX = 3  # pixels to the centre of curvature (eq. 2.11), for a curve cell (eq. 2.14b)
MIN_NEIGHBOURS = 2  # active ones, of a corner cell
CONDENSING_SIDE_PX = 7  # of the square whose corner cells become one corner

_OFFSETS = [(x, y) for y in range(-REACH, REACH + 1) for x in range(-REACH, REACH + 1) if x or y]
_OFFSETS.sort(key=lambda offset: max(map(abs, offset)))
OUTWARDS = np.array(_OFFSETS)  # x and y of a cluster's cells, ring by ring; the last 32 are the orientation cells
RING = 8 * REACH


@dataclass(frozen=True, eq=False)
class Layers:
    """HxW maps, but for the last. Angles are radians from the x axis towards y."""

    conspicuity: Array  # float32, eq. 2.8
    borders: Array  # bool, eq. 2.9
    orientation: Array  # float32: the connected orientations' average, which points into a corner and across a bar
    aperture: Array  # float32, eq. 2.12; 0 where a cell has fewer than two arms
    bars: Array  # bool, eq. 2.14a
    curves: Array  # bool, eq. 2.14b
    corners: Array  # Nx4 float64: the x, y, orientation and aperture of each condensed corner

    def kinds(self) -> Array:
        """HxW uint8: 64 on a border, 128 on a bar or curve cell, 192 on a corner cell, 255 on a condensed one."""
        kinds = np.select([self.bars, self.aperture > 0, self.borders], [128, 192, 64]).astype(np.uint8)
        x, y, _, _ = np.rint(self.corners).astype(int).T
        kinds[y, x] = 255
        return kinds


def cell_layers(image: Array) -> Layers:
    """Of a uint8 grey or BGR image."""
    planes = [adaptive_filter(plane, *FINE_SIGMAS) for plane in normalised_lab(image)]
    conspicuity = euclidean_conspicuity(planes)
    borders = local_maxima(conspicuity) & (conspicuity > max(NOISE_SHARE * conspicuity.max(), MIN_CONSPICUITY))
    orientation, aperture, curvature = local_features(borders)
    bars = aperture >= BAR_APERTURE
    corners = _condensed(borders, (aperture > 0) & (aperture < CORNER_APERTURE), orientation, aperture)
    return Layers(conspicuity, borders, orientation, aperture, bars, bars & (curvature > MIN_CURVATURE_INDEX), corners)


@inlined
def _connect(borders: Array, x: int, y: int, connected: Array) -> None:
    """The connectivity layer: the cluster's cells to which a path of active ones leads outwards from (x, y)."""
    connected[:] = False
    connected[REACH + 1, REACH + 1] = True
    for index in range(len(OUTWARDS)):
        dx = OUTWARDS[index, 0]
        dy = OUTWARDS[index, 1]
        if not borders[y + dy, x + dx]:
            continue
        for row in range(dy - 1, dy + 2):
            for column in range(dx - 1, dx + 2):
                if connected[REACH + 1 + row, REACH + 1 + column]:
                    connected[REACH + 1 + dy, REACH + 1 + dx] = True


@kernel
def local_features(borders: Array) -> tuple[Array, Array, Array]:
    """The average orientation, the aperture and the curvature index of each active cell of an HxW bool map."""
    height, width = borders.shape
    orientation = np.zeros((height, width), np.float32)
    aperture = np.zeros((height, width), np.float32)
    curvature = np.zeros((height, width), np.float32)
    connected = np.empty((2 * REACH + 3, 2 * REACH + 3), np.bool_)
    ring = OUTWARDS[-RING:, 0] + 1j * OUTWARDS[-RING:, 1]
    angles = np.angle(ring)
    arms = np.empty(RING, np.int64)
    for y in range(REACH, height - REACH):
        for x in range(REACH, width - REACH):
            if not borders[y, x]:
                continue
            _connect(borders, x, y, connected)
            count = 0
            for index in range(RING):
                arms[count] = index
                count += connected[REACH + 1 + int(ring[index].imag), REACH + 1 + int(ring[index].real)]
            pairs = 0
            pointing = 0j
            axis = 0j
            for first in range(count):
                one = ring[arms[first]]
                pointing += one / abs(one)
                for second in range(first):
                    apart = abs(angles[arms[first]] - angles[arms[second]])
                    apart = min(apart, math.tau - apart)
                    if apart > SAME_ARM:
                        other = ring[arms[second]]
                        pairs += 1
                        aperture[y, x] += apart
                        curvature[y, x] += _to_centre_of_curvature(one, other)
                        axis -= one * other / abs(one * other)
            if pairs:
                aperture[y, x] /= pairs
                curvature[y, x] /= pairs
                # Opposite arms cancel, so the average is taken as an axis, and only its sense from their sum.
                average = np.sqrt(-axis)
                if (average * pointing.conjugate()).real < 0:
                    average = -average
                orientation[y, x] = np.angle(average)
    return orientation, aperture, curvature


@inlined
def _to_centre_of_curvature(one: complex, other: complex) -> float:
    """Eq. 2.11: the Chebyshev distance to where the perpendiculars of two arms meet. Infinite if they are in line."""
    area = 2 * (one.conjugate() * other).imag
    crossing = one * abs(other) ** 2 - other * abs(one) ** 2
    return max(abs(crossing.real), abs(crossing.imag)) / abs(area)


def _condensed(borders: Array, corners: Array, orientation: Array, aperture: Array) -> Array:
    """Corner cells with hardly an active neighbour are inhibited. Each group left becomes its centre of gravity."""
    neighbours = cv2.boxFilter(borders.view(np.uint8), -1, (3, 3), normalize=False) - borders
    return _centres_of_gravity(corners & (neighbours >= MIN_NEIGHBOURS), orientation, aperture)


@kernel
def _centres_of_gravity(corners: Array, orientation: Array, aperture: Array) -> Array:
    """A group is the 7x7 neighbourhood of the sharpest corner cell that is left."""
    rows, columns = np.nonzero(corners)
    sharpness = np.array([aperture[rows[index], columns[index]] for index in range(len(rows))])
    condensed = np.zeros((len(rows), 4))
    count = 0
    reach = CONDENSING_SIDE_PX // 2
    for seed in np.argsort(sharpness, kind="mergesort"):
        if not corners[rows[seed], columns[seed]]:
            continue
        cells = 0
        place = 0j
        pointing = 0j
        spread = 0.0
        for y in range(rows[seed] - reach, rows[seed] + reach + 1):
            for x in range(columns[seed] - reach, columns[seed] + reach + 1):
                if corners[y, x]:
                    corners[y, x] = False
                    cells += 1
                    place += complex(x, y)
                    pointing += np.exp(1j * orientation[y, x])
                    spread += aperture[y, x]
        condensed[count] = (place.real / cells, place.imag / cells, np.angle(pointing), spread / cells)
        count += 1
    return condensed[:count]
