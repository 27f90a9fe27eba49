"""A speckle filter that weighs the quality of matches. Aggregation finds a smooth answer even in noise."""

import cv2
import numpy as np

from cortex_vision_ros.base import simd
from cortex_vision_ros.base.compiled import inlined, kernel
from cortex_vision_ros.base.images import Array
from cortex_vision_ros.base.union_find import root_of
from cortex_vision_ros.stereo.volume import LANES, SUBPIXELS, UNKNOWN
from cortex_vision_ros.stereo.voting import GUTTER

MAX_STEP = 2 * SUBPIXELS  # of disparity, between neighbouring cells of one surface
GOOD_MATCH_BITS = 8  # that differ, of 32; winners in pure noise average a little more
MAX_MEAN_BITS = 11  # a neighbourhood that averages more is dropped
WELL_MATCHED_SHARE = 0.4  # of a row's cells: see `_drop_runs`
GAP_EVIDENCE_SHARE = 0.25  # the share of the evidence that is enough in such a row
BLOCK = 4  # cells along a side
BLOCKS_POOLED = (3, 3)  # into a neighbourhood


def drop_unsupported(disparity: Array, mismatch: Array, evidence: int) -> None:
    """Drop neighbourhoods that match hardly better than chance, then surfaces with too little `evidence`.

    Both are maps (see `voting`): int16 subpixels, changed in place, and uint8 Hamming distances.
    """
    _drop_blocks(disparity, cv2.blur(_excess_by_block(disparity, mismatch), BLOCKS_POOLED))
    _drop_islands(disparity, mismatch, evidence)


@kernel
def _excess_by_block(disparity: Array, mismatch: Array) -> Array:
    rows, pitch = disparity.shape
    sums = np.zeros((rows // BLOCK + 1, pitch), np.int16)
    excess = np.zeros((rows // BLOCK + 1, pitch // BLOCK), np.float32)
    for y in range(rows):
        row = disparity[y]
        distances = mismatch[y]
        total = sums[y // BLOCK]
        for x in range(pitch):
            over = np.int16(distances[x]) - MAX_MEAN_BITS
            total[x] += over if row[x] >= 0 else 0
    for y in range(len(sums)):
        row = sums[y]
        blocks = excess[y]
        for x in range(len(blocks)):
            blocks[x] = row[BLOCK * x] + row[BLOCK * x + 1] + row[BLOCK * x + 2] + row[BLOCK * x + 3]
    return excess


@kernel
def _drop_blocks(disparity: Array, excess: Array) -> None:
    for y in range(excess.shape[0]):
        for x in range(excess.shape[1]):
            if excess[y, x] > 0:
                disparity[y * BLOCK : (y + 1) * BLOCK, x * BLOCK : (x + 1) * BLOCK] = UNKNOWN


@inlined
def _joined(ours: int, theirs: int) -> bool:
    return (min(ours, theirs) >= 0) & (abs(ours - theirs) <= MAX_STEP)


@kernel
def _drop_islands(disparity: Array, mismatch: Array, least: int) -> None:
    """A connected surface's evidence is the bits by which its cells beat GOOD_MATCH_BITS.

    The usual speckle filter counts cells instead. That keeps the large islands which grow in noise, and loses small
    things that match well. The work is on runs of joined cells; gutters end them at each row's end.
    """
    cells = disparity.ravel()
    distances = mismatch.ravel()
    pitch = disparity.shape[1]
    starts = np.empty(len(cells) + 1, np.uint32)
    sums = np.empty(len(cells) + 1, np.int32)
    count = np.uint64(0)
    total = 0
    opens_a_run = np.ones(len(cells), np.uint8)
    evidence = np.empty(len(cells), np.uint8)
    for at in range(0, len(cells), LANES):
        simd.store(evidence, at, simd.subtract_saturated(GOOD_MATCH_BITS, simd.load(distances, at, LANES)))
        value = simd.load(cells, at, LANES)
        before = simd.load(cells, at - 1, LANES)
        is_joined = (simd.minimum(value, before) >= 0) & (simd.distance(value, before) <= MAX_STEP)
        simd.store(opens_a_run, at, simd.where(is_joined | (value == before), 0, simd.full(1, np.uint8, LANES)))
    opens_a_run[0] = 1
    for at in range(len(cells)):
        # Written at every cell and kept only where a run starts, since a branch here would often be mispredicted.
        starts[count] = at
        sums[count] = total
        count += opens_a_run[at]
        total += evidence[at]
    runs = np.int64(count)
    starts[runs] = len(cells)
    sums[runs] = total
    # Join each run to those above that it touches. A root holds the evidence of its whole surface.
    parents = np.arange(runs)
    gains = sums[1 : runs + 1] - sums[:runs]
    above = 0
    for run in range(runs):
        start = np.int64(starts[run])
        stop = np.int64(starts[run + 1])
        if cells[start] < 0 or start < pitch:
            continue
        while starts[above + 1] <= start - pitch:
            above += 1
        other = above
        while starts[other] < stop - pitch:
            for at in range(max(start, starts[other] + pitch), min(stop, starts[other + 1] + pitch)):
                if _joined(cells[at], cells[at - pitch]):
                    ours = root_of(parents, run)
                    theirs = root_of(parents, other)
                    if ours != theirs:
                        parents[ours] = theirs
                        gains[theirs] = gains[theirs] + gains[ours]
                    break
            other += 1
    _drop_runs(disparity, starts[: runs + 1], np.array([gains[root_of(parents, run)] for run in range(runs)]), least)


@inlined
def _drop_runs(disparity: Array, starts: Array, gains: Array, least: int) -> None:
    """Drop the runs whose surface has under `least` bits of evidence.

    Where much of a row is on well matched surfaces, a small surface is more likely the background seen through a gap
    than noise, so it needs only a share of that.
    """
    cells = disparity.ravel()
    pitch = disparity.shape[1]
    supported = np.zeros(len(disparity), np.int64)
    for run, gain in enumerate(gains):
        if cells[starts[run]] >= 0 and gain >= least:
            supported[starts[run] // pitch] += starts[run + 1] - starts[run]
    for run, gain in enumerate(gains):
        is_row_well_matched = supported[starts[run] // pitch] > WELL_MATCHED_SHARE * (pitch - GUTTER)
        needed = least * GAP_EVIDENCE_SHARE if is_row_well_matched else least
        if cells[starts[run]] >= 0 and gain < needed:
            cells[starts[run] : starts[run + 1]] = UNKNOWN
