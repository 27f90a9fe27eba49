"""The pose of the hand that holds an object, for each frame, from /tf."""

from collections.abc import Callable
from dataclasses import replace

from rclpy.node import Node

from cortex_vision_ros.base.errors import InputError
from cortex_vision_ros.base.images import Array
from cortex_vision_ros.messages.robot import TF_TOPICS, add_transforms
from cortex_vision_ros.messages.types import TF, Message
from cortex_vision_ros.motion.transforms import TransformTree
from cortex_vision_ros.nodes.inbox import MessageCounter
from cortex_vision_ros.nodes.robot_source import RobotSource
from cortex_vision_ros.percept import Percept
from cortex_vision_ros.segregation.stage import SegregatorSettings


class HandSource(RobotSource):
    """It subscribes only while it is needed, since /tf may come at 1 kHz."""

    def __init__(self, node: Node, counter: MessageCounter, hand_frame: Callable[[], str]) -> None:
        """`hand_frame` gives the frame to follow, which is empty while nothing is held."""
        super().__init__(node, counter)
        self.is_wanted = False  # though nothing is held yet
        self._hand_frame = hand_frame
        self._tree = TransformTree()

    @property
    def hand_frame(self) -> str:
        return self._hand_frame()

    def pose(self, fixed_frame: str, hand_frame: str, stamp: int) -> Array:
        """4x4. Raises an InputError that names what is missing."""
        return self._tree.lookup(fixed_frame, hand_frame, stamp)

    def _topics(self, settings: SegregatorSettings) -> dict[str, tuple[str, ...]]:
        return dict.fromkeys(TF_TOPICS, (TF,)) if self.hand_frame or self.is_wanted else {}

    def _add(self, topic: str, message: Message) -> None:
        add_transforms(self._tree, topic, message)

    def _has_reached(self, percept: Percept, settings: SegregatorSettings) -> bool:
        if not self.hand_frame:
            return True
        return self._tree.has_reached(settings.fixed_frame, self.hand_frame, percept.frame.stamp)

    def _completed(self, percept: Percept, settings: SegregatorSettings) -> Percept:
        self.warning = ""
        if not self.hand_frame:
            return percept
        try:
            return replace(percept, hand_pose=self.pose(settings.fixed_frame, self.hand_frame, percept.frame.stamp))
        except InputError as error:
            self.warning = f"the held object cannot follow the hand: {error}"
            return percept
