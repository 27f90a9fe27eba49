"""The gist node."""

from cortex_vision_ros.gist.stage import GistSettings, GistStage
from cortex_vision_ros.nodes.inbox import IMAGE
from cortex_vision_ros.nodes.stage_node import StageNode
from cortex_vision_ros.percept import Percept


class GistNode(StageNode):
    NAME, USES_GALLERY = "gist", True

    def begin(self) -> None:
        self._stage = GistStage(self.settings)

    def configure(self, settings: GistSettings) -> None:
        self._stage.settings = settings

    def gallery_changed(self) -> None:
        self._stage.scenes.know(self.gallery.scenes())

    def inputs(self) -> list[str]:
        return [IMAGE]

    def step(self) -> Percept | None:
        if not (messages := self.inbox.take([IMAGE])):
            return None
        frame = self.frame_of(messages)
        return Percept(frame, gist=self._stage.update(frame.left, frame.seconds))
