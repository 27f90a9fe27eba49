"""The graph's processes, for the launch files and for `cortex-vision run`. It imports no ROS and no stage."""

import json
import re
from dataclasses import dataclass

from cortex_vision_ros.base.errors import InputError
from cortex_vision_ros.parameters.files import EVERY_NODE, Values
from cortex_vision_ros.parameters.nodes import COMPOSED, NAMESPACE, NODES

RESPAWN_DELAY_S = 0.2
MAX_NAMESPACE_LENGTH = 150  # with a node's longest service, DDS's names must stay under 255


@dataclass(frozen=True)
class Process:
    name: str
    arguments: list[str]


def process_names(composed: bool) -> list[str]:
    """The executable of each is its name with _node."""
    return [COMPOSED] if composed else list(NODES)


def checked_namespace(namespace: str) -> str:
    """Made absolute. Raises an InputError if ROS would refuse it."""
    if len(namespace) > MAX_NAMESPACE_LENGTH or not re.fullmatch(r"/?([A-Za-z_]\w*(/|$))*", namespace, re.ASCII):
        cure = f"use up to {MAX_NAMESPACE_LENGTH} letters, digits, _ and /"
        raise InputError(f"the namespace is {namespace!r:.80}: {cure}")
    return "/" + namespace.strip("/")


def parameter_arguments(values: Values) -> list[str]:
    """As they follow --ros-args."""
    arguments = []
    for node, own in values.items():
        prefix = "" if node == EVERY_NODE else f"{node}:"
        for name, value in own.items():
            arguments += ["-p", f"{prefix}{name}:={json.dumps(value, ensure_ascii=False, default=str)}"]
    return arguments


def processes(values: Values, namespace: str = NAMESPACE, composed: bool = False) -> list[Process]:
    arguments = ["--ros-args", "-r", f"__ns:={checked_namespace(namespace)}", *parameter_arguments(values)]
    return [Process(name, arguments) for name in process_names(composed)]
