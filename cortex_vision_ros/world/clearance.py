"""Whether a hand can pass: it must keep to space that the camera has seen to be empty.

One view never shows an object's back, so a finger may also enter the target's own shadow, close beside it.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from cortex_vision_ros.base.compiled import kernel
from cortex_vision_ros.base.images import Array
from cortex_vision_ros.segregation.objects import ProtoObject
from cortex_vision_ros.world.geometry import Box
from cortex_vision_ros.world.settings import WorldSettings
from cortex_vision_ros.world.sight import Sight

MARGIN = 0.004  # metres kept round the hand
ABOVE_SUPPORT = 0.004
ON_SUPPORT = 0.008  # metres from its plane, and so many more for each square metre of depth, that are its noise
ON_SUPPORT_GROWTH = 0.012
WIDEST_HOLE = 0.08  # of the image's width; a wider one may hide something
FRINGE = 0.012  # of the image's width round the target's mask, where stereo gives its depth to the background
BESIDE = 0.035  # metres from the target's box within which a finger may be in its shadow
FINGER_STEP = 0.006  # metres between the points that are tested
PALM_STEP = 0.012
SPECKLE = 2  # points that may seem blocked


@dataclass(frozen=True, eq=False)
class Surroundings:
    """One frame's depth as a planner must take it. All is in the camera's frame."""

    sight: Sight
    depth: Array  # HxW float32 metres up to which each ray is empty; NaN where nothing is known
    floor: Array  # the support's plane as 4 numbers: a point's height is floor @ (x, y, z, 1)

    @classmethod
    def of(cls, sight: Sight) -> "Surroundings":
        support = sight.found.support
        floor = np.array([0, 0, 0, np.inf])
        if support:
            floor = np.r_[support.axes[:, 2], -support.center @ support.axes[:, 2]]
        widest = round(WIDEST_HOLE * sight.depth.shape[1])
        depth = _settled(sight.depth, sight.found.labels, sight.rig.rays, floor, widest)
        if sight.found.excluded is not None:
            depth[sight.found.excluded > 0] = np.nan
        return cls(sight, depth, floor)


class Clearance:
    """For one target."""

    def __init__(self, around: Surroundings, target: ProtoObject, gripper: WorldSettings) -> None:
        self._around = around
        self._gripper = gripper
        self._is_target = _target_pixels(around, target)
        rig = around.sight.rig
        self._projection = rig.left.p[:, :3] @ rig.left.r
        self._to_box = np.c_[target.axes.T, -target.center @ target.axes]
        self._beside = target.size / 2 + BESIDE
        is_on_support = around.floor @ [*target.center, 1] > 0
        self._floor = around.floor if is_on_support else np.array([0, 0, 0, np.inf])
        self._finger = _swept_finger(gripper)
        self._palm = _swept_palm(gripper)

    def is_clear(self, pose: Array, opening: float, shy_fingers: tuple[bool, bool] = (False, False)) -> bool:
        """For a grasp in the camera's frame. A shy finger goes into a gap in the target, and must be seen to fit."""
        blocked = 0
        for side, is_shy in zip((-1, 1), shy_fingers, strict=True):
            offset = side * (opening + self._gripper.finger_thickness) / 2
            blocked += self._blocked(self._finger, pose, offset, not is_shy)
            if blocked > SPECKLE:
                return False
        return blocked + self._blocked(self._palm, pose, 0.0, False) <= SPECKLE

    def _blocked(self, points: Array, pose: Array, offset: float, may_enter_shadow: bool) -> int:
        beside = self._beside if may_enter_shadow else np.zeros(3)
        around = self._around
        return _count_blocked(
            points, pose, offset, self._projection, around.depth, self._is_target, self._floor, self._to_box, beside
        )


def _target_pixels(around: Surroundings, target: ProtoObject) -> Array:
    """HxW uint8: its mask, and the unlabelled fringe round it that has its depth."""
    labels = around.sight.found.labels
    reach = max(1, round(FRINGE * labels.shape[1]))
    left, top, width, height = target.window
    area = np.s_[max(top - reach, 0) : top + height + reach, max(left - reach, 0) : left + width + reach]
    own = labels[area] == target.label
    near = cv2.dilate(own.view(np.uint8), np.ones((2 * reach + 1,) * 2, np.uint8)) > 0
    points = around.sight.rig.rays[area] * around.depth[area][..., None]
    is_close = Box(target.center, target.size, target.axes).holds(points, 0.015)
    pixels = np.zeros(labels.shape, np.uint8)
    pixels[area] = own | (near & is_close & (labels[area] == 0))
    return pixels


def _lattice(low: Array, high: Array, step: float) -> Array:
    """Nx3 points that fill a box and include its faces. Those at the greatest z, which meet things first, lead."""
    lines = [np.linspace(end, start, 2 + int((end - start) / step)) for start, end in zip(low, high, strict=True)]
    z, y, x = np.meshgrid(*lines[::-1], indexing="ij")
    return np.column_stack([x.ravel(), y.ravel(), z.ravel()])


def _swept_finger(gripper: WorldSettings) -> Array:
    """Centred on x = 0. Its inner face needs no margin, since the grasp's opening has one."""
    half = np.array([gripper.finger_thickness / 2 + MARGIN / 2, gripper.finger_width / 2 + MARGIN])
    return _lattice(np.r_[-half, -gripper.finger_length - gripper.approach], np.r_[half, 0], FINGER_STEP)


def _swept_palm(gripper: WorldSettings) -> Array:
    half = np.array([gripper.palm_length, gripper.palm_width]) / 2 + MARGIN
    back = gripper.finger_length + gripper.palm_height + gripper.approach
    return _lattice(np.r_[-half, -back], np.r_[half, MARGIN - gripper.finger_length], PALM_STEP)


@kernel
def _count_blocked(
    points: Array,
    pose: Array,
    offset: float,
    projection: Array,
    depth: Array,
    is_target: Array,
    floor: Array,
    to_box: Array,
    beside: Array,
) -> int:
    """Of the hand's points, shifted along its x by `offset`. It stops counting once there are too many."""
    blocked = 0
    place = np.empty(3)
    for point in points:
        for axis in range(3):
            place[axis] = _affine(pose[axis], point[0] + offset, point[1], point[2])
        x, y, z = place[0], place[1], place[2]
        if _affine(floor, x, y, z) < ABOVE_SUPPORT:
            return SPECKLE + 1
        own_depth = projection[2, 0] * x + projection[2, 1] * y + projection[2, 2] * z
        column = (projection[0, 0] * x + projection[0, 1] * y + projection[0, 2] * z) / own_depth + 0.5
        row = (projection[1, 0] * x + projection[1, 1] * y + projection[1, 2] * z) / own_depth + 0.5
        if not (own_depth > 0 and 0 <= row < depth.shape[0] and 0 <= column < depth.shape[1]):
            return SPECKLE + 1
        if own_depth < depth[int(row), int(column)]:
            continue
        is_in_shadow = is_target[int(row), int(column)] > 0
        for axis in range(3):
            is_in_shadow &= abs(_affine(to_box[axis], x, y, z)) < beside[axis]
        blocked += not is_in_shadow
        if blocked > SPECKLE:
            break
    return blocked


@kernel
def _affine(row: Array, x: float, y: float, z: float) -> float:
    return row[0] * x + row[1] * y + row[2] * z + row[3]


@kernel
def _settled(measured: Array, labels: Array, rays: Array, floor: Array, widest: int) -> Array:
    """The support's noise flattened, and short holes closed.

    An unlabelled hole beside a nearer thing is background that only one eye sees, so it takes the farther side's depth.
    A hole in an object takes the nearer side's.
    """
    depth = measured.copy()
    for y in range(depth.shape[0]):
        last = -1
        for x in range(depth.shape[1]):
            if np.isnan(measured[y, x]):
                continue
            if 0 <= last < x - 1 and x - last <= widest:
                farther = max(measured[y, last], measured[y, x])
                nearer = min(measured[y, last], measured[y, x])
                for hole in range(last + 1, x):
                    depth[y, hole] = nearer if labels[y, hole] else farther
            last = x
        for x in range(depth.shape[1]):
            slope = floor[0] * rays[y, x, 0] + floor[1] * rays[y, x, 1] + floor[2] * rays[y, x, 2]
            height = slope * depth[y, x] + floor[3]
            if labels[y, x] == 0 and slope < 0 and abs(height) < ON_SUPPORT + ON_SUPPORT_GROWTH * depth[y, x] ** 2:
                depth[y, x] = -floor[3] / slope
    return depth
