"""Finding a small patch of one eye's image in the other's, by normalised correlation."""

import numpy as np

from cortex_vision_ros.base import simd
from cortex_vision_ros.base.compiled import kernel
from cortex_vision_ros.base.images import Array

PATCH_PX = 12  # the side of a square patch
LANES = 32  # float32 values in one vector operation
MIN_CORRELATION = 0.85  # normalised, of an accepted match
CANDIDATES_PER_SIDE = 3  # each tile tries a square grid of patches, and keeps the most corner-like
PEAK_RADIUS_PX = 2  # scores this near the best belong to the same peak

# The columns of a table of matches. Lengths are pixels.
X = 0  # the patch's left edge in the left image
Y = 1  # its top edge
SHIFT = 2  # x_left - x_right
ROW_ERROR = 3  # y_right - y_left
SCORE = 4
SECOND_SCORE = 5  # the best score anywhere else
COLUMNS = 6


@kernel
def corners(image: Array, tiles_across: int, tiles_down: int, margin: int, min_strength: float) -> Array:
    """The x and y, as Nx2 int64, of each tile's most corner-like patch, where its strength is over `min_strength`.

    The image is HxW uint8. Patches keep `margin` rows, at min_strength 1, from its top and bottom.
    """
    height, width = image.shape
    room_x = width - PATCH_PX - 2
    room_y = height - PATCH_PX - 2 * margin
    places = np.empty((tiles_across * tiles_down, 2), np.int64)
    if min(room_x, room_y) <= 0:
        return places[:0]
    found = 0
    for tile in range(len(places)):
        tile_y, tile_x = divmod(tile, tiles_across)
        best = min_strength
        for place in range(CANDIDATES_PER_SIDE**2):
            place_y, place_x = divmod(place, CANDIDATES_PER_SIDE)
            x = 1 + room_x * (CANDIDATES_PER_SIDE * tile_x + place_x) // (CANDIDATES_PER_SIDE * tiles_across)
            y = margin + room_y * (CANDIDATES_PER_SIDE * tile_y + place_y) // (CANDIDATES_PER_SIDE * tiles_down)
            strength = _corner_strength(image, x, y)
            if strength > best:
                best = strength
                places[found, 0] = x
                places[found, 1] = y
        if best > min_strength:
            found += 1
    return places[:found]


@kernel
def match_patches(left: Array, right: Array, places: Array, windows: Array) -> Array:
    """A table of matches, with a row for each of the Nx2 places; all NaN where there is no clear peak.

    The images are HxW uint8. Each row of the Nx4 `windows` says where in the right image the patch's top left
    corner may lie: the first x, one past the last x, the first y, and one past the last y.
    """
    height, width = right.shape
    table = np.full((len(places), COLUMNS), np.nan)
    for n in range(len(places)):
        x, y = places[n]
        first_x, stop_x, first_y, stop_y = windows[n]
        first_x = max(first_x, 0)
        first_y = max(first_y, 0)
        stop_x = min(stop_x, width - PATCH_PX + 1)
        stop_y = min(stop_y, height - PATCH_PX + 1)
        if min(stop_x - first_x, stop_y - first_y) < 3:
            continue
        area = right[first_y : stop_y + PATCH_PX - 1, first_x : stop_x + PATCH_PX - 1]
        scores = _correlations(left[y : y + PATCH_PX, x : x + PATCH_PX], area)
        peak_y, peak_x = divmod(np.argmax(scores), scores.shape[1])
        fraction = _subpixel_row(scores, peak_x, peak_y)
        if np.isnan(fraction):
            continue
        table[n, X] = x
        table[n, Y] = y
        table[n, SHIFT] = x - (first_x + peak_x)
        table[n, ROW_ERROR] = first_y + peak_y - y + fraction
        table[n, SCORE] = scores[peak_y, peak_x]
        table[n, SECOND_SCORE] = _second_best(scores, peak_x, peak_y)
    return table


@kernel
def _corner_strength(image: Array, left: int, top: int) -> float:
    """Half the harmonic mean of the structure tensor's eigenvalues, over every fourth pixel."""
    xx = 0.0
    xy = 0.0
    yy = 0.0
    for y in range(top, top + PATCH_PX, 2):
        for x in range(left, left + PATCH_PX, 2):
            along = float(image[y, x + 1]) - float(image[y, x - 1])
            down = float(image[y + 1, x]) - float(image[y - 1, x])
            xx += along * along
            xy += along * down
            yy += down * down
    return (xx * yy - xy * xy) / (xx + yy + 1)


@kernel
def _correlations(patch: Array, area: Array) -> Array:
    """The patch's normalised correlation at each place where it fits in the area."""
    rows = area.shape[0] - PATCH_PX + 1
    columns = area.shape[1] - PATCH_PX + 1
    pitch = area.shape[1] + 2 * LANES
    pixels = np.zeros((len(area), pitch), np.float32)
    for y in range(len(area)):
        source = area[y]
        target = pixels[y]
        for x in range(len(source)):
            target[x] = source[x]
    pattern = patch.astype(np.float32)
    pattern -= pattern.mean()
    pattern /= np.sqrt((pattern * pattern).sum())
    column_sums = np.zeros(pitch, np.float32)
    column_squares = np.zeros(pitch, np.float32)
    scores = np.empty((rows, pitch), np.float32)
    zero = simd.full(0, np.float32, LANES)
    for y in range(rows):
        for x in range(0, area.shape[1], LANES):
            total = squares = zero
            for v in range(PATCH_PX):
                value = simd.load(pixels, (y + v) * pitch + x, LANES)
                total += value
                squares += value * value
            simd.store(column_sums, x, total)
            simd.store(column_squares, x, squares)
        for x in range(0, columns, LANES):
            product = other_product = total = squares = zero  # two sums, which do not wait for each other
            for v in range(PATCH_PX):
                total += simd.load(column_sums, x + v, LANES)
                squares += simd.load(column_squares, x + v, LANES)
                for u in range(0, PATCH_PX, 2):
                    product += simd.load(pixels, (y + v) * pitch + x + u, LANES) * pattern[v, u]
                    other_product += simd.load(pixels, (y + v) * pitch + x + u + 1, LANES) * pattern[v, u + 1]
            product += other_product
            # The 4 keeps a blank area from matching anything.
            simd.store(scores, y * pitch + x, product / simd.square_root(squares - total * total / PATCH_PX**2 + 4))
    return scores[:, :columns].copy()


@kernel
def _subpixel_row(scores: Array, x: int, y: int) -> float:
    """How far below `y` a quadratic through the best score and its neighbours peaks; NaN if that is no clear peak."""
    inside = 0 < y < scores.shape[0] - 1 and 0 < x < scores.shape[1] - 1
    if scores[y, x] < MIN_CORRELATION or not inside:
        return np.nan
    near = scores[y - 1 : y + 2, x - 1 : x + 2]
    curve_x = near[1, 0] + near[1, 2] - 2 * near[1, 1]
    curve_y = near[0, 1] + near[2, 1] - 2 * near[1, 1]
    curve_xy = (near[0, 0] + near[2, 2] - near[0, 2] - near[2, 0]) / 4
    rise_x = near[1, 2] - near[1, 0]
    rise_y = near[2, 1] - near[0, 1]
    fraction = (curve_xy * rise_x - curve_x * rise_y) / 2 / (curve_x * curve_y - curve_xy * curve_xy)
    return fraction if abs(fraction) < 1 else np.nan


@kernel
def _second_best(scores: Array, x: int, y: int) -> float:
    """The best score outside the peak at `x` and `y`, which is erased."""
    rows = slice(max(y - PEAK_RADIUS_PX, 0), y + PEAK_RADIUS_PX + 1)
    columns = slice(max(x - PEAK_RADIUS_PX, 0), x + PEAK_RADIUS_PX + 1)
    scores[rows, columns] = -1
    best = np.float32(-1)
    for score in scores.ravel():
        if score > best:
            best = score
    return float(best)
