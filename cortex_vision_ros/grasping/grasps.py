"""What the grasp planner is asked, and what it answers."""

from dataclasses import dataclass

import numpy as np

from cortex_vision_ros.base.errors import InputError
from cortex_vision_ros.base.geometry import moved
from cortex_vision_ros.base.images import Array
from cortex_vision_ros.camera.model import numbers
from cortex_vision_ros.grasping.reasons import UNDECIDED


@dataclass(frozen=True, eq=False)
class Grasp:
    track_id: int
    pose: Array  # 4x4 in the world. The origin is between the fingertips, z is the approach, and they close along x
    opening: float  # metres, on the way in
    score: float  # 0 to 1. It ranks grasps, of one object or of several, and is no probability
    finger_length: float
    finger_width: float
    play: float  # metres by which the hand may be off to one side, and still close on the object

    def outline(self) -> Array:
        """Nx3 in the world: a closed line round the open hand's inner faces, with a stalk for the wrist."""
        half = self.opening / 2
        side = self.finger_width / 2
        back = -self.finger_length
        near = [(-half, side, 0), (-half, side, back), (half, side, back), (half, side, 0)]
        far = [(x, -y, z) for x, y, z in reversed(near)]
        wrist = [(0, side, back), (0, 0, 1.6 * back), (0, -side, back)]
        return moved(self.pose, np.array([*near, *far, *near[:2], *wrist]))


@dataclass(frozen=True)
class Refusal:
    """The reason why one object has no grasp."""

    track_id: int
    code: str
    sentence: str


@dataclass(frozen=True, eq=False)
class GraspPlan:
    grasps: list[Grasp]  # the one to take next first
    refusals: list[Refusal]

    @property
    def is_undecided(self) -> bool:
        """Whether later frames may bring grasps on an object that has none yet."""
        return any(refusal.code == UNDECIDED for refusal in self.refusals)


@dataclass(frozen=True, eq=False)
class Cone:
    """The directions in which the hand may come in."""

    axis: Array  # in the world; (0, 0, -1) is from above
    half_angle: float  # radians

    def __post_init__(self) -> None:
        axis = numbers(self.axis, "the cone's axis", 3)
        if not axis.any():
            raise InputError("the cone's axis is [0, 0, 0]: give the direction of approach, such as [0, 0, -1]")
        if not 0 < self.half_angle <= np.pi:
            raise InputError(f"the cone's half angle is {self.half_angle}: give radians, over 0 and up to pi")
        object.__setattr__(self, "axis", axis / np.linalg.norm(axis))

    def holds(self, approaches: Array) -> Array:
        """Which of Nx3 unit vectors lie within it."""
        return np.asarray(approaches @ self.axis >= np.cos(self.half_angle))
