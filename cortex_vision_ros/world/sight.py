"""One frame, as the world model and the planners question it."""

from dataclasses import dataclass

import cv2
import numpy as np

from cortex_vision_ros.base.images import Array
from cortex_vision_ros.camera.rig import StereoRig
from cortex_vision_ros.segregation.objects import ProtoObject, Segregation
from cortex_vision_ros.world.geometry import inverse, moved

BORDER = 3  # pixels from the image's edge at which an object is taken to be cut by it
STRAY = 0.015  # metres outside its box at which a pixel has the background's depth
SURFACE_SAMPLES = 400


@dataclass(frozen=True, eq=False)
class Lookup:
    """What the camera sees towards each of N points."""

    own_depth: Array  # the point's, in metres
    depth: Array  # that was measured there; NaN if none was, or the point is out of view or behind the robot
    labels: Array


@dataclass(frozen=True, eq=False)
class Sight:
    depth: Array  # HxW metres
    found: Segregation
    rig: StereoRig
    pose: Array  # of the left optical frame in the world

    def towards(self, points: Array) -> Lookup:
        """For Nx3 points in the world."""
        x, y, own_depth = self.rig.pixel_of(moved(inverse(self.pose), points)).T
        height, width = self.depth.shape
        is_seen = (own_depth > 0) & (x > -0.5) & (x < width - 0.5) & (y > -0.5) & (y < height - 0.5)
        rows = np.where(is_seen, np.rint(y), 0).astype(int)
        columns = np.where(is_seen, np.rint(x), 0).astype(int)
        if self.found.excluded is not None:
            is_seen &= self.found.excluded[rows, columns] == 0
        depth = np.where(is_seen, self.depth[rows, columns], np.nan)
        return Lookup(own_depth, depth, np.where(is_seen, self.found.labels[rows, columns], 0))

    def surface_of(self, thing: ProtoObject) -> Array:
        """Nx3: a few hundred of the object's measured points, in the world."""
        left, top, width, height = thing.window
        if not thing.label or not width:  # a face, which has no mask
            return moved(self.pose, thing.center[None])
        step = max(1, round(np.sqrt(width * height / SURFACE_SAMPLES)))
        mask = self.found.labels[thing.region][::step, ::step] == thing.label
        depth = self.depth[thing.region][::step, ::step]
        inner = cv2.erode(mask.view(np.uint8), np.ones((2, 2), np.uint8)) > 0
        rows, columns = np.nonzero(inner & (depth > 0))
        points = self.rig.point_at(left + step * columns, top + step * rows, depth[rows, columns])
        points = points[(np.abs((points - thing.center) @ thing.axes) <= thing.size / 2 + STRAY).all(axis=1)]
        return moved(self.pose, points if len(points) else thing.center[None])

    def is_cut(self, thing: ProtoObject) -> bool:
        """Whether part of it may be outside the image."""
        left, top, width, height = thing.window
        rows, columns = self.depth.shape
        return min(left, top, columns - left - width, rows - top - height) < BORDER
