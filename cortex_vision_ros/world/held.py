"""The object in the robot's hand."""

from dataclasses import dataclass

from cortex_vision_ros.base.errors import InputError
from cortex_vision_ros.base.geometry import Box, inverse, moved
from cortex_vision_ros.base.images import Array
from cortex_vision_ros.world.fusion import UP, upright

IN_REACH = 0.05  # metres from the hand's origin to the box of what it holds, at most


@dataclass(frozen=True, eq=False)
class Held:
    """The box and the points are in the hand's frame."""

    track_id: int
    box: Box
    points: Array  # Nx3, on its surface
    hand_pose: Array  # 4x4 in the world
    hand_frame: str  # its name in TF, or empty if the caller gives its poses

    @classmethod
    def taken(cls, track_id: int, box: Box, points: Array, hand_pose: Array, hand_frame: str) -> "Held":
        """From the box and points in the world."""
        gap = float(box.distance_to(hand_pose[:3, 3]))
        if gap > IN_REACH:
            raise InputError(
                f"the hand is {gap:.2f} m from object {track_id}: attach it once the hand has closed on it, and give "
                "the frame that grasps are given for, whose origin is between the fingertips"
            )
        to_hand = inverse(hand_pose)
        return cls(track_id, box.moved(to_hand), moved(to_hand, points), hand_pose, hand_frame)

    def box_in_world(self) -> Box:
        return self.box.moved(self.hand_pose)

    def box_when_released(self) -> Box:
        """With its z up, however the hand has turned it."""
        return upright(self.box_in_world(), UP)
