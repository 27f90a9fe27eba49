import os
from argparse import ArgumentParser, Namespace
from collections.abc import Mapping
from functools import partial

from cortex_vision_ros.base.environment import ONE_THREAD
from cortex_vision_ros.cli.options import add_parameters, configuration_of, live_namespace, stop_on_signal
from cortex_vision_ros.messages.camera_input import CameraInput
from cortex_vision_ros.networks.encoder import load_encoder_ahead
from cortex_vision_ros.nodes.client import require_ros
from cortex_vision_ros.nodes.forking import ForkedProcess
from cortex_vision_ros.nodes.processes import Process, processes
from cortex_vision_ros.nodes.resources import release_freed_memory
from cortex_vision_ros.nodes.supervisor import Supervisor
from cortex_vision_ros.parameters.configuration import Configuration
from cortex_vision_ros.parameters.nodes import COMPOSED, NODES


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--composed", action="store_true", help="put the nodes in one process")
    add_parameters(parser)


def run(options: Namespace) -> int:
    configuration = configuration_of(options, live=True)
    _check(configuration)
    values = {node: own | configuration.qos.get(node, {}) for node, own in configuration.values.items()}
    namespace = live_namespace(options)
    naming = configuration.parameters(strict=()).categorisation
    start = partial(_start, has_words=naming.vocabulary or bool(naming.words.strip()))
    supervisor = Supervisor(processes(values, namespace, options.composed), start)
    require_ros()
    stop_on_signal(supervisor.stopping)
    print(f"Starting the graph in {namespace}. Ctrl-C stops it.", flush=True)
    supervisor.run()
    return supervisor.status


def _start(process: Process, environment: Mapping[str, str], has_words: bool) -> ForkedProcess:
    """Loaded beside the frames, the naming network would slow them at the start, and again at each restart."""
    if has_words and process.name in ("categorisation", COMPOSED):
        os.environ.update(ONE_THREAD)
        load_encoder_ahead()
        release_freed_memory()
    return ForkedProcess(process, environment)


def _check(configuration: Configuration) -> None:
    """A misspelt name, or a value without which there is no depth, is told once. A later node tells its own."""
    for node in NODES:
        configuration.check_names(node)
    configuration.shared()
    CameraInput(configuration.parameters(strict=("retina", "disparity")).retina)
