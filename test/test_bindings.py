"""The interface package is built where it is missing or out of date, against a ROS that is installed elsewhere."""

import os
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

from cortex_vision_ros.messages import interfaces

pytestmark = pytest.mark.slow

# Under another name and with one message, it builds in seconds, and this environment's own copy does not hide it.
PUBLISH = """
import pathlib, sys
from cortex_vision_ros.messages import interfaces
interfaces.PACKAGE, interfaces.source_folder = "small_interfaces", lambda: pathlib.Path(sys.argv[1])
from cortex_vision_ros.nodes.client import client
with client("test") as ros:
    from small_interfaces.msg import Small
    ros.node.create_publisher(Small, "small", 1).publish(Small())
    print(*Small.get_fields_and_field_types())
"""


def start_publisher(environment, source, *overlays):
    """This environment's ROS reaches the other one as a sourced ROS does, by variables."""
    folders = {
        "PYTHONPATH": [*overlays, Path(__file__).parents[1], *filter(None, sys.path)],
        "AMENT_PREFIX_PATH": [sys.prefix],
        "LD_LIBRARY_PATH": [Path(sys.prefix, "lib")],
        "PATH": [sysconfig.get_path("scripts")],
    }
    variables = {name: os.pathsep.join([*map(str, own), os.environ.get(name, "")]) for name, own in folders.items()}
    command = [environment / "bin/python", "-c", PUBLISH, source]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen(command, env=os.environ | variables, **pipes)


def fields_and_builds(publisher):
    fields, log = publisher.communicate()
    assert publisher.returncode == 0, log
    return fields.split(), log.count("Building small_interfaces")


def test_bindings_are_built_once_and_again_when_a_definition_changes(ros, tmp_path):
    source = tmp_path / "source"
    (source / "msg").mkdir(parents=True)
    for name in ("CMakeLists.txt", "package.xml"):
        text = (interfaces.source_folder() / name).read_text()
        (source / name).write_text(text.replace(interfaces.PACKAGE, "small_interfaces"))
    (source / "msg/Small.msg").write_text("int64 stamp\n")
    for name in ("own", "other"):
        venv.create(tmp_path / name, symlinks=True)

    together = [start_publisher(tmp_path / "own", source) for _ in range(2)]
    assert sorted(map(fields_and_builds, together)) == [(["stamp"], 0), (["stamp"], 1)]

    (source / "msg/Small.msg").write_text("int64 stamp\nstring name\n")
    # To the other environment, the first one's copy is a sourced workspace's, which only colcon can rebuild.
    _, log = start_publisher(tmp_path / "other", source, *tmp_path.glob("own/lib/*/site-packages")).communicate()
    assert f"small_interfaces in {tmp_path / 'own'} is out of date: in that workspace, run `colcon build" in log

    assert fields_and_builds(start_publisher(tmp_path / "own", source)) == (["stamp", "name"], 1)
    assert fields_and_builds(start_publisher(tmp_path / "own", source)) == (["stamp", "name"], 0)
