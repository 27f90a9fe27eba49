"""While only the camera moves, the objects are moved with it instead of being sought afresh in every frame."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from cortex_vision_ros.base.geometry import inverse, moved
from cortex_vision_ros.base.images import Array, size_of
from cortex_vision_ros.motion.change import AROUND, change_after_turning
from cortex_vision_ros.motion.egomotion import Movement
from cortex_vision_ros.segregation.blindness import sampled_cells
from cortex_vision_ros.segregation.objects import ProtoObject, Segregation
from cortex_vision_ros.segregation.outlines import windows
from cortex_vision_ros.stereo.depth import Depth
from cortex_vision_ros.stereo.deviation import SURELY

LONGEST_SHIFT = 0.03  # of the image's width: no whole object comes into view in so narrow a strip
SAME_LIGHT = 5.0  # grey levels of unexplained change in a patch: fine texture leaves less, a slide of 5 mm more
DEPTH_PATCH = np.ones((4, 4), np.uint8)  # cells: on a plain table, smaller patches change in every frame


@dataclass(frozen=True, eq=False)
class LastSegmentation:
    """One frame that was segregated."""

    segmentation: Segregation
    depth_cells: Array  # float32 metres on a coarse grid, NaN where unknown
    deviation_cells: Array

    @classmethod
    def at(cls, segmentation: Segregation, depth_map: Depth) -> "LastSegmentation":
        return cls(segmentation, sampled_cells(depth_map.metres), sampled_cells(depth_map.deviation))

    def propagated(self, movement: Movement, depth: Array, farthest: float) -> Segregation | None:
        """Its objects in a later frame, whose HxW metres are given. None unless that shows the same scene.

        `movement` is from the one frame to the other, and `farthest` the workspace's far limit in metres.
        """
        if movement.to_last is None or not _is_slight(movement, size_of(depth)):
            return None
        if cv2.blur(change_after_turning(movement), (3, 3)).max() > SAME_LIGHT:
            return None
        changed = self._depth_change(movement, sampled_cells(depth), farthest)
        if cv2.erode(changed.view(np.uint8), DEPTH_PATCH, borderValue=0).any():
            return None

        labels = movement.warp_map(self.segmentation.labels, cv2.INTER_NEAREST)
        places = windows(labels, len(self.segmentation.objects))
        if not all(width for _, _, width, _ in places):  # one has left the view
            return None
        from_last = inverse(movement.to_last)
        objects = [
            replace(_moved(thing, from_last), window=place)
            for thing, place in zip(self.segmentation.objects, places, strict=True)
        ]
        supports = [support.moved(from_last) for support in self.segmentation.supports]
        return replace(self.segmentation, labels=labels, objects=objects, supports=supports)

    def _depth_change(self, movement: Movement, cells: Array, farthest: float) -> Array:
        """The cells whose depth is outside the range that they and their neighbours had."""
        before = movement.warp_map(self.depth_cells, cv2.INTER_NEAREST)
        is_unknown = np.isnan(before)
        least = cv2.erode(np.where(is_unknown, np.float32("inf"), before), AROUND)
        most = cv2.dilate(np.where(is_unknown, np.float32("-inf"), before), AROUND)
        deviation = cv2.dilate(np.nan_to_num(movement.warp_map(self.deviation_cells, cv2.INTER_NEAREST)), AROUND)
        tolerance = SURELY * np.sqrt(2) * deviation  # of the difference of two depths
        is_outside = (cells < least - tolerance) | (cells > most + tolerance)
        return is_outside & np.isfinite(least) & (np.minimum(cells, least) < farthest)


def _is_slight(movement: Movement, size: tuple[int, int]) -> bool:
    if movement.homography is None:
        return False
    width, height = size
    corners = np.array([[0, 0], [width, 0], [0, height], [width, height]])
    carried = np.array([movement.warp_point(x, y) for x, y in corners])
    return bool(np.abs(carried - corners).max() < LONGEST_SHIFT * width)


def _moved(thing: ProtoObject, step: Array) -> ProtoObject:
    box = thing.box.moved(step)
    return replace(thing, center=box.center, axes=box.axes, points=moved(step.astype(np.float32), thing.points))
