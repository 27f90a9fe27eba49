"""A frame at the working resolution, as every step of segregation needs it."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from cortex_vision_ros.base.compiled import kernel
from cortex_vision_ros.base.images import Array, colour
from cortex_vision_ros.camera.rig import StereoRig

WORKING_PIXELS = 320 * 240


@dataclass(frozen=True, eq=False)
class View:
    step: int  # image pixels to a cell
    bgr: Array
    colours: Array  # float32 luma and two opponent channels
    points: Array  # in the left optical frame, NaN where unknown
    focal: float  # in cells

    @property
    def shape(self) -> tuple[int, int]:
        return self.points.shape[0], self.points.shape[1]

    def cells(self, full: Array) -> Array:
        """A full-size map, sampled where the cells' points are."""
        return full[self.step // 2 :: self.step, self.step // 2 :: self.step][: self.shape[0], : self.shape[1]]


def view_of(image: Array, depth: Array, rig: StereoRig) -> View:
    step = max(1, min(round(math.sqrt(depth.size / WORKING_PIXELS)), *depth.shape))
    rows, columns = depth.shape[0] // step, depth.shape[1] // step
    bgr = colour(cv2.resize(image[: rows * step, : columns * step], (columns, rows), interpolation=cv2.INTER_AREA))
    points = _points(depth, rig.left.p, rig.left.r, step, rows, columns)
    return View(step, bgr, _opponent(bgr), points, rig.focal / step)


@kernel
def _points(depth: Array, p: Array, r: Array, step: int, rows: int, columns: int) -> Array:
    points = np.empty((rows, columns, 3), np.float32)
    for y in range(rows):
        v = (y * step + step // 2 - p[1, 2]) / p[1, 1]
        for x in range(columns):
            u, z = (x * step + step // 2 - p[0, 2]) / p[0, 0], depth[y * step + step // 2, x * step + step // 2]
            for axis in range(3):
                points[y, x, axis] = (u * r[0, axis] + v * r[1, axis] + r[2, axis]) * z
    return points


@kernel
def _opponent(bgr: Array) -> Array:
    """Log luma and two chromaticities, which a shadow leaves alone. One unit is about a just noticeable step."""
    colours = np.empty(bgr.shape, np.float32)
    logarithm = (25 * np.log(np.arange(766) + 60)).astype(np.float32)
    for y in range(bgr.shape[0]):
        for x in range(bgr.shape[1]):
            blue, green, red = np.int32(bgr[y, x, 0]), np.int32(bgr[y, x, 1]), np.int32(bgr[y, x, 2])
            share = np.float32(120) / np.float32(blue + green + red + 60)
            colours[y, x, 0] = logarithm[blue + green + red]
            colours[y, x, 1] = np.float32(red - green) * share
            colours[y, x, 2] = np.float32(red + green - 2 * blue) * share * np.float32(0.58)
    return colours
