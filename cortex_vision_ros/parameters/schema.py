"""Every node's settings together."""

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass, field

from cortex_vision_ros.attention.stage import AttentionSettings
from cortex_vision_ros.base.errors import InputError
from cortex_vision_ros.base.settings import Settings, check_name, setting
from cortex_vision_ros.camera.settings import RetinaSettings
from cortex_vision_ros.gist.stage import GistSettings
from cortex_vision_ros.parameters.nodes import NODES
from cortex_vision_ros.recognition.stage import CategorySettings
from cortex_vision_ros.segregation.stage import SegregatorSettings
from cortex_vision_ros.stereo.depth import DepthSettings
from cortex_vision_ros.viewer.drawing import ViewerSettings
from cortex_vision_ros.world.settings import WorldSettings


@dataclass(frozen=True)
class Shared(Settings):
    """What every node takes."""

    gallery: str = setting("", "The file of taught things. By default ~/.local/share/cortex_vision_ros/gallery.db.")
    use_sim_time: bool = setting(False, "Measure latency against /clock. Everything else follows the images' stamps.")


@dataclass(frozen=True)
class Parameters:
    """A field for each node."""

    retina: RetinaSettings = field(default_factory=RetinaSettings)
    gist: GistSettings = field(default_factory=GistSettings)
    disparity: DepthSettings = field(default_factory=DepthSettings)
    segregation: SegregatorSettings = field(default_factory=SegregatorSettings)
    attention: AttentionSettings = field(default_factory=AttentionSettings)
    categorisation: CategorySettings = field(default_factory=CategorySettings)
    world: WorldSettings = field(default_factory=WorldSettings)
    viewer: ViewerSettings = field(default_factory=ViewerSettings)

    def of(self, node: str) -> Settings:
        check_name(node, list(NODES), "node")
        return getattr(self, node)

    def for_a_recording(self) -> "Parameters":
        """Without the world file, which belongs to the robot."""
        return self.changed({"world": {"world_file": ""}})

    def changed(self, values: Mapping[str, Mapping[str, object]]) -> "Parameters":
        """With other values, given by node and then by name."""
        changes = {}
        for node, own in values.items():
            settings = self.of(node)
            try:
                changes[node] = settings.changed(own)
            except InputError as error:
                raise InputError(f"{node}: {error}") from None
        return dataclasses.replace(self, **changes)  # type: ignore[arg-type]
