"""How a node's process shares the machine: threads, priority and memory. It imports no NumPy."""

import ctypes
import os
import time
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from cortex_vision_ros.base.environment import ONE_THREAD
from cortex_vision_ros.parameters.nodes import PROCESSES

RELEASE_PERIOD_S = 5.0  # not more often, since the next frames must fault the pages back in
M_TRIM_THRESHOLD = -1  # glibc's names
M_MMAP_THRESHOLD = -3


def limit_threads(process: str) -> None:
    """Before NumPy, OpenCV and Numba are imported."""
    os.environ.update(ONE_THREAD)
    if not PROCESSES[process].all_cores:
        os.environ["NUMBA_NUM_THREADS"] = "1"


def keep_freed_memory() -> None:
    """Otherwise glibc gives each freed image back to the kernel, and every page of the next one faults."""
    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
        mallopt(M_MMAP_THRESHOLD, 32 << 20)
        mallopt(M_TRIM_THRESHOLD, 128 << 20)


def release_freed_memory() -> None:
    """So that a passing backlog of frames is not paid for ever after. Call it often: it seldom acts."""
    _release_once(int(time.monotonic() / RELEASE_PERIOD_S))


@lru_cache(maxsize=1)
def _release_once(_period: int) -> None:
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(0)


def lower_priority(node: str) -> None:
    """Of every thread in this process, since Linux keeps one for each."""
    niceness = os.nice(0) + PROCESSES[node].niceness
    for thread in Path("/proc/self/task").glob("*"):
        with suppress(OSError):  # it ended meanwhile
            os.setpriority(os.PRIO_PROCESS, int(thread.name), niceness)
