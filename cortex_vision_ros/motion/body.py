"""Where the robot is: its camera's pose, and the parts of itself that the camera may see."""

import re
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from cortex_vision_ros.base.compiled import kernel
from cortex_vision_ros.base.errors import InputError
from cortex_vision_ros.base.faults import NO_FAULT, Fault, FaultCode
from cortex_vision_ros.base.images import Array, check_same_size
from cortex_vision_ros.camera.model import numbers
from cortex_vision_ros.camera.rig import StereoRig
from cortex_vision_ros.motion.transforms import TransformTree

Capsule = tuple[Array, Array, float]  # two ends in the camera's frame, and a radius, in metres
LARGEST_RADIUS = 2.0  # metres


@dataclass(frozen=True, eq=False)
class Body:
    pose: Array | None = None  # 4x4, from the camera's frame to a fixed one whose z is up
    capsules: tuple[Capsule, ...] = ()
    mask: Array | None = None  # HxW, non-zero on the robot, in the rectified image
    fault: Fault = NO_FAULT  # why the robot's parts cannot be placed
    warning: Fault = NO_FAULT  # why its pose is unknown
    fixed_frame: str = ""  # the name of the frame that `pose` is in

    def __post_init__(self) -> None:
        if self.pose is not None:
            object.__setattr__(self, "pose", checked_pose(self.pose, "pose"))
        for start, end, radius in self.capsules:
            numbers([*start, *end, radius], "a capsule's ends and radius", 7)

    @property
    def up(self) -> Array | None:
        """The unit vector against gravity in the camera's frame, where it is known."""
        return None if self.pose is None else self.pose[2, :3]

    def excluded(self, depth: Array, rig: StereoRig) -> Array | None:
        """HxW bool, true on the robot, given HxW metres. None if nothing is known of its parts."""
        if self.mask is None and not self.capsules:
            return None
        mask = np.zeros(depth.shape, bool)
        if self.mask is not None:
            check_same_size(depth, self.mask, "the robot's mask")
            mask |= self.mask > 0
        for start, end, radius in self.capsules:
            _mark_capsule(rig.rays, depth, np.array(start, float), np.subtract(end, start, dtype=float), radius, mask)
        return mask


class Volume(NamedTuple):
    start_frame: str
    end_frame: str
    radius: float  # metres


def checked_pose(values: Array, name: str) -> Array:
    """As a float64 4x4, if it is a rigid transform."""
    pose = numbers(values, name, 4, 4)
    turn = pose[:3, :3]
    is_rigid = np.allclose(turn @ turn.T, np.eye(3), atol=1e-2) and np.linalg.det(turn) > 0
    if not is_rigid or not np.allclose(pose[3], (0, 0, 0, 1)):
        raise InputError(f"{name} is {pose.round(3).tolist()}: give a rotation and a translation as a 4x4")
    return pose


def checked_up(up: Array | None) -> Array | None:
    """The direction against gravity as a unit vector of 3, or None where it is not known."""
    if up is None:
        return None
    direction = numbers(up, "up", 3)
    length = np.linalg.norm(direction)
    if length == 0:
        raise InputError("up is [0, 0, 0]: give a vector against gravity, or None")
    return direction / length


def parse_volumes(text: str) -> list[Volume]:
    """'gripper:0.1, elbow..wrist:0.06' is a ball round one frame and a capsule between two."""
    volumes = []
    for entry in filter(None, (entry.strip() for entry in text.split(","))):
        match = re.fullmatch(r"(?P<start>[\w/-]+)(?:\s*\.\.\s*(?P<end>[\w/-]+))?\s*:\s*(?P<radius>\d*\.?\d+)", entry)
        if not match or not 0 < float(match["radius"]) <= LARGEST_RADIUS:
            raise InputError(
                f"exclude has {entry!r}: write FRAME:RADIUS or FRAME..FRAME:RADIUS, with a radius up to 2 m"
            )
        volumes.append(Volume(match["start"], match["end"] or match["start"], float(match["radius"])))
    return volumes


def locate_body(tree: TransformTree, camera: str, stamp: int, fixed_frame: str, exclude: str) -> Body:
    """The body at a stamp in nanoseconds. `camera` and `fixed_frame` are TF frames."""
    pose = None
    warning = NO_FAULT
    if fixed_frame:
        try:
            pose = tree.lookup(fixed_frame, camera, stamp)
        except InputError as error:
            warning = Fault(FaultCode.NO_POSE, f"following the camera from the images instead: {error}")
    if pose is not None and _is_body_frame(camera, pose):
        return Body(
            fault=Fault(
                FaultCode.FRAME_ID,
                f"the images' frame {camera!r} has z up and x forward, so it is not optical and every box would be "
                "misplaced: set the retina's `frame_id` to the optical frame, with z forward and y down",
            )
        )
    capsules = []
    try:
        for volume in parse_volumes(exclude):
            start = tree.lookup(camera, volume.start_frame, stamp)[:3, 3]
            end = tree.lookup(camera, volume.end_frame, stamp)[:3, 3]
            capsules.append((start, end, volume.radius))
    except InputError as error:
        return Body(
            pose,
            fault=Fault(FaultCode.NO_BODY, f"the robot's own parts cannot be placed: {error}"),
            fixed_frame=fixed_frame,
        )
    return Body(pose, tuple(capsules), warning=warning, fixed_frame=fixed_frame)


def _is_body_frame(name: str, pose: Array) -> bool:
    """An optical frame with y level and z rising would be a camera that lies on its side and looks at the ceiling."""
    _, y_rise, z_rise = pose[2, :3]
    return "optical" not in name.lower() and abs(y_rise) < 0.3 and z_rise > 0.2


@kernel
def _mark_capsule(rays: Array, depth: Array, start: Array, axis: Array, radius: float, mask: Array) -> None:
    """A pixel with no depth is the robot's if its ray passes through the capsule: bare metal often has none."""
    ax, ay, az = axis
    sx, sy, sz = start
    axis_axis = max(ax * ax + ay * ay + az * az, 1e-12)
    start_axis = sx * ax + sy * ay + sz * az
    for v in range(depth.shape[0]):
        for u in range(depth.shape[1]):
            x, y, z = rays[v, u, 0], rays[v, u, 1], rays[v, u, 2]
            ray_axis = x * ax + y * ay + z * az
            distance = float(depth[v, u])
            if np.isnan(distance):  # take the ray's nearest approach
                ray_ray = x * x + y * y + z * z
                ray_start = x * sx + y * sy + z * sz
                along = (ray_start * ray_axis - start_axis * ray_ray) / max(ray_ray * axis_axis - ray_axis**2, 1e-12)
                distance = max((ray_start + min(max(along, 0), 1) * ray_axis) / ray_ray, 0)
            along = min(max((distance * ray_axis - start_axis) / axis_axis, 0), 1)
            gap_squared = (
                (distance * x - sx - along * ax) ** 2
                + (distance * y - sy - along * ay) ** 2
                + (distance * z - sz - along * az) ** 2
            )
            mask[v, u] |= gap_squared < radius * radius
