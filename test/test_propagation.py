"""Objects that are moved with the camera between fresh looks."""

from dataclasses import replace

import numpy as np
import pytest
from scenes import BALL, BOX, CAN, RIG, THINGS, nearest, overlap, table

from cortex_vision_ros import Pipeline, Recogniser
from cortex_vision_ros.base.stage import Pace
from cortex_vision_ros.motion.body import Body
from cortex_vision_ros.simulation import Solid, head_pose

SETTLED = 4  # frames at 30 Hz, after which the next two may be carried


def settled(things=THINGS, **settings):
    pipeline = Pipeline(RIG, Recogniser("cortical"), parameters={"segregation": settings})
    left, _, depth, _ = table(things)
    for _ in range(SETTLED):
        pipeline.process(left, depth=depth)
    return pipeline


def is_carried(percept):
    stamps = [percept.segmentation.sought_at, *(thing.sought_at for thing in percept.objects)]
    return percept.frame.stamp not in stamps


def sought_among(things, percept):
    return [nearest(percept.objects, thing).sought_at == percept.frame.stamp for thing in things]


@pytest.mark.slow
@pytest.mark.parametrize("knows_its_pose", [False, True])
def test_under_a_turning_head_carried_objects_are_where_fresh_ones_are(knows_its_pose):
    usual = Pipeline(RIG, Recogniser("cortical"))
    always_fresh = Pipeline(RIG, Recogniser("cortical"), parameters={"carry_for": 0})
    carried = []
    for frame in range(9):
        pan = 0.008 * frame
        left, _, depth, truth = table(pan=pan)
        pose = head_pose(pan=pan) if knows_its_pose else None
        ours, fresh = (pipeline.process(left, depth=depth, pose=pose) for pipeline in (usual, always_fresh))
        assert not is_carried(fresh)
        carried.append(is_carried(ours))
        for label, thing in enumerate(THINGS, 1):
            seen = nearest(ours.objects, thing, pan)
            assert np.linalg.norm(seen.center - nearest(fresh.objects, thing, pan).center) < 0.006
            assert overlap(ours.labels == seen.label, truth == label) > 0.85
            assert (ours.labels[seen.region] == seen.label).sum() == (ours.labels == seen.label).sum()
    assert carried == [False] * 3 + [True, True, True, False, True, True]


@pytest.mark.slow
@pytest.mark.parametrize(
    "before, after",
    [
        ((), (BALL,)),
        (THINGS, (BOX, CAN)),
        (THINGS, (BOX, CAN, replace(BALL, center=(0.55, -0.11, 0.04)))),
    ],
    ids=["comes", "goes", "moves a centimetre"],
)
def test_a_change_is_seen_in_the_frame_that_shows_it(before, after):
    left, _, depth, _ = table(after)
    percept = settled(before).process(left, depth=depth)
    assert len(percept.objects) == len(after)
    assert all(sought_among(set(after) - set(before), percept))


@pytest.mark.slow
def test_only_what_moves_is_sought_again_and_it_is_found_as_in_a_whole_frame():
    usual, always_whole = settled(), settled(carry_for=0)
    ids = set()
    for frame in range(1, 7):
        things = (BOX, replace(BALL, center=(0.55, -0.12 - 0.008 * frame, 0.04)), CAN)
        left, _, depth, truth = table(things)
        ours, whole = (pipeline.process(left, depth=depth) for pipeline in (usual, always_whole))
        is_whole = ours.segmentation.sought_at == ours.frame.stamp
        assert is_whole == (frame == 3)  # every `carry_for` seconds
        assert sought_among(things, ours) == [is_whole, True, is_whole]
        assert len(ours.objects) == len(things)
        for label, thing in enumerate(things, 1):
            seen, expected = nearest(ours.objects, thing), nearest(whole.objects, thing)
            assert np.linalg.norm(seen.center - expected.center) < 0.004
            assert overlap(ours.labels == seen.label, truth == label) > 0.85
            ids.add((label, seen.track_id))
    assert len(ids) == len(THINGS)


@pytest.mark.slow
def test_a_thing_is_sought_together_with_the_one_that_it_stands_on():
    lid = Solid("cylinder", (0.62, 0.14, 0.125), (0.05, 0.05, 0.05), (40, 200, 220))
    things = (BOX, replace(lid, center=(0.62, 0.15, 0.125)), BALL)
    left, _, depth, _ = table(things)
    percept = settled((BOX, lid, BALL)).process(left, depth=depth)
    assert len(percept.objects) == len(things)
    assert sought_among(things, percept) == [True, True, False]


def test_the_same_scene_again_is_carried():
    left, _, depth, _ = table()
    assert is_carried(settled().process(left, depth=depth))


def test_a_change_that_only_depth_shows_is_seen_too():
    left, _, depth, truth = table()
    nearer = np.where(truth == 1, depth - np.float32(0.05), depth)
    percept = settled().process(left ^ 1, depth=nearer)  # an exact repeat would be a frozen image
    assert sought_among(THINGS, percept) == [True, False, False]


def test_a_frame_that_has_lost_its_depth_is_blind():
    left, _, depth, _ = table()
    percept = settled().process(left, depth=np.full_like(depth, np.nan))
    assert percept.blind
    assert not percept.objects


def test_what_the_robot_comes_to_cover_is_left_out_at_once():
    left, _, depth, truth = table()
    percept = settled().process(left, depth=depth, body=Body(mask=(truth == 1).astype(np.uint8)))
    assert len(percept.objects) == len(THINGS) - 1
    assert not percept.labels[truth == 1].any()


def test_stages_of_one_rate_fall_due_together_whenever_they_began():
    due = []
    for first in (0, 1, 2):
        pace = Pace()
        due.append([])
        for frame in range(first, 13):
            if pace.is_due(frame / 30, 10):
                pace.done(frame / 30)
                due[-1].append(frame)
    assert due == [[first, 3, 6, 9, 12] for first in (0, 1, 2)]


@pytest.mark.parametrize(("camera_hz", "limit_hz"), [(60, 5), (30, 3), (30, 10), (90, 1), (10, 10), (4, 10)])
@pytest.mark.parametrize("seed", range(5))
def test_a_stage_keeps_to_its_rate_whatever_the_cameras_rate_phase_and_jitter(camera_hz, limit_hz, seed):
    random = np.random.default_rng(seed)
    pace, done = Pace(), 0
    for now in random.uniform() + np.arange(100 * camera_hz) / camera_hz + random.normal(0, 0.001, 100 * camera_hz):
        if pace.is_due(now, limit_hz):
            pace.done(now)
            done += 1
    assert done == pytest.approx(100 * min(camera_hz, limit_hz), abs=2)
