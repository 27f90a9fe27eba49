"""All that the planners know of a hand. Another kind, such as a suction cup, is one more class with these methods."""

from typing import Protocol

from cortex_vision_ros.base.images import Array
from cortex_vision_ros.grasping.clearance import Clearance
from cortex_vision_ros.grasping.grasps import Cone, Grasp
from cortex_vision_ros.grasping.parallel.gripper import ParallelGripper
from cortex_vision_ros.grasping.reasons import Reason
from cortex_vision_ros.grasping.shape import Shape
from cortex_vision_ros.world.settings import WorldSettings


class Gripper(Protocol):
    def grasps_on(self, shape: Shape, clearance: Clearance, cone: Cone | None) -> list[Grasp] | Reason:
        """One or more that hold the shape and are clear all the way in, best first; or why there is none."""

    def opening_to_release(self, points: Array) -> float:
        """Metres, for a held object whose surface is Nx3 points in the hand's frame."""

    def are_clear(self, poses: Array, openings: Array, clearance: Clearance, step: float) -> Array:
        """N bool: whether the open hand can come in to each of Nx4x4 poses, tested every `step` metres."""


def gripper_for(settings: WorldSettings) -> Gripper:
    return ParallelGripper(settings)
