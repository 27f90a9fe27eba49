"""One calibrated camera, as sensor_msgs/CameraInfo describes it."""

from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np

from cortex_vision_ros.base.errors import InputError
from cortex_vision_ros.base.images import Array, check_size

Size = tuple[int, int]  # width and height in pixels

FISHEYE_MODELS = ("equidistant", "equi", "fisheye", "kannalabrandt8", "kannala_brandt")
PINHOLE_MODELS = ("", "none", "plumb_bob", "rational_polynomial", "radtan", "radial-tangential", "pinhole")
# A real lens's tangential coefficients are a few thousandths.
MAX_TANGENTIAL = 0.015
WIDE_LENS_TANGENT = 1.1  # of half the horizontal field of view, were it a pinhole: 95 degrees in all


def numbers(values: object, name: str, *shape: int) -> Array:
    """Untrusted values as finite float64 of the given shape, or flat where none is given."""
    try:
        array = np.array(values, float).reshape(shape or -1)
    except (TypeError, ValueError):
        count = np.prod(shape) if shape else "a list of"
        wanted = "one number" if count == 1 else f"{count} numbers"
        raise InputError(f"{name} is {str(values)[:80]}: give {wanted}") from None
    if not np.isfinite(array).all():
        raise InputError(f"{name} is {array.ravel().tolist()}: give finite numbers")
    return array


def check_rotation(matrix: Array, name: str) -> None:
    if not np.allclose(matrix @ matrix.T, np.eye(3), atol=1e-2) or np.linalg.det(matrix) < 0:
        raise InputError(f"{name} {matrix.ravel().tolist()} is no rotation: calibrate again")


def size_in_words(size: Size) -> str:
    return f"{size[0]}x{size[1]}"


@dataclass(frozen=True, eq=False)
class Camera:
    size: Size
    k: Array  # 3x3, the raw image's camera matrix, in pixels
    d: Array  # OpenCV's distortion coefficients: 4 for a fisheye, else 5, 8, 12 or 14
    r: Array  # 3x3, from the optical frame to the rectified one
    p: Array  # 3x4, the rectified image's projection
    fisheye: bool = False
    rectified: bool = False  # its images have been through R and P already

    @classmethod
    def checked(
        cls, size: object, k: object, d: object, r: object = None, p: object = None, model: str = ""
    ) -> "Camera":
        """A camera from untrusted values. An absent or all-zero R or P means that there is no rectification."""
        width, height = (int(side) for side in numbers(size, "the image size", 2))
        check_size(width, height, "the calibration's image")
        matrix, projection = _checked_matrices(k, p)
        rotation = np.eye(3) if r is None else numbers(r, "the rectification matrix", 3, 3)
        if not rotation.any():
            rotation = np.eye(3)
        check_rotation(rotation, "the rectification matrix")
        distortion = numbers(d, "the distortion")
        fisheye = _is_fisheye(str(model).lower(), distortion, matrix)
        return cls((width, height), matrix, _padded(distortion, fisheye), rotation, projection, fisheye)

    @property
    def offset(self) -> Array:
        """x and y in metres, in the rectified frame, from where P says that the rig's origin is."""
        return -self.p[:2, 3] / np.diag(self.p)[:2]

    def seen_through(self, offset: Size, size: Size, scale: tuple[float, float] = (1, 1)) -> "Camera":
        """The camera whose images are this one's, cut at `offset` and then scaled, ending up at `size`."""
        change = np.diag([*scale, 1.0])
        change[:2, 2] = (0.5 - np.array(offset)) * scale - 0.5
        return replace(self, size=size, k=change @ self.k, p=change @ self.p)

    def scaled_to(self, size: Size) -> "Camera":
        return self.seen_through((0, 0), size, (size[0] / self.size[0], size[1] / self.size[1]))

    def cropped_to(self, size: Size) -> "Camera":
        """About the image's centre."""
        return self.seen_through(((self.size[0] - size[0]) // 2, (self.size[1] - size[1]) // 2), size)

    def as_rectified(self) -> "Camera":
        return replace(self, k=self.p[:, :3], d=np.zeros(5), fisheye=False, rectified=True)

    def rectify(self, image: Array, interpolation: int = cv2.INTER_LINEAR, unseen: float = 0) -> Array:
        """An HxW or HxWxC raw image as P sees it, of the same shape and dtype. `unseen` fills what it lacks."""
        if not self.needs_remapping:
            return image
        return cv2.remap(image, *self._maps, interpolation, borderValue=unseen)

    @property
    def is_distorted(self) -> bool:
        return self.fisheye or bool(self.d.any())

    @cached_property
    def needs_remapping(self) -> bool:
        rotated = not self.rectified and not np.allclose(self.r, np.eye(3), atol=1e-7)
        return self.is_distorted or rotated or not np.allclose(self.k, self.p[:, :3], atol=1e-4, rtol=0)

    @cached_property
    def _maps(self) -> tuple[Array, Array]:
        make = cv2.fisheye.initUndistortRectifyMap if self.fisheye else cv2.initUndistortRectifyMap
        rotation = np.eye(3) if self.rectified else self.r
        return make(self.k, self.d, rotation, self.p[:, :3], self.size, cv2.CV_32FC1)


def _checked_matrices(k: object, p: object) -> tuple[Array, Array]:
    """K and P, either standing in for the other."""
    matrix = numbers(k, "the camera matrix", 3, 3)
    projection = np.zeros((3, 4)) if p is None else numbers(p, "the projection matrix", 3, 4)
    if not matrix.any():
        matrix = projection[:, :3]
    if not projection.any():
        projection = np.c_[matrix, np.zeros(3)]
    for name, values in (("the camera matrix", matrix), ("the projection matrix", projection)):
        if min(values[0, 0], values[1, 1]) <= 0:
            raise InputError("the camera was never calibrated (K or P has no focal length): run camera_calibration")
        if not np.allclose(values[2, :2], 0, atol=1e-6):
            raise InputError(
                f"the last row of {name} is {values[2].tolist()}, not 0 0 1. If it is transposed, as MATLAB writes it, "
                "export it again with stereoParametersToOpenCV"
            )
    return matrix, projection


def _is_fisheye(model: str, distortion: Array, k: Array) -> bool:
    """By the model's name, unless the coefficients contradict it or there is none."""
    if model in FISHEYE_MODELS:
        return len(distortion) > 0
    if not distortion.any():
        return False
    if model not in PINHOLE_MODELS:
        raise InputError(f"the distortion model is {model!r}: give plumb_bob, rational_polynomial or equidistant")
    if len(distortion) < 4 or distortion[4:].any():
        return False
    # A fisheye's third and fourth coefficients lie where a pinhole's tangential ones do.
    too_tangential = bool(np.abs(distortion[2:4]).max() > MAX_TANGENTIAL)
    is_wide = bool(k[0, 2] / k[0, 0] > WIDE_LENS_TANGENT)
    if model or len(distortion) > 4:
        return too_tangential and is_wide
    if is_wide and not too_tangential:
        raise InputError(
            f"the distortion {distortion.tolist()} of this wide lens may be a fisheye's or a pinhole's: "
            "give distortion_model, as equidistant or plumb_bob"
        )
    return too_tangential


def _padded(distortion: Array, fisheye: bool) -> Array:
    """OpenCV takes only certain lengths."""
    used = np.trim_zeros(distortion, "b")
    for length in (4,) if fisheye else (5, 8, 12, 14):
        if length >= len(used):
            return np.r_[used, np.zeros(length - len(used))]
    raise InputError(f"the distortion has {len(used)} coefficients, too many for its model: check distortion_model")
