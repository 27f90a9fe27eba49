"""When finding no objects would not mean that there are none."""

import numpy as np

from cortex_vision_ros.base.images import Array
from cortex_vision_ros.camera.rig import StereoRig
from cortex_vision_ros.motion.body import Body
from cortex_vision_ros.stereo.depth import Depth

BLIND_BELOW = 0.02  # the share of cells with depth
SIZEABLE = 0.02  # the share of the view


def why_blind(image: Array, depth: Array, rig: StereoRig, nearest: float, excluded: Array | None) -> str:
    """The cause, or "" if the workspace can be seen. `depth` is HxW metres, and `excluded` non-zero on the robot."""
    share = np.isfinite(depth[::4, ::4]).mean()
    if share < BLIND_BELOW:
        return f"only {share:.0%} of the image has depth: the lens may be covered, or the view blank, dark or too near"
    return ""


def why_too_near(measured: Depth, rig: StereoRig, body: Body, nearest: float) -> str:
    """The cause, or "" unless something that is not the robot is nearer than the workspace's `nearest` metres."""
    near = measured.metres < nearest
    if near.mean() < SIZEABLE:
        return ""
    robot = body.excluded(measured.metres, rig)
    if robot is not None and (near & ~robot).mean() < SIZEABLE:
        return ""
    return f"something is too near: the workspace begins at {nearest:.2f} m"
