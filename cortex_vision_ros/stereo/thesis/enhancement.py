"""LCVE and LCVB: LCV-DEM corrected by lines, edges and object borders (Martins 2013, 4.5.2 to 4.5.4).

LCVE grows a map from the lines by eq. 4.15, then sharpens borders and removes bumps as in 4.5.4. LCVB adds a plain
circular median of radius 6, taken in sixteenths of a pixel. Our choices and departures:

- A cluster that fails eq. 4.15 waits for the last layer before it takes the lines' disparity. In one that passes, a
  cell that is itself off by more than T stays idle.
- Bumps are levelled after the sharpening, and near borders too.
- Clusters slide 7 px, not 25. They stop at the next border, and leave a border that has its step already.
- Conspicuity's diagonals are weighted down.
"""

import cv2
import numpy as np

from cortex_vision_ros.base.compiled import in_parallel, inlined, kernel, strips
from cortex_vision_ros.base.images import Array
from cortex_vision_ros.stereo.thesis.viewpoints import channels, middle_value
from cortex_vision_ros.v1.conspicuity import AXES, DX, DY, conspicuity, ridges

NOISE_SHARE = 0.1  # of the greatest conspicuity
MAX_DISAGREEMENT_PX = 5  # T of eq. 4.15's last layer
N4 = ((0, 0), (-1, 0), (1, 0), (0, -1), (0, 1))
N4_MASK = cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))
MAX_BUMP_CELLS = 19  # of a cluster that 4.5.4 levels
MAX_SLIDE_PX = 7  # as far as the widest field fattens an object; the thesis's 25 undoes true steps
MIN_STEP_PX = 1.5  # the rise or drop in disparity that stops a slide: what rounds to the thesis's 2
MEDIAN_RADIUS = 6  # pixels, 4.5.4
LEVELS = 16  # to a pixel of disparity, in the median


def enhanced(disparity: Array, lines: Array, image: Array, lowest: int) -> Array:
    """LCVE, from a full LCV-DEM map, LEDM's sparse one and the left image."""
    strength, axes = conspicuity(channels(image))
    borders = ridges(strength, axes, NOISE_SHARE * float(strength.max())) | (np.abs(lines - disparity) >= 1)
    return without_bumps(sharpened(with_lines(disparity, lines), borders, axes), lowest)


def with_lines(disparity: Array, lines: Array) -> Array:
    """Section 4.5.3, on a full LCV-DEM map and a sparse LEDM one, each HxW float32.

    A new map grows outwards from the lines and edges. It takes LCV-DEM's values where eq. 4.15 holds, with T raised
    from 1 to 5 as growth stalls. What is still idle then takes the disparity of its own lines, or of its neighbours.
    """
    if np.isnan(lines).all():
        return disparity.copy()
    evidence = np.pad(lines, 1, constant_values=np.nan)
    is_idle = np.pad(np.ones(lines.shape, bool), 1)
    energy = np.pad(disparity, 1, "edge")
    for threshold in (*range(1, MAX_DISAGREEMENT_PX + 1), np.inf):
        beside_idle = cv2.dilate(is_idle.view(np.uint8), N4_MASK) > 0
        _grow(energy, evidence, is_idle, np.flatnonzero(beside_idle & ~np.isnan(evidence)), float(threshold))
    return evidence[1:-1, 1:-1].copy()


@kernel
def _grow(energy: Array, evidence: Array, is_idle: Array, seeds: Array, threshold: float) -> None:
    """One layer, on maps with a margin of one cell. `evidence` is the new map, and LEDM's where that is idle.

    With an infinite threshold nothing is compared, and each cluster takes the median of its evidence.
    """
    steps = np.array([dy * energy.shape[1] + dx for dy, dx in N4])
    energies, values, idle = energy.ravel(), evidence.ravel(), is_idle.ravel()
    queue = np.concatenate((seeds, np.empty(idle.sum(), np.int64)))
    ours = np.empty(len(N4), np.float32)
    theirs = np.empty(len(N4), np.float32)
    done, queued = 0, len(seeds)
    while done < queued:
        centre = queue[done]
        done += 1
        count = 0
        has_idle = False
        for index, step in enumerate(steps):
            ours[index] = energies[centre + step]
            theirs[count] = values[centre + step]
            count += not np.isnan(theirs[count])
            has_idle |= idle[centre + step]
        if not has_idle:
            continue
        expected = middle_value(theirs[:count])
        if abs(expected - middle_value(ours)) > threshold:
            continue
        for step in steps:
            cell = centre + step
            if idle[cell] and abs(expected - energies[cell]) <= threshold:
                values[cell] = energies[cell] if np.isfinite(threshold) else expected
                idle[cell] = False
                queue[queued] = cell
                queued += 1


def without_bumps(disparity: Array, lowest: int) -> Array:
    """4.5.4's far case: a small cluster sinks to its perimeter's median, or rises to its perimeter's minimum."""
    whole = np.rint(disparity - lowest).astype(np.int16)
    marked = whole.copy()
    cv2.filterSpeckles(marked, -2, MAX_BUMP_CELLS, 1)
    return _levelled(disparity, whole, marked == -2)


@kernel
def _levelled(disparity: Array, whole: Array, unvisited: Array) -> Array:
    height, width = disparity.shape
    result = disparity.copy()
    cluster = np.empty((MAX_BUMP_CELLS, 2), np.int64)
    inside = np.empty(MAX_BUMP_CELLS, np.float32)
    perimeter = np.empty(4 * MAX_BUMP_CELLS, np.float32)
    for seed in np.flatnonzero(unvisited):
        cluster[0] = divmod(seed, width)
        if not unvisited[cluster[0, 0], cluster[0, 1]]:
            continue
        unvisited[cluster[0, 0], cluster[0, 1]] = False
        size = 1
        done = 0
        around = 0
        while done < size:
            y, x = cluster[done]
            inside[done] = disparity[y, x]
            done += 1
            for dy, dx in N4[1:]:
                if not (0 <= y + dy < height and 0 <= x + dx < width):
                    continue
                if abs(whole[y + dy, x + dx] - whole[y, x]) > 1:
                    perimeter[around] = disparity[y + dy, x + dx]
                    around += 1
                elif unvisited[y + dy, x + dx] and size < MAX_BUMP_CELLS:
                    unvisited[y + dy, x + dx] = False
                    cluster[size] = (y + dy, x + dx)
                    size += 1
        if around:
            level = middle_value(inside[:size])
            bounded = max(min(level, middle_value(perimeter[:around])), perimeter[:around].min())
            if bounded != level:
                for y, x in cluster[:size]:
                    result[y, x] = bounded
    return result


def sharpened(disparity: Array, borders: Array, axes: Array) -> Array:
    """4.5.4's near case. `borders` is HxW bool, and `axes` says which of AXES crosses each."""
    return _slide_clusters(disparity, cv2.medianBlur(disparity, 3), borders, axes)


@kernel
def _slide_clusters(disparity: Array, medians: Array, borders: Array, axes: Array) -> Array:
    """From each border, slide outwards to where disparity steps and then holds, and bring that value back."""
    height, width = disparity.shape
    sharp = disparity.copy()
    for place in np.flatnonzero(borders):
        y, x = divmod(place, width)
        for side in (1, -1):
            dx = side * AXES[axes[y, x], DX]
            dy = side * AXES[axes[y, x], DY]
            for slid in range(1, MAX_SLIDE_PX + 1):
                if not (0 <= y + (slid + 2) * dy < height and 0 <= x + (slid + 2) * dx < width):
                    break
                if slid > 1 and borders[y + slid * dy, x + slid * dx]:
                    break
                near = medians[y + slid * dy, x + slid * dx]
                middle = medians[y + (slid + 1) * dy, x + (slid + 1) * dx]
                far = medians[y + (slid + 2) * dy, x + (slid + 2) * dx]
                if abs(near - middle) >= MIN_STEP_PX and abs(far - middle) < 0.5:
                    across = medians[min(max(y - dy, 0), height - 1), min(max(x - dx, 0), width - 1)]
                    if abs(near - across) < 1:  # or this border has its step already
                        for back in range(1, slid + 1):
                            sharp[y + back * dy, x + back * dx] = middle
                    break
    return sharp


def circular_median(disparity: Array, lowest: int) -> Array:
    """The last step of 4.5.4, on a full HxW float32 map."""
    levels = np.rint((disparity - lowest).clip(0) * LEVELS).astype(np.uint16)
    padded = np.pad(levels, MEDIAN_RADIUS, "edge")
    offsets = np.arange(-MEDIAN_RADIUS, MEDIAN_RADIUS + 1)
    half_widths = np.sqrt(MEDIAN_RADIUS**2 - offsets**2).astype(np.int64)
    in_parallel(lambda rows: _slide_median(padded, half_widths, *rows, levels), strips(len(levels), 100))
    return lowest + levels.astype(np.float32) / LEVELS


@inlined
def _rank(counts: Array, median: int, below: int, half: int) -> tuple[int, int]:
    """Move the median, and the number of cells below it, until it is the middle one again."""
    while below > half:
        median -= 1
        below -= counts[median]
    while below + counts[median] <= half:
        below += counts[median]
        median += 1
    return median, below


@kernel
def _slide_median(padded: Array, half_widths: Array, top: int, bottom: int, medians: Array) -> None:
    half = (2 * half_widths + 1).sum() // 2
    counts = np.empty(padded.max() + 1, np.int64)
    for y in range(top, bottom):
        counts[:] = 0
        for row, reach in enumerate(half_widths):
            for x in range(MEDIAN_RADIUS - reach, MEDIAN_RADIUS + reach + 1):
                counts[padded[y + row, x]] += 1
        median, below = _rank(counts, 0, 0, half)
        medians[y, 0] = median
        for x in range(1, medians.shape[1]):
            for row, reach in enumerate(half_widths):
                leaving = padded[y + row, x + MEDIAN_RADIUS - reach - 1]
                entering = padded[y + row, x + MEDIAN_RADIUS + reach]
                counts[leaving] -= 1
                counts[entering] += 1
                below += int(entering < median) - int(leaving < median)
            median, below = _rank(counts, median, below, half)
            medians[y, x] = median
