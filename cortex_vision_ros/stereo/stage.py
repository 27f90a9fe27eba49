"""The disparity stage: a rectified pair, or the camera's own depth, in; metres out."""

from dataclasses import dataclass

from cortex_vision_ros.base.stage import Stage, Status
from cortex_vision_ros.camera.retina import Frame
from cortex_vision_ros.stereo.depth import Depth, DepthSettings, depth_of


@dataclass(frozen=True)
class DisparityInputs:
    frame: Frame


class DisparityStage(Stage[DisparityInputs, Depth | None]):
    def __init__(self) -> None:
        self._status = Status()

    def configure(self, settings: DepthSettings, workspace_nearest: float) -> None:
        self._settings = settings
        self._workspace_nearest = workspace_nearest

    def step(self, inputs: DisparityInputs) -> Depth | None:
        """None for a frame with a fault."""
        depth_map = depth_of(inputs.frame, self._settings, self._workspace_nearest)
        if depth_map is None:
            self._status = Status(warning=f"no depth: {inputs.frame.fault or 'the frame has no second image'}")
        elif depth_map.nearest:
            self._status = Status(facts={"nearest_m": f"{depth_map.nearest:.3f}"})
        else:
            self._status = Status()
        return depth_map

    def status(self) -> Status:
        return self._status
