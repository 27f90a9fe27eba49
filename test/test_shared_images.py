"""Images pass between nodes as memory files on one machine, and on their topics between two."""

import dataclasses
import os

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from live import PATIENCE

from cortex_vision_ros.camera.retina import Frame
from cortex_vision_ros.graph import FRAME
from cortex_vision_ros.messages import details
from cortex_vision_ros.messages.shared_images import KEPT_FRAMES, ImageSharer, open_shared
from cortex_vision_ros.messages.topics import TOPICS, encode
from cortex_vision_ros.messages.types import message_bytes
from cortex_vision_ros.nodes.inbox import Inbox, MessageCounter
from cortex_vision_ros.nodes.subscriptions import ros_type
from cortex_vision_ros.percept import Percept


@given(arrays(st.sampled_from(["u1", "u2", "f4", "?"]), array_shapes(min_dims=2, max_dims=3)))
def test_an_image_comes_through_bit_for_bit(image):
    sharer = ImageSharer()
    message = sharer.share("left", image[::-1])
    assert open_shared(message).read(message.shape.tolist(), image.dtype).tobytes() == image[::-1].tobytes()


def test_an_old_frame_is_gone_and_never_a_newer_one_unless_a_reader_holds_it():
    sharer = ImageSharer()
    first, second = (sharer.share("left", np.full((2, 2), value, np.uint8)) for value in (1, 2))
    held = open_shared(second)
    for _ in range(2 * KEPT_FRAMES):
        sharer.share("left", np.zeros((2, 2), np.uint8))
    assert open_shared(first) is None
    assert (held.read([2, 2], np.dtype("u1")) == 2).all()


def test_a_writer_keeps_only_so_many_files():
    before = len(os.listdir("/proc/self/fd"))  # noqa: PTH208
    sharer = ImageSharer()
    for _ in range(5 * KEPT_FRAMES):
        sharer.share("left", np.zeros((2, 2), np.uint8))
    assert len(os.listdir("/proc/self/fd")) <= before + KEPT_FRAMES  # noqa: PTH208


def test_a_message_opens_nothing_but_a_shared_image(tmp_path):
    message = ImageSharer().share("left", np.zeros((2, 2), np.uint8))
    with (tmp_path / "other").open("wb") as other:
        assert open_shared(dataclasses.replace(message, descriptor=other.fileno())) is None


@pytest.mark.parametrize("is_elsewhere", [False, True])
def test_a_reader_takes_the_image_topic_only_from_another_machine(ros, is_elsewhere):
    counter = MessageCounter()
    inbox = Inbox(ros.node, counter)
    image = np.arange(6, dtype=np.uint8).reshape(2, 3)
    sharer = ImageSharer()
    kinds = dict.fromkeys((details.shared_topic("frame"), details.details_topic("frame")), details.DETAILS)
    kinds["left/image_rect"] = TOPICS["left/image_rect"].kind
    shared, plain, pictures = (ros.node.create_publisher(ros_type(kind), topic, 10) for topic, kind in kinds.items())
    taken = []

    def send_and_take():
        percept = Percept(Frame(len(taken) + 1, image))
        message = details.decode_details("frame", details.encode_details("frame", percept, len(taken), sharer))
        shared.publish(message_bytes(dataclasses.replace(message, machine="another") if is_elsewhere else message))
        plain.publish(details.encode_details("frame", percept, len(taken)))
        pictures.publish(encode("left/image_rect", percept))
        inbox.listen([FRAME])
        taken.append(inbox.take())
        return taken[-1] and (shared.get_subscription_count(), pictures.get_subscription_count()) == expected

    expected = (0, 1) if is_elsewhere else (1, 0)
    assert ros.spin(PATIENCE, send_and_take)
    inbox.listen([])
    for publisher in (shared, plain, pictures):
        ros.node.destroy_publisher(publisher)
    assert np.array_equal(taken[-1].frame.left, image)
