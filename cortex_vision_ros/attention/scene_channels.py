"""The channels that need more than one image: nearness, motion, and the shapes that gist found."""

import cv2
import numpy as np

from cortex_vision_ros.attention.channels import Channels, blur
from cortex_vision_ros.base.images import Array, size_of
from cortex_vision_ros.camera.rig import StereoRig
from cortex_vision_ros.gist.shapes import Shape
from cortex_vision_ros.motion.change import FLICKER, change_after_travelling, change_after_turning
from cortex_vision_ros.motion.egomotion import Movement

Size = tuple[int, int]  # a map's width and height

NEARER = 0.05  # the share by which a place is nearer than its surroundings when the channel is 0.5
MIN_NEARER_RATIO = 1.01  # of their distances; less is the noise of depth


def with_scene_channels(
    channels: Channels, movement: Movement, depth: Array | None, rig: StereoRig | None, shapes: list[Shape]
) -> Channels:
    """An image's own channels with these three. A blank image has none. `depth` is metres at the image's size."""
    if not channels:
        return {}
    size = size_of(channels["colour"])
    width, height = size
    cells_per_pixel = width / movement.after.shape[1] / movement.scale
    return channels | {
        "nearness": np.zeros((height, width), np.float32) if depth is None else nearness(depth, size),
        "motion": motion(movement, depth, rig, size),
        "shapes": shape_map(shapes, cells_per_pixel, size),
    }


def nearness(depth: Array, size: Size) -> Array:
    """0 to 1, against the surroundings in the same rows, so that the near edge of a table counts for nothing."""
    inverse = 1 / cv2.resize(depth, size, interpolation=cv2.INTER_NEAREST)
    known = np.isfinite(inverse).astype(np.float32)
    inverse = np.nan_to_num(inverse)
    width, _ = size
    half_a_row = (width // 2 | 1, 1)
    ratio = inverse * cv2.blur(known, half_a_row) / (cv2.blur(inverse, half_a_row) + 1e-6)
    excess = np.maximum(ratio - MIN_NEARER_RATIO, 0)
    return blur(excess / (excess + NEARER), 1)


def motion(movement: Movement, depth: Array | None, rig: StereoRig | None, size: Size) -> Array:
    """0 to 1: where the image differs from the last one, moved as the camera moved."""
    if movement.homography is None:
        return np.zeros(size[::-1], np.float32)
    change = change_after_turning(movement)
    if depth is not None and rig and change.any():
        change = np.fmin(change, change_after_travelling(movement, depth, rig))
    change = blur(cv2.resize(change, size, interpolation=cv2.INTER_AREA), 1.5)
    # Change all over the image is more likely an error in the camera's motion, so it raises the half-way level.
    return change / (change + FLICKER / 2 + 10 * change.mean())


def shape_map(shapes: list[Shape], scale: float, size: Size) -> Array:
    """Each shape filled with its score. `scale` is cells to a pixel."""
    result = np.zeros(size[::-1], np.float32)
    for shape in shapes:
        cv2.fillConvexPoly(result, np.rint(shape.outline() * scale).astype(np.int32), shape.score)
    return result
