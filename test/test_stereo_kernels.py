"""The vector kernels against plain NumPy statements of the same sums."""

import os
import subprocess
import sys
from pathlib import Path

import llvmlite.binding as llvm
import numba
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scenes import wall
from scipy import ndimage

from cortex_vision_ros import estimate_disparity
from cortex_vision_ros.camera import patches
from cortex_vision_ros.stereo import islands, sign_codes, volume, voting
from cortex_vision_ros.v1 import colour

seeds = st.integers(0, 10**6)


@given(seeds, st.integers(1, 20), st.integers(1, 70))
def test_spike_codes_are_the_signs_of_the_gabor_cells(seed, height, width):
    image = np.random.default_rng(seed).integers(0, 256, (height, width), np.uint8)
    codes = np.empty((height, (width // 16 + 1) * 16), np.uint8)
    sign_codes.encode(image, 0, 1.2, 4.0, codes)
    fields = [part for cell in sign_codes.cells(1.2, 4.0) for part in (cell.field().real, cell.field().imag)]
    for bit, field in enumerate(fields):
        response = ndimage.correlate(image.astype(float), field, mode="nearest")
        clear = np.abs(response - sign_codes.THRESHOLD) > 5e-4
        assert np.array_equal((codes[:, :width] >> bit & 1)[clear], (response > sign_codes.THRESHOLD)[clear])


@given(seeds, st.integers(1, 5), st.integers(1, 45), st.integers(-40, 50), st.integers(1, 70), st.sampled_from([1, 2]))
def test_matching_is_the_hamming_distance(seed, rows, width, lowest, count, stride):
    left, right = np.random.default_rng(seed).integers(0, 256, (2, 1, rows * stride + 1, width + 2), np.uint8)
    fields, columns = np.array([(0, 0, 0), (0, 0, 1), (0, 1, 0), (0, 1, 1)]), -(-width // stride)
    cost = np.zeros((rows, columns + 1, -(-count // 32) * 32), np.uint8)
    volume.match(left, right, fields, stride, width, lowest, count, cost)
    y, x, d = np.indices((rows, columns, count)) * np.array([stride, stride, 1])[:, None, None, None]
    other = x - lowest - d
    differing = [left[0, y + dy, x + dx] ^ right[0, y + dy, other.clip(0, width - 1) + dx] for _, dy, dx in fields]
    distance = np.unpackbits(np.array(differing), axis=0).sum(axis=0)
    assert np.array_equal(
        cost[:, :columns, :count], np.where((other >= 0) & (other < width), distance, volume.OUT_OF_VIEW)
    )
    assert (cost[:, :columns, count:] >= volume.OUT_OF_RANGE).all()


def path_down(cost, jump, step_penalty):
    """jump[y] is the price between rows y - 1 and y."""
    path = cost.astype(int)
    for y in range(1, len(cost)):
        before, price = path[y - 1] - path[y - 1].min(axis=1, keepdims=True), jump[y][:, None]
        padded = np.pad(before, ((0, 0), (1, 1)), constant_values=999)
        beside = np.minimum(padded[:, :-2], padded[:, 2:]) + np.minimum(step_penalty, price)
        path[y] += np.minimum(np.minimum(before, beside), price)
    return path


@given(seeds, st.integers(1, 21), st.integers(1, 19), st.sampled_from([32, 96]), st.integers(0, 3))
def test_support_is_four_semi_global_paths(seed, rows, columns, depth, top):
    random, top = np.random.default_rng(seed), min(top, rows - 1)
    cost = random.integers(0, 33, (rows, columns + 1, depth), np.uint8)
    (jump_x, jump_y) = random.integers(5, 121, (2, rows, columns + 1), np.uint8)
    total = np.zeros_like(cost)
    volume.aggregate(cost, jump_x.ravel(), jump_y.ravel(), 14, top, rows, total)

    def both_ways(cost, jump):
        return path_down(cost, jump, 14) + path_down(cost[::-1], np.roll(jump[::-1], 1, axis=0), 14)[::-1]

    across = both_ways(cost[:, :columns].swapaxes(0, 1), jump_x[:, :columns].T).swapaxes(0, 1)
    expected = np.minimum(both_ways(cost[:, :columns], jump_y[:, :columns]) + across, 255)
    assert np.array_equal(total[top:, :columns], expected[top:])


@given(seeds, st.integers(1, 11), st.integers(1, 30), st.sampled_from([32, 288]), st.sampled_from([1, 2]))
def test_winners_are_the_minima_that_both_eyes_agree_on(seed, rows, columns, depth, stride):
    total = np.random.default_rng(seed).integers(0, 256, (rows, columns + 1, depth), np.uint8)
    winners = np.empty((rows, columns), np.int16)
    volume.choose(total, 0, stride, winners)
    x, d = np.indices((columns, depth))
    for row, chosen in zip(total[:, :columns] // 2, winners, strict=True):
        for column, best in enumerate(row.argmin(axis=1)):
            rivals = x * stride - d == column * stride - best
            other = min(zip(row[rivals], d[rivals], strict=True))[1]
            assert chosen[column] == (best if abs(other - best) <= 1 else volume.UNKNOWN)


@given(seeds, st.integers(1, 6), st.integers(1, 40))
def test_the_vote_is_a_colour_weighted_median(seed, rows, columns):
    random = np.random.default_rng(seed)
    image = random.integers(90, 130, (rows, columns, 3), np.uint8)
    disparity = random.choice([5.0, 20.0, 40.0], (rows, columns))
    voted = voting.refine(disparity, image, 0, 64, [voting.VotingPass(1, 1, colour_range=30, quorum=0)])
    for y, x in np.ndindex(rows, columns):
        near = np.ix_(np.clip([y - 1, y, y + 1], 0, rows - 1), range(max(x - 1, 0), min(x + 2, columns)))
        weights = (np.maximum(30 - np.abs(image[near].astype(int) - image[y, x]).max(axis=2), 0) // 2) ** 2 + 4
        assert voted[y, x] == min(
            v for v in disparity[near].ravel() if weights[disparity[near] <= v].sum() > weights.sum() // 2
        )


@given(seeds, st.integers(1, 25), st.integers(1, 40))
def test_islands_are_connected_surfaces_with_too_little_evidence(seed, rows, columns):
    random = np.random.default_rng(seed)
    disparity = voting.padded_maps(rows, columns, volume.UNKNOWN)[0]
    disparity[:, :columns] = random.choice([-1, 100, 900], (rows, columns), p=[0.1, 0.6, 0.3])
    mismatch, expected = random.integers(0, 11, disparity.shape, np.uint8), disparity.copy()
    evidence = np.zeros(disparity.shape)
    for value in (100, 900):
        pieces, _ = ndimage.label(disparity == value)
        sums = np.bincount(pieces.ravel(), np.maximum(islands.GOOD_MATCH_BITS - mismatch.astype(int), 0).ravel())
        evidence[pieces > 0] = sums[pieces[pieces > 0]]
    well_matched = (evidence >= 30).sum(axis=1) > islands.WELL_MATCHED_SHARE * (disparity.shape[1] - voting.GUTTER)
    expected[evidence < np.where(well_matched, 30 * islands.GAP_EVIDENCE_SHARE, 30)[:, None]] = volume.UNKNOWN
    islands.drop_unsupported(disparity, mismatch, 30)
    assert np.array_equal(disparity, expected)


@pytest.mark.slow
def test_the_answer_does_not_depend_on_threads():
    code = (
        "import scenes, zlib, cortex_vision_ros as c; "
        "print(zlib.crc32(c.estimate_disparity(*scenes.wall(9, 300, 500))))"
    )
    answers = {
        subprocess.check_output(
            [sys.executable, "-c", code], cwd=Path(__file__).parent, env=os.environ | {"NUMBA_NUM_THREADS": count}
        )
        for count in "13"
    }
    assert len(answers) == 1


@pytest.mark.parametrize(
    "kernel",
    [
        sign_codes._encode,
        volume.match,
        volume.jump_penalties,
        volume.aggregate,
        volume.choose,
        volume.interpolate,
        voting._vote,
        patches._correlations,
        colour._filter_along,
    ],
)
@pytest.mark.slow
def test_vector_kernels_generate_neon_for_aarch64(kernel):
    estimate_disparity(*wall())
    colour.adaptive_filter(np.zeros((3, 20, 20), np.float32))
    signature = kernel.signatures[0] if kernel.signatures else (numba.uint8[:, :], numba.uint8[:, :])
    fresh = numba.njit(signature, error_model="numpy")(kernel.py_func)
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    machine = llvm.Target.from_triple("aarch64-unknown-linux-gnu").create_target_machine(cpu="cortex-a72")
    # The host's back end has already rewritten the decrement in Numba's own reference counting.
    text = (
        fresh.inspect_llvm(fresh.signatures[0])
        .replace("llvm.x86.atomic.sub.cc.i64", "decrement")
        .replace(" immarg)", ")")
    )
    module = llvm.parse_assembly(text)
    module.triple, module.data_layout = "aarch64-unknown-linux-gnu", str(machine.target_data)
    assert "llvm.x86" not in text
    assert any(lanes in machine.emit_assembly(module) for lanes in (".16b", ".8h", ".4s", ".4h"))
