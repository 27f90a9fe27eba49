"""A glossy or glass surface shows two layers, and matching may take the farther: the reflection, or what is behind.

Once the eyes are laid on each other by that disparity, the nearer layer is left twice in their difference, with
opposite signs. So that is anticorrelated with itself at the shift between the layers, even if the nearer one is faint.
"""

import cv2
import numpy as np

from cortex_vision_ros.base import simd
from cortex_vision_ros.base.compiled import in_parallel, inlined, kernel, strips
from cortex_vision_ros.base.images import Array, size_of

TILE = (24, 96)  # rows and columns of pixels, of which
SAMPLED_ROWS = 4  # are looked at; over more, the shift between a table and its reflection would change
STRIP_TILES = 10
LANES = 32
MAX_SHIFT = 96  # pixels between the layers
MIN_SHIFT = 7  # a texture correlates with itself over less
ECHO = -0.14  # the correlation from which there is a second layer; with no noise it would be -0.5
MAX_DIFFERENCE = 12.0  # grey levels, so that an occlusion does not drown the rest
MIN_TILES = 14  # whose nearer layer lies on one plane; by chance, some tiles seem to have one
MIN_SHARE = 0.25  # of all the tiles within their outline
ON_PLANE_PX = 1.5
BEHIND_PX = 1.0  # from which a match is not of that plane, which is known to a fifth of a pixel
TRIALS = np.random.default_rng(0).random((200, 3))  # of three tiles each


def invalidate_reflections(shift: Array, left: Array, right: Array) -> None:
    """Set to NaN each HxW float32 shift, x_left - x_right, that lies behind a nearer layer. The eyes are HxW uint8."""
    nearer = np.full((shift.shape[0] // TILE[0], shift.shape[1] // TILE[1]), np.nan, np.float32)
    in_parallel(lambda strip: _find_nearer_layers(shift, left, right, strip, nearer), strips(len(nearer), STRIP_TILES))
    rows, columns = np.nonzero(np.isfinite(nearer))
    if len(rows) < MIN_TILES:
        return
    tiles = np.column_stack([columns, rows])
    plane, is_on_it = _commonest_plane(tiles, nearer[rows, columns])
    if np.count_nonzero(is_on_it) < MIN_TILES:
        return
    covered = cv2.fillConvexPoly(
        np.zeros(nearer.shape, np.uint8), cv2.convexHull(tiles[is_on_it].astype(np.int32)), (1,)
    )
    if np.count_nonzero(is_on_it) < MIN_SHARE * np.count_nonzero(covered):
        return
    is_near = cv2.resize(
        cv2.dilate(covered, np.ones((5, 5), np.uint8)), size_of(shift), interpolation=cv2.INTER_NEAREST
    )
    down, across = (
        (np.arange(side) + 0.5) * count / side - 0.5 for side, count in zip(shift.shape, nearer.shape, strict=True)
    )
    limits = np.add.outer(plane[1] * down + plane[2] - BEHIND_PX, plane[0] * across, dtype=np.float32)
    shift[(shift < limits) & (is_near > 0)] = np.nan


def _commonest_plane(tiles: Array, shifts: Array) -> tuple[Array, Array]:
    """By RANSAC: the shift's rate by column and by row and its value at 0, and which of the Nx2 tiles lie on it."""
    terms = np.column_stack([tiles, np.ones(len(tiles))])
    triples = (TRIALS * len(tiles)).astype(int)
    planes = np.linalg.solve(terms[triples] + 1e-6 * np.eye(3), shifts[triples][..., None])[..., 0]
    agree = np.abs(planes @ terms.T - shifts) < ON_PLANE_PX
    is_on_it = agree[agree.sum(axis=1).argmax()]
    return np.linalg.lstsq(terms[is_on_it], shifts[is_on_it], rcond=None)[0], is_on_it


@inlined
def _lay_over(shifts: Array, left: Array, right: Array, detail: Array, difference: Array) -> None:
    """One row's fine detail in the left eye, and what is left of it when the right eye's is taken off."""
    width = len(left)
    difference[:] = 0
    for x in range(1, width - 1):
        detail[MAX_SHIFT + x] = np.float32(left[x + 1]) - np.float32(left[x - 1])
        place = np.float32(x) - shifts[x]
        if 1 <= place < width - 2:
            at = np.uint64(place)
            share = place - np.float32(at)
            here = np.float32(right[at + np.uint64(1)]) - np.float32(right[at - np.uint64(1)])
            beside = np.float32(right[at + np.uint64(2)]) - np.float32(right[at])
            rest = detail[MAX_SHIFT + x] - here - share * (beside - here)
            difference[x] = min(max(rest, np.float32(-MAX_DIFFERENCE)), np.float32(MAX_DIFFERENCE))


@kernel
def _find_nearer_layers(shift: Array, left: Array, right: Array, strip: tuple[int, int], nearer: Array) -> None:
    """Write, for some rows of tiles, the shift of any layer in front of the matched one."""
    height, width = shift.shape
    rows, columns = nearer.shape
    details = np.zeros((SAMPLED_ROWS, width + 2 * MAX_SHIFT), np.float32)
    differences = np.empty((SAMPLED_ROWS, width + MAX_SHIFT), np.float32)
    sums = np.empty(MAX_SHIFT, np.float32)
    for row in range(*strip):
        top = (2 * row + 1) * height // (2 * rows) - SAMPLED_ROWS // 2
        for y in range(SAMPLED_ROWS):
            _lay_over(shift[top + y], left[top + y], right[top + y], details[y], differences[y])
        for column in range(columns):
            first, last = column * width // columns, (column + 1) * width // columns
            for lag in range(0, MAX_SHIFT, LANES):
                total = simd.full(0, np.float32, LANES)
                for y in range(SAMPLED_ROWS):
                    for x in range(first, last):
                        at = y * differences.shape[1] + x + lag
                        total += simd.load(differences, at, LANES) * differences[np.uint64(y), np.uint64(x)]
                simd.store(sums, lag, total)
            lag = MIN_SHIFT + int(sums[MIN_SHIFT:].argmin())
            is_repeating = sums[MIN_SHIFT:].max() > -sums[lag]
            if is_repeating or not sums[lag] < ECHO * sums[0]:
                continue
            in_front = behind = 0.0
            for y in range(SAMPLED_ROWS):
                for x in range(first, last):
                    in_front += differences[y, x] * details[y, MAX_SHIFT + x + lag]
                    behind += differences[y, x] * details[y, MAX_SHIFT + x - lag]
            if in_front < behind:
                nearer[row, column] = np.nanmedian(shift[top, first:last]) + lag
