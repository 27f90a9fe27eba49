"""Where the held object is before the camera, so that segregation does not take it for something too near."""

from dataclasses import dataclass

from cortex_vision_ros.base.geometry import Box, inverse
from cortex_vision_ros.base.stage import Stage
from cortex_vision_ros.world.stage import World


@dataclass(frozen=True)
class HeldBoxInputs:
    world_model: World


class HeldBoxStage(Stage[HeldBoxInputs, Box | None]):
    def step(self, inputs: HeldBoxInputs) -> Box | None:
        """In the left optical frame; None if nothing is attached."""
        world = inputs.world_model
        return world.held.box_in_world().moved(inverse(world.pose)) if world.held else None
