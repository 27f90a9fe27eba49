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

from cortex_vision_ros.messages import interfaces, vision_msgs

Fields = dict[str, Any]
Message = Any  # a deserialised message: only its attributes matter
FieldType = tuple[Nodetype, Any]  # as rosbags describes it: a primitive, a message, an array or a sequence, and of what

IMAGE = "sensor_msgs/msg/Image"
COMPRESSED = "sensor_msgs/msg/CompressedImage"
CLOUD = "sensor_msgs/msg/PointCloud2"
INFO = "sensor_msgs/msg/CameraInfo"
TF = "tf2_msgs/msg/TFMessage"


@cache
def typestore() -> Typestore:
    store = get_typestore(Stores.ROS2_HUMBLE)
    types = {}
    source = interfaces.source_folder()
    responses = {f"{name}_Response": text.partition("\n---\n")[2] for name, text in interfaces.services(source).items()}
    packages = {
        "vision_msgs": vision_msgs.DEFINITIONS,
        interfaces.PACKAGE: interfaces.definitions(source) | responses,
    }
    for package, definitions in packages.items():
        for name, text in definitions.items():
            types.update(get_types_from_msg(text, f"{package}/msg/{name}"))
    store.register(types)
    return store


@cache
def field_types(msg_type: str) -> dict[str, FieldType]:
    """By field name, in the message's order."""
    return dict(typestore().fielddefs[msg_type][1])


def serialise(msg_type: str, fields: Fields) -> bytes:
    """Fields that are left out are zero or empty."""
    return message_bytes(_message_of(msg_type, fields))


def message_bytes(message: Message) -> bytes:
    return bytes(typestore().serialize_cdr(message, message.__msgtype__))


def deserialise(msg_type: str, data: bytes) -> Message:
    return typestore().deserialize_cdr(memoryview(data), msg_type)


def _message_of(msg_type: str, fields: Fields) -> Message:
    types = field_types(msg_type)
    given = {name: _field_value(types[name], value) for name, value in fields.items() if name in types}
    return typestore().types[msg_type](**(_defaults(msg_type) | given))


@cache
def _defaults(msg_type: str) -> Fields:
    """Each field's empty value, which all messages of the type share."""
    return {name: _field_value(field_type, None) for name, field_type in field_types(msg_type).items()}


def _field_value(field_type: FieldType, given: Any) -> Any:
    category, description = field_type
    if category == Nodetype.BASE:
        empty = "" if description[0] == "string" else 0
        return empty if given is None else given
    if category == Nodetype.NAME:
        return _message_of(description, given or {})
    item_type, length = description
    item_category, item_description = item_type
    if item_category == Nodetype.NAME or item_description[0] == "string":
        return [_field_value(item_type, item) for item in given or ()]
    if given is None:
        given = np.zeros(length if category == Nodetype.ARRAY else 0)
    return np.ascontiguousarray(given, item_description[0]).ravel()


def header(stamp: int, frame_id: str) -> Fields:
    """The stamp is nanoseconds, here and below."""
    return {"stamp": {"sec": stamp // 10**9, "nanosec": stamp % 10**9}, "frame_id": frame_id}


def stamp_of(message: Message) -> int:
    return int(message.header.stamp.sec) * 10**9 + int(message.header.stamp.nanosec)


def peek_stamp(data: bytes) -> int:
    """Of a serialised message that begins with a header."""
    is_little_endian = data[1]  # of the four bytes that come before any CDR message
    seconds, nanoseconds = struct.unpack_from("<iI" if is_little_endian else ">iI", data, 4)
    return seconds * 10**9 + nanoseconds


def xyz(values: Iterable[float]) -> Fields:
    """A point, a vector or, of four values, a quaternion."""
    return dict(zip("xyzw", map(float, values), strict=False))
