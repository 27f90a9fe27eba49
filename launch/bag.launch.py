"""The graph, on a recording: ros2 launch cortex_vision_ros bag.launch.py bag:=PATH"""

from cortex_vision_ros.nodes.launching import bag_actions
from launch import LaunchDescription


def generate_launch_description() -> LaunchDescription:
    return LaunchDescription(bag_actions())
