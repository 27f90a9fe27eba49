"""The world's memory, the gripper, and the grid of free space."""

from dataclasses import dataclass

from cortex_vision_ros.base.settings import Settings, setting


@dataclass(frozen=True)
class WorldSettings(Settings):
    remember: bool = setting(
        True, "Keep the world up to date, whether or not anyone subscribes. Without it there is no `world` or `grasps`."
    )
    idle_rate: float = setting(
        5.0, "The top rate of updates to the world while nothing asks for it; 0 is every frame.", "Hz", (0, 100)
    )
    world_file: str = setting("", "A file in which the objects and supports outlast a restart. It needs a fixed frame.")
    empty_for: float = setting(
        30.0, "How long space that is out of sight counts as empty, once it has been seen to be.", "s", (0, 3600)
    )
    map_rate: float = setting(2.0, "How often `map/occupied` is published; 0 is with every frame.", "Hz", (0, 100))
    gripper_opening: float = setting(0.085, "The widest gap between the fingers.", "m", (0.01, 0.3))
    finger_thickness: float = setting(0.01, "Along the way that the fingers close.", "m", (0.001, 0.1))
    finger_width: float = setting(0.02, "Across that.", "m", (0.001, 0.1))
    finger_length: float = setting(0.06, "From the palm to the fingertips.", "m", (0.01, 0.3))
    palm_length: float = setting(0.11, "Along the way that the fingers close.", "m", (0.01, 0.4))
    palm_width: float = setting(0.06, "Across that.", "m", (0.01, 0.4))
    palm_height: float = setting(0.04, "Along the approach.", "m", (0.01, 0.4))
    approach: float = setting(0.15, "The hand comes in a straight line from this far back.", "m", (0, 0.5))
    fastest_grasped: float = setting(0.03, "No grasp is offered on a thing that moves faster.", "m/s", (0, 10))
    person_distance: float = setting(0.1, "The hand keeps this far from people and their hands.", "m", (0, 2))
    free_space_cell: float = setting(0.01, "The side of a cell of `free_space`.", "m", (0.002, 0.2))
    free_space_height: float = setting(
        0.2, "The space above a free cell has been seen to be empty up to this height.", "m", (0.02, 2)
    )
