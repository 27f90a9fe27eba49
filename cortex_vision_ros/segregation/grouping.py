"""Group the figure's patches into objects, surest borders first.

Each border is judged again as its two regions grow, so that a printed edge ends up inside a box, while a faint
concave seam between two boxes adds up along its length.
"""

from collections.abc import Callable

import numpy as np

from cortex_vision_ros.base.compiled import inlined, kernel
from cortex_vision_ros.base.images import Array
from cortex_vision_ros.segregation import patches as column
from cortex_vision_ros.segregation.patches import Patches

THRESHOLDS = (0.95, 0.95, 0.93, 0.9, 0.9, 0.85, 0.8, 0.75, 0.7, 0.65, 0.6, 0.55, 0.5, 0.5, 0.5, 0.5)
OUTLINE_CONTRAST, OUTLINE_STEP = 4.0, 5.0
TRAITS = 17
FEATURES = 6 + 7 * len(column.REACHES) + 2 * 9 + 12

# From the borders' features, their two regions and each patch's region: how likely each is inside one object.
Judge = Callable[[Array, Array, Array], Array]


def group(patches: Patches, figure: Array, up: Array, judge: Judge) -> tuple[Array, Array]:
    """Each patch's region or -1, and the regions' summed statistics."""
    sums = patches.sums.copy()
    sums[:, column.FIGURE] = figure * sums[:, column.CELLS]
    kept = (figure > 0.5) & (sums[:, column.CELLS] > 0)
    region = np.where(kept, np.cumsum(kept) - 1, -1)
    sums, pairs, borders = _contract(region, sums, patches.pairs, patches.borders)
    for round_number, threshold in enumerate(THRESHOLDS):
        if not len(pairs):
            break
        same = judge(_border_features(_traits(sums, up), sums, pairs, borders, patches.noise), pairs, region)
        if round_number == 0:
            borders[:, column.BELIEF], borders[:, column.BELIEF + 1] = (
                same * borders[:, 0],
                (same < 0.6) * borders[:, 0],
            )
        merged = _merge_surest(len(sums), pairs, same, threshold)
        region = np.where(region >= 0, merged[region], -1)
        sums, pairs, borders = _contract(merged, sums, pairs, borders)
    return region, sums


def closure(patches: Patches, region: Array, sums: Array) -> Array:
    """The share of each region's outline at which colour or depth changes. Stereo's noise has no such outline."""
    probe, lengths = patches.borders[:, 1 + column.PROBE_COLUMNS :], patches.borders[:, 0]
    marked = (probe[:, column.CONTRAST] > OUTLINE_CONTRAST * lengths) | (probe[:, column.STEP] > OUTLINE_STEP * lengths)
    sides = region[patches.pairs] + 1
    marked_length = np.repeat(lengths * marked * (sides[:, 0] != sides[:, 1]), 2)
    return np.bincount(sides.ravel(), marked_length, len(sums) + 1)[1:] / np.maximum(sums[:, column.PERIMETER], 1)


@kernel
def _merge_surest(count: int, pairs: Array, same: Array, threshold: float) -> Array:
    """Each region joins across its surest border, if that is sure enough. No chains form within one round."""
    leader, role = np.arange(count), np.zeros(count, np.uint8)
    for n in np.argsort(-same):
        if same[n] < threshold:
            break
        a, b = pairs[n]
        if role[a] == 0 and role[b] == 0:
            leader[b], role[a], role[b] = a, 1, 1
        elif same[n] > 0.97 and role[a] + role[b] == 1:
            new, old = (a, b) if role[a] == 0 else (b, a)
            leader[new], role[new] = leader[old], 2
    return (np.cumsum(leader == np.arange(count)) - 1)[leader]


@kernel
def _contract(region: Array, sums: Array, pairs: Array, borders: Array) -> tuple[Array, Array, Array]:
    count = region.max() + 1 if len(region) else 0
    new_sums = np.zeros((count, sums.shape[1]))
    for old in np.flatnonzero(region >= 0):
        for k in range(sums.shape[1]):
            new_sums[region[old], k] += sums[old, k]
    new_pairs, new_borders, found = np.empty_like(pairs), np.zeros_like(borders), 0
    first, following = np.full(count, -1), np.empty(len(pairs), np.int64)
    for n in range(len(pairs)):
        low, high = min(region[pairs[n, 0]], region[pairs[n, 1]]), max(region[pairs[n, 0]], region[pairs[n, 1]])
        if low < 0:
            continue
        if low == high:
            new_sums[low, column.PERIMETER] -= 2 * borders[n, 0]
            continue
        slot = first[low]
        while slot >= 0 and new_pairs[slot, 1] != high:
            slot = following[slot]
        if slot < 0:
            slot, found = found, found + 1
            new_pairs[slot, 0], new_pairs[slot, 1], following[slot], first[low] = low, high, first[low], slot
        for k in range(borders.shape[1]):
            new_borders[slot, k] += borders[n, k]
    return new_sums, new_pairs[:found], new_borders[:found]


@kernel
def _traits(sums: Array, up: Array) -> Array:
    """For each region: nine features, then its centre, its normal, and its spread in all and along that normal."""
    traits = np.zeros((len(sums), TRAITS), np.float32)
    for n, row in enumerate(sums):
        cells, known, t = row[column.CELLS], max(row[column.KNOWN], 1), traits[n]
        length = np.sqrt(row[column.NORMAL] ** 2 + row[column.NORMAL + 1] ** 2 + row[column.NORMAL + 2] ** 2) + 1e-6
        for k in range(3):
            t[9 + k], t[12 + k] = row[column.POINT + k] / known, row[column.NORMAL + k] / length
        whole = thickness = variety = 0.0
        for k in range(3):
            j, mean = (k + 1) % 3, row[column.POINT + k] / known
            square = row[column.POINT_SQUARED + k] / known - mean**2
            cross = row[column.POINT_SQUARED + 3 + k] / known - mean * row[column.POINT + j] / known
            whole, thickness = whole + square, thickness + square * t[12 + k] ** 2 + 2 * cross * t[12 + k] * t[12 + j]
            variety += row[column.COLOUR_SQUARED + k] / cells - (row[column.COLOUR + k] / cells) ** 2
        t[15], t[16] = np.sqrt(max(whole, 0)) + 0.002, np.sqrt(max(thickness, 0)) + 0.001
        t[0], t[1], t[2], t[3] = np.log(cells), row[column.KNOWN] / cells, np.log(t[15]), np.log(t[16])
        t[4], t[5], t[6] = length / max(row[column.NORMALS], 1), np.log1p(max(variety, 0)), row[column.FIGURE] / cells
        t[7], t[8] = np.sqrt(max(row[column.HEIGHT] / known, 0)), t[12] * up[0] + t[13] * up[1] + t[14] * up[2]
    return traits


@inlined
def _relation(a: Array, b: Array, out: Array) -> None:
    """How two regions' surfaces lie to each other."""
    distance = first = second = alike = np.float32(0)
    for k in range(3):
        step = (b[9 + k] - a[9 + k]) * (a[1] > 0) * (b[1] > 0)
        distance, alike = distance + step * step, alike + a[12 + k] * b[12 + k]
        first, second = first + step * a[12 + k], second - step * b[12 + k]
    distance = np.sqrt(distance) + np.float32(1e-3)
    out[0], out[1], out[2], out[3] = alike, first / distance, second / distance, np.log(distance / (a[15] + b[15]))
    out[4], out[5] = first / (abs(first) + 0.01), second / (abs(second) + 0.01)


@kernel
def _border_features(traits: Array, sums: Array, pairs: Array, borders: Array, noise: float) -> Array:
    features = np.zeros((len(pairs), FEATURES), np.float32)
    for n, (small, large) in enumerate(pairs):
        if traits[small, 0] > traits[large, 0]:
            small, large = large, small
        border, out, a, b = borders[n], features[n], sums[small], sums[large]
        length = border[0]
        out[0] = np.log(length)
        out[1] = length / max(a[column.PERIMETER], length)
        out[2] = length / max(b[column.PERIMETER], length)
        out[3] = border[column.BELIEF] / length
        out[4] = border[column.BELIEF + 1] / length
        out[5] = np.log(noise + 5e-4)
        for k in range(len(column.REACHES)):
            at, to = 1 + k * column.PROBE_COLUMNS, 6 + 7 * k
            out[to], out[to + column.CONTRAST] = border[at] / length, np.sqrt(border[at + column.CONTRAST] / length)
            for measure in range(column.STEP, column.CONTRAST):
                out[to + measure] = border[at + measure] / max(border[at], 1)
        at = 6 + 7 * len(column.REACHES)
        for k in range(9):
            out[at + k], out[at + 9 + k] = traits[small, k], traits[large, k]
        _relation(traits[small], traits[large], out[at + 18 :])
        shared = 0.0
        for k in range(column.HUES, column.PATCH_COLUMNS):
            shared += min(a[k] * b[0], b[k] * a[0])
        luma, red, yellow = a[3] / a[0] - b[3] / b[0], a[4] / a[0] - b[4] / b[0], a[5] / a[0] - b[5] / b[0]
        out[at + 24] = shared / a[0] / b[0]
        out[at + 25] = np.sqrt(abs(luma))
        out[at + 26] = np.sqrt(np.sqrt(red * red + yellow * yellow))
        rise = a[column.PIXEL + 1] / a[0] - b[column.PIXEL + 1] / b[0]
        aside = a[column.PIXEL] / a[0] - b[column.PIXEL] / b[0]
        out[at + 27], out[at + 28] = rise / (abs(rise) + abs(aside) + 1), length / np.sqrt(a[0])
        out[at + 29] = (a[4] * b[4] + a[5] * b[5]) / np.sqrt(
            (a[4] ** 2 + a[5] ** 2 + 9 * a[0] ** 2) * (b[4] ** 2 + b[5] ** 2 + 9 * b[0] ** 2)
        )
    return features
