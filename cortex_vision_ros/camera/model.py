"""One calibrated camera, as sensor_msgs/CameraInfo describes it."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import cv2
import numpy as np

from cortex_vision_ros.base.errors import InputError
from cortex_vision_ros.base.images import Array, check_size

Size = tuple[int, int]

FISHEYE = ("equidistant", "equi", "fisheye", "kannalabrandt8", "kannala_brandt")
PINHOLE = ("", "none", "plumb_bob", "rational_polynomial", "radtan", "radial-tangential", "pinhole")


def numbers(values: Any, name: str, *shape: int) -> Array:
    """Values as floats of the given shape, or flat where none is given."""
    try:
        array = np.array(values, float).reshape(shape or -1)
    except (TypeError, ValueError):
        raise InputError(
            f"{name} is {str(values)[:80]}: give {np.prod(shape) if shape else 'a list of'} numbers"
        ) from None
    if not np.isfinite(array).all():
        raise InputError(f"{name} is {array.ravel().tolist()}: give finite numbers")
    return array


@dataclass(frozen=True, eq=False)
class Camera:
    size: Size
    k: Array
    d: Array
    r: Array  # from the optical frame to the rectified one
    p: Array
    fisheye: bool = False
    rectified: bool = False  # its images have been through R and P already

    @classmethod
    def checked(cls, size: Any, k: Any, d: Any, r: Any = None, p: Any = None, model: str = "") -> "Camera":
        """A camera from untrusted values. An absent or all-zero R or P means that there is no rectification."""
        width, height = (int(side) for side in numbers(size, "the image size", 2))
        check_size(width, height, "the calibration's image")
        k, d = numbers(k, "the camera matrix", 3, 3), numbers(d, "the distortion")
        r = np.zeros((3, 3)) if r is None else numbers(r, "the rectification matrix", 3, 3)
        p = np.zeros((3, 4)) if p is None else numbers(p, "the projection matrix", 3, 4)
        k, p = k if k.any() else p[:, :3], p if p.any() else np.c_[k, np.zeros(3)]
        if min(k[0, 0], k[1, 1], p[0, 0], p[1, 1]) <= 0:
            raise InputError("the camera was never calibrated (K or P has no focal length): run camera_calibration")
        if r.any() and not np.allclose(r @ r.T, np.eye(3), atol=1e-2):
            raise InputError(f"the rectification matrix {r.ravel().tolist()} is no rotation: calibrate again")
        fisheye = _is_fisheye(str(model).lower(), d)
        return cls((width, height), k, _padded(d, fisheye), r if r.any() else np.eye(3), p, fisheye)

    def seen_through(self, offset: Size, size: Size, scale: tuple[float, float] = (1, 1)) -> "Camera":
        """The camera whose images are this one's, cut at `offset` and then scaled, ending up at `size`."""
        change = np.diag([*scale, 1.0])
        change[:2, 2] = (0.5 - np.array(offset)) * scale - 0.5
        return replace(self, size=size, k=change @ self.k, p=change @ self.p)

    def as_rectified(self) -> "Camera":
        return replace(self, k=self.p[:, :3], d=np.zeros(5), fisheye=False, rectified=True)

    def rectify(self, image: Array, interpolation: int = cv2.INTER_LINEAR, unseen: float = 0) -> Array:
        return cv2.remap(image, *self._maps, interpolation, borderValue=unseen) if self.needs_remapping else image

    @cached_property
    def needs_remapping(self) -> bool:
        turned = not self.rectified and not np.allclose(self.r, np.eye(3), atol=1e-7)
        return self.fisheye or bool(self.d.any()) or turned or not np.allclose(self.k, self.p[:, :3], atol=1e-4, rtol=0)

    @cached_property
    def _maps(self) -> tuple[Array, Array]:
        make = cv2.fisheye.initUndistortRectifyMap if self.fisheye else cv2.initUndistortRectifyMap
        return make(self.k, self.d, np.eye(3) if self.rectified else self.r, self.p[:, :3], self.size, cv2.CV_32FC1)


def _is_fisheye(model: str, distortion: Array) -> bool:
    if model not in FISHEYE + PINHOLE and distortion.any():
        raise InputError(f"the distortion model is {model!r}: give plumb_bob, rational_polynomial or equidistant")
    return model in FISHEYE and len(distortion) > 0


def _padded(distortion: Array, fisheye: bool) -> Array:
    """OpenCV takes only certain lengths."""
    used = np.trim_zeros(distortion, "b")
    lengths = [length for length in ((4,) if fisheye else (5, 8, 12, 14)) if length >= len(used)]
    if not lengths:
        raise InputError(f"the distortion has {len(used)} coefficients, too many for its model: check distortion_model")
    return np.r_[used, np.zeros(lengths[0] - len(used))]
