"""A node's publishers, which cost nothing while nobody subscribes."""

from rclpy.node import Node, PublisherEventCallbacks  # type: ignore[attr-defined]
from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.qos_overriding_options import QoSOverridingOptions, QoSPolicyKind

from cortex_vision_ros.graph import STEPS, WRITERS, Setup
from cortex_vision_ros.messages import details
from cortex_vision_ros.messages.details import DETAILS, encode_details
from cortex_vision_ros.messages.shared_images import ImageSharer
from cortex_vision_ros.messages.topics import LATCHED, LATCHED_BY, TOPICS, Topic, encode, latched_messages
from cortex_vision_ros.nodes.exchange import Exchange
from cortex_vision_ros.nodes.subscriptions import ros_type
from cortex_vision_ros.percept import Percept

QUEUE_DEPTH = 5  # messages
# Not the history: a publisher that keeps all its messages is blocked by a stalled subscriber.
QOS_OVERRIDES = QoSOverridingOptions([QoSPolicyKind.RELIABILITY, QoSPolicyKind.DURABILITY, QoSPolicyKind.DEPTH])
# Each event slows every turn of the executor, and a subscriber whose QoS does not fit is told so itself.
NO_EVENTS = PublisherEventCallbacks(use_default_callbacks=False)


def _read_by_other_nodes(role: str) -> set[str]:
    """The node's products that other nodes read."""
    reads = [read for step in STEPS if step.node != role for read in step.reads if read.product in WRITERS]
    return {read.product for read in reads if WRITERS[read.product].node == role}


class Outbox:
    def __init__(self, node: Node, role: str, exchange: Exchange | None) -> None:
        self._node = node
        self._exchange = exchange
        self._publishers = {
            name: node.create_publisher(
                ros_type(topic.kind), name, QUEUE_DEPTH, qos_overriding_options=QOS_OVERRIDES, event_callbacks=NO_EVENTS
            )
            for name, topic in TOPICS.items()
            if topic.node == role
        }
        self._details_publishers, self._shared_publishers = (
            {
                product: node.create_publisher(ros_type(DETAILS), name(product), QUEUE_DEPTH, event_callbacks=NO_EVENTS)
                for product in products
            }
            for name, products in (
                (details.details_topic, _read_by_other_nodes(role)),
                (details.shared_topic, _read_by_other_nodes(role) & details.IMAGE_TOPICS.keys()),
            )
        )
        self._sharer = ImageSharer()
        latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        self._latched_publishers = {
            name: node.create_publisher(ros_type(msg_type), name, latched)
            for name, msg_type in LATCHED.items()
            if role == LATCHED_BY
        }
        self._frame_number = 0

    def subscribed_topics(self) -> list[Topic]:
        """Those with a subscriber other than our own nodes, which may take images along with the details."""
        topics = []
        for name, publisher in self._publishers.items():
            product = TOPICS[name].product
            own_subscribers = 0
            if name in details.IMAGE_TOPICS.get(product, {}).values():
                own_subscribers = self._details_publishers[product].get_subscription_count()
            if publisher.get_subscription_count() > own_subscribers:
                topics.append(TOPICS[name])
        return topics

    def publish(self, product: str, percept: Percept, has_run: bool) -> None:
        """One product's topics. If its stage has not run, only those that are made from the stage's inputs."""
        if has_run:
            self._send_to_nodes(product, percept)
        for name, publisher in self._publishers.items():
            topic = TOPICS[name]
            is_ready = topic.product == product and (has_run or topic.from_inputs)
            if not is_ready or not publisher.get_subscription_count():
                continue
            data = encode(name, percept)
            if data:
                publisher.publish(data)

    def next_frame(self) -> None:
        self._frame_number += 1

    def publish_latched(self, setup: Setup) -> None:
        """Does nothing in a node that has no latched topics."""
        if not self._latched_publishers:
            return
        gallery = str(setup.gallery.path) if setup.gallery else ""
        now = self._node.get_clock().now().nanoseconds
        settings = setup.parameters.categorisation
        for name, data in latched_messages(now, setup.categories, settings, gallery, setup.catalogue.revision).items():
            self._latched_publishers[name].publish(data)

    def _send_to_nodes(self, product: str, percept: Percept) -> None:
        for publishers, sharer in ((self._shared_publishers, self._sharer), (self._details_publishers, None)):
            publisher = publishers.get(product)
            if publisher and publisher.get_subscription_count():
                publisher.publish(encode_details(product, percept, self._frame_number, sharer))
        if self._exchange:
            self._exchange.publish(product, percept.frame.stamp, self._frame_number, getattr(percept, product))
