"""The segregation stage: objects in each frame, tracked, with the robot's own body left out."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from cortex_vision_ros.base.settings import setting
from cortex_vision_ros.base.stage import Stage, Status
from cortex_vision_ros.camera.retina import Frame
from cortex_vision_ros.camera.rig import StereoRig
from cortex_vision_ros.gist.stage import Gist, context_of
from cortex_vision_ros.motion.body import Body, parse_volumes
from cortex_vision_ros.motion.egomotion import Motion
from cortex_vision_ros.segregation.blindness import why_too_near
from cortex_vision_ros.segregation.objects import Segregation
from cortex_vision_ros.segregation.segregate import SegregationSettings, segregate
from cortex_vision_ros.segregation.tracking import Tracker
from cortex_vision_ros.stereo.depth import Depth


@dataclass(frozen=True)
class SegregatorSettings(SegregationSettings):
    memory: float = setting(2.0, "How long a hidden object keeps its id; ten times as long out of view.", "s", (0, 600))
    fixed_frame: str = setting(
        "", "A TF frame with z up, such as odom. With none, the camera's motion comes from the images."
    )
    exclude: str = setting(
        "", "The robot's own parts, as balls and capsules on TF frames: 'gripper:0.1, elbow..wrist:0.06'."
    )
    mask_topic: str = setting("", "An image topic that is non-zero on the robot, aligned with left/image_rect.")

    def __post_init__(self) -> None:
        super().__post_init__()
        parse_volumes(self.exclude)


@dataclass(frozen=True)
class SegregationInputs:
    frame: Frame
    measured: Depth | None
    body: Body
    motion: Motion
    gist: Gist | None


class SegregationStage(Stage[SegregationInputs, Segregation | None]):
    def __init__(self, ids: Iterator[int]) -> None:
        self._tracker = Tracker(ids)
        self._last_motion: Motion | None = None
        self._status = Status()

    def configure(self, settings: SegregatorSettings) -> None:
        self._settings = settings

    def step(self, inputs: SegregationInputs) -> Segregation | None:
        """None for a frame with no depth."""
        rig = inputs.frame.rig
        if inputs.measured is None or rig is None:
            self._status = Status(warning=f"no objects, for want of depth: {inputs.frame.fault}")
            return None
        found = self._find(inputs, inputs.measured, rig)
        self._status = Status(found.blind, inputs.body.warning)
        to_last = inputs.motion.since(self._last_motion).to_last
        self._last_motion = inputs.motion
        from_last = None if to_last is None else np.linalg.inv(to_last)
        objects = self._tracker.update(found.objects, inputs.frame.seconds, from_last, rig, self._settings.memory)
        return replace(found, objects=objects)

    def status(self) -> Status:
        return self._status

    def _find(self, inputs: SegregationInputs, measured: Depth, rig: StereoRig) -> Segregation:
        body = inputs.body
        settings = self._settings
        if cause := body.fault or why_too_near(measured, rig, body, settings.nearest):
            return Segregation(np.zeros(measured.metres.shape, np.uint16), [], blind=cause)
        reach = context_of(inputs.gist).reach
        if reach > settings.nearest:  # a known scene's own
            settings = replace(settings, farthest=reach)
        excluded = body.excluded(measured.metres, rig)
        found = segregate(inputs.frame.left, measured.metres, rig, settings=settings, up=body.up, excluded=excluded)
        return replace(found, excluded=excluded)
