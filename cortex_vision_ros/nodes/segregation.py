"""The segregation node."""

import time
from dataclasses import replace

from cortex_vision_ros.base.images import Array
from cortex_vision_ros.camera.retina import Frame
from cortex_vision_ros.messages import types
from cortex_vision_ros.messages.robot import Robot
from cortex_vision_ros.motion.egomotion import Egomotion
from cortex_vision_ros.nodes.graph import restarted_after
from cortex_vision_ros.nodes.inbox import DEPTH, IMAGE, INFO
from cortex_vision_ros.nodes.matched import MatchedSubscriptions
from cortex_vision_ros.nodes.stage_node import StageNode, owned_array
from cortex_vision_ros.percept import Percept
from cortex_vision_ros.segregation.stage import Segregator, SegregatorSettings
from cortex_vision_ros.stereo.depth import Depth

PATIENCE = 0.15  # seconds for which a frame waits for its transforms and mask
IDS_A_SECOND = 100


class SegregationNode(StageNode):
    NAME, USES_GALLERY = "segregation", True

    def begin(self) -> None:
        # A restarted node must not hand out ids that planners still hold for other objects.
        self._stage = Segregator(self.settings, 1 + IDS_A_SECOND * restarted_after())
        self._egomotion, self._robot = Egomotion(), Robot()
        self._others = MatchedSubscriptions(self, self._receive, depth=100)
        self._waiting: tuple[float, Frame, Array] | None = None

    def configure(self, settings: SegregatorSettings) -> None:
        if settings.mask_topic:
            self.full_topic_name(settings.mask_topic)
        self._stage.settings = settings

    def inputs(self) -> list[str]:
        return [DEPTH, IMAGE, INFO, *self.scene_inputs()]

    def tick(self, active: bool) -> None:
        super().tick(active)
        self._others.listen(
            {self.full_topic_name(topic): kinds for topic, kinds in Robot.topics(self.settings).items() if active}
        )

    def _receive(self, topic: str, kind: str, data: bytes) -> None:
        self.inbox.heard += 1
        self._robot.add(topic, types.deserialise(kind, data))

    def step(self) -> Percept | None:
        if not self._waiting and (messages := self.inbox.take([DEPTH, IMAGE, INFO])):
            self._waiting = time.monotonic(), self.frame_of(messages), owned_array(messages[DEPTH])
        if not self._waiting:
            return None
        (since, frame, depth), self._waiting = self._waiting, None
        body = self._robot.body(frame, self.settings)
        if (body.fault or body.warning) and time.monotonic() - since < PATIENCE:
            self._waiting = since, frame, depth
            return None
        assert frame.rig
        movement = self._egomotion.update(frame.left, depth, frame.rig)
        found = self._stage.find(frame.left, depth, frame.rig, body, self.scene_context())
        found = self._stage.track(found, frame.rig, frame.seconds, movement, body)
        return Percept(replace(frame, warning=body.warning), Depth(depth), found=found)
