"""Shrinking an image by a whole factor, which OpenCV does slowly for any but 2."""

import cv2
import numpy as np

from cortex_vision_ros.base.compiled import kernel
from cortex_vision_ros.base.images import Array


def block_means(image: Array, step: int) -> Array:
    """The mean of each whole square of `step` pixels a side. The image is uint8, HxW or HxWx3, and so is the result."""
    rows, columns = image.shape[0] // step, image.shape[1] // step
    if step <= 2:
        return cv2.resize(image[: rows * step, : columns * step], (columns, rows), interpolation=cv2.INTER_AREA)
    means = np.empty((rows, columns, *image.shape[2:]), np.uint8)
    lines = np.require(image, requirements=["C", "W"]).reshape(len(image), -1)
    _pool(lines, step, means.reshape(rows, columns, -1))
    return means


@kernel
def _pool(lines: Array, step: int, means: Array) -> None:
    rows, columns, channels = means.shape
    length = columns * step * channels
    down = np.empty(length + step * channels, np.float32)
    across = np.empty(length, np.float32)
    for row in range(rows):
        down[:] = 0
        across[:] = 0
        for line in lines[row * step : (row + 1) * step]:
            for at in range(length):
                down[at] += line[at]
        for offset in range(step):  # at every pixel, which is vectorised, though only each block's first is used
            shifted = down[offset * channels :]
            for at in range(length):
                across[at] += shifted[at]
        for column in range(columns):
            for channel in range(channels):
                total = across[np.uint64(column * step * channels + channel)]
                means[row, column, channel] = np.int32(total * np.float32(1 / step**2) + np.float32(0.5))
