"""The map, held against the simulated solids themselves."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scenes import BALL, BOX, CAN, RIG, THINGS, camera_at, depth_inside, table

from cortex_vision_ros import Pipeline, Recogniser
from cortex_vision_ros.camera.retina import Frame
from cortex_vision_ros.messages.topics import TOPICS, encode
from cortex_vision_ros.messages.types import deserialise
from cortex_vision_ros.motion.body import Body
from cortex_vision_ros.simulation import TABLE, WALL, Solid, head_pose, photograph
from cortex_vision_ros.stereo.depth import Depth
from cortex_vision_ros.world.depth_view import DepthView
from cortex_vision_ros.world.occupancy import FREE, MAX_KEY_FRAMES, NOT_SEEN, OCCUPIED, KeyFrame, OccupancyMap

HEAD = head_pose()
SIDE = camera_at(0.65, -0.65, 0.45, tilt=0.6, pan=np.pi / 2)
BEHIND_THE_CAN = (0.93, -0.055, 0.04)


def cortex(**parameters):
    return Pipeline(RIG, Recogniser("cortical"), parameters=parameters)


@cache
def picture(things, pose):
    return photograph([TABLE, WALL, *things], RIG, np.reshape(pose, (4, 4)))


def show(pipeline, things=THINGS, pose=HEAD, frames=8, no_depth_on=None, **options):
    left, _, depth, labels = picture(things, tuple(pose.ravel()))
    if no_depth_on:
        depth = np.where(labels == 3 + things.index(no_depth_on), np.float32("nan"), depth)
    return [pipeline.process(left, depth=depth, pose=pose, **options) for _ in range(frames)][-1]


def at(pipeline, *points):
    return pipeline.occupancy(points).tolist()


def test_a_place_is_empty_occupied_or_not_seen():
    pipeline = cortex()
    assert at(pipeline, (0.5, 0, 0.1)) == [NOT_SEEN]
    show(pipeline, frames=1)
    assert at(pipeline, (0.5, 0, 0.1), (0.45, 0.02, 0.02)) == [FREE] * 2
    assert at(pipeline, (0.45, 0.02, 0), (0.85, -0.05, 0.14)) == [OCCUPIED] * 2
    assert at(pipeline, CAN.center, BEHIND_THE_CAN, (0.5, 0, -0.1), (-1, 0, 0), (np.nan, 0, 0)) == [NOT_SEEN] * 5


@pytest.mark.parametrize("points", [[1, 2, 3], "here", [[1, 2]]])
def test_other_points_than_n_by_3_are_refused(points):
    with pytest.raises(ValueError, match="Nx3"):
        cortex().occupancy(points)


def test_views_add_up_and_old_emptiness_expires():
    pipeline = cortex(empty_for=2.0)
    show(pipeline, pose=SIDE)
    show(pipeline)
    assert at(pipeline, BEHIND_THE_CAN) == [FREE]
    show(pipeline, frames=1, stamp=5)
    assert at(pipeline, BEHIND_THE_CAN, (0.5, 0, 0.1)) == [NOT_SEEN, FREE]


@pytest.mark.slow
@pytest.mark.parametrize("has_depth", [True, False])
@pytest.mark.parametrize("first_pose", [HEAD, SIDE])
def test_what_is_put_down_is_not_empty_for_having_been_so(first_pose, has_depth):
    pipeline = cortex()
    show(pipeline, (BOX,), first_pose)
    assert at(pipeline, CAN.center, BEHIND_THE_CAN) == [FREE] * 2
    show(pipeline, (BOX, CAN), frames=1, no_depth_on=None if has_depth else CAN)
    assert at(pipeline, CAN.center, BEHIND_THE_CAN) == [NOT_SEEN] * 2


@pytest.mark.slow
def test_what_is_hidden_stays_and_what_is_taken_goes_for_good():
    screen = Solid("box", (0.42, -0.09, 0.09), (0.02, 0.16, 0.18), (200, 200, 60))
    top_of_the_ball = (0.55, -0.12, 0.08)
    pipeline = cortex()
    show(pipeline)
    show(pipeline, (*THINGS, screen), frames=40)
    assert at(pipeline, top_of_the_ball) == [OCCUPIED]
    show(pipeline, (BOX, CAN))
    assert at(pipeline, top_of_the_ball) == [FREE]
    show(pipeline, (BOX, CAN, screen), frames=40)
    assert at(pipeline, top_of_the_ball) == [NOT_SEEN]


def test_a_hole_clears_nothing_but_too_far_clears_its_ray():
    left, _, depth, _ = table(())
    on_the_axis = (HEAD @ (0, 0, 0.5, 1))[:3]
    for value, side, expected in ((np.nan, 20, NOT_SEEN), (np.inf, 20, FREE), (np.nan, 1, FREE)):
        holed = depth.copy()
        holed[120 - side : 120 + side, 160 - side : 160 + side] = value
        pipeline = cortex()
        percept = pipeline.process(left, depth=holed, pose=HEAD)
        assert at(pipeline, on_the_axis) == [expected] and np.isnan(percept.depth[120, 160])


@pytest.mark.slow
@settings(max_examples=8)
@given(st.floats(-0.3, 0.3), st.floats(0.3, 0.6), st.booleans())
def test_nothing_solid_is_ever_empty(y, height, is_stereo):
    pipeline = cortex()
    for pose in (SIDE, camera_at(0, y, height, tilt=np.arctan2(height, 0.65), pan=-y)):
        left, right, depth, _ = photograph([TABLE, WALL, *THINGS], RIG, pose)
        pipeline.process(left, right, pose=pose, depth=None if is_stereo else depth)
    points = np.random.default_rng(0).uniform((0.4, -0.3, -0.03), (1, 0.3, 0.2), (50_000, 3))
    inside = np.max([depth_inside(solid, points) for solid in (TABLE, *THINGS)], axis=0)
    states = pipeline.occupancy(points)
    assert np.mean(states[inside > 0.008] == FREE) < (0.005 if is_stereo else 1e-9)
    assert np.mean(states[inside < -0.02] == FREE) > 0.7


def test_the_map_is_bounded_on_a_long_drive_and_keeps_what_is_near():
    left, _, depth, _ = table(())
    view = DepthView.of(left, Depth(depth), RIG, None, 1.5)
    space = OccupancyMap()
    for step in range(300):
        space = space.with_frame(KeyFrame(view, camera_at(0, 0.15 * step, 0.45, tilt=0.6), step / 3))
    assert len(space.key_frames) == MAX_KEY_FRAMES
    behind = np.column_stack([np.full(40, 0.7), 0.15 * 299 - 0.1 * np.arange(40), np.zeros(40)])
    assert (space.occupancy(behind) == OCCUPIED).all()


@pytest.mark.parametrize("corrected", [camera_at(0, 0.08, 0.45, tilt=0.6), head_pose(pan=0.3)])
def test_the_map_and_the_things_follow_a_jump_of_the_pose(corrected):
    pipeline = cortex()
    show(pipeline, pose=SIDE)
    before = show(pipeline)
    left, _, depth, _ = table()
    after = pipeline.process(left, depth=depth, pose=corrected)
    jump = corrected @ np.linalg.inv(HEAD)
    assert [thing.track_id for thing in after.world] == [thing.track_id for thing in before.world]
    for then, now in zip(before.world, after.world, strict=True):
        assert np.allclose((jump @ [*then.center, 1])[:3], now.center, atol=0.004) and not now.speed
    assert at(pipeline, (jump @ [*BEHIND_THE_CAN, 1])[:3]) == [FREE]


def test_a_sudden_move_over_a_blank_table_is_no_jump():
    pipeline = cortex()
    show(pipeline)
    depth = table((), 3.0)[2]
    blank = np.random.default_rng(0).integers(126, 130, (3, *depth.shape, 3), np.uint8)
    for frame, y in enumerate((0, 0, 0.1)):
        pose = camera_at(0, y, 0.45, tilt=0.6, pan=3.0)
        depth = photograph([replace(TABLE, size=(20, 20, 0.04))], RIG, pose)[2]
        percept = pipeline.process(blank[frame], depth=depth, pose=pose)
    assert min(np.linalg.norm(thing.center - BALL.center) for thing in percept.world) < 0.01


@pytest.mark.slow
def test_old_emptiness_is_not_trusted_near_what_moves():
    pipeline = cortex()
    ball = replace(BALL, center=(0.75, -0.2, 0.04))
    show(pipeline, (CAN, ball), SIDE)
    show(pipeline, (CAN, ball))
    assert at(pipeline, BEHIND_THE_CAN) == [FREE]
    for step in range(1, 5):
        show(pipeline, (CAN, replace(ball, center=(0.75, -0.2 - 0.006 * step, 0.04))), frames=1)
    assert at(pipeline, BEHIND_THE_CAN) == [NOT_SEEN]


def test_the_published_cloud_has_what_is_out_of_view_in_the_fixed_frame():
    pipeline = cortex()
    show(pipeline, body=Body(fixed_frame="odom"))
    left, _, depth, _ = table((), 1.5)
    body = Body(head_pose(pan=1.5), fixed_frame="odom")
    percept = pipeline.perceive(Frame(10**9, left, None, depth, RIG), body, ["map_cloud"])
    cloud = deserialise(TOPICS["map/occupied"].kind, encode("map/occupied", percept))
    points = np.frombuffer(cloud.data, np.float32).reshape(-1, 4)[:, :3]
    inside = np.array([depth_inside(solid, points) for solid in (TABLE, WALL, *THINGS)])
    assert cloud.header.frame_id == "odom" and np.abs(inside).min(axis=0).max() < 0.01
    assert ((np.abs(inside[2:]) < 0.002).sum(axis=1) > 50).all()


@pytest.mark.parametrize("noise", [0.002, 0.008])
def test_the_deviation_of_a_cameras_own_depth_covers_its_error(noise):
    left, _, depth, _ = table(())
    errors = (noise * depth**2 * np.random.default_rng(0).standard_normal(depth.shape)).astype(np.float32)
    deviation = cortex().process(left, depth=depth + errors).depth_deviation
    assert deviation.dtype == np.float32 and 0.8 < np.median(deviation / (noise * depth**2)) < 3


def test_the_deviation_of_stereo_depth_covers_its_error():
    left, right, depth, _ = table()
    percept = cortex().process(left, right)
    is_known = np.isfinite(percept.depth)
    assert (np.isfinite(percept.depth_deviation) == is_known).all()
    misses = (np.abs(percept.depth - depth) / percept.depth_deviation)[is_known]
    assert np.mean(misses < 2) > 0.9 and np.median(misses) > 0.15
