"""The viewer node."""

from dataclasses import replace

import numpy as np

from cortex_vision_ros.attention.stage import Attended
from cortex_vision_ros.drawing import overlay
from cortex_vision_ros.gist.scene import Scene
from cortex_vision_ros.gist.stage import Gist
from cortex_vision_ros.messages import detections
from cortex_vision_ros.nodes.inbox import IMAGE, INFO
from cortex_vision_ros.nodes.stage_node import StageNode, owned_array
from cortex_vision_ros.percept import Percept

WITH_OBJECTS = ["objects", "labels", IMAGE, INFO]
NO_MAP = np.zeros((1, 1), np.float32)


class ViewerNode(StageNode):
    NAME = "viewer"

    def inputs(self) -> list[str]:
        return [*WITH_OBJECTS, "fixations", "shapes"]

    def step(self) -> Percept | None:
        if not (messages := self.inbox.take_or_glance(WITH_OBJECTS)):
            return None
        percept = Percept(self.frame_of(messages))
        if "objects" in messages:
            found = detections.segregation_of(owned_array(messages["labels"]), messages["objects"])
            percept = replace(percept, found=found, categorised=found.objects)
        if shapes := self.inbox.latest("shapes"):
            percept = replace(percept, gist=Gist(NO_MAP, detections.shapes_of(shapes), Scene()))
        if fixations := self.inbox.latest("fixations"):
            percept = replace(percept, attended=Attended(NO_MAP, {}, detections.fixations_of(fixations), None, None))
        return replace(percept, picture=overlay(percept, self.settings)) if "overlay" in self.wanted else percept
