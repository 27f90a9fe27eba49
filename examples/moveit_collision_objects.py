"""Keep MoveIt's planning scene in step with the world model.

Set the segregation node's `fixed_frame` to MoveIt's planning frame. `world` keeps what is out of view, so an obstacle
goes only when its place is seen to be empty. It holds only loose things: for tables, bins and machinery, feed
MoveIt's octomap with config/moveit_sensors_3d.yaml.

Each round reads the scene and applies what differs, so a lost call or a restart of either side is soon mended.
The object with the id 7 is `cortex_7` in the scene. When you pick it up, call our `attach`, and attach it by that
name in MoveIt. When you put it down, call our `release`, and detach it there.
"""

import time
from contextlib import suppress
from typing import Any

import numpy as np
import rclpy
from geometry_msgs.msg import Pose
from moveit_msgs.msg import CollisionObject, PlanningScene, PlanningSceneComponents
from moveit_msgs.srv import ApplyPlanningScene, GetPlanningScene
from rclpy.client import Client
from rclpy.executors import ExternalShutdownException
from rclpy.node import Node
from scipy.spatial.transform import Rotation
from shape_msgs.msg import SolidPrimitive
from std_msgs.msg import Header
from vision_msgs.msg import Detection3D, Detection3DArray

PREFIX = "cortex_"  # of the obstacles that are ours to change
PADDING = 0.01  # metres on each side
TOLERANCE = 0.003  # metres that a corner may stray before its box is sent again; the padding covers that
PERIOD = 0.2  # seconds between rounds
TIMEOUT = 2.0  # seconds for MoveIt to answer
COMPONENTS = PlanningSceneComponents.WORLD_OBJECT_GEOMETRY | PlanningSceneComponents.ROBOT_STATE_ATTACHED_OBJECTS
CORNERS = np.array([(x, y, z) for x in (-0.5, 0.5) for y in (-0.5, 0.5) for z in (-0.5, 0.5)])


def as_obstacle(found: Detection3D, header: Header) -> CollisionObject:
    size = found.bbox.size
    box = SolidPrimitive(type=SolidPrimitive.BOX, dimensions=[side + 2 * PADDING for side in (size.x, size.y, size.z)])
    return CollisionObject(
        header=header,
        id=PREFIX + found.id,
        pose=found.bbox.center,
        primitives=[box],
        primitive_poses=[Pose()],
        operation=CollisionObject.ADD,  # which replaces one of the same name
    )


def is_held(found: Detection3D) -> bool:
    return any(result.hypothesis.class_id == "held" for result in found.results)


def corners(obstacle: CollisionObject) -> np.ndarray:
    place = obstacle.pose.position
    turn = obstacle.pose.orientation
    rotation = Rotation.from_quat([turn.x, turn.y, turn.z, turn.w])
    return rotation.apply(CORNERS * obstacle.primitives[0].dimensions) + np.array([place.x, place.y, place.z])


def is_alike(ours: CollisionObject, theirs: CollisionObject) -> bool:
    if [primitive.type for primitive in theirs.primitives] != [SolidPrimitive.BOX]:
        return False
    return bool(np.linalg.norm(corners(ours) - corners(theirs), axis=1).max() <= TOLERANCE)


def difference(world: Detection3DArray, scene: PlanningScene) -> PlanningScene:
    """What to apply to the scene. It has no collision objects if the two agree."""
    attached = {body.object.id for body in scene.robot_state.attached_collision_objects}
    # What is left in here is removed. That includes the twin of an object that was attached during the last round.
    stale = {obstacle.id: obstacle for obstacle in scene.world.collision_objects if obstacle.id.startswith(PREFIX)}
    changes = []
    for found in world.detections:
        obstacle = as_obstacle(found, world.header)
        if obstacle.id in attached:
            continue
        present = stale.pop(obstacle.id, None)
        if is_held(found):  # it is left as it is, since MoveIt can attach by name only what is in its scene
            continue
        if present is None or not is_alike(obstacle, present):
            changes.append(obstacle)
    changes += [CollisionObject(header=world.header, id=name, operation=CollisionObject.REMOVE) for name in stale]

    diff = PlanningScene(is_diff=True)
    diff.robot_state.is_diff = True
    diff.world.collision_objects = changes
    return diff


class SceneKeeper(Node):
    def __init__(self) -> None:
        super().__init__("moveit_collision_objects")
        self._world: Detection3DArray | None = None
        self._get_scene = self.create_client(GetPlanningScene, "get_planning_scene")
        self._apply_scene = self.create_client(ApplyPlanningScene, "apply_planning_scene")
        self.create_subscription(Detection3DArray, "/cortex/world", self._on_world, 1)

    def update(self) -> None:
        """One round."""
        if self._world is None:  # silence does not mean that the obstacles are gone
            return
        request = GetPlanningScene.Request(components=PlanningSceneComponents(components=COMPONENTS))
        present = self._call(self._get_scene, request)
        if present is None:
            return
        diff = difference(self._world, present.scene)
        if not diff.world.collision_objects:
            return
        applied = self._call(self._apply_scene, ApplyPlanningScene.Request(scene=diff))
        if applied and not applied.success:
            frame = self._world.header.frame_id
            self.get_logger().warning(f"MoveIt refused a change: does it know {frame!r}?", throttle_duration_sec=10)

    def _on_world(self, world: Detection3DArray) -> None:
        self._world = world

    def _call(self, client: Client, request: object) -> Any:
        """The response, or None."""
        future = client.call_async(request)
        rclpy.spin_until_future_complete(self, future, timeout_sec=TIMEOUT)
        if not future.done():
            client.remove_pending_request(future)
            self.get_logger().warning(f"no answer from {client.srv_name}: start move_group", throttle_duration_sec=10)
            return None
        return future.result()


def main() -> None:
    rclpy.init()
    node = SceneKeeper()
    with suppress(KeyboardInterrupt, ExternalShutdownException):
        while rclpy.ok():
            node.update()
            next_round = time.monotonic() + PERIOD
            while time.monotonic() < next_round:
                rclpy.spin_once(node, timeout_sec=PERIOD)


if __name__ == "__main__":
    main()
