"""The viewer stage: the overlay."""

from dataclasses import dataclass

from cortex_vision_ros.attention.stage import Attention
from cortex_vision_ros.base.images import Array
from cortex_vision_ros.base.stage import Stage
from cortex_vision_ros.camera.retina import Frame
from cortex_vision_ros.gist.stage import Gist
from cortex_vision_ros.grasping.grasps import GraspPlan
from cortex_vision_ros.motion.egomotion import Motion
from cortex_vision_ros.percept import Percept
from cortex_vision_ros.segregation.objects import ProtoObject, Segregation
from cortex_vision_ros.viewer.drawing import ViewerSettings, overlay
from cortex_vision_ros.world.stage import World


@dataclass(frozen=True)
class ViewerInputs:
    frame: Frame
    motion: Motion | None
    gist: Gist | None
    segmentation: Segregation | None
    detections: list[ProtoObject] | None
    attention: Attention | None
    world_model: World | None
    grasp_plan: GraspPlan | None


class ViewerStage(Stage[ViewerInputs, Array]):
    def configure(self, settings: ViewerSettings) -> None:
        self._settings = settings

    def step(self, inputs: ViewerInputs) -> Array:
        """HxWx3 BGR."""
        return overlay(Percept(**vars(inputs)), self._settings)
