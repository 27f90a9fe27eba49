"""What the robot says of itself for each frame. A frame waits a moment for that."""

import time
from abc import ABC, abstractmethod
from dataclasses import replace

from rclpy.node import Node

from cortex_vision_ros.messages.robot import Robot
from cortex_vision_ros.messages.types import Message, deserialise
from cortex_vision_ros.nodes.inbox import MessageCounter
from cortex_vision_ros.nodes.subscriptions import MatchedSubscriptions
from cortex_vision_ros.percept import Percept
from cortex_vision_ros.segregation.stage import SegregatorSettings

TIMEOUT_S = 0.15  # how long a frame waits for its transforms and mask
QUEUE_DEPTH = 100  # as in tf2's own listener


class RobotSource(ABC):
    def __init__(self, node: Node, counter: MessageCounter) -> None:
        self.warning = ""  # of the last frame, where its percept has no room for it
        self._counter = counter
        self._subscriptions = MatchedSubscriptions(node, self._receive, QUEUE_DEPTH)
        self._held: Percept | None = None
        self._held_until = 0.0

    @property
    def pause(self) -> float | None:
        """The most seconds for which the frame that is held will still wait; None if there is none."""
        if not self._held:
            return None
        return max(self._held_until - time.monotonic(), 0)

    def listen(self, settings: SegregatorSettings | None) -> None:
        """Subscribe to what these settings need, or to nothing. Call it often."""
        self._subscriptions.listen(self._topics(settings) if settings else {})

    def hold(self, percept: Percept) -> None:
        self._held = percept
        self._held_until = time.monotonic() + TIMEOUT_S

    def take(self, settings: SegregatorSettings) -> Percept | None:
        """The frame that is held, with the robot's part, once that is known or overdue."""
        percept = self._held
        if percept is None:
            return None
        if self.pause and not self._has_reached(percept, settings):
            return None
        self._held = None
        return self._completed(percept, settings)

    def _receive(self, topic: str, kind: str, data: bytes) -> None:
        self._counter.increment()
        self._add(topic, deserialise(kind, data))

    @abstractmethod
    def _topics(self, settings: SegregatorSettings) -> dict[str, tuple[str, ...]]:
        """Those that are needed now, with their types."""

    @abstractmethod
    def _add(self, topic: str, message: Message) -> None: ...

    @abstractmethod
    def _has_reached(self, percept: Percept, settings: SegregatorSettings) -> bool:
        """Whether all has come that bears on this frame."""

    @abstractmethod
    def _completed(self, percept: Percept, settings: SegregatorSettings) -> Percept: ...


class BodySource(RobotSource):
    """The robot's body, from /tf and the mask's topic."""

    def __init__(self, node: Node, counter: MessageCounter) -> None:
        super().__init__(node, counter)
        self._robot = Robot()

    def _topics(self, settings: SegregatorSettings) -> dict[str, tuple[str, ...]]:
        return Robot.topics(settings)

    def _add(self, topic: str, message: Message) -> None:
        self._robot.add(topic, message)

    def _has_reached(self, percept: Percept, settings: SegregatorSettings) -> bool:
        return self._robot.has_reached(percept.frame, settings)

    def _completed(self, percept: Percept, settings: SegregatorSettings) -> Percept:
        return replace(percept, body=self._robot.body(percept.frame, settings))
