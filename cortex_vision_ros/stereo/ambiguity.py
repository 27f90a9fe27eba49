"""Places that match well, and yet have no disparity of their own: repeated patterns, and lines along the rows."""

from functools import reduce

import cv2
import numpy as np

from cortex_vision_ros.base.compiled import kernel
from cortex_vision_ros.base.images import Array, grey
from cortex_vision_ros.stereo.runners_up import BEST_COST, BLOCK, MEAN_COST, SECOND_COST
from cortex_vision_ros.stereo.volume import UNKNOWN

TELLING_BITS = 5.0  # by which a block's best match beats its mean, if it has more to go by than noise
RIVAL_BITS = 7.0  # the most that a runner-up costs, if it is a match
RIVALRY = 0.25  # of that lead: a runner-up that is this close is as good,
UNRIVALLED = 0.55  # and one that is this far behind is none
NEIGHBOURHOOD = (13, 13)  # blocks; a smaller pattern is settled by what lies round it
REPEATING_SHARE = 0.6  # of the telling blocks there
MIN_REPEATING = 34  # blocks there
RIM = np.ones((7, 7), np.uint8)  # blocks

PLAIN = 24  # times by which a line's contrast exceeds its steps along the row, if it has no texture to match
LINE_CONTRAST = 30  # grey levels, against both of its sides
THICKER_THAN_A_LINE = np.ones((9, 1), np.uint8)  # cells; a thicker thing has a surface to match
LINE_SLACK = np.ones((3, 1), np.uint8)  # cells, by which a line may wander
SHORTEST_LINE = np.ones((1, 13), np.uint8)  # blocks


def find_ambiguous(blocks: Array, colours: Array, reach: int) -> Array:
    """Uint8 by row of cells and column of blocks. `colours` is the left eye's BGR by cell, and the search spans `reach`
    cells.
    """
    is_repeating = _repeating(blocks, max(reach // BLOCK, 0)).repeat(BLOCK, axis=0)[: len(colours)]
    return is_repeating | _lines_along_rows(colours, blocks.shape[1])


@kernel
def drop_ambiguous(disparity: Array, is_ambiguous: Array) -> None:
    """Set them to UNKNOWN in a map."""
    for y in range(is_ambiguous.shape[0]):
        for x in range(is_ambiguous.shape[1]):
            if is_ambiguous[y, x]:
                disparity[y, x * BLOCK : (x + 1) * BLOCK] = UNKNOWN


def is_rivalled(blocks: Array) -> Array:
    """Bool by block: whether it matches well, and about as well somewhere else."""
    lead = blocks[..., MEAN_COST] - blocks[..., BEST_COST]
    second = blocks[..., SECOND_COST]
    return (lead > TELLING_BITS) & (second < RIVAL_BITS) & (second - blocks[..., BEST_COST] < RIVALRY * lead)


def _repeating(blocks: Array, reach: int) -> Array:
    """Bool by block. `reach` is in blocks."""
    lead = blocks[..., MEAN_COST] - blocks[..., BEST_COST]
    margin = blocks[..., SECOND_COST] - blocks[..., BEST_COST]
    is_telling = lead > TELLING_BITS
    telling, rivalled = (
        cv2.boxFilter(each.view(np.uint8), -1, NEIGHBOURHOOD, normalize=False)
        for each in (is_telling, is_rivalled(blocks))
    )
    is_repeating = (rivalled >= MIN_REPEATING) & (rivalled > REPEATING_SHARE * telling)
    if not is_repeating.any():
        return is_repeating
    is_near = cv2.dilate(is_repeating.view(np.uint8), RIM) > 0
    is_dropped = is_near & ~(is_telling & (margin > UNRIVALLED * lead))  # a thing that stands on the pattern stays
    # At the left, the rival is out of the right eye's view, and may be the true match.
    is_dropped[:, :reach] = np.logical_or.accumulate(is_near[:, :reach][:, ::-1], axis=1)[:, ::-1]
    return is_dropped


def _lines_along_rows(colours: Array, block_columns: int) -> Array:
    """Both eyes see a cable the same way, at whatever distance it is."""
    size = block_columns, len(colours)
    means = cv2.resize(colours, size, interpolation=cv2.INTER_AREA)
    lighter, darker = (
        cv2.morphologyEx(means, kind, THICKER_THAN_A_LINE) for kind in (cv2.MORPH_TOPHAT, cv2.MORPH_BLACKHAT)
    )
    contrast = reduce(cv2.max, cv2.split(cv2.max(lighter, darker)))
    is_unlike = (contrast > LINE_CONTRAST).view(np.uint8)
    if not _in_long_lines(is_unlike).any():
        return np.zeros_like(is_unlike)
    luma = grey(colours)
    steps = cv2.resize(cv2.absdiff(luma[:, 1:], luma[:, :-1]), size, interpolation=cv2.INTER_AREA)
    return _in_long_lines(is_unlike & cv2.dilate((steps <= contrast // PLAIN).view(np.uint8), LINE_SLACK))


def _in_long_lines(is_line: Array) -> Array:
    return is_line & cv2.morphologyEx(cv2.dilate(is_line, LINE_SLACK), cv2.MORPH_OPEN, SHORTEST_LINE)
