"""Objects and the focus for RViz."""

import numpy as np

from cortex_vision_ros.messages.detections import pose_fields
from cortex_vision_ros.messages.types import Fields, xyz
from cortex_vision_ros.percept import Percept
from cortex_vision_ros.segregation.objects import ProtoObject
from cortex_vision_ros.viewer.drawing import caption, track_colour

CUBE = 1
SPHERE = 2
LINE_STRIP = 4
TEXT = 9
DELETE_ALL = 3
# z is a letter's height and x a space's width. Without x, RViz spaces the words as for letters a metre high.
TEXT_SCALE = {"x": 0.011, "z": 0.022}
WHITE = {"r": 1.0, "g": 1.0, "b": 1.0, "a": 1.0}
GREEN = {"r": 0.3, "g": 1.0, "b": 0.3, "a": 1.0}


def marker_fields(percept: Percept, header: Fields) -> Fields:
    """A MarkerArray that replaces the last one."""
    markers: list[Fields] = [{"action": DELETE_ALL}]
    for number, proto_object in enumerate(percept.objects):
        markers += [_box(proto_object) | {"id": number}, _name(proto_object) | {"id": number}]
    if percept.fixations and percept.fixations[0].point is not None:
        pose = pose_fields(percept.fixations[0].point, np.eye(3))
        markers.append({"ns": "focus", "type": SPHERE, "pose": pose, "scale": xyz([0.02] * 3), "color": WHITE})
    if percept.targets:
        markers.append(_box(percept.targets[0]) | {"ns": "target", "color": GREEN | {"a": 0.5}})
    hand = percept.target_hand
    if hand is not None:
        line = {"type": LINE_STRIP, "points": list(map(xyz, hand)), "pose": pose_fields(np.zeros(3), np.eye(3))}
        markers.append(line | {"ns": "grasp", "scale": {"x": 0.006}, "color": GREEN})
    return {"markers": [marker | {"header": header, "lifetime": {"sec": 1}} for marker in markers]}


def _box(proto_object: ProtoObject) -> Fields:
    blue, green, red = np.divide(track_colour(proto_object.track_id), 255)
    paint = {"r": red, "g": green, "b": blue, "a": 0.55}
    pose = pose_fields(proto_object.center, proto_object.axes)
    return {"ns": "boxes", "type": CUBE, "pose": pose, "scale": xyz(proto_object.size), "color": paint}


def _name(proto_object: ProtoObject) -> Fields:
    above = pose_fields(proto_object.center + proto_object.axes[:, 2] * (proto_object.size[2] / 2 + 0.025), np.eye(3))
    return {
        "ns": "names",
        "type": TEXT,
        "pose": above,
        "scale": TEXT_SCALE,
        "color": WHITE,
        "text": caption(proto_object),
    }
