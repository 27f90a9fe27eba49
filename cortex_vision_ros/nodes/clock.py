"""A simulator's /clock may tick at 1 kHz, and each tick would wake Python. We only need it when a frame comes."""

import time

from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.node import Node
from rosgraph_msgs.msg import Clock

MIN_PERIOD_S = 0.01  # between two ticks that are read, and so the error of a latency


class _ThrottledCallbackGroup(ReentrantCallbackGroup):
    """The executor does not wait on a subscription that cannot execute, and its queue keeps only the newest tick."""

    def __init__(self) -> None:
        super().__init__()
        self._next_at = 0.0

    def can_execute(self, entity: object) -> bool:
        return time.monotonic() >= self._next_at

    def ending_execution(self, entity: object) -> None:
        self._next_at = time.monotonic() + MIN_PERIOD_S


def sample_clock_sparingly(node: Node) -> None:
    """Call it whenever `use_sim_time` may have been set."""
    for subscription in node.subscriptions:
        if subscription.msg_type is Clock and not isinstance(subscription.callback_group, _ThrottledCallbackGroup):
            subscription.callback_group = _ThrottledCallbackGroup()
            subscription.callback_group.add_entity(subscription)
