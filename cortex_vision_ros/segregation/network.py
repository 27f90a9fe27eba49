"""Running the network. Its convolution is a kernel of our own, as quick as ONNX Runtime's and with nothing to load."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import cv2
import numpy as np

from cortex_vision_ros.base import simd
from cortex_vision_ros.base.compiled import has_avx512, inlined, kernel, side_by_side
from cortex_vision_ros.base.images import Array
from cortex_vision_ros.segregation import wiring
from cortex_vision_ros.segregation.features import FEATURES, SLOPE_X

WEIGHTS_FILE = Path(__file__).with_name("network.npz")
WEIGHTS_VERSION = 1  # goes up whenever a feature's or an output's meaning changes
LANES = 16  # output channels that are worked out together
SITES_AT_ONCE = 10 if has_avx512() else 5  # with LANES, as many sums as there are registers for

# The channels of the evidence. The first three are probabilities, and the last two are in sites.
FIGURE, BORDER_RIGHT, BORDER_BELOW, TO_MIDDLE_X, TO_MIDDLE_Y = range(5)


@dataclass(frozen=True, eq=False)
class Network:
    weights: dict[str, Array]  # by layer: groups of outputs x side x (side * inputs) x LANES
    biases: dict[str, Array]

    def evidence(self, features: Array) -> Array:
        """Rows x columns x 5 float32, from rows x columns x FEATURES.

        For each site: whether it is on a loose thing, whether a thing ends between it and the next site to the right
        and below, and how far it is from its thing's middle.
        """
        answer = wiring.forward(features, self._convolve, _add)
        rows, columns, _ = features.shape
        logits = np.ascontiguousarray(answer[..., : wiring.TO_MIDDLE.start])
        chances = 1 / (1 + cv2.exp(-logits.clip(-20, 20)))
        return _by_site(chances, answer[..., wiring.TO_MIDDLE] * np.float32(wiring.SITES_PER_UNIT), rows, columns)

    def evidence_with_mirror(self, features: Array) -> Array:
        """The mean of that and the same from the mirror image, on which the network errs differently."""
        plain, mirrored = side_by_side(lambda: self.evidence(features), lambda: self.evidence(_mirrored(features)))
        return cv2.addWeighted(plain, 0.5, _turned_back(mirrored), 0.5, 0)

    def _convolve(self, name: str, maps: Array) -> Array:
        layer = wiring.LAYERS[name]
        floor = np.float32(0 if layer.rectified else -np.inf)
        return _convolve(maps, self.weights[name], self.biases[name], layer.stride, floor)


def _mirrored(features: Array) -> Array:
    mirrored = cv2.flip(features, 1)
    mirrored[..., SLOPE_X] *= -1
    return mirrored


def _turned_back(evidence: Array) -> Array:
    """In the mirror, the border to a site's right is its neighbour's."""
    evidence = cv2.flip(evidence, 1)
    evidence[:, :-1, BORDER_RIGHT] = evidence[:, 1:, BORDER_RIGHT]
    evidence[..., TO_MIDDLE_X] *= -1
    return evidence


@cache
def load_network(path: Path = WEIGHTS_FILE) -> Network:
    with np.load(path) as saved:
        if saved["version"] != WEIGHTS_VERSION or tuple(saved["features"]) != FEATURES:
            raise RuntimeError(f"{path} was fitted for other features than these: run tools/fit_segregation.py again")
        weights = {}
        for name, layer in wiring.LAYERS.items():
            grouped = saved[f"{name}.weight"].reshape(layer.side, layer.side * layer.inputs, -1, LANES)
            weights[name] = np.ascontiguousarray(grouped.transpose(2, 0, 1, 3), np.float32)
        return Network(weights, {name: saved[f"{name}.bias"].astype(np.float32) for name in wiring.LAYERS})


@kernel
def _padded(maps: Array, margin: int, height: int, width: int) -> Array:
    rows, columns, channels = maps.shape
    padded = np.zeros((height, width * channels), np.float32)
    source = maps.reshape(rows, columns * channels)
    for row in range(rows):
        target = padded[row + margin, margin * channels :]
        for at in range(columns * channels):
            target[at] = source[row, at]
    return padded


@inlined
def _add_to_five(
    sums: tuple[simd.Lanes, ...], weight: simd.Lanes, source: Array, at: np.uint64, apart: np.uint64
) -> tuple[simd.Lanes, ...]:
    """One weight's products with five sites, `apart` in the source."""
    return (
        sums[0] + weight * source[at],
        sums[1] + weight * source[at + apart],
        sums[2] + weight * source[at + np.uint64(2) * apart],
        sums[3] + weight * source[at + np.uint64(3) * apart],
        sums[4] + weight * source[at + np.uint64(4) * apart],
    )


@kernel
def _convolve(maps: Array, weights: Array, biases: Array, stride: int, floor: np.float32) -> Array:
    """Rows x columns x channels in and out. Results under `floor` are raised to it."""
    groups, side, taps, _ = weights.shape
    rows = -(-maps.shape[0] // stride)
    columns = -(-maps.shape[1] // stride)
    padded = _padded(maps, min(side - 1, 1), rows * stride + side, (columns + SITES_AT_ONCE) * stride + side)
    result = np.empty((rows, columns, groups * LANES), np.float32)
    apart = np.uint64(stride * maps.shape[2])  # unsigned indices spare the test for a negative one
    for row in range(rows):
        for group in range(groups):
            for column in range(0, columns, SITES_AT_ONCE):
                bias = simd.load(biases, group * LANES, LANES)
                sums = more_sums = (bias, bias, bias, bias, bias)
                for line in range(side):
                    source = padded[row * stride + line]
                    start = np.uint64(column) * apart
                    for tap in range(taps):
                        weight = simd.load(weights, ((group * side + line) * taps + tap) * LANES, LANES)
                        at = start + np.uint64(tap)
                        sums = _add_to_five(sums, weight, source, at, apart)
                        if SITES_AT_ONCE > 5:
                            more_sums = _add_to_five(more_sums, weight, source, at + np.uint64(5) * apart, apart)
                for site, total in enumerate(sums + more_sums):
                    if site < SITES_AT_ONCE and column + site < columns:
                        place = ((row * columns + column + site) * groups + group) * LANES
                        simd.store(result, place, simd.where(total > floor, total, floor))
    return result


@kernel
def _add(fine: Array, other: Array) -> Array:
    rows, columns, channels = fine.shape
    shift = 0 if other.shape == fine.shape else 1
    total = np.empty_like(fine)
    for row in range(rows):
        for column in range(columns):
            here = (row * columns + column) * channels
            there = ((row >> shift) * other.shape[1] + (column >> shift)) * channels
            for at in range(0, channels, LANES):
                simd.store(total, here + at, simd.load(fine, here + at, LANES) + simd.load(other, there + at, LANES))
    return total


@kernel
def _by_site(chances: Array, to_middle: Array, rows: int, columns: int) -> Array:
    evidence = np.empty((rows, columns, 5), np.float32)
    for row in range(rows):
        for column in range(columns):
            corner = 2 * (row % 2) + column % 2
            for channel in (FIGURE, BORDER_RIGHT, BORDER_BELOW):
                evidence[row, column, channel] = chances[row // 2, column // 2, 4 * channel + corner]
            evidence[row, column, TO_MIDDLE_X] = to_middle[row // 2, column // 2, 0] + 0.5 - column % 2
            evidence[row, column, TO_MIDDLE_Y] = to_middle[row // 2, column // 2, 1] + 0.5 - row % 2
    return evidence
