"""The retina stage: a raw frame in, and out a rectified one whose depth can be trusted."""

from dataclasses import dataclass

from cortex_vision_ros.base.stage import Stage, Status
from cortex_vision_ros.camera.retina import Frame, Retina
from cortex_vision_ros.camera.settings import RetinaSettings


@dataclass(frozen=True)
class RetinaInputs:
    raw: Frame


class RetinaStage(Stage[RetinaInputs, Frame]):
    def __init__(self) -> None:
        self._retina = Retina(RetinaSettings())
        self._status = Status()

    def configure(self, settings: RetinaSettings) -> None:
        if settings != self._retina.settings:
            self._retina = Retina(settings)
            self._status = Status()

    def step(self, inputs: RetinaInputs) -> Frame:
        frame = self._retina.update(inputs.raw)
        self._status = Status(frame.fault, frame.warning)
        return frame

    def status(self) -> Status:
        return self._status
