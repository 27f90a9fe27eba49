"""Subscriptions to serialised messages, and to other people's topics, whose type and QoS are not ours to choose."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from importlib import import_module

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.subscription import Subscription

from cortex_vision_ros.base.errors import InputError
from cortex_vision_ros.messages.types import COMPRESSED, IMAGE


def ros_type(kind: str) -> type:
    """rclpy's class for a name such as sensor_msgs/msg/Image."""
    package, _, name = kind.split("/")
    return getattr(import_module(f"{package}.msg"), name)


def subscribe_raw(
    node: Node, kind: str, topic: str, receive: Callable[[bytes], object], qos: QoSProfile | int
) -> Subscription:
    def deliver(data: bytes | None) -> None:
        if data:  # under load rclpy now and then delivers no bytes at all
            receive(data)

    return node.create_subscription(ros_type(kind), topic, deliver, qos, raw=True)


def full_topic_name(node: Node, topic: str) -> str:
    """After the node's namespace and any remapping."""
    try:
        return str(node.resolve_topic_name(topic))
    except (RuntimeError, ValueError):
        raise InputError(f"{topic!r:.80} is not a topic name: use up to 240 letters, digits, _ and /") from None


def image_topics(node: Node) -> list[str]:
    """Those that something publishes."""
    return sorted(
        name
        for name, kinds in node.get_topic_names_and_types()
        if {IMAGE, COMPRESSED} & set(kinds) and node.count_publishers(name)
    )


@dataclass(frozen=True)
class Offer:
    """A topic's type and QoS, as a publisher has them."""

    kind: str
    reliable: bool = False
    latched: bool = False

    def qos(self, depth: int) -> QoSProfile:
        return QoSProfile(
            depth=depth,
            reliability=ReliabilityPolicy.RELIABLE if self.reliable else ReliabilityPolicy.BEST_EFFORT,
            durability=DurabilityPolicy.TRANSIENT_LOCAL if self.latched else DurabilityPolicy.VOLATILE,
        )


class MatchedSubscriptions:
    """`receive` is given the topic as it was asked for, the type and the bytes."""

    def __init__(self, node: Node, receive: Callable[[str, str, bytes], None], depth: int = 4) -> None:
        self._node = node
        self._receive = receive
        self._depth = depth
        self._current: dict[str, dict[Offer, Subscription]] = {}

    def listen(self, wanted: Mapping[str, tuple[str, ...]]) -> None:
        """Subscribe to these topics, each of one of the given types. Call it often: publishers come, go and change."""
        for topic in set(self._current) - set(wanted):
            self._match(topic, [])
            del self._current[topic]
        for topic, kinds in wanted.items():
            if offers := self.offers(topic, kinds):
                self._match(topic, offers)
            elif topic not in self._current:
                # A discovery server tells a node only of the publishers that it has already subscribed to.
                is_compressed = COMPRESSED in kinds and "/compressed" in topic
                self._match(topic, [Offer(COMPRESSED if is_compressed else kinds[0])])

    def offers(self, topic: str, kinds: tuple[str, ...]) -> list[Offer]:
        """What to subscribe with, so as to match every publisher. Empty while there is none."""
        each = [
            Offer(
                info.topic_type,
                info.qos_profile.reliability == ReliabilityPolicy.RELIABLE,
                info.qos_profile.durability == DurabilityPolicy.TRANSIENT_LOCAL,
            )
            for info in self._node.get_publishers_info_by_topic(full_topic_name(self._node, topic))
            if info.topic_type in kinds
        ]
        if not each:
            return []
        kind = each[0].kind
        common = Offer(kind, all(offer.reliable for offer in each), all(offer.latched for offer in each))
        latched = Offer(kind, reliable=True, latched=True)
        # A volatile subscription misses what was latched. Getting a message twice does no harm, unless it is an image.
        if common != latched and latched in each and IMAGE not in kinds:
            return [common, latched]
        return [common]

    def _match(self, topic: str, offers: list[Offer]) -> None:
        current = self._current.setdefault(topic, {})
        for offer in set(current) - set(offers):
            self._node.destroy_subscription(current.pop(offer))
        for offer in set(offers) - set(current):
            current[offer] = self._subscribe(topic, offer)

    def _subscribe(self, topic: str, offer: Offer) -> Subscription:
        def receive(data: bytes) -> None:
            self._receive(topic, offer.kind, data)

        return subscribe_raw(self._node, offer.kind, topic, receive, offer.qos(self._depth))
