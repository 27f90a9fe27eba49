"""A stereo rig, and the geometry of its rectified images."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from os import PathLike
from pathlib import Path

import numpy as np

from cortex_vision_ros.base.errors import InputError
from cortex_vision_ros.base.images import Array
from cortex_vision_ros.camera.calibration.reader import read_calibration
from cortex_vision_ros.camera.model import Camera, Size, numbers
from cortex_vision_ros.camera.stereo_pair import Pair, ideal_pair, with_baseline

SHORTEST_BASELINE, LONGEST_BASELINE = 0.002, 3.0
DEPTH_CAMERA_BASELINE = 0.075  # nominal: only the noise model uses it


@dataclass(frozen=True, eq=False)
class StereoRig:
    """Lengths are metres. Points are in the left optical frame, not the rectified frame that R turns it to."""

    left: Camera
    right: Camera
    sized: Callable[[Size], Pair] | None = None  # where the calibration leaves the image size open

    @classmethod
    def of(
        cls, left: Camera, right: Camera, baseline: float = 0, sized: Callable[[Size], Pair] | None = None
    ) -> "StereoRig":
        """Check a pair. A `baseline` other than 0 replaces a missing or mis-scaled one."""
        own = float(left.p[0, 3] / left.p[0, 0] - right.p[0, 3] / right.p[0, 0])
        _check_baseline(baseline if baseline and own >= 0 else own)
        if left.size != right.size:
            raise InputError(
                f"the cameras were calibrated at {_words(left.size)} and {_words(right.size)}: use one size"
            )
        # Rows can only line up under one focal length and one principal row.
        shared = left.p.copy()
        shared[0, 2] = right.p[0, 2]
        return cls(with_baseline(left, 0), with_baseline(replace(right, p=shared), baseline or own), sized)

    @classmethod
    def load(cls, *paths: str | PathLike[str], baseline: float = 0) -> "StereoRig":
        """From a calibration file, a pair of them, or their folder."""
        try:
            pair, sized = read_calibration([Path(path).expanduser() for path in paths])
            return cls.of(*pair, baseline, sized)
        except InputError as error:
            raise InputError(f"calibration {', '.join(map(str, paths))}: {error}") from None

    @classmethod
    def pinhole(cls, width: int, height: int, focal: float, baseline: float) -> "StereoRig":
        """A rectified rig with the principal point at the centre. The focal length is in pixels."""
        width, height, focal, baseline = numbers([width, height, focal, baseline], "width, height, focal, baseline", 4)
        if focal <= 0:
            raise InputError(f"focal is {focal:g}: give the focal length in pixels, above 0")
        k = np.array([[focal, 0, (width - 1) / 2], [0, focal, (height - 1) / 2], [0, 0, 1]])
        return cls.of(*ideal_pair((width, height), k, baseline))

    @classmethod
    def of_depth_camera(cls, camera: Camera) -> "StereoRig":
        """For a colour camera that brings its own aligned depth."""
        camera = replace(camera, r=np.eye(3), p=np.c_[camera.k, np.zeros(3)])
        return cls.of(camera, camera, DEPTH_CAMERA_BASELINE)

    @property
    def size(self) -> Size | None:
        return None if self.sized else self.left.size

    @property
    def focal(self) -> float:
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
            return StereoRig.of(*self.sized(size), self.baseline)
        own = self.left.size
        if size == own:
            return self
        if resized == "scaled":
            change = (0, 0), size, (size[0] / own[0], size[1] / own[1])
        elif resized == "cropped":
            change = ((own[0] - size[0]) // 2, (own[1] - size[1]) // 2), size, (1, 1)
        else:
            raise InputError(
                f"the images are {_words(size)} but the calibration is for {_words(own)}: "
                "set the parameter `resized` to scaled or cropped, or calibrate at this size"
            )
        return StereoRig(self.left.seen_through(*change), self.right.seen_through(*change))

    @cached_property
    def rectified(self) -> "StereoRig":
        """The rig whose images are this one's after rectification."""
        return self if self.left.rectified else StereoRig(self.left.as_rectified(), self.right.as_rectified())

    def point_at(self, x: Array | float, y: Array | float, depth: Array | float) -> Array:
        """The 3D points, on the last axis, of rectified pixels at a depth."""
        p = self.left.p
        return (
            np.stack([(x - p[0, 2]) / p[0, 0] * depth, (y - p[1, 2]) / p[1, 1] * depth, depth + 0 * x], -1)
            @ self.left.r
        )

    def pixel_of(self, points: Array) -> Array:
        """x, y and depth, on the last axis, of 3D points. Behind the camera the depth is negative."""
        seen = np.asarray(points) @ (self.left.p[:, :3] @ self.left.r).T
        return np.concatenate([seen[..., :2] / np.maximum(np.abs(seen[..., 2:]), 1e-9), seen[..., 2:]], -1)

    @cached_property
    def rays(self) -> Array:
        """HxWx3: each pixel's point at a depth of 1."""
        y, x = np.indices(self.left.size[::-1])
        return self.point_at(x, y, 1.0).astype(np.float32)


def _words(size: Size) -> str:
    return f"{size[0]}x{size[1]}"


def _check_baseline(baseline: float) -> None:
    if baseline == 0:
        raise InputError("there is no baseline (Tx is 0 in both P matrices): set the parameter `baseline`, in metres")
    if baseline < 0:
        raise InputError(f"the baseline is {baseline:.4g} m, so the cameras are swapped: exchange left and right")
    if not SHORTEST_BASELINE <= baseline <= LONGEST_BASELINE:
        raise InputError(
            f"a baseline of {baseline:.6g} m is implausible; was it written in another unit, such as millimetres? "
            "Set the parameter `baseline`, in metres"
        )
