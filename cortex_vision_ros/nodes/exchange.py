"""Intra-process communication: nodes that share a process pass products by reference, with no copy and no message."""

import threading
from collections.abc import Callable

import numpy as np

from cortex_vision_ros.graph import Read
from cortex_vision_ros.nodes.joining import Delivery
from cortex_vision_ros.nodes.turns import Turns


class Exchange:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._feeds: list[LocalFeed] = []
        self.turns = Turns.for_this_machine()

    def publish(self, product: str, stamp: int, number: int, value: object) -> None:
        """Nobody may change the value afterwards."""
        fields = getattr(value, "__dict__", {}).values()
        size_bytes = sum(field.nbytes for field in fields if isinstance(field, np.ndarray))
        for feed in self._feeds_of(product):
            feed.deliver(Delivery(stamp, number, lambda: value, size_bytes))

    def subscribe(self, feed: "LocalFeed") -> None:
        with self._lock:
            self._feeds.append(feed)

    def unsubscribe(self, feed: "LocalFeed") -> None:
        with self._lock:
            self._feeds.remove(feed)

    def _feeds_of(self, product: str) -> "list[LocalFeed]":
        with self._lock:
            return [feed for feed in self._feeds if feed.read.product == product]


class LocalFeed:
    """`deliver` is called on the publisher's thread."""

    def __init__(self, exchange: Exchange, read: Read, deliver: Callable[[Delivery], None]) -> None:
        self.read = read
        self.deliver = deliver
        self._exchange = exchange
        exchange.subscribe(self)

    def close(self) -> None:
        self._exchange.unsubscribe(self)
