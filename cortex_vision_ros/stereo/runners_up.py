"""The two best matches of each block of cells, by the raw cost. Aggregation hides that a match has a rival."""

import numpy as np

from cortex_vision_ros.base import simd
from cortex_vision_ros.base.compiled import inlined, kernel
from cortex_vision_ros.base.images import Array
from cortex_vision_ros.stereo.volume import CHANCE, LANES

BLOCK = 4  # cells along a side
APART = 3  # disparities, from which a second minimum is another match
INDEX_BITS = 9  # of a key, which holds a cost above them
NO_KEY = 2**30

# The channels. Disparities count from the search's lowest, and costs are mean differing bits.
BEST, BEST_COST, SECOND, SECOND_COST, MEAN_COST = range(5)


def blank_blocks(rows: int, columns: int) -> Array:
    """For so many cells."""
    return np.empty((-(-rows // BLOCK), -(-columns // BLOCK), MEAN_COST + 1), np.float32)


@inlined
def _cost_at(pooled: Array, index: int, count: int) -> np.float32:
    """At the tip of the V through a minimum, so that a match between two whole disparities is at no disadvantage."""
    if not 0 < index < count - 1:
        return np.float32(pooled[index + 1])
    return np.float32(pooled[index + 1]) - np.float32(abs(np.int32(pooled[index]) - np.int32(pooled[index + 2]))) / 2


@kernel
def find_runners_up(cost: Array, top: int, bottom: int, count: int, blocks: Array) -> None:
    """Fill `blocks` from the rows `top` to `bottom` of a cost volume with `count` disparities."""
    columns = cost.shape[1] - 1
    depth = cost.shape[2]
    pooled = np.full(depth + 2, 2**14, np.int16)  # with a guard at each end
    index = np.arange(depth).astype(np.int32)
    for row in range(len(blocks)):
        first_row = top + row * BLOCK
        last_row = min(first_row + BLOCK, bottom)
        for column in range(blocks.shape[1]):
            last_column = min((column + 1) * BLOCK, columns)
            keys = simd.full(NO_KEY, np.int32, LANES)
            for k in range(0, depth, LANES):
                total = simd.full(0, np.int16, LANES)
                for y in range(first_row, last_row):
                    for x in range(column * BLOCK, last_column):
                        total += simd.convert(simd.load(cost, (y * (columns + 1) + x) * depth + k, LANES), np.int16)
                simd.store(pooled, k + 1, total)
                keys = simd.minimum(keys, (simd.convert(total, np.int32) << INDEX_BITS) | simd.load(index, k, LANES))
            best = simd.least(keys) & (2**INDEX_BITS - 1)

            keys = simd.full(NO_KEY, np.int32, LANES)
            sums = simd.full(0, np.int32, LANES)
            for k in range(0, depth, LANES):
                here = simd.load(pooled, k + 1, LANES)
                places = simd.load(index, k, LANES)
                is_minimum = here <= simd.minimum(simd.load(pooled, k, LANES), simd.load(pooled, k + 2, LANES))
                is_rival = is_minimum & (simd.distance(places, best) >= APART) & (places < count)
                wide = simd.convert(here, np.int32)
                keys = simd.minimum(keys, simd.where(is_rival, (wide << INDEX_BITS) | places, NO_KEY))
                sums += simd.where(places < count, wide, 0)
            second = simd.least(keys) & (2**INDEX_BITS - 1)

            share = np.float32(1) / np.float32((last_row - first_row) * (last_column - column * BLOCK))
            has_rival = simd.least(keys) < NO_KEY
            blocks[row, column, BEST] = best
            blocks[row, column, BEST_COST] = _cost_at(pooled, best, count) * share
            blocks[row, column, SECOND] = second if has_rival else best
            blocks[row, column, SECOND_COST] = _cost_at(pooled, second, count) * share if has_rival else CHANCE
            blocks[row, column, MEAN_COST] = np.float32(simd.total(sums)) * share / np.float32(count)
