"""A stereo rig, and the geometry of its rectified images."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from os import PathLike

import numpy as np

from cortex_vision_ros.base.errors import InputError
from cortex_vision_ros.base.images import Array
from cortex_vision_ros.camera.calibration.formats import Calibration
from cortex_vision_ros.camera.calibration.reader import naming, read_calibration
from cortex_vision_ros.camera.model import Camera, Size, numbers, size_in_words
from cortex_vision_ros.camera.plausibility import check_lens, check_rectified_pair, checked_baseline
from cortex_vision_ros.camera.settings import RetinaSettings
from cortex_vision_ros.camera.stereo_pair import centred_matrix, ideal_pair, is_swapped, with_baseline

DEPTH_CAMERA_BASELINE = 0.075  # metres, nominal: only the noise model uses it


@dataclass(frozen=True, eq=False)
class StereoRig:
    """Lengths are metres. Points are in the left optical frame, not the rectified frame that R turns it to."""

    left: Camera
    right: Camera
    sized: Callable[[Size], "StereoRig"] | None = None  # where the calibration leaves the image size open

    @classmethod
    def of(cls, left: Camera, right: Camera, baseline: float = 0) -> "StereoRig":
        """Check a pair. A `baseline` other than 0 replaces a missing or mis-scaled one."""
        baseline = checked_baseline(left, right, baseline)
        if left.size != right.size:
            raise InputError(
                f"the cameras were calibrated at {size_in_words(left.size)} and {size_in_words(right.size)}: "
                "use one size"
            )
        if left.rectified:
            check_rectified_pair(left, right)
        # Raw images can be rectified to any P, so both eyes take the left one's focal length and principal row.
        shared = left.p.copy()
        shared[0, 2] = right.p[0, 2]
        right = replace(right, p=shared)
        if right.rectified:
            right = right.as_rectified()
        return cls(with_baseline(left, 0), with_baseline(right, baseline))

    @classmethod
    def of_depth_camera(cls, camera: Camera) -> "StereoRig":
        """For a colour camera that brings its own aligned depth. Its raw images are undistorted, and not turned."""
        rotation = camera.r if camera.rectified else np.eye(3)
        camera = replace(camera, r=rotation, p=np.c_[camera.k, np.zeros(3)])
        return cls.of(camera, camera, DEPTH_CAMERA_BASELINE)

    @classmethod
    def of_cameras(cls, cameras: Sequence[Camera], settings: RetinaSettings) -> "StereoRig":
        """The rig for the images that the settings describe, from the left camera and the right one, if any."""
        if settings.takes_rectified:
            cameras = [camera.as_rectified() for camera in cameras]
        if settings.depth:
            return cls.of_depth_camera(cameras[0])
        if len(cameras) == 1:
            raise InputError("it describes one camera: give the left and right files, or their folder")
        left, right = cameras
        if settings.driver == "oak" and left.offset[0] > 0 and right.offset[0] == 0:
            # Its driver writes the right eye's Tx into the left eye's P.
            right = with_baseline(right, left.offset[0])
            left = with_baseline(left, 0)
        if settings.swapped and is_swapped((left, right)):
            left, right = right, left
        return cls.of(left, right, settings.baseline)

    @classmethod
    def of_calibration(cls, calibration: Calibration, settings: RetinaSettings) -> "StereoRig":
        def checked(cameras: Sequence[Camera]) -> StereoRig:
            for camera in cameras:
                check_lens(camera, settings.off_centre)
            return cls.of_cameras(cameras, settings)

        rig = checked(calibration.cameras)
        cameras_at = calibration.cameras_at
        if cameras_at is None:
            return rig
        return replace(rig, sized=lambda size: checked(cameras_at(size)))

    @classmethod
    def load(
        cls, *paths: str | PathLike[str], baseline: float = 0, off_centre: bool = False, swapped: bool = False
    ) -> "StereoRig":
        """From a calibration file, a pair of them, or their folder. The keywords are the retina's parameters."""
        settings = RetinaSettings(baseline=baseline, off_centre=off_centre, swapped=swapped)
        with naming(paths):
            return cls.of_calibration(read_calibration(paths), settings)

    @classmethod
    def pinhole(cls, width: int, height: int, focal: float, baseline: float) -> "StereoRig":
        """A rectified rig with the principal point at the centre. The focal length is in pixels."""
        width, height, focal, baseline = numbers([width, height, focal, baseline], "width, height, focal, baseline", 4)
        if focal <= 0:
            raise InputError(f"focal is {focal:g}: give the focal length in pixels, above 0")
        return cls.of(*ideal_pair((width, height), centred_matrix((width, height), focal), baseline))

    @property
    def size(self) -> Size | None:
        return None if self.sized else self.left.size

    @property
    def focal(self) -> float:
        """Of the rectified images, in pixels."""
        return float(self.left.p[0, 0])

    @property
    def baseline(self) -> float:
        return float(-self.right.p[0, 3] / self.right.p[0, 0])

    @property
    def shift_at_infinity(self) -> float:
        """x_left - x_right of a point infinitely far away."""
        return float(self.left.p[0, 2] - self.right.p[0, 2])

    def at_size(self, size: Size, resized: str = "") -> "StereoRig":
        """The rig for images of this size. `resized` says how they came to differ: scaled, or cropped at the centre."""
        if self.sized:
            return self.sized(size)
        if size == self.left.size:
            return self
        if resized == "scaled":
            return StereoRig(self.left.scaled_to(size), self.right.scaled_to(size))
        if resized == "cropped":
            return StereoRig(self.left.cropped_to(size), self.right.cropped_to(size))
        raise InputError(
            f"the images are {size_in_words(size)} but the calibration is for {size_in_words(self.left.size)}: "
            "set the parameter `resized` to scaled or cropped, or calibrate at this size"
        )

    @cached_property
    def rectified(self) -> "StereoRig":
        """The rig whose images are this one's after rectification."""
        if self.left.rectified and self.right.rectified:
            return self
        return StereoRig(self.left.as_rectified(), self.right.as_rectified())

    def point_at(self, x: Array | float, y: Array | float, depth: Array | float) -> Array:
        """The ...x3 points of rectified pixels at a depth. The arguments have one shape, or `depth` is a number."""
        p = self.left.p
        across = (x - p[0, 2]) / p[0, 0] * depth
        down = (y - p[1, 2]) / p[1, 1] * depth
        return np.stack([across, down, depth + 0 * x], -1) @ self.left.r

    def pixel_of(self, points: Array) -> Array:
        """x, y and depth, ...x3, of ...x3 points. Behind the camera the depth is negative."""
        seen = np.asarray(points) @ (self.left.p[:, :3] @ self.left.r).T
        depth = seen[..., 2:]
        return np.concatenate([seen[..., :2] / np.maximum(np.abs(depth), 1e-9), depth], -1)

    @cached_property
    def rays(self) -> Array:
        """HxWx3 float32: each pixel's point at a depth of 1."""
        y, x = np.indices(self.left.size[::-1])
        return self.point_at(x, y, 1.0).astype(np.float32)
