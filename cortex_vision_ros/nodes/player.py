"""Frames published as a camera would. rclpy is imported only when there is something to publish."""

from typing import TYPE_CHECKING

from cortex_vision_ros.base.images import size_of
from cortex_vision_ros.camera.retina import Frame
from cortex_vision_ros.camera.settings import RetinaSettings
from cortex_vision_ros.messages.camera_info import info_fields
from cortex_vision_ros.messages.images import image_fields
from cortex_vision_ros.messages.types import IMAGE, INFO, TF, header, serialise

if TYPE_CHECKING:
    from rclpy.node import Node

QUEUE_DEPTH = 5  # as in ROS's sensor-data QoS
TF_QUEUE_DEPTH = 100  # as in tf2's own broadcaster


def played_camera(recorded: RetinaSettings, prefix: str = "") -> dict[str, object]:
    """The retina's parameters for subscribing to a recording that is played."""
    return {
        "left": f"{prefix}/left/image_raw",
        "right": f"{prefix}/right/image_raw",
        "depth": f"{prefix}/depth/image_raw" if recorded.depth else "",
        "rectified": recorded.takes_rectified,
        "side_by_side": False,
        "swapped": False,
        "calibration": "",
        "depth_unit": 0.0,  # what is played is metres
        "off_centre": True,  # it was checked when read, and any ROI is in it now
    }


class Player:
    def __init__(self, node: "Node", recorded: RetinaSettings, prefix: str = "") -> None:
        from cortex_vision_ros.nodes.subscriptions import Offer, ros_type

        self._resized = recorded.resized
        eyes = ("left", "depth" if recorded.depth else "right")
        self._images = [
            node.create_publisher(ros_type(IMAGE), f"{prefix}/{eye}/image_raw", QUEUE_DEPTH) for eye in eyes
        ]
        self._infos = [
            node.create_publisher(ros_type(INFO), f"{prefix}/{eye}/camera_info", QUEUE_DEPTH) for eye in eyes
        ]
        latched = Offer(TF, reliable=True, latched=True).qos(TF_QUEUE_DEPTH)
        self._transforms = {
            "/tf": node.create_publisher(ros_type(TF), "/tf", TF_QUEUE_DEPTH),
            "/tf_static": node.create_publisher(ros_type(TF), "/tf_static", latched),
        }

    @property
    def has_subscribers(self) -> bool:
        return all(publisher.get_subscription_count() for publisher in self._images)

    def publish(self, frame: Frame) -> None:
        first_header = {"header": header(frame.stamp, frame.frame_id)}
        if rig := frame.rig:
            if rig.sized or self._resized:
                rig = rig.at_size(size_of(frame.left), self._resized)
            for publisher, camera in zip(self._infos, (rig.left, rig.right), strict=True):
                publisher.publish(serialise(INFO, info_fields(camera) | first_header))
        self._images[0].publish(serialise(IMAGE, image_fields(frame.left) | first_header))
        second = frame.right if frame.depth is None else frame.depth
        if second is not None:
            second_header = {"header": header(frame.stamp + frame.skew, frame.frame_id)}
            self._images[1].publish(serialise(IMAGE, image_fields(second) | second_header))

    def publish_transforms(self, topic: str, data: bytes) -> None:
        """A serialised TFMessage, on /tf or /tf_static."""
        self._transforms[topic].publish(bytes(data))
