"""Whether a hand can pass: it must keep to space that the map has as empty.

No view shows all round an object, so a finger may also enter the target's own shadow, close beside it, where no other
thing is known to be.
"""

from dataclasses import dataclass, field
from functools import cached_property, lru_cache

import cv2
import numpy as np

from cortex_vision_ros.base.geometry import Box, moved
from cortex_vision_ros.base.images import Array
from cortex_vision_ros.segregation.objects import ProtoObject
from cortex_vision_ros.stereo.depth import Depth
from cortex_vision_ros.stereo.deviation import SURELY
from cortex_vision_ros.world.depth_view import EMPTY, HOLE, OUTSIDE, SURFACE
from cortex_vision_ros.world.observation import Observation
from cortex_vision_ros.world.occupancy import FREE, OCCUPIED, OccupancyMap
from cortex_vision_ros.world.settings import WorldSettings

MARGIN = 0.004  # metres kept round the hand, or along the line of sight the depth's deviation if that is more
ABOVE_SUPPORT = 0.004  # metres that the hand keeps from it
FRINGE = 0.012  # of the image's width round the target's mask, where its depth may spill over the background
OWN_SURFACE = 0.008  # metres outside the target's box that its own surface may seem to lie
BESIDE = 0.035  # metres from the target's box within which a finger may be in its shadow
LIFTS = np.arange(0.02, 0.4, 0.02)  # metres
FINE_STEP = 0.003  # metres between the points that are tested, so that no rod or cable slips through
COARSE_STEP = 0.015  # for a first look at many places


@dataclass(frozen=True, eq=False)
class Surroundings:
    """All that is known round the objects in view. The map and the boxes are in the world."""

    observation: Observation
    depth_map: Depth
    map: OccupancyMap
    boxes: dict[int, Box] = field(default_factory=dict)  # by present track


class Clearance:
    """For one target. Poses are in the camera's frame."""

    def __init__(self, surroundings: Surroundings, target: ProtoObject, gripper: WorldSettings) -> None:
        self._around = surroundings
        self._view = surroundings.observation.frame.view
        self._target = target
        self._gripper = gripper
        self._floor = _floor_under(target, surroundings)
        to_camera = surroundings.observation.frame.to_camera
        others = (box.moved(to_camera) for track, box in surroundings.boxes.items() if track != target.track_id)
        reach = np.linalg.norm(target.size) / 2 + 2 * BESIDE
        self._neighbours = [
            box for box in others if np.linalg.norm(box.center - target.center) < reach + np.linalg.norm(box.size) / 2
        ]

    def are_clear(self, poses: Array, openings: Array, are_shy: Array, step: float = FINE_STEP) -> Array:
        """N bool, for Nx4x4 grasps. A shy finger (Nx2) goes into a gap in the target, and must be seen to fit."""
        finger, palm = _swept_hand(self._gripper, step)
        clear = np.arange(len(poses))
        for part, side in ((finger, -1), (finger, 1), (palm, 0)):
            turns = poses[clear, :3, :3]
            offsets = side * (openings[clear] + self._gripper.finger_thickness) / 2
            origins = poses[clear, :3, 3] + offsets[:, None] * turns[:, :, 0]
            points = part @ turns.transpose(0, 2, 1) + origins[:, None]
            may_enter_shadow = ~are_shy[clear, (side + 1) // 2] & (side != 0)
            clear = clear[self._pass(points, may_enter_shadow)]
        return np.isin(np.arange(len(poses)), clear)

    def _pass(self, points: Array, may_enter_shadow: Array) -> Array:
        """Which of N parts, of M points each, touch nothing."""
        count, each, _ = points.shape
        points = points.reshape(-1, 3)
        passes = (points @ self._floor[:3] + self._floor[3] >= ABOVE_SUPPORT).reshape(count, each).all(axis=1)
        verdicts, cells = self._view.look(points, np.eye(4), 1.0, MARGIN)
        doubtful = np.flatnonzero((verdicts != EMPTY) & np.repeat(passes, each))
        # Above the support's plane, a point is clear of the support however noisy its depth is.
        doubtful = doubtful[(verdicts[doubtful] != SURFACE) | ~self._is_floor[cells[doubtful]]]
        in_shadow = (
            may_enter_shadow[doubtful // each] & self._is_target[cells[doubtful]] & (verdicts[doubtful] != OUTSIDE)
        )
        in_shadow &= self._target.box.holds(points[doubtful], BESIDE)
        passes[doubtful[~in_shadow & (verdicts[doubtful] == SURFACE)] // each] = False

        rest = doubtful[~in_shadow & passes[doubtful // each]]
        passes[rest[self._occupancy(points[rest]) != FREE] // each] = False
        shaded = doubtful[in_shadow & (verdicts[doubtful] != SURFACE) & passes[doubtful // each]]
        passes[shaded[self._is_anothers(points[shaded])] // each] = False
        return passes

    def _occupancy(self, points: Array) -> Array:
        return self._around.map.occupancy(moved(self._around.observation.pose, points))

    def _is_anothers(self, points: Array) -> Array:
        """Which of these points in the target's shadow are known to hold something else."""
        states = self._occupancy(points)
        is_off_the_floor = points @ self._floor[:3] + self._floor[3] > ABOVE_SUPPORT + OWN_SURFACE
        is_taken = (states == OCCUPIED) & is_off_the_floor & ~self._target.box.holds(points, OWN_SURFACE)
        for box in self._neighbours:
            is_taken |= box.holds(points) & (states != FREE)
        return is_taken | self._is_under_something(points, states != FREE)

    def _is_under_something(self, points: Array, is_unseen: Array) -> Array:
        """What stands behind the target shows only its top. That is a surface, or a hole, just over the shadow."""
        is_under = np.zeros(len(points), bool)
        rising = np.flatnonzero(is_unseen)
        for lift in LIFTS:
            lifted = points[rising] + lift * self._target.axes[:, 2]
            verdicts, cells = self._view.look(lifted, np.eye(4))
            is_out = ~self._is_target[cells]
            is_under[rising[is_out & (verdicts == HOLE)]] = True
            is_under[rising[is_out & (verdicts == SURFACE) & ~self._is_floor[cells]]] = True
            rising = rising[~is_out]
            if not len(rising):
                break
        return is_under

    @cached_property
    def _is_floor(self) -> Array:
        """By flat cell: whether it shows the target's support."""
        view = self._view
        rows, columns = view.depth.shape
        a, b, c = self._floor[:3] @ np.linalg.inv(view.projection)
        slope = (a * (np.arange(columns) + 0.5) + b * (np.arange(rows)[:, None] + 0.5) + c).astype(np.float32)
        with np.errstate(invalid="ignore"):  # where nothing is in range
            height = slope * (view.depth + view.farthest) / 2 + np.float32(self._floor[3])
            is_floor = np.abs(height) < SURELY * view.deviation * np.abs(slope) + ABOVE_SUPPORT / 2
        return (is_floor & (self._around.observation.labels == 0)).ravel()

    @cached_property
    def _is_target(self) -> Array:
        """By flat cell: its mask, and the unlabelled fringe that carries its depth on without a break."""
        view = self._view
        labels = self._around.observation.labels
        reach = max(1, round(FRINGE * labels.shape[1]))
        left, top, width, height = (side // view.step for side in self._target.window)
        area = np.s_[max(top - reach, 0) : top + height + reach + 1, max(left - reach, 0) : left + width + reach + 1]
        cells = np.arange(labels.size).reshape(labels.shape)[area]
        with np.errstate(invalid="ignore"):
            is_close = self._target.box.holds(view.points_at(cells.ravel()), 2 * OWN_SURFACE).reshape(cells.shape)
        own = labels[area] == self._target.label
        is_before = (view.depth[area] < self._target.center[2]) & ~is_close
        grown = own & ~is_before
        for _ in range(reach):
            grown |= (cv2.dilate(grown.view(np.uint8), None) > 0) & is_close & (labels[area] == 0)
        is_target = np.zeros(labels.size, bool)
        is_target[cells[grown]] = True
        return is_target


def _floor_under(target: ProtoObject, surroundings: Surroundings) -> Array:
    """The plane of the nearest support below as 4 numbers: a point's height is floor @ (x, y, z, 1)."""
    planes = [
        np.r_[support.axes[:, 2], -support.center @ support.axes[:, 2]]
        for rank, support in enumerate(surroundings.observation.segmentation.supports)
        if rank == 0
        or (np.abs((target.center - support.center) @ support.axes[:, :2]) < support.size / 2 + BESIDE).all()
    ]
    below = [plane for plane in planes if plane @ [*target.center, 1] > 0]
    return min(below, key=lambda plane: plane @ [*target.center, 1], default=np.array([0, 0, 0, np.inf]))


@lru_cache(maxsize=4)
def _swept_hand(gripper: WorldSettings, step: float) -> tuple[Array, Array]:
    """Nx3 points on the faces of what a finger, centred on x = 0, and the palm pass through on the way in."""
    # A finger's inner face needs no margin, since the grasp's opening has one.
    half = np.array([gripper.finger_thickness / 2 + MARGIN / 2, gripper.finger_width / 2 + MARGIN])
    finger = _faces(np.r_[-half, -gripper.finger_length - gripper.approach], np.r_[half, 0], step)
    half = np.array([gripper.palm_length, gripper.palm_width]) / 2 + MARGIN
    back = gripper.finger_length + gripper.palm_height + gripper.approach
    return finger, _faces(np.r_[-half, -back], np.r_[half, MARGIN - gripper.finger_length], step)


def _faces(low: Array, high: Array, step: float) -> Array:
    """What lies inside a box hides or crosses one of its faces, so they are enough."""
    lines = [np.linspace(start, end, 2 + int((end - start) / step)) for start, end in zip(low, high, strict=True)]
    points = np.stack(np.meshgrid(*lines), -1).reshape(-1, 3)
    return points[((points == low) | (points == high)).any(axis=1)]
