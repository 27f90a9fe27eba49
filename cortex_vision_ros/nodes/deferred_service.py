"""A service whose reply is sent after its callback has returned, as rclcpp allows and rclpy does not.

A callback that blocks would hold up the frames. So would one that awaits: Humble's and Jazzy's executors poll a
waiting coroutine ahead of every subscription.
"""

from collections.abc import Callable
from typing import Any

from rclpy.node import Node
from rclpy.serialization import deserialize_message

from cortex_vision_ros.messages.types import Message

Send = Callable[[bytes], None]  # takes the serialised response


def create_deferred_service(node: Node, srv_type: Any, name: str, receive: Callable[[Message, Send], None]) -> None:
    # The executor passes what the callback returns to `send_response`, with the header that names the caller.
    service = node.create_service(srv_type, name, lambda request, _: request)
    send_response = service.send_response

    def take(request: Message, header: object) -> None:
        def send(data: bytes) -> None:
            response = deserialize_message(data, srv_type.Response)
            try:
                send_response(response, header)
            except RuntimeError as error:  # before Kilted, rclpy raises this if the caller has gone
                node.get_logger().warning(f"a reply of {name} was lost: {error}")

        receive(request, send)

    service.send_response = take
