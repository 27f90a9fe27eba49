"""Each vector operation against NumPy, on whatever CPU this is."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from cortex_vision_ros.base import simd
from cortex_vision_ros.base.compiled import kernel

LANES = 24


@kernel
def integer_results(first, second, results, widened):
    a = simd.load(first, 0, LANES)
    b = simd.load(second, 0, LANES)
    every_result = (
        a + b,
        a - 3,
        a * b,
        (a & b) | (a ^ 5),
        (a >> 2) + (b << 1),
        simd.minimum(a, b),
        simd.maximum(a, 7),
        simd.distance(a, b),
        simd.add_saturated(a, b),
        simd.subtract_saturated(a, b),
        simd.count_bits(a),
        simd.where(a < b, a, 1) + simd.where(a <= b, 2, b),
        simd.where(a > b, a, 1) + simd.where(a >= b, 2, b) + simd.where(a == b, a, 0),
    )
    for row in range(len(every_result)):
        simd.store(results, row * LANES, every_result[row])
    simd.store(widened, 0, simd.convert(simd.each_twice(simd.every_third(a)), np.int32))
    return simd.least(a), simd.lane(a, 5)


@kernel
def float_results(values, roots, truncated):
    a = simd.convert(simd.load(values, 0, LANES), np.float32)
    quarters = (a * a - simd.full(0, np.float32, LANES)) / 4
    simd.store(roots, 0, simd.where(a >= 0, simd.square_root(quarters), -1) + 0.25)
    simd.store(truncated, 0, simd.convert(a / 3, np.int16))


@pytest.mark.parametrize("dtype", [np.uint8, np.int16])
@given(data=st.data())
@pytest.mark.slow
def test_integer_lanes_keep_their_type(dtype, data):
    a = data.draw(arrays(dtype, LANES))
    b = data.draw(arrays(dtype, LANES))
    exact_a = a.astype(int)
    limits = np.iinfo(dtype)
    expected = [
        a + b,
        a - 3,
        a * b,
        (a & b) | (a ^ 5),
        (a >> 2) + (b << 1),
        np.minimum(a, b),
        np.maximum(a, 7),
        np.abs(exact_a - b),
        np.clip(exact_a + b, limits.min, limits.max),
        np.clip(exact_a - b, limits.min, limits.max),
        np.unpackbits(a.view(np.uint8)).reshape(LANES, -1).sum(axis=1, dtype=int),
        np.where(a < b, a, 1) + np.where(a <= b, 2, b),
        np.where(a > b, a, 1) + np.where(a >= b, 2, b) + np.where(a == b, a, 0),
    ]
    results = np.zeros((len(expected), LANES), dtype)
    widened = np.zeros(LANES // 3 * 2, np.int32)
    assert integer_results(a, b, results, widened) == (a.min(), a[5])
    np.testing.assert_array_equal(results, np.array(expected).astype(dtype))
    np.testing.assert_array_equal(widened, np.repeat(a[::3], 2))


@given(arrays(np.int16, LANES))
def test_float_lanes(values):
    roots = np.zeros(LANES, np.float32)
    truncated = np.zeros(LANES, np.int16)
    float_results(values, roots, truncated)
    np.testing.assert_allclose(roots, np.where(values >= 0, values / 2, -1) + 0.25, rtol=1e-6)
    np.testing.assert_array_equal(truncated, np.trunc(values / 3))
