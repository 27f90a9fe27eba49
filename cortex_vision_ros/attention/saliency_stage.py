"""The saliency stage: every channel of a frame. It needs no objects, so it can run beside segregation."""

from dataclasses import dataclass

from cortex_vision_ros.attention.channels import Channels, propagated
from cortex_vision_ros.attention.saliency import channels_of
from cortex_vision_ros.attention.scene_channels import with_scene_channels
from cortex_vision_ros.base.stage import Pace, Stage
from cortex_vision_ros.camera.retina import Frame
from cortex_vision_ros.gist.shapes import Shape
from cortex_vision_ros.gist.stage import Gist
from cortex_vision_ros.motion.egomotion import Motion, Movement
from cortex_vision_ros.stereo.depth import Depth


@dataclass(frozen=True)
class SaliencyInputs:
    frame: Frame
    depth_map: Depth | None
    motion: Motion | None
    gist: Gist | None


@dataclass(frozen=True, eq=False)
class SaliencyMaps:
    channels: Channels
    movement: Movement  # since this stage's last frame
    shapes: list[Shape] | None  # in this frame's pixels; None if they are not known


class SaliencyStage(Stage[SaliencyInputs, SaliencyMaps]):
    def __init__(self) -> None:
        self._pace = Pace()
        self._last_motion: Motion | None = None
        self._image_channels: Channels = {}
        self._model = ""

    def configure(self, max_rate_hz: float, model: str) -> None:
        if model != self._model:
            self._pace = Pace()
        self._model = model
        self._max_rate_hz = max_rate_hz

    def step(self, inputs: SaliencyInputs) -> SaliencyMaps:
        frame = inputs.frame
        motion = inputs.motion or Motion.starting_at(frame.stamp, frame.left)
        movement = motion.since(self._last_motion)
        self._last_motion = motion
        if movement.homography is None or self._pace.is_due(frame.seconds, self._max_rate_hz):
            self._pace.done(frame.seconds)
            self._image_channels = channels_of(frame.left, self._model)
        else:
            self._image_channels = propagated(self._image_channels, movement)
        shapes = inputs.gist.shapes_in(frame, motion) if inputs.gist else None
        depth = inputs.depth_map.metres if inputs.depth_map else None
        channels = with_scene_channels(self._image_channels, movement, depth, frame.rig, shapes or [])
        return SaliencyMaps(channels, movement, shapes)
