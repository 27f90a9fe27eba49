"""A node by itself, as `ros2 run` starts it."""

import os
import subprocess
import sys
from contextlib import contextmanager

import numpy as np
import pytest
from builtin_interfaces.msg import Time
from live import PATIENCE, Outside
from rclpy.qos import QoSProfile, ReliabilityPolicy
from recordings import floats, table_exposure
from rosgraph_msgs.msg import Clock
from scenes import table

from cortex_vision_ros.nodes import ids
from cortex_vision_ros.nodes.processes import Process
from cortex_vision_ros.nodes.supervisor import Supervisor, spawn
from cortex_vision_ros.parameters.files import config_folder

BROKEN_STAGE = """
from cortex_vision_ros.gist import stage
from cortex_vision_ros.nodes.executables import gist_node
stage.local_gist = lambda *_: int("not a number")
gist_node()
"""


def executable(name):
    return [sys.executable, "-c", f"from cortex_vision_ros.nodes.executables import {name}; {name}()"]


@contextmanager
def alone(ros, command, arguments):
    """With the camera's topics in place of the retina's. Afterwards the robot has the node's `log`."""
    robot = Outside(ros)
    words = ["--ros-args", "-r", f"__ns:={robot.namespace}", *arguments(robot)]
    for eye in ("left", "right"):
        words += [
            "-r",
            f"{eye}/image_rect:=camera/{eye}/image_raw",
            "-r",
            f"{eye}/camera_info:=camera/{eye}/camera_info",
        ]
    child = subprocess.Popen([*command, *words], stderr=subprocess.PIPE, text=True)
    try:
        yield robot
    finally:
        child.terminate()
        robot.close()
        robot.log = child.communicate()[1]
    assert child.returncode == 0


def test_the_disparity_node_takes_any_rectified_pair_a_shared_file_and_another_name(ros, tmp_path):
    def arguments(robot):
        (tmp_path / "robot.yaml").write_text(
            "/**: {ros__parameters: {robot_name: r2, use_sim_time: true}}\n"
            "planner: {ros__parameters: {speed: 1}}\n"
            f"{robot.namespace}/stereo:\n  ros__parameters:\n    nearest: 1\n    qos_overrides:\n"
            f"      {robot.namespace}/depth/image: {{publisher: {{reliability: best_effort}}}}\n"
        )
        clock = f"/clock:={robot.namespace}/clock"
        return ["-r", "__node:=stereo", "-r", clock, "--params-file", tmp_path / "robot.yaml", "-p", "nearest:=0.3"]

    with alone(ros, executable("disparity_node"), arguments) as robot:
        clock = ros.node.create_publisher(Clock, f"{robot.namespace}/clock", 1)

        def a_second_ago(_):
            clock.publish(Clock(clock=Time(sec=101)))
            return table_exposure(100 * 10**9 + len(robot.stamps))

        robot.listen("depth/image", qos=QoSProfile(depth=5, reliability=ReliabilityPolicy.BEST_EFFORT))
        depth = floats(robot.fresh(a_second_ago, "depth/image")["depth/image"])
        robot.show(a_second_ago, lambda: robot.values["stereo"].get("latency_ms") == "1000.0")
        (publisher,) = ros.node.get_publishers_info_by_topic(f"{robot.namespace}/depth/image")
        assert publisher.qos_profile.reliability == ReliabilityPolicy.BEST_EFFORT
        assert robot.get("stereo", "nearest") == 0.3
        ros.node.destroy_publisher(clock)
    assert np.nanmedian(np.abs(depth / table()[2] - 1)) < 0.01


def test_a_lone_node_reads_a_copy_of_the_shipped_file_and_a_bare_section_as_replay_does(ros, tmp_path):
    (tmp_path / "mine.yaml").write_text("gist: {ros__parameters: {working_size: 200}}")
    files = ["--params-file", config_folder() / "cortex.yaml", "--params-file", tmp_path / "mine.yaml"]
    with alone(ros, executable("gist_node"), lambda _: files) as robot:
        robot.wait(lambda: robot.said["gist"])
        assert robot.get("gist", "working_size") == 200


def test_a_bug_shows_its_traceback_and_is_no_dropped_frame(ros):
    with alone(ros, [sys.executable, "-c", BROKEN_STAGE], lambda _: []) as robot:
        robot.listen("shapes")
        robot.show(table_exposure, lambda: "a bug in cortex_vision_ros" in robot.said["gist"], period=0.3)
    assert "was dropped" not in robot.log and robot.log.count("Traceback") == 1 and "in step" in robot.log


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["-p", "retina:lefft:=/eye"], "did you mean 'left'"),
        (["-p", 'left:=""'], "left is empty"),
        (["--params-file", "/nowhere.yaml"], "/nowhere.yaml is not a file"),
    ],
)
def test_a_mistake_ends_a_lone_node_with_one_line(ros, arguments, said):
    words = [*executable("retina_node"), "--ros-args", *arguments]
    done = subprocess.run(words, capture_output=True, text=True, timeout=PATIENCE)
    (line,) = [line for line in done.stderr.splitlines() if "ROS_LOCALHOST_ONLY" not in line]
    assert done.returncode == 2 and said in line


@pytest.mark.rclpy
def test_a_node_that_cannot_start_is_given_up(capfd):
    supervisor = Supervisor([Process("gist", ["--ros-args", "-r", "__ns:=no good"])], spawn)
    supervisor.run()
    said = capfd.readouterr()
    assert said.err.count("restarting it") == 2 and "gist has failed 3 times" in said.err and supervisor.status == 1


def take(numbers, count):
    return {next(numbers) for _ in range(count)}


def test_a_later_run_never_gives_an_earlier_ones_ids(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))
    monkeypatch.setattr(ids.time, "time", lambda: 1.8e9)
    first = take(ids.fresh_ids(), 5000)
    monkeypatch.setattr(ids.time, "time", lambda: 1.8e9 - 10)  # the clock was set back
    second = take(ids.fresh_ids(), 5000)
    assert len(first | second) == 10_000 and min(first | second) > 0 and max(first | second) < 10**9


def test_with_nowhere_to_write_the_time_keeps_ids_apart(monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", os.devnull)
    monkeypatch.setattr(ids.time, "time", lambda: 1.8e9)
    first = take(ids.fresh_ids(), 50)
    monkeypatch.setattr(ids.time, "time", lambda: 1.8e9 + 2)
    assert not first & take(ids.fresh_ids(), 50)
