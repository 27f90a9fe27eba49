"""Where a node's inputs come from: the camera for the retina, and for the rest other nodes and the robot."""

import time
from collections.abc import Collection
from typing import Protocol

from rclpy.node import Node

from cortex_vision_ros.base.stage import Status
from cortex_vision_ros.graph import WRITERS, Setup, reads_of, steps_of
from cortex_vision_ros.nodes.camera_source import CameraSource
from cortex_vision_ros.nodes.exchange import Exchange
from cortex_vision_ros.nodes.inbox import Inbox, MessageCounter
from cortex_vision_ros.nodes.robot_source import BodySource, RobotSource
from cortex_vision_ros.nodes.subscriptions import full_topic_name
from cortex_vision_ros.parameters.schema import Parameters
from cortex_vision_ros.percept import Percept

START_S = 20.0  # within which it is normal that the earlier nodes have sent nothing yet


class Source(Protocol):
    @property
    def dropped(self) -> int:
        """Frames that were skipped, so far."""

    @property
    def pause(self) -> float | None:
        """Seconds after which to try `take` again even if no message comes; None if there is no need."""

    def configure(self, setup: Setup) -> None:
        """Apply the setup, or raise an InputError and keep the old one."""

    def fitted(self, setup: Setup) -> Setup:
        """The setup for the stages, amended by what the source has found out about its topics."""

    def listen(self, products: Collection[str], healthy: bool) -> bool:
        """Subscribe to the inputs of the node's stages that write these. Call it often.

        Gives whether frames are now expected. `healthy` is whether the last one was good.
        """

    def has_frame(self) -> bool:
        """Whether one has come, though it may still have to wait."""

    def take(self) -> Percept | None:
        """The next frame's inputs, if they have come. Raises an InputError if they cannot be read."""

    def finished(self) -> None:
        """That frame has been worked on."""

    def status(self, starved: bool) -> Status:
        """What is not coming. `starved` is whether frames are expected, and have stopped."""


def source_for(
    node: Node, role: str, counter: MessageCounter, exchange: Exchange | None, hand: RobotSource | None
) -> Source:
    """`hand` is given to the node that serves `attach`."""
    outside = {read.product for read in reads_of(steps_of(role), Setup(Parameters())) if read.product not in WRITERS}
    if "raw" in outside:
        return CameraSource(node, counter)
    robot = BodySource(node, counter) if "body" in outside else hand
    return NodeSource(node, role, Inbox(node, counter, exchange), robot)


class NodeSource:
    def __init__(self, node: Node, role: str, inbox: Inbox, robot: RobotSource | None) -> None:
        self._node = node
        self._role = role
        self._inbox = inbox
        self._robot = robot
        self._setup = Setup(Parameters())
        self._starts_until = time.monotonic() + START_S

    @property
    def dropped(self) -> int:
        return self._inbox.dropped

    @property
    def pause(self) -> float | None:
        return self._robot.pause if self._robot else None

    def configure(self, setup: Setup) -> None:
        if self._robot and setup.parameters.segregation.mask_topic:
            full_topic_name(self._node, setup.parameters.segregation.mask_topic)
        self._setup = setup

    def fitted(self, setup: Setup) -> Setup:
        return setup

    def listen(self, products: Collection[str], healthy: bool) -> bool:
        active = bool(products)
        steps = [step for step in steps_of(self._role) if step.writes in products]
        self._inbox.listen([read for read in reads_of(steps, self._setup) if read.product in WRITERS])
        if self._robot:
            self._robot.listen(self._setup.parameters.segregation if active else None)
        return active

    def has_frame(self) -> bool:
        return self.pause is not None or self._inbox.has_frame()

    def take(self) -> Percept | None:
        if self._robot is None:
            return self._inbox.take()
        if self._robot.pause is None and (percept := self._inbox.take()):
            self._robot.hold(percept)
        return self._robot.take(self._setup.parameters.segregation)

    def finished(self) -> None:
        if self._starts_until and not self._inbox.why_late():  # if late, it went on without a node still starting
            self._starts_until = 0.0

    def status(self, starved: bool) -> Status:
        late = self._inbox.why_late() or ("waiting for a frame on all its inputs" if starved else "")
        if late and time.monotonic() < self._starts_until:
            return Status(note=late)
        return Status(warning=late or (self._robot.warning if self._robot else ""))
