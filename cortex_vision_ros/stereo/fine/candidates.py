"""Sixteen disparities that each cell may have. Nearly always one of them is right."""

from typing import NamedTuple

import numpy as np

from cortex_vision_ros.base.compiled import in_parallel, inlined, kernel, strips
from cortex_vision_ros.base.images import Array
from cortex_vision_ros.stereo import runners_up
from cortex_vision_ros.stereo.filling import fill_with_background
from cortex_vision_ros.stereo.islands import drop_unsupported
from cortex_vision_ros.stereo.semi_global import LeftFeatures, Matches
from cortex_vision_ros.stereo.volume import SUBPIXELS
from cortex_vision_ros.stereo.voting import SLOPE_BITS, VotingPass, slopes_of, to_pixels, vote

COUNT = 16
# The cell's first guess, its own match, that match's runner-up, and the surface smoothed over a wide window.
GUESS, OWN, RUNNER_UP, SMOOTH = range(4)
# Then the nearest trusted cells to the left, right, top and bottom, which are at least SKIP cells away;
NEAREST = 4
SKIP = 2
# and the guesses at these columns and rows from the cell. All are extended along their surface's slope.
AROUND = 8
OFFSETS = np.array([(-4, -4), (4, -4), (-4, 4), (4, 4), (-12, 0), (12, 0), (0, -12), (0, 12)])

CLEANING = VotingPass(reach=2, step=2, colour_range=30, quorum=0.25, slope_window=5)
SPREADING = tuple(
    VotingPass(reach=3, step=step, colour_range=25, quorum=0.15, agreement=2, slope_window=7, holes_only=True)
    for step in (2, 5)
)
SMOOTHING = VotingPass(reach=3, step=3, colour_range=60, quorum=0.2, slope_window=5)
SLOPE_WINDOW = 9  # blocks
STRIP_ROWS = 30


class Maps(NamedTuple):
    """By cell, in float32 pixels above the search's lowest, and NaN where unknown."""

    own: Array
    trusted: Array  # the matches that lie on a well matched surface, after a vote
    guess: Array  # those, with their holes filled
    smooth: Array
    slope_x: Array  # pixels a cell
    slope_y: Array
    nearest: Array  # 4 x rows x columns int16: the column or row of the nearest trusted cell each way, or -1
    blocks: Array  # see `runners_up`


class Candidates(NamedTuple):
    """Rows x columns x COUNT."""

    disparities: Array  # float32 pixels above the search's lowest
    sources: Array  # int32: the flat index of the cell that each comes from


def maps_of(left: LeftFeatures, matches: Matches, count: int) -> Maps:
    """From a search of `count` disparities."""
    columns = left.colours.shape[1]
    supported = matches.disparity.base.copy()[0, 1:-1]  # type: ignore[union-attr]  # with its spare rows
    drop_unsupported(supported, matches.mismatch, left.tuning.evidence)
    votes = vote(supported, left.voters, left.colours, CLEANING, count)
    spread = votes
    for voting_pass in SPREADING:
        spread = vote(spread, left.voters, left.colours, voting_pass, count)
    smooth = vote(spread, left.voters, left.colours, SMOOTHING, count)
    trusted = to_pixels(votes, columns, 0)
    slope_x, slope_y = (
        slope[:, :columns] * np.float32(1 / (SUBPIXELS << SLOPE_BITS)) for slope in slopes_of(votes, SLOPE_WINDOW)
    )
    return Maps(
        own=to_pixels(matches.disparity, columns, 0),
        trusted=trusted,
        guess=fill_with_background(to_pixels(spread, columns, 0), 0),
        smooth=to_pixels(smooth, columns, 0),
        slope_x=slope_x,
        slope_y=slope_y,
        nearest=_nearest_trusted(trusted),
        blocks=matches.blocks,
    )


def candidates_of(maps: Maps, count: int) -> Candidates:
    shape = (*maps.guess.shape, COUNT)
    candidates = Candidates(np.empty(shape, np.float32), np.empty(shape, np.int32))
    in_parallel(lambda rows: _gather(maps, count, rows, candidates), strips(shape[0], STRIP_ROWS))
    return candidates


@kernel
def _nearest_trusted(trusted: Array) -> Array:
    rows, columns = trusted.shape
    nearest = np.full((4, rows, columns), -1, np.int16)
    for y in range(rows):
        for x in range(SKIP, columns):
            nearest[0, y, x] = nearest[0, y, x - 1] if np.isnan(trusted[y, x - SKIP]) else x - SKIP
        for x in range(columns - 1 - SKIP, -1, -1):
            nearest[1, y, x] = nearest[1, y, x + 1] if np.isnan(trusted[y, x + SKIP]) else x + SKIP
    for y in range(SKIP, rows):
        for x in range(columns):
            nearest[2, y, x] = nearest[2, y - 1, x] if np.isnan(trusted[y - SKIP, x]) else y - SKIP
    for y in range(rows - 1 - SKIP, -1, -1):
        for x in range(columns):
            nearest[3, y, x] = nearest[3, y + 1, x] if np.isnan(trusted[y + SKIP, x]) else y + SKIP
    return nearest


@inlined
def _extended(guess: Array, slope_x: Array, slope_y: Array, y: int, x: int, from_y: int, from_x: int) -> float:
    at = np.uint64(from_y), np.uint64(from_x)
    return guess[at] + slope_x[at] * np.float32(x - from_x) + slope_y[at] * np.float32(y - from_y)


@kernel
def _gather(maps: Maps, count: int, strip: tuple[int, int], candidates: Candidates) -> None:
    own, _, guess, smooth, slope_x, slope_y, nearest, blocks = maps
    disparities, sources = candidates
    rows, columns = guess.shape
    highest = np.float32(count - 1)
    for y in range(*strip):
        for x in range(columns):
            here = guess[y, x]
            best = blocks[y // runners_up.BLOCK, x // runners_up.BLOCK, runners_up.BEST]
            second = blocks[y // runners_up.BLOCK, x // runners_up.BLOCK, runners_up.SECOND]
            disparities[y, x, GUESS] = here
            disparities[y, x, OWN] = best if np.isnan(own[y, x]) else own[y, x]
            disparities[y, x, RUNNER_UP] = second if abs(best - here) < 1.5 else best
            disparities[y, x, SMOOTH] = here if np.isnan(smooth[y, x]) else smooth[y, x]
            for k in range(COUNT):
                from_y, from_x = y, x
                if k >= AROUND:
                    from_x = min(max(x + OFFSETS[k - AROUND, 0], 0), columns - 1)
                    from_y = min(max(y + OFFSETS[k - AROUND, 1], 0), rows - 1)
                elif k >= NEAREST and nearest[k - NEAREST, y, x] >= 0:
                    if k < NEAREST + 2:
                        from_x = nearest[k - NEAREST, y, x]
                    else:
                        from_y = nearest[k - NEAREST, y, x]
                if k >= NEAREST:
                    extended = _extended(guess, slope_x, slope_y, y, x, from_y, from_x)
                    disparities[y, x, k] = min(max(extended, np.float32(0)), highest)
                sources[y, x, k] = from_y * columns + from_x
