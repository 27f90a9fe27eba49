"""What users and faults do to a running graph. Each test has a graph of its own."""

import select
import signal
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from live import COMMAND, beside_the_camera, detection_of, name_of, running_graph, stamp_of, vector
from rclpy.qos import DurabilityPolicy, QoSProfile
from recordings import FRAME_ID, exposure, picture, table_exposure
from robots import mask_entry, placed, transforms
from scenes import BALL, BOX, RIG, in_camera, table
from std_msgs.msg import String
from std_srvs.srv import Trigger

from cortex_vision_ros.messages.camera_info import info_fields
from cortex_vision_ros.messages.types import TF
from cortex_vision_ros.nodes.subscriptions import ros_type
from cortex_vision_ros.simulation import head_pose

ROOT = Path(__file__).parents[1]
LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
NO_NETWORKS = {"recogniser": "cortical", "vocabulary": False}
UP_TO_OBJECTS = ["retina", "disparity", "segregation"]


def ids(array):
    return {detection.id for detection in array.detections}


def test_what_is_looked_for_is_fixated_taught_and_known_at_once(ros, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "elsewhere").mkdir()
    with running_graph(ros, composed=True, **{"**": {"gallery": "mine.db"}}) as robot:
        robot.listen("target", "objects")
        robot.listen("label_info", qos=LATCHED)
        asker = ros.node.create_publisher(String, f"{robot.namespace}/look_for", LATCHED)

        def asking(stamp):
            asker.publish(String(data="red"))
            return table_exposure(stamp)

        robot.show(asking, lambda: robot.heard["target"] and robot.heard["target"][-1].detections, period=0.1)
        ros.node.destroy_publisher(asker)
        target = robot.heard["target"][-1].detections[0]
        assert np.linalg.norm(vector(target.bbox.center.position) - in_camera(BOX.center)) < 0.015
        words = ["teach", "Kiste 箱", "--views", "3", "--namespace", robot.namespace]
        said = beside_the_camera(robot, *COMMAND, *words, cwd=tmp_path / "elsewhere")
        assert "from 3 views" in said and str(tmp_path / "mine.db") in said
        robot.show(
            table_exposure, lambda: name_of(detection_of(BOX, robot.heard["objects"][-1])) == "Kiste 箱", period=0.1
        )
        assert name_of(detection_of(BALL, robot.heard["objects"][-1])) != "Kiste 箱"
        assert "Kiste 箱" in [entry.class_name for entry in robot.heard["label_info"][-1].class_map]
        assert robot.set("attention", look_for="Kiste 箱").successful


def test_the_examples_pick_the_ball_and_turn_towards_the_focus(ros):
    with running_graph(ros, composed=True, attention={"look_for": "green"}) as robot:

        def example(name, topic):
            remapping = f"/cortex/{topic}:={robot.namespace}/{topic}"
            return sys.executable, ROOT / f"examples/{name}.py", "--ros-args", "-r", remapping

        turns = []
        robot.subscribe("sensor_msgs/msg/JointState", "/head_command", turns.append, 5)
        robot.listen("objects")
        robot.fresh(table_exposure, "objects", period=0.1)
        beside_the_camera(robot, *example("point_head", "focus"), until=lambda _: len(turns) > 10)
        assert turns[-1].velocity[0] == pytest.approx(-2 * 0.175, abs=0.03)  # the ball is 10 degrees to the right
        robot.show(  # the example passes over what has not been looked at
            table_exposure,
            lambda: all(found.results[0].hypothesis.score for found in robot.heard["objects"][-1].detections),
            period=0.1,
        )
        said = beside_the_camera(
            robot,
            *example("nearest_object", "objects"),
            until=lambda child: select.select([child.stdout], [], [], 0)[0],
        )
        assert f"grasp {detection_of(BALL, robot.heard['objects'][-1]).id} " in said


def test_objects_are_withheld_until_the_arm_is_placed_and_a_volatile_publisher_hides_no_static_transform(ros):
    with running_graph(ros, UP_TO_OBJECTS, segregation={"fixed_frame": "odom", "exclude": "hand:0.07"}) as robot:
        robot.listen("proto_objects")
        robot.show(table_exposure, lambda: "no transform joins 'hand'" in robot.said["segregation"], period=0.1)
        assert not robot.heard["proto_objects"]
        volatile = ros.node.create_publisher(ros_type(TF), "/tf_static", 1)
        robot.wait(volatile.get_subscription_count)
        assert robot.set("segregation", fixed_frame="", exclude="").successful
        robot.wait(lambda: not volatile.get_subscription_count())
        robot.qos = LATCHED
        robot.publish([transforms(0, {FRAME_ID: head_pose(), "hand": placed(BALL.center)}, "/tf_static")])
        assert robot.set("segregation", fixed_frame="odom", exclude="hand:0.07").successful
        assert len(robot.fresh(table_exposure, "proto_objects", period=0.1)["proto_objects"].detections) == 2
        ros.node.destroy_publisher(volatile)


def test_an_old_mask_of_the_arm_is_never_used(ros):
    def lagging(stamp):
        return [mask_entry(stamp - 90 * 10**6, table()[3] == 1), *table_exposure(stamp)]

    def own_after_an_old_one(stamp):
        return [*lagging(stamp), mask_entry(stamp, table()[3] == 2)]

    with running_graph(ros, UP_TO_OBJECTS, segregation={"mask_topic": "/mask"}) as robot:
        robot.listen("proto_objects")
        found = robot.fresh(own_after_an_old_one, "proto_objects", period=0.3)["proto_objects"]
        assert len(found.detections) == 2
        assert np.linalg.norm(vector(detection_of(BOX, found).bbox.center.position) - in_camera(BOX.center)) < 0.015
        robot.stamps.clear()
        robot.said.clear()
        robot.show(lagging, lambda: len(robot.stamps) > 20 and "no mask" in robot.said["segregation"], period=0.3)
        assert not robot.stamps & set(map(stamp_of, robot.heard["proto_objects"]))


def test_the_others_go_on_without_a_node_and_it_comes_back_with_its_parameters_and_new_ids(ros):
    with running_graph(ros, [*UP_TO_OBJECTS, "gist", "attention"]) as robot:
        robot.listen("proto_objects", "depth/image", "shapes", "fixations")
        before = robot.fresh(table_exposure, "proto_objects", period=0.1)["proto_objects"]
        assert robot.set("segregation", farthest=0.82).successful
        victim = robot.supervisor.running["segregation"]
        victim.send_signal(signal.SIGSTOP)  # so that it cannot be back before the others are heard
        robot.fresh(table_exposure, "depth/image", "shapes", "fixations", period=0.1)
        assert not robot.stamps & set(map(stamp_of, robot.heard["proto_objects"]))
        victim.kill()
        after = robot.fresh(table_exposure, "proto_objects", period=0.1)["proto_objects"]
        assert robot.supervisor.running["segregation"] is not victim
        assert (len(before.detections), len(after.detections)) == (3, 2) and not ids(before) & ids(after)


def test_one_nodes_bad_setting_stops_neither_depth_nor_its_own_cure(ros):
    values = {"segregation": {"farthest": 0.1}, "**": {"gallery": "/" + "x" * 3000}}
    with running_graph(ros, composed=True, categorisation=NO_NETWORKS, **values) as robot:
        robot.listen("depth/image", "proto_objects")
        robot.fresh(table_exposure, "depth/image")
        robot.wait(lambda: "under farthest" in robot.said["segregation"] and "gallery" in robot.said["categorisation"])
        assert not robot.heard["proto_objects"]
        assert robot.set("segregation", farthest=1.5).successful
        assert len(robot.fresh(table_exposure, "proto_objects", period=0.1)["proto_objects"].detections) == 3


def test_the_depth_search_follows_the_workspace_while_running(ros):
    with running_graph(ros, UP_TO_OBJECTS) as robot:
        robot.listen("depth/image")
        robot.show(table_exposure, lambda: "nearest_m" in robot.values["disparity"] and robot.said["segregation"])
        assert float(robot.values["disparity"]["nearest_m"]) > 0.12
        assert robot.set("segregation", nearest=0.1).successful
        robot.show(table_exposure, lambda: float(robot.values["disparity"]["nearest_m"]) <= 0.1)


def test_every_node_counts_the_frames_that_it_skips(ros):
    with running_graph(ros, ["retina", "gist"], retina={"max_rate": 0.0}) as robot:
        robot.listen("shapes", "left/image_rect")
        robot.fresh(table_exposure, "shapes")
        robot.supervisor.running["gist"].send_signal(signal.SIGSTOP)
        for _ in range(12):
            robot.publish(table_exposure(stamp := time.time_ns()))
            robot.wait(lambda stamp=stamp: robot.at("left/image_rect", stamp))
        robot.supervisor.running["gist"].send_signal(signal.SIGCONT)
        robot.show(table_exposure, lambda: int(robot.values["gist"].get("dropped", 0)) >= 12 - 5)  # 5 are queued


def test_reset_forgets_what_is_out_of_view(ros):
    def with_tf(pan, things):
        left, right, _, _ = table(things, pan)
        infos = info_fields(RIG.left), info_fields(RIG.right)
        return lambda stamp: [
            transforms(stamp, {FRAME_ID: head_pose(pan=pan)}),
            *exposure(stamp, picture(left), picture(right), infos),
        ]

    values = {"segregation": {"fixed_frame": "odom"}, "categorisation": NO_NETWORKS}
    with running_graph(ros, composed=True, **values) as robot:
        robot.listen("world")
        robot.show(with_tf(0, (BALL,)), lambda: any(world.header.frame_id == "odom" for world in robot.heard["world"]))
        for _ in range(2):
            away = robot.fresh(with_tf(-0.9, ()), "world", period=0.1)["world"]
        (ball,) = away.detections
        assert np.linalg.norm(vector(ball.bbox.center.position) - BALL.center) < 0.02 and stamp_of(ball) < stamp_of(
            away
        )
        assert robot.call(Trigger, "reset", Trigger.Request()).success
        assert robot.fresh(with_tf(-0.9, ()), "world", period=0.1)["world"].detections == []
