from argparse import ArgumentParser, Namespace

from cortex_vision_ros.cli.options import add_parameters, layers_of, parameters_of, stop_on_signal
from cortex_vision_ros.messages.camera_input import CameraInput
from cortex_vision_ros.nodes import graph
from cortex_vision_ros.nodes.client import require_ros
from cortex_vision_ros.nodes.supervisor import Supervisor
from cortex_vision_ros.parameter_files import NAMESPACE


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--namespace", default=NAMESPACE, help="where the nodes and their topics live")
    add_parameters(parser)


def run(options: Namespace) -> int:
    CameraInput(parameters_of(options)[0].retina)  # a mistake is told once here, not by each node
    supervisor = Supervisor(graph.processes(layers_of(options), options.namespace))
    require_ros()
    stop_on_signal(supervisor.stopping)
    print(f"Starting the graph in {options.namespace}. Ctrl-C stops it.", flush=True)
    supervisor.run()
    return supervisor.status
