"""Running a small network. The convolution is our own kernel, as quick as ONNX Runtime's and with nothing to load."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from cortex_vision_ros.base import simd
from cortex_vision_ros.base.compiled import has_avx512, in_parallel, inlined, kernel, strips
from cortex_vision_ros.base.images import Array
from cortex_vision_ros.base.unet import Layer

LANES = 16  # output channels that are worked out together
SITES_AT_ONCE = 10 if has_avx512() else 5  # with LANES, as many sums as there are registers for
STRIP_ROWS = 20


@dataclass(frozen=True, eq=False)
class Convolutions:
    layers: dict[str, Layer]
    weights: dict[str, Array]  # by layer: groups of outputs x side x (side * inputs) x LANES
    biases: dict[str, Array]

    @classmethod
    def load(cls, path: Path, layers: dict[str, Layer], version: int, features: tuple[str, ...]) -> "Convolutions":
        with np.load(path) as saved:
            if saved["version"] != version or tuple(saved["features"]) != features:
                raise RuntimeError(f"{path} was fitted for other features than these: see docs/contributing.md")
            weights = {}
            for name, layer in layers.items():
                grouped = saved[f"{name}.weight"].reshape(layer.side, layer.side * layer.inputs, -1, LANES)
                weights[name] = np.ascontiguousarray(grouped.transpose(2, 0, 1, 3), np.float32)
            return cls(layers, weights, {name: saved[f"{name}.bias"].astype(np.float32) for name in layers})

    def convolve(self, name: str, maps: Array) -> Array:
        """Rows x columns x channels, of any type in and float32 out."""
        layer = self.layers[name]
        floor = np.float32(0 if layer.rectified else -np.inf)
        rows, columns = (-(-side // layer.stride) for side in maps.shape[:2])
        result = np.empty((rows, columns, layer.outputs), np.float32)

        def convolve_strip(strip: tuple[int, int]) -> None:
            top, bottom = strip
            _convolve(maps, self.weights[name], self.biases[name], layer.stride, floor, top, result[top:bottom])

        in_parallel(convolve_strip, strips(rows, STRIP_ROWS))
        return result


@kernel
def _padded(maps: Array, first_row: int, margin: int, height: int, width: int) -> Array:
    """So many rows from `first_row` on, as float32, with zeros where they lie outside the maps."""
    rows, columns, channels = maps.shape
    padded = np.empty((height, width * channels), np.float32)
    source = maps.reshape(rows, columns * channels)
    for row in range(height):
        if not 0 <= first_row + row < rows:
            padded[row] = 0
            continue
        padded[row, : margin * channels] = 0
        padded[row, (margin + columns) * channels :] = 0
        values = source[first_row + row]
        target = padded[row, margin * channels :]
        for at in range(columns * channels):
            target[at] = values[at]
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
def _convolve(
    maps: Array, weights: Array, biases: Array, stride: int, floor: np.float32, top: int, result: Array
) -> None:
    """Fill `result` with the rows from `top` on. Values under `floor` are raised to it."""
    groups, side, taps, _ = weights.shape
    rows, columns, _ = result.shape
    margin = min(side - 1, 1)
    width = (columns + SITES_AT_ONCE) * stride + side
    padded = _padded(maps, top * stride - margin, margin, (rows - 1) * stride + side, width)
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


@kernel
def add_maps(fine: Array, other: Array) -> Array:
    """Their sum. The second is first doubled in size, if it is the smaller."""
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
