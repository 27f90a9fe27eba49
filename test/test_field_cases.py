"""Each kind of camera trouble gives its right answer, in replay and live."""

import itertools
import re
import time

import numpy as np
import pytest
from field_cases import CASES, Case, check, infos, red
from live import running_graph, stamp_of
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from recordings import PERIOD, START, exposure, floats, picture, read_results, write_bag
from scenes import texture, wall
from test_calibration import ros_yaml

from cortex_vision_ros.camera.settings import RetinaSettings
from cortex_vision_ros.messages.types import IMAGE
from cortex_vision_ros.nodes.subscriptions import ros_type
from cortex_vision_ros.parameters.schema import Parameters
from cortex_vision_ros.replay.job import Job, replay

pytestmark = pytest.mark.slow

TOPICS = ["depth/image", "left/image_rect", "points2"]
PLAIN = Case()
RESET = {
    name: getattr(RetinaSettings(), name)
    for name in ("baseline", "resized", "rectified", "side_by_side", "calibration", "depth")
}


@pytest.fixture(scope="module")
def shared_graph(ros):
    with running_graph(ros, ["retina", "disparity", "gist", "attention", "segregation"]) as outside:
        outside.listen(*TOPICS)
        yield outside


@pytest.fixture
def robot(shared_graph):
    """With a new camera, as if the driver had been restarted."""
    shared_graph.unplug()
    shared_graph.qos = 5
    # A change of settings makes the retina forget the last camera.
    assert shared_graph.set("retina", **RESET | {"rectified": True}).successful
    assert shared_graph.set("retina", **RESET).successful
    shared_graph.heard.clear()
    shared_graph.said.clear()
    shared_graph.stamps.clear()
    return shared_graph


def replayed(folder, entries, **retina):
    parameters = Parameters().changed(
        {"retina": retina, "categorisation": {"vocabulary": False, "recogniser": "cortical"}}
    )
    summary = replay(
        Job(write_bag(folder / "in", entries), folder / "out", parameters, topics=[*TOPICS, "objects"], video=False)
    )
    return read_results(folder / "out"), "\n".join(summary["remarks"])


def frames(make, count=3):
    return [entry for k in range(count) for entry in make(START + k * PERIOD)]


@pytest.mark.parametrize("name", CASES)
def test_in_replay(tmp_path, name):
    case = CASES[name]
    try:
        results, remarks = replayed(tmp_path, frames(case.exposure), **case.parameters)
    except ValueError as error:
        results, remarks = {}, str(error)
    if case.error:
        assert re.search(case.error, remarks) and "depth/image" not in results and "objects" not in results
    else:
        check(case, *(results[topic][-1] for topic in TOPICS))


@pytest.mark.parametrize("name", CASES)
def test_live(robot, name):
    case = CASES[name]
    assert robot.set("retina", **RESET | case.parameters).successful
    if case.error:
        robot.show(case.exposure, lambda: re.search(case.error, robot.said["retina"]))
        assert not [m for m in robot.heard["depth/image"] if stamp_of(m) in robot.stamps]
    else:
        check(case, *robot.fresh(case.exposure, *TOPICS).values())


def depths(messages):
    return [round(float(np.nanmedian(floats(message))), 1) for message in messages]


def through(where, request, tmp_path, exposures, with_depth, **retina):
    """The depth messages and what was said, for exposures a tenth of a second apart. `with_depth` are awaited."""
    if where == "replay":
        results, said = replayed(
            tmp_path, [entry for k, make in enumerate(exposures) for entry in make(START + k * PERIOD)], **retina
        )
        return results.get("depth/image", []), said
    robot = request.getfixturevalue("robot")
    robot.fresh(PLAIN.exposure, "depth/image", "left/image_rect")
    start = time.time_ns()
    robot.publish(PLAIN.exposure(start - PERIOD // 2))
    robot.wait(lambda: robot.at("depth/image", start - PERIOD // 2))
    robot.heard.clear()
    said = []
    robot.subscribe(
        "diagnostic_msgs/msg/DiagnosticArray", "/diagnostics", lambda _: said.append(robot.said["retina"]), 50
    )
    # In lock step, since a graph that is still busy with one frame rightly skips the next.
    for k, make in enumerate(exposures):
        entries = make(start + k * PERIOD)
        before = len(robot.heard["left/image_rect"]), len(robot.heard["depth/image"]), robot.values["retina"]["dropped"]
        robot.publish(entries)
        if k in with_depth:
            robot.wait(lambda before=before: len(robot.heard["depth/image"]) > before[1])
        else:
            if len(entries) == 4:  # a whole exposure is either passed on or dropped
                robot.wait(
                    lambda before=before: (
                        len(robot.heard["left/image_rect"]) > before[0]
                        or robot.values["retina"]["dropped"] != before[2]
                    )
                )
            reports = robot.reports["retina"]
            robot.wait(lambda reports=reports: robot.reports["retina"] > reports + 1)
    return list(robot.heard["depth/image"]), "".join(said)


both = pytest.mark.parametrize("where", ["replay", "live"])


@both
def test_a_bad_frame_is_dropped_with_its_cause_and_the_next_works(where, request, tmp_path):
    messages, said = through(
        where, request, tmp_path, [PLAIN.exposure, CASES["truncated"].exposure, PLAIN.exposure], (0, 2)
    )
    assert depths(messages) == [2, 2] and "too few" in said


@both
def test_new_camera_info_holds_from_the_next_frame(where, request, tmp_path):
    wider = Case(infos=infos(-30)).exposure

    def only_info(stamp):
        return wider(stamp)[::2]

    assert depths(through(where, request, tmp_path, [PLAIN.exposure, only_info, wider], (0, 2))[0]) == [2, 3]


def sliding(k, skew=0):
    """The head turns by 20 px a frame, so a right image from another moment would give another depth."""
    whole = red(texture(120, 500, sigma=1.5))
    left, right = whole[:, 20 * k :][:, :160], whole[:, 20 * k + 10 + 20 * skew // PERIOD :][:, :160]
    return lambda stamp: exposure(stamp, picture(left), picture(right), infos(), skew=skew)


@both
def test_a_dropped_right_image_never_pairs_two_moments(where, request, tmp_path):
    exposures = [(lambda stamp, k=k: sliding(k)(stamp)[: 2 if k % 3 == 1 else 4]) for k in range(9)]
    assert depths(through(where, request, tmp_path, exposures, (0, 2, 3, 5, 6, 8))[0]) == [2] * 6


@both
def test_skew_while_the_head_turns_gives_no_false_depth(where, request, tmp_path):
    messages, said = through(where, request, tmp_path, [sliding(k, 5 * 10**6) for k in range(6)], ())
    assert messages == [] and "5.0 ms apart" in said


@both
def test_time_jumps_back(where, request, tmp_path):
    exposures = [PLAIN.exposure, *(lambda _, k=k: PLAIN.exposure(10**9 + k * PERIOD) for k in (0, 1, 0, 1))]
    assert depths(through(where, request, tmp_path, exposures, range(5))[0]) == [2] * 5


@pytest.mark.parametrize("level", [0, 150])
def test_a_lens_cap_or_a_blank_wall_in_replay(tmp_path, level):
    blank = Case(tuple(np.random.default_rng(0).normal(level, 1, (2, 120, 160)).clip(0).astype(np.uint8)))
    results, said = replayed(tmp_path, frames(blank.exposure))
    assert (
        np.isnan(floats(results["depth/image"][0])).all() and "objects" not in results and "lens may be covered" in said
    )


def test_a_lens_cap_live_withholds_objects_and_an_empty_view_does_not(robot):
    robot.listen("proto_objects")
    assert robot.fresh(PLAIN.exposure, "proto_objects")["proto_objects"].detections == []
    capped = Case((np.zeros((120, 160), np.uint8),) * 2).exposure
    assert np.isnan(floats(robot.fresh(capped, "depth/image")["depth/image"])).all()
    robot.show(capped, lambda: "lens may be covered" in robot.said["segregation"])
    assert not [m for m in robot.heard["proto_objects"] if stamp_of(m) in robot.stamps]


def test_with_no_calibration_saliency_and_shapes_still_come(robot):
    image = red(wall()[0] // 4)
    image[40:90, 50:100] = 255
    robot.listen("saliency", "shapes")
    heard = robot.fresh(Case((image, image), CASES["never calibrated"].infos).exposure, "saliency", "shapes")
    assert [d.results[0].hypothesis.class_id for d in heard["shapes"].detections] == ["square"]
    assert floats(heard["saliency"])[35:95, 45:105].max() > 0.9


def side_by_side(folder):
    for name, info in zip(("left", "right"), infos(), strict=True):
        text = ros_yaml(name, info["p"]).replace("700.0", "200.0").replace("639.5", "79.5").replace("359.5", "59.5")
        (folder / f"{name}.yaml").write_text(text.replace("1280", "160").replace("720", "120"))
    return lambda stamp: exposure(stamp, picture(np.hstack(PLAIN.eyes)), None, (None, None)), {
        "side_by_side": True,
        "calibration": str(folder),
    }


def own_depth(_):
    millimetres = np.full((120, 160), 2000, np.uint16)
    names = "/left/image_raw", "/aligned/image_raw"
    return lambda stamp: exposure(stamp, picture(PLAIN.eyes[0]), picture(millimetres), (infos()[0], None), names), {
        "depth": names[1]
    }


@both
@pytest.mark.parametrize("camera", [side_by_side, own_depth])
def test_other_kinds_of_camera(where, camera, request, tmp_path):
    make, parameters = camera(tmp_path)
    if where == "replay":
        results = replayed(tmp_path, frames(make), **parameters)[0]
        check(PLAIN, *(results[topic][-1] for topic in TOPICS))
        return
    robot = request.getfixturevalue("robot")
    assert robot.set(
        "retina", **{name: f"camera{value}" if name == "depth" else value for name, value in parameters.items()}
    ).successful
    check(PLAIN, *robot.fresh(make, *TOPICS).values())


def test_camera_info_once_and_late_in_replay(tmp_path):
    entries = frames(Case(infos=(None, None)).exposure) + PLAIN.exposure(0)[::2]
    assert depths(replayed(tmp_path, entries)[0]["depth/image"]) == [2] * 3


def test_camera_info_once_and_latched_and_a_best_effort_camera(robot):
    robot.qos = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
    robot.publish(Case(infos=infos(-15)).exposure(0)[::2])
    robot.qos = QoSProfile(depth=5, reliability=ReliabilityPolicy.BEST_EFFORT)
    assert depths(robot.fresh(Case(infos=(None, None)).exposure, "depth/image").values()) == [1.5]


def test_a_second_publisher_on_an_image_topic_is_named_and_depth_goes_on(robot):
    second = robot.ros.node.create_publisher(ros_type(IMAGE), robot.camera["left"], 5)
    warning = f"{robot.camera['left']} has 2 publishers"
    try:
        robot.show(PLAIN.exposure, lambda: warning in robot.said["retina"])
        assert depths(robot.fresh(PLAIN.exposure, "depth/image").values()) == [2]
    finally:
        robot.ros.node.destroy_publisher(second)
    robot.show(PLAIN.exposure, lambda: "publishers" not in robot.said["retina"])


def test_a_flood_is_dropped_and_never_queued(robot):
    robot.fresh(PLAIN.exposure, "depth/image")
    stamps = list(itertools.islice(itertools.count(time.time_ns(), 10**6), 1500))
    for stamp in stamps:
        robot.publish(PLAIN.exposure(stamp))
    robot.heard.clear()
    robot.fresh(lambda stamp: PLAIN.exposure(stamp + 2 * 10**9), "depth/image")
    assert len([m for m in robot.heard["depth/image"] if stamp_of(m) <= stamps[-1]]) < 20


def test_a_wrong_topic_is_named_beside_those_that_exist(robot):
    names = "/eye1/image", "/eye2/image"
    robot.show(
        lambda stamp: exposure(stamp, *map(picture, PLAIN.eyes), infos(), names),
        lambda: "/eye2/image" in robot.said["retina"],
    )
    assert f"nothing publishes {robot.camera['left']}" in robot.said["retina"]
