"""Depth for the map from the mean of several frames, while a stereo camera rests.

A painted board's grain is fainter than one frame's noise, so it has no depth, and no hand could be let in before it.
"""

from dataclasses import replace

import cv2
import numpy as np

from cortex_vision_ros.base.images import Array, grey, size_of
from cortex_vision_ros.camera.retina import Frame
from cortex_vision_ros.stereo.depth import Depth, remeasured

MANY_HOLES = 0.2  # the share of the view with no depth, from which averaging is worth its time
MATCHED_AT = (6, 24)  # frames in the mean
RESTING_PX = 0.5  # that the view may shift
COARSE = 4  # pixels along the side of a cell in which the image is compared with the mean
CHANGED = 4  # grey levels, of a cell
MUCH_CHANGED = 0.05  # the share of the cells from which the mean starts afresh
AROUND = np.ones((5, 5), np.uint8)  # cells


class StillView:
    def __init__(self) -> None:
        self._count = 0
        self._matched: Array | None = None  # metres

    def depth_for(self, frame: Frame, depth_map: Depth, pose: Array) -> Depth:
        """The frame's own, but for the mean's wherever the image has not changed. `pose` is the camera's 4x4."""
        has_many_holes = np.isnan(depth_map.metres[::8, ::8]).mean() > MANY_HOLES
        if frame.right is None or frame.rig is None or not has_many_holes:
            self._count = 0
            return depth_map
        left = grey(frame.left)
        coarse = cv2.resize(left, [-(-side // COARSE) for side in size_of(left)], interpolation=cv2.INTER_AREA)
        if not (self._count and self._rests(coarse, pose, frame.rig.focal, depth_map)):
            self._start(coarse, pose, left.shape)
        self._count += 1
        columns, rows = (depth_map.too_near[:, :2] // COARSE).astype(int).T
        self._too_near[rows, columns] += 1
        if self._count <= MATCHED_AT[-1]:
            for total, eye in zip(self._totals, (left, grey(frame.right)), strict=True):
                cv2.accumulate(eye, total)
        if self._count in MATCHED_AT:
            left_mean, right_mean = (cv2.convertScaleAbs(total, alpha=1 / self._count) for total in self._totals)
            self._matched = remeasured(left_mean, right_mean, frame.rig, depth_map)
        if self._matched is None:
            return depth_map
        is_doubtful = self._has_changed | (self._too_near > self._count / 2)  # noise alone gives that now and then
        is_own = cv2.resize(cv2.dilate(is_doubtful, AROUND), size_of(left), interpolation=cv2.INTER_NEAREST) > 0
        is_own |= np.isnan(self._matched)
        return replace(depth_map, metres=np.where(is_own, depth_map.metres, self._matched))

    def _start(self, coarse: Array, pose: Array, shape: tuple[int, ...]) -> None:
        self._count = 0
        self._matched = None
        self._first = coarse
        self._pose = pose
        self._has_changed = np.zeros_like(coarse)
        self._too_near = np.zeros(coarse.shape, np.int32)  # frames in which a cell was nearer than the search
        self._totals = np.zeros((2, *shape), np.float32)

    def _rests(self, coarse: Array, pose: Array, focal: float, depth_map: Depth) -> bool:
        """It also notes which cells have changed."""
        if coarse.shape != self._first.shape:
            return False
        self._has_changed |= cv2.absdiff(coarse, self._first) > CHANGED
        nearest = np.fmin.reduce(depth_map.metres[::8, ::8], axis=None, initial=1)
        difference = np.abs(pose - self._pose)
        shift_px = focal * (difference[:3, :3].max() + difference[:3, 3].max() / nearest)
        return bool(shift_px < RESTING_PX and self._has_changed.mean() < MUCH_CHANGED)
