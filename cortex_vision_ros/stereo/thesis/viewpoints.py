"""L-DEM and LCV-DEM: colour channels, three viewpoints and background correction (Martins 2013, 4.3 and 4.4).

LCV-DEM takes the best of four colour channels and the median of three viewpoints. Our choices and departures:

- The viewpoints read one decoded volume, and are warped forward. A cell is inactive unless two of them agree.
- Strays behind the background are filled like gaps, and only if they are under 2% of the image.
- A gap's medians are of 9 cells.
"""

import numpy as np

from cortex_vision_ros.base.compiled import in_parallel, inlined, kernel, strips
from cortex_vision_ros.base.images import Array, colour, grey
from cortex_vision_ros.stereo.thesis.population import decode

MIXTURES = np.array([(0.25, 0.25, 1), (0.25, 1, 0.25), (1, 0.25, 0.25)], np.float32)  # r, g and b, from BGR
VIEWPOINTS = (0.0, 0.5, 1.0)  # left, centre, right
BACKGROUND_SHARE = 0.02  # of the image: the most that may be discarded as lying behind the background
FILL_CELLS = 9  # the closest active cells on each side of a gap, whose median is taken


def channels(image: Array) -> list[Array]:
    """Luminance, then the three luminance-colour channels, each HxW float32."""
    levels = colour(image).astype(np.float32)
    return [grey(image).astype(np.float32), *(levels @ mixture for mixture in MIXTURES)]


def luminance_model(left: Array, right: Array, lowest: int, count: int, fractions: bool = True) -> Array:
    """L-DEM's HxW float32 disparity. Without `fractions` it is whole pixels, as in the thesis."""
    correlation = decode([(grey(left).astype(np.float32), grey(right).astype(np.float32))], lowest, count)
    return np.asarray(_winners(correlation, left.shape[:2], lowest, VIEWPOINTS[:1], fractions)[0])


def viewpoint_maps(left: Array, right: Array, lowest: int, count: int, fractions: bool = True) -> Array:
    """3xHxW: the left, centre and right viewpoints' disparities, each shifted to the left image's pixels."""
    if left.ndim == 2 or right.ndim == 2:
        pairs = [(grey(left).astype(np.float32), grey(right).astype(np.float32))]
    else:
        pairs = list(zip(channels(left), channels(right), strict=True))
    return _winners(decode(pairs, lowest, count), left.shape[:2], lowest, VIEWPOINTS, fractions)


def fused(maps: Array) -> Array:
    """Eq. 4.12 and the background's correction. NaN where no two viewpoints agree, mostly where one eye cannot see."""
    return _without_strays(_median_of_three(maps))


def _winners(
    correlation: Array, shape: tuple[int, ...], lowest: int, viewpoints: tuple[float, ...], fractions: bool
) -> Array:
    maps = np.full((len(viewpoints), *shape), np.nan, np.float32)

    def one_strip(rows: tuple[int, int]) -> None:
        _choose_in_rows(correlation, lowest, np.array(viewpoints), fractions, *rows, maps)

    in_parallel(one_strip, strips(shape[0], 100))
    return maps


@kernel
def _choose_in_rows(
    correlation: Array, lowest: int, viewpoints: Array, fractions: bool, top: int, bottom: int, maps: Array
) -> None:
    rows, count, columns = correlation.shape
    line = np.empty((count, 2 * columns), np.float32)
    cells = np.empty(columns + 1, np.float32)
    for y in range(top, bottom):
        for index in range(count):
            above = correlation[y // 2, index]
            below = correlation[min((y + 1) // 2, rows - 1), index]
            for x in range(columns):
                cells[x] = np.float32(0.5) * (above[x] + below[x])
            cells[columns] = cells[columns - 1]
            pixels = line[index]
            for x in range(columns):
                pixels[2 * x] = cells[x]
                pixels[2 * x + 1] = np.float32(0.5) * (cells[x] + cells[x + 1])
        for eye in range(len(viewpoints)):
            _seen_from(line, lowest, viewpoints[eye], fractions, maps[eye, y])


@inlined
def _seen_from(line: Array, lowest: int, viewpoint: float, fractions: bool, disparity: Array) -> None:
    """One row's winners for an eye between left (0) and right (1), warped forward to the left one's pixels."""
    count = len(line)
    width = len(disparity)
    best = np.zeros(width, np.float32)
    winners = np.zeros(width, np.int32)
    for index in range(count):
        shift = int(np.rint(viewpoint * (lowest + index)))
        start = max(0, -shift)
        candidates = line[index, start + shift :]
        best_so_far = best[start:]
        best_index = winners[start:]
        for x in range(min(width, width - shift) - start):
            best_index[x] = np.int32(index) if candidates[x] > best_so_far[x] else best_index[x]
            best_so_far[x] = max(best_so_far[x], candidates[x])
    for x in range(width):
        if best[x] == 0:
            continue
        winner = winners[x]
        target = x + int(np.rint(viewpoint * (lowest + winner)))
        fraction = 0.0
        if fractions and 0 < winner < count - 1:
            below = line[winner - 1, target]
            above = line[winner + 1, target]
            fraction = min(max((above - below) / max(2 * (2 * best[x] - above - below), 1e-6), -0.5), 0.5)
        disparity[target] = np.fmax(disparity[target], lowest + winner + fraction)  # the nearer hides the farther


@kernel
def _median_of_three(maps: Array) -> Array:
    _, height, width = maps.shape
    result = np.full((height, width), np.nan, np.float32)
    for y in range(height):
        for x in range(width):
            left, centre, right = maps[0, y, x], maps[1, y, x], maps[2, y, x]
            if np.isnan(left + centre + right):
                continue
            if min(abs(left - centre), abs(centre - right), abs(left - right)) <= 1:
                result[y, x] = max(min(left, centre), min(max(left, centre), right))
    return result


def _without_strays(disparity: Array) -> Array:
    """4.4.2.2: nothing lies behind the background. Only a few strays may be silenced, or a far wall would be."""
    cells = np.bincount(np.rint(disparity[disparity > 0.5]).astype(np.intp))[1:]
    if not len(cells):
        return disparity
    background = 1 + np.argmax(cells / np.arange(1, len(cells) + 1) ** 2)
    behind = disparity < background - 1
    if behind.mean() < BACKGROUND_SHARE:
        disparity[behind] = np.nan
    return disparity


@kernel
def filled_along_rows(disparity: Array) -> Array:
    """4.4.2.2: an inactive cell takes the lesser of the medians of the closest active cells on either side."""
    filled = disparity.copy()
    for y in range(len(disparity)):
        active = np.flatnonzero(~np.isnan(disparity[y]))
        values = disparity[y][active]
        for after in range(len(active) + 1):
            start = active[after - 1] + 1 if after else 0
            stop = active[after] if after < len(active) else disparity.shape[1]
            if start < stop:
                before_gap = middle_value(values[max(after - FILL_CELLS, 0) : after])
                filled[y, start:stop] = np.fmin(before_gap, middle_value(values[after : after + FILL_CELLS]))
    return filled


@inlined
def middle_value(values: Array) -> np.float32:
    """The lower median of a few values, by counting. NaN of none."""
    middle = np.float32(np.nan)
    for value in values:
        not_above = 0
        for other in values:
            not_above += other <= value
        if 2 * not_above >= len(values):
            middle = np.fmin(middle, value)
    return middle
