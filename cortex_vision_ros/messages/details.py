"""How a stage's product goes from one process to another.

It goes in a Details message on a hidden topic, since the standard messages have no room for a shape's corners, or for
why a frame has no objects. Its images are shared within a machine, and otherwise travel on their public topics.
"""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, get_type_hints

import numpy as np
from rosbags.serde import SerdeError

from cortex_vision_ros.base.errors import InputError
from cortex_vision_ros.base.images import owned
from cortex_vision_ros.graph import Read
from cortex_vision_ros.messages.conversion import CURE, Converter, converter_for
from cortex_vision_ros.messages.images import array_of
from cortex_vision_ros.messages.interfaces import PACKAGE
from cortex_vision_ros.messages.shared_images import ImageSharer, MemoryFile, this_machine
from cortex_vision_ros.messages.topics import TOPICS
from cortex_vision_ros.messages.types import IMAGE, Message, deserialise, field_types, message_bytes, typestore
from cortex_vision_ros.percept import Percept

DETAILS = f"{PACKAGE}/msg/Details"
# By product: its fields that are images, and their topics.
IMAGE_TOPICS = {
    "frame": {"left": "left/image_rect", "right": "right/image_rect", "depth": "left/depth_rect"},
    "depth_map": {"metres": "depth/image"},
    "segmentation": {"labels": "labels", "excluded": "excluded"},
}
# Each is `X | None`, as a field of Details.msg is `X[<=1]`.
PRODUCT_HINTS = {name: hint | None for name, hint in get_type_hints(Percept).items()}


def details_topic(product: str) -> str:
    return f"_details/{product}"


def shared_topic(product: str) -> str:
    return f"_shared/{product}"


def image_topics(read: Read) -> dict[str, str]:
    """The image fields that this reader needs, and their topics."""
    topics = IMAGE_TOPICS.get(read.product, {})
    if read.product == "frame" and not read.both_eyes:
        return {"left": topics["left"]}
    return topics


def encode_details(product: str, percept: Percept, number: int, sharer: ImageSharer | None = None) -> bytes:
    """The serialised message. `number` counts the publisher's frames. With a `sharer`, it is for the shared topic."""
    value = getattr(percept, product)
    # An empty array stands in for each image that has a topic. It keeps the dtype, since an Image cannot hold bools.
    stand_ins = {
        name: np.empty(0, getattr(value, name).dtype)
        for name, topic in IMAGE_TOPICS.get(product, {}).items()
        if TOPICS[topic].fields(percept) is not None
    }
    fields: dict[str, Any] = {name: [] for name in field_types(DETAILS)}
    fields.update(
        stamp=percept.frame.stamp, number=number, product=product, images=list(stand_ins), machine=this_machine()
    )
    if sharer and this_machine():
        fields["shared"] = [sharer.share(name, getattr(value, name)) for name in stand_ins]
    if stand_ins:
        value = replace(value, **stand_ins)
    fields[product] = _converter(product).to_ros(value)
    return message_bytes(typestore().types[DETAILS](**fields))


def decode_details(product: str, data: bytes) -> Message:
    """The message that came on this product's topic."""
    try:
        message = deserialise(DETAILS, data)
    except SerdeError:
        raise InputError(f"{details_topic(product)} has a message that cannot be read: {CURE}") from None
    if message.product != product:
        raise InputError(f"{details_topic(product)} has a message about {message.product!r:.40}: {CURE}")
    return message


def product_of(message: Message, images: Mapping[str, bytes | MemoryFile]) -> Any:
    """Given the serialised Images or the files of some of its fields. Its other images are None."""
    value = _converter(message.product).from_ros(getattr(message, message.product))
    if not message.images:
        return value
    arrays = dict.fromkeys(message.images)
    shapes = {image.field: image.shape.tolist() for image in message.shared}
    for name, data in images.items():
        dtype = getattr(value, name).dtype
        if isinstance(data, MemoryFile):
            arrays[name] = data.read(shapes[name], dtype)
        else:
            arrays[name] = owned(np.asarray(array_of(deserialise(IMAGE, data)), dtype))
    return replace(value, **arrays)


def _converter(product: str) -> Converter:
    return converter_for(PRODUCT_HINTS[product], field_types(DETAILS)[product])
