"""Structure, occlusion, time and the workspace, and a real photograph."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from scenes import BALL, BOX, RIG, in_camera, nearest, overlap, table

from cortex_vision_ros import Pipeline, Recogniser, StereoRig, segregate
from cortex_vision_ros.base.errors import InputError
from cortex_vision_ros.cli import demo
from cortex_vision_ros.motion.body import Body
from cortex_vision_ros.segregation.cloud import cloud_of
from cortex_vision_ros.segregation.planes import find_planes
from cortex_vision_ros.segregation.segregate import SegregationSettings
from cortex_vision_ros.segregation.stage import SegregatorSettings
from cortex_vision_ros.simulation import TABLE, Solid, head_pose, photograph
from cortex_vision_ros.stereo.depth import Depth

GREY = (150, 140, 140)
TOTE = [
    *(Solid("box", (0.3 + side, 0, 0.09), (0.01, 0.54, 0.18), GREY) for side in (-0.18, 0.18)),
    *(Solid("box", (0.3, side, 0.09), (0.36, 0.01, 0.18), GREY) for side in (-0.27, 0.27)),
]


def watching(**settings):
    return Pipeline(RIG, Recogniser("cortical"), parameters={"segregation": settings})


@pytest.mark.parametrize("contents", [[], [replace(BALL, center=(0.33, 0.05, 0.04))]])
def test_a_tote_is_not_an_object_but_what_lies_in_it_is(contents):
    left, _, depth, truth = photograph([*contents, TABLE, *TOTE], RIG, head_pose(height=0.75, tilt=1.2))
    found = segregate(left, depth, RIG)
    assert (len(found.objects), found.blind) == (len(contents), "")
    assert all(overlap(found.mask(seen), truth == 1) > 0.85 for seen in found.objects)


def test_a_pole_is_not_an_object():
    left, _, depth, truth = table((BOX, Solid("cylinder", (0.8, -0.2, 0.8), (0.04, 0.04, 1.6), GREY)))
    found = segregate(left, depth, RIG)
    assert len(found.objects) == 1
    assert not found.labels[truth == 2].any()


def test_the_parts_that_an_occluder_separates_are_one_object():
    behind = Solid("box", (0.72, 0, 0.035), (0.06, 0.2, 0.07), (40, 40, 210))
    before = Solid("cylinder", (0.6, 0, 0.1), (0.05, 0.05, 0.2), (50, 190, 50))
    left, _, depth, truth = table((behind, before))
    found = segregate(left, depth, RIG)
    assert len(found.objects) == 2
    assert overlap(found.mask(nearest(found.objects, behind)), truth == 1) > 0.85


def test_a_mask_covers_a_hole_in_its_depth():
    left, _, depth, truth = table((BOX,))
    y, x = np.argwhere(truth == 1).mean(axis=0).astype(int)
    holed = depth.copy()
    holed[y - 12 : y + 12, x - 12 : x + 12] = np.nan
    assert overlap(segregate(left, holed, RIG).labels == 1, truth == 1) > 0.9


def test_a_ball_is_given_its_whole_width():
    left, _, depth, _ = table((BALL,))
    (seen,) = segregate(left, depth, RIG).objects
    assert np.allclose(seen.size, BALL.size, atol=0.008)


def test_the_support_stays_the_one_that_it_was():
    belt = Solid("box", (0.5, 0, 0.1), (0.25, 1.5, 0.03), (160, 80, 30))
    left, _, depth, _ = table((belt,))
    view = cloud_of(left, Depth(depth), RIG)
    supports = [plane for plane in find_planes(view, 0.6, None) if plane.is_level]
    assert len(supports) == 2
    for held in supports:
        first = find_planes(view, 0.6, None, held)[0]
        assert (first.center - held.center) @ held.normal == pytest.approx(0, abs=0.003)


def test_a_thing_that_is_taken_away_is_gone_in_that_frame():
    pipeline = watching()
    for things in [(BOX, BALL)] * 4 + [(BOX,)]:
        left, _, depth, _ = table(things)
        objects = pipeline.process(left, depth=depth).objects
        assert len(objects) == len(things)


def test_only_things_in_the_workspace_box_are_objects_and_it_needs_a_pose():
    left, _, depth, truth = table()
    pipeline = watching(workspace="0.3..0.75, 0..0.5, -0.1..0.5")
    percept = pipeline.process(left, depth=depth, body=Body(head_pose()))
    (seen,) = percept.objects
    assert np.linalg.norm(seen.center - in_camera(BOX.center)) < 0.015
    assert overlap(percept.labels > 0, truth == 1) > 0.85
    assert "fixed_frame" in pipeline.process(left, depth=depth).blind


@pytest.mark.parametrize(
    "text", ["0..1, 0..1", "1..0, 0..1, 0..1", "0..1, 0..1, nan..1", "a..b, 0..1, 0..1", "0..1..2"]
)
def test_a_malformed_workspace_is_refused(text):
    with pytest.raises(InputError, match="give rising ranges of x, y and z"):
        SegregatorSettings(workspace=text)


def test_join_within_makes_one_object_of_near_things_only():
    left, _, depth, truth = table((BOX, replace(BALL, center=(0.6, 0, 0.04)), replace(BALL, center=(0.6, -0.25, 0.04))))
    found = segregate(left, depth, RIG, settings=SegregationSettings(join_within=0.08))
    assert len(found.objects) == 2
    assert overlap(found.labels == 1, (truth == 1) | (truth == 2)) > 0.85


def test_the_real_motorcycle_is_one_object_on_the_floor():
    frame, truth = demo.photograph()
    found = Pipeline(None, Recogniser("cortical"), parameters=demo.ROOM).perceive(frame).segmentation
    (motorcycle,) = found.objects
    y, x = np.indices(truth.shape)
    height = (frame.rig.point_at(x, y, truth) - found.support.center) @ found.support.axes[:, 2]
    assert np.nanmedian(np.abs(height[-20:])) < 0.02
    standing = (height > 0.04) & (truth < 3.0)
    assert overlap((found.labels == 1) & np.isfinite(truth), standing) > 0.7
    assert motorcycle.axes[:, 2] @ found.support.axes[:, 2] > 0.999
    in_box = np.abs((frame.rig.point_at(x, y, truth)[standing] - motorcycle.center) @ motorcycle.axes)
    assert (in_box < motorcycle.size / 2).all(axis=1).mean() > 0.9


FINE_RIG = StereoRig.pinhole(640, 480, 525, 0.075)


def on_a_smooth_table(things):
    """What is found from a depth camera with 2 mm of noise, and labels in which thing k is k + 1."""
    left, _, depth, truth = photograph([*things, replace(TABLE, grain=0.05)], FINE_RIG, head_pose(0.5, 0.8))
    noise = cv2.GaussianBlur(np.random.default_rng(0).normal(0, 0.01, depth.shape), (0, 0), 1.5)
    return segregate(left, depth + noise.astype(np.float32), FINE_RIG), truth


@pytest.mark.parametrize(("colour", "yaw"), [((150, 40, 20), 0.5), ((25, 25, 25), 1.9), ((30, 30, 200), 0)])
def test_a_pen_on_a_table_is_an_object(colour, yaw):
    pen = Solid("box", (0.55, 0.03, 0.0045), (0.14, 0.009, 0.009), colour, (0, 0, yaw), grain=0.05)
    found, truth = on_a_smooth_table([pen])
    (seen,) = found.objects
    assert overlap(found.mask(seen), truth == 1) > 0.5
    assert seen.size.max() == pytest.approx(0.14, abs=0.02)


@pytest.mark.parametrize("colour", [(120, 150, 215), (35, 50, 80), (200, 110, 50)])
def test_an_arm_of_any_skin_or_glove_is_one_object_with_the_shape_of_a_hand(colour):
    along_y = (np.pi / 2, 0, 0)
    arm = [
        Solid("cylinder", (0.55, -0.33, 0.1), (0.07, 0.06, 0.5), colour, along_y, grain=0.03),
        Solid("ball", (0.55, -0.04, 0.1), (0.095, 0.13, 0.04), colour, grain=0.03),
        Solid("cylinder", (0.49, -0.02, 0.1), (0.02, 0.02, 0.07), colour, along_y, grain=0.03),
        *(
            Solid("cylinder", (x, 0.04, 0.1), (0.017, 0.017, 0.1), colour, along_y, grain=0.03)
            for x in (0.52, 0.542, 0.564, 0.586)
        ),
    ]
    found, truth = on_a_smooth_table([*arm, replace(BOX, center=(0.62, 0.22, 0.05))])
    hand, box = sorted(found.objects, key=lambda seen: -seen.like_a_hand)
    assert overlap(found.mask(hand), (truth > 0) & (truth <= len(arm))) > 0.8
    assert hand.like_a_hand > 0.5 and box.like_a_hand < 0.1
