"""From the network's answer to a disparity and a confidence for each cell."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import cv2
import numpy as np

from cortex_vision_ros.base import simd
from cortex_vision_ros.base.compiled import in_parallel, inlined, kernel, strips
from cortex_vision_ros.base.convolution import Convolutions, add_maps
from cortex_vision_ros.base.images import Array
from cortex_vision_ros.stereo import semi_global
from cortex_vision_ros.stereo.ambiguity import drop_ambiguous, find_ambiguous
from cortex_vision_ros.stereo.fine import wiring
from cortex_vision_ros.stereo.fine.candidates import COUNT, STRIP_ROWS, Candidates, Maps, candidates_of, maps_of
from cortex_vision_ros.stereo.fine.features import CANDIDATE_FEATURES, CHANNELS, FEATURES, STRIDE, UNIT, features_of
from cortex_vision_ros.stereo.volume import SUBPIXELS, UNKNOWN
from cortex_vision_ros.stereo.voting import VotingPass, padded_maps, to_pixels, vote

WEIGHTS_FILE = Path(__file__).with_name("network.npz")
WEIGHTS_VERSION = 1  # goes up whenever a candidate's, a feature's or an output's meaning changes
AGREEMENT_PX = 1.5  # within which candidates support each other
GROSS_PX = 3.0  # the error that the confidence is about
MIN_CONFIDENCE = 0.6  # of a published disparity
ENLARGING = VotingPass(1, 1, colour_range=30, quorum=0.3)
FILLING = VotingPass(1, 1, colour_range=30, quorum=0)
WEIGHED_FEATURES = len(CANDIDATE_FEATURES)


@dataclass(frozen=True, eq=False)
class Beliefs:
    maps: Maps
    disparities: Array  # rows x columns x COUNT float32: the candidates, in pixels above the search's lowest
    chances: Array  # the same shape. What they leave of 1 is the chance that none is right

    def confidence_in(self, disparity: Array) -> Array:
        """The chance that each of a float32 map of disparities is within GROSS_PX. It is by cell, or by pixel."""
        zoom = 1 if disparity.shape == self.chances.shape[:2] else STRIDE
        confidence = np.empty_like(disparity)
        in_parallel(
            lambda rows: _confidence(self.disparities, self.chances, disparity, zoom, rows, confidence),
            strips(len(disparity), STRIP_ROWS * zoom),
        )
        return confidence


@cache
def load_network() -> Convolutions:
    return Convolutions.load(WEIGHTS_FILE, wiring.LAYERS, WEIGHTS_VERSION, FEATURES)


def inputs_of(
    left: semi_global.LeftFeatures, right: Array, right_grey: Array, lowest: int, count: int
) -> tuple[Maps, Candidates, Array]:
    """All that comes before the network, from a search of `count` values from `lowest` up."""
    maps = maps_of(left, semi_global.search(left, right_grey, lowest, count), count)
    candidates = candidates_of(maps, count)
    return maps, candidates, features_of(left, right, right_grey, lowest, maps, candidates)


def beliefs_of(left: semi_global.LeftFeatures, right: Array, right_grey: Array, lowest: int, count: int) -> Beliefs:
    """`right` is the uint8 image, BGR or grey."""
    maps, candidates, features = inputs_of(left, right, right_grey, lowest, count)
    answer = wiring.forward(features, load_network().convolve, add_maps)
    return Beliefs(maps, candidates.disparities, chances_of(answer, features))


def chances_of(answer: Array, features: Array) -> Array:
    """Rows x columns x COUNT, from the network's outputs and inputs."""
    chances = np.empty((*answer.shape[:2], COUNT), np.float32)
    in_parallel(lambda rows: _softmax(answer, features, rows, chances), strips(len(chances), STRIP_ROWS))
    return chances


def estimate(
    left: semi_global.LeftFeatures, right: Array, right_grey: Array, lowest: int, count: int, dense: bool
) -> Array:
    """Disparity as HxW float32 pixels. Unless `dense`, it is NaN where it is unsure, or rests on no match."""
    beliefs = beliefs_of(left, right, right_grey, lowest, count)
    rows, columns, _ = beliefs.chances.shape
    chosen = np.empty((rows, columns), np.float32)
    in_parallel(lambda strip: _choose(beliefs.disparities, beliefs.chances, strip, chosen), strips(rows, STRIP_ROWS))
    votes = padded_maps(rows, columns, UNKNOWN)[0]
    cells = votes[:, :columns]
    cells[:] = chosen * SUBPIXELS + 0.5
    if not dense:
        is_beside_a_match = cv2.dilate(np.isfinite(beliefs.maps.trusted).view(np.uint8), None) > 0
        cells[~is_beside_a_match | (beliefs.confidence_in(chosen) < MIN_CONFIDENCE)] = UNKNOWN
        drop_ambiguous(votes, find_ambiguous(beliefs.maps.blocks, left.colours, (lowest + count) // STRIDE))
    votes = vote(votes, left.voters, left.image, FILLING if dense else ENLARGING, count, STRIDE)
    pixels = to_pixels(votes, left.image.shape[1], lowest)
    if not dense:
        semi_global.invalidate_out_of_view(pixels, lowest, lowest + count)
    return pixels


@inlined
def _exponential(values: simd.Lanes) -> simd.Lanes:
    """Of values up to 0, within a percent where it matters."""
    result = simd.maximum(values * (1 / 1024) + 1, 0.97)
    for _ in range(10):
        result = result * result
    return result


@inlined
def _sum_of(shares: simd.Lanes) -> np.float32:
    """Of float32 lanes whose sum is within 100 of 0."""
    return np.float32(simd.total(simd.convert(shares * 2.0**24, np.int32))) * np.float32(2.0**-24)


@kernel
def _softmax(answer: Array, features: Array, strip: tuple[int, int], chances: Array) -> None:
    _, columns, outputs = answer.shape
    flat = answer.ravel()
    for cell in range(strip[0] * columns, strip[1] * columns):
        logits = simd.load(answer, cell * outputs, COUNT)
        for feature in range(WEIGHED_FEATURES):
            values = simd.convert(simd.load(features, cell * CHANNELS + feature * COUNT, COUNT), np.float32)
            logits += values * (flat[cell * outputs + wiring.FIRST_WEIGHT + feature] * np.float32(1 / UNIT))
        none = flat[cell * outputs + wiring.NONE]
        greatest = max(np.float32(1 - simd.least(simd.convert(0 - logits, np.int32))), none)
        odds = _exponential(logits - greatest)
        odds_of_none = simd.lane(_exponential(simd.full(none - greatest, np.float32, COUNT)), 0)
        simd.store(chances, cell * COUNT, odds * (np.float32(1) / (_sum_of(odds) + odds_of_none)))


@inlined
def _closeness(values: simd.Lanes, to: float) -> simd.Lanes:
    """1 at the same disparity, and 0 from AGREEMENT_PX."""
    apart = (values - to) * (1 / AGREEMENT_PX)
    return simd.maximum(1 - apart * apart, 0)


@kernel
def _choose(disparities: Array, chances: Array, strip: tuple[int, int], chosen: Array) -> None:
    """The mean of the candidates round the one that has the most support."""
    index = np.arange(COUNT).astype(np.int32)
    for y in range(*strip):
        for x in range(chosen.shape[1]):
            at = (y * chosen.shape[1] + x) * COUNT
            values = simd.load(disparities, at, COUNT)
            support = simd.full(0, np.float32, COUNT)
            for k in range(COUNT):
                support += _closeness(values, disparities[y, x, k]) * chances[y, x, k]
            keys = (simd.convert(support * -(2.0**24), np.int32) << 4) | simd.load(index, 0, COUNT)
            mode = disparities[y, x, simd.least(keys) & (COUNT - 1)]
            weights = _closeness(values, mode) * simd.load(chances, at, COUNT)
            chosen[y, x] = mode + _sum_of(weights * (values - mode)) / (_sum_of(weights) + np.float32(1e-5))


@kernel
def _confidence(
    disparities: Array, chances: Array, disparity: Array, zoom: int, strip: tuple[int, int], confidence: Array
) -> None:
    columns = chances.shape[1]
    shift = zoom - 1
    for y in range(*strip):
        for x in range(disparity.shape[1]):
            at = ((y >> shift) * columns + (x >> shift)) * COUNT
            apart = simd.load(disparities, at, COUNT) - disparity[y, x]
            within = simd.minimum((GROSS_PX + 1 - simd.maximum(apart, 0 - apart)) * 0.5, 1)  # a candidate is inexact
            confidence[y, x] = min(_sum_of(simd.where(within > 0, within, 0) * simd.load(chances, at, COUNT)), 1)
