"""An empty list of objects must mean an empty table."""

from dataclasses import replace
from functools import cache

import cv2
import numpy as np
import pytest
from scenes import RIG, table

from cortex_vision_ros import Pipeline, segregate
from cortex_vision_ros.camera.retina import Frame
from cortex_vision_ros.motion.body import Body
from cortex_vision_ros.segregation.blindness import why_blind, why_too_near
from cortex_vision_ros.simulation import TABLE, WALL, Solid, head_pose, photograph
from cortex_vision_ros.stereo.depth import Depth, DepthSettings, depth_of


@cache
def box_at(metres, height=0.1, tilt=0.0, size=(0.08, 0.09, 0.14)):
    """Left, right, depth and labels of a box whose face is so far ahead. Its label is 3."""
    box = Solid("box", (metres + size[0] / 2, 0, size[2] / 2), size, (40, 60, 200), print_colour=(220, 220, 220))
    return photograph([TABLE, WALL, box], RIG, head_pose(height, tilt))


def stereo_depth(left, right):
    return depth_of(Frame(0, left, right, rig=RIG), DepthSettings(), 0.15)


@pytest.mark.slow
@pytest.mark.parametrize("metres", [0.28, 0.22, 0.18])
def test_a_near_box_is_found_where_it_is(metres):
    percept = Pipeline(RIG).process(*box_at(metres)[:2])
    assert percept.blind == "" and len(percept.objects) == 1
    assert metres - 0.01 < percept.objects[0].center[2] < metres + 0.05


@pytest.mark.parametrize("metres", [0.14, 0.12])
def test_a_nearer_box_blinds_stereo_and_a_cameras_own_depth(metres):
    left, right, depth, _ = box_at(metres)
    said = f"too near, at about {metres} m"
    assert said in why_too_near(stereo_depth(left, right), RIG, Body(), 0.15)
    assert said in why_too_near(Depth(depth), RIG, Body(), 0.15)
    assert said in segregate(left, depth, RIG).blind


def test_what_is_too_near_survives_the_journey_as_a_list():
    measured = stereo_depth(*box_at(0.12)[:2])
    assert "too near" in why_too_near(replace(measured, too_near=measured.too_near.tolist()), RIG, Body(), 0.15)


def test_the_robots_own_hand_is_not_too_near():
    left, right, depth, labels = box_at(0.12)
    hand = (np.array([0, -0.02, 0.15]), np.array([0, 0.09, 0.15]), 0.075)
    elsewhere = (
        np.array([0, -0.02, 0.5]),
        np.array([0, 0.09, 0.5]),
        0.3,
    )  # behind the box, and covering it in the image
    for measured in (stereo_depth(left, right), Depth(depth)):
        assert why_too_near(measured, RIG, Body(mask=labels == 3), 0.15) == ""
        assert why_too_near(measured, RIG, Body(capsules=(hand,)), 0.15) == ""
        assert "too near" in why_too_near(measured, RIG, Body(capsules=(elsewhere,)), 0.15)


def test_speckle_is_not_too_near():
    depth = table()[2].copy()
    specks = np.random.default_rng(0).random((80, 107)) < 0.1
    depth[specks.repeat(3, axis=0).repeat(3, axis=1)[:, :320]] = 0.1
    assert why_too_near(Depth(depth), RIG, Body(), 0.15) == ""


@pytest.mark.slow
@pytest.mark.parametrize(("height", "tilt"), [(0.05, 0), (0.06, 0.3), (0.1, 0.5), (0.13, 0.9)])
def test_a_table_running_in_under_a_low_camera_is_not_too_near_but_a_thing_on_it_is(height, tilt):
    left, right, depth, _ = photograph([TABLE, WALL], RIG, head_pose(height, tilt))
    assert np.mean(depth < 0.15) > 0.05
    assert why_too_near(Depth(depth), RIG, Body(), 0.15) == ""
    assert why_too_near(stereo_depth(left, right), RIG, Body(), 0.15) == ""
    with_thing = box_at(0.1, height, tilt, (0.03, 0.03, 0.06))[2]
    assert "too near" in why_too_near(Depth(with_thing), RIG, Body(), 0.15)


def covered(image, cover, opening, seed):
    random = np.random.default_rng(seed)
    finger = cv2.resize(random.normal(110, 30, (3, 4)), (320, 240), interpolation=cv2.INTER_CUBIC)[..., None]
    light = {"dark": 8, "finger": finger * (0.6, 0.7, 1)}[cover]
    result = np.clip(light + random.normal(0, 2, image.shape), 0, 255).astype(np.uint8)
    result[opening] = image[opening]
    return result


@pytest.mark.parametrize("cover", ["dark", "finger"])
@pytest.mark.parametrize("opening", [np.s_[:, 288:], np.s_[216:], np.s_[82:158, 110:210]], ids=["side", "foot", "hole"])
@pytest.mark.parametrize("eyes", [(0,), (1,), (0, 1)], ids=["left", "right", "both"])
def test_a_lens_nine_tenths_covered_is_blind(cover, opening, eyes):
    pair = [covered(image, cover, opening, eye) if eye in eyes else image for eye, image in enumerate(table()[:2])]
    percept = Pipeline(RIG).process(*pair)
    assert "covered" in percept.blind and not percept.objects


def test_a_thing_held_up_before_a_room_that_is_out_of_range_is_seen():
    held = Solid("box", (0.5, 0, 0.45), (0.06, 0.1, 0.14), (40, 40, 210), (0, 0, 0.5))
    left, _, depth, labels = photograph([held, WALL], RIG, head_pose(tilt=0))
    found = segregate(left, np.where(labels == 1, depth, np.nan), RIG)
    assert found.blind == "" and len(found.objects) == 1


def test_a_table_is_not_called_empty_from_a_quarter_of_it():
    left, _, depth, _ = table()
    assert "25% of the image" in segregate(left, np.where(np.arange(320) >= 240, depth, np.nan), RIG).blind


def test_many_scattered_holes_are_not_blindness():
    left, _, depth, _ = table()
    y, x = np.indices(depth.shape)
    sparse = np.where((x % 24 < 8) & (y % 24 < 8), depth, np.nan)
    assert np.isfinite(sparse).mean() < 0.12 and why_blind(left, sparse, RIG, 0.15, None) == ""


@pytest.mark.parametrize("share", [1, 0.9, 0.75])
def test_a_robot_mask_over_the_view_is_blind(share):
    left, _, depth, _ = table()
    mask = np.zeros(depth.shape, np.uint8)
    mask[:, : round(320 * share)] = 255
    assert f"own body hides {share:.0%}" in segregate(left, depth, RIG, excluded=mask).blind


def test_a_capsule_round_the_whole_workspace_is_blind():
    percept = Pipeline(RIG).process(*table()[:2], body=Body(capsules=((np.zeros(3), np.zeros(3), 2.0),)))
    assert "own body hides" in percept.blind
