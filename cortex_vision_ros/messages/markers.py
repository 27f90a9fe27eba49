"""Objects and the focus for RViz."""

import numpy as np

from cortex_vision_ros.base.images import Array
from cortex_vision_ros.messages.detections import pose_fields
from cortex_vision_ros.messages.types import Fields, xyz
from cortex_vision_ros.percept import Percept
from cortex_vision_ros.segregation.objects import ProtoObject
from cortex_vision_ros.viewer.drawing import caption, track_colour

# visualization_msgs/Marker's types, and its action.
CUBE = 1
SPHERE = 2
LINE_STRIP = 4
TEXT = 9
DELETE_ALL = 3
# In metres, z is a letter's height and x a space's width. Without x, RViz's spaces are far too wide.
TEXT_SCALE = {"x": 0.011, "z": 0.022}
TEXT_ABOVE_BOX_M = 0.025
FOCUS_DIAMETER_M = 0.02
GRASP_LINE_WIDTH_M = 0.006
WHITE = {"r": 1.0, "g": 1.0, "b": 1.0, "a": 1.0}
GREEN = {"r": 0.3, "g": 1.0, "b": 0.3, "a": 1.0}


def marker_fields(percept: Percept, header: Fields) -> Fields:
    """A MarkerArray that replaces the last one."""
    markers: list[Fields] = [{"action": DELETE_ALL}]
    for number, proto_object in enumerate(percept.objects):
        markers.append(_box(proto_object) | {"id": number})
        markers.append(_name(proto_object) | {"id": number})
    if percept.fixations and percept.fixations[0].point is not None:
        markers.append(_focus(percept.fixations[0].point))
    if percept.targets:
        markers.append(_box(percept.targets[0]) | {"ns": "target", "color": GREEN | {"a": 0.5}})
    hand = percept.target_hand
    if hand is not None:
        markers.append(_grasp(hand))
    return {"markers": [marker | {"header": header, "lifetime": {"sec": 1}} for marker in markers]}


def _focus(point: Array) -> Fields:
    pose = pose_fields(point, np.eye(3))
    return {"ns": "focus", "type": SPHERE, "pose": pose, "scale": xyz([FOCUS_DIAMETER_M] * 3), "color": WHITE}


def _grasp(outline: Array) -> Fields:
    return {
        "ns": "grasp",
        "type": LINE_STRIP,
        "pose": pose_fields(np.zeros(3), np.eye(3)),
        "points": [xyz(point) for point in outline],
        "scale": {"x": GRASP_LINE_WIDTH_M},
        "color": GREEN,
    }


def _box(proto_object: ProtoObject) -> Fields:
    blue, green, red = np.divide(track_colour(proto_object.track_id), 255)
    colour = {"r": red, "g": green, "b": blue, "a": 0.55}
    pose = pose_fields(proto_object.center, proto_object.axes)
    return {"ns": "boxes", "type": CUBE, "pose": pose, "scale": xyz(proto_object.size), "color": colour}


def _name(proto_object: ProtoObject) -> Fields:
    up = proto_object.axes[:, 2]
    position = proto_object.center + up * (proto_object.size[2] / 2 + TEXT_ABOVE_BOX_M)
    return {
        "ns": "names",
        "type": TEXT,
        "pose": pose_fields(position, np.eye(3)),
        "scale": TEXT_SCALE,
        "color": WHITE,
        "text": caption(proto_object),
    }
