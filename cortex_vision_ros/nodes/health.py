"""A node's line on /diagnostics: rate, latency, drops, and the cause of any silence."""

import statistics
import time

from rclpy.node import Node

from cortex_vision_ros.messages.types import header, serialise
from cortex_vision_ros.nodes.inbox import ros_type

KIND = "diagnostic_msgs/msg/DiagnosticArray"
OK, WARNING, ERROR = 0, 1, 2
PERIOD = 1.0
REPEAT = 60.0  # seconds before the log says the like again
SILENT_AFTER = 3.0


class Health:
    def __init__(self, node: Node) -> None:
        self._node, self._publisher = node, node.create_publisher(ros_type(KIND), "/diagnostics", 10)
        self._latencies: list[float] = []
        self._period_start = self.last_frame = time.monotonic()
        self._passing, self._logged, self._logged_at = (OK, ""), "", 0.0
        self.dropped = 0
        self.standing = (OK, "")  # what the last frame said

    def note_frame(self, stamp: int, fault: str = "", warning: str = "") -> None:
        self.last_frame = time.monotonic()
        self._latencies.append((self._node.get_clock().now().nanoseconds - stamp) / 1e6)
        self.standing = (ERROR, fault) if fault else (WARNING, warning) if warning else (OK, "")
        self._passing = max(self._passing, self.standing)

    def note_drop(self, cause: str) -> None:
        self.dropped += 1
        self._passing = max(self._passing, (WARNING, f"a frame was dropped: {cause}"))

    @property
    def due(self) -> bool:
        return time.monotonic() - self._period_start >= PERIOD

    @property
    def starved(self) -> bool:
        return time.monotonic() - self.last_frame > SILENT_AFTER

    def report(self, trouble: tuple[int, str], idle: bool) -> None:
        """The worst of this period: a fault that lasted one frame is told too."""
        level, text = max(self._passing, trouble, (OK, "") if idle else self.standing, key=lambda pair: pair[0])
        if self._passing[0] and not self._latencies:
            level, text = ERROR, self._passing[1]  # every frame is being dropped, which is why nothing comes
        now = time.monotonic()
        values = {"rate_hz": f"{len(self._latencies) / (now - self._period_start):.1f}", "dropped": str(self.dropped)}
        values |= {"latency_ms": f"{statistics.median(self._latencies):.1f}"} if self._latencies else {}
        status = {
            "level": level, "name": self._node.get_fully_qualified_name(), "hardware_id": self._node.get_namespace(),
            "message": text or ("idle: nobody subscribes" if idle else "running"), "values": [{"key": k, "value": v} for k, v in values.items()],
        }  # fmt: skip
        self._publisher.publish(
            serialise(KIND, {"header": header(self._node.get_clock().now().nanoseconds, ""), "status": [status]})
        )
        self._log(level, text, now)
        self._latencies, self._passing, self._period_start = [], (OK, ""), now

    def _log(self, level: int, text: str, now: float) -> None:
        like = "".join(letter for letter in text if not letter.isdigit())
        if text and (like != self._logged or now - self._logged_at > REPEAT):
            if level == ERROR:
                self._node.get_logger().error(text)
            else:
                self._node.get_logger().warning(text)
            self._logged, self._logged_at = like, now
