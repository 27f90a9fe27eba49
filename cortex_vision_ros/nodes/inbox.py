"""Where a node's frames come from when other nodes write them."""

import threading
import time
from collections.abc import Sequence
from functools import partial

from rclpy.executors import Executor
from rclpy.node import Node

from cortex_vision_ros.graph import STEPS, Products, Read
from cortex_vision_ros.nodes.exchange import Exchange, LocalFeed
from cortex_vision_ros.nodes.feeds import TopicFeed
from cortex_vision_ros.nodes.joining import Delivery, Joiner

MOST_SPINS = 200


class Ears:
    """Counts the messages that a node's subscriptions take, to know when none is left."""

    def __init__(self) -> None:
        self._heard = 0

    def hear(self) -> None:
        self._heard += 1

    def drain(self, executor: Executor, patience: float) -> None:
        """Wait so many seconds for a message, then take all that are queued, so that the step sees the newest frame."""
        # The executor takes one message a topic in each round, and spends an empty spin between rounds.
        empty_spins = 1
        for _ in range(MOST_SPINS):
            heard = self._heard
            executor.spin_once(patience)
            patience = 0
            empty_spins = empty_spins + 1 if self._heard == heard else 0
            if empty_spins == 2:
                return


class Inbox:
    """With an exchange, the writers are in this process."""

    def __init__(self, node: Node, ears: Ears, exchange: Exchange | None = None) -> None:
        self._node = node
        self._ears = ears
        self._exchange = exchange
        self._feeds: list[TopicFeed | LocalFeed] = []
        self._joiner: Joiner | None = None
        self._lock = threading.Lock()
        self._bell = node.create_guard_condition(ears.hear) if exchange else None
        self.dropped = 0  # frames that were skipped

    def listen(self, reads: Sequence[Read]) -> None:
        """To these, of which the first is the frame, and no others. Call it often."""
        if list(reads) != (self._joiner.reads if self._joiner else []):
            while self._feeds:
                self._feeds.pop().close()
            self._joiner = Joiner(reads, time.monotonic()) if reads else None
            if self._joiner:
                self._feeds = [self._feed(self._joiner, read) for read in reads]
        for feed in self._feeds:
            if isinstance(feed, TopicFeed):
                feed.tend()

    def take(self) -> Products | None:
        """The newest whole frame's inputs. Raises an InputError if they cannot be read."""
        if self._joiner is None:
            return None
        with self._lock:
            products = self._joiner.take(time.monotonic())
        if products:
            self.dropped += self._joiner.skipped
        return products

    def why_late(self) -> str:
        """The first node that is being waited for, or empty."""
        if self._joiner is None:
            return ""
        with self._lock:
            missing = self._joiner.missing(time.monotonic())
        first = next((step for step in STEPS if step.writes in missing), None)
        return f"waiting for {first.node}: see what that node says" if first else ""

    def _feed(self, joiner: Joiner, read: Read) -> TopicFeed | LocalFeed:
        deliver = partial(self._deliver, joiner, read)
        if self._exchange:
            return LocalFeed(self._exchange, read, deliver)
        return TopicFeed(self._node, read, deliver, self._ears.hear)

    def _deliver(self, joiner: Joiner, read: Read, delivery: Delivery) -> None:
        with self._lock:
            joiner.add(read, delivery, time.monotonic())
        if self._bell:
            self._bell.trigger()
