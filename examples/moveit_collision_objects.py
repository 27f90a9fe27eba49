"""Keep MoveIt's planning scene in step with the world model, and turn our grasps into MoveIt's.

Set the segregation node's `fixed_frame` to MoveIt's planning frame. `world` keeps what is out of view, so an obstacle
goes only when its place is seen to be empty. It holds only loose things: for tables, bins and machinery, feed
MoveIt's octomap with config/moveit_sensors_3d.yaml.
"""

from contextlib import suppress
from copy import deepcopy

import rclpy
from geometry_msgs.msg import Pose, PoseStamped, Vector3, Vector3Stamped
from moveit_msgs.msg import CollisionObject, Grasp, GripperTranslation
from rclpy.executors import ExternalShutdownException
from scipy.spatial.transform import Rotation
from shape_msgs.msg import SolidPrimitive
from std_msgs.msg import Header
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint
from vision_msgs.msg import Detection3D, Detection3DArray

PADDING = 0.01  # metres on each side
APPROACH = 0.15  # the world node's `approach`
LIFT = 0.1
# Your hand. Its link is taken to have z along the fingers, and to close along x.
FINGER_JOINTS = ["finger_joint1", "finger_joint2"]
LINK_TO_FINGERTIPS = 0.1


def as_obstacle(found: Detection3D, header: Header) -> CollisionObject:
    size = found.bbox.size
    box = SolidPrimitive(type=SolidPrimitive.BOX, dimensions=[side + 2 * PADDING for side in (size.x, size.y, size.z)])
    return CollisionObject(
        header=header,
        id=f"cortex_{found.id}",
        pose=found.bbox.center,
        primitives=[box],
        primitive_poses=[Pose()],
        operation=CollisionObject.ADD,
    )


def changes(world: Detection3DArray, known: set[str]) -> list[CollisionObject]:
    """`known` holds the names in the planning scene, and is brought up to date."""
    added = [as_obstacle(found, world.header) for found in world.detections]
    gone = known - {obstacle.id for obstacle in added}
    known.difference_update(gone)
    known.update(obstacle.id for obstacle in added)
    return added + [CollisionObject(header=world.header, id=name, operation=CollisionObject.REMOVE) for name in gone]


def obstacle_name(track: str, world: Detection3DArray) -> str:
    """A thing that was lost and found again keeps its id in `world`, and lists its present track as a hypothesis."""
    for found in world.detections:
        if any(result.hypothesis.class_id == f"track:{track}" for result in found.results):
            return f"cortex_{found.id}"
    return f"cortex_{track}"


def as_moveit_grasp(offered: Detection3D, world: Detection3DArray) -> Grasp:
    """For a pick of the collision object that its `id` names."""
    name = obstacle_name(offered.id, world)
    pose = deepcopy(offered.bbox.center)
    turn = pose.orientation
    x, y, z = Rotation.from_quat([turn.x, turn.y, turn.z, turn.w]).as_matrix()[:, 2]
    pose.position.x -= LINK_TO_FINGERTIPS * x
    pose.position.y -= LINK_TO_FINGERTIPS * y
    pose.position.z -= LINK_TO_FINGERTIPS * z
    return Grasp(
        id=name,
        grasp_pose=PoseStamped(header=offered.header, pose=pose),
        grasp_quality=offered.results[0].hypothesis.score,
        pre_grasp_posture=_posture(offered.bbox.size.x),
        grasp_posture=_posture(0.0),
        pre_grasp_approach=_translation(offered.header, Vector3(x=x, y=y, z=z), APPROACH),
        post_grasp_retreat=_translation(offered.header, Vector3(z=1.0), LIFT),
        allowed_touch_objects=[name],
    )


def _posture(opening: float) -> JointTrajectory:
    return JointTrajectory(joint_names=FINGER_JOINTS, points=[JointTrajectoryPoint(positions=[opening / 2] * 2)])


def _translation(header: Header, direction: Vector3, metres: float) -> GripperTranslation:
    vector = Vector3Stamped(header=header, vector=direction)
    return GripperTranslation(direction=vector, desired_distance=metres, min_distance=metres)


def main() -> None:
    rclpy.init()
    node = rclpy.create_node("moveit_collision_objects")
    scene = node.create_publisher(CollisionObject, "/collision_object", 100)
    best_grasp = node.create_publisher(Grasp, "best_grasp", 1)
    known: set[str] = set()
    last_world = Detection3DArray()

    def on_world(world: Detection3DArray) -> None:
        last_world.detections = world.detections
        for change in changes(world, known):
            scene.publish(change)

    def on_grasps(grasps: Detection3DArray) -> None:
        if grasps.detections:
            best_grasp.publish(as_moveit_grasp(grasps.detections[0], last_world))

    node.create_subscription(Detection3DArray, "/cortex/world", on_world, 1)
    node.create_subscription(Detection3DArray, "/cortex/grasps", on_grasps, 1)
    with suppress(KeyboardInterrupt, ExternalShutdownException):
        rclpy.spin(node)


if __name__ == "__main__":
    main()
