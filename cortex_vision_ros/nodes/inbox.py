"""Where a node's frames come from when other nodes write them."""

import threading
import time
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, cast

from rclpy.executors import Executor
from rclpy.node import Node

from cortex_vision_ros.graph import STEPS, Read
from cortex_vision_ros.nodes.exchange import Exchange, LocalFeed
from cortex_vision_ros.nodes.feeds import TopicFeed
from cortex_vision_ros.nodes.joining import Delivery, Joiner
from cortex_vision_ros.percept import Percept

MAX_SPINS = 200  # callbacks between two frames, so that a flood of messages cannot hold up the work


class MessageCounter:
    """Counts the messages that a node's subscriptions take, to know when none is left."""

    def __init__(self) -> None:
        self._count = 0

    def increment(self) -> None:
        self._count += 1

    def drain(self, executor: Executor, timeout_s: float, has_frame: Callable[[], bool]) -> None:
        """Wait for a message. If there is then a frame, take all that are queued, so that the step sees the newest."""
        executor.spin_once(timeout_s)
        if not has_frame():  # most messages complete none, and each spin costs more than a message does
            return
        # The executor takes one message a topic in each round, and spends an empty spin between rounds.
        # A new timeout starts a new round.
        empty_spins = 1 if timeout_s else 0
        for _ in range(MAX_SPINS):
            count_before = self._count
            executor.spin_once(0)
            if self._count == count_before:
                empty_spins += 1
            else:
                empty_spins = 0
            if empty_spins == 2:
                return


class Inbox:
    """With an exchange, the writers are in this process."""

    def __init__(self, node: Node, counter: MessageCounter, exchange: Exchange | None = None) -> None:
        self._node = node
        self._counter = counter
        self._exchange = exchange
        self._feeds: dict[Read, TopicFeed | LocalFeed] = {}
        self._joiner: Joiner | None = None
        self._lock = threading.Lock()
        self._guard_condition = node.create_guard_condition(counter.increment) if exchange else None
        self.dropped = 0  # frames that were skipped

    def listen(self, reads: Sequence[Read]) -> None:
        """Subscribe to these inputs and no others. The first is the frame. Call it often."""
        current = self._joiner.reads if self._joiner else []
        if list(reads) != current:
            self._change_to(reads, is_afresh=list(reads[:1]) != current[:1])
        for feed in self._feeds.values():
            if isinstance(feed, TopicFeed):
                feed.update_subscriptions()

    def has_frame(self) -> bool:
        with self._lock:
            return bool(self._joiner and self._joiner.newest_whole(time.monotonic()))

    def take(self) -> Percept | None:
        """The newest whole frame's inputs. Raises an InputError if they cannot be read."""
        if self._joiner is None:
            return None
        with self._lock:
            products = self._joiner.take(time.monotonic())
        if not products:
            return None
        self.dropped += self._joiner.skipped
        return Percept(**cast(dict[str, Any], products))

    def why_late(self) -> str:
        """The first node that is being waited for, or empty."""
        if self._joiner is None:
            return ""
        with self._lock:
            missing = self._joiner.missing(time.monotonic())
        for step in STEPS:
            if step.writes in missing:
                return f"waiting for {step.node}: see what that node says"
        return ""

    def _change_to(self, reads: Sequence[Read], is_afresh: bool) -> None:
        """Inputs that are still wanted stay subscribed, so that a new subscriber to one output costs no frame."""
        for read in [read for read in self._feeds if is_afresh or read not in reads]:
            self._feeds.pop(read).close()
        if is_afresh:
            self._joiner = Joiner(reads, time.monotonic()) if reads else None
        if self._joiner:
            with self._lock:
                self._joiner.change_to(reads, time.monotonic())
            self._feeds |= {read: self._feed(self._joiner, read) for read in reads if read not in self._feeds}

    def _feed(self, joiner: Joiner, read: Read) -> TopicFeed | LocalFeed:
        deliver = partial(self._deliver, joiner, read)
        if self._exchange:
            return LocalFeed(self._exchange, read, deliver)
        return TopicFeed(self._node, read, deliver, self._counter.increment)

    def _deliver(self, joiner: Joiner, read: Read, delivery: Delivery) -> None:
        with self._lock:
            joiner.add(read, delivery, time.monotonic())
        if self._guard_condition and self.has_frame():
            self._guard_condition.trigger()
