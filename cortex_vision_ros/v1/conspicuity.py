"""Colour conspicuity: how much colour differs across a point (Martins 2013, 2.2.1.3 and 2.2.1.4)."""

from collections.abc import Iterable

import cv2
import numpy as np

from cortex_vision_ros.base.compiled import kernel
from cortex_vision_ros.base.images import Array

AXES = np.array([(1, 0), (1, 1), (0, 1), (-1, 1)])  # of the four pairs of gating cells
DX = 0  # its columns
DY = 1
DIAGONAL_SHARE = 0.6  # on the squared difference of diagonal pairs, which are farther apart and would win on soft edges


def conspicuity(planes: Iterable[Array], distance: int = 1) -> tuple[Array, Array]:
    """The largest Euclidean difference between opposite points `distance` pixels away, over HxW planes.

    Gives that strength as HxW float32, and the points' axis as an HxW uint8 index into AXES.
    """
    padded = np.array(
        [cv2.copyMakeBorder(plane, distance, distance, distance, distance, cv2.BORDER_REPLICATE) for plane in planes],
        np.float32,
    )
    return _largest_difference(padded, distance)


@kernel
def _largest_difference(planes: Array, distance: int) -> tuple[Array, Array]:
    height = planes.shape[1] - 2 * distance
    width = planes.shape[2] - 2 * distance
    strength = np.zeros((height, width), np.float32)
    axes = np.zeros((height, width), np.uint8)
    squares = np.empty(width, np.float32)
    for y in range(height):
        best = strength[y]
        chosen = axes[y]
        for axis in range(4):
            dx = AXES[axis, DX] * distance
            dy = AXES[axis, DY] * distance
            squares[:] = 0
            for plane in planes:
                ahead = plane[y + distance + dy, distance + dx :]
                behind = plane[y + distance - dy, distance - dx :]
                for x in range(width):
                    squares[x] += (ahead[x] - behind[x]) * (ahead[x] - behind[x])
            share = np.float32(DIAGONAL_SHARE if axis % 2 else 1)
            for x in range(width):
                chosen[x] = np.uint8(axis) if share * squares[x] > best[x] else chosen[x]
                best[x] = max(best[x], share * squares[x])
        for x in range(width):
            best[x] = np.sqrt(best[x])
    return strength, axes


@kernel
def ridges(strength: Array, axes: Array, threshold: float) -> Array:
    """HxW bool: where the strength is over the threshold and peaks along its own axis."""
    height, width = strength.shape
    peaks = np.zeros((height, width), np.bool_)
    for y in range(1, height - 1):
        for x in range(1, width - 1):
            if strength[y, x] > threshold:
                dx = AXES[axes[y, x], DX]
                dy = AXES[axes[y, x], DY]
                peaks[y, x] = strength[y + dy, x + dx] <= strength[y, x] > strength[y - dy, x - dx]
    return peaks
