"""Frames published as a camera would."""

from typing import Any

from cortex_vision_ros.base.images import size_of
from cortex_vision_ros.camera.retina import Frame
from cortex_vision_ros.camera.settings import RetinaSettings
from cortex_vision_ros.messages.camera_info import info_fields
from cortex_vision_ros.messages.images import image_fields
from cortex_vision_ros.messages.types import IMAGE, INFO, TF, Fields, header, serialise


def played_camera(recorded: RetinaSettings, prefix: str = "") -> dict[str, Any]:
    """The retina's parameters for hearing a recording that is played."""
    return {
        "left": f"{prefix}/left/image_raw",
        "right": f"{prefix}/right/image_raw",
        "depth": f"{prefix}/depth/image_raw" * bool(recorded.depth),
        "rectified": recorded.takes_rectified,
        "side_by_side": False,
        "calibration": "",
        "depth_unit": 0.0,  # what is played is metres
        "off_centre": True,  # it was checked when read, and any ROI is in it now
    }


class Player:
    def __init__(self, node: Any, recorded: RetinaSettings, prefix: str = "") -> None:
        from rclpy.qos import DurabilityPolicy, QoSProfile

        from cortex_vision_ros.nodes.inbox import ros_type

        camera, self._resized = played_camera(recorded, prefix), recorded.resized
        topics = camera["left"], camera["depth"] or camera["right"]
        self._images = [node.create_publisher(ros_type(IMAGE), topic, 5) for topic in topics]
        self._infos = [
            node.create_publisher(ros_type(INFO), topic.replace("image_raw", "camera_info"), 5) for topic in topics
        ]
        latched = QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        self._transforms = {
            topic: node.create_publisher(ros_type(TF), topic, qos)
            for topic, qos in (("/tf", 100), ("/tf_static", latched))
        }

    @property
    def heard(self) -> bool:
        return all(publisher.get_subscription_count() for publisher in self._images)

    def publish(self, frame: Frame) -> None:
        def send(publisher: Any, kind: str, fields: Fields, skew: int = 0) -> None:
            publisher.publish(serialise(kind, fields | {"header": header(frame.stamp + skew, frame.frame_id)}))

        if frame.rig:
            rig = (
                frame.rig.at_size(size_of(frame.left), self._resized) if frame.rig.sized or self._resized else frame.rig
            )
            for publisher, camera in zip(self._infos, (rig.left, rig.right), strict=True):
                send(publisher, INFO, info_fields(camera))
        send(self._images[0], IMAGE, image_fields(frame.left))
        if (second := frame.right if frame.depth is None else frame.depth) is not None:
            send(self._images[1], IMAGE, image_fields(second), frame.skew)

    def publish_transforms(self, topic: str, data: bytes) -> None:
        self._transforms[topic].publish(bytes(data))
