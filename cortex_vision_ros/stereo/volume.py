"""Kernels on one strip of the cost volume: matching, aggregation and selection.

A volume is rows x columns x disparities of bytes. Disparities are padded to whole vectors, and there is one
spare column, which keeps rows from falling on the same cache sets.
"""

import math

import numpy as np

from cortex_vision_ros.base import simd
from cortex_vision_ros.base.compiled import inlined, kernel
from cortex_vision_ros.base.images import Array

LANES = 32
CHANCE = 16  # differing bits, of 32, between unrelated codes
OUT_OF_VIEW = 14  # the cost beyond the right image: under chance, so that a random match does not win there
OUT_OF_RANGE = 128  # the cost of the padding beyond the search, which never wins
SUBPIXELS = 32  # steps of a stored disparity to a pixel
UNKNOWN = -1
ROWS_AT_ONCE = 8  # independent chains that hide each other's latency
FIELDS = 4  # codes that a binocular cell pools
MAX_FRACTION = 0.7  # of a pixel, by which a fit may move a winner

# The columns of `fields`.
PLANE = 0
DY = 1
DX = 2

# A key holds a cost's top 7 bits above a disparity's 9, so that one minimum finds both.
KEY_COST = 0xFE00
KEY_INDEX = 0x1FF
WORST_KEY = 0xFFFF


def whole_vectors(disparities: float) -> int:
    """A number of disparities, rounded up to what a search of them costs anyway."""
    return LANES * math.ceil(disparities / LANES)


@inlined
def _field_row(codes: Array, field: Array, y: int) -> Array:
    return codes[field[PLANE], y + field[DY], field[DX] :]


@kernel
def match(
    left: Array, right: Array, fields: Array, stride: int, width: int, lowest: int, count: int, cost: Array
) -> None:
    """Fill the volume `cost` with Hamming distances, for `count` disparities from `lowest` up.

    The eyes are planes x rows x columns of uint8 codes, from images `width` pixels wide. A binocular cell lies at
    every `stride` pixels, and pools the four codes that the rows of `fields` name.
    """
    rows = cost.shape[0]
    columns = cost.shape[1] - 1
    depth = cost.shape[2]
    pitch = columns * stride + depth
    # The right eye's rows are reversed, so that rising disparity is rising address.
    first = (columns - 1) * stride - lowest
    start = min(max(first - width + 1, 0), pitch)
    stop = max(min(first + 1, pitch), 0)
    backwards = np.zeros((FIELDS, pitch), np.uint8)
    in_view = np.zeros(pitch, np.uint8)
    in_view[start:stop] = 1
    floor = np.zeros(depth, np.uint8)
    floor[count:] = OUT_OF_RANGE
    for y in range(rows):
        for field in range(FIELDS):
            source = right[fields[field, PLANE], y * stride + fields[field, DY]]
            target = backwards[field]
            for i in range(start, stop):
                target[np.uint64(i)] = source[np.uint64(first - i + fields[field, DX])]
        row_a = _field_row(left, fields[0], y * stride)
        row_b = _field_row(left, fields[1], y * stride)
        row_c = _field_row(left, fields[2], y * stride)
        row_d = _field_row(left, fields[3], y * stride)
        for x in range(columns):
            pixel = np.uint64(x * stride)
            at = (columns - 1 - x) * stride
            out = (y * (columns + 1) + x) * depth
            code_a = row_a[pixel]
            code_b = row_b[pixel]
            code_c = row_c[pixel]
            code_d = row_d[pixel]
            for k in range(0, depth, LANES):
                differs_a = simd.load(backwards, at + k, LANES) ^ code_a
                differs_b = simd.load(backwards, pitch + at + k, LANES) ^ code_b
                differs_c = simd.load(backwards, 2 * pitch + at + k, LANES) ^ code_c
                differs_d = simd.load(backwards, 3 * pitch + at + k, LANES) ^ code_d
                # A carry-save adder counts three bytes with two counts.
                one_of_two = differs_a ^ differs_b
                ones = simd.count_bits(one_of_two ^ differs_c)
                twos = simd.count_bits((differs_a & differs_b) | (differs_c & one_of_two))
                distance = twos + twos + ones + simd.count_bits(differs_d)
                seen = simd.where(simd.load(in_view, at + k, LANES) == 0, OUT_OF_VIEW, distance)
                simd.store(cost, out + k, seen | simd.load(floor, k, LANES))


@kernel
def jump_penalties(
    colours: tuple[Array, ...], first: int, last: int, columns: int, penalty: int, least: int, edge: float
) -> tuple[Array, Array]:
    """What a jump costs from the cell to the left, and from the one above: depth may jump cheaply where colour does.

    Both are flat uint8, with a volume's pitch, for the rows of the colour planes from `first` up to `last`.
    """
    penalties = np.empty((2, (last - first) * (columns + 1) + LANES), np.uint8)
    for axis, back in enumerate((1, colours[0].shape[1])):
        for y in range(first, last):
            for x in range(0, columns, LANES):
                at = y * colours[0].shape[1] + x
                step = simd.full(0, np.uint8, LANES)
                for plane in colours:
                    step = simd.maximum(
                        step, simd.distance(simd.load(plane, at, LANES), simd.load(plane, at - back, LANES))
                    )
                reduced = simd.convert(penalty * edge / (simd.convert(step, np.float32) + edge), np.int32)
                out = axis * penalties.shape[1] + (y - first) * (columns + 1) + x
                simd.store(penalties, out, simd.maximum(simd.convert(reduced, np.uint8), least))
    return penalties[0], penalties[1]


@inlined
def _sweep(
    cost: Array,
    total: Array,
    jump: Array,
    step_penalty: int,
    origin: int,
    along: int,
    steps: int,
    across: int,
    paths: int,
    skip: int,
    adds: bool,
) -> None:
    """Parallel paths of aggregation, each of so many `steps`, written to `total` or, if `adds`, added to it.

    The first path starts at the cell `origin`. Steps are `along` cells apart, and paths `across`. The first `skip`
    steps only warm the paths up.
    """
    depth = cost.shape[2]
    pitch = depth + LANES
    # Each path's costs at the last step and at this one, which swap places, between guards of 255.
    state = np.full(2 * paths * pitch + LANES, 255, np.uint8)
    for path in range(paths):
        state[LANES + path * pitch : (path + 1) * pitch] = 0
    best = np.zeros(paths, np.uint8)
    for step in range(steps):
        old = LANES + (step & 1) * paths * pitch
        new = LANES + (1 - (step & 1)) * paths * pitch
        for path in range(paths):
            cell = origin + step * along + path * across
            floor = simd.full(best[np.uint64(path)], np.uint8, LANES)
            # A jump's penalty is kept with the later of its two cells, which on the way back is the one just left.
            penalty_cell = cell - along if along < 0 and step > 0 else cell
            jump_cost = simd.full(jump[np.uint64(penalty_cell)], np.uint8, LANES)
            step_cost = simd.minimum(jump_cost, step_penalty)
            lowest = simd.full(255, np.uint8, LANES)
            for k in range(0, depth, LANES):
                at = old + path * pitch + k
                out = cell * depth + k
                beside = simd.minimum(simd.load(state, at - 1, LANES), simd.load(state, at + 1, LANES))
                cheapest = simd.minimum(simd.load(state, at, LANES), simd.add_saturated(beside, step_cost)) - floor
                value = simd.add_saturated(simd.minimum(cheapest, jump_cost), simd.load(cost, out, LANES))
                simd.store(state, new + path * pitch + k, value)
                lowest = simd.minimum(lowest, value)
                if step >= skip:
                    simd.store(total, out, simd.add_saturated(simd.load(total, out, LANES), value) if adds else value)
            best[np.uint64(path)] = simd.least(lowest)


@kernel
def aggregate(
    cost: Array, jump_x: Array, jump_y: Array, step_penalty: int, top: int, bottom: int, total: Array
) -> None:
    """Sum the path costs from four directions over rows `top` to `bottom`.

    A change of one disparity costs `step_penalty`. A larger one costs `jump_x` or `jump_y`, flat arrays that give for
    each cell the penalty of a jump from the cell to its left or above it.
    """
    rows, pitch = cost.shape[:2]
    columns = pitch - 1
    _sweep(cost, total, jump_y, step_penalty, 0, pitch, bottom, 1, columns, top, False)
    _sweep(cost, total, jump_y, step_penalty, (rows - 1) * pitch, -pitch, rows - top, 1, columns, rows - bottom, True)
    for y in range(top, bottom, ROWS_AT_ONCE):
        paths = min(ROWS_AT_ONCE, bottom - y)
        _sweep(cost, total, jump_x, step_penalty, y * pitch, 1, columns, pitch, paths, 0, True)
        _sweep(cost, total, jump_x, step_penalty, y * pitch + columns - 1, -1, columns, pitch, paths, 0, True)


@kernel
def choose(total: Array, top: int, stride: int, winners: Array) -> None:
    """Fill the int16 `winners` from row `top` of the volume on.

    Each is the cell's best disparity index, or UNKNOWN where the right eye prefers another by over one.
    """
    rows = len(winners)
    columns = total.shape[1] - 1
    depth = total.shape[2]
    pitch = columns * stride + depth
    index = np.arange(depth).astype(np.uint16)
    # The best key that ends on each pixel of the right eye, whose rows are reversed.
    rival = np.empty((ROWS_AT_ONCE, pitch), np.uint16)
    for block in range(0, rows, ROWS_AT_ONCE):
        count = min(ROWS_AT_ONCE, rows - block)
        rival[:] = WORST_KEY
        for x in range(columns):
            for row in range(count):
                at = ((top + block + row) * (columns + 1) + x) * depth
                seen = row * pitch + (columns - 1 - x) * stride
                best = simd.full(WORST_KEY, np.uint16, LANES)
                for k in range(0, depth, LANES):
                    cost = simd.convert(simd.load(total, at + k, LANES), np.uint16)
                    key = ((cost << 8) & KEY_COST) | simd.load(index, k, LANES)
                    best = simd.minimum(best, key)
                    simd.store(rival, seen + k, simd.minimum(simd.load(rival, seen + k, LANES), key))
                winners[np.uint64(block + row), np.uint64(x)] = simd.least(best) & KEY_INDEX
        for row in range(count):
            chosen = winners[block + row]
            rivals = rival[row]
            for x in range(columns):
                other = np.int64(rivals[np.uint64((columns - 1 - x) * stride + chosen[x])] & KEY_INDEX)
                chosen[x] = chosen[x] if abs(other - chosen[x]) <= 1 else UNKNOWN


@kernel
def interpolate(
    cost: Array,
    codes: Array,
    top: int,
    stride: int,
    width: int,
    lowest: int,
    count: int,
    disparity: Array,
    mismatch: Array,
) -> None:
    """Turn the winners in `disparity` into subpixels, and note each one's own Hamming distance in `mismatch`.

    The distance between sign codes rises linearly with a small shift, so the fit is a V and not a parabola. It
    uses the raw cost, pooled over 3x3 cells: aggregation would pull it towards whole pixels.
    """
    rows = len(disparity)
    columns = cost.shape[1] - 1
    depth = cost.shape[2]
    pitch = (columns + 1) * depth
    for y in range(rows):
        here = (top + y) * pitch
        above = max(top + y - 1, 0) * pitch
        below = min(top + y + 1, len(cost) - 1) * pitch
        chosen = disparity[y]
        distances = mismatch[y]
        row_codes = codes[(top + y) * stride]
        for x in range(columns):
            winner = np.int64(chosen[x])
            if winner < 0 or not 0 <= x * stride - lowest - winner < width:
                chosen[x] = UNKNOWN
                distances[x] = CHANCE
                continue
            # Flat light matches flat light at any disparity, which is no evidence.
            distances[x] = (
                cost[np.uint64(top + y), np.uint64(x), np.uint64(winner)]
                if row_codes[np.uint64(x * stride)]
                else CHANCE
            )
            offset = np.float32(0)
            if 0 < winner < count - 1:
                pooled = simd.full(0, np.uint16, 4)
                for column in (max(x - 1, 0), x, min(x + 1, columns - 1)):
                    at = column * depth + winner - 1
                    three = (
                        simd.load(cost, above + at, 4) + simd.load(cost, here + at, 4) + simd.load(cost, below + at, 4)
                    )
                    pooled += simd.convert(three, np.uint16)
                lower = np.float32(simd.lane(pooled, 0))
                centre = np.float32(simd.lane(pooled, 1))
                upper = np.float32(simd.lane(pooled, 2))
                slope = max(max(lower, upper) - centre, np.float32(1))
                limit = np.float32(MAX_FRACTION)
                offset = min(max((lower - upper) / (slope + slope), -limit), limit)
            chosen[x] = np.int16((np.float32(winner) + offset) * np.float32(SUBPIXELS) + np.float32(0.5))
