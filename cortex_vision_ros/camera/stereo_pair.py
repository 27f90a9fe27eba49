"""Two cameras rectified from the pose between them."""

from dataclasses import replace

import cv2
import numpy as np

from cortex_vision_ros.base.errors import InputError
from cortex_vision_ros.base.images import Array
from cortex_vision_ros.camera.model import Camera

Pair = tuple[Camera, Camera]


def rectified_pair(left: Camera, right: Camera, rotation: Array, translation: Array) -> Pair:
    """`rotation` and `translation` take a point from the left camera's frame to the right one's."""
    if not translation.any():
        return left, right
    if abs(translation[0]) < abs(translation[1:]).max():
        raise InputError(f"the cameras are {translation.tolist()} apart, not side by side: mount them along x")
    arguments = (left.k, left.d, right.k, right.d, left.size, rotation, translation.reshape(3, 1))
    if left.fisheye:
        # OpenCV's own choice of focal length fails on lenses near 180 degrees; the raw one is always usable.
        turns = cv2.stereoRectify(left.k, None, right.k, None, *arguments[4:])[:2]
        focal, (width, height) = left.k[1, 1], left.size
        left_p = np.array([[focal, 0, (width - 1) / 2, 0], [0, focal, (height - 1) / 2, 0], [0, 0, 1, 0]])
        right_p = left_p.copy()
        right_p[0, 3] = focal * np.copysign(np.linalg.norm(translation), translation[0])
    else:
        *turns, left_p, right_p = cv2.stereoRectify(*arguments, flags=cv2.CALIB_ZERO_DISPARITY, alpha=0)[:4]
    return replace(left, r=turns[0], p=left_p), replace(right, r=turns[1], p=right_p)


def pair_from_transform(left: Camera, right: Camera, left_to_right: Array) -> Pair:
    return rectified_pair(left, right, left_to_right[:3, :3].copy(), left_to_right[:3, 3].copy())


def ideal_pair(size: tuple[int, int], k: Array, baseline: float) -> Pair:
    left = Camera.checked(size, k, [])
    return left, with_baseline(left, baseline)


def with_baseline(right: Camera, baseline: float) -> Camera:
    p = right.p.copy()
    p[:, 3] = (-p[0, 0] * baseline, 0, 0)
    return replace(right, p=p)
