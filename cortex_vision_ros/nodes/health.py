"""A node's line on /diagnostics: rate, latency, drops, and the cause of any silence."""

import re
import statistics
import time
import traceback
from collections.abc import Iterable

from rclpy.node import Node

from cortex_vision_ros.base.faults import Fault
from cortex_vision_ros.base.stage import Status
from cortex_vision_ros.messages.types import header, serialise
from cortex_vision_ros.nodes.cpu_contention import CpuContention
from cortex_vision_ros.nodes.subscriptions import ros_type

KIND = "diagnostic_msgs/msg/DiagnosticArray"
OK = 0
WARNING = 1
ERROR = 2
PERIOD = 1.0  # seconds
REPEAT = 60.0  # before the log says the like again
SILENT_AFTER = 3.0
MAX_TOLD = 3


class Health:
    def __init__(self, node: Node) -> None:
        self._node = node
        self._publisher = node.create_publisher(ros_type(KIND), "/diagnostics", 10)
        self._latencies_ms: list[float] = []
        self._period_start = time.monotonic()
        self._last_busy = time.monotonic()
        self._troubles: dict[str, int] = {}  # this period's, with their levels
        self._logged_at: dict[str, float] = {}
        self._unreadable = 0
        self._contention = CpuContention()

    @property
    def is_due(self) -> bool:
        return time.monotonic() - self._period_start >= PERIOD

    @property
    def is_starved(self) -> bool:
        return time.monotonic() - self._last_busy > SILENT_AFTER

    def note_rest(self) -> None:
        """No frame is expected."""
        self._last_busy = time.monotonic()

    def note_frame(self, stamp: int) -> None:
        self._last_busy = time.monotonic()
        self._latencies_ms.append((self._node.get_clock().now().nanoseconds - stamp) / 1e6)

    def note_drop(self, cause: str) -> None:
        self._last_busy = time.monotonic()
        self._unreadable += 1
        self.note(WARNING, f"a frame was dropped: {cause}")

    def note_bug(self, error: Exception) -> None:
        """Logs its traceback."""
        self._last_busy = time.monotonic()
        text = f"a bug in cortex_vision_ros, to be reported with the log's traceback: {type(error).__name__}: {error}"
        self._troubles[text] = ERROR
        self._log(ERROR, text, "\n" + "".join(traceback.format_exception(error)))

    def note_statuses(self, statuses: Iterable[Status]) -> None:
        for status in statuses:
            self.note(ERROR, status.fault)
            self.note(WARNING, status.warning)
            self.note(OK, status.note)

    def note(self, level: int, text: str) -> None:
        if text and len(self._troubles) < MAX_TOLD and _kind_of(text) not in map(_kind_of, self._troubles):
            self._troubles[text] = level

    def report(self, idle: bool, skipped: int, facts: dict[str, str]) -> None:
        """All that went wrong in this period: a fault that lasted one frame is told too."""
        now = time.monotonic()
        self.note(WARNING, self._contention.sample(now))
        values = {
            "rate_hz": f"{len(self._latencies_ms) / (now - self._period_start):.1f}",
            "dropped": str(skipped + self._unreadable),
        }
        if self._latencies_ms:
            values["latency_ms"] = f"{statistics.median(self._latencies_ms):.1f}"
        if codes := sorted({text.code.value for text in self._troubles if isinstance(text, Fault)}):
            values["codes"] = ",".join(codes)
        status = {
            "level": max(self._troubles.values(), default=OK),
            "name": self._node.get_fully_qualified_name(),
            "hardware_id": self._node.get_namespace(),
            "message": "; ".join(self._troubles) or ("idle: nobody subscribes" if idle else "running"),
            "values": [{"key": key, "value": value} for key, value in (values | facts).items()],
        }
        stamp = self._node.get_clock().now().nanoseconds
        self._publisher.publish(serialise(KIND, {"header": header(stamp, ""), "status": [status]}))
        for text, level in self._troubles.items():
            self._log(level, text)
        self._latencies_ms = []
        self._troubles = {}
        self._period_start = now

    def _log(self, level: int, text: str, more: str = "") -> None:
        now = time.monotonic()
        self._logged_at = {like: when for like, when in self._logged_at.items() if now - when < REPEAT}
        like = _kind_of(text)
        if like in self._logged_at:
            return
        self._logged_at[like] = now
        # rclpy ties a severity to each line of code that logs.
        if level == ERROR:
            self._node.get_logger().error(text + more)
        elif level == WARNING:
            self._node.get_logger().warning(text)


def _kind_of(text: str) -> str:
    """The same for messages that tell of one trouble. Those of the node itself have no code."""
    return text.code.value if isinstance(text, Fault) else re.sub(r"\d", "", text)
