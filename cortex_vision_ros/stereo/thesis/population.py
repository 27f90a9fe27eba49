"""Binocular energy cells, and the population code that reads disparity from them (Martins 2013, 4.3)."""

from functools import cache

import cv2
import numpy as np

from cortex_vision_ros.base.compiled import in_parallel, kernel
from cortex_vision_ros.base.images import Array
from cortex_vision_ros.v1.gabor import Gabor, bank

SIGMAS = (2 * np.sqrt(2), 2.0, np.sqrt(2))
ORIENTATIONS = 8
STEREOGRAMS = 1000
SEED = 2013
CHUNK = 8192  # pixels decoded at once, to stay in cache


def cell_groups() -> list[list[Gabor]]:
    """The 24 cells. An orientation and its mirror image have one tuning to disparity, so they share a synapse."""
    banks = [bank(sigma, 2 * sigma, ORIENTATIONS) for sigma in SIGMAS]
    return [[cells[k] for k in sorted({k, -k % ORIENTATIONS})] for cells in banks for k in range(ORIENTATIONS // 2 + 1)]


@cache
def learn_code(count: int) -> Array:
    """Mean binocular correlation (eq. 4.6, 4.8) on random-dot stereograms, as [group, stimulus, cell's disparity].

    A cell's answer depends only on its disparity less the stimulus's, so one set of stereograms teaches them all.
    Spike counts (eq. 4.7) are linear in it, which Pearson's coefficient ignores.
    """
    groups = cell_groups()
    radius = groups[0][0].radius
    dots = np.random.default_rng(SEED).standard_normal((STEREOGRAMS, 2 * radius + 1, 2 * radius + count), np.float32)
    offsets = np.abs(np.subtract.outer(np.arange(count), np.arange(count)))
    return np.array([np.mean([_tuning(cell, dots, count) for cell in group], axis=0)[offsets] for group in groups])


def _tuning(cell: Gabor, dots: Array, count: int) -> Array:
    side = dots.shape[1]
    responses = cell.respond(dots.reshape(-1, dots.shape[2]))[side // 2 :: side, side // 2 :][:, :count]
    energy = np.abs(responses) ** 2
    return np.asarray(np.mean(2 * (responses[:, :1] * responses.conj()).real / (energy[:, :1] + energy), axis=0))


def decode(left: Array, right: Array, lowest: int, count: int) -> Array:
    """Pearson's r (eq. 4.10) between the population's activity and each disparity's code, as DxHxW float32.

    The eyes are one HxW float32 channel each, and D is `count` disparities from `lowest` up.
    """
    groups = cell_groups()
    code = learn_code(count)
    sizes = np.array([len(group) for group in groups], np.float32)[:, None, None]
    code = code - (code * sizes).sum(axis=(0, 2), keepdims=True) / (sizes.sum() * count)
    code /= np.sqrt((code**2 * sizes).sum(axis=(0, 2), keepdims=True)) + 1e-9
    activity = np.empty((count, *left.shape), np.float32)
    products = np.zeros((count, left.size), np.float32)
    sums = np.zeros(left.size, np.float32)
    squares = np.zeros(left.size, np.float32)
    for group, synapses in zip(groups, code * sizes, strict=True):
        _correlate(left, right, group, lowest, activity)
        _accumulate(activity.reshape(count, -1), synapses, len(group), products, sums, squares)
    spread = np.sqrt(np.maximum(squares - sums**2 / (sizes.sum() * count), 1e-6))
    products /= spread
    return np.maximum(products, 0, out=products).reshape(activity.shape)


def _correlate(left: Array, right: Array, group: list[Gabor], lowest: int, activity: Array) -> None:
    """Effective binocular correlation (eq. 4.5) at every disparity, averaged over the group."""
    sigma = group[0].sigma
    window = (2 * round(2 * sigma) + 1,) * 2

    def pool(plane: Array, out: Array | None = None) -> Array:
        return cv2.GaussianBlur(plane, window, sigma, out)

    eyes = [[cell.respond(eye) for eye in (left, right)] for cell in group]
    energies = [[pool(np.abs(response) ** 2) for response in pair] for pair in eyes]

    def one_disparity(index: int) -> None:
        ratio = np.zeros(left.shape, np.float32)
        binocular = np.empty(left.shape, np.float32)
        for pair, energy in zip(eyes, energies, strict=True):
            _binocular_term(pair[0], pair[1], lowest + index, binocular)
            _add_ratio(pool(binocular, activity[index]), energy[0], energy[1], lowest + index, 1 / len(group), ratio)
        pool(ratio, activity[index])

    in_parallel(one_disparity, range(len(activity)))


@kernel
def _binocular_term(left: Array, right: Array, shift: int, term: Array) -> None:
    width = left.shape[1]
    start = min(max(shift, 0), width)
    stop = max(min(width + shift, width), 0)
    for y in range(len(left)):
        term[y, :start] = 0
        term[y, stop:] = 0
        ours = left[y, start:stop]
        theirs = right[y, max(start - shift, 0) :]
        out = term[y, start:stop]
        for x in range(stop - start):
            out[x] = np.float32(2) * (ours[x].real * theirs[x].real + ours[x].imag * theirs[x].imag)


@kernel
def _add_ratio(binocular: Array, left: Array, right: Array, shift: int, share: float, ratio: Array) -> None:
    width = left.shape[1]
    start = min(max(shift, 0), width)
    stop = max(min(width + shift, width), 0)
    for y in range(len(left)):
        term = binocular[y, start:]
        ours = left[y, start:]
        theirs = right[y, max(start - shift, 0) :]
        out = ratio[y, start:]
        for x in range(stop - start):
            out[x] += np.float32(share) * term[x] / (ours[x] + theirs[x] + np.float32(1e-3))


def _accumulate(activity: Array, synapses: Array, cells: int, products: Array, sums: Array, squares: Array) -> None:
    """Add one group's part to each pixel's three sums of Pearson's r."""
    for start in range(0, activity.shape[1], CHUNK):
        part = np.s_[start : start + CHUNK]
        chunk = activity[:, part]
        products[:, part] += synapses @ chunk
        sums[part] += cells * chunk.sum(axis=0)
        squares[part] += cells * np.einsum("dp,dp->p", chunk, chunk)
