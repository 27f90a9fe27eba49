"""The segregation stage: objects in each frame, tracked, with the robot's own body left out."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from cortex_vision_ros.base.images import Array
from cortex_vision_ros.base.settings import setting
from cortex_vision_ros.base.stage import Stage, Status
from cortex_vision_ros.camera.retina import Frame
from cortex_vision_ros.camera.rig import StereoRig
from cortex_vision_ros.gist.stage import Gist, context_of
from cortex_vision_ros.motion.body import Body, parse_volumes
from cortex_vision_ros.motion.egomotion import Motion
from cortex_vision_ros.segregation.blindness import why_too_near
from cortex_vision_ros.segregation.objects import Segregation
from cortex_vision_ros.segregation.prior import Prior
from cortex_vision_ros.segregation.segregate import SegregationSettings, find_candidates, settled
from cortex_vision_ros.segregation.tracking import Tracker
from cortex_vision_ros.segregation.workspace import parse_workspace, within
from cortex_vision_ros.stereo.depth import Depth

CONFIRMING = "a doubtful thing is being confirmed"


@dataclass(frozen=True)
class SegregatorSettings(SegregationSettings):
    memory: float = setting(2.0, "How long a hidden object keeps its id; ten times as long out of view.", "s", (0, 600))
    fixed_frame: str = setting(
        "", "A TF frame with z up, such as odom. With none, the camera's motion comes from the images."
    )
    workspace: str = setting(
        "",
        "Ranges of x, y and z in the fixed frame, outside which nothing is an object: '0.2..0.9, -0.4..0.4, 0..0.5'.",
    )
    exclude: str = setting(
        "", "The robot's own parts, as balls and capsules on TF frames: 'gripper:0.1, elbow..wrist:0.06'."
    )
    mask_topic: str = setting("", "An image topic that is non-zero on the robot, aligned with left/image_rect.")

    def __post_init__(self) -> None:
        super().__post_init__()
        parse_volumes(self.exclude)
        parse_workspace(self.workspace)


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
        self._prior: Prior | None = None
        self._status = Status()

    def configure(self, settings: SegregatorSettings) -> None:
        self._settings = settings
        self._workspace = parse_workspace(settings.workspace)

    def step(self, inputs: SegregationInputs) -> Segregation | None:
        """None for a frame with no depth."""
        rig = inputs.frame.rig
        if inputs.measured is None or rig is None:
            self._status = Status(warning=f"no objects, for want of depth: {inputs.frame.fault}")
            return None
        now = inputs.frame.seconds
        memory = self._settings.memory
        to_last = inputs.motion.since(self._last_motion).to_last
        self._last_motion = inputs.motion
        from_last = None if to_last is None else np.linalg.inv(to_last)
        if not self._tracker.follows(now, memory):
            self._prior = None

        depth = inputs.measured.metres
        if cause := self._why_not_look(inputs.body, inputs.measured, rig):
            candidates = Segregation.withheld(depth.shape, cause)
            self._prior = None
        else:
            candidates = self._candidates(inputs, depth, rig, from_last)
        objects = self._tracker.update(candidates.objects, now, from_last, rig, memory)
        found = settled(candidates, objects, depth, candidates.excluded)
        self._status = Status(found.blind, inputs.body.warning)
        if not found.objects and not found.blind and self._tracker.confirming:
            found = replace(found, blind=CONFIRMING)
            self._status = Status(warning=inputs.body.warning, note=CONFIRMING)
        return replace(found, excluded=candidates.excluded)

    def status(self) -> Status:
        return self._status

    def _why_not_look(self, body: Body, measured: Depth, rig: StereoRig) -> str:
        if body.fault:
            return body.fault
        if self._workspace is not None and body.pose is None:
            return "`workspace` cannot be placed without the camera's pose: set `fixed_frame`, and publish its TF"
        return why_too_near(measured, rig, body, self._settings.nearest)

    def _candidates(
        self, inputs: SegregationInputs, depth: Array, rig: StereoRig, from_last: Array | None
    ) -> Segregation:
        body = inputs.body
        settings = self._settings
        reach = context_of(inputs.gist).reach
        if reach > settings.nearest:  # a known scene's own
            settings = replace(settings, farthest=reach)
        excluded = body.excluded(depth, rig)
        found, self._prior = find_candidates(
            inputs.frame.left, depth, rig, settings, body.up, excluded, self._prior, from_last
        )
        if self._workspace is not None and body.pose is not None:
            found = found.with_only(within(found.objects, self._workspace, body.pose))
        return replace(found, excluded=excluded)
