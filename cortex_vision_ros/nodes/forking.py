"""Start the nodes as forks of one process, so that they share its loaded code and start at once.

Only a process with one thread, which has not started ROS, may do so.
"""

import gc
import multiprocessing
import os
import signal
import subprocess
from collections.abc import Mapping
from functools import cache
from importlib import import_module

import cv2
import numba
from numba.core.registry import cpu_target
from setproctitle import setproctitle
from threadpoolctl import threadpool_limits

from cortex_vision_ros.nodes import executables, resources
from cortex_vision_ros.nodes.processes import Process


class ForkedProcess:
    """A `supervisor.Child`."""

    def __init__(self, process: Process, environment: Mapping[str, str]) -> None:
        _load_shared_code()
        self._name = process.name
        self._process = multiprocessing.get_context("fork").Process(target=_run_node, args=(process, environment))
        self._process.start()
        self.pid = self._process.pid or 0

    def poll(self) -> int | None:
        return self._process.exitcode

    def wait(self, timeout: float | None = None) -> int:
        self._process.join(timeout)
        if self._process.exitcode is None:
            raise subprocess.TimeoutExpired(self._name, timeout or 0)
        return self._process.exitcode

    def send_signal(self, number: int, /) -> None:
        if self.poll() is None:
            os.kill(self.pid, number)

    def kill(self) -> None:
        self.send_signal(signal.SIGKILL)


@cache
def _load_shared_code() -> None:
    import_module("cortex_vision_ros.nodes.stage_node")
    import_module("scipy.optimize")  # which tracking would load at its second frame
    cpu_target.target_context.refresh()  # which each node's first kernel would do
    # They are loaded already, too late for the variables that `resources.limit_threads` sets.
    threadpool_limits(1)
    cv2.setNumThreads(1)
    gc.freeze()  # or the collector would write to every page, and each node would have its own copy


def _run_node(process: Process, environment: Mapping[str, str]) -> None:
    os.environ.update(environment)
    setproctitle(f"{process.name}_node")  # without the arguments, since ROS names the log file after it
    resources.limit_threads(process.name)
    numba.config.reload_config()  # type: ignore[no-untyped-call]
    executables.main(process.name, process.arguments)
