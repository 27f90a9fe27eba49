"""Boxes and rigid transforms. Lengths are metres, and a pose is a 4x4."""

from dataclasses import dataclass

import numpy as np

from cortex_vision_ros.base.errors import InputError
from cortex_vision_ros.base.images import Array

_SIGNS = np.array([(x, y, z) for x in (-1, 1) for y in (-1, 1) for z in (-1, 1)])


def checked_points(points: object) -> Array:
    """As Nx3 float64. One that is not finite lies nowhere, and is kept."""
    try:
        array = np.array(points, float, order="C")
    except (TypeError, ValueError):
        raise InputError(f"points is {points!r:.60}: give an Nx3 array of metres") from None
    if array.shape == (0,):
        return array.reshape(0, 3)
    if array.ndim != 2 or array.shape[1] != 3:
        raise InputError(f"points has shape {array.shape}: give an Nx3 array of metres")
    return array


def moved(pose: Array, points: Array) -> Array:
    """Points, on the last axis, taken through a pose."""
    return points @ pose[:3, :3].T + pose[:3, 3]


def inverse(pose: Array) -> Array:
    back = np.eye(4)
    back[:3, :3] = pose[:3, :3].T
    back[:3, 3] = -pose[:3, 3] @ pose[:3, :3]
    return back


def pose_of(center: Array, axes: Array) -> Array:
    pose = np.eye(4)
    pose[:3, :3] = axes
    pose[:3, 3] = center
    return pose


def turn_about_z(angle: float) -> Array:
    """3x3, by radians."""
    cos = np.cos(angle)
    sin = np.sin(angle)
    return np.array([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]])


@dataclass(frozen=True, eq=False)
class Box:
    center: Array
    size: Array  # along its own axes
    axes: Array  # as columns; z is up

    def moved(self, pose: Array) -> "Box":
        return Box(moved(pose, self.center), self.size, pose[:3, :3] @ self.axes)

    def local(self, points: Array) -> Array:
        """Points in the box's own frame, whose origin is its centre."""
        return (points - self.center) @ self.axes

    def holds(self, points: Array, margin: float = 0.0) -> Array:
        """Which of the points are inside."""
        return np.asarray((np.abs(self.local(points)) <= self.size / 2 + margin).all(axis=-1))

    def distance_to(self, points: Array) -> Array:
        """From each of the points; 0 inside."""
        return np.asarray(np.linalg.norm(np.maximum(np.abs(self.local(points)) - self.size / 2, 0), axis=-1))

    def corners(self) -> Array:
        """8x3."""
        return self.center + (_SIGNS * self.size / 2) @ self.axes.T

    def named_like(self, axes: Array) -> "Box":
        """The same box, turned by quarters about its z so that its x is the nearest to that of other axes."""
        x, y, _ = axes[:, 0] @ self.axes
        quarters = round(np.arctan2(y, x) / (np.pi / 2))
        if quarters == 0:
            return self
        size = self.size[[1, 0, 2]] if quarters % 2 else self.size
        return Box(self.center, size, self.axes @ turn_about_z(quarters * np.pi / 2))
