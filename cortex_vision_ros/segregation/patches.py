"""Small patches of like colour and depth, and what is known of each and of the borders between them.

Every statistic is a sum, so that merging two regions is adding two rows.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from cortex_vision_ros.base.compiled import inlined, kernel
from cortex_vision_ros.base.images import Array
from cortex_vision_ros.segregation.view import View

SIDE = 5  # cells
SURROUND = 2  # patches around whatever stands out, where its flat and textureless parts may lie
REACHES = (1, 3, 6)  # cells either side of a border at which it is probed

# A patch's columns. Those from POINT on are summed over cells with depth, and NORMAL over cells with a normal.
CELLS, PIXEL, COLOUR, COLOUR_SQUARED, PLAINNESS, KNOWN, POINT, POINT_SQUARED = 0, 1, 3, 6, 9, 10, 11, 14
HEIGHT, RAISED, NORMALS, NORMAL, FIGURE, PERIMETER, HUES = 20, 21, 22, 23, 26, 27, 28
PATCH_COLUMNS = HUES + 27
# A border's columns: its length, then these for each reach, then the stakes of the first decision on it.
PROBED, STEP, GAP, BEND, CONCAVE, TWIST, CONTRAST, PROBE_COLUMNS = 0, 1, 2, 3, 4, 5, 6, 7
BELIEF = 1 + PROBE_COLUMNS * len(REACHES)
BORDER_COLUMNS = BELIEF + 2


@dataclass(frozen=True, eq=False)
class Patches:
    index: Array  # each cell's patch, or -1
    sums: Array
    pairs: Array  # the two patches of each border
    borders: Array
    noise: float  # of depth, in metres for each square metre
    ground: Array  # for each patch, the colour of the structure near it


def find_patches(view: View, heights: Array, allowed: Array, noise: float) -> Patches:
    """Patches over and around the `allowed` cells that stand clear of the room's planes."""
    raised, flat = _classify_heights(view.points, heights, allowed, noise)
    blocks = (max(1, view.shape[1] // SIDE), max(1, view.shape[0] // SIDE))
    seeds = (
        cv2.resize(cv2.blur(raised * np.uint8(255), (SIDE, SIDE)), blocks, interpolation=cv2.INTER_LINEAR) > 100
    ).view(np.uint8)
    holes = cv2.resize(np.isnan(heights).view(np.uint8), blocks, interpolation=cv2.INTER_NEAREST)
    for _ in range(3):
        seeds |= cv2.dilate(seeds, None) & holes
    active = cv2.dilate(seeds, cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * SURROUND + 1,) * 2))
    index, count = _cluster(view.colours, view.points, active, max(noise, 0.002))
    normals = _normals(view.points, index)
    plainness, ground = _ground_colours(view.colours, flat, active)
    sums = _sum_patches(index, count, view.colours, view.points, normals, heights, raised, plainness)
    pairs, borders = _sum_borders(index, count, view.colours, view.points, normals, max(noise, 0.001), view.focal, sums)
    places = (sums[:, PIXEL : PIXEL + 2] / np.maximum(sums[:, :1], 1) * np.array(blocks) / view.shape[::-1]).astype(int)
    return Patches(index, sums, pairs, borders, noise, ground[places[:, 1], places[:, 0]])


@kernel
def _classify_heights(points: Array, heights: Array, allowed: Array, noise: float) -> tuple[Array, Array]:
    raised, flat = np.zeros(heights.shape, np.uint8), np.zeros(heights.shape, np.uint8)
    for y in range(heights.shape[0]):
        for x in range(heights.shape[1]):
            limit = np.float32(0.005) + np.float32(3 * noise) * points[y, x, 2] ** 2
            raised[y, x] = allowed[y, x] & ((heights[y, x] > limit) | (heights[y, x] < -4 * limit))
            flat[y, x] = abs(heights[y, x]) < limit
    return raised, flat


@inlined
def _bin(colours: Array, y: int, x: int) -> tuple[int, int, int]:
    luma, red, yellow = colours[y, x, 0], colours[y, x, 1], colours[y, x, 2]
    return (
        min(max(int((luma - 102) / 5.6), 0), 11),
        min(max(int(red / 3 + 16.5), 0), 31),
        min(max(int(yellow / 3 + 16.5), 0), 31),
    )


def _ground_colours(colours: Array, flat: Array, active: Array) -> tuple[Array, Array]:
    """How much each colour belongs to the room's planes, and their mean colour around each block."""
    counts, local = _count_ground(colours, flat, active)
    counts = cv2.GaussianBlur(counts, (3, 3), 0.6)
    near, far = cv2.blur(local, (11, 11)), local.mean(axis=(0, 1))
    near += 0.01 * far + 1e-9
    return np.log(counts / (counts.sum() + 1) + 1e-5).astype(np.float32) / 11.5 + 1, near[..., 1:] / near[..., :1]


@kernel
def _count_ground(colours: Array, flat: Array, active: Array) -> tuple[Array, Array]:
    counts, local = np.zeros((32, 32, 12), np.float32), np.zeros((*active.shape, 4), np.float32)
    for y in range(0, flat.shape[0], 2):
        for x in range(0, flat.shape[1], 2):
            row, column = min(y // SIDE, active.shape[0] - 1), min(x // SIDE, active.shape[1] - 1)
            if flat[y, x] and not active[row, column]:
                luma, red, yellow = _bin(colours, y, x)
                counts[red, yellow, luma] += 1
                local[row, column, 0] += 1
                for channel in range(3):
                    local[row, column, 1 + channel] += colours[y, x, channel]
    return counts, local


@kernel
def _cluster(colours: Array, points: Array, active: Array, noise: float) -> tuple[Array, int]:
    """SLIC (Achanta and others, 2012) on colour, place and inverse depth, in the active blocks only."""
    height, width = colours.shape[:2]
    rows, columns = np.nonzero(active)
    number = np.full((active.shape[0] + 2, active.shape[1] + 2), -1, np.int32)
    for n in range(len(rows)):
        number[rows[n] + 1, columns[n] + 1] = n
    index = np.full((height, width), -1, np.int32)
    centres, block = np.zeros((len(rows), 8), np.float32), np.zeros((len(rows), 7, 32), np.float32)
    choice = np.empty((len(rows), 32), np.int32)
    for n in range(len(rows)):
        choice[n] = n
        for k in range(SIDE * SIDE):
            y, x = min(rows[n] * SIDE + k // SIDE, height - 1), min(columns[n] * SIDE + k % SIDE, width - 1)
            block[n, 0, k], block[n, 1, k] = 1.2 * x, 1.2 * y
            block[n, 2, k], block[n, 3, k], block[n, 4, k] = colours[y, x, 0], colours[y, x, 1], colours[y, x, 2]
            if not np.isnan(points[y, x, 2]):
                block[n, 5, k], block[n, 6, k] = 1 / (points[y, x, 2] * 2 * noise), 1
    least = np.empty(32, np.float32)
    for _ in range(3):
        centres[:] = 0
        for n in range(len(rows)):
            for k in range(SIDE * SIDE):
                for column in range(7):
                    centres[np.uint32(choice[n, k]), column] += block[n, column, k]
                centres[np.uint32(choice[n, k]), 7] += 1
        for n in range(len(rows)):
            least[:] = 1e30
            cells, chosen = block[n], choice[n]
            for neighbour in range(9):
                other = number[rows[n] + neighbour // 3, columns[n] + neighbour % 3]
                if other < 0 or centres[other, 7] == 0:
                    continue
                c, share = centres[other], np.float32(1) / centres[other, 7]
                u, v, luma, red, yellow = c[0] * share, c[1] * share, c[2] * share, c[3] * share, c[4] * share
                nearness, has_depth = c[5] / max(c[6], np.float32(1)), min(c[6], np.float32(1))
                for k in range(32):
                    cost = (cells[0, k] - u) ** 2 + (cells[1, k] - v) ** 2 + (cells[2, k] - luma) ** 2
                    cost += (cells[3, k] - red) ** 2 + (cells[4, k] - yellow) ** 2
                    cost += min((cells[5, k] - nearness) ** 2, np.float32(100)) * cells[6, k] * has_depth
                    chosen[k] = other if cost < least[k] else chosen[k]
                    least[k] = min(cost, least[k])
    for n in range(len(rows)):
        for k in range(SIDE * SIDE):
            index[min(rows[n] * SIDE + k // SIDE, height - 1), min(columns[n] * SIDE + k % SIDE, width - 1)] = choice[
                n, k
            ]
    return index, len(rows)


@inlined
def _tangent(points: Array, y: int, x: int, dy: int, dx: int) -> tuple[float, float, float]:
    """Across the cell, or to one side only where the other has a depth edge or a hole."""
    y0, x0, y1, x1 = max(y - dy, 0), max(x - dx, 0), min(y + dy, points.shape[0] - 1), min(x + dx, points.shape[1] - 1)
    before, after = abs(points[y0, x0, 2] - points[y, x, 2]), abs(points[y1, x1, 2] - points[y, x, 2])
    if np.isnan(before) or before > 3 * after + 0.01:
        y0, x0 = y, x
    elif np.isnan(after) or after > 3 * before + 0.01:
        y1, x1 = y, x
    return (
        points[y1, x1, 0] - points[y0, x0, 0],
        points[y1, x1, 1] - points[y0, x0, 1],
        points[y1, x1, 2] - points[y0, x0, 2],
    )


@kernel
def _normals(points: Array, index: Array) -> Array:
    """Unit normals towards the camera, zero where unknown."""
    normals = np.zeros(points.shape, np.float32)
    for y in range(index.shape[0]):
        for x in range(index.shape[1]):
            if index[y, x] >= 0 and not np.isnan(points[y, x, 2]):
                (ax, ay, az), (bx, by, bz) = _tangent(points, y, x, 2, 0), _tangent(points, y, x, 0, 2)
                nx, ny, nz = ay * bz - az * by, az * bx - ax * bz, ax * by - ay * bx
                length = np.sqrt(nx * nx + ny * ny + nz * nz)
                if length > 0:
                    normals[y, x, 0], normals[y, x, 1], normals[y, x, 2] = nx / length, ny / length, nz / length
    return normals


@kernel
def _sum_patches(
    index: Array,
    count: int,
    colours: Array,
    points: Array,
    normals: Array,
    heights: Array,
    raised: Array,
    plainness: Array,
) -> Array:
    sums = np.zeros((count, PATCH_COLUMNS))
    for y in range(index.shape[0]):
        for x in range(index.shape[1]):
            if index[y, x] < 0:
                continue
            row = sums[index[y, x]]
            luma, red, yellow = _bin(colours, y, x)
            row[CELLS], row[PIXEL], row[PIXEL + 1] = row[CELLS] + 1, row[PIXEL] + x, row[PIXEL + 1] + y
            row[PLAINNESS] += plainness[red, yellow, luma]
            row[HUES + 9 * (luma // 4) + 3 * ((red > 13) + (red > 19)) + (yellow > 13) + (yellow > 19)] += 1
            for k in range(3):
                row[COLOUR + k] += colours[y, x, k]
                row[COLOUR_SQUARED + k] += colours[y, x, k] ** 2
            if np.isnan(points[y, x, 2]):
                continue
            row[KNOWN], row[RAISED], row[NORMALS] = (
                row[KNOWN] + 1,
                row[RAISED] + raised[y, x],
                row[NORMALS] + (normals[y, x, 2] != 0),
            )
            row[HEIGHT] += min(abs(heights[y, x]), 0.3) if raised[y, x] else min(heights[y, x], 0.005)
            for k in range(3):
                row[POINT + k] += points[y, x, k]
                row[NORMAL + k] += normals[y, x, k]
                row[POINT_SQUARED + k] += np.float64(points[y, x, k]) ** 2
                row[POINT_SQUARED + 3 + k] += np.float64(points[y, x, k]) * points[y, x, (k + 1) % 3]
    return sums


@kernel
def _sum_borders(
    index: Array, count: int, colours: Array, points: Array, normals: Array, noise: float, focal: float, sums: Array
) -> tuple[Array, Array]:
    height, width = index.shape
    most = 12  # neighbours of a higher number: a patch stays within its block's 3x3
    slots, pairs = np.full((count, most + 1), -1, np.int32), np.empty((count * most, 2), np.int32)
    borders, found = np.empty((count * most, BORDER_COLUMNS), np.float32), 0
    for y in range(height - 1):
        for x in range(width - 1):
            for down in range(2):
                a, b = index[y, x], index[y + down, x + 1 - down]
                if a == b or min(a, b) < 0:
                    continue
                low, high, slot = min(a, b), max(a, b), 0
                while slot < most and slots[low, slot] >= 0 and pairs[slots[low, slot], 1] != high:
                    slot += 1
                if slot == most:
                    continue
                if slots[low, slot] < 0:
                    slots[low, slot], pairs[found, 0], pairs[found, 1] = found, low, high
                    borders[found] = 0
                    found += 1
                row = borders[slots[low, slot]]
                row[0] += 1
                sums[a, PERIMETER] += 1
                sums[b, PERIMETER] += 1
                for k in range(len(REACHES)):
                    reach = REACHES[k]
                    y0, x0 = max(y - (reach - 1) * down, 0), max(x - (reach - 1) * (1 - down), 0)
                    y1, x1 = min(y + reach * down, height - 1), min(x + reach * (1 - down), width - 1)
                    _probe(
                        colours,
                        points,
                        normals,
                        y0,
                        x0,
                        y1,
                        x1,
                        noise,
                        (2 * reach - 1) / focal,
                        row,
                        1 + k * PROBE_COLUMNS,
                    )
    return pairs[:found].copy(), borders[:found].copy()


@inlined
def _probe(
    colours: Array,
    points: Array,
    normals: Array,
    y0: int,
    x0: int,
    y1: int,
    x1: int,
    noise: float,
    angle: float,
    row: Array,
    at: int,
) -> None:
    """Compare two cells astride a border: in colour, in depth, and in whether their surfaces meet concavely."""
    contrast = distance = first = second = alike = np.float32(0)
    for k in range(3):
        step = points[y1, x1, k] - points[y0, x0, k]
        contrast += (colours[y1, x1, k] - colours[y0, x0, k]) ** 2
        distance, alike = distance + step * step, alike + normals[y0, x0, k] * normals[y1, x1, k]
        first, second = first + step * normals[y0, x0, k], second - step * normals[y1, x1, k]
    row[at + CONTRAST] += np.sqrt(contrast)
    if distance > 0:
        distance, depth = np.sqrt(distance), points[y0, x0, 2]
        bend = (first + second) / distance
        row[at + PROBED] += 1
        row[at + STEP] += min(max(abs(first), abs(second)) / (noise * depth * depth + 0.001), 12)
        row[at + GAP] += min(distance - angle * depth, 0.06)
        row[at + BEND] += bend
        row[at + CONCAVE] += max(bend, 0)
        row[at + TWIST] += 1 - alike
