from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scenes import BALL, BOX, CAN, RIG, THINGS, in_camera, nearest, overlap, table

from cortex_vision_ros import Pipeline, Recogniser, segregate
from cortex_vision_ros.motion.body import Body
from cortex_vision_ros.motion.transforms import TransformTree
from cortex_vision_ros.segregation.segregate import SegregationSettings
from cortex_vision_ros.simulation import WALL, Solid, head_pose, photograph

UP = head_pose()[2, :3]


def cortex():
    return Pipeline(RIG, Recogniser("cortical"))


@pytest.mark.parametrize("from_stereo", [False, True])
def test_each_thing_has_a_mask_and_a_box_that_stands_on_the_table(from_stereo):
    left, right, depth, truth = table()
    found = cortex().process(left, right).segmentation if from_stereo else segregate(left, depth, RIG)
    assert len(found.objects) == 3
    assert found.support.axes[:, 2] @ UP > 0.999
    assert (found.support.center - in_camera((0, 0, 0))) @ UP == pytest.approx(0, abs=0.005)
    for k, thing in enumerate(THINGS, 1):
        seen = nearest(found.objects, thing)
        assert overlap(found.mask(seen), truth == k) > 0.85
        assert np.linalg.norm(seen.center - in_camera(thing.center)) < 0.015
        assert np.allclose(np.sort(seen.size), np.sort(thing.size), atol=0.022)
        assert seen.axes[:, 2] @ UP > 0.999 and np.linalg.det(seen.axes) == pytest.approx(1)


@settings(max_examples=8)
@given(st.floats(0, 3.1))
@pytest.mark.slow
def test_a_box_is_turned_to_fit(angle):
    left, _, depth, _ = table((replace(BOX, turn=(0, 0, angle)),))
    (seen,) = segregate(left, depth, RIG).objects
    long_side = head_pose()[:3, :3] @ seen.axes[:, seen.size[:2].argmax()]
    assert abs(long_side @ [-np.sin(angle), np.cos(angle), 0]) > np.cos(np.radians(8))


def test_stacked_things_are_split_and_print_is_not():
    base = Solid("box", (0.65, 0, 0.03), (0.16, 0.22, 0.06), (40, 160, 220), print_colour=(150, 40, 30))
    left, _, depth, truth = table((base, Solid("cylinder", (0.66, 0, 0.11), (0.07, 0.07, 0.1), (60, 170, 60))))
    found = segregate(left, depth, RIG)
    assert [overlap(found.labels == k, truth == k) > 0.85 for k in (1, 2)] == [True, True] and len(found.objects) == 2


def test_a_textureless_thing_is_covered_whole():
    left, right, _, truth = table((replace(BOX, grain=0.0),))
    assert overlap(cortex().process(left, right).labels == 1, truth == 1) > 0.85


@pytest.mark.parametrize("room", [[], [WALL]])
def test_a_thing_held_up_with_no_support(room):
    held = Solid("box", (0.5, 0, 0.45), (0.06, 0.1, 0.14), (40, 40, 210), (0, 0, 0.5))
    left, _, depth, truth = photograph([held, *room], RIG, head_pose(tilt=0))
    found = segregate(left, depth, RIG)
    assert found.support is None and len(found.objects) == 1 and overlap(found.labels == 1, truth == 1) > 0.9


def test_an_empty_table_is_not_blindness():
    left, right, depth, _ = table(())
    empty, blind = cortex().process(left, right), segregate(left, depth * np.nan, RIG)
    assert (empty.objects, empty.blind) == ([], "")
    assert blind.objects == [] and "0% of the image has depth" in blind.blind


def test_the_workspace_limits_what_is_found():
    left, _, depth, _ = table()
    assert len(segregate(left, depth, RIG, settings=SegregationSettings(farthest=0.82)).objects) == 2


def test_a_support_must_be_level_with_gravity():
    left, _, depth, _ = table()
    assert segregate(left, depth, RIG, up=UP).support is not None
    assert segregate(left, depth, RIG, up=np.array([1.0, 0, 0])).support is None


def test_the_thesis_method_gives_the_nearest_conspicuous_thing():
    near = Solid("box", (0.5, 0.08, 0.45), (0.04, 0.1, 0.14), (20, 20, 240), grain=0.05)
    far = Solid("box", (1.0, -0.2, 0.45), (0.04, 0.15, 0.2), (240, 40, 20), grain=0.05)
    left, _, depth, truth = photograph([near, far, WALL], RIG, head_pose(tilt=0))
    found = segregate(left, depth, RIG, settings=SegregationSettings(method="salient", farthest=3))
    assert len(found.objects) == 1 and overlap(found.labels == 1, truth == 1) > 0.85


def test_millimetres_are_refused():
    with pytest.raises(ValueError, match=r"uint16.*metres"):
        segregate(table()[0], np.ones((240, 320), np.uint16), RIG)


@pytest.mark.parametrize(("with_tf", "step"), [(False, 0.06), (True, 0.25)])
@pytest.mark.slow
def test_ids_and_axes_last_while_the_camera_pans_away_and_back(with_tf, step):
    pipeline, seen = cortex(), []
    pans = np.arange(0, 0.8, step).round(2).tolist()
    for frame, pan in enumerate(pans + pans[::-1]):
        left, _, depth, _ = table(pan=pan)
        seen.append(
            pipeline.process(
                left, depth=depth, stamp=frame / 10, body=Body(head_pose(pan=pan)) if with_tf else None
            ).objects
        )
    assert min(map(len, seen)) < 3
    for thing in THINGS:
        assert nearest(seen[0], thing).track_id == nearest(seen[-1], thing).track_id
    assert nearest(seen[0], BOX).axes[:, 0] @ nearest(seen[-1], BOX).axes[:, 0] > 0.98


@pytest.mark.slow
def test_an_id_lasts_through_motion_and_occlusion_but_not_a_jump_in_time():
    pipeline, ids = cortex(), []
    for frame in range(9):
        ball = replace(BALL, center=(0.55, -0.2 + 0.025 * frame, 0.04))
        left, _, depth, _ = table((CAN,) if frame in (4, 5) else (CAN, ball))
        objects = pipeline.process(left, depth=depth, stamp=5 + frame / 10).objects
        ids += [nearest(objects, ball).track_id] * (len(objects) == 2)
    assert len(ids) == 7 and len(set(ids)) == 1
    assert min(o.track_id for o in pipeline.process(left, depth=depth, stamp=0).objects) > 2


@pytest.mark.parametrize("by_mask", [False, True])
def test_the_robots_own_arm_is_neither_an_object_nor_looked_at(by_mask):
    left, right, _, truth = table()
    ends = in_camera((0.85, -0.05, 0.03)), in_camera((0.85, -0.05, 0.13))
    percept = cortex().process(left, right, body=Body(mask=truth == 3) if by_mask else Body(capsules=((*ends, 0.06),)))
    assert len(percept.objects) == 2 and not percept.labels[truth == 3].any()
    assert all(truth[int(f.y), int(f.x)] != 3 for f in percept.fixations)
    assert percept.saliency[truth == 3].max() < 0.05


def test_transforms_are_chained_and_interpolated_but_not_extrapolated():
    tree = TransformTree()
    tree.add("head", "camera", (1, 0, 0, 0, 0, 0, 1), None)
    tree.add("odom", "head", (0, 0, 0, 0, 0, 0, 1), 0)
    tree.add("odom", "head", (0, 0, 2, 0, 0, 1, 0), 10**9)
    assert np.allclose(tree.lookup("odom", "camera", 10**9 // 2)[:3, 3], (0, 1, 1))
    with pytest.raises(ValueError, match=r"\+1.00 s from the nearest transform of 'head'"):
        tree.lookup("odom", "camera", 2 * 10**9)
    with pytest.raises(ValueError, match="no transform joins 'camera' to 'map'"):
        tree.lookup("map", "camera", 0)
