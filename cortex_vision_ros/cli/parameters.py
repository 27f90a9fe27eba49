import json
from argparse import ArgumentParser, Namespace

from cortex_vision_ros.base.settings import Settings
from cortex_vision_ros.parameters.nodes import NODES
from cortex_vision_ros.parameters.schema import Parameters, Shared

HEADING = (
    "# Every parameter at its default. Copy this file, take the # from what you change, and give "
    "it as params:= or --params."
)


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--markdown", action="store_true", help="as the manual's tables instead")


def _sections() -> dict[str, Settings]:
    return {"": Shared()} | {node: Parameters().of(node) for node in NODES}


def as_yaml() -> str:
    """The values are commented out, so that a copy does not undo a camera's preset."""
    lines = [HEADING]
    for node, settings in _sections().items():
        lines += ["", f"/**/{node}:" if node else "/**:", "  ros__parameters:"]
        for name, default, about in settings.declared():
            lines.append(f"    ## {about.help} ({about.allowed})" if about.allowed else f"    ## {about.help}")
            lines.append(f"    # {name}: {json.dumps(default)}")
    return "\n".join(lines) + "\n"


def as_markdown() -> str:
    lines = []
    for node, settings in _sections().items():
        lines += ["", f"## {node or 'Every node'}", "", "| Name | Default | Allowed | Meaning |", "|---|---|---|---|"]
        for name, default, about in settings.declared():
            lines.append(f"| `{name}` | `{json.dumps(default)}` | {about.allowed} | {about.help} |")
    return "\n".join(lines) + "\n"


def run(options: Namespace) -> None:
    print(as_markdown() if options.markdown else as_yaml(), end="")
