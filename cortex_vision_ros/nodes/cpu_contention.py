"""Whether a node is kept from the CPU, by how long Linux has had its thread ready and not running."""

import os
from collections import deque
from pathlib import Path

SCHEDULER_STATISTICS = Path("/proc/thread-self/schedstat")
WINDOW = 10  # samples, so that a passing load, such as the nodes' own start, goes unreported
WEIGHT_PER_NICENESS = 1.25  # Linux gives a thread this much less time for each step
MIN_RIVALS = 1.5  # busy threads of normal priority on each core; a graph that keeps up has fewer
MIN_WAITING_SHARE = 0.3  # of the time


class CpuContention:
    def __init__(self) -> None:
        self._samples: deque[tuple[float, float, float]] = deque(maxlen=WINDOW + 1)

    def sample(self, now_s: float) -> str:
        """As `note`, for the calling thread. Call it about once a second."""
        try:
            running_ns, waiting_ns, _ = map(int, SCHEDULER_STATISTICS.read_text().split())
        except OSError:  # the kernel keeps none
            return ""
        return self.note(now_s, running_ns / 1e9, waiting_ns / 1e9, os.nice(0))

    def note(self, now_s: float, running_s: float, waiting_s: float, niceness: int) -> str:
        """The warning, or "". The times are a thread's totals so far."""
        self._samples.append((now_s, running_s, waiting_s))
        if len(self._samples) <= WINDOW:
            return ""
        elapsed, ran, waited = (last - first for first, last in zip(self._samples[0], self._samples[-1], strict=True))
        if waited < MIN_WAITING_SHARE * elapsed or waited < MIN_RIVALS * ran * WEIGHT_PER_NICENESS**niceness:
            return ""
        return (
            f"starved of CPU: it waits for a core {waited / elapsed:.0%} of the time. "
            "Give it cores of its own, or lower the retina's `max_rate` or `scale`"
        )
