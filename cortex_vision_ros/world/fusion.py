"""One box from the views of several sides. A view measures the faces that it sees, and guesses the rest."""

from collections import deque
from collections.abc import Sequence

import numpy as np

from cortex_vision_ros.base.geometry import Box, moved, turn_about_z
from cortex_vision_ros.base.images import Array

UP = np.array([0.0, 0, 1])  # in a fixed frame
BOXES_KEPT = 15  # from one side: half a second at 30 Hz
SAME_SIDE = np.cos(np.radians(20))  # of the angle between two lines of sight
HIDDEN_FACE = 0.35  # the cosine between a face's normal and the line of sight above which the face is turned away
TRIM = 0.01  # the share of the points at each end that are taken for strays
RIM = 0.002  # metres by which the sampled points stop short of an outline
TURNS = np.radians(np.arange(-45, 45, 5))  # yaw angles tried
BETTER_FIT = 0.92  # of the footprint's area, for another turn to be taken


class Side:
    """What the views from about one direction have shown."""

    def __init__(self, direction: Array, box: Box, points: Array) -> None:
        self.direction = direction  # the unit line of sight
        self.points = points  # Nx3, of the last view
        self._boxes = deque([box], maxlen=BOXES_KEPT)
        self.box = box

    @property
    def is_settled(self) -> bool:
        return len(self._boxes) == BOXES_KEPT

    @property
    def views(self) -> int:
        return len(self._boxes)

    def is_seen_from(self, direction: Array) -> bool:
        return bool(direction @ self.direction > SAME_SIDE)

    def add(self, box: Box, points: Array) -> None:
        """The box is the mean of the middle half of the views', so that one bad mask does not move it."""
        self._boxes.append(box.named_like(self.box.axes))
        self.points = points
        rows = np.sort([[*each.center, *each.size, *each.axes[:, 0]] for each in self._boxes], axis=0)
        outer = (len(rows) + 1) // 4
        center, size, x_axis = np.split(rows[outer : len(rows) - outer].mean(axis=0), 3)
        x, y, _ = x_axis @ box.axes
        self.box = Box(center, size, box.axes @ turn_about_z(np.arctan2(y, x)))

    def move(self, pose: Array) -> None:
        self.direction = pose[:3, :3] @ self.direction
        self.points = moved(pose, self.points)
        self._boxes = deque((box.moved(pose) for box in self._boxes), maxlen=BOXES_KEPT)
        self.box = self.box.moved(pose)


def enclosing(boxes: Sequence[Box]) -> Box:
    """The box round them all, turned as the first is."""
    first = boxes[0]
    if len(boxes) == 1:
        return first
    reaches = np.array([_reach(box, first.center, first.axes) for box in boxes])
    low = reaches[:, 0].min(axis=0)
    high = reaches[:, 1].max(axis=0)
    return Box(first.center + first.axes @ (low + high) / 2, high - low, first.axes)


def upright(box: Box, up: Array) -> Box:
    """The box round it whose z is the unit vector `up`. It is the same box if one of its axes is."""
    along = box.axes[:, np.abs(up @ box.axes).argmin()]
    along = along - up * (along @ up)
    along /= np.linalg.norm(along)
    axes = np.column_stack([along, np.cross(up, along), up])
    low, high = _reach(box, box.center, axes)
    return Box(box.center, high - low, axes)


def fused(sides: Sequence[Side]) -> Box:
    """Of one or more sides."""
    guess = max(sides, key=lambda side: side.views).box
    if len(sides) == 1:
        return guess
    points = guess.local(np.concatenate([side.points for side in sides]))
    turn = _best_turn(points)
    axes = guess.axes @ turn
    # Any one side may have strays, so the outermost quarter of the sides is outvoted.
    extents = np.sort([_extent((side.points - guess.center) @ axes) for side in sides], axis=0)
    low = extents[len(sides) // 4, 0]
    high = extents[-1 - len(sides) // 4, 1]
    low -= RIM
    high += RIM
    guessed_low, guessed_high = np.median([_reach(side.box, guess.center, axes) for side in sides], axis=0)
    sights = np.array([side.direction for side in sides]) @ axes
    sights = sights[:, :2] / np.maximum(np.linalg.norm(sights[:, :2], axis=1, keepdims=True), 0.3)
    for axis in range(2):
        if (sights[:, axis] > HIDDEN_FACE).all():
            high[axis] = max(high[axis], guessed_high[axis])
        if (-sights[:, axis] > HIDDEN_FACE).all():
            low[axis] = min(low[axis], guessed_low[axis])
    low[2] = min(low[2], -guess.size[2] / 2)  # no view shows the underside
    return Box(guess.center + axes @ (low + high) / 2, high - low, axes)


def _reach(box: Box, origin: Array, axes: Array) -> tuple[Array, Array]:
    """How far it goes from an origin, each way along other axes, if its corners are taken to be rounded."""
    middle = (box.center - origin) @ axes
    half = np.linalg.norm(axes.T @ box.axes * box.size / 2, axis=1)
    return middle - half, middle + half


def _extent(points: Array) -> tuple[Array, Array]:
    ordered = np.sort(points, axis=0)
    trimmed = int(TRIM * len(points))
    return ordered[trimmed].copy(), ordered[-1 - trimmed].copy()


def _best_turn(points: Array) -> Array:
    """3x3. Any turn fits a round thing, and it then keeps its own."""
    sample = points[:: 1 + len(points) // 300]
    along = sample[:, :2] @ np.array([np.cos(TURNS), np.sin(TURNS)])
    across = sample[:, :2] @ np.array([-np.sin(TURNS), np.cos(TURNS)])
    low, high = _extent(np.hstack([along, across]))
    lengths, widths = np.split(high - low, 2)
    areas = lengths * widths
    best = areas.argmin()
    is_better = areas[best] < BETTER_FIT * areas[np.abs(TURNS).argmin()]
    return turn_about_z(TURNS[best] if is_better else 0.0)
