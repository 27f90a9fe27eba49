"""A short-lived node, for the commands that talk to a running graph."""

import importlib.util
import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from cortex_vision_ros.base.errors import InputError
from cortex_vision_ros.messages.bindings import require_bindings
from cortex_vision_ros.nodes.transport import profile_for

if TYPE_CHECKING:
    from rclpy.executors import Executor
    from rclpy.node import Node

NO_ROS = "ROS 2 is not here: source its setup.bash, or run `make install`, or install this package with its [ros] extra"


def has_ros() -> bool:
    return importlib.util.find_spec("rclpy") is not None


def require_ros() -> None:
    """The first use builds the message packages that are missing."""
    if not has_ros():
        raise InputError(NO_ROS)
    require_bindings()


class Client:
    def __init__(self, node: "Node", executor: "Executor") -> None:
        self.node = node
        self.executor = executor

    def spin(self, seconds: float, until: Callable[[], object] = lambda: False) -> bool:
        """Whether the condition came true in that time."""
        deadline = time.monotonic() + seconds
        while not until():
            left_s = deadline - time.monotonic()
            if left_s <= 0:
                return False
            self.executor.spin_once(min(left_s, 0.05))
        return True


@contextmanager
def client(name: str, namespace: str = "/") -> Iterator[Client]:
    require_ros()
    import rclpy
    from rclpy.executors import SingleThreadedExecutor
    from rclpy.signals import SignalHandlerOptions

    context = rclpy.Context()
    with profile_for(name):
        rclpy.init(args=[], context=context, signal_handler_options=SignalHandlerOptions.NO)
        node = rclpy.create_node(
            f"cortex_{name}_{os.getpid()}", namespace=namespace, context=context, start_parameter_services=False
        )
    executor = SingleThreadedExecutor(context=context)
    executor.add_node(node)
    try:
        yield Client(node, executor)
    finally:
        executor.shutdown()
        node.destroy_node()
        context.try_shutdown()
