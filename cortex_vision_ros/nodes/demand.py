"""Which stages must work, across processes.

A node whose output has a subscriber requests every product upstream of it, by subscribing to `_wanted/PRODUCT`.
Nothing is published there: only the count of subscriptions matters. Reading a product does not request it, and no
request is forwarded. So a stage has the same inputs whoever wants its output, and stages that read each other cannot
keep each other running.

The world remembers even while nobody looks. It then requests on `_wanted_slowly/PRODUCT`, and a node of which nothing
else is wanted leaves most frames out.
"""

import time
from collections.abc import Collection

from rclpy.node import Node
from rclpy.publisher import Publisher
from rclpy.subscription import Subscription

from cortex_vision_ros.graph import Setup, sources_of, steps_of
from cortex_vision_ros.messages.topics import Topic
from cortex_vision_ros.nodes.outbox import NO_EVENTS
from cortex_vision_ros.nodes.subscriptions import ros_type, subscribe_raw

EMPTY = "std_msgs/msg/Empty"
WANTED = "_wanted"
WANTED_SLOWLY = "_wanted_slowly"
LINGER_S = 0.5  # a stage keeps running this long after it was last wanted


class Requests:
    """The products that one node asks others for."""

    def __init__(self, node: Node, folder: str = WANTED) -> None:
        self._node = node
        self._folder = folder
        self._subscriptions: dict[str, Subscription] = {}

    def ask_for(self, products: Collection[str]) -> None:
        """For these and no others."""
        for product in self._subscriptions.keys() - products:
            self._node.destroy_subscription(self._subscriptions.pop(product))
        for product in set(products) - self._subscriptions.keys():
            topic = f"{self._folder}/{product}"
            self._subscriptions[product] = subscribe_raw(self._node, EMPTY, topic, lambda _: None, 1)


class Demand:
    """What is wanted of one node's stages, each named by its product."""

    def __init__(self, node: Node, role: str) -> None:
        self._steps = steps_of(role)
        self._products = {step.writes for step in self._steps}
        self._requests = Requests(node)
        self._slow_requests = Requests(node, WANTED_SLOWLY)
        self._publishers, self._slow_publishers = (
            {
                product: node.create_publisher(ros_type(EMPTY), f"{folder}/{product}", 1, event_callbacks=NO_EVENTS)
                for product in self._products
            }
            for folder in (WANTED, WANTED_SLOWLY)
        )
        self._last_wanted_to_run: dict[str, float] = {}
        self._last_wanted_to_feed: dict[str, float] = {}
        self._last_watched: dict[str, float] = {}
        self.to_run: set[str] = set()
        self.to_feed: set[str] = set()  # those, and the stages of which a topic needs only the inputs
        self.is_watched = True  # otherwise it works only so that the world remembers

    def update(self, topics: Collection[Topic], setup: Setup, is_in_use: bool = False) -> None:
        """Call it often. `topics` are those of the node's that users subscribe to.

        `is_in_use` is whether its services are, which counts as a subscription to what is always on.
        """
        always_on = {step.writes for step in self._steps if step.always(setup)}
        subscribed = {topic.product for topic in topics}
        # A node's stages take each frame together, so one that has a subscriber sets the pace of the others.
        slowly_requested = _with_subscribers(self._slow_publishers)
        watched = subscribed | always_on | slowly_requested if subscribed or is_in_use else set()
        self._requests.ask_for(sources_of(watched, setup) - self._products)
        self._slow_requests.ask_for(sources_of(always_on, setup) - self._products)

        requested = _with_subscribers(self._publishers)
        to_run = requested | slowly_requested
        to_run |= always_on | {topic.product for topic in topics if not topic.from_inputs}
        to_run |= sources_of(to_run | subscribed, setup) & self._products
        self.to_run = _recently_wanted(self._last_wanted_to_run, to_run)
        self.to_feed = _recently_wanted(self._last_wanted_to_feed, to_run | subscribed)
        self.is_watched = bool(_recently_wanted(self._last_watched, watched | requested))


def _with_subscribers(publishers: dict[str, Publisher]) -> set[str]:
    return {product for product, publisher in publishers.items() if publisher.get_subscription_count()}


def _recently_wanted(last_wanted: dict[str, float], wanted: set[str]) -> set[str]:
    """Record that these are wanted now, and return all that were wanted within LINGER_S."""
    now = time.monotonic()
    last_wanted.update(dict.fromkeys(wanted, now))
    return {product for product, when in last_wanted.items() if now - when < LINGER_S}
