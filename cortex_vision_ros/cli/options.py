"""Options that several commands share."""

import signal
import sys
import threading
from argparse import ArgumentParser, Namespace
from typing import TypeVar

from cortex_vision_ros.base.errors import InputError
from cortex_vision_ros.base.files import parse_yaml
from cortex_vision_ros.base.settings import Settings
from cortex_vision_ros.nodes.processes import checked_namespace
from cortex_vision_ros.parameters.configuration import Configuration, assignment, only_namespace
from cortex_vision_ros.parameters.files import (
    EVERY_NODE,
    Layer,
    Values,
    camera_values,
    files_for,
    layer_of,
    model_presets,
    presets,
    read_parameter_file,
)
from cortex_vision_ros.parameters.nodes import NAMESPACE, NODES
from cortex_vision_ros.parameters.schema import Parameters, Shared

SettingsT = TypeVar("SettingsT", bound=Settings)


def add_gallery(parser: ArgumentParser) -> None:
    parser.add_argument("--gallery", default="", metavar="FILE", help=Shared.about("gallery").help)


def add_parameters(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("camera and parameters")
    group.add_argument("--camera", default="", help=f"a preset: {', '.join(presets())}")
    group.add_argument("--preset", default="", help=f"other models for every node: {', '.join(model_presets())}")
    group.add_argument("--left", default="", metavar="TOPIC", help="the left images, with camera_info beside them")
    group.add_argument("--right", default="", metavar="TOPIC", help="the right images")
    group.add_argument("--depth", default="", metavar="TOPIC", help="the camera's own depth, in place of --right")
    group.add_argument(
        "--calibration",
        nargs="+",
        default=[],
        metavar="PATH",
        help="a file, a pair or their folder, in place of camera_info",
    )
    group.add_argument("--params", default="", metavar="FILE", help="a ROS parameter file, like config/cortex.yaml")
    group.add_argument(
        "-p", "--param", action="append", default=[], metavar="[NODE.]NAME=VALUE", help="one parameter; may be repeated"
    )
    group.add_argument(
        "--namespace", help=f"where the live graph is, by default {NAMESPACE}; and so which sections of --params hold"
    )
    add_gallery(parser)


def live_namespace(options: Namespace) -> str:
    return checked_namespace(NAMESPACE if options.namespace is None else options.namespace)


def configuration_of(options: Namespace, live: bool = False) -> Configuration:
    """Off line, a file that names one namespace needs no --namespace."""
    layers = _layers_of(options)
    namespace = live_namespace(options) if live or options.namespace is not None else only_namespace(layers)
    configuration = Configuration.of(layers, namespace)
    for warning in dict.fromkeys(configuration.warnings.values()):
        print(f"warning: {warning}", file=sys.stderr)
    return configuration


def parameters_of(options: Namespace) -> tuple[Parameters, Shared]:
    configuration = configuration_of(options)
    return configuration.parameters(), configuration.shared()


def _layers_of(options: Namespace) -> list[Layer]:
    singles: list[Values] = [
        {"retina": camera_values(options.left, options.right, options.depth, ",".join(options.calibration))}
    ]
    if options.gallery:
        singles.append({EVERY_NODE: {"gallery": options.gallery}})
    singles += map(_parse_option, options.param)
    return [
        *map(read_parameter_file, files_for(options.camera, options.params, options.preset)),
        *map(layer_of, singles),
    ]


def _parse_option(text: str) -> Values:
    key, equals, value = text.partition("=")
    if not equals:
        raise InputError(f"-p {text} has no value: write NAME=VALUE or NODE.NAME=VALUE")
    key = key.removesuffix(":")
    name = key.rpartition(".")[2]
    every = [*map(Parameters().of, NODES), Shared()]
    is_text = any(isinstance(getattr(settings, name, None), str) for settings in every)
    if is_text and not key.startswith("qos_overrides"):
        return assignment(key, value)
    return assignment(key, parse_yaml(value, f"-p {text}"))


def add_settings(parser: ArgumentParser, kind: type[Settings]) -> None:
    for name, default, about in kind.declared():
        parser.add_argument(
            f"--{name.replace('_', '-')}",
            type=type(default),
            default=default,
            metavar=about.unit.upper() or None,
            help=about.help,
        )


def settings_of(options: Namespace, kind: type[SettingsT]) -> SettingsT:
    return kind(**{name: getattr(options, name) for name in kind.names()})


def stop_on_signal(stopping: threading.Event | None = None) -> threading.Event:
    """Ctrl-C and SIGTERM set the event, so that the work can end in good order."""
    event = stopping or threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: event.set())
    return event
