"""The parameters that say where a camera's images come from, and how to read them."""

import re
from dataclasses import dataclass

from cortex_vision_ros.base.settings import Settings, setting


@dataclass(frozen=True)
class RetinaSettings(Settings):
    left: str = setting("/left/image_raw", "The left image topic, raw or compressed, with camera_info beside it.")
    right: str = setting("/right/image_raw", "The right image topic.")
    depth: str = setting("", "The camera's own depth, aligned with `left`. It stands in for `right`.")
    side_by_side: bool = setting(False, "`left` carries both eyes in one image.")
    calibration: str = setting(
        "", "A calibration file, two joined by a comma, or their folder. It overrides camera_info."
    )
    rectified: bool = setting(
        False, "The images are rectified already. A topic with `rect` in its name is taken to be."
    )
    baseline: float = setting(0.0, "Replaces a missing or mis-scaled baseline; 0 takes the calibration's.", "m", (0, 3))
    resized: str = setting(
        "", "How the images came to differ in size from their calibration.", choices=("", "scaled", "cropped")
    )
    scale: float = setting(
        1.0, "Shrinks the images after rectification. Half the size is about eight times as quick.", within=(0.05, 1)
    )
    max_skew: float = setting(0.01, "The most that the stamps of a pair may differ.", "s", (0, 1))
    max_rate: float = setting(60.0, "The most frames a second in the live graph; 0 is no limit.", "Hz", (0, 1000))
    frame_id: str = setting("", "Replaces the left images' frame, for drivers that give none.")

    @property
    def takes_rectified(self) -> bool:
        return self.rectified or bool(re.search(r"(?<![a-z])rect(ified)?(?![a-z])", self.left))
