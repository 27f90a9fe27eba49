"""The whole graph as processes, around a scene of known geometry."""

import os
import select
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import psutil
import pytest
from live import PATIENCE, Outside, running_graph, stamp_of
from rclpy.qos import DurabilityPolicy, QoSProfile
from recordings import FRAME_ID, floats, table_entries, table_exposure, write_bag
from scenes import BALL, BOX, RIG, THINGS, in_camera, table
from scipy.spatial.transform import Rotation
from sensor_msgs.msg import JointState

from cortex_vision_ros import Pipeline
from cortex_vision_ros.messages.topics import TOPICS
from cortex_vision_ros.messages.types import TF, header, serialise, xyz
from cortex_vision_ros.simulation import head_pose

ROOT = Path(__file__).parents[1]
COMMAND = [sys.executable, "-m", "cortex_vision_ros.cli"]
ALWAYS = [topic for topic in TOPICS if topic not in ("scene_change", "excluded", "left/depth_rect", "markers")]


@pytest.fixture(scope="module")
def robot(ros, tmp_path_factory):
    with running_graph(ros, **{"**": {"gallery": str(tmp_path_factory.mktemp("graph") / "gallery.db")}}) as outside:
        outside.ros.spin(PATIENCE, lambda: len(outside.said) == 7)
        outside.idle = dict(outside.said)
        outside.listen(*ALWAYS, "markers")
        outside.listen("label_info", qos=QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL))
        yield outside


@pytest.fixture(scope="module")
def heard(robot):
    robot.fresh(table_exposure, *ALWAYS, period=0.1)
    return robot.fresh(table_exposure, *ALWAYS, period=0.1)


def vector(value):
    return np.array([getattr(value, name) for name in "xyzw" if hasattr(value, name)])


def detection_of(thing, array):
    return min(
        array.detections, key=lambda found: np.linalg.norm(vector(found.bbox.center.position) - in_camera(thing.center))
    )


def name_of(detection):
    return detection.results[0].hypothesis.class_id


def test_with_no_subscriber_the_stages_rest(robot):
    assert [robot.idle[node] for node in ("disparity", "gist", "segregation", "attention", "viewer")] == [
        "idle: nobody subscribes"
    ] * 5


def test_every_topic_has_the_cameras_frame(heard):
    assert {message.header.frame_id for message in heard.values()} == {FRAME_ID}


def test_depth_is_metres_and_the_same_as_offline(heard):
    depth, disparity = floats(heard["depth/image"]), heard["disparity"]
    assert np.nanmedian(np.abs(depth / table()[2] - 1)) < 0.01
    assert np.array_equal(depth, Pipeline(RIG).process(*table()[:2]).depth, equal_nan=True)
    assert np.allclose(disparity.f * disparity.t / floats(disparity.image)[depth > 0], depth[depth > 0])
    assert (floats(disparity.image)[:, 0] == disparity.min_disparity - 1).all()
    assert np.allclose(heard["depth/camera_info"].p, RIG.left.p.ravel())


def test_the_cloud_is_organised_and_coloured(heard):
    cloud = np.frombuffer(heard["points2"].data, np.float32).reshape(240, 320, 4)
    assert np.allclose(cloud[200, 40, :3], RIG.point_at(40, 200, table()[2][200, 40]), atol=0.005)
    assert np.array_equal(cloud.view(np.uint8)[..., 12:15], table()[0])


@pytest.mark.parametrize("topic", ["proto_objects", "objects"])
def test_each_object_is_where_it_was_put(heard, topic):
    assert len(heard[topic].detections) == 3
    for thing in THINGS:
        found = detection_of(thing, heard[topic])
        assert np.linalg.norm(vector(found.bbox.center.position) - in_camera(thing.center)) < 0.015
        assert found.results[0].pose.pose == found.bbox.center
        assert np.linalg.eigvalsh(np.reshape(found.results[0].pose.covariance, (6, 6))).min() > 0
        assert found.id == detection_of(thing, heard["proto_objects"]).id


def test_labels_points_boxes_and_support_agree(heard, robot):
    labels = np.frombuffer(heard["labels"].data, np.uint16).reshape(240, 320)
    points = np.frombuffer(heard["object_points"].data, np.float32).reshape(-1, 5)
    for k, (found, flat) in enumerate(zip(heard["objects"].detections, heard["objects_2d"].detections, strict=True), 1):
        assert (
            np.linalg.norm(
                points[points.view(np.uint32)[:, 4] == k, :3].mean(axis=0) - vector(found.bbox.center.position)
            )
            < 0.05
        )
        assert labels[int(flat.bbox.center.position.y), int(flat.bbox.center.position.x)] == k
    assert (
        Rotation.from_quat(vector(heard["support_plane"].pose.orientation)).as_matrix()[:, 2] @ head_pose()[2, :3]
        > 0.999
    )
    robot.show(table_exposure, lambda: [marker.ns for marker in robot.heard["markers"][-1].markers].count("boxes") == 3)


def test_the_fixations_fall_on_the_objects(heard, robot):
    def on_an_object(focus):
        return min(np.linalg.norm(vector(focus.point) - in_camera(thing.center)) for thing in THINGS) < 0.07

    # Their order depends on how long inhibition of return has run, so it is tested offline, on fixed stamps.
    places = [vector(d.bbox.center.position).astype(int) for d in heard["fixations"].detections]
    assert {table()[3][y, x] for x, y in places} >= {1, 2, 3}
    robot.show(table_exposure, lambda: on_an_object(robot.heard["focus"][-1]), period=0.1)
    assert floats(heard["saliency"])[table()[3] > 0].mean() > 3 * floats(heard["saliency"]).mean()
    assert "circle" in map(name_of, heard["shapes"].detections)
    assert heard["target"].detections == [] and heard["scene"].results[0].class_id == "unknown"


@pytest.mark.parametrize(
    ("node", "values", "said"),
    [
        ("disparity", {"model": "sgbm"}, "one of fast"),
        ("disparity", {"nearest": -1.0}, "range"),
        ("segregation", {"farthest": 0.1}, "under farthest"),
        ("attention", {"look_for": "category:bananna"}, "did you mean 'banana'"),
        ("retina", {"calibration": "/nowhere"}, "not a file"),
        ("retina", {"left": "no good"}, "not a topic name"),
        ("gist", {"working_sise": 100}, "working_sise"),
    ],
)
def test_a_bad_parameter_is_refused_with_the_reason(robot, node, values, said):
    answer = robot.set(node, **values)
    assert not answer.successful and said in answer.reason


def command(robot, *words, until=lambda child: child.poll() is not None):
    child = subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    try:
        robot.show(table_exposure, lambda: until(child), period=0.1)
    finally:
        child.terminate()
    return child.communicate()[0]


def test_what_is_looked_for_is_fixated_taught_and_known_at_once(robot):
    assert robot.set("attention", look_for="red").successful
    robot.show(table_exposure, lambda: robot.heard["target"] and robot.heard["target"][-1].detections, period=0.1)
    assert (
        np.linalg.norm(vector(robot.heard["target"][-1].detections[0].bbox.center.position) - in_camera(BOX.center))
        < 0.015
    )
    assert "from 3 views" in command(
        robot, *COMMAND, "teach", "Kiste 箱", "--views", "3", "--namespace", robot.namespace
    )
    robot.show(table_exposure, lambda: name_of(detection_of(BOX, robot.heard["objects"][-1])) == "Kiste 箱", period=0.1)
    assert name_of(detection_of(BALL, robot.heard["objects"][-1])) != "Kiste 箱"
    assert "Kiste 箱" in [entry.class_name for entry in robot.heard["label_info"][-1].class_map]
    assert robot.set("attention", look_for="Kiste 箱").successful and robot.set("attention", look_for="").successful


def test_the_arm_is_left_out_by_tf_and_objects_are_withheld_without_it(robot):
    def with_tf(stamp):
        pose = head_pose()
        links = [
            ("head_optical", pose[:3, 3], Rotation.from_matrix(pose[:3, :3]).as_quat()),
            ("hand", BALL.center, (0, 0, 0, 1)),
        ]
        fields = [
            {
                "header": header(stamp, "odom"),
                "child_frame_id": name,
                "transform": {"translation": xyz(t), "rotation": xyz(q)},
            }
            for name, t, q in links
        ]
        return [("/tf", TF, stamp, serialise(TF, {"transforms": fields})), *table_exposure(stamp)]

    assert robot.set("segregation", fixed_frame="odom", exclude="hand:0.07").successful
    robot.show(table_exposure, lambda: "no transform joins 'hand'" in robot.said["segregation"], period=0.1)
    assert len(robot.fresh(with_tf, "objects", period=0.1)["objects"].detections) == 2
    assert robot.set("segregation", fixed_frame="", exclude="").successful


def test_the_examples_pick_the_ball_and_turn_towards_the_focus(robot):
    def example(name, topic):
        return (
            sys.executable,
            ROOT / f"examples/{name}.py",
            "--ros-args",
            "-r",
            f"/cortex/{topic}:={robot.namespace}/{topic}",
        )

    turns = []
    robot.subscriptions.append(robot.ros.node.create_subscription(JointState, "/head_command", turns.append, 5))
    assert robot.set("attention", look_for="green").successful
    command(robot, *example("point_head", "focus"), until=lambda _: len(turns) > 10)
    assert turns[-1].velocity[0] == pytest.approx(-2 * 0.175, abs=0.03)  # the ball is 10 degrees to the right
    said = command(
        robot, *example("nearest_object", "objects"), until=lambda child: select.select([child.stdout], [], [], 0)[0]
    )
    assert f"grasp {detection_of(BALL, robot.heard['objects'][-1]).id} " in said


def test_doctor_examines_a_live_camera(robot):
    said = command(robot, *COMMAND, "doctor", "--left", robot.camera["left"], "--right", robot.camera["right"])
    assert (
        "bgr8 320x240" in said
        and "0.0800 m" in said
        and "reliable and reliable" in said
        and "Run: cortex-vision run --left" in said
    )


def test_a_killed_node_is_restarted_and_the_others_go_on(robot):
    before = robot.fresh(table_exposure, "objects", period=0.1)["objects"]
    victim = robot.supervisor.running["segregation"]
    victim.kill()
    assert robot.fresh(table_exposure, "depth/image", "shapes", period=0.1)
    after = robot.fresh(table_exposure, "objects", period=0.1)["objects"]
    assert robot.supervisor.running["segregation"] is not victim and len(after.detections) == 3
    assert not {d.id for d in before.detections} & {d.id for d in after.detections}


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_run_plays_a_bag_beside_another_graph_and_leaves_no_orphan(robot, tmp_path, how):
    other, bag = Outside(robot.ros), write_bag(tmp_path / "bag", table_entries())
    other.listen("objects")
    prefix = f"{other.namespace}/camera"
    player = subprocess.Popen([*COMMAND, "play", bag, "--loop", "--prefix", prefix])
    graph = subprocess.Popen(
        [
            *COMMAND,
            "run",
            "--namespace",
            other.namespace,
            "--left",
            other.camera["left"],
            "--right",
            other.camera["right"],
        ],
        stderr=subprocess.PIPE,
        text=True,
    )
    try:
        other.show(lambda _: [], lambda: len(other.heard["objects"]) > 5 and len(other.said) == 7)
        nodes = psutil.Process(graph.pid).children()
    finally:
        os.kill(graph.pid, how)
        player.terminate()
        other.close()
    said = graph.communicate(timeout=PATIENCE)[1]
    assert "Traceback" not in said and "XMLPARSER" not in said and player.wait() == 0
    time.sleep(0.2)
    assert len(nodes) == 7 and not [
        node for node in nodes if node.is_running() and node.status() != psutil.STATUS_ZOMBIE
    ]
    assert len(other.heard["objects"][-1].detections) == 3
    assert not {stamp_of(m) for m in other.heard["objects"]} & {stamp_of(m) for m in robot.heard["objects"]}
