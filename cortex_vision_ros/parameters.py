"""Every stage's settings together, and the ROS parameter file that holds them."""

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from cortex_vision_ros.attention.stage import AttentionSettings
from cortex_vision_ros.base.errors import InputError
from cortex_vision_ros.base.settings import Settings, check_name, setting
from cortex_vision_ros.camera.settings import RetinaSettings
from cortex_vision_ros.gist.stage import GistSettings
from cortex_vision_ros.parameter_files import EVERY_NODE, NODES, Values
from cortex_vision_ros.recognition.stage import CategorySettings
from cortex_vision_ros.segregation.stage import SegregatorSettings
from cortex_vision_ros.stereo.depth import DepthSettings


@dataclass(frozen=True)
class ViewerSettings(Settings):
    scan_path: int = setting(5, "How many fixations the overlay shows.", within=(0, 100))
    shapes: bool = setting(True, "Draw the geometric shapes.")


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
    viewer: ViewerSettings = field(default_factory=ViewerSettings)

    def changed(self, values: Mapping[str, Mapping[str, Any]]) -> "Parameters":
        """With other values, given by node and then by name."""
        changes = {}
        for node, own in values.items():
            check_name(node, list(NODES), "node")
            try:
                changes[node] = getattr(self, node).changed(own)
            except InputError as error:
                raise InputError(f"{node}: {error}") from None
        return dataclasses.replace(self, **changes)


def from_layers(layers: list[Values]) -> tuple[Parameters, Shared]:
    """Check what files and options gave. Later layers win, and within one a node's own section beats the wildcard."""
    values: Values = {}
    for layer in layers:
        for section in sorted(layer, key=lambda section: section != EVERY_NODE):
            for name, value in layer[section].items():
                for owner in _owners(section, name):
                    values.setdefault(owner, {})[name] = value
    shared = Shared().changed(values.pop(EVERY_NODE, {}))
    return Parameters().changed(values), shared


def _owners(section: str, name: str) -> list[str]:
    if name in Shared.names():
        return [EVERY_NODE]
    if section != EVERY_NODE:
        return [section]
    names = {node: getattr(Parameters(), node).names() for node in NODES}
    check_name(name, [name for own in names.values() for name in own], "parameter")
    return [node for node in NODES if name in names[node]]
