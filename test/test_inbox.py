"""A node's inputs, over real DDS."""

import numpy as np
from live import PATIENCE
from rclpy.duration import Duration

from cortex_vision_ros.messages.images import image_fields
from cortex_vision_ros.messages.types import IMAGE, header, serialise, stamp_of
from cortex_vision_ros.nodes.inbox import Inbox, ros_type

TOPICS = ["left/image_rect", "depth/image"]


def test_a_node_that_fell_behind_goes_straight_to_the_newest_whole_frame(ros):
    inbox = Inbox(ros.node)
    inbox.listen(TOPICS)
    publishers = [ros.node.create_publisher(ros_type(IMAGE), topic, 10) for topic in TOPICS]
    assert ros.spin(PATIENCE, lambda: all(publisher.get_subscription_count() for publisher in publishers))
    for publisher, frames in zip(publishers, (5, 4), strict=True):
        for stamp in range(1, frames + 1):
            publisher.publish(
                serialise(IMAGE, image_fields(np.zeros((2, 2), np.uint8)) | {"header": header(stamp, "")})
            )
        assert publisher.wait_for_all_acked(Duration(seconds=PATIENCE))
    inbox.drain(ros.executor, PATIENCE)
    taken = inbox.take(TOPICS)
    inbox.listen([])
    for publisher in publishers:
        ros.node.destroy_publisher(publisher)
    assert [stamp_of(taken[topic]) for topic in TOPICS] == [4, 4]
