"""A node's inputs are joined by stamp, whatever the other nodes skip."""

import dataclasses

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from live import PATIENCE
from rclpy.duration import Duration

from cortex_vision_ros.camera.retina import Frame
from cortex_vision_ros.graph import FRAME, LATEST_GIST, SCAN_PATH, STEPS, WRITERS, Freshness, Read
from cortex_vision_ros.messages import details
from cortex_vision_ros.messages.topics import TOPICS, encode
from cortex_vision_ros.nodes.inbox import Inbox, MessageCounter
from cortex_vision_ros.nodes.joining import Delivery, Joiner
from cortex_vision_ros.nodes.subscriptions import ros_type
from cortex_vision_ros.percept import Percept
from cortex_vision_ros.stereo.depth import Depth

DEPTH = Read("depth_map")
OBJECTS = Read("segmentation", optional=True)
PERIOD = 10**8


def add(joiner, read, *frames, now=0.0):
    for frame in frames:
        joiner.add(read, Delivery(frame * PERIOD, frame, lambda frame=frame: frame, 1), now)


def test_each_step_reads_its_inputs_fields_from_earlier_steps():
    written = {"raw", "body", "hand_pose"}
    for step in STEPS:
        assert {read.product for read in step.reads} == {field.name for field in dataclasses.fields(step.inputs)}
        assert {read.product for read in step.reads if read.freshness is not Freshness.EARLIER} <= written
        written.add(step.writes)
    assert set(WRITERS) <= {field.name for field in dataclasses.fields(Percept)}


def test_a_frame_in_flight_outlasts_a_change_of_the_other_inputs():
    joiner = Joiner([FRAME, DEPTH], 0.0)
    add(joiner, FRAME, 1)
    joiner.change_to([FRAME, DEPTH, OBJECTS], 0.0)
    add(joiner, DEPTH, 1)
    assert joiner.take(1.0) is None
    assert joiner.take(2.0) == {"frame": 1, "depth_map": 1, "segmentation": None}


@given(st.sets(st.integers(0, 40)), st.sets(st.integers(0, 40)))
def test_the_newest_frame_that_both_have_is_taken_once(frames, depths):
    joiner = Joiner([FRAME, DEPTH], 0)
    add(joiner, FRAME, *sorted(frames))
    add(joiner, DEPTH, *sorted(depths))
    newest = max(frames & depths, default=None)
    assert joiner.take(0) == (None if newest is None else {"frame": newest, "depth_map": newest})
    assert joiner.take(100) is None


def test_skipped_frames_are_counted_even_if_they_never_came():
    joiner = Joiner([FRAME], 0)
    add(joiner, FRAME, 3)
    joiner.take(0)
    add(joiner, FRAME, 4, 9)
    assert joiner.take(0) == {"frame": 9} and joiner.skipped == 5


def test_an_optional_input_is_awaited_until_it_is_overdue_and_again_once_it_is_back():
    joiner = Joiner([FRAME, OBJECTS], 0)
    add(joiner, FRAME, 1)
    assert joiner.take(1.4) is None and joiner.missing(1.4) == []
    assert joiner.take(1.6) == {"frame": 1, "segmentation": None} and joiner.missing(1.6) == ["segmentation"]
    add(joiner, FRAME, 2, 3, now=2)
    add(joiner, OBJECTS, 2, now=2)
    assert joiner.take(2) == {"frame": 2, "segmentation": 2}


def test_the_latest_input_is_never_from_the_future_nor_too_old():
    joiner = Joiner([FRAME, DEPTH, LATEST_GIST, SCAN_PATH], 0)
    add(joiner, FRAME, 5, 6, 50, 60)
    add(joiner, DEPTH, 5)
    add(joiner, LATEST_GIST, 3)
    add(joiner, SCAN_PATH, 4, 5)
    assert joiner.take(0) is None
    add(joiner, LATEST_GIST, 6, 60)
    assert joiner.take(0) == {"frame": 5, "depth_map": 5, "gist": 3, "attention": 4}
    add(joiner, DEPTH, 50)
    assert joiner.take(0) == {"frame": 50, "depth_map": 50, "gist": None, "attention": None}


@pytest.mark.parametrize("still_at_work", [(), (91,)])
def test_after_time_jumps_back_a_frame_waits_for_the_latest_input_to_jump_too(still_at_work):
    joiner = Joiner([FRAME, LATEST_GIST], 0)
    add(joiner, FRAME, 90, 91)
    add(joiner, LATEST_GIST, 90)
    assert joiner.take(0) == {"frame": 90, "gist": 90}
    add(joiner, FRAME, 1)
    add(joiner, LATEST_GIST, *still_at_work)
    assert joiner.take(0) is None
    add(joiner, LATEST_GIST, 1)
    assert joiner.take(0) == {"frame": 1, "gist": 1}


def test_a_node_that_fell_behind_goes_straight_to_the_newest_whole_frame(ros):
    counter = MessageCounter()
    inbox = Inbox(ros.node, counter)
    kinds = {topic: TOPICS[topic].kind for topic in ("left/image_rect", "depth/image")}
    kinds |= {details.details_topic(product): details.DETAILS for product in ("frame", "depth_map")}
    publishers = {topic: ros.node.create_publisher(ros_type(kind), topic, 10) for topic, kind in kinds.items()}
    inbox.listen([FRAME, DEPTH])
    assert ros.spin(PATIENCE, lambda: all(publisher.get_subscription_count() for publisher in publishers.values()))
    for product, topic, frames in (("frame", "left/image_rect", 5), ("depth_map", "depth/image", 4)):
        for stamp in range(1, frames + 1):
            percept = Percept(Frame(stamp, np.zeros((2, 2), np.uint8)), depth_map=Depth(np.full((2, 2), stamp, "f")))
            publishers[topic].publish(encode(topic, percept))
            publishers[details.details_topic(product)].publish(details.encode_details(product, percept, stamp))
    assert all(publisher.wait_for_all_acked(Duration(seconds=PATIENCE)) for publisher in publishers.values())
    for _ in range(PATIENCE):  # as a node does
        counter.drain(ros.executor, 1, inbox.has_frame)
        if inbox.has_frame():
            break
    taken = inbox.take()
    inbox.listen([])
    for publisher in publishers.values():
        ros.node.destroy_publisher(publisher)
    assert taken.frame.stamp == 4 and (taken.depth_map.metres == 4).all()
