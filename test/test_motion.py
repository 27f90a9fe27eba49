"""The camera's path, and what is carried along it."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from recordings import FRAME_ID
from robots import mask_entry, transforms
from scenes import BALL, RIG, in_camera, nearest, table

from cortex_vision_ros import Pipeline, Recogniser
from cortex_vision_ros.camera.retina import Frame
from cortex_vision_ros.messages.robot import Robot
from cortex_vision_ros.messages.types import deserialise
from cortex_vision_ros.motion.egomotion import Motion
from cortex_vision_ros.segregation.stage import SegregatorSettings
from cortex_vision_ros.simulation import head_pose

IMAGE = np.zeros((4, 4), np.uint8)
MILLISECOND = 10**6


def cortex():
    return Pipeline(RIG, Recogniser("cortical"))


@given(st.lists(st.floats(-20, 20), min_size=2, max_size=30), st.integers(0, 10))
def test_steps_add_up_from_any_moment(shifts, tenths):
    path = first = Motion.starting_at(0, IMAGE)
    for number, shift in enumerate(shifts, 1):
        homography = np.eye(3) + shift * np.eye(3, k=2)
        path = path.followed_by(Motion.starting_at(10 * number, IMAGE), homography, np.eye(4) + shift * np.eye(4, k=3))
    assert path.since(first).to_last[0, 3] == pytest.approx(sum(shifts), abs=1e-9)
    assert path.since_stamp(tenths).warp_point(0, 0) == pytest.approx(
        (sum(shifts) - shifts[0] * tenths / 10, 0), abs=1e-9
    )
    lost = path.followed_by(Motion.starting_at(1000, IMAGE), None, None)
    assert lost.since(first).homography is None and lost.homography_between(0, path.stamp) is not None


def test_between_its_own_frames_a_shape_moves_with_the_camera():
    pipeline = cortex()
    for frame in range(3):
        percept = pipeline.process(*table(pan=0.02 * frame)[:2], frame / 30)
    truth = RIG.pixel_of(in_camera(BALL.center, 0.04))[:2]
    assert percept.gist.stamp == 0 and min(np.linalg.norm(shape.center - truth) for shape in percept.gist.shapes) > 8
    assert min(np.linalg.norm(shape.center - truth) for shape in percept.shapes) < 2


def test_a_thing_seen_after_a_gap_longer_than_memory_has_a_new_id():
    pipeline = cortex()
    seen = [nearest(pipeline.process(*table()[:2], stamp).objects, BALL).track_id for stamp in (0, 1.5, 4)]
    assert seen[0] == seen[1] != seen[2]


@pytest.mark.parametrize("pose", [np.full((4, 4), np.nan), np.zeros((4, 4)), np.eye(3)])
def test_a_pose_that_is_none_is_refused(pose):
    with pytest.raises(ValueError, match="pose is"):
        cortex().process(*table()[:2], pose=pose)


def told(*entries):
    robot = Robot()
    for topic, kind, _, data in entries:
        robot.add(topic, deserialise(kind, data))
    return robot


def test_a_frame_between_two_masks_takes_both_and_one_after_them_takes_none():
    masks = [np.arange(16).reshape(4, 4) == pixel for pixel in (0, 1)]
    robot = told(mask_entry(100 * MILLISECOND, masks[0]), mask_entry(200 * MILLISECOND, masks[1]))
    settings = SegregatorSettings(mask_topic="/mask")
    bodies = [robot.body(Frame(moment * MILLISECOND, IMAGE), settings) for moment in (100, 133, 233)]
    assert np.array_equal(bodies[0].mask, masks[0]) and np.array_equal(bodies[1].mask, masks[0] | masks[1])
    assert "no mask" in bodies[2].fault


def test_images_in_a_frame_that_is_not_optical_give_no_objects():
    robot = told(transforms(0, {"camera_link": np.eye(4), FRAME_ID: head_pose(), "eye": head_pose()}, "/tf_static"))
    settings = SegregatorSettings(fixed_frame="odom")
    faults = [robot.body(Frame(0, IMAGE, frame_id=name), settings).fault for name in ("camera_link", FRAME_ID, "eye")]
    assert "not optical" in faults[0] and faults[1:] == ["", ""]
