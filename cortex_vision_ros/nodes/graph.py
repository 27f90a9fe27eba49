"""The graph, described once for the launch files and for `cortex-vision run`. It imports no ROS and no stage."""

import json
import os
import re
import sys
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from cortex_vision_ros.base.errors import InputError
from cortex_vision_ros.nodes.memory import KEEP_FREED_MEMORY
from cortex_vision_ros.parameter_files import NAMESPACE, NODES, ONE_THREAD, Values

BAD_SETTINGS = 2  # the exit status of a node that restarting would not help
STARTED_VARIABLE = "CORTEX_VISION_STARTED"
FIRST_START = 8  # seconds
RESPAWN_DELAY = 0.2
# Depth gets every core. The others get one thread each, and yield to it when the cores are busy.
NICENESS = {"retina": 0, "disparity": 0, "segregation": 3, "categorisation": 3, "gist": 8, "attention": 8, "viewer": 10}


@dataclass(frozen=True)
class Process:
    name: str
    command: list[str]
    environment: dict[str, str]  # on top of this process's own


def restarted_after() -> int:
    """Whole seconds since the graph began, or 0 for a node that began with it."""
    age = int(time.time() - float(os.environ.get(STARTED_VARIABLE, time.time())))
    return age if age > FIRST_START else 0


def lower_priority(node: str) -> None:
    """Of every thread in this process, since Linux keeps one for each."""
    niceness = os.nice(0) + NICENESS[node]
    for thread in Path("/proc/self/task").glob("*"):
        with suppress(OSError):  # it ended meanwhile
            os.setpriority(os.PRIO_PROCESS, int(thread.name), niceness)


def checked_namespace(namespace: str) -> str:
    if not re.fullmatch(r"/?([A-Za-z_]\w*/?)*", namespace, re.ASCII):
        raise InputError(f"the namespace is {namespace!r}: use letters, digits, _ and /")
    return "/" + namespace.strip("/")


def processes(layers: list[Values], namespace: str = NAMESPACE, python: str = sys.executable) -> list[Process]:
    arguments = [
        "--layers",
        json.dumps(layers, default=str),
        "--ros-args",
        "-r",
        f"__ns:={checked_namespace(namespace)}",
    ]
    shared = ONE_THREAD | KEEP_FREED_MEMORY | {STARTED_VARIABLE: str(time.time())}
    return [
        Process(
            name,
            [python, "-m", "cortex_vision_ros.nodes", name, *arguments],
            shared | ({} if name == "disparity" else {"NUMBA_NUM_THREADS": "1"}),
        )
        for name in NODES
    ]
