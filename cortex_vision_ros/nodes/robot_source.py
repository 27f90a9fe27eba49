"""The robot's body for each frame, from /tf and the mask's topic."""

import time
from dataclasses import replace

from rclpy.node import Node

from cortex_vision_ros.messages.robot import Robot
from cortex_vision_ros.messages.types import deserialise
from cortex_vision_ros.nodes.inbox import MessageCounter
from cortex_vision_ros.nodes.subscriptions import MatchedSubscriptions
from cortex_vision_ros.percept import Percept
from cortex_vision_ros.segregation.stage import SegregatorSettings

TIMEOUT_S = 0.15  # how long a frame waits for its transforms and mask
QUEUE_DEPTH = 100  # as in tf2's own listener


class RobotSource:
    def __init__(self, node: Node, counter: MessageCounter) -> None:
        self._counter = counter
        self._robot = Robot()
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
        self._subscriptions.listen(Robot.topics(settings) if settings else {})

    def hold(self, percept: Percept) -> None:
        self._held = percept
        self._held_until = time.monotonic() + TIMEOUT_S

    def take(self, settings: SegregatorSettings) -> Percept | None:
        """The frame that is held, with its body, once that is known or overdue."""
        percept = self._held
        if percept is None:
            return None
        if self.pause and not self._robot.has_reached(percept.frame, settings):
            return None
        self._held = None
        return replace(percept, body=self._robot.body(percept.frame, settings))

    def _receive(self, topic: str, kind: str, data: bytes) -> None:
        self._counter.increment()
        self._robot.add(topic, deserialise(kind, data))
