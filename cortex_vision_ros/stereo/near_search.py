"""A coarse match over every disparity that a rig can see, to learn how far this frame's search must reach."""

import math
from dataclasses import dataclass, replace

import cv2
import numpy as np

from cortex_vision_ros.base.images import Array, shrunk, size_of
from cortex_vision_ros.stereo import semi_global, volume
from cortex_vision_ros.stereo.ambiguity import is_rivalled
from cortex_vision_ros.stereo.islands import drop_unsupported
from cortex_vision_ros.stereo.runners_up import BLOCK

LONGEST_SIDE = 160  # pixels
MAX_DISPARITY_SHARE = 0.8  # of the image's width; at larger disparities the eyes share too little to match
# A small thing has few cells here, so jumps are cheap and little evidence is needed.
TUNING = replace(semi_global.FAST, scales=((1.4, 5.0),), step_penalty=10, jump_penalty=35, evidence=25, passes=())
MIN_GAIN_BITS = 3  # per cell, by which a near match must beat the far one
MIN_SURPLUS_BITS = 30  # beyond that, over a whole region: among so many disparities, a few cells match by chance
TOLERANCE = 3  # coarse pixels by which a near thing's shifts may differ from its cells'
MAX_STEP = 5  # coarse pixels between neighbouring cells of one surface
EDGE_CELLS = 4  # a match may end this short of the image's edge
NEIGHBOURHOOD = np.ones((7, 7), np.uint8)  # cells


@dataclass(frozen=True, eq=False)
class NearCells:
    """A grid over the left image, at most 80 cells a side."""

    shifts: Array  # float32 x_left - x_right, in the whole image's pixels; NaN where the cell is not near
    precision: float  # of those shifts, in pixels

    @property
    def greatest(self) -> float:
        """A shift that no near thing exceeds."""
        return float(np.nanmax(self.shifts)) + TOLERANCE * self.precision

    def invalidate_unconfirmed(self, shift: Array, usual_highest: int) -> None:
        """Set to NaN each HxW shift above `usual_highest` that has no cell like it nearby.

        A wider search finds more false matches, on repeated patterns and where one eye cannot see.
        """
        tolerance = TOLERANCE * self.precision
        ceiling = cv2.dilate(np.nan_to_num(self.shifts, nan=-np.inf), NEIGHBOURHOOD) + tolerance
        floor = cv2.erode(np.nan_to_num(self.shifts, nan=np.inf), NEIGHBOURHOOD) - tolerance
        outside = (shift > _enlarged(ceiling, shift)) | (shift < _enlarged(floor, shift))
        shift[outside & (shift > usual_highest)] = np.nan

    def invalidate_unreached(self, shift: Array, highest: int) -> None:
        """Set to NaN the HxW shifts on things above `highest`, where the search ended: whatever matched is false."""
        unreached = self.shifts > highest
        if not unreached.any():
            return
        # A thing that runs out of the right eye's view may go on to the left, where nothing can match.
        cell_width = shift.shape[1] / unreached.shape[1]
        in_right_eye = np.arange(unreached.shape[1]) - self.shifts / cell_width
        at_edge = unreached & (in_right_eye < EDGE_CELLS)
        left_of_edge = np.logical_or.accumulate(at_edge[:, ::-1], axis=1)[:, ::-1]
        cells = (unreached | left_of_edge).astype(np.uint8)
        without_gaps = cv2.morphologyEx(cells, cv2.MORPH_CLOSE, NEIGHBOURHOOD)
        with_rim = cv2.dilate(without_gaps, np.ones((3, 3), np.uint8))
        shift[_enlarged(with_rim, shift) > 0] = np.nan


def _enlarged(cells: Array, image: Array) -> Array:
    return cv2.resize(cells, size_of(image), interpolation=cv2.INTER_NEAREST)


def find_near_cells(left: Array, right: Array, lowest: int, usual: int) -> NearCells | None:
    """What a search of `usual` shifts from `lowest` up would miss, or None. The eyes are HxW uint8."""
    small_left = shrunk(left, LONGEST_SIDE)
    small_right = shrunk(right, LONGEST_SIDE)
    scale = left.shape[1] / small_left.shape[1]
    small_lowest = math.floor(lowest / scale)
    whole_count = math.ceil(MAX_DISPARITY_SHARE * small_left.shape[1])
    # One short, so that a thing at the very end of the usual search counts as near.
    far_count = max(math.floor((lowest + usual) / scale) - small_lowest - 1, 1)
    if far_count >= whole_count:
        return None

    features = semi_global.LeftFeatures.of(small_left, small_left, TUNING)
    winners, mismatch, blocks = semi_global.search(features, small_right, small_lowest, whole_count)
    drop_unsupported(winners, mismatch, TUNING.evidence)
    near = winners > far_count * volume.SUBPIXELS
    is_ambiguous = is_rivalled(blocks).repeat(BLOCK, axis=0).repeat(BLOCK, axis=1)[: len(near)]
    near[:, : is_ambiguous.shape[1]] &= ~is_ambiguous
    if not near.any():
        return None

    far_winners, far_mismatch, _ = semi_global.search(features, small_right, small_lowest, far_count)
    far_costs = (far_mismatch, _at_the_right_eye(far_winners, far_mismatch, winners))
    near = _regions_that_beat(far_costs, _split_at_steps(near, winners), mismatch)
    if not near.any():
        return None
    shifts = np.where(near, (winners / volume.SUBPIXELS + small_lowest) * scale, np.nan)
    return NearCells(shifts[:, : features.colours.shape[1]].astype(np.float32), scale)


def _at_the_right_eye(far_winners: Array, far_mismatch: Array, winners: Array) -> Array:
    """For each cell, the mismatch of the far match that ends on the same place in the right eye as its own winner."""
    places: Array = np.indices(winners.shape)
    rows, columns = places

    def ends(disparities: Array) -> Array:
        cells = np.rint(disparities / (volume.SUBPIXELS * TUNING.stride)).astype(int)
        return np.maximum(columns - cells, 0)

    claims = np.full(winners.shape, volume.CHANCE, np.uint8)
    known = far_winners != volume.UNKNOWN
    claims[rows[known], ends(far_winners)[known]] = far_mismatch[known]
    return claims[rows, ends(winners)]


def _split_at_steps(near: Array, winners: Array) -> Array:
    """Without the cells on the far side of a step in depth, so that a false match cannot lean on a true one."""
    nearest_around = cv2.dilate(winners, np.ones((3, 3), np.uint8))
    return near & (nearest_around - winners <= MAX_STEP * volume.SUBPIXELS)


def _regions_that_beat(far_costs: tuple[Array, ...], near: Array, mismatch: Array) -> Array:
    """A repeated pattern matches at a near disparity too, but no better than at its own, in one eye or the other."""
    count, regions = cv2.connectedComponents(near.view(np.uint8))
    kept = near.copy()
    for far_cost in far_costs:
        gain = far_cost[near].astype(float) - mismatch[near]
        surplus = np.bincount(regions[near], gain - MIN_GAIN_BITS, count)
        kept &= surplus[regions] > MIN_SURPLUS_BITS
    return kept
