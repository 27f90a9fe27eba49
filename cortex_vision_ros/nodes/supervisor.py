"""Run the graph's processes where `launch` is not installed: restart the dead, and stop them all together."""

import os
import shutil
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Protocol

from cortex_vision_ros.nodes import run_folder
from cortex_vision_ros.nodes.processes import RESPAWN_DELAY_S, Process

STOP_TIMEOUT_S = 1.5  # between asking a node to stop and killing it
STARTUP_S = 30.0  # a node that fails sooner than this has failed to start
MAX_FAILED_STARTS = 3  # in a row, after which a node is given up


class Child(Protocol):
    """What is used of `subprocess.Popen`."""

    pid: int

    def poll(self) -> int | None: ...

    def wait(self, timeout: float | None = None) -> int: ...

    def send_signal(self, number: int, /) -> None: ...

    def kill(self) -> None: ...


def spawn(process: Process, environment: Mapping[str, str]) -> Child:
    """In a new interpreter, as `launch` starts it, with these variables added."""
    command = [sys.executable, "-m", "cortex_vision_ros.nodes", process.name, *process.arguments]
    return subprocess.Popen(command, env={**os.environ, **environment})


class Supervisor:
    def __init__(self, processes: list[Process], start: Callable[[Process, Mapping[str, str]], Child]) -> None:
        self.running: dict[str, Child] = {}
        self._start = start
        self.stopping = threading.Event()
        self.status = 0
        self._processes = {process.name: process for process in processes}
        self._started_at: dict[str, float] = {}
        self._failed_starts = dict.fromkeys(self._processes, 0)

    def run(self) -> None:
        """Until `stopping` is set, or no node is left."""
        folder = run_folder.new_run_folder()
        try:
            while self._processes and not self.stopping.is_set():
                for process in list(self._processes.values()):
                    if self._should_start(process.name):
                        self.running[process.name] = self._start(process, {run_folder.VARIABLE: folder})
                        self._started_at[process.name] = time.monotonic()
                self.stopping.wait(0.1)
        finally:
            self._stop()
            shutil.rmtree(folder, ignore_errors=True)

    def _should_start(self, name: str) -> bool:
        if name not in self.running:
            return True
        status = self.running[name].poll()
        age = time.monotonic() - self._started_at[name]
        if status is None or age < RESPAWN_DELAY_S or self.stopping.is_set():
            return False
        was_killed = status in (0, -signal.SIGKILL)
        if was_killed or age > STARTUP_S:
            self._failed_starts[name] = 0
        else:
            self._failed_starts[name] += 1
        if self._failed_starts[name] == MAX_FAILED_STARTS:
            print(
                f"{name} has failed {MAX_FAILED_STARTS} times running, so the others go on without it", file=sys.stderr
            )
            del self._processes[name]
            self.status = 1
            return False
        print(f"{name} ended with status {status}: restarting it", file=sys.stderr)
        return True

    def _stop(self) -> None:
        for child in self.running.values():
            child.send_signal(signal.SIGTERM)
        deadline = time.monotonic() + STOP_TIMEOUT_S
        for child in self.running.values():
            try:
                child.wait(max(deadline - time.monotonic(), 0))
            except subprocess.TimeoutExpired:
                child.kill()
                child.wait()


@contextmanager
def in_background(processes: list[Process]) -> Iterator[Supervisor]:
    supervisor = Supervisor(processes, spawn)
    thread = threading.Thread(target=supervisor.run)
    thread.start()
    try:
        yield supervisor
    finally:
        supervisor.stopping.set()
        thread.join()
