"""LEDM: the disparity of lines and edges, from their correspondence over scales (Martins 2013, 4.5.1).

Lines, edges and keypoints at 11 scales are matched by eq. 4.13. Our choices and departures:

- Fields are squares with the round ones' area.
- Amplitudes are the strongest orientation's, after the eyes' contrast is equalised.
"""

from functools import partial

import cv2
import numpy as np

from cortex_vision_ros.base import simd
from cortex_vision_ros.base.compiled import in_parallel, inlined, kernel, side_by_side, thread_count
from cortex_vision_ros.base.images import Array, grey
from cortex_vision_ros.v1.lines import Events, events_over_scales

WAVELENGTHS = range(4, 25, 2)  # pixels, of the 11 scales
# The weights of eq. 4.13.
SAME_KIND = 4
ANY_KIND = 1
SAME_AMPLITUDE = 1
KEYPOINT = 4
AMPLITUDE_TOLERANCE = 2.0  # grey levels
LANES = 32
EVENTS = 0  # the two counts that a grouping cell keeps
KEYPOINTS = 1


def line_edge_model(left: Array, right: Array, lowest: int, count: int) -> Array:
    """HxW float32 disparity on the finest scale's lines and edges, in whole pixels, and NaN elsewhere."""
    eyes = [grey(eye).astype(np.float32) for eye in (left, right)]
    eyes[1] *= eyes[0].std() / (eyes[1].std() + 1e-6)
    ours, theirs = side_by_side(*(partial(events_over_scales, eye, WAVELENGTHS) for eye in eyes))
    rows, columns = np.nonzero(ours[0].kinds)
    depth = -(-count // LANES) * LANES
    scores = np.zeros((len(rows), depth), np.float32)
    parts = thread_count()

    def score(part: int) -> None:
        mine = np.s_[len(rows) * part // parts : len(rows) * (part + 1) // parts]
        places = np.c_[rows[mine], columns[mine]]
        for wavelength, our_events, their_events in zip(WAVELENGTHS, ours, theirs, strict=True):
            _add_scale(our_events, their_events, wavelength, lowest, places, scores[mine])

    in_parallel(score, range(parts))
    winners = scores[:, :count].argmax(axis=1)
    matched = scores[np.arange(len(rows)), winners] > 0
    disparity = np.full(left.shape[:2], np.nan, np.float32)
    disparity[rows[matched], columns[matched]] = lowest + winners[matched]
    return disparity


def _add_scale(left: Events, right: Events, wavelength: int, lowest: int, places: Array, scores: Array) -> None:
    """One term of eq. 4.13's sum, for the grouping cells at N places, each a row and a column, in reading order."""
    width = left.kinds.shape[1]
    radius = round(wavelength * np.sqrt(np.pi) / 2)  # of a square with the area of the thesis's round field

    def facing(plane: Array) -> Array:
        """Reversed, so that a left pixel's partners follow from width - 1 - x."""
        turned = np.zeros((len(plane), width + scores.shape[1]), plane.dtype)
        first = max(-lowest, 0)
        seen = plane[:, ::-1][:, max(lowest, 0) :][:, : max(turned.shape[1] - first, 0)]
        turned[:, first : first + seen.shape[1]] = seen
        return turned

    def within_field(cells: Array) -> Array:
        size = (2 * radius + 1, 2 * radius + 1)
        return cv2.boxFilter(cells.view(np.uint8), cv2.CV_32S, size, normalize=False, borderType=cv2.BORDER_CONSTANT)

    near_keypoint = cv2.dilate(right.keypoints.view(np.uint8), np.ones((3, 3), np.uint8))
    ours = (left.kinds, left.amplitude, left.keypoints)
    theirs = (facing(right.kinds), facing(right.amplitude), facing(near_keypoint))
    _correspond(ours, theirs, within_field(left.kinds > 0), within_field(left.keypoints), radius, places, scores)


@inlined
def _count_row(
    ours: tuple[Array, Array, Array], theirs: tuple[Array, Array, Array], y: int, sign: int, columns: Array
) -> None:
    """Add one row's weighted matches to the columns' counts, or with a sign of -1 take them away."""
    kinds, amplitude, keypoints = ours
    their_kinds, their_amplitude, their_keypoints = theirs
    width, _, depth = columns.shape
    nothing = simd.full(0, np.int16, LANES)
    for x in range(width):
        partners = y * their_kinds.shape[1] + width - 1 - x
        if kinds[y, x]:
            for block in range(0, depth, LANES):
                other = simd.load(their_kinds, partners + block, LANES)
                gap = simd.load(their_amplitude, partners + block, LANES) - amplitude[y, x]
                match = simd.where(other == kinds[y, x], SAME_KIND, nothing)
                match = match + simd.where(other > 0, ANY_KIND, nothing)
                match = match + simd.where(gap * gap <= AMPLITUDE_TOLERANCE**2, SAME_AMPLITUDE, nothing)
                at = (2 * x + EVENTS) * depth + block
                simd.store(columns, at, simd.load(columns, at, LANES) + match * sign)
        if keypoints[y, x]:
            for block in range(0, depth, LANES):
                match = simd.where(simd.load(their_keypoints, partners + block, LANES) > 0, KEYPOINT, nothing)
                at = (2 * x + KEYPOINTS) * depth + block
                simd.store(columns, at, simd.load(columns, at, LANES) + match * sign)


@kernel
def _correspond(
    ours: tuple[Array, Array, Array],
    theirs: tuple[Array, Array, Array],
    events: Array,
    keypoints: Array,
    radius: int,
    places: Array,
    scores: Array,
) -> None:
    """Fields slide down the image. `events` and `keypoints` say how many of the left eye's each one holds."""
    if not len(places):
        return
    height, width = events.shape
    depth = scores.shape[1]
    columns = np.zeros((width, 2, depth), np.int16)
    running = np.zeros((width + 1, 2, depth), np.int16)  # these sums wrap, but their differences are right
    first = max(places[0, 0] - radius, 0)
    place = 0
    for y in range(first - radius, places[-1, 0] + 1):
        for row, sign in ((y + radius, 1), (y - radius - 1, -1)):
            if first <= row < height:
                _count_row(ours, theirs, row, sign, columns)
        for at in range(0, columns.size, LANES):
            simd.store(running, at + 2 * depth, simd.load(running, at, LANES) + simd.load(columns, at, LANES))
        while place < len(places) and places[place, 0] == y:
            x = places[place, 1]
            start = 2 * depth * max(x - radius, 0)
            stop = 2 * depth * min(x + radius + 1, width)
            shares = (np.float32(1 / max(events[y, x], 1)), np.float32(1 / max(keypoints[y, x], 1)))
            for block in range(0, depth, LANES):
                score = simd.load(scores, place * depth + block, LANES)
                for kind in (EVENTS, KEYPOINTS):
                    at = kind * depth + block
                    matches = simd.load(running, stop + at, LANES) - simd.load(running, start + at, LANES)
                    score = score + simd.convert(matches, np.float32) * shares[kind]
                simd.store(scores, place * depth + block, score)
            place += 1
