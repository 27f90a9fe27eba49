import cv2
import numpy as np
import pytest
from scenes import square_before_wall, texture
from scipy import ndimage

from cortex_vision_ros import estimate_disparity
from cortex_vision_ros.stereo.thesis import enhancement, models, population, viewpoints
from cortex_vision_ros.v1 import lines
from cortex_vision_ros.v1.gabor import bank
from cortex_vision_ros.v1.simple_cells import bank_responses


@pytest.mark.parametrize("width", [9, 45])
def test_a_bank_answers_as_its_fields_do(width):
    image = texture(30, width).astype(np.float32)
    responses = bank_responses(image, 2.0, 4.0)
    for cell, (even, odd) in zip(bank(2.0, 4.0, 8), responses, strict=True):
        assert even == pytest.approx(cv2.filter2D(image, -1, cell.field().real), abs=1e-3)
        assert odd == pytest.approx(cv2.filter2D(image, -1, cell.field().imag), abs=1e-3)


def by_the_equations(left, right, count):
    """Eq. 4.3 to 4.5 and 4.10, with every cell on every pixel."""
    activity = []
    for sigma in population.SIGMAS:
        taps = population.gaussian_taps(sigma)
        for cell in bank(sigma, 2 * sigma, 8):
            ours = cell.respond(left)
            for shift in range(count):
                theirs = np.roll(cell.respond(right), shift, axis=1)
                binocular = cv2.sepFilter2D(2 * (ours * theirs.conj()).real, -1, taps, taps)
                monocular = cv2.sepFilter2D(np.abs(ours) ** 2 + np.abs(theirs) ** 2, -1, taps, taps)
                activity.append(cv2.sepFilter2D(binocular / monocular, -1, taps, taps))
    groups = [5 * scale + min(index, 8 - index) for scale in range(3) for index in range(8)]
    code = population.learn_code(count)[groups].transpose(1, 0, 2).reshape(count, -1)
    code = (code - code.mean(axis=1, keepdims=True)) / code.std(axis=1, keepdims=True)
    activity = (activity - np.mean(activity, axis=0)) / np.std(activity, axis=0)
    return np.maximum(np.tensordot(code, activity, 1) / len(activity), 0)


def test_the_kernels_decode_as_the_equations_do():
    left = texture(64, 90).astype(np.float32)
    right = np.roll(left, -5, axis=1)
    expected = by_the_equations(left, right, 12)[:, 20:44:2, 32:66:2].transpose(1, 0, 2)
    found = population.decode([(left, right)], 0, 12)[10:22, :, 16:33]
    assert (found.argmax(axis=1) == 5).all()
    assert found == pytest.approx(expected, abs=0.08)


def test_the_answer_does_not_depend_on_the_threads(monkeypatch):
    left = texture(130, 80)
    right = np.roll(left, -5, axis=1)
    answers = []
    for threads in (1, 3):
        monkeypatch.setattr(population, "thread_count", lambda count=threads: count)
        answers.append(population.decode([(left.astype(np.float32), right.astype(np.float32))], -3, 40))
    assert answers[0] == pytest.approx(answers[1], abs=1e-5)


@pytest.mark.parametrize("model", ["l", "lcv", "ledm", "lcvb"])
@pytest.mark.parametrize(("shift", "lowest"), [(-7, -20), (41, 5)])
def test_any_range_is_searched(model, shift, lowest):
    left = texture(48, 140)
    disparity = estimate_disparity(left, np.roll(left, -shift, axis=1), lowest + 45, model, min_disparity=lowest)
    assert np.nanmedian(disparity[:, 55:120]) == pytest.approx(shift, abs=0.1)


def test_without_fractions_winners_are_whole_and_guesses_are_told_from_measurements():
    left, right, _ = square_before_wall()
    disparity, layers = models.estimate(left, right, 0, 32, "lcvb", dense=False, fractions=False)
    assert np.isnan(disparity[48:92, 58:68]).mean() > 0.4  # one eye sees this
    assert (disparity[np.isfinite(disparity)] % 1 == 0).all()
    assert layers["viewpoints"][70, 100].tolist() == [20, 20, 20]


@pytest.mark.parametrize("degrees", [-30, -13, -10, 0, 13, 30])
def test_an_upright_edge_keeps_its_polarity_as_it_leans(degrees):
    y, x = np.indices((64, 64)) - 32
    across = x * np.cos(np.radians(degrees)) + y * np.sin(np.radians(degrees))
    kinds = lines.find_events((100 + 100 * np.clip(across, 0, 1)).astype(np.float32), 8).kinds[20:44, 12:52]
    assert (kinds == lines.RISING_EDGE).sum() >= 20
    assert not (kinds == lines.FALLING_EDGE).any()


def test_the_energy_map_is_kept_as_far_as_it_can_be_reached_from_a_line():
    slope = np.tile(np.linspace(10, 14, 40, dtype=np.float32), (20, 1))
    slope[:, 30:] += 4  # a step within T's last value
    energy = slope.copy()
    energy[8:13, 10:15] = 40  # a false match, with no line on it
    energy[2:7, 20:25] = 30  # a true surface, with one
    found = np.full((20, 40), np.nan, np.float32)
    found[15, 3], found[4, 22] = 10, 30
    grown = enhancement.with_lines(energy, found)
    assert grown[8:13, 10:15] == pytest.approx(slope[8:13, 10:15], abs=0.5)
    assert np.array_equal(grown[energy < 40], energy[energy < 40])


def test_lines_take_over_a_region_where_the_energy_map_is_far_off():
    energy = np.full((9, 30), 10, np.float32)
    energy[:, 20:] = 40
    found = np.full((9, 30), np.nan, np.float32)
    found[4, 4], found[:, 25] = 10, 22
    grown = enhancement.with_lines(energy, found)
    assert (grown[:, :20] == 10).all() and (grown[:, 24:] == 22).all()


def test_keypoints_lie_at_a_line_s_ends_and_a_crossing_but_not_along_or_beside_it():
    image = np.full((120, 200), 100, np.float32)
    image[60, 30:170] = 220
    image[:, 100] = 220
    rows, columns = np.nonzero(lines.find_events(image, 6).keypoints)
    distances = np.hypot(rows[:, None] - 60, columns[:, None] - np.array([30, 100, 169]))
    assert distances.min(axis=0).max() <= 3
    assert distances.min(axis=1).max() <= 6


def test_grouping_cells_mend_a_gap_or_a_wrong_cell_in_a_line_and_do_not_lengthen_it():
    whole = np.zeros((20, 24), np.uint8)
    whole[3:17, 10] = lines.RISING_EDGE
    broken = whole.copy()
    broken[6, 10], broken[12, 10] = lines.NONE, lines.DARK_LINE
    assert np.array_equal(lines.continued(broken, np.zeros((20, 24), np.int32)), whole)


def test_small_bumps_and_pits_take_their_surround_and_large_ones_stay():
    level = np.full((20, 40), 10, np.float32)
    level[5:10, 30:35] = 20
    spoilt = level.copy()
    spoilt[5:8, 5:8] = 20
    spoilt[5:8, 15:18] = 2
    assert np.array_equal(enhancement.without_bumps(spoilt, 0), level)


def test_a_step_moves_to_the_border_beside_it():
    disparity = np.where(np.indices((9, 30))[1] < 15, 20, 10).astype(np.float32)
    borders = np.zeros((9, 30), bool)
    borders[:, 10] = True
    sharp = enhancement.sharpened(disparity, borders, np.zeros((9, 30), np.uint8))
    assert sharp[4].tolist() == [20] * 11 + [10] * 19


def test_the_last_step_is_a_plain_median_of_radius_six():
    disparity = np.random.default_rng(0).integers(-4, 30, (25, 31)).astype(np.float32)
    disc = np.hypot(*(np.indices((13, 13)) - 6)) <= 6
    expected = ndimage.median_filter(disparity, footprint=disc, mode="nearest")
    assert np.array_equal(enhancement.circular_median(disparity, -4), expected)


def test_a_gap_takes_the_lesser_median_beside_it():
    row = np.array([[8, 8, 30, np.nan, np.nan, 2, 12, 12]], np.float32)
    assert viewpoints.filled_along_rows(row)[0, 3:5].tolist() == [8, 8]
