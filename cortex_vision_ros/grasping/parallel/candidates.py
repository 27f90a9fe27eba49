"""Places where two fingers would hold a shape, before its surroundings are considered.

For each way of turning the hand, the shape is drawn as a relief seen along the approach. A place is a stretch of one
row of that relief with a gap for a finger on each side, so a rim or a handle is found as a whole object is.
"""

from functools import cache

import numpy as np

from cortex_vision_ros.base.compiled import kernel
from cortex_vision_ros.base.geometry import turn_about_z
from cortex_vision_ros.base.images import Array
from cortex_vision_ros.world.settings import WorldSettings

CELL = 0.004  # metres, of the relief
TILTS = np.radians([25, 50, 75, 90])  # from straight down
BEARINGS = np.radians(np.arange(0, 360, 45))  # of a tilted approach
ROLLS_ALL_ROUND = np.radians(np.arange(0, 180, 10))  # about the approach
ROLLS_TILTED = np.radians([-20, 0, 20, 90])  # 0 closes level
MIN_PLAY = 0.003  # metres between each open finger and the object
FULL_PLAY = 0.015  # the same where there is room
PALM_GAP = 0.008  # metres between the palm and the object
SHALLOWEST = 0.012  # metres by which the fingertips pass the object's front
THINNEST = 0.002  # and for a flat object, with the fingertips at the floor
DEPTH_STEP = 0.006  # metres between the depths that are tried
BACK = 0.008  # metres before and after the fingertips at which the width is taken again, to see whether it still grows
MAX_CANDIDATES = 30_000  # on one object

CANDIDATE = np.dtype(
    [
        ("turn", np.float64, (3, 3)),  # one of `hand_turns`
        ("x", np.float64),  # between the fingertips, along the hand's own axes, from the box's centre
        ("y", np.float64),
        ("z", np.float64),
        ("width", np.float64),  # of what is held
        ("opening", np.float64),
        ("depth", np.float64),  # by which the fingertips pass its front
        ("skew", np.float64),  # the steeper side's slope across the fingers
        ("taper", np.float64),  # the slope by which it still widens at the fingertips, and so would slip out
        ("is_in_a_gap", np.uint8, 2),  # of the shape: the finger at -x, and that at +x
    ]
)


def hand_turns(approaches: list[Array]) -> Array:
    """Nx3x3 in the box's frame: the usual ones, and those about some further unit approaches.

    The columns are the closing direction, the fingers' width and the approach.
    """
    further = [
        _turns_at(np.arccos(-z), np.arctan2(-x, y), ROLLS_ALL_ROUND[::2]) for x, y, z in np.clip(approaches, -1, 1)
    ]
    return np.concatenate([_usual_turns(), *further])


@cache
def _usual_turns() -> Array:
    tilted = [_turns_at(tilt, bearing, ROLLS_TILTED) for tilt in TILTS for bearing in BEARINGS]
    return np.concatenate([_turns_at(0, 0, ROLLS_ALL_ROUND), *tilted])


def _turns_at(tilt: float, bearing: float, rolls: Array) -> Array:
    down = np.diag([1.0, -1.0, -1.0])
    about_x = np.array([[1, 0, 0], [0, np.cos(tilt), -np.sin(tilt)], [0, np.sin(tilt), np.cos(tilt)]])
    return np.array([turn_about_z(bearing) @ about_x @ down @ turn_about_z(roll) for roll in rolls])


def candidates_on(points: Array, turns: Array, floor: float, gripper: WorldSettings) -> Array:
    """CANDIDATE records, for Nx3 points and Mx3x3 turns of the hand in a box's frame.

    Nothing may go below `floor` on that frame's z.
    """
    found = np.empty(MAX_CANDIDATES, CANDIDATE)
    count = 0
    hand = (
        gripper.gripper_opening,
        gripper.finger_thickness,
        gripper.finger_width,
        gripper.finger_length,
        gripper.palm_length,
        gripper.palm_width,
    )
    for turn in turns:
        relief, left, top = _relief(points @ turn)
        first = count
        count = _scan(relief, left, top, turn[2].copy(), floor, hand, found, count)
        found["turn"][first:count] = turn
    return found[:count]


@kernel
def _relief(points: Array) -> tuple[Array, float, float]:
    """Each cell's least z, or infinity; and the x and y of the first cell's corner."""
    left = points[:, 0].min() - CELL
    top = points[:, 1].min() - CELL
    columns = int((points[:, 0].max() - left) / CELL) + 2
    rows = int((points[:, 1].max() - top) / CELL) + 2
    relief = np.full((rows, columns), np.inf)
    for point in points:
        row = int((point[1] - top) / CELL)
        column = int((point[0] - left) / CELL)
        relief[row, column] = min(relief[row, column], point[2])
    return relief, left, top


@kernel
def _front(relief: Array, first_row: int, last_row: int) -> Array:
    """Each column's least z over those rows, both included."""
    front = np.full(relief.shape[1], np.inf)
    for row in range(max(first_row, 0), min(last_row + 1, len(relief))):
        for column in range(len(front)):
            front[column] = min(front[column], relief[row, column])
    return front


@kernel
def _span(front: Array, first: int, last: int, tip: float) -> tuple[int, int]:
    """The first and last of those columns that reach before `tip`. The first is the greater if none does."""
    while first <= last and front[first] >= tip:
        first += 1
    while last >= first and front[last] >= tip:
        last -= 1
    return first, last


@kernel
def _gap(front: Array, column: int, step: int, tip: float) -> float:
    """Metres that are empty beside a column, in one direction; infinity if the shape ends there."""
    other = column + step
    while 0 <= other < len(front):
        if front[other] < tip:
            return (abs(other - column) - 1) * CELL
        other += step
    return np.inf


@kernel
def _scan(
    relief: Array,
    left: float,
    top: float,
    up: Array,
    floor: float,
    hand: tuple[float, ...],
    found: Array,
    count: int,
) -> int:
    """Adds to `found` from `count` on, and gives the new count. `up` is the box's z along the hand's axes."""
    widest, thickness, finger_width, finger_length, palm_length, palm_width = hand
    half = max(round(finger_width / 2 / CELL - 0.01), 1)
    half_palm = int(palm_width / 2 / CELL) + 1
    room = thickness + 2 * MIN_PLAY
    for row in range(1 + (len(relief) // 2 - 1) % 2, len(relief) - 1, 2):
        front = _front(relief, row - half - 1, row + half + 1)
        one_edge = _front(relief, row - half - 1, row - half + 1)
        other_edge = _front(relief, row + half - 1, row + half + 1)
        under_palm = _front(relief, row - half_palm, row + half_palm)
        y = top + (row + 0.5) * CELL
        deepest = finger_length - PALM_GAP
        if up[2] < -0.999:  # from straight above, the fingertips can go down to the floor
            deepest = min(deepest, -floor - front.min() - 1e-5)
        if not deepest >= THINNEST:
            continue
        for depth in np.arange(deepest, min(SHALLOWEST, deepest) - 1e-6, -DEPTH_STEP):
            tip = front.min() + depth
            first, end = _span(front, 0, len(front) - 1, tip)
            while first <= end and count < len(found):
                last = first
                for column in range(first, end + 1):
                    if front[column] < tip:
                        if (column - last - 1) * CELL >= room:
                            break
                        last = column
                width = (last - first + 1) * CELL - CELL / 2
                left_gap = _gap(front, first, -1, tip)
                right_gap = _gap(front, last, 1, tip)
                play = min(FULL_PLAY, (widest - width) / 2, (min(left_gap, right_gap) - thickness) / 2)
                x = left + (first + last + 1) / 2 * CELL
                lowest = x * up[0] + y * up[1] + tip * up[2] - abs(up[1]) * finger_width / 2
                lowest -= abs(up[0]) * (width / 2 + play + thickness)
                palm_first = max(int((x - palm_length / 2 - left) / CELL), 0)
                palm_last = int((x + palm_length / 2 - left) / CELL)
                palm_is_clear = under_palm[palm_first : palm_last + 1].min() >= tip - finger_length + PALM_GAP - 1e-6
                one_first, one_last = _span(one_edge, first, last, tip)
                other_first, other_last = _span(other_edge, first, last, tip)
                spans_the_pad = one_first <= one_last and other_first <= other_last
                if play >= MIN_PLAY and lowest > floor and palm_is_clear and spans_the_pad:
                    back_first, back_last = _span(front, first, last, tip - min(BACK, depth / 2))
                    ahead_first, ahead_last = _span(front, max(first - 4, 0), min(last + 4, len(front) - 1), tip + BACK)
                    place = found[count]
                    place.x = x
                    place.y = y
                    place.z = tip
                    place.width = width
                    place.opening = width + 2 * play
                    place.depth = tip - front[first : last + 1].min()
                    place.skew = max(abs(one_first - other_first), abs(one_last - other_last)) / (2 * half)
                    behind = max(back_first - first, last - back_last)
                    ahead = max(first - ahead_first, ahead_last - last)
                    place.taper = (behind + ahead) * CELL / (2 * BACK)
                    place.is_in_a_gap[0] = left_gap < np.inf
                    place.is_in_a_gap[1] = right_gap < np.inf
                    count += 1
                first, _ = _span(front, last + 1, end, tip)
    return count
