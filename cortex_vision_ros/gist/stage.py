"""The gist stage: conspicuity, shapes and the kind of scene."""

from dataclasses import dataclass, replace

from cortex_vision_ros.base.images import Array
from cortex_vision_ros.base.settings import Settings, setting
from cortex_vision_ros.gist.scene import Scene, SceneMemory
from cortex_vision_ros.gist.shapes import Shape, local_gist
from cortex_vision_ros.motion.egomotion import Movement


@dataclass(frozen=True)
class GistSettings(Settings):
    working_size: int = setting(
        320, "The longest side at which shapes are sought. They must be 12 px wide there.", "px", (64, 1280)
    )
    max_rate: float = setting(
        10.0,
        "The most frames a second; 0 is no limit. Between them a replay moves the shapes with the camera.",
        "Hz",
        (0, 1000),
    )


@dataclass(frozen=True, eq=False)
class Gist:
    conspicuity: Array  # at the working size
    shapes: list[Shape]
    scene: Scene

    def carried(self, movement: Movement) -> "Gist":
        """Onto the next frame."""
        shapes = [shape.shifted(movement.carry(*shape.center)) for shape in self.shapes]
        return Gist(movement.carry_map(self.conspicuity), shapes, replace(self.scene, changed=False))


class GistStage:
    def __init__(self, settings: GistSettings) -> None:
        self.settings = settings
        self.scenes = SceneMemory()

    def update(self, image: Array, now: float) -> Gist:
        return Gist(*local_gist(image, self.settings.working_size), self.scenes.update(image, now))
