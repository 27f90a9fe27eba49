"""The whole graph as processes, around a scene of known geometry. The tests share it, so none may change it."""

import contextlib
import os
import signal
import subprocess

import numpy as np
import psutil
import pytest
from live import COMMAND, PATIENCE, Outside, beside_the_camera, detection_of, name_of, running_graph, stamp_of, vector
from rclpy.qos import DurabilityPolicy, QoSProfile
from recordings import FRAME_ID, floats, table_entries, table_exposure, write_bag
from scenes import RIG, THINGS, in_camera, table
from scipy.spatial.transform import Rotation

from cortex_vision_ros import Pipeline
from cortex_vision_ros.messages.topics import TOPICS
from cortex_vision_ros.parameters.nodes import NODES
from cortex_vision_ros.simulation import head_pose

SOMETIMES = ("scene_change", "excluded", "left/depth_rect", "markers", "thesis/")
ALWAYS = [topic for topic in TOPICS if not topic.startswith(SOMETIMES)]


@pytest.fixture(scope="module")
def robot(ros, tmp_path_factory):
    with running_graph(ros, **{"**": {"gallery": str(tmp_path_factory.mktemp("graph") / "gallery.db")}}) as outside:
        outside.wait(lambda: len(outside.said) == len(NODES))
        outside.listen(*ALWAYS, "markers")
        outside.listen("label_info", qos=QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL))
        yield outside


@pytest.fixture(scope="module")
def heard(robot):
    robot.fresh(table_exposure, *ALWAYS, period=0.1)
    return robot.fresh(table_exposure, *ALWAYS, period=0.1)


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
        ("segregation", {"mask_topic": "no good"}, "not a topic name"),
        ("attention", {"look_for": "colour:bleu"}, "did you mean"),
        ("retina", {"calibration": "/nowhere"}, "not a file"),
        ("retina", {"left": "no good"}, "not a topic name"),
        ("retina", {"left": ""}, "left is empty"),
        ("retina", {"calibration": "/" + "x" * 3000}, "calibration"),
        ("gist", {"working_sise": 100}, "working_sise"),
    ],
)
def test_a_bad_parameter_is_refused_with_the_reason(robot, node, values, said):
    answer = robot.set(node, **values)
    assert not answer.successful and said in answer.reason


def test_a_planner_gets_the_world_grasps_and_free_space(heard, robot):

    def world_of_the_last_grasps():
        grasps = robot.heard["grasps"][-1]
        return robot.at("world", stamp_of(grasps)) if grasps.detections else None

    robot.show(table_exposure, world_of_the_last_grasps, period=0.1)
    world = world_of_the_last_grasps()
    for thing in THINGS:
        assert np.linalg.norm(vector(detection_of(thing, world).bbox.center.position) - in_camera(thing.center)) < 0.015
    best = robot.heard["grasps"][-1].detections[0]
    (held,) = [
        found
        for found in world.detections
        if found.id == best.id or f"track:{best.id}" in [result.hypothesis.class_id for result in found.results]
    ]
    assert np.linalg.norm(vector(best.bbox.center.position) - vector(held.bbox.center.position)) < 0.06
    assert min(held.bbox.size.x, held.bbox.size.y) - 0.01 < best.bbox.size.x <= 0.085
    grid = robot.heard["free_space"][-1]
    assert set(grid.data) == {-1, 0, 100} and len(grid.data) == grid.info.width * grid.info.height


def test_diagnostics_state_the_nearest_depth(heard, robot):
    robot.show(table_exposure, lambda: "nearest_m" in robot.values["disparity"], period=0.1)
    assert 0.12 < float(robot.values["disparity"]["nearest_m"]) <= 0.15


def test_doctor_examines_a_live_camera(robot):
    said = beside_the_camera(
        robot, *COMMAND, "doctor", "--left", robot.camera["left"], "--right", robot.camera["right"]
    )
    assert "bgr8 320x240" in said and "0.0800 m" in said and "reliable and reliable" in said
    assert "Run: cortex-vision run --left" in said


@pytest.mark.parametrize(
    ("how", "options"), [(signal.SIGINT, []), (signal.SIGTERM, ["--composed"]), (signal.SIGKILL, [])]
)
def test_run_plays_a_bag_beside_another_graph_and_leaves_no_orphan(heard, robot, tmp_path, how, options):
    other = Outside(robot.ros)
    other.listen("objects")
    bag = write_bag(tmp_path / "bag", table_entries())
    player = subprocess.Popen([*COMMAND, "play", bag, "--loop", "--prefix", f"{other.namespace}/camera"])
    words = ["--namespace", other.namespace, "--left", other.camera["left"], "--right", other.camera["right"]]
    words += ["-p", f"fixed_frame={'a_long_name_' * 30}"] if how == signal.SIGKILL else []  # too long for a file's
    graph = subprocess.Popen([*COMMAND, "run", *words, *options], stderr=subprocess.PIPE, text=True)
    try:
        other.wait(lambda: len(other.heard["objects"]) > 5 and len(other.said) == len(NODES))
        nodes = psutil.Process(graph.pid).children()
        if how == signal.SIGINT:
            (victim,) = [node for node in nodes if node.cmdline()[0].startswith("disparity_node")]
            victim.kill()
            other.wait(lambda: not is_alive(victim))
            before = len(other.heard["objects"])
            other.wait(lambda: len(other.heard["objects"]) > before + 20)  # more than were on their way
            nodes = psutil.Process(graph.pid).children()
    finally:
        os.kill(graph.pid, how)
        player.terminate()
        other.close()
    said = graph.communicate(timeout=PATIENCE)[1]  # the nodes hold this pipe open too
    assert "Traceback" not in said and "XMLPARSER" not in said and player.wait() == 0
    assert len(nodes) == (1 if options else len(NODES))
    robot.wait(lambda: not any(map(is_alive, nodes)))
    assert len(other.heard["objects"][-1].detections) == 3
    assert not {stamp_of(m) for m in other.heard["objects"]} & {stamp_of(m) for m in robot.heard["objects"]}


def is_alive(process):
    with contextlib.suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE
    return False
