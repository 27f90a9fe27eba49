"""A dataclass to and from the message of cortex_vision_interfaces that has its name and its fields.

A field that the message lacks is not sent, and takes its default. The others correspond as follows.

    bool, int, float, str    bool, int64, float64, string
    a NumPy array, Fault     Array, Fault
    X | None                 X[<=1]
    a list or a tuple        X[] or X[N]; or, since ROS cannot nest sequences, a message that holds the items
"""

from collections.abc import Callable
from dataclasses import is_dataclass
from functools import cache, lru_cache
from types import NoneType
from typing import Any, NamedTuple, TypeVar, get_args, get_origin, get_type_hints

import numpy as np
from rosbags.interfaces import Nodetype

from cortex_vision_ros.base.errors import InputError
from cortex_vision_ros.base.faults import Fault, FaultCode
from cortex_vision_ros.base.images import Array
from cortex_vision_ros.camera.rig import StereoRig
from cortex_vision_ros.messages.interfaces import PACKAGE
from cortex_vision_ros.messages.types import FieldType, Message, deserialise, field_types, message_bytes, typestore

ResultT = TypeVar("ResultT")

ARRAY = f"{PACKAGE}/msg/Array"
FAULT = f"{PACKAGE}/msg/Fault"
CURE = "keep other publishers off the _details topics, and restart all the nodes together after an upgrade"


class Converter(NamedTuple):
    """Made once for each type, so that no frame pays for looking at type hints."""

    to_ros: Callable[[Any], Any]
    from_ros: Callable[[Any], Any]


def to_bytes(result: Any) -> bytes:
    """The serialised message of a dataclass."""
    result_class: type = type(result)
    return message_bytes(converter_for(result_class, _field_type_of(result_class)).to_ros(result))


def from_bytes(result_class: type[ResultT], data: bytes) -> ResultT:
    field_type = _field_type_of(result_class)
    hint: Any = result_class
    return converter_for(hint, field_type).from_ros(deserialise(field_type[1], data))


def _field_type_of(result_class: type) -> FieldType:
    return Nodetype.NAME, f"{PACKAGE}/msg/{result_class.__name__}"


@cache
def converter_for(hint: Any, field_type: FieldType) -> Converter:
    """Between the values of a Python type hint and those of a message's field."""
    category, description = field_type
    if category == Nodetype.BASE:
        return Converter(_unchanged, _unchanged)
    if category == Nodetype.NAME:
        return _message_converter(hint, description)
    item_type, _ = description
    items = _sequence_converter(get_args(hint)[0], item_type)
    if NoneType in get_args(hint):
        return Converter(
            lambda value: items.to_ros([] if value is None else [value]),
            lambda sequence: next(iter(items.from_ros(sequence)), None),
        )
    list_or_tuple = get_origin(hint)
    return Converter(items.to_ros, lambda sequence: list_or_tuple(items.from_ros(sequence)))


def _unchanged(value: Any) -> Any:
    return value


def _sequence_converter(item_hint: Any, item_type: FieldType) -> Converter:
    category, description = item_type
    if category == Nodetype.BASE and description[0] != "string":  # rosbags holds numbers in arrays
        return Converter(lambda numbers: np.array(numbers, description[0]), np.ndarray.tolist)
    to_ros, from_ros = converter_for(item_hint, item_type)
    return Converter(lambda values: list(map(to_ros, values)), lambda items: list(map(from_ros, items)))


def _message_converter(hint: Any, msg_type: str) -> Converter:
    if msg_type == ARRAY:
        return Converter(_array_to_ros, _array_from_ros)
    if msg_type == FAULT:
        return Converter(_fault_to_ros, _fault_from_ros)
    if hint is StereoRig:
        return _with_shared_results(_dataclass_converter(hint, msg_type), msg_type)
    if is_dataclass(hint):
        return _dataclass_converter(hint, msg_type)
    if get_origin(hint) is list:
        items = converter_for(hint, field_types(msg_type)["items"])
        message_class = typestore().types[msg_type]
        return Converter(lambda values: message_class(items.to_ros(values)), lambda ros: items.from_ros(ros.items))
    return _tuple_converter(msg_type)


def _dataclass_converter(result_class: Any, msg_type: str) -> Converter:
    message_class = typestore().types[msg_type]
    hints = get_type_hints(result_class)
    fields = [(name, converter_for(hints[name], field_type)) for name, field_type in field_types(msg_type).items()]

    def to_ros(result: object) -> Message:
        return message_class(*[field.to_ros(getattr(result, name)) for name, field in fields])

    def from_ros(message: Message) -> object:
        return result_class(**{name: field.from_ros(getattr(message, name)) for name, field in fields})

    return Converter(to_ros, from_ros)


def _tuple_converter(msg_type: str) -> Converter:
    """For a tuple of numbers and strings, which are the message's fields in order."""
    message_class = typestore().types[msg_type]
    names = list(field_types(msg_type))
    return Converter(lambda values: message_class(*values), lambda ros: tuple(getattr(ros, name) for name in names))


def _with_shared_results(converter: Converter, msg_type: str) -> Converter:
    """Equal messages give the same object, so that a rig works out its rays once and not for every frame."""

    @lru_cache(maxsize=2)
    def from_data(data: bytes) -> object:
        return converter.from_ros(deserialise(msg_type, data))

    return Converter(lru_cache(maxsize=2)(converter.to_ros), lambda message: from_data(message_bytes(message)))


def _array_to_ros(array: Array) -> Message:
    data = array.tobytes() if np.count_nonzero(array) else b""  # a blind frame's labels are a whole image of zeros
    return typestore().types[ARRAY](array.dtype.str, np.array(array.shape, np.uint32), np.frombuffer(data, np.uint8))


def _array_from_ros(message: Message) -> Array:
    shape = message.shape.tolist()
    try:
        if not len(message.data):
            return np.zeros(shape, message.dtype)
        return message.data.copy().view(message.dtype).reshape(shape)  # the copy is aligned, and can be written
    except (TypeError, ValueError):
        raise InputError(
            f"{len(message.data)} bytes are no array of dtype {message.dtype!r:.20} and shape {shape[:8]}: {CURE}"
        ) from None


def _fault_to_ros(fault: Fault) -> Message:
    return typestore().types[FAULT](fault.code.value, str(fault))


def _fault_from_ros(message: Message) -> Fault:
    try:
        return Fault(FaultCode(message.code), message.sentence)
    except ValueError:
        raise InputError(f"{message.code!r:.40} is no fault code: {CURE}") from None
