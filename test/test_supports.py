"""Supports, and the boxes and free space on them, from wherever the camera looks."""

import numpy as np
import pytest
from scenes import BOX, CAN, RIG, THINGS, camera_at

from cortex_vision_ros import Pipeline, Recogniser, StereoRig, segregate
from cortex_vision_ros.simulation import TABLE, WALL, Solid, head_pose, photograph

HEAD = head_pose()
FLOOR = Solid("box", (1, 0, -0.77), (10, 10, 0.04), (90, 100, 110))
BLACK = (15, 15, 15)


def look(solids, pose=HEAD, knows_pose=True, no_depth_on=None, rig=RIG):
    left, _, depth, labels = photograph(solids, rig, pose)
    if no_depth_on:
        depth[labels == 1 + solids.index(no_depth_on)] = np.nan
    pipeline = Pipeline(rig, Recogniser("cortical"))
    percept = [pipeline.process(left, depth=depth, pose=pose if knows_pose else None) for _ in range(6)][-1]
    return pipeline, percept


def nearest(percept, place):
    return min(percept.world, key=lambda thing: np.linalg.norm(thing.center - place))


def free_cells(grid):
    return grid.centres()[grid.cells == 0]


@pytest.mark.parametrize("knows_pose", [True, False])
@pytest.mark.slow
def test_from_straight_above_a_box_reaches_the_table(knows_pose):
    pose = camera_at(0.85, -0.05, 0.6, tilt=np.pi / 2)
    pipeline, percept = look([TABLE, CAN], pose, knows_pose)
    (thing,) = percept.world
    center = thing.center if knows_pose else (pose @ [*thing.center, 1])[:3]
    assert np.allclose(center, CAN.center, atol=0.006) and np.allclose(thing.size, CAN.size, atol=0.008)
    assert thing.rests_on is percept.supports[0] and len(free_cells(pipeline.free_space())) > 500


def test_a_box_does_not_reach_down_through_space_that_is_seen_empty():
    held = Solid("ball", (0.55, 0, 0.16), (0.07,) * 3, (40, 40, 210))
    (thing,) = look([TABLE, WALL, held])[1].world
    assert thing.center[2] - thing.size[2] / 2 > 0.11 and thing.rests_on is None


def test_a_can_seen_from_its_own_height_is_as_deep_as_it_is_wide():
    (thing,) = look([TABLE, WALL, CAN], camera_at(0.3, 0, 0.1, tilt=0))[1].world
    assert np.allclose(thing.size, CAN.size, atol=0.012)


@pytest.mark.parametrize(("kind", "size"), [("cylinder", (0.07, 0.07, 0.2)), ("ball", (0.1,) * 3)])
@pytest.mark.slow
def test_a_thing_with_no_depth_is_placed_by_its_foot(kind, size):
    dark = Solid(kind, (0.55, -0.08, size[2] / 2), size, BLACK)
    pipeline, percept = look([TABLE, WALL, dark], no_depth_on=dark)
    (thing,) = percept.world
    assert np.allclose(thing.center, dark.center, atol=0.012) and np.allclose(thing.size, size, atol=0.02)
    assert np.linalg.norm(free_cells(pipeline.free_space()) - (0.55, -0.08, 0), axis=1).min() > 0.035


def test_a_thing_with_no_depth_and_no_foot_in_sight_is_no_empty_table():
    dark = Solid("cylinder", (0.6, 0, 0.1), (0.08, 0.08, 0.2), BLACK)
    _, percept = look([TABLE, dark], camera_at(0.6, 0, 0.6, tilt=np.pi / 2), no_depth_on=dark)
    assert "has no depth" in percept.blind


@pytest.mark.slow
def test_each_thing_rests_on_its_own_support_and_free_space_is_on_the_one_named():
    small = Solid("box", (0.55, 0, -0.02), (0.4, 0.45, 0.04), TABLE.colour)
    lower = Solid("box", (0.55, 0, 0.02), (0.08, 0.2, 0.04), (30, 200, 220))
    upper = Solid("cylinder", (0.55, 0.05, 0.085), (0.05, 0.05, 0.09), (200, 80, 30))
    pipeline, percept = look([small, FLOOR, lower, upper], rig=StereoRig.pinhole(640, 480, 520, 0.06))
    by_height = {round(support.center[2] * 25): support for support in percept.supports}
    assert sorted(by_height) == [-19, 0, 1] and percept.supports[0] is by_height[0]
    assert nearest(percept, lower.center).rests_on is by_height[0]
    assert nearest(percept, upper.center).rests_on.track_id == nearest(percept, lower.center).track_id
    on_the_table = free_cells(pipeline.free_space())
    assert len(on_the_table) > 300 and (np.abs(on_the_table - (0.55, 0, 0)) < (0.21, 0.235, 0.005)).all()
    assert np.allclose(free_cells(pipeline.free_space(by_height[-19].support_id))[:, 2], -0.75, atol=0.02)
    with pytest.raises(ValueError, match="support is 99"):
        pipeline.free_space(99)


@pytest.mark.slow
def test_no_cell_is_free_under_a_board_with_no_depth_or_where_a_cable_lies():
    board = Solid("box", (0.6, 0, 0.15), (0.12, 1.5, 0.02), BLACK, grain=0)
    cells = free_cells(look([TABLE, WALL, board], no_depth_on=board)[0].free_space())
    assert len(cells) > 300 and not (np.abs(cells[:, 0] - 0.6) < 0.05).any()
    cable = Solid("cylinder", (0.6, 0, 0.005), (0.01, 0.01, 1.4), BLACK, (np.pi / 2, 0, 0))
    cells = free_cells(look([TABLE, WALL, cable])[0].free_space())
    assert len(cells) > 300 and not (np.abs(cells[:, 0] - 0.6) < 0.004).any()
    assert not (np.abs(cells[:, 0] - 0.595) < 0.001).any()


@pytest.mark.parametrize("quarter_turns", [1, 2, 3])
@pytest.mark.slow
def test_with_no_pose_the_support_is_found_however_the_camera_is_turned(quarter_turns):
    pose = head_pose(0.35, 0.3)
    angle = quarter_turns * np.pi / 2
    pose[:3, :2] = pose[:3, :2] @ [[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]]
    left, _, depth, _ = photograph([TABLE, WALL, *THINGS], RIG, pose)
    assert segregate(left, depth, RIG).support.axes[:, 2] @ pose[2, :3] > 0.999


@pytest.mark.parametrize(("degrees", "has_grasps"), [(12, True), (30, True), (70, None)])
@pytest.mark.slow
def test_a_support_that_leans_draws_a_warning_and_keeps_its_grasps(degrees, has_grasps):
    left, _, depth, _ = photograph([TABLE, WALL, BOX], RIG, HEAD)
    pipeline = Pipeline(RIG, Recogniser("cortical"))
    told = head_pose(tilt=0.6 + np.radians(degrees))
    percept = [pipeline.process(left, depth=depth, pose=told) for _ in range(6)][-1]
    assert f"leans by {degrees} degrees" in percept.warning and not percept.blind
    assert not has_grasps or pipeline.grasps(percept.world[0].track_id)


def test_a_box_does_not_reach_down_through_a_stand_that_is_too_small_to_be_a_support():
    rail = Solid("box", (0.6, 0, 0.09), (0.07, 2.0, 0.18), (90, 90, 90))
    carton = Solid("box", (0.6, 0, 0.215), (0.06, 0.1, 0.07), (40, 40, 210))
    thing = nearest(look([TABLE, WALL, rail, carton])[1], carton.center)
    assert thing.center[2] - thing.size[2] / 2 == pytest.approx(0.18, abs=0.02)
