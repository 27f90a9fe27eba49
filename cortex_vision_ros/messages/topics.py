"""Every output topic: who publishes it, its type, and how a percept becomes its message."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np

from cortex_vision_ros.base.images import Array, size_of
from cortex_vision_ros.messages import clouds, detections
from cortex_vision_ros.messages.camera_info import info_fields
from cortex_vision_ros.messages.images import disparity_fields, image_fields
from cortex_vision_ros.messages.markers import marker_fields
from cortex_vision_ros.messages.types import IMAGE, INFO, Fields, header, serialise, xyz
from cortex_vision_ros.percept import Percept
from cortex_vision_ros.recognition.stage import CategorySettings
from cortex_vision_ros.segregation.objects import UNKNOWN

CLOUD = "sensor_msgs/msg/PointCloud2"
BOXES_2D = "vision_msgs/msg/Detection2DArray"
BOXES_3D = "vision_msgs/msg/Detection3DArray"


@dataclass(frozen=True)
class Topic:
    node: str
    kind: str
    fields: Callable[[Any], Any]  # of a percept; anything false where it has nothing to say
    bytes_a_pixel: int = 0


def _header(percept: Percept) -> Fields:
    return header(percept.frame.stamp, percept.frame.frame_id)


def _image(array: Array | None) -> Fields | None:
    return None if array is None else image_fields(array)


def _detections(percept: Percept, convert: Callable[[Any], Fields], things: Iterable[Any] | None) -> Fields | None:
    return (
        None if things is None else {"detections": [convert(thing) | {"header": _header(percept)} for thing in things]}
    )


def _seeing(percept: Percept) -> bool:
    return bool(percept.found and not percept.blind)


def _conspicuity(percept: Any) -> Fields:
    return image_fields(cv2.resize(np.minimum(percept.gist.conspicuity / 255, 1), size_of(percept.frame.left)))


def _scene(percept: Any) -> Fields:
    return {"results": [{"class_id": name, "score": score} for name, score in percept.gist.scene.ranking]}


# Within a node, a topic that others wait for comes after those that they read with it.
TOPICS = {
    "left/camera_info": Topic("retina", INFO, lambda p: p.frame.rig and info_fields(p.frame.rig.left)),
    "right/camera_info": Topic("retina", INFO, lambda p: p.frame.right is not None and info_fields(p.frame.rig.right)),
    "left/depth_rect": Topic("retina", IMAGE, lambda p: _image(p.frame.depth), 4),
    "right/image_rect": Topic("retina", IMAGE, lambda p: _image(p.frame.right), 3),
    "left/image_rect": Topic("retina", IMAGE, lambda p: _image(p.frame.left), 3),
    "scene_change": Topic("gist", "std_msgs/msg/Header", lambda p: p.gist.scene.changed and _header(p)),
    "scene": Topic("gist", "vision_msgs/msg/Classification", _scene),
    "shapes": Topic("gist", BOXES_2D, lambda p: _detections(p, detections.shape_detection, p.shapes)),
    "conspicuity": Topic("gist", IMAGE, _conspicuity, 4),
    "depth/image": Topic("disparity", IMAGE, lambda p: p.measured and _image(p.depth), 4),
    "depth/camera_info": Topic("disparity", INFO, lambda p: p.measured and info_fields(p.frame.rig.left)),
    "disparity": Topic(
        "disparity",
        "stereo_msgs/msg/DisparityImage",
        lambda p: p.measured and disparity_fields(p.measured, p.frame.rig, _header(p)),
        4,
    ),
    "points2": Topic(
        "disparity", CLOUD, lambda p: p.measured and clouds.organised_cloud(p.frame.left, p.depth, p.frame.rig), 16
    ),
    "excluded": Topic("segregation", IMAGE, lambda p: p.found and _image(p.found.excluded), 1),
    "labels": Topic("segregation", IMAGE, lambda p: _seeing(p) and _image(p.labels), 2),
    "proto_objects": Topic(
        "segregation", BOXES_3D, lambda p: _seeing(p) and _detections(p, detections.proto_detection, p.found.objects)
    ),
    "object_points": Topic(
        "segregation",
        CLOUD,
        lambda p: _seeing(p) and clouds.object_cloud(p.frame.left, p.depth, p.frame.rig, p.labels),
        5,
    ),
    "support_plane": Topic(
        "segregation",
        "geometry_msgs/msg/PoseStamped",
        lambda p: (
            p.found
            and p.found.support
            and {"pose": detections.pose_fields(p.found.support.center, p.found.support.axes)}
        ),
    ),
    "fixations": Topic("attention", BOXES_2D, lambda p: _detections(p, detections.fixation_detection, p.fixations)),
    "focus": Topic(
        "attention",
        "geometry_msgs/msg/PointStamped",
        lambda p: p.attended.focus is not None and {"point": xyz(p.attended.focus)},
    ),
    "target": Topic("attention", BOXES_3D, lambda p: _detections(p, detections.detection_3d, p.attended.targets)),
    "saliency": Topic("attention", IMAGE, lambda p: _image(p.saliency), 4),
    "objects": Topic("categorisation", BOXES_3D, lambda p: _detections(p, detections.detection_3d, p.categorised)),
    "objects_2d": Topic("categorisation", BOXES_2D, lambda p: _detections(p, detections.detection_2d, p.categorised)),
    "overlay": Topic("viewer", IMAGE, lambda p: _image(p.picture), 3),
    "markers": Topic("viewer", "visualization_msgs/msg/MarkerArray", lambda p: marker_fields(p, _header(p))),
}
LATCHED = {"label_info": "vision_msgs/msg/LabelInfo", "vision_info": "vision_msgs/msg/VisionInfo"}


def encode(topic: str, percept: Percept) -> bytes | None:
    """The topic's serialised message, or None where it is to be silent."""
    fields = TOPICS[topic].fields(percept)
    return serialise(TOPICS[topic].kind, fields | {"header": _header(percept)}) if fields else None


def latched_messages(
    stamp: int, names: list[str], settings: CategorySettings, gallery: str, revision: int
) -> dict[str, bytes]:
    classes = [{"class_id": k, "class_name": name} for k, name in enumerate([UNKNOWN, *names])]
    about: dict[str, Fields] = {
        "label_info": {"class_map": classes, "threshold": settings.threshold},
        "vision_info": {
            "method": f"cortex_vision_ros {settings.recogniser}",
            "database_location": gallery,
            "database_version": revision,
        },
    }
    return {topic: serialise(LATCHED[topic], fields | {"header": header(stamp, "")}) for topic, fields in about.items()}
