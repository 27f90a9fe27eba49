"""One frame, as the world model and the planners question it."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from cortex_vision_ros.base.geometry import Box, moved
from cortex_vision_ros.base.images import Array, grey, size_of
from cortex_vision_ros.camera.rig import StereoRig
from cortex_vision_ros.motion.projector import without_dots
from cortex_vision_ros.segregation.objects import ProtoObject, Segregation
from cortex_vision_ros.stereo.deviation import SURELY
from cortex_vision_ros.world.occupancy import KeyFrame

BORDER = 3  # pixels from the image's edge at which an object is taken to be cut by it
STRAY = 0.015  # metres outside its box at which a cell has the background's depth
SURFACE_SAMPLES = 400  # points kept of one view of an object
INNER = np.ones((2, 2), np.uint8)  # cells, which take the rim off a mask


@dataclass(frozen=True, eq=False)
class Samples:
    """N places on an object's seen surface."""

    points: Array  # Nx3 metres, in the world
    bgr: Array  # Nx3 uint8
    light: Array  # N, as in `Observation.light`

    @classmethod
    def none(cls) -> "Samples":
        return cls(np.empty((0, 3)), np.empty((0, 3), np.uint8), np.empty(0, np.float32))

    @classmethod
    def joined(cls, parts: list["Samples"]) -> "Samples":
        return cls(*(np.concatenate(arrays) for arrays in zip(*(vars(part).values() for part in parts), strict=True)))


@dataclass(frozen=True, eq=False)
class Observation:
    frame: KeyFrame
    segmentation: Segregation
    rig: StereoRig
    has_dots: bool = False  # of a projector

    @property
    def pose(self) -> Array:
        """Of the left optical frame in the world."""
        return self.frame.pose

    @cached_property
    def labels(self) -> Array:
        """By cell."""
        return self.frame.view.in_cells(self.segmentation.labels)

    @cached_property
    def light(self) -> Array:
        """By cell, float32: smooth grey levels, scaled to a mean of 1 so that exposure plays no part."""
        light = grey(self.frame.view.bgr)
        if self.has_dots:
            light = cv2.resize(without_dots(light), size_of(light))
        smooth = cv2.GaussianBlur(light.astype(np.float32), (5, 5), 1.0)
        return smooth * np.float32(1 / (cv2.mean(smooth)[0] + 1))

    def may_show(self, boxes: list[Box]) -> Array:
        """Which of N boxes in the world come near the cone round the field of view."""
        centres = moved(self.frame.to_camera, np.reshape([box.center for box in boxes], (-1, 3)))
        radii = np.linalg.norm(np.reshape([box.size for box in boxes], (-1, 3)), axis=1) / 2
        widest = np.linalg.norm(self.rig.rays[[0, 0, -1, -1], [0, -1, 0, -1], :2], axis=1).max()
        return np.hypot(centres[:, 0], centres[:, 1]) - radii < 1.1 * widest * (centres[:, 2] + radii)

    def towards(self, points: Array) -> tuple[Array, Array]:
        """As `DepthView.look`, for Nx3 points in the world that were measured too, and so have their own error."""
        return self.frame.view.look(points, self.frame.to_camera, np.sqrt(2) * SURELY)

    def samples_of(self, thing: ProtoObject) -> Samples:
        """A few hundred of the object's measured points; none if it has no mask or no depth."""
        view = self.frame.view
        left, top, width, height = (side // view.step for side in thing.window)
        cells = np.empty(0, int)
        if thing.label and width and height:
            area = np.s_[top : top + height + 1, left : left + width + 1]
            inner = cv2.erode((self.labels[area] == thing.label).view(np.uint8), INNER, borderValue=0).view(bool)
            stride = max(1, round(np.sqrt(np.count_nonzero(inner) / SURFACE_SAMPLES)))
            depth = view.depth[area]
            rows, columns = np.nonzero((inner & (depth > 0) & (depth < np.inf))[::stride, ::stride])
            cells = (top + stride * rows) * view.depth.shape[1] + left + stride * columns
        points = view.points_at(cells)
        is_its = thing.box.holds(points, STRAY)
        cells = cells[is_its]
        return Samples(moved(self.pose, points[is_its]), view.bgr.reshape(-1, 3)[cells], self.light.ravel()[cells])

    def is_cut(self, thing: ProtoObject) -> bool:
        """Whether part of it may be outside the image."""
        left, top, width, height = thing.window
        rows, columns = self.segmentation.labels.shape
        return min(left, top, columns - left - width, rows - top - height) < BORDER
