"""Keep MoveIt's planning scene in step with the objects: add and move those seen, and remove those gone.

A blind camera publishes nothing, so its obstacles stay. So do those that the camera has turned away from, until an
array arrives without them for PATIENCE seconds: raise it for a moving head.
"""

from contextlib import suppress

import rclpy
from geometry_msgs.msg import Pose
from moveit_msgs.msg import CollisionObject
from rclpy.executors import ExternalShutdownException
from shape_msgs.msg import SolidPrimitive
from vision_msgs.msg import Detection3D, Detection3DArray

PATIENCE = 1.0
PADDING = 0.01  # metres on each side


def as_obstacle(found: Detection3D) -> CollisionObject:
    size = found.bbox.size
    box = SolidPrimitive(type=SolidPrimitive.BOX, dimensions=[side + 2 * PADDING for side in (size.x, size.y, size.z)])
    obstacle = CollisionObject(header=found.header, id=f"cortex_{found.id}", pose=found.bbox.center, primitives=[box])
    obstacle.primitive_poses, obstacle.operation = [Pose()], CollisionObject.ADD
    return obstacle


def changes(objects: Detection3DArray, last_seen: dict[str, float]) -> list[CollisionObject]:
    now = objects.header.stamp.sec + objects.header.stamp.nanosec / 1e9
    added = [as_obstacle(found) for found in objects.detections]
    last_seen.update({obstacle.id: now for obstacle in added})
    gone = [name for name, seen in last_seen.items() if abs(now - seen) > PATIENCE]
    for name in gone:
        del last_seen[name]
    return added + [CollisionObject(header=objects.header, id=name, operation=CollisionObject.REMOVE) for name in gone]


if __name__ == "__main__":
    rclpy.init()
    node = rclpy.create_node("moveit_collision_objects")
    scene, known = node.create_publisher(CollisionObject, "/collision_object", 100), dict[str, float]()
    node.create_subscription(
        Detection3DArray, "/cortex/objects", lambda objects: list(map(scene.publish, changes(objects, known))), 1
    )
    with suppress(KeyboardInterrupt, ExternalShutdownException):
        rclpy.spin(node)
