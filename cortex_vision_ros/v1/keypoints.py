"""Keypoints: where lines and edges end, cross or bend sharply (Martins 2013, 4.5.1).

The thesis takes the cells and their inhibition from Rodrigues and du Buf, *Multi-scale Keypoints in V1 and Beyond*.
"""

import cv2
import numpy as np

from cortex_vision_ros.base import simd
from cortex_vision_ros.base.compiled import kernel
from cortex_vision_ros.base.images import Array
from cortex_vision_ros.v1.simple_cells import ORIENTATIONS

LANES = 16
DISTANCE = 0.6  # between an end-stopped cell's subunits, in wavelengths
CROSSING_WEIGHT = 4  # of the crossing orientation, which releases a cell from radial inhibition
# Where a cell's subunits lie: the columns of its offsets.
SINGLE, DOUBLE, TANGENTIAL, RADIAL = range(4)


def find_keypoints(complex_cells: Array, wavelength: float, floor: float) -> Array:
    """HxW bool, from 8xHxW float32 complex cells. A keypoint's response is over `floor`, in their units."""
    distance = DISTANCE * wavelength
    angles = np.pi * np.arange(ORIENTATIONS) / ORIENTATIONS
    across = np.c_[np.cos(angles), np.sin(angles)]
    along = np.c_[-np.sin(angles), np.cos(angles)]
    steps = np.rint(distance * np.stack([along, 2 * along, across, across / 2], axis=1)).astype(np.int64)
    offsets = steps[..., 0] + steps[..., 1] * complex_cells.shape[2]
    response = _end_stopped(complex_cells, offsets, int(np.abs(steps).max()))
    return (response == cv2.dilate(response, np.ones((3, 3), np.uint8))) & (response > floor)


@kernel
def _end_stopped(complex_cells: Array, offsets: Array, margin: int) -> Array:
    """The stronger of the single and the double end-stopped cells, less their inhibition. None overhangs the image.

    Single and double cells are the first and second derivative of a complex cell along its line. Tangential
    inhibition silences them beside a line, and radial inhibition on it, unless another crosses there.
    """
    _, height, width = complex_cells.shape
    response = np.zeros((height, width), np.float32)
    if width < LANES + 2 * margin:
        return response
    zero = simd.full(0, np.float32, LANES)
    for y in range(margin, height - margin):
        for start in range(margin, width - margin, LANES):
            at = y * width + min(start, width - margin - LANES)
            single, double, inhibition = zero, zero, zero
            for index in range(ORIENTATIONS):
                own = index * height * width + at
                crossing = (index + ORIENTATIONS // 2) % ORIENTATIONS * height * width + at
                here = simd.load(complex_cells, own, LANES)
                ends = zero
                for side in (1, -1):
                    ahead = simd.load(complex_cells, own + side * offsets[index, SINGLE], LANES)
                    behind = simd.load(complex_cells, own - side * offsets[index, SINGLE], LANES)
                    beside = simd.load(complex_cells, own + side * offsets[index, TANGENTIAL], LANES)
                    crossed = simd.load(complex_cells, crossing + side * offsets[index, RADIAL], LANES)
                    single = single + simd.maximum(ahead - behind, zero)
                    ends = ends + simd.load(complex_cells, own + side * offsets[index, DOUBLE], LANES)
                    inhibition = inhibition + simd.maximum(beside - here, zero)
                    inhibition = inhibition + simd.maximum(here - crossed * CROSSING_WEIGHT, zero)
                double = double + simd.maximum(here - ends * 0.5, zero)
            simd.store(response, at, simd.maximum(single, double) - inhibition)
    return response
