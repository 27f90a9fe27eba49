"""What counts as an object."""

from dataclasses import dataclass

from cortex_vision_ros.base.errors import InputError
from cortex_vision_ros.base.settings import Settings, setting


@dataclass(frozen=True)
class SegregationSettings(Settings):
    method: str = setting(
        "all",
        "Every object; or by the thesis's steps, the most salient one, or a queue of up to six.",
        choices=("all", "salient", "queue"),
    )
    nearest: float = setting(0.15, "The workspace's near limit.", "m", (0, 100))
    farthest: float = setting(1.5, "The workspace's far limit.", "m", (0.001, 100))
    smallest: float = setting(0.025, "Things whose longest side is less are noise.", "m", (0, 10))
    largest: float = setting(0.6, "Things and planes whose longest side is more are the room.", "m", (0.05, 100))
    join_within: float = setting(
        0.0,
        "Things this near each other are parts of one, as a vehicle's are. At 0 even those that touch are not.",
        "m",
        (0, 10),
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        for low, high in (("nearest", "farthest"), ("smallest", "largest")):
            if getattr(self, low) >= getattr(self, high):
                raise InputError(
                    f"{low} is {getattr(self, low)}: it must be under {high}, which is {getattr(self, high)}"
                )
