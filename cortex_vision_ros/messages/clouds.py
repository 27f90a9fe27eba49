"""Depth as PointCloud2."""

import numpy as np

from cortex_vision_ros.base.compiled import kernel
from cortex_vision_ros.base.images import Array, colour
from cortex_vision_ros.camera.rig import StereoRig
from cortex_vision_ros.messages.types import Fields

UINT32 = 6  # PointField's datatypes
FLOAT32 = 7


def _cloud(values: Array, dense: bool) -> Fields:
    """Rows x columns x 32-bit fields."""
    names = ("x", "y", "z", "rgb", "label")[: values.shape[2]]
    fields = [
        {"name": name, "offset": 4 * k, "datatype": UINT32 if name == "label" else FLOAT32, "count": 1}
        for k, name in enumerate(names)
    ]
    height, width = values.shape[:2]
    step = 4 * len(names)
    return {
        "height": height,
        "width": width,
        "fields": fields,
        "point_step": step,
        "row_step": step * width,
        "data": values.view(np.uint8),
        "is_dense": dense,
    }


def organised_cloud(image: Array, depth: Array, rig: StereoRig) -> Fields:
    """A coloured point for each pixel of HxW metres, NaN where unknown."""
    points = np.empty((*depth.shape, 4), np.float32)
    _fill(rig.rays, depth, colour(image), points, points.view(np.uint32))
    return _cloud(points, False)


def coloured_cloud(points: Array, bgr: Array) -> Fields:
    """Of Nx3 float32 points and their Nx3 uint8 colours."""
    values = np.empty((1, len(points), 4), np.float32)
    _fill(points[None], np.ones((1, len(points)), np.float32), bgr[None], values, values.view(np.uint32))
    return _cloud(values, True)


def object_cloud(image: Array, depth: Array, rig: StereoRig, labels: Array) -> Fields:
    """The labelled pixels that have depth, each with its colour and label."""
    on = np.flatnonzero((labels > 0) & (depth > 0))
    points = np.empty((1, len(on), 5), np.float32)
    _fill(
        rig.rays.reshape(-1, 3)[None, on],
        depth.ravel()[None, on],
        colour(image).reshape(-1, 3)[None, on],
        points,
        points.view(np.uint32),
    )
    points.view(np.uint32)[0, :, 4] = labels.ravel()[on]
    return _cloud(points, True)


@kernel
def _fill(rays: Array, depth: Array, image: Array, points: Array, words: Array) -> None:
    for y in range(depth.shape[0]):
        for x in range(depth.shape[1]):
            for axis in range(3):
                points[y, x, axis] = rays[y, x, axis] * depth[y, x]
            words[y, x, 3] = image[y, x, 0] | (np.uint32(image[y, x, 1]) << 8) | (np.uint32(image[y, x, 2]) << 16)
