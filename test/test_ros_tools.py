"""With ROS 2's own launch, cv_bridge and MoveIt's messages, wherever those are installed."""

import ast
import os
import re
import runpy
import shutil
import signal
import subprocess
import sys
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from live import PATIENCE, Outside, vector
from rclpy.serialization import deserialize_message
from recordings import FRAME_ID, table_entries, table_exposure, write_bag
from robots import placed, transforms
from scenes import BALL, RIG, table

from cortex_vision_ros import Pipeline
from cortex_vision_ros.messages.bindings import COLCON_BUILD
from cortex_vision_ros.messages.topics import TOPICS, encode
from cortex_vision_ros.messages.types import IMAGE, typestore
from cortex_vision_ros.motion.body import Body
from cortex_vision_ros.nodes.subscriptions import ros_type
from cortex_vision_ros.parameters.nodes import NODES
from cortex_vision_ros.simulation import head_pose
from cortex_vision_ros.viewer.drawing import overlay

ROOT = Path(__file__).parents[1]
# What `ros2 launch cortex_vision_ros FILE NAME:=VALUE...` does.
LAUNCH = """
import os, sys
from ament_index_python import get_package_share_directory
from launch import LaunchDescription, LaunchService
from launch.actions import IncludeLaunchDescription
from launch.launch_description_sources import AnyLaunchDescriptionSource
import cortex_vision_ros
assert "install" in cortex_vision_ros.__file__
folder = os.path.join(get_package_share_directory("cortex_vision_ros"), "launch")
source = AnyLaunchDescriptionSource(os.path.join(folder, sys.argv[1]))
service = LaunchService(argv=sys.argv[2:], noninteractive=True)
arguments = [word.split(":=") for word in sys.argv[2:]]
service.include_launch_description(LaunchDescription([IncludeLaunchDescription(source, launch_arguments=arguments)]))
sys.exit(service.run())
"""


@pytest.fixture(scope="module")
def percept():
    pipeline = Pipeline(RIG)
    seen = pipeline.process(*table()[:2], body=Body(mask=np.eye(240, 320)))
    return replace(seen, picture=overlay(seen, pipeline.parameters.viewer), frame=replace(seen.frame, depth=seen.depth))


def message(topic, percept):
    return deserialize_message(encode(topic, percept), ros_type(TOPICS[topic].kind))


@pytest.mark.parametrize(
    ("name", "digest"),
    [
        ("Detection2DArray", "214274120007f4a683866481336b70310268cfa107aebe9d594a6acf75bda968"),
        ("Detection3DArray", "793f5eab9595ac1c0da07873cc859db42eae51f0ee76056db8562515d830e018"),
        ("Classification", "f74db28d0eaef3afb78f48bf2161cd709a1383a0309d3454383b25be11345143"),
        ("LabelInfo", "3d37df4015cdf660cc851c51897f2acd957e1ca6205ba0a99aebffb9406b0783"),
        ("VisionInfo", "95d3116a17484ad91c9a2686e1d54890bbfc3ff6c6a2de137738c4950d45d284"),
    ],
)
def test_our_vision_msgs_have_the_real_type_hashes(name, digest):
    assert typestore().hash_rihs01(f"vision_msgs/msg/{name}") == f"RIHS01_{digest}"


def test_cv_bridge_reads_every_image(ros, percept):
    bridge = pytest.importorskip("cv_bridge").CvBridge()
    models = {"shape_model": "thesis", "saliency_model": "thesis", "disparity.model": "lcve"}
    of_the_thesis = Pipeline(RIG, parameters=models).process(*table()[:2])
    read = {
        topic: bridge.imgmsg_to_cv2(message(topic, of_the_thesis if topic.startswith("thesis/") else percept))
        for topic in TOPICS
        if TOPICS[topic].kind == IMAGE
    }
    assert {image.shape[:2] for image in read.values()} == {(240, 320)}
    for topic, expected in {
        "depth/image": percept.depth,
        "labels": percept.labels,
        "saliency": percept.saliency,
        "overlay": percept.picture,
    }.items():
        assert np.array_equal(read[topic], expected, equal_nan=True)
    assert np.array_equal(bridge.imgmsg_to_cv2(message("left/image_rect", percept), "rgb8"), table()[0][..., ::-1])
    assert np.array_equal(
        bridge.imgmsg_to_cv2(message("disparity", percept).image), np.nan_to_num(percept.disparity, nan=-1)
    )


def test_the_moveit_example_sends_only_differences_and_skips_what_is_attached(ros):
    moveit = pytest.importorskip("moveit_msgs.msg")
    add, remove = moveit.CollisionObject.ADD, moveit.CollisionObject.REMOVE
    difference = runpy.run_path(ROOT / "examples/moveit_collision_objects.py")["difference"]
    pipeline = Pipeline(RIG)
    for _ in range(4):
        seen = pipeline.process(*table()[:2], body=Body(head_pose(), fixed_frame="odom"))
    scene = moveit.PlanningScene()

    def diff_for(objects):
        return difference(
            message("world", replace(seen, world_model=replace(seen.world_model, objects=objects))), scene
        )

    def changes(*objects):
        return [(change.id, change.operation) for change in diff_for(objects).world.collision_objects]

    first, *rest = seen.world
    name = f"cortex_{first.track_id}"
    diff = diff_for(seen.world)
    added = diff.world.collision_objects
    assert diff.is_diff and [(change.operation, change.header.frame_id) for change in added] == [(add, "odom")] * 3
    assert np.allclose(added[0].primitives[0].dimensions, first.size + 0.02)
    assert np.allclose(vector(added[0].pose.position), first.center)

    scene.world.collision_objects = [*added, moveit.CollisionObject(id="table")]
    assert changes(replace(first, center=first.center + 0.001), *rest) == []
    assert changes(replace(first, center=first.center + 0.01), *rest) == [(name, add)]
    assert changes(*rest) == [(name, remove)]
    assert changes(replace(first, center=first.center + 0.2, is_held=True), *rest) == []

    scene.robot_state.attached_collision_objects = [moveit.AttachedCollisionObject(object=added[0])]
    assert changes(first, *rest) == [(name, remove)]
    scene.world.collision_objects = added[1:]
    assert changes(first, *rest) == []


def colcon_workspace(folder, arguments):
    for module in ("launch.actions", "launch_ros", "colcon_ros"):
        pytest.importorskip(module)
    shutil.copytree(
        ROOT,
        folder / "src/cortex_vision_ros",
        ignore=shutil.ignore_patterns(".*", "__pycache__", "*.egg-info", "build"),
    )
    subprocess.run([sys.executable, "-m", *arguments], cwd=folder, check=True)
    return folder


@pytest.fixture(scope="module")
def workspace(tmp_path_factory):
    """colcon does not find the interfaces by itself, so these nodes use the ones that `prepare` builds."""
    return colcon_workspace(tmp_path_factory.mktemp("workspace"), ["colcon", "build"])


def in_workspace(workspace, *words):
    script = f'source install/local_setup.bash; export AMENT_PREFIX_PATH=$AMENT_PREFIX_PATH:{sys.prefix}; exec "$@"'
    command = ["bash", "-c", script, "bash", *map(str, words)]
    return subprocess.Popen(command, cwd=workspace, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)


def test_the_manual_s_colcon_line_builds_the_interfaces_beside_the_nodes(ros, tmp_path, monkeypatch):
    for page in ("getting-started.md", "installation.md"):
        assert f"\n{COLCON_BUILD}\n" in (ROOT / "docs" / page).read_text()
    for variable in ("AMENT_PREFIX_PATH", "CMAKE_PREFIX_PATH"):  # where pip's ROS is
        monkeypatch.setenv(variable, sys.prefix, prepend=os.pathsep)
    monkeypatch.setenv("PATH", f"{sys.prefix}/bin", prepend=os.pathsep)
    colcon_workspace(tmp_path, COLCON_BUILD.split())
    code = """
from cortex_vision_ros.messages import bindings, interfaces
bindings.require_bindings()
import cortex_vision_interfaces.msg
print(cortex_vision_interfaces.__file__, interfaces.source_folder())
"""
    bindings, source = in_workspace(tmp_path, sys.executable, "-c", code).communicate()[0].split()
    assert Path(bindings).is_relative_to(tmp_path / "install/cortex_vision_interfaces")
    assert Path(source) == tmp_path / "install/cortex_vision_ros/share/cortex_vision_ros/interfaces"


@contextmanager
def launched(ros, workspace, arguments):
    """`arguments` gives the launch file and its arguments, for the robot outside. Afterwards that has the `log`."""
    outside = Outside(ros)
    child = in_workspace(workspace, sys.executable, "-c", LAUNCH, *arguments(outside), f"python:={sys.executable}")
    try:
        yield outside
    finally:
        os.kill(child.pid, signal.SIGINT)
        outside.close()
        outside.log = child.communicate()[0]
        print(outside.log)
    assert "Traceback" not in outside.log


def on_camera(outside):
    topics = [f"{name}:={topic}" for name, topic in outside.camera.items()]
    return ["cortex.launch.py", f"cortex_namespace:={outside.namespace}", *topics]


@pytest.mark.parametrize("composed", ["false", "true"])
def test_the_launch_file_starts_the_graph_after_colcon_build(ros, workspace, composed):
    with launched(ros, workspace, lambda outside: [*on_camera(outside), f"composed:={composed}"]) as outside:
        outside.listen("objects")
        outside.show(table_exposure, lambda: outside.heard["objects"] and len(outside.said) == len(NODES), period=0.1)
    assert len(outside.heard["objects"][-1].detections) == 3
    assert outside.log.count("process started") == (1 if composed == "true" else len(NODES))


def test_the_bag_launch_file_plays_its_bag(ros, workspace, tmp_path):
    words = ["bag.launch.py", f"bag:={write_bag(tmp_path / 'bag', table_entries())}", "loop:=true", "composed:=true"]
    with launched(ros, workspace, lambda outside: [*words, f"namespace:={outside.namespace}"]) as outside:
        outside.listen("objects")
        outside.wait(lambda: outside.heard["objects"])
    assert len(outside.heard["objects"][-1].detections) == 3


PARENT = """
from ament_index_python import get_package_share_directory
from launch import LaunchDescription
from launch.actions import GroupAction, IncludeLaunchDescription
from launch.launch_description_sources import AnyLaunchDescriptionSource
from launch_ros.actions import PushRosNamespace, SetParameter, SetRemap

def generate_launch_description():
    ours = AnyLaunchDescriptionSource(get_package_share_directory("cortex_vision_ros") + "/launch/cortex.launch.py")
    return LaunchDescription([GroupAction([
        PushRosNamespace("{robot}"),
        SetRemap("/left/image_raw", "{robot}/camera/left/image_raw"),
        SetRemap("/right/image_raw", "{robot}/camera/right/image_raw"),
        SetRemap("/tf", "{robot}/camera/own_tf"),
        SetParameter("exclude", "hand:0.07"),
        SetParameter("wheel_radius", 0.1),
        IncludeLaunchDescription(ours),
    ])])
"""


def test_a_parents_namespace_remappings_and_parameters_reach_the_nodes(ros, workspace, tmp_path):
    def parent(outside):
        (tmp_path / "parent.launch.py").write_text(PARENT.format(robot=outside.namespace))
        return [tmp_path / "parent.launch.py"]

    def with_tf(stamp):
        poses = {FRAME_ID: head_pose(), "hand": placed(BALL.center)}
        return [transforms(stamp, poses, "/own_tf"), *table_exposure(stamp)]

    with launched(ros, workspace, parent) as outside:
        heard = []
        outside.subscribe(TOPICS["objects"].kind, f"{outside.namespace}/cortex/objects", heard.append, 5)
        outside.show(with_tf, lambda: heard, period=0.1)
    assert len(heard[-1].detections) == 2


# As the launch files of ZED, depthai and Nav2 do. Nav2's simulations default to simulated time.
SIBLING = """
from launch import LaunchDescription
from launch.actions import DeclareLaunchArgument, OpaqueFunction

def generate_launch_description():
    return LaunchDescription([
        DeclareLaunchArgument("namespace", default_value=""),
        DeclareLaunchArgument("use_sim_time", default_value="true"),
        OpaqueFunction(function=lambda context: print("the sibling has", dict(context.launch_configurations))),
    ])
"""
SIBLINGS = """
from ament_index_python import get_package_share_directory
from launch import LaunchDescription
from launch.actions import IncludeLaunchDescription, TimerAction

def generate_launch_description():
    ours = IncludeLaunchDescription(get_package_share_directory("cortex_vision_ros") + "/launch/cortex.launch.py")
    sibling = IncludeLaunchDescription("{sibling}")
    return LaunchDescription([{order}])
"""


def dry_run(workspace, *words):
    """The namespaces that the nodes are started in, and the log. `echo` stands for Python, and prints their words."""
    child = in_workspace(workspace, sys.executable, "-u", "-c", LAUNCH, *words, "python:=echo")
    log = ""
    for line in child.stdout:
        log += line
        if log.count("__ns:=") == len(NODES):
            child.send_signal(signal.SIGINT)
            break
    log += child.communicate(timeout=PATIENCE)[0]
    return set(re.findall(r"__ns:=(\S+)", log)), log


@pytest.mark.parametrize(
    "order", ["ours, sibling", "sibling, ours", "sibling, TimerAction(period=0.1, actions=[ours])"]
)
@pytest.mark.parametrize("namespace", ["", "front"])
def test_a_sibling_launch_file_and_ours_keep_their_own_arguments(workspace, tmp_path, order, namespace):
    (tmp_path / "sibling.launch.py").write_text(SIBLING)
    (tmp_path / "robot.launch.py").write_text(SIBLINGS.format(sibling=tmp_path / "sibling.launch.py", order=order))
    words = [f"namespace:={namespace}"] if namespace else []
    namespaces, log = dry_run(workspace, tmp_path / "robot.launch.py", *words)
    assert namespaces == {"/cortex"}
    theirs = ast.literal_eval(re.search(r"the sibling has (.*)", log)[1])
    assert theirs == {"namespace": namespace, "use_sim_time": "true", "python": "echo"}
    assert ("its own is cortex_namespace" in log) == bool(namespace)


@pytest.mark.parametrize("name", ["namespace", "cortex_namespace"])
def test_either_name_sets_the_namespace_on_our_own_command_line(workspace, name):
    assert dry_run(workspace, "cortex.launch.py", f"{name}:=/head")[0] == {"/head"}


def test_two_namespaces_on_our_own_command_line_are_refused(workspace):
    namespaces, log = dry_run(workspace, "cortex.launch.py", "namespace:=head", "cortex_namespace:=wrist")
    assert not namespaces
    assert "namespace is 'head' and cortex_namespace is 'wrist'" in log


def test_a_misspelt_parameter_is_refused_by_its_node_and_depth_goes_on(ros, workspace, tmp_path):
    (tmp_path / "typo.yaml").write_text("/**/segregation:\n  ros__parameters:\n    fartest: 1\n")
    with launched(
        ros, workspace, lambda outside: [*on_camera(outside), f"params:={tmp_path / 'typo.yaml'}"]
    ) as outside:
        outside.listen("depth/image", "objects")
        outside.show(table_exposure, lambda: "did you mean 'farthest'" in outside.said["segregation"], period=0.1)
        outside.fresh(table_exposure, "depth/image")
    assert not outside.heard["objects"] and outside.log.count("process started") == len(NODES)


def test_ros2_run_starts_a_node(ros, workspace):
    pytest.importorskip("ros2run")
    words = ["run", "cortex_vision_ros", "disparity_node", "--ros-args", "-p", "model:=sgbm"]
    child = in_workspace(workspace, sys.executable, "-c", "from ros2cli.cli import main; exit(main())", *words)
    assert "model is 'sgbm': give one of fast" in child.communicate(timeout=PATIENCE)[0] and child.returncode == 2
