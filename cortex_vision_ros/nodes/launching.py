"""The graph as actions for `launch`."""

import json
import os
import subprocess
import sys
from pathlib import Path
from typing import Any

from launch.actions import DeclareLaunchArgument, EmitEvent, ExecuteProcess, OpaqueFunction, RegisterEventHandler
from launch.event_handlers import OnProcessExit
from launch.events import Shutdown
from launch_ros.actions import Node

from cortex_vision_ros.base.errors import InputError
from cortex_vision_ros.nodes import graph
from cortex_vision_ros.nodes.transport import shipped_profile
from cortex_vision_ros.parameter_files import (
    EVERY_NODE,
    NAMESPACE,
    Values,
    camera_layer,
    config_folder,
    presets,
    read_layers,
)


def arguments() -> list[DeclareLaunchArgument]:
    environment = os.environ.get("VIRTUAL_ENV")
    described = {
        "camera": ("", f"A preset: {', '.join(presets())}."),
        "left": ("", "The left image topic, with camera_info beside it."),
        "right": ("", "The right image topic."),
        "depth": ("", "The camera's own aligned depth, in place of right."),
        "calibration": ("", "Calibration files, in place of camera_info."),
        "params": ("", "A parameter file, like config/cortex.yaml."),
        "namespace": (NAMESPACE, "Where the nodes and their topics live."),
        "use_sim_time": ("false", "Whether the images are stamped by /clock."),
        "rviz": ("false", "Also start RViz."),
        "rviz_frame": ("base_link", "RViz's fixed frame. With no TF, give the left camera's optical frame."),
        "python": (
            str(Path(environment, "bin/python")) if environment else sys.executable,
            "The Python that has our dependencies.",
        ),
    }
    return [
        DeclareLaunchArgument(name, default_value=default, description=text)
        for name, (default, text) in described.items()
    ]


def _graph(context: Any, *last: Values) -> list[Any]:
    given = context.launch_configurations
    layers = read_layers(given["camera"], given["params"], given["namespace"])
    layers.append(camera_layer(*(given[name] for name in ("left", "right", "depth", "calibration"))))
    layers += [{EVERY_NODE: {"use_sim_time": True}}] * _is_on(given["use_sim_time"])
    started = []
    for process in graph.processes([*layers, *last], given["namespace"], given["python"]):
        options = {
            "additional_env": process.environment,
            "output": "screen",
            "respawn": True,
            "respawn_delay": graph.RESPAWN_DELAY,
        }
        node = ExecuteProcess(cmd=process.command, name=process.name, **options)
        started += [node, RegisterEventHandler(OnProcessExit(target_action=node, on_exit=_stop_on_bad_settings))]
    return started + [_rviz(graph.checked_namespace(given["namespace"]), given["rviz_frame"])] * _is_on(given["rviz"])


def graph_actions() -> list[Any]:
    return [*arguments(), OpaqueFunction(function=_graph)]


def bag_actions() -> list[Any]:
    bag = DeclareLaunchArgument("bag", description="A ROS 2 or ROS 1 bag, or a folder of images.")
    loop = DeclareLaunchArgument("loop", default_value="false", description="Play it again and again.")
    return [bag, loop, *arguments(), OpaqueFunction(function=_graph_on_bag)]


def _graph_on_bag(context: Any) -> list[Any]:
    """The player finds the recording's camera, and says how the retina is to listen to it."""
    given = context.launch_configurations
    options = [
        f"--{name}={given[name]}"
        for name in ("camera", "left", "right", "depth", "calibration", "params")
        if given[name]
    ]
    options += [
        f"--prefix={graph.checked_namespace(given['namespace']).rstrip('/')}/player",
        *["--loop"] * _is_on(given["loop"]),
    ]
    play = [given["python"], "-m", "cortex_vision_ros.cli", "play", str(Path(given["bag"]).absolute()), *options]
    answer = subprocess.run([*play, "--describe"], capture_output=True, text=True)
    if answer.returncode:
        raise InputError(answer.stderr.strip())
    player = ExecuteProcess(cmd=play, name="player", output="screen", on_exit=[EmitEvent(event=Shutdown())])
    return [*_graph(context, {"retina": json.loads(answer.stdout)}), player]


def _is_on(value: str) -> bool:
    return value.lower() in ("true", "1")


def _stop_on_bad_settings(event: Any, _context: Any) -> list[EmitEvent]:
    return [EmitEvent(event=Shutdown(reason="a node refused its settings"))] * (event.returncode == graph.BAD_SETTINGS)


def _rviz(namespace: str, frame: str) -> Node:
    remappings = [
        (f"{NAMESPACE}/{topic}", f"{namespace.rstrip('/')}/{topic}")
        for topic in ("overlay", "markers", "points2", "saliency")
    ]
    options = ["-d", str(config_folder() / "cortex.rviz"), "-f", frame]
    return Node(
        package="rviz2",
        executable="rviz2",
        arguments=options,
        remappings=remappings,
        additional_env=shipped_profile(),
    )
