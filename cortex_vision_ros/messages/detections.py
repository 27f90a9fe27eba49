"""Objects, shapes and fixations to and from vision_msgs."""

import math

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from cortex_vision_ros.attention.regions import Fixation
from cortex_vision_ros.base.images import Array
from cortex_vision_ros.gist.shapes import Shape
from cortex_vision_ros.messages.types import Fields, Message, xyz
from cortex_vision_ros.segregation.objects import UNKNOWN, ProtoObject, Ranking, Segregation
from cortex_vision_ros.segregation.outlines import windows

TILT_VARIANCE, TURN_VARIANCE, ROUND_TURN_VARIANCE = np.radians([2, 8, 26]) ** 2
ACROSS_SHARE = 0.5  # a centre is surer across the line of sight than along it


def quaternion_of(axes: Array) -> Array:
    """x, y, z, w. SciPy's checks of the matrix take longer than the rest of a detection."""
    turn = cv2.Rodrigues(np.asarray(axes, float))[0].ravel()
    half = math.hypot(*turn) / 2
    return np.append(turn * (math.sin(half) / half if half else 1) / 2, math.cos(half))


def pose_fields(center: Array, axes: Array) -> Fields:
    return {"position": xyz(center), "orientation": xyz(quaternion_of(axes))}


def _covariance(found: ProtoObject) -> Array:
    sight, up = found.center / np.linalg.norm(found.center), found.axes[:, 2]
    turn = ROUND_TURN_VARIANCE if found.size[:2].max() < 1.2 * found.size[:2].min() else TURN_VARIANCE
    covariance = np.zeros((6, 6))
    covariance[:3, :3] = found.uncertainty**2 * (
        ACROSS_SHARE**2 * np.eye(3) + (1 - ACROSS_SHARE**2) * np.outer(sight, sight)
    )
    covariance[3:, 3:] = TILT_VARIANCE * np.eye(3) + (turn - TILT_VARIANCE) * np.outer(up, up)
    return covariance


def _results(ranking: Ranking, pose: Fields | None = None) -> list[Fields]:
    return [{"hypothesis": {"class_id": name, "score": score}, "pose": pose} for name, score in ranking]


def _box_2d(x: float, y: float, width: float, height: float, angle: float = 0.0) -> Fields:
    return {"center": {"position": {"x": x, "y": y}, "theta": angle}, "size_x": width, "size_y": height}


def _posed(found: ProtoObject) -> Fields:
    return {"pose": pose_fields(found.center, found.axes), "covariance": _covariance(found)}


def detection_3d(found: ProtoObject, ranking: Ranking | None = None) -> Fields:
    pose = _posed(found)
    return {
        "id": str(found.track_id or ""),
        "results": _results(ranking or found.ranking, pose),
        "bbox": {"center": pose["pose"], "size": xyz(found.size)},
    }


def proto_detection(found: ProtoObject) -> Fields:
    """Its score is the confidence that it is an object."""
    return detection_3d(found, ((UNKNOWN, found.confidence),))


def detection_2d(found: ProtoObject) -> Fields:
    x, y, width, height = found.window
    return {
        "id": str(found.track_id),
        "results": _results(found.ranking, _posed(found)),
        "bbox": _box_2d(x + (width - 1) / 2, y + (height - 1) / 2, width, height),
    }


def shape_detection(shape: Shape) -> Fields:
    return {"results": _results(((shape.kind, shape.score),)), "bbox": _box_2d(*shape.center, *shape.size, shape.angle)}


def fixation_detection(fixation: Fixation) -> Fields:
    """The box is centred on the fixation. With no depth the position is NaN, never the origin."""
    pose = {
        "pose": {"position": xyz([np.nan] * 3 if fixation.point is None else fixation.point), "orientation": {"w": 1.0}}
    }
    name = fixation.match or (fixation.proto_object.category if fixation.proto_object else "region")
    return {
        "id": str(fixation.track_id or ""),
        "results": _results(((name, fixation.saliency),), pose),
        "bbox": _box_2d(fixation.x, fixation.y, *fixation.window[2:]),
    }


def ranking_of(detection: Message) -> Ranking:
    return tuple((result.hypothesis.class_id, result.hypothesis.score) for result in detection.results)


def _vector(value: Message) -> Array:
    return np.array([getattr(value, name) for name in "xyzw" if hasattr(value, name)])


def segregation_of(labels: Array, message: Message, excluded: Array | None = None) -> Segregation:
    """From `labels` and the `proto_objects` or `objects` of the same frame, whose detection k has label k + 1."""
    objects = []
    for label, (detection, window) in enumerate(
        zip(message.detections, windows(labels, len(message.detections)), strict=True), 1
    ):
        box, ranking = detection.bbox, ranking_of(detection)
        axes = Rotation.from_quat(_vector(box.center.orientation)).as_matrix()
        variances = detection.results[0].pose.covariance[:15:7]
        uncertainty = float(np.sqrt(variances.sum() / (1 + 2 * ACROSS_SHARE**2)))
        objects.append(
            ProtoObject(
                label,
                _vector(box.center.position),
                _vector(box.size),
                axes,
                ranking[0][1],
                window,
                uncertainty,
                track_id=int(detection.id),
                ranking=ranking,
            )
        )
    return Segregation(labels, objects, excluded=excluded)


def shapes_of(message: Message) -> list[Shape]:
    """Without their corners, which the message does not carry."""
    return [
        Shape(
            ranking_of(d)[0][0],
            (d.bbox.center.position.x, d.bbox.center.position.y),
            (d.bbox.size_x, d.bbox.size_y),
            d.bbox.center.theta,
            ranking_of(d)[0][1],
        )
        for d in message.detections
    ]


def fixations_of(message: Message) -> list[Fixation]:
    fixations = []
    for detection in message.detections:
        (x, y) = _vector(detection.bbox.center.position)
        width = int(detection.bbox.size_x)
        height = int(detection.bbox.size_y)
        point = _vector(detection.results[0].pose.pose.position)
        window = int(x) - width // 2, int(y) - height // 2, width, height
        fixations.append(
            Fixation(x, y, window, ranking_of(detection)[0][1], point=point if np.isfinite(point).all() else None)
        )
    return fixations


def track_ids(message: Message) -> list[int]:
    return [int(detection.id or 0) for detection in message.detections]
