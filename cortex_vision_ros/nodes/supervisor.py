"""Run the graph's processes where `launch` is not installed: restart the dead, and stop them all together."""

import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from cortex_vision_ros.nodes.graph import BAD_SETTINGS, RESPAWN_DELAY, Process

GRACE = 1.5  # seconds between asking a node to stop and killing it
LONGEST_DELAY = 10.0


class Supervisor:
    def __init__(self, processes: list[Process]) -> None:
        self._described = {process.name: process for process in processes}
        self.running: dict[str, subprocess.Popen[bytes]] = {}
        self._started: dict[str, float] = {}
        self._delays = dict.fromkeys(self._described, RESPAWN_DELAY)
        self.stopping = threading.Event()
        self.status = 0

    def run(self) -> None:
        """Until `stopping` is set, or a node refuses its settings."""
        try:
            while not self.stopping.is_set():
                for name in self._described:
                    self._tend(name)
                self.stopping.wait(0.1)
        finally:
            self._stop()

    def _tend(self, name: str) -> None:
        if name in self.running:
            status, age = self.running[name].poll(), time.monotonic() - self._started[name]
            if status == BAD_SETTINGS:
                self.status = status
                self.stopping.set()
            if status is None or age < self._delays[name] or self.stopping.is_set():
                return
            # A node that keeps failing by itself is tried less and less often.
            self._delays[name] = (
                min(2 * self._delays[name], LONGEST_DELAY) if status > 0 and age < 30 else RESPAWN_DELAY
            )
            print(f"{name} ended with status {status}: restarting it", file=sys.stderr)
        process = self._described[name]
        self.running[name] = subprocess.Popen(process.command, env=os.environ | process.environment)
        self._started[name] = time.monotonic()

    def _stop(self) -> None:
        for child in self.running.values():
            child.send_signal(signal.SIGTERM)
        deadline = time.monotonic() + GRACE
        for child in self.running.values():
            try:
                child.wait(max(deadline - time.monotonic(), 0))
            except subprocess.TimeoutExpired:
                child.kill()
                child.wait()


@contextmanager
def in_background(processes: list[Process]) -> Iterator[Supervisor]:
    supervisor = Supervisor(processes)
    thread = threading.Thread(target=supervisor.run)
    thread.start()
    try:
        yield supervisor
    finally:
        supervisor.stopping.set()
        thread.join()
