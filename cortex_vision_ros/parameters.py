"""Every stage's settings together, and the ROS parameter file that holds them."""

import dataclasses
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from cortex_vision_ros.attention.stage import AttentionSettings
from cortex_vision_ros.camera.retina import RetinaSettings
from cortex_vision_ros.files import parse_yaml, read_text
from cortex_vision_ros.gist.stage import GistSettings
from cortex_vision_ros.recognition.stage import CategorySettings
from cortex_vision_ros.segregation.stage import SegregatorSettings
from cortex_vision_ros.settings import Settings, check_name, setting
from cortex_vision_ros.stereo.depth import DepthSettings


@dataclass(frozen=True)
class ViewerSettings(Settings):
    scan_path: int = setting(5, "How many fixations the overlay shows.", within=(0, 100))
    shapes: bool = setting(True, "Draw the geometric shapes.")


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
            check_name(node, NODES, "node")
            try:
                changes[node] = getattr(self, node).changed(own)
            except ValueError as error:
                raise ValueError(f"{node}: {error}") from None
        return dataclasses.replace(self, **changes)


NODES = [node.name for node in dataclasses.fields(Parameters)]
SHARED = ("use_sim_time", "gallery")  # every node takes these

Values = dict[str, dict[str, Any]]


def read_parameter_file(path: Path, namespace: str | None = None) -> Values:
    """Values by node, and under '*' the shared ones. With a namespace, sections for other namespaces are skipped."""
    values: Values = {}
    sections = list(_sections(parse_yaml(read_text(path), path) or {}, "", path))
    for key, own in sorted(sections, key=lambda section: not section[0].endswith("*")):
        where, _, node = key.rpartition("/")
        if namespace is not None and where.strip("/") not in ("", "*", "**", namespace.strip("/")):
            continue
        for name, value in own.items():
            for owner in _owners(node, name, path):
                values.setdefault(owner, {})[name] = value
    return values


def _sections(document: Any, key: str, path: Path) -> Iterator[tuple[str, dict[str, Any]]]:
    if not isinstance(document, dict) or key.count("/") > 20:
        raise ValueError(
            f"{path}: {key or 'the file'} is {document!r:.60}: write NODE, then ros__parameters, then NAME: VALUE"
        )
    for name, value in document.items():
        if name == "ros__parameters" and isinstance(value, dict | None):
            yield key, value or {}
        else:
            yield from _sections(value, f"{key}/{str(name).strip('/')}", path)


def _owners(node: str, name: str, path: Path) -> list[str]:
    if name in SHARED:
        return ["*"]
    if node not in ("*", "**"):
        return [node]
    names = {node: [declared for declared, _, _ in getattr(Parameters(), node).declared()] for node in NODES}
    check_name(name, [name for own in names.values() for name in own], f"parameter, as {path} has it, called")
    return [node for node in NODES if name in names[node]]


def merged(*layers: Values) -> Values:
    """Later layers win."""
    return {
        node: {name: value for layer in layers for name, value in layer.get(node, {}).items()}
        for layer in layers
        for node in layer
    }


def from_values(values: Values) -> Parameters:
    return Parameters().changed({node: own for node, own in values.items() if node != "*"})
