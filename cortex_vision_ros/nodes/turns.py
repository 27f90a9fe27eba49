"""In one process on few cores, the nodes work one at a time, and finish a frame before they begin the next.

Side by side they are slower: each time that one gives up the interpreter lock, it waits for a core. And depth spends
the cores on frames that the later nodes will skip.
"""

import os
import threading
import time
from collections.abc import Callable

# The most urgent first. The retina, the world and the viewer take no turns, and so fill the other core.
ORDER = ("categorisation", "segregation", "attention", "gist", "disparity")
ENOUGH_CORES = 4  # for the nodes to work side by side
HANDOVER_S = 0.002  # for which the last in ORDER holds back, so that a node whose input has just come can wake
# After this a node works out of turn, so that a slow one does not stop the rest. A 720p frame's turns take less.
MAX_WAIT_S = 0.4


class Turns:
    def __init__(self, max_wait_s: float = MAX_WAIT_S) -> None:
        self._max_wait_s = max_wait_s
        self._changed = threading.Condition()
        self._waiting: set[str] = set()
        self._working: set[str] = set()
        self._handed_over_at = 0.0

    @classmethod
    def for_this_machine(cls) -> "Turns":
        return cls(MAX_WAIT_S if len(os.sched_getaffinity(0)) < ENOUGH_CORES else 0.0)

    def take(self, role: str, work: Callable[[], bool]) -> bool:
        """Call `work` in this node's turn, and pass on whether it had a frame to work on."""
        if role not in ORDER or not self._max_wait_s:
            return work()
        self._wait(role)
        has_worked = False
        try:
            has_worked = work()
            return has_worked
        finally:
            with self._changed:
                self._working.remove(role)
                if has_worked:
                    self._handed_over_at = time.monotonic() + HANDOVER_S
                self._changed.notify_all()

    def _wait(self, role: str) -> None:
        ahead = ORDER[: ORDER.index(role)]
        deadline = time.monotonic() + self._max_wait_s
        with self._changed:
            self._waiting.add(role)
            while True:
                if self._working or self._waiting.intersection(ahead):
                    until = deadline
                else:
                    until = min(self._handed_over_at, deadline) if role == ORDER[-1] else 0.0
                if (left_s := until - time.monotonic()) <= 0:
                    break
                self._changed.wait(left_s)
            self._waiting.remove(role)
            self._working.add(role)
