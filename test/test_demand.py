"""A stage works while its output, or anything that it goes into, is wanted. The world is wanted unless turned off."""

from collections import defaultdict

import pytest
from live import running_graph
from recordings import table_exposure
from scenes import RIG, table

from cortex_vision_ros import Pipeline, Recogniser
from cortex_vision_ros.gist.scene import Context
from cortex_vision_ros.graph import Setup, sources_of
from cortex_vision_ros.messages.details import DETAILS, details_topic
from cortex_vision_ros.messages.topics import encode
from cortex_vision_ros.nodes.stage_node import TICK
from cortex_vision_ros.parameters.nodes import NODES
from cortex_vision_ros.parameters.schema import Parameters
from cortex_vision_ros.teaching.gallery import Gallery
from cortex_vision_ros.teaching.views import ObjectView

IDLE = "idle: nobody subscribes"
NO_WORDS = {"vocabulary": False}


def wait_until_only(robot, *working):
    expected = {node: "running" if node in working else IDLE for node in NODES}
    robot.show(table_exposure, lambda: dict(robot.said) == expected, period=0.2)


def test_what_is_read_of_an_earlier_frame_is_a_source_too():
    setup = Setup(Parameters())
    assert sources_of(["depth_map"], setup) == {"frame"}
    assert sources_of(["gist"], setup) == {"frame"}
    assert sources_of(["detections"], setup) >= {"attention", "saliency_maps", "gist", "world_model"}
    assert "world_model" not in sources_of(["attention"], Setup(Parameters().changed({"world": {"remember": False}})))


def test_the_world_is_kept_with_no_subscriber_until_it_is_turned_off(ros):
    with running_graph(ros, categorisation=NO_WORDS) as robot:
        wait_until_only(robot, *set(NODES) - {"viewer"})
        robot.show(table_exposure, lambda: robot.values["world"].get("objects") == "3", period=0.2)
        assert robot.set("world", remember=False).successful
        wait_until_only(robot)


def test_a_world_that_nobody_asks_for_takes_few_frames_while_depth_takes_all(ros):
    start = 10**9
    reached = defaultdict(list)

    def show_a_second(topic):
        """Ten frames, each when the topic has answered the last."""
        nonlocal start
        robot.listen(topic)
        robot.fresh(table_exposure, topic, "depth/image", period=0.2)
        robot.ros.spin(4 * TICK)
        start += 10**9
        for stamp in range(start, start + 10**9, 10**8):
            robot.publish(table_exposure(stamp))
            robot.wait(lambda stamp=stamp: robot.at(topic, stamp))
        robot.wait(lambda: any(start + 10**9 // 2 <= stamp < start + 10**9 for stamp in reached["world"]))
        robot.ros.spin(4 * TICK)
        return [stamp for stamp in reached["world"] if start <= stamp < start + 10**9]

    with running_graph(ros, categorisation=NO_WORDS, world={"idle_rate": 2.0}) as robot:
        hidden = f"{robot.namespace}/{details_topic('held_box')}"  # listening there asks for nothing
        robot.subscribe(DETAILS, hidden, lambda message: reached["world"].append(message.stamp), 20)
        robot.show(table_exposure, lambda: reached["world"], period=0.2)
        assert len(show_a_second("depth/image")) <= 2
        assert len(show_a_second("free_space")) == 10


@pytest.mark.parametrize("composed", [False, True])
def test_stages_that_read_each_other_wake_together_and_rest_again(ros, tmp_path, composed):
    """With a taught scene and `local_evidence`, gist, segregation, categorisation and attention form loops."""
    gallery = Gallery(tmp_path / "gallery.db")
    gallery.teach("bench", [ObjectView.checked(table()[0])], "scene", Context(1.2, ("ball",)))
    values = {
        "**": {"gallery": str(gallery.path)},
        "gist": {"local_evidence": True},
        "categorisation": NO_WORDS,
        "world": {"remember": False},
    }
    looped = ("retina", "disparity", "gist", "segregation", "categorisation", "attention")
    with running_graph(ros, composed=composed, **values) as robot:
        wait_until_only(robot)
        for topic, working in [("depth/image", ("retina", "disparity")), ("labels", looped), ("scene", looped)]:
            robot.listen(topic)
            robot.fresh(table_exposure, topic, period=0.2)
            wait_until_only(robot, *working)
            robot.stop_listening(topic)
            wait_until_only(robot)


def test_a_world_that_is_turned_off_is_silent_and_not_empty():
    left, _, depth, _ = table()
    pipeline = Pipeline(RIG, Recogniser("cortical"), parameters={"remember": False})
    percept = [pipeline.process(left, depth=depth) for _ in range(5)][-1]
    assert len(percept.objects) == 3
    assert percept.world == [] and encode("world", percept) is None
    assert not any(pipeline.grasps(thing.track_id) for thing in percept.objects)
