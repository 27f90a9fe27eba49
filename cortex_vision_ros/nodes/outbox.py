"""A node's outputs, which cost nothing while nobody subscribes."""

from rclpy.node import Node, PublisherEventCallbacks  # type: ignore[attr-defined]
from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.qos_overriding_options import QoSOverridingOptions, QoSPolicyKind

from cortex_vision_ros.graph import STEPS, WRITERS, Setup
from cortex_vision_ros.messages import details
from cortex_vision_ros.messages.details import DETAILS, encode_details
from cortex_vision_ros.messages.topics import LATCHED, LATCHED_BY, TOPICS, Topic, encode, latched_messages
from cortex_vision_ros.nodes.exchange import Exchange
from cortex_vision_ros.nodes.subscriptions import ros_type
from cortex_vision_ros.percept import Percept

DEPTH = 5
# Not the history: a publisher that keeps all its messages is blocked by a stalled subscriber.
OVERRIDABLE = QoSOverridingOptions([QoSPolicyKind.RELIABILITY, QoSPolicyKind.DURABILITY, QoSPolicyKind.DEPTH])
# Each event slows every turn of the executor, and a subscriber whose QoS does not fit is told so itself.
NO_EVENTS = PublisherEventCallbacks(use_default_callbacks=False)


def _read_elsewhere(role: str) -> set[str]:
    """The node's products that other nodes read."""
    reads = [read for step in STEPS if step.node != role for read in step.reads if read.product in WRITERS]
    return {read.product for read in reads if WRITERS[read.product].node == role}


class Outbox:
    def __init__(self, node: Node, role: str, exchange: Exchange | None) -> None:
        self._node = node
        self._exchange = exchange
        self._publishers = {
            name: node.create_publisher(
                ros_type(topic.kind), name, DEPTH, qos_overriding_options=OVERRIDABLE, event_callbacks=NO_EVENTS
            )
            for name, topic in TOPICS.items()
            if topic.node == role
        }
        self._details = {
            product: node.create_publisher(
                ros_type(DETAILS), details.details_topic(product), DEPTH, event_callbacks=NO_EVENTS
            )
            for product in _read_elsewhere(role)
        }
        latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        self._latched = {
            name: node.create_publisher(ros_type(kind), name, latched)
            for name, kind in LATCHED.items()
            if role == LATCHED_BY
        }
        self._frames = 0

    def users_topics(self) -> list[Topic]:
        """Those with a subscriber other than our own nodes, which take a product's images along with its details."""
        topics = []
        for name, publisher in self._publishers.items():
            product = TOPICS[name].product
            is_read = name in details.IMAGE_TOPICS.get(product, {}).values()
            readers = self._details[product].get_subscription_count() if is_read else 0
            if publisher.get_subscription_count() > readers:
                topics.append(TOPICS[name])
        return topics

    def publish(self, product: str, percept: Percept, has_run: bool) -> None:
        """All that shows one product. Where its stage has not run, that is only what shows the stage's inputs."""
        if has_run:
            self._hand_on(product, percept)
        for name, publisher in self._publishers.items():
            topic = TOPICS[name]
            if topic.product == product and (has_run or topic.from_inputs) and publisher.get_subscription_count():
                data = encode(name, percept)
                if data:
                    publisher.publish(data)

    def next_frame(self) -> None:
        self._frames += 1

    def announce(self, setup: Setup) -> None:
        """The latched topics, where they are this node's."""
        if not self._latched:
            return
        gallery = str(setup.gallery.path) if setup.gallery else ""
        now = self._node.get_clock().now().nanoseconds
        settings = setup.parameters.categorisation
        for name, data in latched_messages(now, setup.categories, settings, gallery, setup.catalogue.revision).items():
            self._latched[name].publish(data)

    def _hand_on(self, product: str, percept: Percept) -> None:
        publisher = self._details.get(product)
        if publisher and publisher.get_subscription_count():
            publisher.publish(encode_details(product, percept, self._frames))
        if self._exchange:
            self._exchange.hand_on(product, percept.frame.stamp, self._frames, getattr(percept, product))
