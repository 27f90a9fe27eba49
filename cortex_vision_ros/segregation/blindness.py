"""When finding no objects would not mean that there are none."""

import numpy as np

from cortex_vision_ros.base.images import Array
from cortex_vision_ros.camera.rig import StereoRig

BLIND_BELOW = 0.02  # the share of cells with depth


def why_blind(image: Array, depth: Array, rig: StereoRig, nearest: float, excluded: Array | None) -> str:
    """The cause, or "" if the workspace can be seen. `depth` is HxW metres, and `excluded` non-zero on the robot."""
    share = np.isfinite(depth[::4, ::4]).mean()
    if share < BLIND_BELOW:
        return f"only {share:.0%} of the image has depth: the lens may be covered, or the view blank, dark or too near"
    return ""
