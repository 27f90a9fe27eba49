"""The parameters among a node's --ros-args, read as replay reads them.

They are kept from rcl, which would give a node other values than replay gets from the same file:

- It cannot parse an empty `ros__parameters`, which every copy of config/cortex.yaml has.
- It matches a bare `segregation:` only in the root namespace, and silently drops the section elsewhere.
- It merges by section, so that `-p` loses to an earlier file that has `/**` ahead of the node's own section.
- It gives a node no other node's values, and does not say which came from `/**`, where a strange name is no mistake.
"""

from dataclasses import dataclass
from pathlib import Path

from cortex_vision_ros.base.errors import InputError
from cortex_vision_ros.base.files import parse_yaml
from cortex_vision_ros.parameters.files import Layer, Section, read_parameter_file

PARAMETER_FLAGS = ("-p", "--param", "--params-file")


@dataclass(frozen=True)
class Arguments:
    for_ros: list[str]
    parameters: list[tuple[str, str]]  # each flag with its value

    @classmethod
    def split(cls, words: list[str]) -> "Arguments":
        for_ros = []
        parameters = []
        remaining = iter(words)
        for word in remaining:
            if word in PARAMETER_FLAGS and "--ros-args" in for_ros:
                parameters.append((word, next(remaining, "")))
            else:
                for_ros.append(word)
        return cls(for_ros, parameters)

    def layers(self) -> list[Layer]:
        """Raises an InputError for a file or a value that cannot be read."""
        return [
            read_parameter_file(Path(value)) if flag == "--params-file" else [_assignment(value)]
            for flag, value in self.parameters
        ]


def _assignment(text: str) -> Section:
    """NAME:=VALUE, or NODE:NAME:=VALUE."""
    key, equals, value = text.partition(":=")
    if not equals:
        raise InputError(f"-p {text} has no value: write NAME:=VALUE")
    node, _, name = key.rpartition(":")
    return Section(f"/**/{node or '**'}", {name: parse_yaml(value, f"-p {text}") if value else ""}, f"-p {text}")
