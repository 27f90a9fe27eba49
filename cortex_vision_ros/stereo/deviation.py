"""The standard deviation of each depth: the one model of depth noise, which every later stage reads.

A camera that triangulates has even noise in inverse depth. Its least is set by the rig. Where the match is poor, the
depth is rougher than that, and any plane is flat in inverse depth, so the roughness can be measured. The
mean second difference is about the true error, since matching smooths away part of what it gets wrong.
"""

import cv2
import numpy as np

from cortex_vision_ros.base.compiled import kernel
from cortex_vision_ros.base.images import Array

BEST_MATCH_PX = 0.1  # the standard deviation of our disparity on a well textured surface
CAMERA_NOISE = 0.002  # metres at 1 m: that of a RealSense or a Kinect on a matt surface
BLOCK = 4  # pixels along a side, which share their noise in inverse depth
SPAN = 2  # blocks between the samples of a second difference, so that their errors are about independent
WINDOW = (5, 5)  # blocks over which roughness is averaged
ROUGHEST = 8.0  # times the least noise; a larger second difference is an edge
SURELY = 3.0  # deviations by which two depths differ if they are not of one surface
FINEST = 0.0005  # metres


def deviation_of(metres: Array, noise: float) -> Array:
    """HxW float32 metres, NaN where the HxW float32 depth is. `noise` is the least deviation at 1 m, in metres."""
    sums, counts = (cv2.blur(each, WINDOW) for each in _roughness(metres, ROUGHEST * noise))
    means = sums / np.maximum(counts, np.float32(1e-3))
    mean = np.minimum(means[..., 0], means[..., 1])  # noise goes both ways, but a cable or a crease only one
    return _scaled(metres, np.sqrt(np.float32(noise**2) + mean**2))


@kernel
def _roughness(metres: Array, most: float) -> tuple[Array, Array]:
    """By block, across and down: the absolute second difference of inverse depth, and 1 where there is one."""
    height, width = metres.shape
    rows = (height + BLOCK - 1) // BLOCK
    columns = (width + BLOCK - 1) // BLOCK
    nearness = np.full((rows + 2 * SPAN, columns + 2 * SPAN), np.nan, np.float32)
    for row in range(rows):
        for column in range(columns):
            nearness[row + SPAN, column + SPAN] = np.float32(1) / metres[row * BLOCK, column * BLOCK]
    sums = np.zeros((rows, columns, 2), np.float32)
    counts = np.zeros((rows, columns, 2), np.float32)
    for row in range(rows):
        for column in range(columns):
            twice = np.float32(2) * nearness[row + SPAN, column + SPAN]
            across = abs(nearness[row + SPAN, column] + nearness[row + SPAN, column + 2 * SPAN] - twice)
            down = abs(nearness[row, column + SPAN] + nearness[row + 2 * SPAN, column + SPAN] - twice)
            for way, bend in enumerate((across, down)):
                is_noise = bend < np.float32(2) * most  # not NaN, and not a step between two surfaces
                sums[row, column, way] = min(bend, most) if is_noise else np.float32(0)
                counts[row, column, way] = np.float32(is_noise)
    return sums, counts


@kernel
def _scaled(metres: Array, noise_by_block: Array) -> Array:
    deviation = np.empty_like(metres)
    noise = np.empty(metres.shape[1], np.float32)
    for y in range(metres.shape[0]):
        if y % BLOCK == 0:
            for x in range(metres.shape[1]):
                noise[x] = noise_by_block[y // BLOCK, x // BLOCK]
        for x in range(metres.shape[1]):
            deviation[y, x] = np.float32(FINEST) + noise[x] * metres[y, x] * metres[y, x]
    return deviation
