"""Binocular energy cells, and the population code that reads disparity from them (Martins 2013, 4.3).

Energy cells have 8 orientations and 3 scales. Their code is learnt from 1000 random-dot stereograms, and read by
Pearson's r. Disparities lie along the lanes of a vector. Our choices and departures:

- Simple cells lie on every pixel, but complex cells on every second one, since pooling leaves next to nothing between.
  The correlation is interpolated.
- Mirror orientations share a synapse, and synapses end 3.5 sigmas from a cell's disparity.
"""

import math
from functools import cache

import cv2
import numpy as np

from cortex_vision_ros.base import simd
from cortex_vision_ros.base.compiled import in_parallel, inlined, kernel, thread_count
from cortex_vision_ros.base.images import Array
from cortex_vision_ros.v1.gabor import Gabor, bank
from cortex_vision_ros.v1.simple_cells import EVEN, GROUPS, ODD, ORIENTATIONS, Bank, aligned_zeros, energies

SIGMAS = (2 * np.sqrt(2), 2.0, np.sqrt(2))  # pixels, of the three scales' envelopes
STEREOGRAMS = 1000  # from which the code is learnt
SEED = 2013  # of their random dots
TUNING_REACH = 3.5  # sigmas from a cell's own disparity, beyond which it has learnt only sampling noise
LANES = 32
PARTS = 8  # lanes in which a complex cell's sum, and then its sum of squares, are kept
HALO = 10  # rows of complex cells that a simple cell and both poolings reach across

Taps = tuple[float, ...]  # symmetric; the length of a tuple is known to the compiler, which unrolls loops over it


@cache
def tuning_curves(sigma: float) -> tuple[Array, ...]:
    """For each group, the mean binocular correlation (eq. 4.6, 4.8) on random-dot stereograms.

    A cell's response depends only on its disparity less the stimulus's, which is the curve's index, so one set of
    stereograms teaches them all. Spike counts (eq. 4.7) are linear in it, which Pearson's coefficient ignores.
    An orientation and its mirror image have one tuning, so they share a synapse.
    """
    cells = bank(sigma, 2 * sigma, ORIENTATIONS)
    side = 2 * cells[0].radius + 1
    reach = round(TUNING_REACH * sigma)
    dots = np.random.default_rng(SEED).standard_normal((STEREOGRAMS, side, side + reach), np.float32)
    return tuple(np.mean([_tuning(cells[index], dots) for index in group], axis=0) for group in GROUPS)


def _tuning(cell: Gabor, dots: Array) -> Array:
    side = dots.shape[1]
    everywhere = cell.respond(dots.reshape(-1, dots.shape[2]))
    responses = everywhere[cell.radius :: side, cell.radius : -cell.radius]
    energy = np.abs(responses) ** 2
    return np.asarray(np.mean(2 * (responses[:, :1] * responses.conj()).real / (energy[:, :1] + energy), axis=0))


def learn_code(count: int) -> Array:
    """W of eq. 4.8, as [scale and group, the stimulus's disparity, the cell's disparity]."""
    offsets = np.abs(np.subtract.outer(np.arange(count), np.arange(count)))
    return np.array([np.pad(curve, (0, count))[offsets] for sigma in SIGMAS for curve in tuning_curves(sigma)])


@cache
def _code_statistics(count: int) -> tuple[Array, Array]:
    """Each disparity's code: its mean over the population, and its length about that mean."""
    copies = [len(group) for group in GROUPS] * len(SIGMAS)
    code = learn_code(count).astype(np.float64)
    mean = np.average(code.mean(axis=2), axis=0, weights=copies)
    squares = ((code - mean[:, None]) ** 2).sum(axis=2)
    return mean.astype(np.float32), np.sqrt(np.dot(copies, squares) + 1e-12).astype(np.float32)


def decode(channels: list[tuple[Array, Array]], lowest: int, count: int) -> Array:
    """Rectified Pearson's r (eq. 4.10) between the population's activity and each disparity's code.

    `channels` are left and right HxW float32 planes, of which the best counts (4.4.2). The result is float32, as
    [y / 2, disparity - lowest, x / 2].
    """
    height, width = channels[0][0].shape
    rows = (height + 1) // 2
    correlation = np.zeros((rows, count, (width + 1) // 2), np.float32)
    mean, length = _code_statistics(count)
    parts = min(thread_count(), max(rows // (2 * HALO), 1))

    def one_strip(part: int) -> None:
        top = rows * part // parts
        bottom = rows * (part + 1) // parts
        first = max(top - HALO, 0)
        seen = np.s_[2 * first : 2 * (bottom + HALO)]
        grid = (min(bottom + HALO, rows) - first, max(width + 1, LANES) // 2, -(-count // LANES) * LANES)
        products, ratios = aligned_zeros(2 * math.prod(grid)).reshape(2, *grid)
        for left, right in channels:
            moments = _match_with_code(
                _wide_enough(left[seen]), _wide_enough(right[seen]), lowest, count, ratios, products
            )
            _keep_best(products[top - first :], moments[top - first :], mean, length, correlation[top:bottom])

    in_parallel(one_strip, range(parts))
    return correlation


def gaussian_taps(sigma: float) -> Array:
    """The pooling cells' field, to two sigmas either way."""
    return cv2.getGaussianKernel(2 * max(round(2 * sigma), 2) + 1, sigma, cv2.CV_32F).ravel()


def _wide_enough(plane: Array) -> Array:
    return cv2.copyMakeBorder(plane, 0, 0, 0, max(LANES - plane.shape[1], 0), cv2.BORDER_REPLICATE)


def _match_with_code(left: Array, right: Array, lowest: int, count: int, ratios: Array, products: Array) -> Array:
    """Write each complex cell's product of activity and code, and give the parts of its activity's two moments."""
    rows, columns, depth = products.shape
    searched = (np.arange(depth) < count).astype(np.float32)
    products[:] = 0
    moments = np.zeros((rows, columns, 2 * PARTS), np.float32)
    ours, theirs = np.empty((2, 2, 2, *left.shape), np.float32)  # a group's cells, each even and odd
    for sigma in SIGMAS:
        taps = gaussian_taps(sigma)
        # Interpolating between complex cells is a little of the second pooling.
        coarse_taps = gaussian_taps(np.sqrt(sigma**2 - 0.5) / 2)
        our_bank = Bank(left, sigma, 2 * sigma)
        their_bank = Bank(right, sigma, 2 * sigma)
        for group, curve in zip(GROUPS, tuning_curves(sigma), strict=True):
            our_bank.respond(group[0], *ours)
            their_bank.respond(group[0], *theirs)
            for cell in range(len(group)):
                facing = _facing(theirs[cell], _pooled_energy(theirs[cell], taps), lowest, depth)
                _correlate(ours[cell], _pooled_energy(ours[cell], taps), facing, tuple(taps), cell > 0, ratios)
            synapses = np.r_[curve[:0:-1], curve].astype(np.float32)
            _pool_and_decode(ratios, tuple(coarse_taps), searched, tuple(synapses), len(group), products, moments)
    return moments


def _pooled_energy(cell: Array, taps: Array) -> Array:
    return cv2.sepFilter2D(energies(cell[None])[0], -1, taps, taps, borderType=cv2.BORDER_CONSTANT)


@kernel
def _facing(cell: Array, energy: Array, lowest: int, depth: int) -> Array:
    """The right eye's even, odd and energy rows, reversed: a left pixel's partners follow from width - 1 - x."""
    height, width = energy.shape
    facing = np.zeros((height, 3, width + depth), np.float32)
    first = max(-lowest, 0)
    count = max(min(width - lowest, width + depth) - first, 0)
    last_seen = width - 1 - lowest - first
    for y in range(height):
        for plane in range(3):
            source = energy[y] if plane == 2 else cell[plane, y]
            target = facing[y, plane, first:]
            for k in range(count):
                target[k] = source[np.uint64(last_seen - k)]
    return facing


@inlined
def _weighted(source: Array, at: int, step: int, taps: Taps) -> simd.Lanes:
    last = len(taps) - 1
    total = simd.load(source, at + last // 2 * step, LANES) * taps[last // 2]
    for k in range(last // 2):
        pair = simd.load(source, at + k * step, LANES) + simd.load(source, at + (last - k) * step, LANES)
        total = total + pair * taps[k]
    return total


@kernel
def _correlate(cell: Array, energy: Array, facing: Array, taps: Taps, add: bool, ratios: Array) -> None:
    """The pooled binocular term over the pooled monocular term: the inside of eq. 4.5."""
    height, width = energy.shape
    _, columns, depth = ratios.shape
    pitch = facing.shape[2]
    radius = len(taps) // 2
    terms = aligned_zeros((width + 2 * radius + 1) * LANES)
    ring = aligned_zeros(len(taps) * columns * LANES)  # the last rows, pooled along x
    turned = np.empty(len(taps), np.float32)  # the taps, in the order in which the ring holds those
    for block in range(0, depth, LANES):
        ring[:] = 0
        for y in range(height + radius):
            if y < height:
                partners = 3 * y * pitch + width - 1 + block
                for x in range(width):
                    even = simd.load(facing, partners - x, LANES) * cell[EVEN, y, x]
                    odd = simd.load(facing, partners + pitch - x, LANES) * cell[ODD, y, x]
                    simd.store(terms, (x + radius) * LANES, even + odd)
            else:
                terms[:] = 0
            for column in range(columns):
                pooled = _weighted(terms, 2 * column * LANES, LANES, taps)
                simd.store(ring, (y % len(taps) * columns + column) * LANES, pooled)
            middle = y - radius
            if middle < 0 or middle % 2:
                continue
            for slot in range(len(taps)):
                turned[slot] = taps[(y - slot) % len(taps)]
            for column in range(columns):
                binocular = simd.full(0, np.float32, LANES)
                for k in range(len(taps)):
                    binocular = binocular + simd.load(ring, (k * columns + column) * LANES, LANES) * turned[k]
                theirs = simd.load(facing, (3 * middle + 2) * pitch + width - 1 + block - 2 * column, LANES)
                ratio = (binocular + binocular) / (theirs + (energy[middle, 2 * column] + np.float32(1e-3)))
                at = (middle // 2 * columns + column) * depth + block
                if add:
                    ratio = ratio + simd.load(ratios, at, LANES)
                simd.store(ratios, at, ratio)


@inlined
def _add_in_parts(values: simd.Lanes, scratch: Array, moments: Array, at: int) -> None:
    simd.store(scratch, 0, values)
    total = simd.load(moments, at, PARTS)
    for start in range(0, LANES, PARTS):
        total = total + simd.load(scratch, start, PARTS)
    simd.store(moments, at, total)


@kernel
def _pool_and_decode(
    ratios: Array, taps: Taps, searched: Array, synapses: Taps, cells: int, products: Array, moments: Array
) -> None:
    """Pool the summed ratios of `cells` mirror cells again (eq. 4.5), and add their share of eq. 4.10's sums."""
    rows, columns, depth = ratios.shape
    radius = len(taps) // 2
    reach = len(synapses) // 2
    line = columns * depth
    pooled = aligned_zeros((columns + 2 * radius) * depth)
    pitch = depth + LANES  # the zeros between two cells' activities are wider than a synapse reaches
    activity = aligned_zeros(LANES + columns * pitch)
    scratch = aligned_zeros(LANES)
    share = np.float32(1 / cells)
    for y in range(rows):
        for column in range(-radius, columns + radius):
            nearest = min(max(column, 0), columns - 1) * depth
            for block in range(0, depth, LANES):
                total = simd.full(0, np.float32, LANES)
                for k in range(len(taps)):
                    row = min(max(y + k - radius, 0), rows - 1)
                    total = total + simd.load(ratios, row * line + nearest + block, LANES) * taps[k]
                simd.store(pooled, (column + radius) * depth + block, total)
        for column in range(columns):
            sums = simd.full(0, np.float32, LANES)
            squares = simd.full(0, np.float32, LANES)
            for block in range(0, depth, LANES):
                psi = _weighted(pooled, column * depth + block, depth, taps) * simd.load(searched, block, LANES)
                simd.store(activity, LANES + column * pitch + block, psi)
                sums = sums + psi
                squares = squares + psi * psi
            _add_in_parts(sums, scratch, moments, (y * columns + column) * 2 * PARTS)
            _add_in_parts(squares * share, scratch, moments, (y * columns + column) * 2 * PARTS + PARTS)
        for column in range(columns):
            for block in range(0, depth, LANES):
                match = _weighted(activity, LANES + column * pitch + block - reach, 1, synapses)
                at = y * line + column * depth + block
                simd.store(products, at, simd.load(products, at, LANES) + match)


@kernel
def _keep_best(products: Array, moments: Array, mean: Array, length: Array, correlation: Array) -> None:
    rows, count, columns = correlation.shape
    population = len(SIGMAS) * ORIENTATIONS * count
    totals = np.empty(columns, np.float32)
    gains = np.empty(columns, np.float32)
    for y in range(rows):
        for x in range(columns):
            total = 0.0
            squares = 0.0
            for part in range(PARTS):
                total += moments[y, x, part]
                squares += moments[y, x, PARTS + part]
            totals[x] = total
            gains[x] = 1 / np.sqrt(max(squares - total**2 / population, 1e-6))
        for index in range(count):
            gain = np.float32(1) / length[index]
            for x in range(columns):
                pearson = (products[y, x, index] - mean[index] * totals[x]) * gains[x] * gain
                correlation[y, index, x] = max(correlation[y, index, x], pearson)
