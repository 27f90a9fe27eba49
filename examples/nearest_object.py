"""Pick the nearest object that fits the gripper, and never a person or a hand."""

import math
from contextlib import suppress

import rclpy
from rclpy.executors import ExternalShutdownException
from vision_msgs.msg import Detection3D, Detection3DArray

GRIPPER_OPENING = 0.09  # metres
PEOPLE = ("person", "hand")


def distance(found: Detection3D) -> float:
    place = found.bbox.center.position
    return math.hypot(place.x, place.y, place.z)


def is_safe(found: Detection3D) -> bool:
    """A score of 0 means that it has not been looked at, and may prove to be a hand. Keep `vocabulary` on."""
    hypotheses = [result.hypothesis for result in found.results]
    return hypotheses[0].score > 0 and not any(hypothesis.class_id in PEOPLE for hypothesis in hypotheses)


def fits(found: Detection3D) -> bool:
    """The box's x and y lie along the table, and its z is up."""
    return min(found.bbox.size.x, found.bbox.size.y) < GRIPPER_OPENING


def choose(objects: Detection3DArray) -> None:
    graspable = [found for found in objects.detections if is_safe(found) and fits(found)]
    if graspable:
        found = min(graspable, key=distance)
        print(f"grasp {found.id} ({found.results[0].hypothesis.class_id}) at {distance(found):.2f} m", flush=True)


if __name__ == "__main__":
    rclpy.init()
    node = rclpy.create_node("nearest_object")
    node.create_subscription(Detection3DArray, "/cortex/objects", choose, 1)
    with suppress(KeyboardInterrupt, ExternalShutdownException):
        rclpy.spin(node)
