"""The parameters that say where a camera's images come from, and how to read them."""

import re
from dataclasses import dataclass

from cortex_vision_ros.base.errors import InputError
from cortex_vision_ros.base.settings import Settings, setting


@dataclass(frozen=True)
class RetinaSettings(Settings):
    left: str = setting("/left/image_raw", "The left image topic, raw or compressed, with camera_info beside it.")
    right: str = setting("/right/image_raw", "The right image topic.")
    depth: str = setting(
        "", "The camera's own depth, aligned with `left`, in place of `right`. A point cloud is given as both."
    )
    depth_unit: float = setting(
        0.0, "What 1 means in `depth`; 0 takes 16 bits as millimetres and floats as metres.", "m", (0, 1)
    )
    aligned: bool = setting(False, "`depth` covers `left` pixel for pixel, whatever its frame and camera_info say.")
    driver: str = setting(
        "",
        "Set by a preset: allows for the driver's habits, and for its other versions' topics.",
        choices=("", "gazebo", "oak", "realsense", "realsense_infra", "zed"),
    )
    side_by_side: bool = setting(False, "`left` carries both eyes in one image.")
    swapped: bool = setting(
        False, "The images given as left are the right eye's. The calibration may have the eyes either way round."
    )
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
    off_centre: bool = setting(False, "The principal point is truly far from the centre, as in images cut to one side.")
    bit_depth: int = setting(0, "The bits that a 16-bit image uses; 0 works it out from the images.", within=(0, 16))
    scale: float = setting(
        1.0, "Shrinks the images after rectification. Half the size is about eight times as quick.", within=(0.05, 1)
    )
    max_skew: float = setting(0.01, "The most that the stamps of a stereo pair may differ.", "s", (0, 1))
    max_rate: float = setting(60.0, "The most frames a second in the live graph; 0 is no limit.", "Hz", (0, 1000))
    frame_id: str = setting("", "Replaces the left images' frame, for drivers that give none.")

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.left.strip():
            raise InputError("left is empty: give the left image's topic")
        if 0 < self.bit_depth < 8:
            raise InputError(f"bit_depth is {self.bit_depth}: give 8 to 16, or 0")

    @property
    def takes_cloud(self) -> bool:
        """One topic with both the colour and the depth is a point cloud."""
        return self.depth == self.left

    @property
    def takes_rectified(self) -> bool:
        return self.rectified or bool(re.search(r"(?<![a-z])rect(ified)?(?![a-z])", self.left))
