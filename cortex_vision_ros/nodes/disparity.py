"""The disparity node."""

from dataclasses import replace

from cortex_vision_ros.nodes.inbox import IMAGE, INFO
from cortex_vision_ros.nodes.stage_node import StageNode, owned_array
from cortex_vision_ros.percept import Percept
from cortex_vision_ros.segregation.segregate import SegregationSettings
from cortex_vision_ros.stereo.depth import depth_of

STEREO, GIVEN = [IMAGE, "right/image_rect", INFO, "right/camera_info"], [IMAGE, "left/depth_rect", INFO]


class DisparityNode(StageNode):
    NAME = "disparity"

    def inputs(self) -> list[str]:
        return STEREO + GIVEN

    def step(self) -> Percept | None:
        if messages := self.inbox.take(STEREO):
            frame = replace(self.frame_of(messages), right=owned_array(messages[STEREO[1]]))
        elif messages := self.inbox.take(GIVEN):
            frame = replace(self.frame_of(messages), depth=owned_array(messages[GIVEN[1]]))
        else:
            return None
        return Percept(frame, depth_of(frame, self.settings, SegregationSettings.nearest))
