"""The camera that saw a grid of points, one a pixel, worked out from the points themselves."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cortex_vision_ros.base.errors import InputError
from cortex_vision_ros.base.images import Array, size_of
from cortex_vision_ros.camera.model import Camera
from cortex_vision_ros.camera.stereo_pair import camera_matrix

MIN_POINTS = 50  # several for each of the fit's nine unknowns
MAX_POINTS = 2000  # that a fit uses
# The 95th percentile of the reprojection error.
GOOD_ERROR_PX = 0.25  # the simplest model that is this good is taken
MAX_ERROR_PX = 1.0  # beyond this the points are not a camera's

# Each takes a point to the optical axes: x right, y down, z ahead.
OPTICAL_AXES = np.eye(3)
BODY_AXES = np.array([[0.0, -1, 0], [0, 0, -1], [1, 0, 0]])  # x ahead, y left, z up, as ZED and Gazebo have it


@dataclass(frozen=True, eq=False)
class GridCamera:
    camera: Camera
    axes: Array  # 3x3, from the points' frame to the optical one

    @classmethod
    def fitted(cls, points: Array) -> "GridCamera":
        """To HxWx3 points, which are not finite or all zero where unknown. An InputError if no camera saw them so."""
        samples = _samples(points)
        if not samples.are_enough:
            raise InputError("the cloud has too few points to tell its camera by: check that the camera sees depth")
        fits = []
        for axes in (OPTICAL_AXES, BODY_AXES):
            for with_distortion in (False, True):
                camera = _fitted_camera(samples.rotated(axes), with_distortion)
                if camera is not None:
                    fits.append((samples.rotated(axes).error_px(camera), cls(camera, axes)))
        for limit_px in (GOOD_ERROR_PX, MAX_ERROR_PX):
            for error_px, fit in fits:
                if error_px <= limit_px:
                    return fit
        raise InputError(
            "the cloud's points do not lie on the rays of a camera at its frame's origin: "
            "record the cloud as the driver publishes it, in the camera's own frame"
        )

    def explains(self, points: Array) -> bool:
        """Whether HxWx3 points may be this camera's too."""
        if size_of(points) != self.camera.size:
            return False
        samples = _samples(points).rotated(self.axes)
        return not samples.are_enough or samples.error_px(self.camera) <= MAX_ERROR_PX

    def depth_of(self, points: Array) -> Array:
        """HxW float32 along the optical axis, in the points' unit."""
        axis = int(np.argmax(self.axes[2]))
        return points[..., axis].astype(np.float32)


@dataclass(frozen=True, eq=False)
class _Samples:
    size: tuple[int, int]
    pixels: Array  # Nx2: x and y
    points: Array  # Nx3

    @property
    def are_enough(self) -> bool:
        """Points in one row or column leave a focal length open."""
        return len(self.points) >= MIN_POINTS and bool(np.ptp(self.pixels, axis=0).all())

    @property
    def are_ahead(self) -> bool:
        return bool((self.points[:, 2] > 0).all())

    @cached_property
    def slopes(self) -> Array:
        """2xN: x / z and y / z."""
        return self.points.T[:2] / self.points.T[2]

    def rotated(self, axes: Array) -> "_Samples":
        return _Samples(self.size, self.pixels, self.points @ axes.T)

    def error_px(self, camera: Camera) -> float:
        if not self.are_ahead:
            return np.inf
        distorted = self.slopes + _distortion_terms(self.slopes) @ camera.d
        seen = distorted.T @ camera.k[:2, :2].T + camera.k[:2, 2]
        return float(np.percentile(np.linalg.norm(seen - self.pixels, axis=1), 95))


def _samples(points: Array) -> _Samples:
    """Of the known points, evenly spread."""
    x, y, z = np.moveaxis(points, 2, 0)
    known = np.flatnonzero(np.isfinite(x) & np.isfinite(y) & np.isfinite(z) & ((x != 0) | (y != 0) | (z != 0)))
    # A fixed stride could be the image's width, and take one column alone.
    chosen = np.random.default_rng(0).choice(known, min(len(known), MAX_POINTS), replace=False)
    rows, columns = np.divmod(chosen, points.shape[1])
    return _Samples(size_of(points), np.c_[columns, rows].astype(float), points[rows, columns].astype(float))


def _distortion_terms(slopes: Array) -> Array:
    """2xNx5: what each of plumb_bob's k1, k2, p1, p2 and k3 adds to the two slopes."""
    x, y = slopes
    r2 = x * x + y * y
    across = [x * r2, x * r2**2, 2 * x * y, r2 + 2 * x * x, x * r2**3]
    down = [y * r2, y * r2**2, r2 + 2 * y * y, 2 * x * y, y * r2**3]
    return np.moveaxis(np.array([across, down]), 1, 2)


def _fitted_camera(samples: _Samples, with_distortion: bool) -> Camera | None:
    """By linear least squares: the columns give fx, cx and the distortion, and then the rows give fy and cy."""
    if not samples.are_ahead:
        return None
    across, down = samples.slopes
    terms = _distortion_terms(samples.slopes) * with_distortion
    ones = np.ones_like(across)
    fx, cx, *scaled = np.linalg.lstsq(np.c_[across, ones, terms[0]], samples.pixels[:, 0], rcond=None)[0]
    if fx <= 1:
        return None
    distortion = np.array(scaled) / fx * with_distortion
    fy, cy = np.linalg.lstsq(np.c_[down + terms[1] @ distortion, ones], samples.pixels[:, 1], rcond=None)[0]
    if fy <= 1:
        return None
    k = camera_matrix(fx, fy, cx, cy)
    return Camera(samples.size, k, distortion, np.eye(3), np.c_[k, np.zeros(3)])
