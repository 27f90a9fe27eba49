"""Options that several commands share."""

import signal
import threading
from argparse import ArgumentParser, Namespace
from typing import Any

from cortex_vision_ros.base.errors import InputError
from cortex_vision_ros.base.files import parse_yaml
from cortex_vision_ros.base.settings import Settings
from cortex_vision_ros.parameter_files import EVERY_NODE, Values, camera_layer, presets, read_layers
from cortex_vision_ros.parameters import Parameters, Shared, from_layers


def add_gallery(parser: ArgumentParser) -> None:
    parser.add_argument("--gallery", default="", metavar="FILE", help=Shared.declared()[0][2].help)


def add_parameters(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("camera and parameters")
    group.add_argument("--camera", default="", help=f"a preset: {', '.join(presets())}")
    group.add_argument("--left", default="", metavar="TOPIC", help="the left images, with camera_info beside them")
    group.add_argument("--right", default="", metavar="TOPIC", help="the right images")
    group.add_argument(
        "--depth", default="", metavar="TOPIC", help="the camera's own aligned depth, in place of --right"
    )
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
    add_gallery(parser)


def layers_of(options: Namespace) -> list[Values]:
    layers = read_layers(options.camera, options.params, getattr(options, "namespace", None))
    layers.append(camera_layer(options.left, options.right, options.depth, ",".join(options.calibration)))
    return (
        layers
        + [{EVERY_NODE: {"gallery": options.gallery}}] * bool(options.gallery)
        + list(map(_assignment, options.param))
    )


def parameters_of(options: Namespace) -> tuple[Parameters, Shared]:
    return from_layers(layers_of(options))


def _assignment(text: str) -> Values:
    key, equals, value = text.partition("=")
    if not equals:
        raise InputError(f"-p {text} has no value: write NAME=VALUE or NODE.NAME=VALUE")
    node, _, name = key.removesuffix(":").rpartition(".")
    own = [settings for settings in (*vars(Parameters()).values(), Shared()) if name in settings.names()]
    is_text = not own or isinstance(getattr(own[0], name), str)
    return {node or EVERY_NODE: {name: value if is_text else parse_yaml(value, f"-p {text}")}}


def add_settings(parser: ArgumentParser, kind: type[Settings]) -> None:
    for name, default, about in kind.declared():
        parser.add_argument(
            f"--{name.replace('_', '-')}",
            type=type(default),
            default=default,
            metavar=about.unit.upper() or None,
            help=about.help,
        )


def settings_of(options: Namespace, kind: Any) -> Any:
    return kind(**{name: getattr(options, name) for name in kind.names()})


def stop_on_signal(stopping: threading.Event | None = None) -> threading.Event:
    """Ctrl-C and SIGTERM set the event, so that the work can end in good order."""
    event = stopping or threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: event.set())
    return event
