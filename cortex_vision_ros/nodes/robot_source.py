"""The robot's body for each frame, from /tf and the mask's topic."""

import time

from rclpy.node import Node

from cortex_vision_ros.graph import Products
from cortex_vision_ros.messages.robot import Robot
from cortex_vision_ros.messages.types import deserialise
from cortex_vision_ros.nodes.inbox import Ears
from cortex_vision_ros.nodes.subscriptions import MatchedSubscriptions
from cortex_vision_ros.segregation.stage import SegregatorSettings

PATIENCE = 0.15  # seconds for which a frame waits for its transforms and mask
QUEUE = 100


class RobotSource:
    def __init__(self, node: Node, ears: Ears) -> None:
        self._ears = ears
        self._robot = Robot()
        self._subscriptions = MatchedSubscriptions(node, self._receive, QUEUE)
        self._held: Products | None = None
        self._held_until = 0.0

    @property
    def pause(self) -> float | None:
        """The most seconds for which the frame that is held will still wait; None if there is none."""
        return max(self._held_until - time.monotonic(), 0) if self._held else None

    def listen(self, settings: SegregatorSettings | None) -> None:
        """To what these settings need, or to nothing. Call it often."""
        self._subscriptions.listen(Robot.topics(settings) if settings else {})

    def hold(self, products: Products) -> None:
        self._held = products
        self._held_until = time.monotonic() + PATIENCE

    def take(self, settings: SegregatorSettings) -> Products | None:
        """The frame that is held, with its body, once that is known or overdue."""
        products = self._held
        if products is None or (self.pause and not self._robot.has_reached(products["frame"], settings)):
            return None
        self._held = None
        return products | {"body": self._robot.body(products["frame"], settings)}

    def _receive(self, topic: str, kind: str, data: bytes) -> None:
        self._ears.hear()
        self._robot.add(topic, deserialise(kind, data))
