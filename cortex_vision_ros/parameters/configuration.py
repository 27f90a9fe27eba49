"""Which of the values in parameter files and options are for which of our nodes.

A robot's file is shared with other packages, so what is not ours is skipped, unless it looks like a misspelling.
"""

import difflib
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path

from cortex_vision_ros.base.errors import InputError
from cortex_vision_ros.base.settings import check_name
from cortex_vision_ros.parameters.files import EVERY_NODE, Layer, Section, Values, layer_of, read_parameter_file
from cortex_vision_ros.parameters.nodes import NAMESPACE, NODES
from cortex_vision_ros.parameters.schema import Parameters, Shared

QOS_PREFIX = "qos_overrides."
ROS_PARAMETERS = ("start_type_description_service",)  # every node has it, so `ros2 param dump` writes it
ROBOT_MASKS = ("exclude", "mask_topic")  # the parameters that keep the robot's own body out of the objects
NAMES = {node: Parameters().of(node).names() for node in NODES}
ALL_NAMES = sorted({name for names in NAMES.values() for name in names})


@dataclass
class Configuration:
    values: Values = field(default_factory=lambda: {node: {} for node in (*NODES, EVERY_NODE)})  # not yet checked
    qos: Values = field(default_factory=lambda: {node: {} for node in NODES})
    refusals: dict[str, str] = field(default_factory=dict)  # by node: a section that it was probably meant to get
    warnings: dict[str, str] = field(default_factory=dict)  # by node: one that it may have been

    @classmethod
    def of(cls, layers: list[Layer], namespace: str, renamed: Mapping[str, str] | None = None) -> "Configuration":
        """Later layers win, and within one a node's own section beats a wildcard. `renamed` gives nodes' ROS names."""
        configuration = cls()
        for layer in layers:
            matched = set()
            unmatched = []
            for section in sorted(layer, key=lambda section: not section.is_wildcard):
                nodes = _matching_nodes(section, namespace, renamed or {})
                for node in nodes:
                    configuration._add(section, node)
                if not nodes:
                    unmatched.append(section)
                elif not section.is_wildcard or section.namespace.strip("/*"):
                    matched.update(nodes)
            for section in unmatched:
                configuration._check_unmatched(section, namespace, matched)
        return configuration

    def check_names(self, node: str) -> None:
        """Raises an InputError for a misspelt name or section."""
        if node in self.refusals:
            raise InputError(f"{node}: {self.refusals[node]}")
        for name in self.values[node]:
            check_name(name, NAMES[node], f"{node} parameter")

    def parameters(self, strict: Collection[str] = NODES) -> Parameters:
        """Raises an InputError for a mistake of one of the `strict` nodes. Another node with one gets its defaults."""
        parameters = Parameters()
        for node in NODES:
            try:
                self.check_names(node)
                parameters = parameters.changed({node: self.values[node]})
            except InputError:
                if node in strict:
                    raise
        return parameters

    def shared(self) -> Shared:
        return Shared().changed(self.values[EVERY_NODE])

    def _add(self, section: Section, node: str) -> None:
        for name, value in section.values.items():
            if name.startswith(QOS_PREFIX):
                self.qos[node][name] = value
            elif name in Shared.names():
                self.values[EVERY_NODE][name] = value
            elif name in ROS_PARAMETERS:
                continue
            elif not section.is_wildcard or name in NAMES[node] or _is_misspelling(name, NAMES[node]):
                self.values[node][name] = value

    def _check_unmatched(self, section: Section, namespace: str, matched: set[str]) -> None:
        """Refuses a section that was meant for one of our nodes, since a lost `exclude` makes the arm an object.

        `matched` are the nodes that have another section in the same file.
        """
        names = {name for name in section.values if name not in Shared.names() and not name.startswith(QOS_PREFIX)}
        problem = f"{section.source}: the section {section.key} matches no node in {namespace}"
        for node in NODES:
            has_our_names = bool(names) and names <= set(NAMES[node])
            masks_robot = any(section.values.get(name) for name in ROBOT_MASKS if name in NAMES[node])
            if section.node == node or (section.is_wildcard and has_our_names):
                cure = f"correct it or the namespace, or if it is another rig's, give /{node} a section in {namespace}"
                if not matched or (masks_robot and node not in matched):
                    self.refusals[node] = f"{problem}: {cure}"
                else:
                    self.warnings[node] = f"{problem}: {cure}"
            elif has_our_names and (masks_robot or section.key == namespace or _is_like(section.node, node, 0.7)):
                self.refusals[node] = f"{problem}: did you mean {node!r}? If so, name it {namespace.rstrip('/')}/{node}"


def _matching_nodes(section: Section, namespace: str, renamed: Mapping[str, str]) -> list[str]:
    return [
        node
        for node in NODES
        if section.matches(namespace, node) or section.matches(namespace, renamed.get(node, node))
    ]


def _is_like(word: str, other: str, min_ratio: float) -> bool:
    return difflib.SequenceMatcher(None, word, other).ratio() >= min_ratio


def _is_misspelling(name: str, known: list[str]) -> bool:
    """Under a wildcard only a slip of one letter is taken for ours. A plural or a short word may be anyone's."""
    if name in ALL_NAMES or len(name) < 6:
        return False
    return any(_is_like(name, own, 0.9) and own not in name for own in known)


def only_namespace(layers: list[Layer]) -> str:
    """The one that the files give our nodes, for a run with no ROS. Raises an InputError if there are several."""
    namespaces = {section.namespace for layer in layers for section in layer if section.node in NODES}
    # A wildcard is replaced by a namespace that it matches. One that is only a wildcard names no rig.
    named = {namespace.replace("/**", "").replace("*", "any") for namespace in namespaces} - {"", "/any"}
    # /**/cortex and /robot1/cortex are one rig.
    rigs = sorted(name for name in named if not any(other.endswith(name) for other in named - {name}))
    if len(rigs) > 1:
        raise InputError(
            f"the parameters are for several rigs ({', '.join(rigs)}): choose one with --namespace, "
            "or give a file for one"
        )
    return rigs[0] if rigs else NAMESPACE


def assignment(key: str, value: object) -> Values:
    """One value for "NODE.NAME", or for "NAME" in every node that has it. Unlike a file's, it must be ours."""
    node, _, name = key.partition(".")
    if node in NODES and name:
        return {node: {name: value}}
    if name and not key.startswith(QOS_PREFIX):
        check_name(node, list(NODES), "node")
    if not name:
        check_name(key, [*ALL_NAMES, *Shared.names()], "parameter")
    return {EVERY_NODE: {key: value}}


def from_python(given: Parameters | Mapping[str, object] | str | PathLike[str] | None) -> tuple[Parameters, Shared]:
    """From what `Pipeline` takes as its `parameters`."""
    if isinstance(given, Parameters | None):
        return given or Parameters(), Shared()
    if isinstance(given, str | PathLike):
        layers = [read_parameter_file(Path(given).expanduser())]
    elif isinstance(given, Mapping):
        layers = []
        for key, value in given.items():
            if isinstance(value, Mapping):
                layers += [layer_of(assignment(f"{key}.{name}", inner)) for name, inner in value.items()]
            else:
                layers.append(layer_of(assignment(str(key), value)))
    else:
        raise InputError(f"parameters is {given!r:.60}: give a dictionary, or the path of a parameter file")
    configuration = Configuration.of(layers, only_namespace(layers))
    return configuration.parameters(), configuration.shared()
