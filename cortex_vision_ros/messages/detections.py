"""Objects, shapes and fixations as the fields of vision_msgs."""

import math

import numpy as np

from cortex_vision_ros.attention.regions import Fixation
from cortex_vision_ros.base.images import Array
from cortex_vision_ros.gist.shapes import Shape
from cortex_vision_ros.messages.types import Fields, xyz
from cortex_vision_ros.segregation.objects import UNKNOWN, ProtoObject, Ranking

TILT_VARIANCE = math.radians(2) ** 2
TURN_VARIANCE = math.radians(8) ** 2
ROUND_TURN_VARIANCE = math.radians(26) ** 2  # any turn fits a round footprint
ORIGIN = np.zeros(3)
ACROSS_SHARE = 0.5  # a centre is surer across the line of sight than along it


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


def _covariance(proto_object: ProtoObject, eye: Array) -> Array:
    sight = (proto_object.center - eye) / np.linalg.norm(proto_object.center - eye)
    up = proto_object.axes[:, 2]
    is_round = proto_object.size[:2].max() < 1.2 * proto_object.size[:2].min()
    turn_variance = ROUND_TURN_VARIANCE if is_round else TURN_VARIANCE
    covariance = np.zeros((6, 6))
    covariance[:3, :3] = proto_object.uncertainty**2 * (
        ACROSS_SHARE**2 * np.eye(3) + (1 - ACROSS_SHARE**2) * np.outer(sight, sight)
    )
    covariance[3:, 3:] = TILT_VARIANCE * np.eye(3) + (turn_variance - TILT_VARIANCE) * np.outer(up, up)
    return covariance


def _results(ranking: Ranking, pose: Fields | None = None) -> list[Fields]:
    return [{"hypothesis": {"class_id": name, "score": score}, "pose": pose} for name, score in ranking]


def _box_2d(x: float, y: float, width: float, height: float, theta: float = 0.0) -> Fields:
    """In pixels. `theta` is radians anticlockwise as the image is seen, so from x away from y, which points down."""
    return {"center": {"position": {"x": x, "y": y}, "theta": theta}, "size_x": width, "size_y": height}


def _posed(proto_object: ProtoObject, eye: Array = ORIGIN) -> Fields:
    return {"pose": pose_fields(proto_object.center, proto_object.axes), "covariance": _covariance(proto_object, eye)}


def _id(track_id: int) -> str:
    return str(track_id) if track_id else ""


def detection_3d(proto_object: ProtoObject, ranking: Ranking | None = None, eye: Array = ORIGIN) -> Fields:
    """With the object's own ranking, unless another is given. `eye` is the camera's place in the box's frame."""
    pose = _posed(proto_object, eye)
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
        "results": _results(proto_object.ranking, _posed(proto_object)),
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
