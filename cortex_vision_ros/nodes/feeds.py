"""A product as it comes over topics: from one of our nodes, or as bare images from another package's."""

import itertools
import time
from collections import deque
from collections.abc import Callable
from functools import partial

from rclpy.node import Node
from rclpy.subscription import Subscription

from cortex_vision_ros.base import images
from cortex_vision_ros.base.faults import Fault, FaultCode
from cortex_vision_ros.camera.retina import Frame
from cortex_vision_ros.camera.rig import StereoRig
from cortex_vision_ros.graph import Read
from cortex_vision_ros.messages import details
from cortex_vision_ros.messages.camera_info import rectified_rig, values_of
from cortex_vision_ros.messages.details import DETAILS, decode_details, product_of
from cortex_vision_ros.messages.images import depth_of, picture_of
from cortex_vision_ros.messages.shared_images import open_shared, this_machine
from cortex_vision_ros.messages.types import IMAGE, INFO, Message, deserialise, peek_stamp
from cortex_vision_ros.nodes.joining import Delivery, StampCache
from cortex_vision_ros.nodes.subscriptions import MatchedSubscriptions, full_topic_name, subscribe_raw
from cortex_vision_ros.stereo.depth import Depth

QUEUE_DEPTH = 5  # messages
DISCOVERY_TIME_S = 2.0  # within which DDS finds all the topics of one node
INFO_TOPICS = ("left/camera_info", "right/camera_info")


class TopicFeed:
    def __init__(
        self, node: Node, read: Read, deliver: Callable[[Delivery], None], on_message: Callable[[], None]
    ) -> None:
        """`on_message` is called for every message, and `deliver` for every product that is complete."""
        self._node = node
        self._read = read
        self._deliver = deliver
        self._on_message = on_message
        self._topics = details.image_topics(read)
        self._images: dict[str, StampCache[bytes]] = {name: StampCache() for name in self._topics}
        self._details: StampCache[Message] = StampCache()
        self._details_topic = details.details_topic(read.product)
        self._shared_topic = details.shared_topic(read.product)
        self._subscriptions: dict[str, Subscription] = {}
        self._can_share = bool(self._topics and this_machine())  # until a message shows otherwise
        self._matched = MatchedSubscriptions(node, self._on_image_or_info, QUEUE_DEPTH)
        self._delivered: deque[tuple[int, int]] = deque(maxlen=2 * QUEUE_DEPTH)
        self._external: _ExternalImages | None = None
        self._last_internal_at = time.monotonic()
        self.update_subscriptions()

    def update_subscriptions(self) -> None:
        """Call it often: publishers come and go."""
        if self._can_share and self._is_published(self._shared_topic):
            self._subscribe_to([self._shared_topic])
            self._matched.listen({})
            self._external = None
            self._last_internal_at = time.monotonic()
            return
        # A discovery server tells a node only of the publishers that it has already subscribed to.
        self._subscribe_to([self._details_topic, self._shared_topic] if self._can_share else [self._details_topic])
        wanted: dict[str, tuple[str, ...]] = dict.fromkeys(self._topics.values(), (IMAGE,))
        if not self._is_external():
            self._external = None
            self._last_internal_at = time.monotonic()
        elif time.monotonic() - self._last_internal_at > DISCOVERY_TIME_S:
            self._external = self._external or _ExternalImages(self._read)
            wanted.update(dict.fromkeys(self._external.info_topics, (INFO,)))
        self._matched.listen(wanted)

    def close(self) -> None:
        self._subscribe_to([])
        self._matched.listen({})

    def _subscribe_to(self, topics: list[str]) -> None:
        """These hidden topics, and no others."""
        for topic in self._subscriptions.keys() - topics:
            self._node.destroy_subscription(self._subscriptions.pop(topic))
        for topic in set(topics) - self._subscriptions.keys():
            receive = self._on_shared if topic == self._shared_topic else self._on_details
            self._subscriptions[topic] = subscribe_raw(self._node, DETAILS, topic, receive, QUEUE_DEPTH)

    def _is_external(self) -> bool:
        """Whether the images are published with no details beside them."""
        if self._read.product not in ("frame", "depth_map") or self._is_published(self._details_topic):
            return False
        return any(map(self._is_published, self._topics.values()))

    def _is_published(self, topic: str) -> bool:
        return bool(self._node.count_publishers(full_topic_name(self._node, topic)))

    def _on_shared(self, data: bytes) -> None:
        self._on_message()
        message = decode_details(self._read.product, data)
        if message.machine != this_machine():
            self._can_share = False
            return
        try:
            files = {image.field: open_shared(image) for image in message.shared if image.field in self._topics}
        except PermissionError:  # as when the publisher has capabilities that this process lacks
            self._can_share = False
            return
        opened = {name: file for name, file in files.items() if file}
        if len(opened) == len(files):  # or else the publisher is many frames further on, or has ended
            size_bytes = sum(file.size for file in opened.values())
            self._deliver_once(
                Delivery(message.stamp, message.number, partial(product_of, message, opened), size_bytes)
            )

    def _deliver_once(self, delivery: Delivery) -> None:
        """Until a publisher has been discovered, a frame may come both ways."""
        if (delivery.stamp, delivery.number) not in self._delivered:
            self._delivered.append((delivery.stamp, delivery.number))
            self._deliver(delivery)

    def _on_details(self, data: bytes) -> None:
        self._on_message()
        self._external = None
        message = decode_details(self._read.product, data)
        self._details.put(message.stamp, message)
        self._deliver_if_complete(message.stamp)

    def _on_image_or_info(self, topic: str, msg_type: str, data: bytes) -> None:
        self._on_message()
        if msg_type == INFO:
            if self._external:
                self._external.infos[topic] = deserialise(INFO, data)
            return
        name = next(name for name, own in self._topics.items() if own == topic)
        stamp = peek_stamp(data)
        self._images[name].put(stamp, data, len(data))
        self._deliver_if_complete(stamp)

    def _deliver_if_complete(self, stamp: int) -> None:
        received = {name: cache.items[stamp] for name, cache in self._images.items() if stamp in cache.items}
        size_bytes = sum(map(len, received.values()))
        message = self._details.items.get(stamp)
        if message and all(name in received for name in message.images if name in self._topics):
            own = {name: data for name, data in received.items() if name in message.images}
            self._deliver_once(Delivery(stamp, message.number, partial(product_of, message, own), size_bytes))
        elif self._external and self._external.is_complete(received):
            self._deliver(
                Delivery(stamp, next(self._external.numbers), partial(self._external.product, received), size_bytes)
            )
        else:
            return
        self._details.forget_before(stamp + 1)
        for cache in self._images.values():
            cache.forget_before(stamp + 1)


class _ExternalImages:
    """Rectified images or depth that another package publishes, taken as they are and joined by equal stamps."""

    def __init__(self, read: Read) -> None:
        self._read = read
        self.info_topics = INFO_TOPICS if read.product == "frame" else ()
        self.infos: dict[str, Message] = {}
        self.numbers = itertools.count()
        self._rig: StereoRig | None = None
        self._rig_values: object = None

    def is_complete(self, received: dict[str, bytes]) -> bool:
        if self._read.product == "depth_map":
            return "metres" in received
        if "left" not in received:
            return False
        return "right" in received or "depth" in received or not self._read.both_eyes

    def product(self, received: dict[str, bytes]) -> Frame | Depth:
        messages = {name: deserialise(IMAGE, data) for name, data in received.items()}
        if self._read.product == "depth_map":
            return Depth(depth_of(messages["metres"]))
        eyes = [images.checked(picture_of(messages[name])) for name in ("left", "right") if name in messages]
        depth = depth_of(messages["depth"]) if "depth" in messages else None
        stamp = peek_stamp(received["left"])
        frame_id = messages["left"].header.frame_id
        needed = INFO_TOPICS[: len(eyes)]
        if silent := [topic for topic in needed if topic not in self.infos]:
            return Frame(
                stamp,
                eyes[0],
                frame_id=frame_id,
                fault=Fault(FaultCode.NO_CALIBRATION, f"nothing came on {silent[0]}: publish or remap it"),
            )
        rig = self._rig_of([self.infos[topic] for topic in needed]).at_size(images.size_of(eyes[0]))
        right = eyes[1] if len(eyes) == 2 else None
        return Frame(stamp, eyes[0], right, depth, rig, frame_id)

    def _rig_of(self, infos: list[Message]) -> StereoRig:
        values = [values_of(info) for info in infos]
        if self._rig is None or values != self._rig_values:
            self._rig = rectified_rig(*infos)
            self._rig_values = values
        return self._rig
