"""Two cameras rectified from the pose between them."""

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np

from cortex_vision_ros.base.errors import InputError
from cortex_vision_ros.base.images import Array
from cortex_vision_ros.camera.model import Camera, Size, check_rotation

Pair = tuple[Camera, Camera]  # left and right


def rectified_pair(left: Camera, right: Camera, rotation: Array, translation: Array) -> Pair:
    """The 3x3 `rotation` and the `translation`, 3 metres, take a point from the left camera's frame to the right's."""
    check_rotation(rotation, "the rotation between the cameras")
    if not translation.any():
        return left, right
    if abs(translation[0]) < abs(translation[1:]).max():
        raise InputError(f"the cameras are {translation.tolist()} apart, not side by side: mount them along x")
    pose = (rotation, translation.reshape(3, 1))
    if left.fisheye or right.fisheye:
        # OpenCV's own choice of focal length fails on lenses near 180 degrees; the raw one is always usable.
        left_r, right_r = cv2.stereoRectify(left.k, None, right.k, None, left.size, *pose)[:2]
        focal = left.k[1, 1]
        left_p = np.c_[centred_matrix(left.size, focal), np.zeros(3)]
        right_p = left_p.copy()
        right_p[0, 3] = focal * np.copysign(np.linalg.norm(translation), translation[0])
    else:
        left_r, right_r, left_p, right_p = cv2.stereoRectify(
            left.k, left.d, right.k, right.d, left.size, *pose, flags=cv2.CALIB_ZERO_DISPARITY, alpha=0
        )[:4]
    if not (np.isfinite(left_p).all() and left_p[0, 0] > 0):
        raise InputError("these cameras cannot be rectified: check the image size, or calibrate again")
    return replace(left, r=left_r, p=left_p), replace(right, r=right_r, p=right_p)


def pair_from_transform(left: Camera, right: Camera, left_to_right: Array) -> Pair:
    """The same from a 4x4."""
    return rectified_pair(left, right, left_to_right[:3, :3].copy(), left_to_right[:3, 3].copy())


def is_swapped(cameras: Sequence[Camera]) -> bool:
    """Whether there are two, and their P matrices put the first to the right of the second."""
    return len(cameras) == 2 and bool(cameras[0].offset[0] > cameras[1].offset[0])


def camera_matrix(fx: float, fy: float, cx: float, cy: float) -> Array:
    return np.array([[fx, 0, cx], [0, fy, cy], [0, 0, 1]])


def centred_matrix(size: Size, focal: float) -> Array:
    return camera_matrix(focal, focal, (size[0] - 1) / 2, (size[1] - 1) / 2)


def ideal_pair(size: Size, k: Array, baseline: float) -> Pair:
    """Two like pinholes, `baseline` metres apart."""
    left = Camera.checked(size, k, [])
    return left, with_baseline(left, baseline)


def with_baseline(camera: Camera, baseline: float) -> Camera:
    """The camera, `baseline` metres to the right of the rig's origin."""
    p = camera.p.copy()
    p[:, 3] = (-p[0, 0] * baseline, 0, 0)
    return replace(camera, p=p)
