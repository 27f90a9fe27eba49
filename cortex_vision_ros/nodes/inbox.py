"""A node's inputs, joined by stamp.

Stages drop frames on their own, yet their frames always meet: each node keeps the earlier stages' messages until
the slowest input of the same stamp arrives.
"""

import time
from collections import OrderedDict
from collections.abc import Callable, Collection
from functools import partial
from importlib import import_module
from typing import Any

from rclpy.executors import Executor
from rclpy.node import Node

from cortex_vision_ros.messages.topics import TOPICS
from cortex_vision_ros.messages.types import Message, deserialise, peek_stamp

IMAGE, INFO, DEPTH = "left/image_rect", "left/camera_info", "depth/image"
OVERDUE = 1.5  # seconds
OCCASIONAL = ("left/depth_rect",)
QUEUE = 5
MOST_SPINS = 200
MOST_KEPT, MOST_BYTES = 60, 200 << 20  # of one topic


def ros_type(kind: str) -> Any:
    package, _, name = kind.split("/")
    return getattr(import_module(f"{package}.msg"), name)


def subscribe_raw(node: Node, kind: str, topic: str, receive: Callable[[bytes], object], qos: Any) -> Any:
    """Serialised messages. Under load rclpy now and then delivers no bytes at all, which is not a message."""
    return node.create_subscription(ros_type(kind), topic, lambda data: data and receive(data), qos, raw=True)


class Inbox:
    def __init__(self, node: Node) -> None:
        self._node = node
        self._subscriptions: dict[str, Any] = {}
        self._kept: dict[str, OrderedDict[int, bytes]] = {}
        self._newest: dict[str, bytes] = {}
        self._unseen: set[str] = set()
        self._needed: set[str] = set()
        self._last_whole = 0.0
        self.heard = 0

    def listen(self, topics: Collection[str]) -> None:
        """To these, and no others."""
        for topic in set(self._subscriptions) - set(topics):
            self._node.destroy_subscription(self._subscriptions.pop(topic))
            del self._kept[topic]
            self._newest.pop(topic, None)
        for topic in set(topics) - set(self._subscriptions):
            self._kept[topic], self._last_whole = OrderedDict(), time.monotonic()
            kind = TOPICS[topic].kind
            self._subscriptions[topic] = subscribe_raw(self._node, kind, topic, partial(self._keep, topic), QUEUE)

    def drain(self, executor: Executor, patience: float) -> None:
        """Wait for a message, then hear all that are queued, so that the step sees the newest frame."""
        # The executor takes one message a topic in each round, and spends an empty spin between rounds.
        quiet = 1
        for _ in range(MOST_SPINS):
            heard = self.heard
            executor.spin_once(patience)
            patience, quiet = 0, quiet + 1 if self.heard == heard else 0
            if quiet == 2:
                return

    def _keep(self, topic: str, data: bytes) -> None:
        if (kept := self._kept.get(topic)) is None:
            return
        stamp = peek_stamp(data)
        if kept and stamp < next(reversed(kept)):  # time jumped back
            kept.clear()
        kept[stamp] = self._newest[topic] = data
        while len(kept) > max(2, min(MOST_KEPT, MOST_BYTES // len(data))):
            kept.popitem(last=False)
        self._unseen.add(topic)
        self.heard += 1

    def take(self, needed: Collection[str], optional: Collection[str] = ()) -> dict[str, Message] | None:
        """The newest frame that has all the needed topics. It and older ones are forgotten."""
        self._needed.update(needed)
        first, *others = (self._kept.get(topic, OrderedDict()) for topic in needed)
        stamp = next((stamp for stamp in reversed(first) if all(stamp in kept for kept in others)), None)
        if stamp is None:
            return None
        messages = self._at(stamp, [*needed, *optional])
        for kept in self._kept.values():
            while kept and next(iter(kept)) <= stamp:
                kept.popitem(last=False)
        return messages

    def take_or_glance(self, needed: Collection[str], optional: Collection[str] = ()) -> dict[str, Message] | None:
        """A whole frame; or, while those are overdue, the newest image alone, which is kept in case the rest comes."""
        if messages := self.take(needed, optional):
            self._last_whole = time.monotonic()
            return messages
        if time.monotonic() - self._last_whole < OVERDUE or not self._kept.get(IMAGE) or not self.is_news(IMAGE):
            return None
        return self._at(next(reversed(self._kept[IMAGE])), [IMAGE, INFO])

    def is_news(self, topic: str) -> bool:
        """Whether anything came since this was last asked."""
        news = topic in self._unseen
        self._unseen.discard(topic)
        return news

    def _at(self, stamp: int, topics: Collection[str]) -> dict[str, Message]:
        return {
            topic: deserialise(TOPICS[topic].kind, self._kept[topic][stamp])
            for topic in topics
            if stamp in self._kept.get(topic, ())
        }

    def latest(self, topic: str) -> Message | None:
        """Whatever its stamp."""
        return deserialise(TOPICS[topic].kind, self._newest[topic]) if topic in self._newest else None

    def silent(self) -> list[str]:
        """Those that a frame waits for."""
        return sorted(topic for topic in self._needed.difference(OCCASIONAL) if not self._kept.get(topic))
