"""The motion stage: the camera's movement, worked out once for all the stages that need it."""

from dataclasses import dataclass, replace

import numpy as np

from cortex_vision_ros.base.images import Array, nearest_surface
from cortex_vision_ros.base.stage import Stage
from cortex_vision_ros.camera.freezing import PoseWitness
from cortex_vision_ros.camera.retina import Frame
from cortex_vision_ros.motion.body import Body
from cortex_vision_ros.motion.egomotion import Motion
from cortex_vision_ros.motion.flow import Flow, flow_between, rigid_step
from cortex_vision_ros.stereo.depth import Depth


@dataclass(frozen=True)
class MotionInputs:
    frame: Frame
    measured: Depth | None
    body: Body


class MotionStage(Stage[MotionInputs, Motion]):
    def __init__(self) -> None:
        self._path: Motion | None = None
        self._freeze = PoseWitness()

    def step(self, inputs: MotionInputs) -> Motion:
        here = Motion.starting_at(inputs.frame.stamp, inputs.frame.left)
        path = self._path
        if path is None or path.stamp >= here.stamp or path.thumbnail.shape != here.thumbnail.shape:
            self._path = here
        else:
            flow = flow_between(path.thumbnail, here.thumbnail, here.scale)
            homography = flow.homography if flow else None
            self._path = path.followed_by(here, homography, _rigid_step(path, flow, inputs))
        body = inputs.body
        self._path = replace(self._path, pose=body.pose, fixed_frame=body.fixed_frame, fault=self._why_frozen(inputs))
        return self._path

    def _why_frozen(self, inputs: MotionInputs) -> str:
        if inputs.body.pose is None or inputs.measured is None or inputs.frame.rig is None:
            return ""
        distance = nearest_surface(inputs.measured.metres)
        return self._freeze.fault(inputs.frame.left, inputs.body.pose, inputs.frame.rig.focal, distance)


def _rigid_step(path: Motion, flow: Flow | None, inputs: MotionInputs) -> Array | None:
    """From the robot's own poses where it gives them, and otherwise from the images."""
    if inputs.body.pose is not None and path.pose is not None and path.fixed_frame == inputs.body.fixed_frame:
        return np.linalg.inv(path.pose) @ inputs.body.pose
    if flow and inputs.measured and inputs.frame.rig:
        return rigid_step(flow, inputs.measured.metres, inputs.frame.rig)
    return None
