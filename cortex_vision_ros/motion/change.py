"""Where the picture has changed by more than the camera's own movement explains."""

import cv2
import numpy as np

from cortex_vision_ros.base.images import Array, median, size_of
from cortex_vision_ros.camera.rig import StereoRig
from cortex_vision_ros.motion.egomotion import Movement

FLICKER = 6.0  # grey levels of change that are noise
AROUND = np.ones((3, 3), np.uint8)


def change_after_turning(movement: Movement) -> Array:
    """Float32 grey levels at the thumbnails' size, 0 where the movement's homography explains the picture."""
    return _beyond_noise(movement.after, movement.warp_map(movement.before.astype(np.float32), beyond=np.nan))


def change_after_travelling(movement: Movement, depth: Array, rig: StereoRig) -> Array:
    """The same by its rigid step and this frame's HxW metres, and NaN where either is not known.

    Near things slide against far ones when the camera travels, which only depth explains.
    """
    if movement.to_last is None:
        return np.full(movement.after.shape, np.nan, np.float32)
    size = size_of(movement.after)
    small_depth = cv2.resize(depth, size, interpolation=cv2.INTER_NEAREST)
    points = cv2.resize(rig.rays, size) * np.nan_to_num(small_depth)[..., None]
    then = cv2.perspectiveTransform(points, rig.left.p[:, :3] @ rig.left.r @ movement.to_last[:3])
    places = (then + 0.5) / movement.scale - 0.5
    before = cv2.remap(movement.before.astype(np.float32), places, None, cv2.INTER_LINEAR, borderValue=np.nan)
    before[np.isnan(small_depth)] = np.nan
    return np.where(np.isnan(before), np.float32("nan"), _beyond_noise(movement.after, before))


def _beyond_noise(after: Array, before: Array) -> Array:
    """Allows for half a pixel of error. `before` is already moved onto `after`, and NaN where it was not seen."""
    difference = after - before
    sample = difference[::8, ::8]
    difference -= median(np.append(sample[np.isfinite(sample)], 0))  # the exposure may have changed
    slack = FLICKER + 0.25 * cv2.morphologyEx(after, cv2.MORPH_GRADIENT, AROUND).astype(np.float32)
    return np.fmax(np.abs(difference) - slack, 0)
