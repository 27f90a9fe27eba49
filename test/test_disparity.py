import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scenes import square_before_wall, texture, wall
from scipy import ndimage

from cortex_vision_ros import estimate_disparity
from cortex_vision_ros.stereo.thesis.population import learn_code
from cortex_vision_ros.v1 import lines

semi_global = pytest.mark.parametrize("model", ["fast", "fine"])


def share_right(disparity, truth, tolerance=0.5):
    return np.mean(np.abs(disparity - truth) <= tolerance)


@pytest.mark.parametrize(
    ("model", "least"),
    [("fast", 0.97), ("fine", 0.98), ("l", 0.85), ("lcv", 0.9), ("ledm", 0.85), ("lcve", 0.96), ("lcvb", 0.96)],
)
def test_every_model_finds_a_square_before_a_wall(model, least):
    left, right, truth = square_before_wall()
    disparity = estimate_disparity(left, right, 32, model, dense=True)
    assert disparity.dtype == np.float32 and np.isfinite(disparity).all()
    assert share_right(disparity, truth, 1) > least


@semi_global
def test_what_one_eye_cannot_see_is_unknown_beyond_ten_pixels_from_a_match(model):
    disparity = estimate_disparity(*square_before_wall(near=36)[:2], 64, model)  # it hides the columns 40 to 70
    assert np.isnan(disparity[50:90, 50:66]).mean() > 0.9


@semi_global
def test_what_one_eye_cannot_see_never_gets_the_nearer_things_disparity(model):
    disparity = estimate_disparity(*square_before_wall()[:2], 32, model)
    assert not (disparity[48:92, 56:68] > 8).any()
    assert np.isnan(disparity[:, :2]).mean() > 0.8
    assert share_right(disparity[:30, 9:32], 6) > 0.95  # inside the search range's margin, which SGBM leaves empty


def test_fine_puts_an_objects_edge_on_the_images_edge():
    left, right, truth = square_before_wall()
    near = estimate_disparity(left, right, 32, "fine", dense=True) > 13
    assert (near != (truth > 13)).sum() / 240 < 0.5  # pixels, along the outline


@semi_global
def test_subpixel_values_are_not_drawn_to_whole_pixels(model):
    left = texture(120, 240)
    for shift in np.arange(8, 9, 0.125):
        right = ndimage.shift(left.astype(float), (0, -shift), order=5).clip(0, 255).round().astype(np.uint8)
        assert np.nanmean(estimate_disparity(left, right, 32, model)[10:-10, 30:-20]) == pytest.approx(shift, abs=0.06)


@semi_global
@pytest.mark.parametrize(
    "spoil",
    [
        lambda eye: cv2.convertScaleAbs(eye, alpha=1.3),
        lambda eye: np.roll(eye, 1, axis=0),
        lambda eye: cv2.cvtColor(eye, cv2.COLOR_GRAY2BGR),
    ],
    ids=["gain", "a row lower", "one eye in colour"],
)
def test_unequal_eyes(model, spoil):
    left, right = wall()
    assert share_right(estimate_disparity(left, spoil(right), 32, model)[:, 14:], 10, 0.25) > 0.97


@given(
    st.integers(-25, 60),
    st.integers(0, 25),
    st.integers(3, 70),
    st.integers(120, 171),
    st.integers(41, 90),
    st.sampled_from(["fast", "fine"]),
)
def test_any_shift_in_any_range_at_any_size(shift, below, above, width, height, model):
    disparity = estimate_disparity(*wall(shift, width, height), shift + above, model, min_disparity=shift - below)
    assert share_right(disparity[:, max(shift, 0) + 3 : width + min(shift, 0) - 3], shift) > 0.95


@given(st.integers(1, 20), st.integers(1, 20), st.sampled_from(["fast", "fine", "l", "ledm", "lcvb"]))
def test_tiny_images_give_a_map_of_their_size(width, height, model):
    disparity = estimate_disparity(*wall(1, width, height), 8, model, dense=True)
    assert disparity.shape == (height, width) and ((disparity >= 0) & (disparity < 8)).all()


@semi_global
@pytest.mark.parametrize("noise", [0, 3])
def test_a_blank_view_has_no_depth(model, noise):
    left, right = np.random.default_rng(0).normal(100, noise, (2, 240, 320)).astype(np.uint8)
    assert np.isnan(estimate_disparity(left, right, 64, model)).all()


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({"left": None}, "left image is NoneType"),
        ({"right": np.zeros((120, 160))}, "float64"),
        ({"right": np.zeros((60, 80), np.uint8)}, "80x60 but the left image is 160x120"),
        ({"left": np.zeros((9000, 2), np.uint8)}, "at most 8192"),
        ({"max_disparity": 0}, "max_disparity is 0"),
        ({"max_disparity": 3.5}, "whole number"),
        ({"max_disparity": 513}, "1 to 512"),
        ({"model": "sgbm"}, "'sgbm': choose one of fast"),
    ],
)
def test_bad_input_is_named(change, said):
    with pytest.raises(ValueError, match=said):
        estimate_disparity(**dict(zip(("left", "right"), wall(), strict=True)) | change)


def test_the_learnt_code_peaks_at_the_stimulus():
    code = learn_code(16)
    assert np.allclose(code[:, range(16), range(16)], 1, atol=1e-4)
    assert (code.mean(axis=0).argmax(axis=1) == np.arange(16)).all()


def test_lines_edges_and_keypoints_are_told_apart():
    image = np.full((80, 120), 100, np.float32)
    image[:, 20], image[:, 45], image[40:, 80:] = 200, 0, 200
    events = lines.find_events(image, 6)
    assert (events.kinds[20, 20], events.kinds[20, 45]) == (lines.BRIGHT_LINE, lines.DARK_LINE)
    assert lines.RISING_EDGE in events.kinds[60, 79:81]
    assert events.keypoints[37:45, 77:85].any() and not events.keypoints[10:70, 10:55].any()
