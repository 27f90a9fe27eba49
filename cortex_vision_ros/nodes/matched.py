"""Subscriptions to other people's topics, which take their type and QoS from whoever publishes them."""

from collections.abc import Callable, Mapping
from typing import Any

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy

from cortex_vision_ros.messages.types import COMPRESSED, IMAGE
from cortex_vision_ros.nodes.inbox import subscribe_raw


def image_topics(node: Node) -> list[str]:
    return sorted(
        name
        for name, kinds in node.get_topic_names_and_types()
        if {IMAGE, COMPRESSED} & set(kinds) and node.count_publishers(name)
    )


class MatchedSubscriptions:
    def __init__(self, node: Node, receive: Callable[[str, str, bytes], None], depth: int = 4) -> None:
        self._node, self._receive, self._depth = node, receive, depth
        self._current: dict[str, tuple[tuple[str, bool, bool], Any]] = {}

    def listen(self, wanted: Mapping[str, tuple[str, ...]]) -> None:
        """To these topics, each of one of the given types. Call it often: publishers come, go and change."""
        for topic in [*wanted, *(set(self._current) - set(wanted))]:
            current = self._current.get(topic)
            habit = self.habit(topic, wanted[topic]) if topic in wanted else None
            if current and (topic not in wanted or habit not in (None, current[0])):
                self._node.destroy_subscription(self._current.pop(topic)[1])
            if habit and topic not in self._current:
                self._current[topic] = habit, self._subscribe(topic, *habit)

    def habit(self, topic: str, kinds: tuple[str, ...]) -> tuple[str, bool, bool] | None:
        """The type, and whether every publisher is reliable, and latched."""
        publishers = [info for info in self._node.get_publishers_info_by_topic(topic) if info.topic_type in kinds]
        if not publishers:
            return None
        reliable = all(info.qos_profile.reliability == ReliabilityPolicy.RELIABLE for info in publishers)
        latched = all(info.qos_profile.durability == DurabilityPolicy.TRANSIENT_LOCAL for info in publishers)
        return publishers[0].topic_type, reliable, latched

    def _subscribe(self, topic: str, kind: str, reliable: bool, latched: bool) -> Any:
        qos = QoSProfile(
            depth=self._depth,
            reliability=ReliabilityPolicy.RELIABLE if reliable else ReliabilityPolicy.BEST_EFFORT,
            durability=DurabilityPolicy.TRANSIENT_LOCAL if latched else DurabilityPolicy.VOLATILE,
        )
        return subscribe_raw(self._node, kind, topic, lambda data: self._receive(topic, kind, data), qos)
