"""Guesses for the pixels that only one eye sees, or that match nothing."""

import numpy as np

from cortex_vision_ros.base.compiled import kernel
from cortex_vision_ros.base.images import Array
from cortex_vision_ros.stereo.voting import VotingPass, refine

PASSES = tuple(
    VotingPass(reach=4, step=step, colour_range=25, quorum=0.15, agreement=2, slope_window=13, holes_only=True)
    for step in (3, 6, 10)
)


def fill(disparity: Array, image: Array, lowest: int, count: int) -> Array:
    """Extend surfaces of a like colour into the holes, from ever farther away. What is left is background.

    `disparity` is HxW float32 with NaN, from a search of `count` values from `lowest` up, and `image` the left eye.
    """
    return fill_with_background(refine(disparity, image, lowest, count, PASSES), lowest)


def fill_with_background(disparity: Array, lowest: int) -> Array:
    """Give each hole the farther of the values beside it in its row, or else in its column."""
    filled = _fill_rows(disparity)
    if np.isnan(filled[:, 0]).any():
        filled = np.nan_to_num(_fill_rows(filled.T.copy()).T.copy(), nan=lowest)
    return filled


@kernel
def _fill_rows(disparity: Array) -> Array:
    filled = disparity.copy()
    for row in filled:
        start = 0
        before = np.float32(np.nan)
        for x in range(len(row)):
            if not np.isnan(row[x]):
                if x > start:
                    row[start:x] = np.fmin(before, row[x])
                start = x + 1
                before = row[x]
        row[start:] = before
    return filled
