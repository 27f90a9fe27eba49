import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from cortex_vision_ros.base.pooling import block_means


@given(st.integers(1, 7), st.integers(7, 40), st.integers(7, 40), st.sampled_from([(), (3,)]))
def test_each_block_gives_its_mean(step, height, width, channels):
    image = np.random.default_rng(0).integers(0, 256, (height, width + 3, *channels), np.uint8)[:, :width]
    rows, columns = height // step, width // step
    expected = image[: rows * step, : columns * step].reshape(rows, step, columns, step, *channels).mean(axis=(1, 3))
    means = block_means(image, step)
    assert means.shape == expected.shape and np.abs(means - expected).max() <= 0.5
