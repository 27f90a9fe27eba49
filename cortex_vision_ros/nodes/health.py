"""A node's line on /diagnostics: rate, latency, drops, and the cause of any silence."""

import re
import statistics
import time

from rclpy.node import Node

from cortex_vision_ros.messages.types import header, serialise
from cortex_vision_ros.nodes.inbox import ros_type

KIND = "diagnostic_msgs/msg/DiagnosticArray"
OK, WARNING, ERROR = 0, 1, 2
PERIOD = 1.0
REPEAT = 60.0  # seconds before the log says the like again
MOST_TOLD = 3
SILENT_AFTER = 3.0


class Health:
    def __init__(self, node: Node) -> None:
        self._node, self._publisher = node, node.create_publisher(ros_type(KIND), "/diagnostics", 10)
        self._latencies: list[float] = []
        self._period_start = self.last_frame = self._last_drop = time.monotonic()
        self._troubles: dict[str, int] = {}  # this period's, with their levels
        self._standing = (OK, "")  # what the last frame said
        self._logged: dict[str, float] = {}
        self.dropped = 0

    def note_frame(self, stamp: int, fault: str = "", warning: str = "") -> None:
        self.last_frame = time.monotonic()
        self._latencies.append((self._node.get_clock().now().nanoseconds - stamp) / 1e6)
        self._standing = (ERROR, fault) if fault else (WARNING, warning) if warning else (OK, "")
        self.note(*self._standing)

    def note_drop(self, cause: str) -> None:
        self.dropped += 1
        self._last_drop = time.monotonic()
        self.note(WARNING, f"a frame was dropped: {cause}")

    def note(self, level: int, text: str) -> None:
        if text and len(self._troubles) < MOST_TOLD:
            self._troubles[text] = level

    @property
    def due(self) -> bool:
        return time.monotonic() - self._period_start >= PERIOD

    @property
    def starved(self) -> bool:
        return time.monotonic() - max(self.last_frame, self._last_drop) > SILENT_AFTER

    def report(self, idle: bool) -> None:
        """All that went wrong in this period: a fault that lasted one frame is told too."""
        if not idle and not self.starved and not self._troubles:
            self.note(*self._standing)
        level, text = max(self._troubles.values(), default=OK), "; ".join(self._troubles)
        now = time.monotonic()
        values = {"rate_hz": f"{len(self._latencies) / (now - self._period_start):.1f}", "dropped": str(self.dropped)}
        values |= {"latency_ms": f"{statistics.median(self._latencies):.1f}"} if self._latencies else {}
        status = {
            "level": level,
            "name": self._node.get_fully_qualified_name(),
            "hardware_id": self._node.get_namespace(),
            "message": text or ("idle: nobody subscribes" if idle else "running"),
            "values": [{"key": k, "value": v} for k, v in values.items()],
        }
        self._publisher.publish(
            serialise(KIND, {"header": header(self._node.get_clock().now().nanoseconds, ""), "status": [status]})
        )
        self._log(now)
        self._latencies, self._troubles, self._period_start = [], {}, now

    def _log(self, now: float) -> None:
        self._logged = {like: when for like, when in self._logged.items() if now - when < REPEAT}
        for text, level in self._troubles.items():
            if (like := re.sub(r"\d", "", text)) not in self._logged:
                self._logged[like] = now
                # rclpy ties a severity to each line of code that logs.
                if level == ERROR:
                    self._node.get_logger().error(text)
                elif level == WARNING:
                    self._node.get_logger().warning(text)
