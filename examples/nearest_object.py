"""Pick the nearest object that fits the gripper."""

import math
from contextlib import suppress

import rclpy
from rclpy.executors import ExternalShutdownException
from vision_msgs.msg import Detection3D, Detection3DArray

GRIPPER_OPENING = 0.09  # metres


def distance(found: Detection3D) -> float:
    place = found.bbox.center.position
    return math.hypot(place.x, place.y, place.z)


def choose(objects: Detection3DArray) -> None:
    # The box's x and y lie along the table, and its z is up.
    graspable = [found for found in objects.detections if min(found.bbox.size.x, found.bbox.size.y) < GRIPPER_OPENING]
    if graspable:
        found = min(graspable, key=distance)
        print(f"grasp {found.id} ({found.results[0].hypothesis.class_id}) at {distance(found):.2f} m", flush=True)


if __name__ == "__main__":
    rclpy.init()
    node = rclpy.create_node("nearest_object")
    node.create_subscription(Detection3DArray, "/cortex/objects", choose, 1)
    with suppress(KeyboardInterrupt, ExternalShutdownException):
        rclpy.spin(node)
