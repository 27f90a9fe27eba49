"""A weighted median filter: neighbours of a like colour vote on each disparity. It is not from the thesis.

Maps are int16 in 1/SUBPIXELS of a pixel, UNKNOWN where there is no value. Every row ends in a gutter of at least
GUTTER unknowns, and a spare row lies above and below, so that a vector may be loaded from beside the image.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from cortex_vision_ros.base import simd
from cortex_vision_ros.base.compiled import in_parallel, inlined, kernel, strips
from cortex_vision_ros.base.images import Array, colour
from cortex_vision_ros.stereo.volume import SUBPIXELS, UNKNOWN

LANES = 32
GUTTER = 64  # cells
STRIP_ROWS = 96
MAX_SIMILARITY = 15  # of equal colours; a vote weighs the square of its similarity, plus MIN_WEIGHT
MIN_WEIGHT = 4  # so that a pixel unlike all its neighbours still gets their median
SLOPE_BLOCK = 4  # cells along the side of a block, which shares one slope
SLOPE_BITS = 3  # slopes have this many more fractional bits than disparities
STEP_COUNTS = 2  # in a block's sums, the counts along x and y follow the steps along x and y


@dataclass(frozen=True)
class VotingPass:
    """Who votes, and how much agreement a result needs."""

    reach: int  # voters on each side; at most 5, so that the weights sum within 15 bits
    step: int  # cells between voters; reach * step is at most GUTTER
    colour_range: int  # the colour difference, in grey levels, at which a vote counts least
    quorum: float  # the share of all weight, unknown neighbours' too, that must agree
    agreement: float = 1.5  # pixels of disparity from the median
    slope_window: int = 0  # blocks over which the surface's slope is measured; 0 takes it as facing the camera
    holes_only: bool = False


class _Rules(NamedTuple):
    """A VotingPass as the kernel takes it. Disparities are in subpixels."""

    offsets: Array  # of the voters, along either axis
    colour_range: int
    quorum: float
    agreement: int
    highest: int
    zoom: int
    sloped: bool
    holes_only: bool


def padded_maps(rows: int, columns: int, value: int, dtype: type = np.int16, planes: int = 1) -> Array:
    """Planes in the layout that voting needs, filled with one value."""
    return np.full((planes, rows + 2, columns + GUTTER + -columns % LANES), value, dtype)[:, 1:-1]


def colour_planes(colours: Array) -> tuple[Array, ...]:
    """A BGR image's channels in the layout of a map."""
    rows, columns = colours.shape[:2]
    planes = padded_maps(rows, columns, 0, np.uint8, 3)
    for plane, channel in zip(planes, cv2.split(colours), strict=True):
        plane[:, :columns] = channel
    return tuple(np.asarray(plane) for plane in planes)


def vote(
    votes: Array, voters: tuple[Array, ...], image: Array, voting_pass: VotingPass, count: int, zoom: int = 1
) -> Array:
    """For each pixel of a BGR image, the mean of the votes near their colour-weighted median.

    `voters` are the colours at which the votes were found. With a `zoom` of 2, the image is twice their size.
    """
    result = padded_maps(len(image), image.shape[1], UNKNOWN)[0]
    slopes = slopes_of(votes, voting_pass.slope_window) if voting_pass.slope_window else (votes, votes)
    # The nearest voters are one pixel nearer, or the pixels would form lattices that never mix.
    places = np.arange(-voting_pass.reach, voting_pass.reach + 1)
    offsets = voting_pass.step * places - np.where((abs(places) == 1) & (voting_pass.step > 1), places, 0)
    rules = _Rules(
        offsets=offsets,
        colour_range=voting_pass.colour_range,
        quorum=float(voting_pass.quorum),
        agreement=int(voting_pass.agreement * SUBPIXELS),
        highest=(count - 1) * SUBPIXELS,
        zoom=zoom,
        sloped=voting_pass.slope_window > 0,
        holes_only=voting_pass.holes_only,
    )
    in_parallel(lambda rows: _vote(votes, slopes, voters, image, rules, rows, result), strips(len(result), STRIP_ROWS))
    return result


def refine(disparity: Array, image: Array, lowest: int, count: int, passes: Iterable[VotingPass]) -> Array:
    """Run the passes on HxW float32 disparity with NaN, from a search of `count` values from `lowest` up."""
    image = colour(image)
    width = image.shape[1]
    votes = padded_maps(len(image), width, UNKNOWN)[0]
    voters = colour_planes(image)
    votes[:, :width] = np.nan_to_num(np.rint(np.maximum(disparity - lowest, 0) * SUBPIXELS), nan=UNKNOWN)
    for voting_pass in passes:
        votes = vote(votes, voters, image, voting_pass, count)
    return to_pixels(votes, width, lowest)


def slopes_of(votes: Array, window: int) -> tuple[Array, Array]:
    """The surface's mean slope along x and along y. Votes are extrapolated along it, or slopes would terrace."""
    rows, pitch = votes.shape
    sums = cv2.blur(_sum_gentle_steps(votes), (window, window // 2 | 1))
    slopes = padded_maps(rows, pitch - GUTTER, 0, planes=2)
    for axis, plane in enumerate(slopes):
        _spread_means(sums, axis, plane)
    return slopes[0], slopes[1]


@kernel
def _sum_gentle_steps(votes: Array) -> Array:
    """For each block: the sums of the steps over four cells in x and in y that are no depth edge, and their counts."""
    rows, pitch = votes.shape
    sums = np.zeros((rows // SLOPE_BLOCK + 1, pitch // SLOPE_BLOCK, 4), np.float32)
    by_column = np.empty((4, pitch), np.int16)
    zero = simd.full(0, np.int16, LANES)
    for block in range(len(sums)):
        by_column[:] = 0
        for y in range(max(block * SLOPE_BLOCK, 2), min((block + 1) * SLOPE_BLOCK, rows - 2), 2):
            for x in range(0, pitch - GUTTER, LANES):
                for axis, (reach, steepest) in enumerate(((2, 2), (2 * pitch, 4))):  # a table is steep along y
                    before = simd.load(votes, y * pitch + x - reach, LANES)
                    after = simd.load(votes, y * pitch + x + reach, LANES)
                    gentle = (simd.minimum(before, after) >= 0) & (simd.distance(after, before) < steepest * SUBPIXELS)
                    at = axis * pitch + x
                    simd.store(by_column, at, simd.load(by_column, at, LANES) + simd.where(gentle, after - before, 0))
                    at += STEP_COUNTS * pitch
                    simd.store(by_column, at, simd.load(by_column, at, LANES) + simd.where(gentle, 1, zero))
        for x in range(sums.shape[1]):
            for part in range(4):
                sums[block, x, part] = by_column[part, SLOPE_BLOCK * x] + by_column[part, SLOPE_BLOCK * x + 2]
    return sums


@kernel
def _spread_means(sums: Array, axis: int, slopes: Array) -> None:
    """Give every cell its block's mean step."""
    rows, pitch = slopes.shape
    for block in range(-(-rows // SLOPE_BLOCK)):
        first = block * SLOPE_BLOCK * pitch
        for x in range(sums.shape[1]):
            mean = sums[block, x, axis] / (sums[block, x, STEP_COUNTS + axis] + np.float32(0.1))
            slope = np.rint(mean * np.float32(2**SLOPE_BITS / 4))
            simd.store(slopes, first + x * SLOPE_BLOCK, simd.full(slope, np.int16, SLOPE_BLOCK))
        for row in range(1, min(SLOPE_BLOCK, rows - block * SLOPE_BLOCK)):
            for x in range(0, pitch, LANES):
                simd.store(slopes, first + row * pitch + x, simd.load(slopes, first + x, LANES))


@inlined
def _fetch(plane: Array, at: int, zoom: int) -> simd.Lanes:
    return simd.load(plane, at, LANES) if zoom == 1 else simd.each_twice(simd.load(plane, at, 16))


@inlined
def _median(values: Array, weights: Array, half: simd.Lanes, low: simd.Lanes, high: simd.Lanes) -> simd.Lanes:
    """Bisect to within a pixel. On a smooth surface the votes are that close already."""
    while simd.least(low - high) < -SUBPIXELS:
        middle = low + ((high - low) >> 1)
        below = simd.full(0, np.int16, LANES)
        for n in range(0, len(values), LANES):
            below += simd.where(simd.load(values, n, LANES) > middle, 0, simd.load(weights, n, LANES))
        unsettled = high - low > SUBPIXELS
        low = simd.where(unsettled & (below <= half), middle, low)
        high = simd.where(unsettled & (below > half), middle, high)
    return low + ((high - low) >> 1)


@inlined
def _consensus(values: Array, weights: Array, median: simd.Lanes, agreement: int, quorum: simd.Lanes) -> simd.Lanes:
    """The weighted mean of the votes that agree with the median, or UNKNOWN if they weigh too little."""
    agreed = simd.full(0, np.int16, LANES)
    moment = simd.full(0, np.int32, LANES)
    for n in range(0, len(values), LANES):
        step = simd.load(values, n, LANES) - median
        weight = simd.where(simd.maximum(step, 0 - step) > agreement, 0, simd.load(weights, n, LANES))
        agreed += weight
        moment += simd.convert(weight * step, np.int32)
    share = simd.convert(agreed, np.float32)
    mean = simd.convert(moment, np.float32) / share + simd.convert(median, np.float32)
    return simd.convert(simd.where(share > quorum, mean + 0.5, UNKNOWN), np.int16)


@kernel
def _vote(
    votes: Array,
    slopes: tuple[Array, Array],
    voters: tuple[Array, ...],
    image: Array,
    rules: _Rules,
    rows: tuple[int, int],
    result: Array,
) -> None:
    offsets, colour_range, quorum, agreement, highest, zoom, sloped, holes_only = rules
    blue, green, red = voters
    slope_x, slope_y = slopes
    height, pitch = votes.shape
    width = image.shape[1]
    values = np.empty(len(offsets) ** 2 * LANES, np.int16)
    weights = np.empty(len(offsets) ** 2 * LANES, np.int16)
    row = np.zeros(3 * (width + 2 * LANES), np.uint8)
    zero = simd.full(0, np.int16, LANES)
    steepness = MAX_SIMILARITY * 256 // colour_range
    for y in range(*rows):
        # A padded copy, since the last vector of a row reads past its end.
        source = image[y].ravel()
        for i in range(len(source)):
            row[i] = source[i]
        for x in range(0, width, LANES):
            out = y * result.shape[1] + x
            old = simd.load(votes, out, LANES) if holes_only else zero + UNKNOWN
            if simd.least(old) >= 0:
                simd.store(result, out, old)
                continue
            own_blue = simd.every_third(simd.load(row, 3 * x, 96))
            own_green = simd.every_third(simd.load(row, 3 * x + 1, 96))
            own_red = simd.every_third(simd.load(row, 3 * x + 2, 96))
            total_weight = zero
            valid_weight = zero
            low = zero + highest
            high = zero
            n = 0
            for dy in offsets:
                voter_row = min(max(y // zoom + dy, 0), height - 1)
                for dx in offsets:
                    at = voter_row * pitch + (x >> (zoom - 1)) + dx
                    difference = simd.maximum(
                        simd.distance(_fetch(blue, at, zoom), own_blue),
                        simd.distance(_fetch(green, at, zoom), own_green),
                    )
                    difference = simd.maximum(difference, simd.distance(_fetch(red, at, zoom), own_red))
                    similarity = (
                        simd.convert(simd.subtract_saturated(colour_range, difference), np.int16) * steepness
                    ) >> 8
                    weight = similarity * similarity + MIN_WEIGHT
                    value = _fetch(votes, at, zoom)
                    absent = value < 0
                    if sloped:
                        climb = _fetch(slope_x, at, zoom) * dx + _fetch(slope_y, at, zoom) * (voter_row - y // zoom)
                        value = simd.minimum(simd.maximum(value - (climb >> SLOPE_BITS), 0), highest)
                    total_weight += weight
                    weight = simd.where(absent, 0, weight)
                    valid_weight += weight
                    low = simd.where(absent, low, simd.minimum(low, value))
                    high = simd.where(absent, high, simd.maximum(high, value))
                    simd.store(values, n, value)
                    simd.store(weights, n, weight)
                    n += LANES
            median = _median(values, weights, valid_weight >> 1, low, high)
            voted = _consensus(values, weights, median, agreement, simd.convert(total_weight, np.float32) * quorum)
            simd.store(result, out, simd.where(old < 0, voted, old))
        result[y, width:] = UNKNOWN


@kernel
def to_pixels(votes: Array, width: int, lowest: int) -> Array:
    """A map as HxW float32 disparity in pixels, with NaN."""
    pixels = np.empty((len(votes), width), np.float32)
    for y in range(len(votes)):
        source = votes[y]
        target = pixels[y]
        for x in range(width):
            value = np.float32(source[x]) * np.float32(1 / SUBPIXELS) + np.float32(lowest)
            target[x] = value if source[x] >= 0 else np.float32(np.nan)
    return pixels
