"""The graph as actions for `launch`.

All the files of a launch share one set of arguments. So ours are declared in a group, which keeps their defaults from
later files, and none has a name that the camera drivers or Nav2 use, but for `use_sim_time`, which all must agree on.
"""

import json
import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

from launch.action import Action
from launch.actions import (
    DeclareLaunchArgument,
    EmitEvent,
    ExecuteProcess,
    GroupAction,
    IncludeLaunchDescription,
    LogInfo,
    OpaqueFunction,
    RegisterEventHandler,
)
from launch.event_handlers import OnShutdown
from launch.events import Shutdown
from launch.launch_context import LaunchContext
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from cortex_vision_ros.base.errors import InputError
from cortex_vision_ros.nodes import run_folder
from cortex_vision_ros.nodes.processes import RESPAWN_DELAY_S, checked_namespace, process_names
from cortex_vision_ros.nodes.transport import rviz_environment
from cortex_vision_ros.parameters.files import (
    camera_values,
    config_folder,
    files_for,
    model_presets,
    presets,
    read_parameter_file,
)
from cortex_vision_ros.parameters.nodes import COMPOSED, NAMESPACE

PACKAGE = "cortex_vision_ros"
CAMERA_ARGUMENTS = ("left", "right", "depth", "calibration")
RVIZ_TOPICS = ("overlay", "markers", "points2", "saliency")


def graph_actions() -> list[Action]:
    return [GroupAction([*_arguments(), OpaqueFunction(function=_graph_on_camera)])]


def bag_actions() -> list[Action]:
    bag = DeclareLaunchArgument("bag", description="A ROS 2 or ROS 1 bag, or a folder of images.")
    loop = DeclareLaunchArgument("loop", default_value="false", description="Play it again and again.")
    return [GroupAction([bag, loop, *_arguments(), OpaqueFunction(function=_graph_on_bag)])]


def _arguments() -> list[Action]:
    environment = os.environ.get("VIRTUAL_ENV")
    python = str(Path(environment, "bin/python")) if environment else sys.executable
    described = {
        "camera": ("", f"A preset: {', '.join(presets())}."),
        "preset": ("", f"Other models for every node: {', '.join(model_presets())}."),
        "left": ("", "The left image topic, with camera_info beside it."),
        "right": ("", "The right image topic."),
        "depth": ("", "The camera's own depth, in place of right."),
        "calibration": ("", "Calibration files, in place of camera_info."),
        "params": ("", "A parameter file, like config/cortex.yaml."),
        "cortex_namespace": (NAMESPACE.lstrip("/"), "Where the nodes and their topics live, under any parent's."),
        "composed": ("false", "Put the nodes in one process."),
        "use_sim_time": ("false", "Whether the images are stamped by /clock."),
        "rviz": ("false", "Also start RViz."),
        "rviz_frame": ("base_link", "RViz's fixed frame. With no TF, give the left camera's optical frame."),
        "python": (python, "The Python that has our dependencies."),
    }
    declarations = [
        DeclareLaunchArgument(name, default_value=default, description=text)
        for name, (default, text) in described.items()
    ]
    return [OpaqueFunction(function=_read_plain_namespace), *declarations]


def _read_plain_namespace(context: LaunchContext) -> list[Action]:
    """`namespace` stands for `cortex_namespace` on our file's own command line. Elsewhere it may be another file's."""
    given = context.launch_configurations
    plain = given.get("namespace")
    if _is_on_our_command_line(context, "namespace"):
        own = given.setdefault("cortex_namespace", plain)
        if own != plain:
            raise InputError(f"namespace is {plain!r} and cortex_namespace is {own!r}: give only cortex_namespace")
    elif plain and "cortex_namespace" not in given:
        return [LogInfo(msg=f"{PACKAGE} leaves namespace:={plain} to other files: its own is cortex_namespace")]
    return []


def _is_on_our_command_line(context: LaunchContext, argument: str) -> bool:
    """`ros2 launch` starts from a description that includes the named file, with the command line's arguments."""
    root = getattr(context.locals.event, "launch_description", None)
    if root is None:  # a timer or another event included us
        return False
    our_file = Path(context.locals.current_launch_file_path)
    return any(
        isinstance(entity, IncludeLaunchDescription)
        and Path(entity.launch_description_source.location).resolve() == our_file.resolve()
        and argument in [name for name, _ in entity.launch_arguments]
        for entity in root.entities
    )


def _graph_on_camera(context: LaunchContext) -> list[Action]:
    given = context.launch_configurations
    return _graph(context, camera_values(*(given[name] for name in CAMERA_ARGUMENTS)))


def _graph_on_bag(context: LaunchContext) -> list[Action]:
    """The player finds the recording's camera, and says how the retina is to listen to it."""
    given = context.launch_configurations
    namespace = _full_namespace(context)
    play = [given["python"], "-m", "cortex_vision_ros.cli", "play", str(Path(given["bag"]).absolute())]
    play += [f"--{name}={given[name]}" for name in ("camera", "preset", "params", *CAMERA_ARGUMENTS) if given[name]]
    play += [f"--namespace={namespace}", f"--prefix={namespace.rstrip('/')}/player"]
    if _is_on(given["loop"]):
        play.append("--loop")
    answer = subprocess.run([*play, "--describe"], capture_output=True, text=True)
    if answer.returncode:
        raise InputError(answer.stderr.strip())
    player = ExecuteProcess(cmd=play, name="player", output="screen", on_exit=[EmitEvent(event=Shutdown())])
    return [*_graph(context, json.loads(answer.stdout)), player]


def _graph(context: LaunchContext, retina: dict[str, object]) -> list[Action]:
    given = context.launch_configurations
    checked_namespace(given["cortex_namespace"])
    files = [path.absolute() for path in files_for(given["camera"], given["params"], given["preset"])]
    for path in files:
        read_parameter_file(path)  # a broken file is told once here, not by each node
    folder = run_folder.new_run_folder()
    actions = [RegisterEventHandler(OnShutdown(on_shutdown=lambda *_: shutil.rmtree(folder, ignore_errors=True)))]
    for name in process_names(_is_on(given["composed"])):
        values = dict(retina) if name in ("retina", COMPOSED) else {}
        if _is_on(given["use_sim_time"]):
            values["use_sim_time"] = True
        typed = {key: ParameterValue(value, value_type=type(value)) for key, value in values.items()}
        actions.append(
            Node(
                package=PACKAGE,
                executable=f"{name}_node",
                namespace=given["cortex_namespace"],
                parameters=[*map(str, files), typed],
                prefix=shlex.quote(given["python"]),
                additional_env={run_folder.VARIABLE: folder},
                output="screen",
                respawn=True,
                respawn_delay=RESPAWN_DELAY_S,
            )
        )
    if _is_on(given["rviz"]):
        actions.append(_rviz(_full_namespace(context), given["rviz_frame"]))
    return actions


def _full_namespace(context: LaunchContext) -> str:
    own = context.launch_configurations["cortex_namespace"]
    parent = context.launch_configurations.get("ros_namespace", "")
    return checked_namespace(own if own.startswith("/") else f"{parent.rstrip('/')}/{own}")


def _is_on(value: str) -> bool:
    return value.lower() in ("true", "1")


def _rviz(namespace: str, frame: str) -> Node:
    return Node(
        package="rviz2",
        executable="rviz2",
        arguments=["-d", str(config_folder() / "cortex.rviz"), "-f", frame],
        remappings=[(f"{NAMESPACE}/{topic}", f"{namespace.rstrip('/')}/{topic}") for topic in RVIZ_TOPICS],
        additional_env=rviz_environment(),
    )
