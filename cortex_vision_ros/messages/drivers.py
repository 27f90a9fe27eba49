"""The topics of the drivers that have a preset, in their various versions and set-ups."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Layout:
    """One camera's image topics."""

    left: str
    right: str = ""
    depth: str = ""

    def topics(self) -> dict[str, str]:
        """By the retina's names for them."""
        roles = {"left": self.left, "right": self.right, "depth": self.depth}
        return {role: name for role, name in roles.items() if name}

    def parameters(self) -> dict[str, str]:
        return {"depth": "", **self.topics()}


# These publish raw and rectified images under one name. Only the raw ones have distortion in their camera_info.
RECTIFIED_IF_UNDISTORTED = ("gazebo", "oak")

ZED = "/zed/zed_node"

# Best first. The first of each is what config/cameras/NAME.yaml names.
LAYOUTS = {
    "oak": (
        Layout("/oak/left/image_rect", right="/oak/right/image_rect"),
        Layout("/oak/left/image_raw", right="/oak/right/image_raw"),  # v2's, raw or rectified
        Layout("/oak/rgb/image_raw", depth="/oak/stereo/image_raw"),  # the driver's defaults
    ),
    "realsense": (
        Layout("/camera/camera/color/image_raw", depth="/camera/camera/aligned_depth_to_color/image_raw"),
        Layout("/camera/color/image_raw", depth="/camera/aligned_depth_to_color/image_raw"),
    ),
    "realsense_infra": (
        Layout("/camera/camera/infra1/image_rect_raw", right="/camera/camera/infra2/image_rect_raw"),
        Layout("/camera/infra1/image_rect_raw", right="/camera/infra2/image_rect_raw"),
    ),
    "zed": (
        Layout(f"{ZED}/left/color/rect/image", right=f"{ZED}/right/color/rect/image"),
        Layout(f"{ZED}/left/image_rect_color", right=f"{ZED}/right/image_rect_color"),  # before wrapper 5.1
        Layout(f"{ZED}/rgb/color/rect/image", depth=f"{ZED}/depth/depth_registered"),  # the wrapper's defaults
        Layout(f"{ZED}/rgb/image_rect_color", depth=f"{ZED}/depth/depth_registered"),
        Layout(f"{ZED}/left/image_rect_color", depth=f"{ZED}/depth/depth_registered"),
    ),
}
