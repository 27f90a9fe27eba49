"""Point a pan-tilt head at the focus, by publishing joint velocities on head_command.

A head with a control_msgs/PointHead action needs less: the focus is its goal's `target` as it is.
"""

import math
from contextlib import suppress

import rclpy
from geometry_msgs.msg import PointStamped
from rclpy.executors import ExternalShutdownException
from sensor_msgs.msg import JointState

GAIN = 2.0  # radians a second for each radian off centre


def turn_towards(focus: PointStamped) -> None:
    # In the optical frame x is right, y is down and z is ahead. Pan is positive to the left, and tilt downwards.
    point = focus.point
    pan, tilt = math.atan2(-point.x, point.z), math.atan2(point.y, math.hypot(point.x, point.z))
    commands.publish(JointState(header=focus.header, name=["pan", "tilt"], velocity=[GAIN * pan, GAIN * tilt]))


if __name__ == "__main__":
    rclpy.init()
    node = rclpy.create_node("point_head")
    commands = node.create_publisher(JointState, "head_command", 1)
    node.create_subscription(PointStamped, "/cortex/focus", turn_towards, 1)
    with suppress(KeyboardInterrupt, ExternalShutdownException):
        rclpy.spin(node)
