"""What the network is shown: the evidence for each of a cell's candidates, and what is known of the cell itself."""

from typing import NamedTuple

import cv2
import numpy as np

from cortex_vision_ros.base import simd
from cortex_vision_ros.base.compiled import in_parallel, inlined, kernel, strips
from cortex_vision_ros.base.images import Array, colour
from cortex_vision_ros.stereo import runners_up
from cortex_vision_ros.stereo.fine.candidates import COUNT, STRIP_ROWS, Candidates, Maps
from cortex_vision_ros.stereo.semi_global import LeftFeatures, codes_of

# Each of these has a channel for each candidate. The first two are 0 where it is out of the right eye's view.
CANDIDATE_FEATURES = (
    "code_mismatch",
    "colour_mismatch",  # between the eyes
    "hidden",  # how much nearer that is which the right eye sees there
    "source_unlikeness",  # in colour, between the cell and the one that the candidate comes from
    "offset",  # from the first guess
)
CELL_FEATURES = (
    "has_own",
    "is_trusted",
    "best_cost",  # this and the next two are the block's
    "second_cost",
    "mean_cost",
    "colour_step_x",
    "colour_step_y",
    "luma_step_x",
    "luma_step_y",
    "slope_x",
    "slope_y",
    "in_view",  # how far inside the right eye's view the first guess is
    "gap_left",  # to the nearest trusted cell
    "gap_right",
    "gap_above",
    "gap_below",
)
FEATURES = CANDIDATE_FEATURES + CELL_FEATURES
FIRST_CELL_CHANNEL = len(CANDIDATE_FEATURES) * COUNT
CHANNELS = FIRST_CELL_CHANNEL + len(CELL_FEATURES)
UNIT = 32  # about a feature's typical size
STRIDE = 2  # pixels between cells
GAIN_WINDOW = (41, 41)  # cells over which the eyes' difference in brightness is taken for the cameras' own


class Eyes(NamedTuple):
    """A cell's four codes, or its blue, green and red, are the bytes of a uint32.

    The right eye's have a cell at every column of pixels.
    """

    left_codes: Array
    right_codes: Array
    left_colours: Array
    right_colours: Array
    left_as_right: Array  # the left eye's colours as the right camera would give them


def features_of(
    left: LeftFeatures, right: Array, right_grey: Array, lowest: int, maps: Maps, candidates: Candidates
) -> Array:
    """Rows x columns x CHANNELS int8. `right` is the uint8 image, and `lowest` the search's."""
    rows, columns = maps.guess.shape
    right_codes = codes_of(right_grey, 0, rows * STRIDE + 1, left.tuning)[0]
    right_colours = _at_every_column(colour(right))
    left_colours = cv2.cvtColor(left.colours, cv2.COLOR_BGR2BGRA)
    left_as_right = _in_the_right_camera(left_colours, right_colours, maps.trusted, lowest)
    eyes = Eyes(
        _pooled(left.codes[0], STRIDE, rows, columns),
        _pooled(right_codes, 1, rows, right.shape[1]),
        *(each.view(np.uint32)[..., 0] for each in (left_colours, right_colours, left_as_right)),
    )
    features = np.empty((rows, columns, CHANNELS), np.int8)

    def describe(strip: tuple[int, int]) -> None:
        _describe_candidates(eyes, maps.trusted, candidates, lowest, strip, features)
        _describe_cells(left.colours, maps, lowest, strip, features)

    in_parallel(describe, strips(rows, STRIP_ROWS))
    return features


def _at_every_column(image: Array) -> Array:
    """BGRA: the mean of the 2x2 pixels from each column and every second row on."""
    means = cv2.blur(image, (STRIDE, STRIDE), anchor=(0, 0), borderType=cv2.BORDER_REPLICATE)
    return cv2.cvtColor(means[::STRIDE], cv2.COLOR_BGR2BGRA)


def _in_the_right_camera(left: Array, right: Array, trusted: Array, lowest: int) -> Array:
    differences = cv2.blur(_differences(left, right, trusted, lowest), (GAIN_WINDOW[0] // 4, GAIN_WINDOW[1] // 4))
    shift = differences / (differences[..., 3:] + np.float32(0.01))
    return cv2.add(left, cv2.resize(shift, left.shape[1::-1]), dtype=cv2.CV_8U)


@kernel
def _differences(left: Array, right: Array, trusted: Array, lowest: int) -> Array:
    """At every fourth cell that is matched: the right eye's blue, green and red less the left's, and 1."""
    rows, columns = trusted.shape
    differences = np.zeros(((rows + 3) // 4, (columns + 3) // 4, 4), np.float32)
    for y in range(0, rows, 4):
        for x in range(0, columns, 4):
            if np.isnan(trusted[y, x]):
                continue
            other = x * STRIDE - lowest - int(trusted[y, x] + 0.5)
            if 0 <= other < right.shape[1]:
                for channel in range(3):
                    difference = np.int32(right[y, other, channel]) - np.int32(left[y, x, channel])
                    differences[y // 4, x // 4, channel] = difference
                differences[y // 4, x // 4, 3] = 1
    return differences


@kernel
def _pooled(codes: Array, stride: int, rows: int, columns: int) -> Array:
    pooled = np.empty((rows, columns), np.uint32)
    for y in range(rows):
        upper = codes[y * STRIDE]
        lower = codes[y * STRIDE + 1]
        for x in range(columns):
            at = np.uint64(x * stride)
            beside = at + np.uint64(1)
            pooled[y, x] = upper[at] | (upper[beside] << 8) | (lower[at] << 16) | (lower[beside] << 24)
    return pooled


@inlined
def _squashed(values: simd.Lanes, scale: float) -> simd.Lanes:
    """Int8 lanes from float32 ones: linear near 0, a square root far from it, and UNIT at twice `scale`."""
    size = simd.square_root(simd.maximum(values, 0 - values) * (4 / scale) + 1) - 1
    size = simd.minimum(size * (UNIT / 2), 127)
    return simd.convert(simd.convert(simd.where(values < 0, 0 - size, size), np.int32), np.int8)


@inlined
def _colour_distance(first: simd.Lanes, second: simd.Lanes) -> simd.Lanes:
    """The sum over blue, green and red, as float32."""
    total = simd.distance(first & 255, second & 255)
    total += simd.distance((first >> 8) & 255, (second >> 8) & 255)
    total += simd.distance((first >> 16) & 255, (second >> 16) & 255)
    return simd.convert(total, np.float32)


@kernel
def _describe_candidates(
    eyes: Eyes, trusted: Array, candidates: Candidates, lowest: int, strip: tuple[int, int], features: Array
) -> None:
    left_codes, right_codes, left_colours, right_colours, left_as_right = eyes
    disparities, sources = candidates
    columns = features.shape[1]
    width = right_codes.shape[1]
    flat_colours = left_colours.ravel()
    seen = np.empty(width + 1, np.float32)  # the trusted disparity at each of the right eye's columns
    others = np.empty(COUNT, np.int32)
    gathered = np.empty((3, COUNT), np.uint32)
    nearer = np.empty(COUNT, np.float32)
    for y in range(*strip):
        seen[:] = -1
        for x in range(columns):
            if not np.isnan(trusted[y, x]):
                other = x * STRIDE - lowest - int(trusted[y, x] + 0.5)
                if 0 <= other < width:
                    seen[other] = max(seen[other], trusted[y, x])
                    seen[other + 1] = max(seen[other + 1], trusted[y, x])
        row_codes = right_codes[y]
        row_colours = right_colours[y]
        for x in range(columns):
            cell = y * columns + x
            values = simd.load(disparities, cell * COUNT, COUNT)
            places = (x * STRIDE - lowest) - simd.convert(values + 0.5, np.int32)
            is_in_view = (places >= 0) & (places < width)
            simd.store(others, 0, simd.minimum(simd.maximum(places, 0), width - 1))
            for k in range(COUNT):
                at = np.uint64(others[k])
                gathered[0, k] = row_codes[at]
                gathered[1, k] = row_colours[at]
                gathered[2, k] = flat_colours[np.uint64(sources[y, x, k])]
                nearer[k] = seen[at]

            bits = simd.convert(simd.count_bits(simd.load(gathered, 0, COUNT) ^ left_codes[y, x]), np.int32)
            mismatch = _colour_distance(
                simd.load(gathered, COUNT, COUNT), simd.full(left_as_right[y, x], np.uint32, COUNT)
            )
            own_colour = simd.full(left_colours[y, x], np.uint32, COUNT)
            unlikeness = _colour_distance(simd.load(gathered, 2 * COUNT, COUNT), own_colour)
            in_front = simd.load(nearer, 0, COUNT)
            hidden = simd.where(is_in_view & (in_front >= 0), in_front - values, 0)
            out = cell * CHANNELS
            simd.store(features, out, simd.convert(simd.where(is_in_view, (bits - 12) * 4, 0), np.int8))
            simd.store(features, out + COUNT, simd.where(is_in_view, _squashed(mismatch, 6) - UNIT, 0))
            simd.store(features, out + 2 * COUNT, _squashed(hidden, 1.5))
            simd.store(features, out + 3 * COUNT, _squashed(unlikeness, 10) - UNIT // 2)
            simd.store(features, out + 4 * COUNT, _squashed(values - disparities[y, x, 0], 0.6))


@kernel
def _describe_cells(colours: Array, maps: Maps, lowest: int, strip: tuple[int, int], features: Array) -> None:
    own, trusted, guess, _, slope_x, slope_y, nearest, blocks = maps
    rows, columns = guess.shape
    values = np.empty((columns, len(CELL_FEATURES)), np.float32)
    for y in range(*strip):
        below = min(y + 1, rows - 1)
        for x in range(columns):
            beside = min(x + 1, columns - 1)
            step_x = step_y = luma_x = luma_y = np.int32(0)
            for channel in range(3):
                across = np.int32(colours[y, beside, channel]) - np.int32(colours[y, x, channel])
                down = np.int32(colours[below, x, channel]) - np.int32(colours[y, x, channel])
                step_x += abs(across)
                step_y += abs(down)
                luma_x += across
                luma_y += down
            block_y = y // runners_up.BLOCK
            block_x = x // runners_up.BLOCK
            values[x, 0] = -1 if np.isnan(own[y, x]) else 1
            values[x, 1] = -1 if np.isnan(trusted[y, x]) else 1
            values[x, 2] = (blocks[block_y, block_x, runners_up.BEST_COST] - 7) / 2
            values[x, 3] = (blocks[block_y, block_x, runners_up.SECOND_COST] - 11) / 2
            values[x, 4] = (blocks[block_y, block_x, runners_up.MEAN_COST] - 15) / 2
            values[x, 5] = step_x / 8
            values[x, 6] = step_y / 8
            values[x, 7] = luma_x / 8
            values[x, 8] = luma_y / 8
            values[x, 9] = slope_x[y, x] * 10
            values[x, 10] = slope_y[y, x] * 10
            values[x, 11] = min((x * STRIDE - lowest - guess[y, x]) / 8, 2)
            for way in range(4):
                place = nearest[way, y, x]
                values[x, 12 + way] = -2 if place < 0 else (abs(place - (x if way < 2 else y)) - 2) / 2
        for x in range(columns):
            cell_values = simd.load(values, x * COUNT, COUNT)
            simd.store(features, (y * columns + x) * CHANNELS + FIRST_CELL_CHANNEL, _squashed(cell_values, 1))
