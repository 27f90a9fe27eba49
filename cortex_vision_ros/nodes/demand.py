"""Which stages must work, across processes.

A node whose output has a subscriber requests every product upstream of it, by subscribing to `_wanted/PRODUCT`.
Nothing is published there: only the count of subscriptions matters. Reading a product does not request it, and no
request is forwarded. So a stage has the same inputs whoever wants its output, and stages that read each other cannot
keep each other running.
"""

import time
from collections.abc import Collection

from rclpy.node import Node
from rclpy.subscription import Subscription

from cortex_vision_ros.graph import Setup, sources_of, steps_of
from cortex_vision_ros.messages.topics import Topic
from cortex_vision_ros.nodes.outbox import NO_EVENTS
from cortex_vision_ros.nodes.subscriptions import ros_type, subscribe_raw

EMPTY = "std_msgs/msg/Empty"
LINGER_S = 0.5  # a stage keeps running this long after it was last wanted


def _request_topic(product: str) -> str:
    return f"_wanted/{product}"


class Requests:
    """The products that one node asks others for."""

    def __init__(self, node: Node) -> None:
        self._node = node
        self._subscriptions: dict[str, Subscription] = {}

    def ask_for(self, products: Collection[str]) -> None:
        """For these and no others."""
        for product in self._subscriptions.keys() - products:
            self._node.destroy_subscription(self._subscriptions.pop(product))
        for product in set(products) - self._subscriptions.keys():
            topic = _request_topic(product)
            self._subscriptions[product] = subscribe_raw(self._node, EMPTY, topic, lambda _: None, 1)


class Demand:
    """What is wanted of one node's stages, each named by its product."""

    def __init__(self, node: Node, role: str) -> None:
        self._steps = steps_of(role)
        self._requests = Requests(node)
        self._publishers = {
            step.writes: node.create_publisher(
                ros_type(EMPTY), _request_topic(step.writes), 1, event_callbacks=NO_EVENTS
            )
            for step in self._steps
        }
        self._last_wanted_to_run: dict[str, float] = {}
        self._last_wanted_to_feed: dict[str, float] = {}
        self.to_run: set[str] = set()
        self.to_feed: set[str] = set()  # those, and the stages of which a topic needs only the inputs

    def update(self, topics: Collection[Topic], setup: Setup) -> None:
        """Call it often. `topics` are those of the node's that users subscribe to."""
        always_on = {step.writes for step in self._steps if step.always(setup)}
        subscribed = {topic.product for topic in topics}
        sources = sources_of(subscribed | always_on, setup)
        self._requests.ask_for(sources - self._publishers.keys())

        to_run = {product for product, publisher in self._publishers.items() if publisher.get_subscription_count()}
        to_run |= always_on | {topic.product for topic in topics if not topic.from_inputs}
        to_run |= sources_of(to_run | subscribed, setup) & self._publishers.keys()
        self.to_run = _recently_wanted(self._last_wanted_to_run, to_run)
        self.to_feed = _recently_wanted(self._last_wanted_to_feed, to_run | subscribed)


def _recently_wanted(last_wanted: dict[str, float], wanted: set[str]) -> set[str]:
    """Record that these are wanted now, and return all that were wanted within LINGER_S."""
    now = time.monotonic()
    last_wanted.update(dict.fromkeys(wanted, now))
    return {product for product, when in last_wanted.items() if now - when < LINGER_S}
