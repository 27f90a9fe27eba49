"""Confirmation and ids, on candidates whose places are given."""

import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scenes import RIG

from cortex_vision_ros.segregation.objects import ProtoObject
from cortex_vision_ros.segregation.tracking import FRAMES_TO_CONFIRM, Tracker

MEMORY = 2.0


def candidate(x, confidence=0.99, width=0.08, hue=0.0):
    size = np.array([width, 0.08, 0.08])
    colour = np.array([140, hue, 0])
    return ProtoObject(1, np.array([x, 0, 0.8]), size, np.eye(3), confidence, (0, 0, 9, 9), colour=colour)


def ids_in(frames, first_id=1):
    tracker = Tracker(itertools.count(first_id))
    return [
        [found.track_id for found in tracker.update(candidates, number / 10, None, RIG, MEMORY)]
        for number, candidates in enumerate(frames)
    ]


def test_a_plain_thing_is_reported_at_once_and_a_doubtful_one_when_confirmed():
    ids = ids_in([[candidate(-0.2, 0.7), candidate(0.2)]] * (FRAMES_TO_CONFIRM + 1), first_id=50)
    assert ids == [[50]] * (FRAMES_TO_CONFIRM - 1) + [[51, 50]] * 2


def test_a_flickering_or_unlikely_candidate_takes_no_id():
    flicker = [[candidate(0, 0.7), candidate(0.3, 0.2)], [candidate(0.3, 0.2)]] * 10
    assert ids_in([*flicker, [candidate(-0.3)]]) == [[]] * 20 + [[1]]


def test_an_object_outlasts_a_poor_frame_but_not_a_run_of_them():
    ids = ids_in([[candidate(0)]] * 6 + [[candidate(0, 0.02)]] * 20)
    assert ids[:9] == [[1]] * 9
    assert ids[-1] == []


def test_the_tracker_says_when_a_likely_thing_awaits_confirmation():
    tracker = Tracker(itertools.count(1))
    waiting = []
    for number in range(FRAMES_TO_CONFIRM):
        tracker.update([candidate(0, 0.8)], number / 10, None, RIG, MEMORY)
        waiting.append(tracker.confirming)
    assert waiting == [True] * (FRAMES_TO_CONFIRM - 1) + [False]


@pytest.mark.parametrize("carried", [0.0, 0.2])
def test_two_things_that_merge_for_longer_than_memory_get_their_own_ids_back(carried):
    apart = [[candidate(-0.045, hue=5), candidate(0.045, hue=-5)]] * 3
    merged = [[candidate(x, width=0.17)] for x in np.linspace(0, carried, 40)]
    parted = [[candidate(carried + 0.05, hue=-5), candidate(carried - 0.05, hue=5)]]
    ids = ids_in(apart + merged + parted)
    assert len({frame[0] for frame in ids[3:-1]}) == 1
    assert ids[-1] == [2, 1]


def test_an_id_does_not_jump_to_another_kind_of_thing():
    assert ids_in([[candidate(0)], [candidate(0.02, width=0.5)]]) == [[1], [2]]


@given(
    st.lists(st.lists(st.tuples(st.floats(-0.3, 0.3), st.floats(0, 1), st.floats(0.03, 0.3)), max_size=4), max_size=12)
)
def test_no_frame_has_an_id_twice_and_none_is_skipped(frames):
    ids = ids_in([[candidate(*values) for values in frame] for frame in frames])
    assert all(len(frame) == len(set(frame)) for frame in ids)
    used = set(itertools.chain(*ids))
    assert used == set(range(1, len(used) + 1))
