"""Every output topic: the product that it shows, its type, and how a percept becomes its message."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

import cv2
import numpy as np

from cortex_vision_ros.attention.saliency import THESIS
from cortex_vision_ros.base.images import Array, size_of
from cortex_vision_ros.gist.stage import Gist
from cortex_vision_ros.graph import WRITERS
from cortex_vision_ros.messages import clouds, detections, planning
from cortex_vision_ros.messages.camera_info import info_fields
from cortex_vision_ros.messages.images import disparity_fields, image_fields
from cortex_vision_ros.messages.markers import marker_fields
from cortex_vision_ros.messages.types import CLOUD, IMAGE, INFO, Fields, header, serialise, xyz
from cortex_vision_ros.percept import Percept
from cortex_vision_ros.recognition.stage import CategorySettings
from cortex_vision_ros.segregation.objects import UNKNOWN, Segregation

BOXES_2D = "vision_msgs/msg/Detection2DArray"
BOXES_3D = "vision_msgs/msg/Detection3DArray"

ItemT = TypeVar("ItemT")


@dataclass(frozen=True)
class Topic:
    product: str  # the node of the stage that writes this publishes the topic
    kind: str  # the message type
    fields: Callable[[Percept], Fields | None]  # None where it is to be silent
    bytes_a_pixel: int = 0  # about what a message takes for each pixel of the frame; 0 for a small one
    from_inputs: bool = False  # it shows what that stage reads, so the stage itself need not run

    @property
    def node(self) -> str:
        return WRITERS[self.product].node


def _header(percept: Percept) -> Fields:
    return header(percept.frame.stamp, percept.frame.frame_id)


def _image(array: Array | None) -> Fields | None:
    return None if array is None else image_fields(array)


def _detections(percept: Percept, convert: Callable[[ItemT], Fields], items: Iterable[ItemT] | None) -> Fields | None:
    if items is None:
        return None
    return {"detections": [convert(item) | {"header": _header(percept)} for item in items]}


def _left_info(percept: Percept) -> Fields | None:
    return info_fields(percept.frame.rig.left) if percept.frame.rig else None


def _right_info(percept: Percept) -> Fields | None:
    if percept.frame.rig is None or percept.frame.right is None:
        return None
    return info_fields(percept.frame.rig.right)


def _fresh_gist(percept: Percept) -> Gist | None:
    """Gist is published only for the frames that it was found in."""
    if percept.gist is None or percept.gist.stamp != percept.frame.stamp:
        return None
    return percept.gist


def _scene_change(percept: Percept) -> Fields | None:
    gist = _fresh_gist(percept)
    if gist is None or not gist.scene.changed:
        return None
    return _header(percept)


def _scene(percept: Percept) -> Fields | None:
    gist = _fresh_gist(percept)
    if gist is None:
        return None
    return {"results": [{"class_id": name, "score": score} for name, score in gist.scene.ranking]}


def _shapes(percept: Percept) -> Fields | None:
    gist = _fresh_gist(percept)
    return _detections(percept, detections.shape_detection, gist.shapes) if gist else None


def _conspicuity(percept: Percept) -> Fields | None:
    gist = _fresh_gist(percept)
    if gist is None:
        return None
    return image_fields(cv2.resize(np.minimum(gist.conspicuity / 255, 1), size_of(percept.frame.left)))


def _cells(percept: Percept) -> Fields | None:
    gist = _fresh_gist(percept)
    if gist is None or gist.cells is None:
        return None
    return image_fields(cv2.resize(gist.cells, size_of(percept.frame.left), interpolation=cv2.INTER_NEAREST))


def _depth_layer(name: str, percept: Percept) -> Fields | None:
    if percept.depth_map is None or name not in percept.depth_map.layers:
        return None
    return image_fields(np.ascontiguousarray(percept.depth_map.layers[name]))


def _saliency_layer(name: str, percept: Percept) -> Fields | None:
    if percept.saliency_maps is None or THESIS not in percept.saliency_maps.channels:
        return None
    layer = percept.saliency_maps.channels[name]
    return image_fields(cv2.resize(layer / max(float(layer.max()), 1e-9), size_of(percept.frame.left)))


def _depth(percept: Percept) -> Fields | None:
    return image_fields(percept.depth) if percept.depth_map else None


def _confidence(percept: Percept) -> Fields | None:
    return image_fields(percept.confidence) if percept.depth_map else None


def _depth_info(percept: Percept) -> Fields | None:
    return _left_info(percept) if percept.depth_map else None


def _disparity(percept: Percept) -> Fields | None:
    if percept.depth_map is None or percept.frame.rig is None:
        return None
    return disparity_fields(percept.depth_map, percept.frame.rig, _header(percept))


def _points(percept: Percept) -> Fields | None:
    if percept.depth_map is None or percept.frame.rig is None:
        return None
    return clouds.organised_cloud(percept.frame.left, percept.depth, percept.frame.rig)


def _segmentation_unless_blind(percept: Percept) -> Segregation | None:
    """An empty array would tell a planner that the table is empty."""
    return None if percept.blind else percept.segmentation


def _excluded(percept: Percept) -> Fields | None:
    return _image(percept.segmentation.excluded) if percept.segmentation else None


def _labels(percept: Percept) -> Fields | None:
    segmentation = _segmentation_unless_blind(percept)
    return image_fields(segmentation.labels) if segmentation else None


def _proto_objects(percept: Percept) -> Fields | None:
    segmentation = _segmentation_unless_blind(percept)
    return _detections(percept, detections.proto_detection, segmentation.objects) if segmentation else None


def _object_points(percept: Percept) -> Fields | None:
    segmentation = _segmentation_unless_blind(percept)
    if segmentation is None or percept.frame.rig is None:
        return None
    return clouds.object_cloud(percept.frame.left, percept.depth, percept.frame.rig, segmentation.labels)


def _support_plane(percept: Percept) -> Fields | None:
    if percept.segmentation is None or percept.segmentation.support is None:
        return None
    support = percept.segmentation.support
    return {"pose": detections.pose_fields(support.center, support.axes)}


def _fixations(percept: Percept) -> Fields | None:
    return _detections(percept, detections.fixation_detection, percept.fixations)


def _focus(percept: Percept) -> Fields | None:
    if percept.attention is None or percept.attention.focus is None:
        return None
    return {"point": xyz(percept.attention.focus)}


def _target(percept: Percept) -> Fields | None:
    return _detections(percept, detections.detection_3d, percept.attention.targets) if percept.attention else None


def _objects(percept: Percept) -> Fields | None:
    return _detections(percept, detections.detection_3d, percept.detections)


def _objects_2d(percept: Percept) -> Fields | None:
    return _detections(percept, detections.detection_2d, percept.detections)


def _markers(percept: Percept) -> Fields:
    return marker_fields(percept, _header(percept))


# A node publishes in this order, so what others wait for comes first.
TOPICS = {
    "left/camera_info": Topic("frame", INFO, _left_info),
    "right/camera_info": Topic("frame", INFO, _right_info),
    "left/depth_rect": Topic("frame", IMAGE, lambda percept: _image(percept.frame.depth), 4),
    "right/image_rect": Topic("frame", IMAGE, lambda percept: _image(percept.frame.right), 3),
    "left/image_rect": Topic("frame", IMAGE, lambda percept: _image(percept.frame.left), 3),
    "scene_change": Topic("gist", "std_msgs/msg/Header", _scene_change),
    "scene": Topic("gist", "vision_msgs/msg/Classification", _scene),
    "shapes": Topic("gist", BOXES_2D, _shapes),
    "conspicuity": Topic("gist", IMAGE, _conspicuity, 4),
    "depth/image": Topic("depth_map", IMAGE, _depth, 4),
    "depth/camera_info": Topic("depth_map", INFO, _depth_info),
    "disparity": Topic("depth_map", "stereo_msgs/msg/DisparityImage", _disparity, 4),
    "depth/confidence": Topic("depth_map", IMAGE, _confidence, 4),
    "points2": Topic("depth_map", CLOUD, _points, 16),
    "excluded": Topic("segmentation", IMAGE, _excluded, 1),
    "labels": Topic("segmentation", IMAGE, _labels, 2),
    "proto_objects": Topic("segmentation", BOXES_3D, _proto_objects),
    "object_points": Topic("segmentation", CLOUD, _object_points, 5),
    "support_plane": Topic("segmentation", "geometry_msgs/msg/PoseStamped", _support_plane),
    "fixations": Topic("attention", BOXES_2D, _fixations),
    "focus": Topic("attention", "geometry_msgs/msg/PointStamped", _focus),
    "target": Topic("attention", BOXES_3D, _target),
    "saliency": Topic("attention", IMAGE, lambda percept: _image(percept.saliency), 4),
    "objects": Topic("detections", BOXES_3D, _objects),
    "objects_2d": Topic("detections", BOXES_2D, _objects_2d),
    "world": Topic("world_model", BOXES_3D, planning.world_fields),
    "grasps": Topic("grasp_plan", BOXES_3D, planning.grasp_fields),
    "free_space": Topic("free_space", "nav_msgs/msg/OccupancyGrid", planning.free_space_fields),
    "map/occupied": Topic("map_cloud", CLOUD, planning.map_fields, 4),
    "overlay": Topic("picture", IMAGE, lambda percept: _image(percept.picture), 3),
    "markers": Topic("picture", "visualization_msgs/msg/MarkerArray", _markers, from_inputs=True),
    # The thesis's intermediate maps, which are silent under other models.
    "thesis/cells": Topic("gist", IMAGE, _cells, 1),
    "thesis/viewpoints": Topic("depth_map", IMAGE, partial(_depth_layer, "viewpoints"), 12),
    "thesis/lines": Topic("depth_map", IMAGE, partial(_depth_layer, "lines"), 4),
    "thesis/colour": Topic("saliency_maps", IMAGE, partial(_saliency_layer, "colour"), 4),
    "thesis/texture": Topic("saliency_maps", IMAGE, partial(_saliency_layer, "texture"), 4),
}
LATCHED = {"label_info": "vision_msgs/msg/LabelInfo", "vision_info": "vision_msgs/msg/VisionInfo"}
LATCHED_BY = WRITERS["detections"].node


def encode(topic: str, percept: Percept) -> bytes | None:
    """The topic's serialised message, or None where it is to be silent."""
    fields = TOPICS[topic].fields(percept)
    if fields is None:
        return None
    return serialise(TOPICS[topic].kind, {"header": _header(percept)} | fields)


def latched_messages(
    stamp: int, names: list[str], settings: CategorySettings, gallery: str, revision: int
) -> dict[str, bytes]:
    """By topic: every category, and where the taught ones came from. The stamp is nanoseconds."""
    unlabelled_id = 255 if len(names) < 255 else 65535  # as vision_msgs/VisionClass reserves them
    numbered = [(unlabelled_id, UNKNOWN), *enumerate(names, start=1)]
    classes = [{"class_id": number, "class_name": name} for number, name in numbered]
    fields_by_topic: dict[str, Fields] = {
        "label_info": {"class_map": classes, "threshold": settings.threshold},
        "vision_info": {
            "method": f"cortex_vision_ros {settings.recogniser}",
            "database_location": gallery,
            "database_version": revision,
        },
    }
    return {
        topic: serialise(LATCHED[topic], fields | {"header": header(stamp, "")})
        for topic, fields in fields_by_topic.items()
    }
