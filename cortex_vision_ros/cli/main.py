"""The cortex-vision command. Only the chosen subcommand is imported, so that --help is quick."""

import argparse
import sys
import warnings
from importlib import import_module

from cortex_vision_ros import __version__
from cortex_vision_ros.base.errors import InputError

COMMANDS = {
    "demo": "run the graph on a stereo photograph, and save a picture of what it saw",
    "run": "start the graph's nodes, as the launch file does",
    "play": "publish a bag or a folder of images as a stereo camera",
    "replay": "process every frame of a bag or a folder of images, with no ROS",
    "batch": "replay many recordings at once",
    "doctor": "check a live camera or a bag, and say what to run or to mend",
    "teach": "learn an object, a face or a scene by example",
    "gallery": "list, rename or forget what was taught",
    "evaluate": "score a recogniser on a folder for each class",
    "fit-saliency": "fit the saliency weights to your own fixations",
    "prepare": "download the models and compile the kernels, once",
    "parameters": "print every parameter, as a file to edit",
}

# Exit statuses.
BAD_INPUT = 2
INTERRUPTED = 130


def _parser(chosen: str) -> argparse.ArgumentParser:
    """With the options of the chosen command alone."""
    parser = argparse.ArgumentParser(
        prog="cortex-vision", description="A visual cortex for a robot with a stereo camera."
    )
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)
    for name, about in COMMANDS.items():
        command = commands.add_parser(name, help=about, description=f"{about[0].upper()}{about[1:]}.")
        if name == chosen:
            module = import_module(f"cortex_vision_ros.cli.{name.replace('-', '_')}")
            module.add_arguments(command)
            command.set_defaults(run=module.run)
    return parser


def main(arguments: list[str] | None = None) -> int:
    """Returns the exit status."""
    if arguments is None:
        arguments = sys.argv[1:]
    warnings.formatwarning = lambda message, *_, **__: f"warning: {message}\n"
    try:
        options = _parser(arguments[0] if arguments else "").parse_args(arguments)
        return int(options.run(options) or 0)
    except (InputError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        return BAD_INPUT
    except KeyboardInterrupt:
        return INTERRUPTED
