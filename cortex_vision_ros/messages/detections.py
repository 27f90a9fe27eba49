"""Objects, shapes and fixations as the fields of vision_msgs."""

import math

import numpy as np

from cortex_vision_ros.attention.regions import Fixation
from cortex_vision_ros.base.images import Array
from cortex_vision_ros.gist.shapes import Shape
from cortex_vision_ros.messages.types import Fields, xyz
from cortex_vision_ros.segregation.objects import UNKNOWN, ProtoObject, Ranking

# One standard deviation of a box's orientation.
TILT_DEVIATION_RAD = math.radians(2)  # from its support's normal
YAW_DEVIATION_RAD = math.radians(8)  # about that normal
ROUND_YAW_DEVIATION_RAD = math.radians(26)  # any yaw fits a round footprint: this is uniform over a quarter turn
MAX_ROUND_ASPECT = 1.2  # a round footprint's length over its width
LATERAL_TO_AXIAL = 0.5  # a centre's deviation across the line of sight, over that along it
ORIGIN = np.zeros(3)


def quaternion_of(axes: Array) -> tuple[float, ...]:
    """x, y, z, w of a 3x3 rotation, with w not negative. A library's call takes longer than the rest of a detection."""
    (xx, xy, xz), (yx, yy, yz), (zx, zy, zz) = np.asarray(axes, float).tolist()
    # Each row is the quaternion times four times one of its parts. That of the largest part is the most exact.
    rows = (
        (1 + xx - yy - zz, xy + yx, xz + zx, zy - yz),
        (xy + yx, 1 - xx + yy - zz, yz + zy, xz - zx),
        (xz + zx, yz + zy, 1 - xx - yy + zz, yx - xy),
        (zy - yz, xz - zx, yx - xy, 1 + xx + yy + zz),
    )
    row = rows[max(range(4), key=lambda part: rows[part][part])]
    length = math.copysign(math.hypot(*row), row[3])
    return tuple(value / length for value in row)


def pose_fields(center: Array, axes: Array) -> Fields:
    """From 3 metres, and a 3x3 whose columns are the axes."""
    return {"position": xyz(center), "orientation": xyz(quaternion_of(axes))}


def _covariance(proto_object: ProtoObject, camera_position: Array) -> Array:
    """6x6, of the position and then of the rotation about x, y and z."""
    ray = proto_object.center - camera_position
    axial_deviation = proto_object.uncertainty
    lateral_deviation = LATERAL_TO_AXIAL * axial_deviation
    footprint = proto_object.size[:2]
    is_round = footprint.max() < MAX_ROUND_ASPECT * footprint.min()
    yaw_deviation = ROUND_YAW_DEVIATION_RAD if is_round else YAW_DEVIATION_RAD
    covariance = np.zeros((6, 6))
    covariance[:3, :3] = _covariance_about(ray / np.linalg.norm(ray), axial_deviation, lateral_deviation)
    covariance[3:, 3:] = _covariance_about(proto_object.axes[:, 2], yaw_deviation, TILT_DEVIATION_RAD)
    return covariance


def _covariance_about(axis: Array, along: float, across: float) -> Array:
    """3x3, from the standard deviations along a unit vector and across it."""
    return across**2 * np.eye(3) + (along**2 - across**2) * np.outer(axis, axis)


def _results(ranking: Ranking, pose: Fields | None = None) -> list[Fields]:
    return [{"hypothesis": {"class_id": name, "score": score}, "pose": pose} for name, score in ranking]


def _box_2d(x: float, y: float, width: float, height: float, theta: float = 0.0) -> Fields:
    """In pixels. `theta` is radians anticlockwise as the image is seen, so from x away from y, which points down."""
    return {"center": {"position": {"x": x, "y": y}, "theta": theta}, "size_x": width, "size_y": height}


def _pose_with_covariance(proto_object: ProtoObject, camera_position: Array = ORIGIN) -> Fields:
    return {
        "pose": pose_fields(proto_object.center, proto_object.axes),
        "covariance": _covariance(proto_object, camera_position),
    }


def _id(track_id: int) -> str:
    return str(track_id) if track_id else ""


def detection_3d(proto_object: ProtoObject, ranking: Ranking | None = None, camera_position: Array = ORIGIN) -> Fields:
    """With the object's own ranking, unless another is given. `camera_position` is in the same frame as the box."""
    pose = _pose_with_covariance(proto_object, camera_position)
    return {
        "id": _id(proto_object.track_id),
        "results": _results(ranking or proto_object.ranking, pose),
        "bbox": {"center": pose["pose"], "size": xyz(proto_object.size)},
    }


def proto_detection(proto_object: ProtoObject) -> Fields:
    """Its score is the confidence that it is an object."""
    return detection_3d(proto_object, ((UNKNOWN, proto_object.confidence),))


def detection_2d(proto_object: ProtoObject) -> Fields:
    x, y, width, height = proto_object.window
    return {
        "id": _id(proto_object.track_id),
        "results": _results(proto_object.ranking, _pose_with_covariance(proto_object)),
        "bbox": _box_2d(x + (width - 1) / 2, y + (height - 1) / 2, width, height),
    }


def shape_detection(shape: Shape) -> Fields:
    box = _box_2d(*shape.center, *shape.size, theta=-shape.angle)
    return {"results": _results(((shape.kind, shape.score),)), "bbox": box}


def fixation_detection(fixation: Fixation) -> Fields:
    """The box is centred on the fixation. With no depth the position is NaN, never the origin."""
    point = np.full(3, np.nan) if fixation.point is None else fixation.point
    pose = {"pose": {"position": xyz(point), "orientation": {"w": 1.0}}}
    if fixation.match:
        name = fixation.match
    elif fixation.proto_object:
        name = fixation.proto_object.category
    else:
        name = "region"
    _, _, width, height = fixation.window
    return {
        "id": _id(fixation.track_id),
        "results": _results(((name, fixation.saliency),), pose),
        "bbox": _box_2d(fixation.x, fixation.y, width, height),
    }
