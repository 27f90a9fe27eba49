"""The channels that need more than one image: nearness, motion, and the shapes that gist found."""

import cv2
import numpy as np

from cortex_vision_ros.attention.channels import Channels, blur
from cortex_vision_ros.base.images import Array, median, size_of
from cortex_vision_ros.camera.rig import StereoRig
from cortex_vision_ros.gist.shapes import Shape
from cortex_vision_ros.motion.egomotion import Movement

Size = tuple[int, int]  # a map's width and height

NEARER = 0.05  # the share by which a thing is nearer than its surroundings when the channel is half on
FLICKER = 6.0  # grey levels of change that are noise
AROUND = np.ones((3, 3), np.uint8)


def completed(
    channels: Channels, movement: Movement, depth: Array | None, rig: StereoRig | None, shapes: list[Shape]
) -> Channels:
    """An image's own channels with these three. A blank image has none. `depth` is metres at the image's size."""
    if not channels:
        return {}
    size = size_of(channels["colour"])
    width, height = size
    cells_a_pixel = width / movement.after.shape[1] / movement.scale
    return channels | {
        "nearness": np.zeros((height, width), np.float32) if depth is None else nearness(depth, size),
        "motion": motion(movement, depth, rig, size),
        "shapes": shape_map(shapes, cells_a_pixel, size),
    }


def nearness(depth: Array, size: Size) -> Array:
    """0 to 1, against the surroundings in the same rows, so that the near edge of a table counts for nothing."""
    inverse = 1 / cv2.resize(depth, size, interpolation=cv2.INTER_NEAREST)
    known = np.isfinite(inverse).astype(np.float32)
    inverse = np.nan_to_num(inverse)
    width, _ = size
    half_a_row = (width // 2 | 1, 1)
    ratio = inverse * cv2.blur(known, half_a_row) / (cv2.blur(inverse, half_a_row) + 1e-6)
    excess = np.maximum(ratio - 1.01, 0)
    return blur(excess / (excess + NEARER), 1)


def motion(movement: Movement, depth: Array | None, rig: StereoRig | None, size: Size) -> Array:
    """0 to 1: where the image differs from the last one, moved as the camera moved."""
    if movement.homography is None:
        return np.zeros(size[::-1], np.float32)
    y, x = (np.indices(movement.after.shape, np.float32) + 0.5) * movement.scale - 0.5
    then = cv2.perspectiveTransform(cv2.merge([x, y]), np.linalg.pinv(movement.homography))
    change = _change(movement, then)
    if depth is not None and rig and movement.to_last is not None:
        # Near things slide against far ones when the camera travels, which only depth explains.
        working_size = size_of(movement.after)
        small_depth = cv2.resize(depth, working_size, interpolation=cv2.INTER_NEAREST)[..., None]
        points = cv2.resize(rig.rays, working_size) * small_depth
        projection = rig.left.p[:, :3] @ rig.left.r @ movement.to_last[:3]
        then_by_depth = cv2.perspectiveTransform(np.nan_to_num(points), projection)
        change = np.minimum(change, _change(movement, np.where(np.isnan(small_depth), then, then_by_depth)))
    change = blur(cv2.resize(change, size, interpolation=cv2.INTER_AREA), 1.5)
    return change / (change + FLICKER / 2 + 10 * change.mean())


def _change(movement: Movement, then: Array) -> Array:
    """By how much each pixel is outside the range that it had, allowing for half a pixel of error.

    `then` is each working pixel's x and y in the last image.
    """
    places = (then + 0.5) / movement.scale - 0.5
    before = cv2.remap(movement.before.astype(np.float32), places, None, cv2.INTER_LINEAR, borderValue=np.nan)
    difference = movement.after - before
    sample = difference[::8, ::8]
    difference -= median(np.append(sample[np.isfinite(sample)], 0))  # the exposure may have changed
    slack = FLICKER + 0.25 * cv2.morphologyEx(movement.after, cv2.MORPH_GRADIENT, AROUND).astype(np.float32)
    return np.fmax(np.abs(difference) - slack, 0)


def shape_map(shapes: list[Shape], scale: float, size: Size) -> Array:
    """Each shape filled with its score. `scale` is cells to a pixel."""
    result = np.zeros(size[::-1], np.float32)
    for shape in shapes:
        cv2.fillConvexPoly(result, np.rint(shape.outline() * scale).astype(np.int32), shape.score)
    return result
