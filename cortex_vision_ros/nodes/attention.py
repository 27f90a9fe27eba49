"""The attention node."""

from dataclasses import replace
from typing import ClassVar

from cortex_vision_ros.attention.channels import image_channels
from cortex_vision_ros.attention.scene_channels import completed
from cortex_vision_ros.attention.stage import Attention, AttentionSettings, Sight
from cortex_vision_ros.messages import detections
from cortex_vision_ros.messages.types import Message
from cortex_vision_ros.motion.egomotion import Egomotion
from cortex_vision_ros.nodes.inbox import DEPTH, IMAGE, INFO
from cortex_vision_ros.nodes.stage_node import StageNode, owned_array
from cortex_vision_ros.percept import Percept
from cortex_vision_ros.segregation.objects import UNKNOWN, Segregation

WITH_OBJECTS = ["proto_objects", "labels", DEPTH, IMAGE, INFO]


class AttentionNode(StageNode):
    NAME, USES_GALLERY = "attention", True
    PASSIVE: ClassVar = {"fixations": "categorisation"}

    def begin(self) -> None:
        self._stage, self._egomotion = Attention(AttentionSettings()), Egomotion()

    def configure(self, settings: AttentionSettings) -> None:
        self._stage.configure(settings, self.catalogue.categories)

    def inputs(self) -> list[str]:
        return [*WITH_OBJECTS, "excluded", "shapes", "objects", "scene_change", *self.scene_inputs()]

    def step(self) -> Percept | None:
        if not (messages := self.inbox.take_or_glance(WITH_OBJECTS, ["excluded"])):
            return None
        frame = self.frame_of(messages)
        depth = owned_array(messages[DEPTH]) if DEPTH in messages else None
        shapes = detections.shapes_of(message) if (message := self.inbox.latest("shapes")) else []
        movement, changed = self._egomotion.update(frame.left, depth, frame.rig), self.inbox.is_news("scene_change")
        channels = completed(image_channels(frame.left), movement, depth, frame.rig, shapes)
        sight = Sight(
            frame.left,
            channels,
            movement,
            frame.rig,
            depth,
            self._found(messages),
            shapes,
            self.scene_context(),
            changed,
        )
        return Percept(frame, attended=self._stage.update(sight, frame.seconds))

    def _found(self, messages: dict[str, Message]) -> Segregation | None:
        """This frame's objects, with the categories that their tracks were last given."""
        if "labels" not in messages:
            return None
        excluded = owned_array(messages["excluded"]) > 0 if "excluded" in messages else None
        found = detections.segregation_of(owned_array(messages["labels"]), messages["proto_objects"], excluded)
        named = self.inbox.latest("objects")
        rankings = {
            int(detection.id): detections.ranking_of(detection) for detection in (named.detections if named else ())
        }
        return replace(
            found, objects=[replace(o, ranking=rankings.get(o.track_id, ((UNKNOWN, 0.0),))) for o in found.objects]
        )
