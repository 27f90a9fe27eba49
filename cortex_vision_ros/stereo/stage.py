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
        measured = depth_of(inputs.frame, self._settings, self._workspace_nearest)
        if measured is None:
            self._status = Status(warning=f"no depth: {inputs.frame.fault or 'the frame has no second image'}")
        elif measured.nearest:
            self._status = Status(facts={"nearest_m": f"{measured.nearest:.3f}"})
        else:
            self._status = Status()
        return measured

    def status(self) -> Status:
        return self._status
