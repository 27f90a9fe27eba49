"""Confidence is low where depth is wrong."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from skimage.data import stereo_motorcycle

from cortex_vision_ros import estimate_disparity
from cortex_vision_ros.stereo.confidence import confidence_of


def test_the_least_confident_tenth_of_a_real_pair_holds_most_gross_errors():
    left, right, truth = stereo_motorcycle()
    left, right = left[..., ::-1].copy(), right[..., ::-1].copy()
    disparity = estimate_disparity(left, right, 64)
    scored = np.isfinite(disparity) & np.isfinite(truth)
    is_wrong = np.abs(disparity - truth)[scored] > 3
    confidence = confidence_of(disparity, left, right)[scored]
    assert is_wrong[confidence <= np.percentile(confidence, 10)].sum() > 0.5 * is_wrong.sum()
    assert abs(confidence.mean() - (1 - is_wrong.mean())) < 0.02


def test_a_slanted_plane_is_trusted_and_the_rim_of_a_thing_on_it_is_not():
    disparity = np.tile(np.linspace(10, 30, 100, dtype=np.float32)[:, None], 100)
    disparity[40:70, 50:80] = 45
    disparity[40:70, 35:50] = np.nan
    confidence = confidence_of(disparity, np.zeros((100, 100), np.uint8), None)
    assert confidence[20, 20] > 0.98 and confidence[55, 65] > 0.98 and confidence[55, 50] < 0.6


def test_a_smooth_wrong_answer_is_doubted_more_than_the_right_one():
    left = np.random.default_rng(0).integers(0, 256, (60, 100), np.uint8)
    right = np.roll(left, -12, axis=1)
    doubts = [1 - confidence_of(np.full(left.shape, guess, np.float32), left, right, 4)[30, 50] for guess in (8, 12)]
    assert doubts[1] > 3 * doubts[0]


@settings(derandomize=True, deadline=None, max_examples=50)
@given(
    arrays(
        np.float32,
        st.tuples(st.integers(1, 20), st.integers(1, 20)),
        elements=st.floats(-50, 500, width=32) | st.just(np.nan),
    )
)
def test_it_is_a_chance_and_zero_just_where_there_is_no_depth(disparity):
    confidence = confidence_of(disparity, *np.random.default_rng(0).integers(0, 256, (2, *disparity.shape), np.uint8))
    assert confidence.dtype == np.float32 and (confidence <= 1).all()
    assert np.array_equal(confidence > 0, np.isfinite(disparity))
