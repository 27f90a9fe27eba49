"""One node: python -m cortex_vision_ros.nodes NAME [--ros-args ...]"""

import argparse
import gc
import json
import os
import signal
import sys
import threading
import time
from importlib import import_module
from typing import NoReturn

from cortex_vision_ros.base.errors import InputError
from cortex_vision_ros.nodes.graph import BAD_SETTINGS, STARTED_VARIABLE
from cortex_vision_ros.nodes.transport import profile_for
from cortex_vision_ros.parameter_files import NODES

LAST_CHANCE = 1.0  # seconds for a clean stop; a kernel that is being compiled cannot be interrupted


def _watch(stopping: threading.Event, parent: int | None) -> None:
    """Stop with the process that started the graph, even if that was killed."""
    while not stopping.wait(0.5) and parent in (None, os.getppid()):
        pass
    stopping.set()
    time.sleep(LAST_CHANCE)
    os._exit(0)


def _serve(name: str, layers: str, stopping: threading.Event) -> int:
    gc.disable()  # what the imports make lives for good, and searching it for cycles only delays a restart
    import rclpy
    from rclpy.signals import SignalHandlerOptions

    from cortex_vision_ros.parameters import from_layers

    try:
        parameters, shared = from_layers(json.loads(layers))
        kind = getattr(import_module(f"cortex_vision_ros.nodes.{name}"), f"{name.title()}Node")
        with profile_for(name):
            rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
            node = kind(getattr(parameters, name), shared)
    except InputError as error:
        print(f"{name}: {error}", file=sys.stderr)
        return BAD_SETTINGS
    gc.freeze()
    gc.enable()
    try:
        node.serve(stopping.is_set)
    finally:
        node.destroy_node()
        rclpy.shutdown()
    return 0


def main() -> NoReturn:
    stopping = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stopping.set())
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", choices=NODES)
    parser.add_argument("--layers", default="[]", help="the graph's parameters, as JSON")
    options = parser.parse_known_args()[0]
    threading.Thread(
        target=_watch, args=(stopping, os.getppid() if STARTED_VARIABLE in os.environ else None), daemon=True
    ).start()
    status = _serve(options.name, options.layers, stopping)
    sys.stderr.flush()
    os._exit(status)  # without waiting for a download or for learning


if __name__ == "__main__":
    main()
