"""The graph, on a live camera: ros2 launch cortex_vision_ros cortex.launch.py camera:=zed"""

from cortex_vision_ros.nodes.launching import graph_actions
from launch import LaunchDescription


def generate_launch_description() -> LaunchDescription:
    return LaunchDescription(graph_actions())
