"""Grasps from the map, their order, and the reasons for none."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scenes import camera_at
from test_grasps import BRICK, assert_sound, filled, plan
from work_cell import BLUE, GREEN, HEAD, RED, RIG, YELLOW, Cell, standing

from cortex_vision_ros import Pipeline, StereoRig
from cortex_vision_ros.base.geometry import Box, turn_about_z
from cortex_vision_ros.grasping.grasps import Cone
from cortex_vision_ros.grasping.stacking import share_over
from cortex_vision_ros.simulation import TABLE, Solid, head_pose, photograph

CUBE = standing("box", 0.55, 0.08, (0.05, 0.05, 0.05), RED)
CAN = standing("cylinder", 0.6, -0.1, (0.05, 0.05, 0.1), BLUE)
LYING = (0, np.pi / 2, 0)


def test_the_reason_has_the_figure():
    (wide,) = plan([Solid("box", (0.6, 0, 0.05), (0.12, 0.13, 0.1), RED)]).refusals
    assert (wide.code, wide.sentence) == ("too_wide", "it is 120 mm wide, and the fingers span 79 mm")
    (hemmed,) = plan([BRICK], [replace(BRICK, center=(0.6, side * 0.045, 0.03)) for side in (-1, 1)]).refusals
    assert hemmed.code == "no_room" and "17 mm" in hemmed.sentence


def test_a_flat_thing_is_taken_with_the_fingertips_at_the_table():
    strip = Solid("box", (0.6, 0, 0.004), (0.12, 0.025, 0.008), RED)
    best = plan([strip]).grasps[0]
    assert np.abs(best.pose[:2, 3] - (0.6, 0)).max() < 0.01 and best.opening > 0.035
    assert 0.001 < best.pose[2, 3] < 0.003 and abs(best.pose[1, 0]) > 0.95


def test_a_cone_limits_the_approach():
    axis = np.array([1, 0.2, -0.8])
    grasps = plan([BRICK], cone=Cone(axis, 0.05)).grasps
    assert grasps and all(grasp.pose[:3, 2] @ axis / np.linalg.norm(axis) > 0.998 for grasp in grasps)
    assert not plan([BRICK], cone=Cone((0, 0, 1), 0.5)).grasps
    for axis, angle in (((0, 0, 0), 1), ((0, 0, 1), 0), ((0, np.nan, 1), 1)):
        with pytest.raises(ValueError, match="cone"):
            Cone(axis, angle)


@given(st.floats(0, 6.3), st.floats(-0.02, 0.02))
def test_a_ball_lies_in_a_ring_but_not_in_the_crook_of_an_arc(turn, shift):
    angles = np.linspace(0, 2 * np.pi, 200)
    ring = np.column_stack([0.07 * np.cos(angles), 0.07 * np.sin(angles), np.full(200, 0.05)]) @ turn_about_z(turn)
    ball = np.random.default_rng(0).uniform(-0.01, 0.01, (100, 3)) + np.array([shift, 0, 0.02])
    box = Box(np.zeros(3), np.ones(3), np.eye(3))
    assert share_over(ball, ring, box) == 1
    assert share_over(ball, ring[:125], box) == share_over(ring, ball, box) == 0


@pytest.mark.slow
def test_what_bears_another_waits_for_it():
    slab = standing("box", 0.55, 0, (0.06, 0.2, 0.04), YELLOW)
    can = standing("cylinder", 0.55, 0.05, (0.05, 0.05, 0.09), BLUE, z=0.04)
    cell = Cell()
    cell.look([slab, can])
    assert {grasp.track_id for grasp in cell.pipeline.grasps()} == {cell.track(can)}
    code, sentence = cell.pipeline.why_no_grasp(cell.track(slab))
    assert code == "under_another" and f"object {cell.track(can)}" in sentence
    cell.look([slab], frames=10)
    assert cell.pipeline.why_no_grasp(cell.track(slab)) is None
    assert cell.pipeline.why_no_grasp(999).code == "unknown_track" and cell.pipeline.grasps(999) == []


@pytest.mark.slow
def test_a_wrist_camera_keeps_its_grasps_as_it_closes_in_but_not_if_it_starts_there():
    near = camera_at(0.55, 0.08, 0.22, np.pi / 2)
    cell = Cell()
    for height in (0.6, 0.45, 0.33):
        cell.look([CUBE, CAN], camera_at(0.55, 0, height, np.pi / 2), 5)
    percept = cell.look([CUBE, CAN], near, 5)
    assert cell.track(CAN) not in [thing.track_id for thing in percept.objects if thing.is_in_view]
    for solid, other in ((CUBE, CAN), (CAN, CUBE)):
        assert_sound(cell.pipeline.grasps(cell.track(solid))[0], [solid], [other])

    newcomer = Cell()
    newcomer.look([CUBE], near)
    assert newcomer.pipeline.why_no_grasp(newcomer.track(CUBE)).code == "not_seen"


@pytest.mark.slow
def test_grasps_out_of_view_last_only_as_long_as_the_map_is_trusted():
    cell = Cell(empty_for=1.0)
    cell.look([CUBE])
    away = head_pose(0.5, 0.7, -1.0)
    cell.look([CUBE], away, 3)
    assert cell.pipeline.grasps(cell.track(CUBE))
    cell.look([CUBE], away, 10)
    assert cell.pipeline.why_no_grasp(cell.track(CUBE)).code == "not_seen"


@pytest.mark.slow
@pytest.mark.parametrize(("colour", "wanted"), [("red", CUBE), ("blue", CAN)])
def test_the_targets_grasps_lead(colour, wanted):
    cell = Cell(look_for=colour)
    percept = cell.look([CUBE, CAN])
    assert {grasp.track_id for grasp in cell.pipeline.grasps()} == {cell.track(wanted)}
    for frame in range(1, 3):
        later = replace(percept.frame, stamp=percept.frame.stamp + frame * 10**8)
        published = cell.pipeline.perceive(later, percept.body, ["grasp_plan"]).grasps
        assert published[0].track_id == cell.track(wanted)
    assert len({grasp.track_id for grasp in published}) == 2


@pytest.mark.slow
def test_what_an_arm_ends_in_is_left_alone_with_all_that_is_near_it():
    fist = standing("box", 0.55, 0, (0.09, 0.06, 0.05), (50, 70, 110))
    arm = Solid("cylinder", (0.97, 0, 0.036), (0.07, 0.07, 0.75), (200, 200, 200), LYING)
    near = standing("box", 0.5, 0.11, (0.04, 0.04, 0.05), RED)
    far = standing("box", 0.55, -0.27, (0.04, 0.04, 0.05), GREEN)
    cell = Cell()
    cell.look([fist, near, far])
    assert all(cell.pipeline.grasps(cell.track(solid)) for solid in (fist, near, far))
    cell.look([fist, near, far, arm], frames=10)
    assert cell.pipeline.why_no_grasp(cell.known(fist, 0.05).track_id).code == "person"
    assert cell.pipeline.why_no_grasp(cell.track(near)).code == "near_person"
    assert cell.pipeline.grasps(cell.track(far))
    cell.look([fist, near, far, arm], head_pose(0.5, 0.7, -1.1), 2)
    assert cell.pipeline.why_no_grasp(cell.known(fist, 0.05).track_id).code == "person"


@pytest.mark.slow
def test_a_still_stereo_camera_finds_the_way_into_a_painted_shelf():
    boards = [((0.725, 0, z), (0.35, 0.9, 0.02)) for z in (-0.01, 0.23)] + [((0.91, 0, 0.2), (0.02, 2.0, 1.9))]
    shelves = [Solid("box", place, size, (190, 190, 190), grain=0.007) for place, size in boards]
    can = standing("cylinder", 0.62, 0, (0.05, 0.05, 0.14), GREEN)
    pose = camera_at(0, 0, 0.16, 0.1)
    pair = photograph([*shelves, can], RIG, pose)[:2]
    random = np.random.default_rng(0)
    pipeline = Pipeline(RIG, parameters={"vocabulary": False})
    way_in = np.array([(x, y, 0.08) for x in (0.5, 0.6) for y in np.linspace(0.04, 0.2, 20)])
    for frame in range(26):
        eyes = [np.clip(eye + random.normal(0.5, 2, eye.shape), 0, 255).astype(np.uint8) for eye in pair]
        percept = pipeline.process(*eyes, stamp=frame / 30, pose=pose)
        if frame == 0:
            assert (pipeline.occupancy(way_in) == 0).mean() < 0.9
    assert (pipeline.occupancy(way_in) == 0).all() and np.isnan(percept.depth).mean() > 0.3
    best = pipeline.grasps()[0]
    assert best.pose[0, 2] > 0.7
    assert_sound(best, [can], shelves)


def test_before_any_frame_there_is_no_grasp_and_the_reason_is_blindness():
    pipeline = Cell().pipeline
    assert pipeline.grasps() == [] and pipeline.why_no_grasp(1).code == "blind"
    with pytest.raises(ValueError, match="pose"):
        pipeline.attach(1, HEAD)


@pytest.mark.slow
def test_the_space_under_a_rim_that_floats_is_not_seen():
    angles = np.linspace(-1.2, 1.2, 30)
    rim = [Solid("ball", (0.55 + 0.035 * np.cos(a), 0.035 * np.sin(a), 0.12), (0.005,) * 3, (230,) * 3) for a in angles]
    inside, beside = np.array([[0.55, 0, 0.05]]), np.array([[0.55, -0.2, 0.05]])
    cell = Cell()
    cell.look([])
    assert cell.pipeline.occupancy(inside) == 0
    cell.look(rim)
    assert cell.pipeline.occupancy(inside) == -1 and cell.pipeline.occupancy(beside) == 0


def test_a_solid_thing_is_not_pinched_by_its_edge():
    for kind in ("box", "cylinder"):
        (refusal,) = plan([standing(kind, 0.6, 0, (0.07, 0.07, 0.1), RED)], gripper_opening=0.03).refusals
        assert refusal.code == "too_wide"


@pytest.mark.slow
def test_the_plain_near_wall_of_a_tote_is_in_the_map_though_stereo_misses_it():
    walls = [((0.55 + side * 0.16, 0, 0.06), (0.008, 0.42, 0.12), 0) for side in (-1, 1)]
    walls += [((0.55, side * 0.21, 0.06), (0.328, 0.008, 0.12), 0.25) for side in (-1, 1)]
    tote = [Solid("box", place, size, (150, 60, 60), grain=grain) for place, size, grain in walls]
    rig = StereoRig.pinhole(640, 480, 520, 0.06)
    pose = camera_at(0.32, 0, 0.68, 1.25)
    left, right, depth, labels = photograph([TABLE, *tote], rig, pose)
    pipeline = Pipeline(rig, parameters={"vocabulary": False})
    percept = pipeline.process(left, right, pose=pose)
    assert np.mean((percept.depth - depth)[labels == 2] > 0.03) > 0.1
    rim = np.array([(0.39, y, 0.112) for y in np.linspace(-0.18, 0.18, 20)])
    assert (pipeline.occupancy(rim) != 0).all() and (pipeline.occupancy(rim + np.array([0.06, 0, 0])) == 0).all()


@pytest.mark.parametrize(("chance", "gap", "kept"), [(0.9, 0.08, None), (0.9, 0.16, 0.1), (0.3, 0.035, 0.015)])
def test_the_hand_keeps_its_distance_from_a_person(chance, gap, kept):
    box = Box(np.array([0.6, 0.05 + gap, 0.03]), np.array([0.2, 0.06, 0.06]), np.eye(3))
    hand = {"track_id": 8, "current_track_id": 8, "center": box.center, "size": box.size}
    result = plan([BRICK], known=[hand | {"ranking": (("hand", chance),)}])
    if kept is None:
        assert [refusal.sentence for refusal in result.refusals] == [
            "a person is 80 mm from it; the hand keeps 100 mm away"
        ]
        return
    assert result.grasps
    for grasp in result.grasps:
        fingers = filled(grasp, (-grasp.opening / 2 - 0.01, -0.01, -0.2), (grasp.opening / 2 + 0.01, 0.01, 0))
        assert box.distance_to(fingers).min() > kept
