"""Messages as plain dictionaries and as bytes. Live topics and bags go through the same code.

rosbags reads an image as a view of its bytes, where rclpy's own classes would copy it twice more.
"""

import struct
from collections.abc import Iterable
from functools import cache
from typing import Any

import numpy as np
from rosbags.interfaces import Nodetype
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

from cortex_vision_ros.messages import vision_msgs

Fields = dict[str, Any]
Message = Any  # a deserialised message: only its attributes matter

IMAGE = "sensor_msgs/msg/Image"
COMPRESSED = "sensor_msgs/msg/CompressedImage"
CLOUD = "sensor_msgs/msg/PointCloud2"
INFO = "sensor_msgs/msg/CameraInfo"
TF = "tf2_msgs/msg/TFMessage"


@cache
def typestore() -> Typestore:
    store = get_typestore(Stores.ROS2_HUMBLE)
    for name, text in vision_msgs.DEFINITIONS.items():
        store.register(get_types_from_msg(text, f"vision_msgs/msg/{name}"))
    return store


def serialise(kind: str, fields: Fields) -> bytes:
    """Fields that are left out are zero or empty."""
    return bytes(typestore().serialize_cdr(_built(kind, fields), kind))


def deserialise(kind: str, data: bytes) -> Message:
    return typestore().deserialize_cdr(memoryview(data), kind)


def _built(kind: str, fields: Fields) -> Message:
    message_class, layout, blank = _recipe(kind)
    given = {name: _value(layout[name], value) for name, value in fields.items() if name in layout}
    return message_class(**(blank | given))


@cache
def _recipe(kind: str) -> tuple[Any, dict[str, Any], Fields]:
    """The class, each field's type, and each field's empty value, which all messages of the kind share."""
    store = typestore()
    layout = dict(store.fielddefs[kind][1])
    return store.types[kind], layout, {name: _value(field, None) for name, field in layout.items()}


def _value(field: tuple[Nodetype, Any], given: Any) -> Any:
    node, about = field
    if node == Nodetype.BASE:
        empty = "" if about[0] == "string" else 0
        return empty if given is None else given
    if node == Nodetype.NAME:
        return _built(about, given or {})
    element, length = about
    element_node, element_about = element
    if element_node == Nodetype.NAME or element_about[0] == "string":
        return [_value(element, item) for item in given or ()]
    if given is None:
        given = np.zeros(length if node == Nodetype.ARRAY else 0)
    return np.ascontiguousarray(given, element_about[0]).ravel()


def header(stamp: int, frame_id: str) -> Fields:
    """The stamp is nanoseconds, here and below."""
    return {"stamp": {"sec": stamp // 10**9, "nanosec": stamp % 10**9}, "frame_id": frame_id}


def stamp_of(message: Message) -> int:
    return int(message.header.stamp.sec) * 10**9 + int(message.header.stamp.nanosec)


def peek_stamp(data: bytes) -> int:
    """Of a serialised message that begins with a header."""
    seconds, nanoseconds = struct.unpack_from("<iI" if data[1] else ">iI", data, 4)
    return seconds * 10**9 + nanoseconds


def xyz(values: Iterable[float]) -> Fields:
    """A point, a vector or, of four values, a quaternion."""
    return dict(zip("xyzw", map(float, values), strict=False))
