"""An object's velocity, from how far its own surface has shifted in the image and the depth.

A box's centre would not do: it moves whenever the mask or the side in view changes.
"""

from collections import deque
from dataclasses import dataclass, replace

import numpy as np

from cortex_vision_ros.base.compiled import inlined, kernel
from cortex_vision_ros.base.geometry import Box, moved
from cortex_vision_ros.base.images import Array
from cortex_vision_ros.world.observation import Observation, Samples

WINDOW = 0.6  # seconds over which velocity is averaged
MIN_STEPS = 2  # between frames, before a velocity counts as known
PAUSE = 2.0  # times the last step, from which one that is longer than the window is a pause in the frames
SLOWEST = 0.015  # metres a second; less is taken for jitter
SIGNIFICANT = 2.5  # standard deviations of the speed
SURPRISE = 4.0  # standard deviations by which a step differs from those before, if the velocity has changed
MEMORY = 0.9  # what each shift leaves of the scatter of those before

ANCHORED_FOR = 0.35  # seconds
MIN_SAMPLES = 12  # of a surface, for it to be followed
MAX_SAMPLES = 150  # that are compared
LIGHT_NOISE = 0.03  # of the image's mean
WORST = 9.0  # what one sample's squared miss in light, or in depth, counts for at most
MATCHED = 0.45  # of the worst cost
CLEARLY_BETTER = 0.7  # of the cost of not having moved
PRECISION = 0.15  # cells: the standard deviation of a matched shift
DRAG = 0.4  # the share of the camera's own movement by which a projector's dots may pull a match along
BOX_JITTER = 0.01  # metres: that of a box's


@dataclass(frozen=True, eq=False)
class Shift:
    metres: Array  # 3, in the world
    deviation: float
    seconds: float  # that it took


class Follower:
    """Finds a surface again in each frame. It is held against one earlier frame, so that small errors do not add up."""

    def __init__(self, samples: Samples, box: Box, observation: Observation) -> None:
        """The samples and the object's box are in the world."""
        self._total: Array
        self._box = box
        self._seconds = observation.frame.seconds
        self._anchor_to(samples, observation)

    def follow(self, samples: Samples, box: Box, observation: Observation, velocity: Array) -> Shift | None:
        """The shift since the last frame, in which it had about this velocity. None if no time has passed."""
        now = observation.frame.seconds
        seconds = now - self._seconds
        if seconds <= 0:
            return None
        of_the_box = box.center - self._box.center
        found = _total_shift(self._anchor, observation, self._total + velocity * seconds, self._total + of_the_box)
        if found is None:  # a box that grows or shrinks moves its centre, but is not moving
            shift = Shift(of_the_box, BOX_JITTER + float(np.abs(box.size - self._box.size).max()) / 2, seconds)
        else:
            total, deviation = found
            if observation.has_dots:
                swept = np.linalg.norm(moved(observation.frame.to_camera, box.center - total) - self._anchored_in_view)
                deviation += min(DRAG * float(swept), BOX_JITTER)
            shift = Shift(total - self._total, deviation, seconds)
            self._total = total
        self._box = box
        self._seconds = now
        if found is None or now - self._anchored_at > ANCHORED_FOR:
            self._anchor_to(samples, observation)
        return shift

    def _anchor_to(self, samples: Samples, observation: Observation) -> None:
        self._anchor = samples
        self._anchored_at = observation.frame.seconds
        self._anchored_in_view = moved(observation.frame.to_camera, self._box.center)
        self._total = np.zeros(3)  # metres since then

    def move(self, pose: Array) -> None:
        """Into another frame."""
        self._anchor = replace(self._anchor, points=moved(pose, self._anchor.points))
        self._total = pose[:3, :3] @ self._total
        self._box = self._box.moved(pose)


def _total_shift(
    before: Samples, observation: Observation, expected: Array, of_the_box: Array
) -> tuple[Array, float] | None:
    """How far the surface has gone and the deviation of that, in metres, given two guesses. None if it is not found."""
    if len(before.points) < MIN_SAMPLES:
        return None
    view = observation.frame.view
    every = -(-len(before.points) // MAX_SAMPLES)
    projection = view.projection @ observation.frame.to_camera[:3]
    places = before.points[::every] @ projection[:, :3].T + projection[:, 3]
    cell = float(np.abs(places[:, 2]).mean() / view.projection[0, 0])
    turn = observation.pose[:3, :3]
    guesses = np.array([np.zeros(3), expected, of_the_box]) @ turn
    images = (observation.light, view.depth, view.farthest, view.deviation)
    shift, cost, still_cost = _best_shift(places, before.light[::every].copy(), view.projection, guesses, cell, images)
    if cost > MATCHED:
        return None
    length = float(np.linalg.norm(shift))
    if length > cell / 2 and cost > CLEARLY_BETTER * still_cost:  # a plain or shiny thing fits in many places
        return np.zeros(3), length / 2
    return turn @ shift, PRECISION * cell


class Velocity:
    """The weighted mean of the last shifts."""

    def __init__(self) -> None:
        self._last_step_s = np.inf
        self._forget()

    def _forget(self) -> None:
        self._shifts: deque[Shift] = deque()
        self.mean = np.zeros(3)  # metres a second
        self.deviation = np.inf
        self._error = np.inf  # the same, but from the first shift on
        self._scatter = 0.0  # metres by which a shift usually differs from what was expected

    @property
    def is_moving(self) -> bool:
        return bool(np.linalg.norm(self.mean) > max(SLOWEST, SIGNIFICANT * self._error))

    @property
    def best_estimate(self) -> Array:
        """Exactly 0 unless it is plainly not."""
        return self.mean if self.is_moving else np.zeros(3)

    @property
    def is_settled(self) -> bool:
        """Whether it is known well enough to tell the slowest movement."""
        return self.deviation < SLOWEST / SIGNIFICANT

    def add(self, shift: Shift) -> None:
        follows_a_pause = shift.seconds > max(WINDOW, PAUSE * self._last_step_s)
        self._last_step_s = shift.seconds
        if follows_a_pause and (self.is_moving or self.deviation > SLOWEST):  # it may have gone and come back
            self._forget()
            return
        surprise = float(np.linalg.norm(shift.metres - self.mean * shift.seconds))
        tolerated = SURPRISE * np.hypot(max(shift.deviation, self._scatter), self._error * shift.seconds)
        if self._shifts:
            self._scatter = float(np.hypot(MEMORY * self._scatter, np.sqrt(1 - MEMORY**2) * min(surprise, tolerated)))
        if surprise > tolerated:
            self._shifts.clear()
        self._shifts.append(shift)
        while len(self._shifts) > MIN_STEPS and sum(each.seconds for each in self._shifts) > WINDOW + 1e-6:
            self._shifts.popleft()
        weights = np.array([each.seconds / each.deviation**2 for each in self._shifts])
        information = weights @ [each.seconds for each in self._shifts]
        self.mean = weights @ [each.metres for each in self._shifts] / information
        # A frame's error of depth goes into one shift and out of the next, so only the first and the last remain.
        self._error = max(float(information**-0.5), self._scatter / sum(each.seconds for each in self._shifts))
        self.deviation = self._error if len(self._shifts) >= MIN_STEPS else np.inf

    def turn(self, rotation: Array) -> None:
        """Into another frame."""
        self.mean = rotation @ self.mean
        self._shifts = deque(Shift(rotation @ each.metres, each.deviation, each.seconds) for each in self._shifts)


@kernel
def _best_shift(
    places: Array, light: Array, projection: Array, guesses: Array, cell: float, images: tuple[Array, ...]
) -> tuple[Array, float, float]:
    """By pattern search in the camera's frame: the shift, its cost, and that of none. `places` are projected points."""
    costs = np.array([_cost(places, light, projection, guess, images) for guess in guesses])
    best = guesses[costs.argmin()].copy()
    least = costs.min()
    stride = cell if least > MATCHED / 3 else cell / 4
    for _ in range(16):
        has_moved = False
        for axis in range(3):
            for sign in (-1.0, 1.0):
                best[axis] += sign * stride
                cost = _cost(places, light, projection, best, images)
                if cost < least:
                    least = cost
                    has_moved = True
                    break
                best[axis] -= sign * stride
        if not has_moved:
            stride /= 2
            if stride < cell / 20:
                break
    return best, least, costs[0]


@kernel
def _cost(places: Array, light: Array, projection: Array, shift: Array, images: tuple[Array, ...]) -> float:
    """0 to 1: how unlike their earlier selves the samples are, once shifted."""
    lights, nearest, farthest, deviation = images
    rows, columns = lights.shape
    offset_x = projection[0, 0] * shift[0] + projection[0, 1] * shift[1] + projection[0, 2] * shift[2]
    offset_y = projection[1, 0] * shift[0] + projection[1, 1] * shift[1] + projection[1, 2] * shift[2]
    offset_z = projection[2, 0] * shift[0] + projection[2, 1] * shift[1] + projection[2, 2] * shift[2]
    total = 0.0
    for index in range(len(places)):
        own = places[index, 2] + offset_z
        x = (places[index, 0] + offset_x) / own - 0.5
        y = (places[index, 1] + offset_y) / own - 0.5
        if not (own > 0 and 0 <= x < columns - 1 and 0 <= y < rows - 1):
            total += WORST
            continue
        total += min(((_between(lights, x, y) - light[index]) / LIGHT_NOISE) ** 2, WORST)
        depth = (_between(nearest, x, y) + _between(farthest, x, y)) / 2
        miss = ((depth - own) / deviation[int(y + 0.5), int(x + 0.5)]) ** 2 / 2
        total += min(miss, WORST) if miss < np.inf else WORST / 3
    return total / (2 * WORST * len(places))


@inlined
def _between(plane: Array, x: float, y: float) -> float:
    column = int(x)
    row = int(y)
    across = x - column
    upper = plane[row, column] + across * (plane[row, column + 1] - plane[row, column])
    lower = plane[row + 1, column] + across * (plane[row + 1, column + 1] - plane[row + 1, column])
    return upper + (y - row) * (lower - upper)
