"""The kernels round the network of `fine`, against plain statements of the same sums."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scenes import texture, wall
from scipy.special import softmax
from skimage.data import stereo_motorcycle

from cortex_vision_ros import estimate_disparity
from cortex_vision_ros.stereo.disparity import Pair, eyes_for_fine
from cortex_vision_ros.stereo.fine import candidates, choice, features, wiring


@given(st.integers(0, 10**6), st.integers(1, 6), st.integers(1, 6))
def test_the_chances_are_a_softmax_over_the_candidates_and_none(seed, rows, columns):
    random = np.random.default_rng(seed)
    answer = random.normal(0, 2, (rows, columns, 32)).astype(np.float32)
    inputs = random.integers(-64, 64, (rows, columns, features.CHANNELS), np.int8)
    evidence = inputs[..., : features.FIRST_CELL_CHANNEL].reshape(rows, columns, -1, candidates.COUNT) / features.UNIT
    logits = answer[..., : wiring.NONE + 1].copy()
    weights = answer[..., wiring.FIRST_WEIGHT :][..., : evidence.shape[2], None]
    logits[..., : wiring.NONE] += (weights * evidence).sum(axis=2)
    assert np.allclose(choice.chances_of(answer, inputs), softmax(logits, axis=2)[..., : wiring.NONE], atol=0.003)


def test_a_neighbours_disparity_is_extended_along_its_slope_into_what_one_eye_cannot_see():
    whole = texture(120, 400)
    columns = np.arange(240)
    right = np.array([np.interp((columns + 40) / 1.1, np.arange(400), row) for row in whole], np.uint8)
    truth = 40 - 0.1 * (columns[::2] + 0.5)
    _, offered, _ = choice.inputs_of(*eyes_for_fine(Pair.of(whole[:, :240].copy(), right), 0, 64, False), 0, 64)
    errors = np.abs(offered.disparities[10:50, 2:8] - truth[2:8, None])
    assert np.median(errors[..., candidates.NEAREST + 1]) < 1


def test_the_true_candidate_matches_and_a_false_one_does_not():
    _, offered, inputs = choice.inputs_of(*eyes_for_fine(Pair.of(*wall(10)), 0, 32, False), 0, 32)
    inside = np.s_[5:-5, 20:-5]
    assert np.allclose(offered.disparities[inside][..., candidates.GUESS], 10, atol=0.2)
    bits = inputs[inside][..., : candidates.COUNT] / 4 + 12
    assert not bits[..., candidates.GUESS].any()
    assert bits[..., candidates.RUNNER_UP].mean() == pytest.approx(12, abs=2)  # the best of 30 by chance


def test_fine_makes_fewer_errors_than_fast_on_a_real_pair():
    left, right, truth = stereo_motorcycle()
    left, right = left[..., ::-1].copy(), right[..., ::-1].copy()
    fast, fine = (
        np.mean(np.abs(estimate_disparity(left, right, 64, model, dense=True) - truth)[np.isfinite(truth)] > 1)
        for model in ("fast", "fine")
    )
    assert fine < 0.9 * fast
