"""With ROS 2's own launch, cv_bridge and MoveIt's messages, wherever those are installed."""

import os
import runpy
import shutil
import signal
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from live import PATIENCE, Outside
from rclpy.serialization import deserialize_message
from recordings import table_entries, table_exposure, write_bag
from scenes import RIG, table

from cortex_vision_ros import Pipeline
from cortex_vision_ros.drawing import overlay
from cortex_vision_ros.messages.topics import TOPICS, encode
from cortex_vision_ros.messages.types import IMAGE, typestore
from cortex_vision_ros.motion.body import Body
from cortex_vision_ros.nodes.subscriptions import ros_type

ROOT = Path(__file__).parents[1]
# What `ros2 launch cortex_vision_ros FILE NAME:=VALUE...` does.
LAUNCH = """
import sys
from ament_index_python import get_package_share_directory
from launch import LaunchDescription, LaunchService
from launch.actions import IncludeLaunchDescription
from launch.launch_description_sources import AnyLaunchDescriptionSource
import cortex_vision_ros
assert "install" in cortex_vision_ros.__file__
source = AnyLaunchDescriptionSource(f"{get_package_share_directory('cortex_vision_ros')}/launch/{sys.argv[1]}")
service = LaunchService(noninteractive=True)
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
    read = {topic: bridge.imgmsg_to_cv2(message(topic, percept)) for topic in TOPICS if TOPICS[topic].kind == IMAGE}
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


def test_the_moveit_example_adds_and_removes_collision_objects(ros, percept):
    kind = pytest.importorskip("moveit_msgs.msg").CollisionObject
    from rclpy.serialization import serialize_message

    changes, known = runpy.run_path(ROOT / "examples/moveit_collision_objects.py")["changes"], {}
    added = [
        deserialize_message(serialize_message(change), kind) for change in changes(message("objects", percept), known)
    ]
    assert [change.operation for change in added] == [kind.ADD] * 3
    assert np.allclose(added[0].primitives[0].dimensions, percept.objects[0].size + 0.02)
    assert added[0].pose.position.z == pytest.approx(percept.objects[0].center[2])
    later = replace(percept, categorised=percept.objects[1:], frame=replace(percept.frame, stamp=2 * 10**9))
    assert [change.id for change in changes(message("objects", later), known) if change.operation == kind.REMOVE] == [
        added[0].id
    ]


@pytest.fixture(scope="module")
def workspace(tmp_path_factory):
    for module in ("launch.actions", "launch_ros", "colcon_ros"):
        pytest.importorskip(module)
    folder = tmp_path_factory.mktemp("workspace")
    shutil.copytree(
        ROOT,
        folder / "src/cortex_vision_ros",
        ignore=shutil.ignore_patterns(".*", "__pycache__", "*.egg-info", "build"),
    )
    subprocess.run([sys.executable, "-m", "colcon", "build"], cwd=folder, check=True)
    return folder


def launched(workspace, *words):
    script = f'source install/local_setup.bash; export AMENT_PREFIX_PATH=$AMENT_PREFIX_PATH:{sys.prefix}; exec "$@"'
    command = ["bash", "-c", script, "bash", sys.executable, "-c", LAUNCH, *words, f"python:={sys.executable}"]
    return subprocess.Popen(command, cwd=workspace, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)


@pytest.mark.parametrize("from_bag", [False, True])
def test_the_launch_files_start_the_graph_after_colcon_build(ros, workspace, tmp_path, from_bag):
    outside = Outside(ros)
    outside.listen("objects")
    camera = ["cortex.launch.py", *(f"{name}:={topic}" for name, topic in outside.camera.items())]
    bag = ["bag.launch.py", f"bag:={write_bag(tmp_path / 'bag', table_entries())}", "loop:=true"]
    child = launched(workspace, *(bag if from_bag else camera), f"namespace:={outside.namespace}")
    try:
        outside.show(
            (lambda _: []) if from_bag else table_exposure,
            lambda: outside.heard["objects"] and len(outside.said) == 7,
            3 * PATIENCE,
        )
    finally:
        os.kill(child.pid, signal.SIGINT)
        outside.close()
        print(said := child.communicate()[0])
    assert len(outside.heard["objects"][-1].detections) == 3 and "Traceback" not in said


def test_a_misspelt_parameter_ends_the_launch_with_the_reason(ros, workspace, tmp_path):
    (tmp_path / "typo.yaml").write_text("/**/disparity:\n  ros__parameters:\n    nearst: 1\n")
    said = launched(workspace, "cortex.launch.py", f"params:={tmp_path / 'typo.yaml'}").communicate(timeout=PATIENCE)[0]
    assert "did you mean 'nearest'" in said and "Traceback" not in said
