"""Where matching cannot know the depth, there is none: on repeated patterns, on cables, and behind gloss."""

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scenes import texture, wall
from skimage.data import stereo_motorcycle

from cortex_vision_ros import StereoRig, estimate_disparity
from cortex_vision_ros.stereo import near_search, runners_up
from cortex_vision_ros.stereo.depth import DepthSettings, measure_depth

HEIGHT, WIDTH = 360, 480
RIG = StereoRig.pinhole(WIDTH, HEIGHT, 400, 0.06)
models = pytest.mark.parametrize("model", ["fast", "fine"])


def noisy(*eyes):
    random = np.random.default_rng(0)
    return [np.clip(eye + random.normal(0, 1, eye.shape), 1, 255).astype(np.uint8) for eye in eyes]


def shifted(image, by_row):
    rows, columns = np.indices(image.shape, np.float32)
    shifts = np.reshape(by_row, (-1, 1)).astype(np.float32)
    return cv2.remap(image.astype(np.float32), columns + shifts, rows, cv2.INTER_CUBIC, borderMode=cv2.BORDER_WRAP)


@given(st.integers(0, 10**6), st.integers(1, 9), st.integers(1, 9), st.integers(8, 70))
def test_a_blocks_runner_up_is_its_best_other_minimum(seed, rows, columns, count):
    cost = np.full((rows, columns + 1, -(-count // 32) * 32), 128, np.uint8)
    cost[..., :count] = np.random.default_rng(seed).integers(0, 33, (rows, columns + 1, count))
    blocks = runners_up.blank_blocks(rows, columns)
    runners_up.find_runners_up(cost, 0, rows, count, blocks)
    for row, column in np.ndindex(blocks.shape[:2]):
        mean = cost[:, :columns][4 * row : 4 * row + 4, 4 * column : 4 * column + 4, :count].mean(axis=(0, 1))
        padded = np.pad(mean, 1, constant_values=99)
        is_rival = (mean <= padded[:-2]) & (mean <= padded[2:]) & (abs(np.arange(count) - mean.argmin()) >= 3)
        second = np.where(is_rival, mean, 99).argmin() if is_rival.any() else mean.argmin()
        assert tuple(blocks[row, column, [runners_up.BEST, runners_up.SECOND]]) == (mean.argmin(), second)
        assert blocks[row, column, runners_up.MEAN_COST] == pytest.approx(mean.mean(), abs=1e-3)


@models
@pytest.mark.parametrize(("period", "truth"), [(17.3, 10.4), (11.7, 30.5), (24.4, 36.6)])
def test_slats_get_their_true_disparity_or_none_and_a_thing_before_them_keeps_its_own(model, period, truth):
    columns = np.tile(np.arange(WIDTH), (HEIGHT, 1))
    left, right = (130 + 70 * np.tanh(3 * np.sin(2 * np.pi * (columns + shift) / period)) for shift in (0, truth))
    left[130:230, 250:350] = right[130:230, 200:300] = texture(100, 100)
    disparity = estimate_disparity(*noisy(left, right), 96, model)
    assert np.mean(np.abs(disparity[140:220, 260:340] - 50) < 1) > 0.9
    disparity[120:240, 240:360] = np.nan
    assert np.mean(np.abs(disparity - truth) > 2) < 0.002


@models
@pytest.mark.parametrize(("thickness", "shade"), [(3, 20), (5, 200), (8, 230), (12, 30)])
def test_a_cable_along_the_rows_does_not_get_the_depth_of_the_wall_behind(model, thickness, shade):
    left, right = wall(10, WIDTH, HEIGHT)
    left[151 : 151 + thickness] = right[151 : 151 + thickness] = shade
    disparity = estimate_disparity(*noisy(left, right), 64, model)[:, 20:]
    assert np.isnan(disparity[151 + thickness // 2]).mean() > 0.95
    assert np.isfinite(disparity[:140]).mean() > 0.99 and np.isfinite(disparity[170:]).mean() > 0.99


@pytest.mark.parametrize(("grain", "mirrored"), [(0.15, 0.3), (0.4, 0.15)])
def test_a_glossy_table_has_its_own_depth_or_none_but_never_its_reflections(grain, mirrored):
    truth = np.linspace(25, 60, HEIGHT)
    table, room = grain * texture(HEIGHT, WIDTH, 1), mirrored * texture(HEIGHT, WIDTH, 2)
    left, right = noisy(60 + table + room, 60 + shifted(table, truth) + shifted(room, np.full(HEIGHT, 12)))
    disparity = measure_depth(left, right, RIG, DepthSettings(), 0.15).disparity
    assert np.mean(np.abs(disparity - truth[:, None]) > 3) < 0.01
    assert np.isfinite(disparity).mean() > 0.8 or mirrored > grain


def test_chance_matches_in_a_real_pair_are_not_taken_for_something_near():
    left, right = (cv2.cvtColor(eye, cv2.COLOR_RGB2GRAY) for eye in stereo_motorcycle()[:2])
    assert near_search.find_near_cells(left, right, -32, 128) is None
