"""One recording, with a turning head, TF and an arm's mask, gives the same on every topic live and off line."""

import array
import itertools
import numbers
import time
from concurrent.futures import Future
from dataclasses import replace

import numpy as np
import pytest
from live import running_graph
from rclpy.serialization import deserialize_message
from recordings import FRAME_ID, START, exposure, picture, read_results, write_bag
from robots import mask_entry, placed, transforms
from rosbags.highlevel import AnyReader
from scenes import BALL, BOX, CAN, RIG, table

from cortex_vision_ros.graph import STEPS, Freshness, Setup, sources_of
from cortex_vision_ros.messages import details
from cortex_vision_ros.messages.camera_info import info_fields
from cortex_vision_ros.messages.topics import TOPICS
from cortex_vision_ros.nodes.stage_node import TICK
from cortex_vision_ros.nodes.subscriptions import ros_type
from cortex_vision_ros.parameters.nodes import NODES
from cortex_vision_ros.parameters.schema import Parameters
from cortex_vision_ros.recognition import stage as categorisation
from cortex_vision_ros.replay.job import Job, replay
from cortex_vision_ros.simulation import Solid, head_pose

PERIOD = 40 * 10**6  # quicker than gist and saliency, so that both are carried with the camera between their frames
PANS = [0.02 * step for step in range(9)]
CUT = 9  # the head then jumps, and the scene changes
ARM = Solid("cylinder", (0.6, 0.02, 0.08), (0.05, 0.05, 0.16), (30, 200, 230))
VALUES = {
    "segregation": {"fixed_frame": "odom", "exclude": "hand:0.09", "mask_topic": "/mask"},
    "attention": {"look_for": "circle"},
}
WITHOUT_WORDS = VALUES | {"categorisation": {"vocabulary": False}}  # so that naming need not be waited for
SPOKEN = [topic for topic in TOPICS if not topic.startswith(("left/depth_rect", "thesis/"))]
FED_BACK = {read.product for step in STEPS for read in step.reads if read.freshness is Freshness.EARLIER}


def moment(number, stamp):
    pan = PANS[number] if number < CUT else -0.3
    arm = replace(ARM, center=(0.6, 0.02 + 0.004 * number, 0.08))
    left, right, _, labels = table((BOX, BALL, CAN, arm), pan)
    if number >= CUT:
        left, right = (np.ascontiguousarray(255 - eye[..., ::-1]) for eye in (left, right))
    images = exposure(stamp, picture(left), picture(right), (info_fields(RIG.left), info_fields(RIG.right)))
    robot = transforms(stamp, {FRAME_ID: head_pose(pan=pan), "hand": placed(CAN.center)})
    return [*images, robot, mask_entry(stamp, labels == 4)]


RECORDING = {START + number * PERIOD: moment(number, START + number * PERIOD) for number in range(CUT + 2)}


class AnswersAFrameLate(Future):
    """Live, naming runs beside the frames, and in lock step its answer comes with the next one."""

    def __init__(self, _background, work):
        super().__init__()
        self.set_result(work())
        self._answers = iter([False])

    def done(self):
        return next(self._answers, True)


def finish_looking(robot):
    for _ in range(2):  # the first report may be older than the frame
        robot.values["categorisation"] = {}
        robot.wait(lambda: robot.values["categorisation"].get("objects waiting for a name") == "0")


def replay_with(values, folder, topics=tuple(TOPICS)):
    """By stamp and topic."""
    bag = write_bag(folder / "in", [entry for entries in RECORDING.values() for entry in entries])
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(categorisation, "submit_all", lambda pool, works: [AnswersAFrameLate(pool, w) for w in works])
        replay(Job(bag, folder / "out", Parameters().changed(values), topics=list(topics), video=False))
    messages = {stamp: {} for stamp in RECORDING}
    with AnyReader([folder / "out/bag"]) as reader:
        for connection, stamp, data in reader.messages():
            if (topic := connection.topic.removeprefix("/cortex/")) in TOPICS:
                messages[stamp][topic] = deserialize_message(bytes(data), ros_type(TOPICS[topic].kind))
    return messages


@pytest.fixture(scope="module")
def replayed(ros, tmp_path_factory):
    folder = tmp_path_factory.mktemp("parity")
    messages = replay_with(VALUES, folder)
    assert read_results(folder / "out").keys() >= set(SPOKEN)
    return messages


@pytest.fixture(scope="module")
def replayed_without_words(ros, tmp_path_factory):
    return replay_with(WITHOUT_WORDS, tmp_path_factory.mktemp("parity"))


def leaves(message, path=""):
    if hasattr(message, "get_fields_and_field_types"):
        for name in message.get_fields_and_field_types():
            yield from leaves(getattr(message, name), f"{path}.{name}")
    elif isinstance(message, list):
        yield f"{path}.length", len(message)
        for item in message:
            yield from leaves(item, path)
    else:
        yield path, message


def assert_same(topic, live, offline, ids):
    """`ids` gathers each live id's offline one. An id also chooses an object's colour and caption."""
    for (path, ours), (_, theirs) in zip(leaves(live), leaves(offline), strict=True):
        where = f"{topic}{path}"
        if where.endswith("detections.id"):
            assert ids.setdefault(ours, theirs) == theirs, where
        elif where == "markers.markers.text":
            assert ours.split()[1:] == theirs.split()[1:], where
        elif where.startswith("markers.markers.color") or where == "overlay.data":
            continue
        elif isinstance(ours, array.array):
            assert ours == theirs, where
        elif isinstance(ours, numbers.Real | np.ndarray):
            assert np.allclose(ours, theirs, rtol=1e-5, atol=1e-7, equal_nan=True), where
        else:
            assert ours == theirs, where


def assert_same_overlay(live, offline):
    """Away from the objects, whose tints and captions follow their ids."""
    ours, theirs = (np.frombuffer(heard["overlay"].data, np.uint8).reshape(240, 320, 3) for heard in (live, offline))
    elsewhere = np.ones((240, 320), bool)
    for detection in offline["objects_2d"].detections:
        x = int(detection.bbox.center.position.x - detection.bbox.size_x / 2)
        y = int(detection.bbox.center.position.y - detection.bbox.size_y / 2)
        elsewhere[max(y - 30, 0) : y + int(detection.bbox.size_y) + 20, max(x - 20, 0) : x + 130] = False
    assert elsewhere.mean() > 0.3 and np.array_equal(ours[elsewhere], theirs[elsewhere])


@pytest.mark.parametrize("composed", [False, True])
def test_every_topic_agrees(ros, replayed, composed):
    with running_graph(ros, composed=composed, **VALUES) as robot:
        robot.listen(*TOPICS)
        # The recording is older than these frames, so its first one makes every stage start afresh.
        robot.show(
            lambda stamp: moment(0, stamp), lambda: list(robot.said.values()) == ["running"] * len(NODES), period=0.2
        )
        robot.fresh(lambda stamp: moment(0, stamp), *replayed[START], period=0.2)
        last = max(robot.stamps) + 10**9
        robot.ros.spin(0.5)
        robot.publish(moment(0, last))
        robot.wait(lambda: robot.at("overlay", last))
        ids = {}
        for stamp, entries in RECORDING.items():
            robot.publish(entries)
            robot.wait(lambda stamp=stamp: all(robot.at(topic, stamp) for topic in replayed[stamp]))
            live = {topic: robot.at(topic, stamp) for topic in replayed[stamp]}
            for topic, offline in replayed[stamp].items():
                assert_same(topic, live[topic], offline, ids)
            assert_same_overlay(live, replayed[stamp])
            if not all(found.results[0].hypothesis.score for found in live["objects"].detections):
                finish_looking(robot)
        for stamp in RECORDING:
            assert {topic for topic in TOPICS if robot.at(topic, stamp)} == set(replayed[stamp])
    assert len(set(ids.values())) == len(ids) > 2


@pytest.fixture(scope="module")
def lone_listener(ros):
    """A graph, and a way to give it one frame and wait for all that the next frame of a topic reads of it.

    That is told by the hidden topics between the nodes, on which listening asks for nothing.
    """
    with running_graph(ros, **WITHOUT_WORDS) as robot:
        reached = {}
        for product in FED_BACK:
            robot.subscribe(
                details.DETAILS,
                f"{robot.namespace}/{details.details_topic(product)}",
                lambda message, product=product: reached.update({product: message.stamp}),
                5,
            )

        def step(topic, stamp, entries):
            own = {TOPICS[topic].product}
            awaited = FED_BACK & (own | sources_of(own, Setup(Parameters())))
            robot.publish(entries)
            robot.wait(lambda: all(reached.get(product) == stamp for product in awaited))

        robot.show(lambda stamp: moment(0, stamp), lambda: reached.keys() == FED_BACK, period=0.2)
        robot.show(
            lambda stamp: moment(0, stamp),
            lambda: all(robot.said[node] == "running" for node in NODES if node != "viewer"),
            period=0.2,
        )
        yield robot, step


@pytest.mark.parametrize("topic", SPOKEN)
def test_a_topic_agrees_when_it_is_the_only_one_with_a_subscriber(lone_listener, replayed_without_words, topic):
    robot, step = lone_listener
    robot.listen(topic)
    try:
        robot.ros.spin(4 * TICK)  # for the nodes to leave their idle rate
        robot.heard[topic].clear()  # the last case's frames may still have been on their way
        # Until it speaks, which for some takes a steady view or a cut. The recording is older, so all starts afresh.
        for number in itertools.islice(itertools.cycle(range(len(RECORDING))), 100):
            stamp = time.time_ns()
            step(topic, stamp, moment(number, stamp))
            if robot.ros.spin(0.05, lambda: robot.heard[topic]):
                break
        robot.ros.spin(2 * TICK)  # for what it reads but does not wait for to wake too
        robot.heard[topic].clear()
        ids = {}
        for stamp, entries in RECORDING.items():
            step(topic, stamp, entries)
            offline = replayed_without_words[stamp]
            if topic in offline:
                robot.wait(lambda stamp=stamp: robot.at(topic, stamp))
                assert_same(topic, robot.at(topic, stamp), offline[topic], ids)
            if topic == "overlay":
                assert_same_overlay({topic: robot.at(topic, stamp)}, offline)
        spoken_at = [stamp for stamp in RECORDING if topic in replayed_without_words[stamp]]
        assert [stamp for stamp in RECORDING if robot.at(topic, stamp)] == spoken_at != []
    finally:
        robot.stop_listening(topic)


@pytest.mark.parametrize("topic", ["overlay", "markers"])
def test_a_replay_draws_the_targets_grasp_whether_or_not_it_records_grasps(replayed_without_words, tmp_path, topic):
    alone = replay_with(WITHOUT_WORDS, tmp_path, [topic])
    assert all(alone[stamp][topic] == heard[topic] for stamp, heard in replayed_without_words.items())
    drawn = {marker.ns for heard in replayed_without_words.values() for marker in heard["markers"].markers}
    assert "grasp" in drawn


def test_the_recording_tries_what_it_is_meant_to(replayed):
    turning = list(replayed.values())[:CUT]
    assert [number for number, heard in enumerate(turning) if "shapes" in heard] == [0, 3, 5, 8]
    assert all(len(heard["objects"].detections) == 2 for heard in turning)  # neither the arm nor the can in the hand
    assert all(heard["target"].detections for heard in turning)
    assert all(found.results[0].hypothesis.score for found in turning[-1]["objects"].detections)
    assert "scene_change" in replayed[START + CUT * PERIOD]
