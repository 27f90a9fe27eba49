"""The executables: one for each node, and `composed_node` for all of them in one process."""

import gc
import os
import signal
import sys
import threading
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NoReturn

from cortex_vision_ros.base.errors import InputError
from cortex_vision_ros.nodes import resources, run_folder
from cortex_vision_ros.nodes.arguments import Arguments
from cortex_vision_ros.nodes.transport import profile_for
from cortex_vision_ros.parameters.nodes import COMPOSED, NODES, PROCESSES

EXIT_BAD_PARAMETERS = 2
SWITCH_INTERVAL_S = 0.0003  # how long a thread back from a kernel may wait for the GIL; the default is 0.005
STOP_TIMEOUT_S = 1.0  # for a clean stop; a kernel that is being compiled cannot be interrupted


def main(process: str, words: list[str]) -> NoReturn:
    stopping = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stopping.set())
    parent = os.getppid() if run_folder.is_supervised() else None
    threading.Thread(target=_stop_with_parent, args=(stopping, parent), daemon=True).start()
    status = _serve(process, Arguments.split(words), stopping)
    sys.stderr.flush()
    os._exit(status)  # without waiting for loading or for learning


def _stop_with_parent(stopping: threading.Event, parent: int | None) -> None:
    """Stop with the process that started the graph, even if that was killed."""
    while not stopping.wait(0.5) and parent in (None, os.getppid()):
        pass
    stopping.set()
    time.sleep(STOP_TIMEOUT_S)
    os._exit(0)


def _serve(process: str, arguments: Arguments, stopping: threading.Event) -> int:
    resources.limit_threads(process)
    gc.disable()  # what the imports make lives for good, and searching it for cycles only delays a restart
    import rclpy
    from rclpy.signals import SignalHandlerOptions

    from cortex_vision_ros.messages.bindings import require_bindings
    from cortex_vision_ros.nodes.exchange import Exchange
    from cortex_vision_ros.nodes.stage_node import StageNode

    try:
        require_bindings()
    except InputError as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
    resources.keep_freed_memory()
    sys.setswitchinterval(SWITCH_INTERVAL_S)
    with profile_for(process, run_folder.count_start(process)):
        rclpy.init(args=[process, *arguments.for_ros], signal_handler_options=SignalHandlerOptions.NO)
        if process == COMPOSED:
            exchange = Exchange()
            nodes = [StageNode(role, arguments, exchange) for role in NODES]
        else:
            nodes = [StageNode(process, arguments)]
    # Under a supervisor a node stays, and says what is wrong: ending would only have it started again.
    if not run_folder.is_supervised() and all(node.refusal for node in nodes):
        print(f"error: {nodes[0].refusal}", file=sys.stderr)
        return EXIT_BAD_PARAMETERS
    gc.freeze()
    gc.enable()
    threads = [threading.Thread(target=node.serve, args=(stopping.is_set,)) for node in nodes[1:]]
    for thread in threads:
        thread.start()
    nodes[0].serve(stopping.is_set)
    for thread in threads:
        thread.join()
    for node in nodes:
        node.destroy_node()
    rclpy.shutdown()
    return 0


def _executable(process: str) -> NoReturn:
    """colcon's scripts start the system's Python, which lacks our dependencies: those are in the active environment."""
    environment = os.environ.get("VIRTUAL_ENV")
    if environment and sys.prefix == sys.base_prefix and not run_folder.is_supervised():
        python = Path(environment, "bin/python")
        if python.exists() and Path(environment, "pyvenv.cfg").exists():
            os.execv(python, [str(python), *sys.argv])
    main(process, sys.argv[1:])


def __getattr__(name: str) -> Callable[[], NoReturn]:
    """The entry points that setup.py names: `retina_node`, `gist_node` and so on."""
    for process in PROCESSES:
        if name == f"{process}_node":
            return partial(_executable, process)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
