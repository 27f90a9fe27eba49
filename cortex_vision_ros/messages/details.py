"""How a product goes from one process to another, whole.

Its images travel on their public topics. All the rest goes as JSON on a hidden topic, since the standard messages
have no room for a shape's corners, or for why a frame has no objects.
"""

import json
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from cortex_vision_ros.base.errors import InputError
from cortex_vision_ros.base.images import owned
from cortex_vision_ros.graph import Read
from cortex_vision_ros.messages.images import array_of
from cortex_vision_ros.messages.plain import Plain, from_plain, to_plain
from cortex_vision_ros.messages.topics import TOPICS
from cortex_vision_ros.messages.types import IMAGE, deserialise, serialise
from cortex_vision_ros.percept import Percept

KIND = "std_msgs/msg/String"
# By product: its fields that are images, and their topics.
IMAGE_TOPICS = {
    "frame": {"left": "left/image_rect", "right": "right/image_rect", "depth": "left/depth_rect"},
    "depth_map": {"metres": "depth/image"},
    "segmentation": {"labels": "labels", "excluded": "excluded"},
}


def details_topic(product: str) -> str:
    return f"_details/{product}"


def image_topics(read: Read) -> dict[str, str]:
    """The fields that this reader needs, and their topics."""
    topics = IMAGE_TOPICS.get(read.product, {})
    if read.product == "frame" and not read.both_eyes:
        return {"left": topics["left"]}
    return topics


@dataclass(frozen=True)
class Details:
    stamp: int  # nanoseconds
    number: int  # counts the writer's frames, so that a reader knows how many it has missed
    images: dict[str, str]  # the fields that come on their own topics, with their NumPy types
    rest: Plain

    @classmethod
    def of(cls, product: str, percept: Percept, number: int) -> "Details":
        value = getattr(percept, product)
        images = {
            name: getattr(value, name).dtype.str
            for name, topic in IMAGE_TOPICS.get(product, {}).items()
            if TOPICS[topic].fields(percept) is not None
        }
        rest = replace(value, **dict.fromkeys(images)) if images else value
        return cls(percept.frame.stamp, number, images, to_plain(rest))

    @classmethod
    def read(cls, data: bytes) -> "Details":
        try:
            return cls(**json.loads(deserialise(KIND, data).data))
        except (ValueError, TypeError):
            raise InputError("a _details topic has a message that is not ours: keep other nodes off it") from None

    def serialised(self) -> bytes:
        return serialise(KIND, {"data": json.dumps(vars(self), separators=(",", ":"))})

    def product(self, images: Mapping[str, bytes]) -> Any:
        """Given the serialised Images of some of its fields. The others are None."""
        value = from_plain(self.rest)
        arrays = {
            name: owned(np.asarray(array_of(deserialise(IMAGE, data)), self.images[name]))
            for name, data in images.items()
        }
        return replace(value, **arrays) if arrays else value
