"""Where the robot is: its camera's pose, and the parts of itself that the camera may see."""

import re
from dataclasses import dataclass

import numpy as np

from cortex_vision_ros.base.compiled import kernel
from cortex_vision_ros.base.errors import InputError
from cortex_vision_ros.base.images import Array, check_same_size
from cortex_vision_ros.camera.model import numbers
from cortex_vision_ros.camera.rig import StereoRig
from cortex_vision_ros.motion.transforms import TransformTree

Capsule = tuple[Array, Array, float]  # two ends in the camera's frame, and a radius


@dataclass(frozen=True, eq=False)
class Body:
    pose: Array | None = None  # 4x4, from the camera's frame to a fixed one whose z is up
    capsules: tuple[Capsule, ...] = ()
    mask: Array | None = None  # non-zero on the robot, in the rectified image
    fault: str = ""  # why the robot's parts cannot be placed
    warning: str = ""  # why its pose is unknown

    def excluded(self, depth: Array, rig: StereoRig) -> Array | None:
        if self.mask is None and not self.capsules:
            return None
        mask = np.zeros(depth.shape, bool)
        if self.mask is not None:
            check_same_size(depth, self.mask, "the robot's mask")
            mask |= self.mask > 0
        for start, end, radius in self.capsules:
            _mark_capsule(rig.rays, depth, np.array(start, float), np.subtract(end, start, dtype=float), radius, mask)
        return mask


def checked_up(up: Array | None) -> Array | None:
    """The direction against gravity as a unit vector of 3, or None where it is not known."""
    if up is None:
        return None
    direction = numbers(up, "up", 3)
    length = np.linalg.norm(direction)
    if length == 0:
        raise InputError("up is [0, 0, 0]: give a vector against gravity, or None")
    return direction / length


def parse_volumes(text: str) -> list[tuple[str, str, float]]:
    """'gripper:0.1, elbow..wrist:0.06' is a ball round one frame and a capsule between two."""
    volumes = []
    for entry in filter(None, (entry.strip() for entry in text.split(","))):
        match = re.fullmatch(r"([\w/-]+)(?:\s*\.\.\s*([\w/-]+))?\s*:\s*(\d*\.?\d+)", entry)
        if not match or not 0 < float(match[3]) <= 2:
            raise InputError(
                f"exclude has {entry!r}: write FRAME:RADIUS or FRAME..FRAME:RADIUS, with a radius up to 2 m"
            )
        volumes.append((match[1], match[2] or match[1], float(match[3])))
    return volumes


def locate_body(
    tree: TransformTree, camera: str, stamp: int, fixed_frame: str, exclude: str, mask: Array | None = None
) -> Body:
    pose, warning = None, ""
    try:
        pose = tree.lookup(fixed_frame, camera, stamp) if fixed_frame else None
    except InputError as error:
        warning = f"following the camera from the images instead: {error}"
    try:
        capsules = tuple(
            (tree.lookup(camera, start, stamp)[:3, 3], tree.lookup(camera, end, stamp)[:3, 3], radius)
            for start, end, radius in parse_volumes(exclude)
        )
    except InputError as error:
        return Body(pose, fault=f"the robot's own parts cannot be placed: {error}")
    return Body(pose, capsules, mask, warning=warning)


@kernel
def _mark_capsule(rays: Array, depth: Array, start: Array, axis: Array, radius: float, mask: Array) -> None:
    """A pixel with no depth is the robot's if its ray passes through the capsule: bare metal often has none."""
    ax, ay, az = axis
    sx, sy, sz = start
    length = max(ax * ax + ay * ay + az * az, 1e-12)
    for v in range(depth.shape[0]):
        for u in range(depth.shape[1]):
            x, y, z = rays[v, u, 0], rays[v, u, 1], rays[v, u, 2]
            ray_ray, ray_axis, ray_start = x * x + y * y + z * z, x * ax + y * ay + z * az, x * sx + y * sy + z * sz
            start_axis, distance = sx * ax + sy * ay + sz * az, float(depth[v, u])
            if np.isnan(distance):
                along = (ray_start * ray_axis - start_axis * ray_ray) / max(ray_ray * length - ray_axis**2, 1e-12)
                distance = max((ray_start + min(max(along, 0), 1) * ray_axis) / ray_ray, 0)
            along = min(max((distance * ray_axis - start_axis) / length, 0), 1)
            gap = (
                (distance * x - sx - along * ax) ** 2
                + (distance * y - sy - along * ay) ** 2
                + (distance * z - sz - along * az) ** 2
            )
            mask[v, u] |= gap < radius * radius
