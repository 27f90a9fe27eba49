"""The world node and the doctor, with a robot's transforms on real DDS."""

import subprocess
import time

import cv2
import numpy as np
import pytest
from live import COMMAND, Outside, running_graph
from recordings import FRAME_ID, PERIOD, START, exposure, picture, table_exposure, write_bag
from robots import transforms
from scenes import RIG, THINGS, table
from std_srvs.srv import Trigger
from test_hand_eye import POSES
from test_hand_eye import picture as view_from

from cortex_vision_ros.base.geometry import pose_of
from cortex_vision_ros.cli.main import main
from cortex_vision_ros.messages.camera_info import info_fields
from cortex_vision_ros.simulation import head_pose
from cortex_vision_ros.world.storage import WorldFile

INFOS = info_fields(RIG.left), info_fields(RIG.right)
NODES = ["retina", "disparity", "segregation", "categorisation", "world"]


def at_the_table(stamp):
    return [transforms(stamp, {FRAME_ID: head_pose()}), *table_exposure(stamp)]


def turned_away(stamp):
    images = map(picture, table((), 1.5)[:2])
    return [transforms(stamp, {FRAME_ID: head_pose(pan=1.5)}), *exposure(stamp, *images, INFOS)]


def ids(message):
    return {found.id for found in message.detections}


def test_a_restarted_node_has_its_world_until_it_is_reset(ros, tmp_path):
    values = {"segregation": {"fixed_frame": "odom"}, "categorisation": {"vocabulary": False}}
    path = tmp_path / "world.json"
    values["world"] = {"world_file": str(path)}
    with running_graph(ros, NODES, **values) as robot:
        robot.listen("world", "map/occupied")
        worlds = robot.heard["world"]
        robot.show(at_the_table, lambda: worlds and worlds[-1].header.frame_id == "odom" and len(ids(worlds[-1])) == 3)
        known = ids(worlds[-1])
        for _ in range(2):  # half a second apart, so that it has been saved
            cloud = robot.fresh(turned_away, "world", "map/occupied", period=0.1)["map/occupied"]
        assert cloud.header.frame_id == "odom" and cloud.width > 1000
        victim = robot.supervisor.running["world"]
        worlds.clear()
        victim.kill()
        victim.wait()
        after = robot.fresh(turned_away, "world", period=0.1)["world"]
        assert robot.supervisor.running["world"] is not victim
        assert len(after.detections) == len(THINGS) and all(ids(message) == known for message in worlds)
        assert {str(thing.track_id) for thing in WorldFile(path, "odom").stored.objects} == known
        assert robot.call(Trigger, "reset", Trigger.Request()).success
        assert not WorldFile(path, "odom").stored.objects
        assert not robot.fresh(turned_away, "world", period=0.1)["world"].detections


def tour(stamp, view, degrees):
    mistake = pose_of(np.zeros(3), cv2.Rodrigues(np.radians([degrees, 0, 0]))[0])
    images = map(picture, view_from(view)[:2])
    return [transforms(stamp, {FRAME_ID: POSES[view] @ mistake}), *exposure(stamp, *images, INFOS)]


@pytest.mark.parametrize(
    ("degrees", "views", "status", "words"),
    [(0, 3, 0, "still things stay in place"), (2, 3, 1, "Mend: still things move"), (2, 1, 0, "not checked")],
)
def test_doctor_checks_the_hand_eye_transform_of_a_bag(tmp_path, capsys, degrees, views, status, words):
    entries = [entry for k in range(4 * views) for entry in tour(START + k * PERIOD, k // 4, degrees)]
    assert main(["doctor", str(write_bag(tmp_path / "bag", entries)), "-p", "fixed_frame=odom"]) == status
    assert words in capsys.readouterr().out


def test_doctor_checks_the_hand_eye_transform_live(ros):
    robot = Outside(ros)
    words = ["doctor", "--left", robot.camera["left"], "--right", robot.camera["right"], "--seconds", "6"]
    child = subprocess.Popen([*COMMAND, *words, "-p", "fixed_frame=odom"], stdout=subprocess.PIPE, text=True)
    try:
        robot.show(
            lambda stamp: tour(stamp, int(time.monotonic()) % 3, 2), lambda: child.poll() is not None, period=0.1
        )
    finally:
        child.terminate()
        robot.close()
    assert "the hand-eye transform is about" in child.communicate()[0]
