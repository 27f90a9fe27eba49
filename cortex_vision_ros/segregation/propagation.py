"""The objects that nothing has disturbed are moved with the camera, instead of being sought afresh in every frame."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from cortex_vision_ros.base.geometry import inverse, moved
from cortex_vision_ros.base.images import Array, resampled_mask, size_of
from cortex_vision_ros.motion.change import AROUND, change_after_turning
from cortex_vision_ros.motion.egomotion import Motion, Movement
from cortex_vision_ros.segregation.blindness import sampled_cells
from cortex_vision_ros.segregation.objects import LIKELY, ProtoObject, Segregation
from cortex_vision_ros.segregation.outlines import windows
from cortex_vision_ros.segregation.regions import MAX_OBJECTS
from cortex_vision_ros.stereo.depth import Depth
from cortex_vision_ros.stereo.deviation import SURELY

LONGEST_SHIFT = 0.03  # of the image's width: no whole object comes into view in so narrow a strip
SAME_LIGHT = 5.0  # grey levels of unexplained change in a patch: fine texture leaves less, a slide of 5 mm more
DEPTH_PATCH = np.ones((4, 4), np.uint8)  # cells: on a plain table, smaller patches change in every frame
NEAR = np.ones((5, 5), np.uint8)  # thumbnail pixels round a change, in which an object is disturbed
SHARED_RIM = 0.05  # the share of a fresh mask that may lie on carried ones


@dataclass(frozen=True, eq=False)
class Propagated:
    """What still holds of an earlier frame."""

    segmentation: Segregation  # with only the undisturbed objects
    disturbed: Array  # bool, at the thumbnail's size: where objects must be sought afresh
    from_last: Array  # 4x4, from that camera frame to this one

    def joined_with(self, fresh: Segregation) -> Segregation | None:
        """The carried objects and then the candidates from the disturbed part. None if the two cannot both be right."""
        objects = list(self.segmentation.objects)
        labels = self.segmentation.labels.copy()
        if len(objects) + len(fresh.objects) > MAX_OBJECTS:
            return None
        for candidate in fresh.objects:
            mask = fresh.labels[candidate.region] == candidate.label
            under = labels[candidate.region]
            if np.count_nonzero(under[mask]) <= SHARED_RIM * np.count_nonzero(mask):
                objects.append(replace(candidate, label=len(objects) + 1))
                under[mask & (under == 0)] = len(objects)
            elif candidate.confidence >= LIKELY:
                return None
        unplaced = max(self.segmentation.unplaced, fresh.unplaced)
        warning = self.segmentation.warning or fresh.warning
        return replace(self.segmentation, labels=labels, objects=objects, unplaced=unplaced, warning=warning)


@dataclass(frozen=True, eq=False)
class LastSegmentation:
    """The last frame that was segmented whole."""

    segmentation: Segregation
    motion: Motion
    depth_cells: Array  # float32 metres on a coarse grid, NaN where unknown
    deviation_cells: Array

    @classmethod
    def at(cls, segmentation: Segregation, motion: Motion, depth_map: Depth) -> "LastSegmentation":
        return cls(segmentation, motion, sampled_cells(depth_map.metres), sampled_cells(depth_map.deviation))

    def propagated(
        self, motion: Motion, depth: Array, excluded: Array | None, farthest: float, unsettled: Array | None
    ) -> Propagated | None:
        """Into a later frame, whose HxW metres are given. None if the camera has moved too far, or is lost.

        `excluded` is that frame's HxW mask of the robot, and `farthest` the workspace's far limit in metres.
        `unsettled` is a mask of what counts as disturbed, whether it has changed or not.
        """
        movement = motion.since(self.motion)
        if movement.to_last is None or depth.shape != self.segmentation.labels.shape:
            return None
        if not _is_slight(movement, size_of(depth)):
            return None
        labels = movement.warp_map(self.segmentation.labels, cv2.INTER_NEAREST)
        places = windows(labels, len(self.segmentation.objects))
        if not all(width for _, _, width, _ in places):  # one has left the view
            return None

        disturbed = cv2.blur(change_after_turning(movement), (3, 3)) > SAME_LIGHT
        depth_change = self._depth_change(movement, sampled_cells(depth), farthest)
        for mask in (depth_change, _difference(self.segmentation.excluded, excluded), unsettled):
            if mask is not None and mask.any():
                disturbed |= resampled_mask(mask, size_of(disturbed))
        touched: set[int] = set()
        if disturbed.any():
            disturbed, touched = _with_touching_objects(disturbed, labels)

        from_last = inverse(movement.to_last)
        objects = [
            replace(_moved(thing, from_last), window=place)
            for thing, place in zip(self.segmentation.objects, places, strict=True)
            if thing.label not in touched
        ]
        if excluded is not None:
            labels[excluded > 0] = 0
        supports = [support.moved(from_last) for support in self.segmentation.supports]
        carried = replace(self.segmentation, labels=labels, supports=supports, excluded=excluded).with_only(objects)
        return Propagated(carried, disturbed, from_last)

    def _depth_change(self, movement: Movement, cells: Array, farthest: float) -> Array:
        """The patches of cells whose depth is outside the range that they and their neighbours had."""
        before = movement.warp_map(self.depth_cells, cv2.INTER_NEAREST)
        is_unknown = np.isnan(before)
        least = cv2.erode(np.where(is_unknown, np.float32("inf"), before), AROUND)
        most = cv2.dilate(np.where(is_unknown, np.float32("-inf"), before), AROUND)
        deviation = cv2.dilate(np.nan_to_num(movement.warp_map(self.deviation_cells, cv2.INTER_NEAREST)), AROUND)
        tolerance = SURELY * np.sqrt(2) * deviation  # of the difference of two depths
        is_outside = (cells < least - tolerance) | (cells > most + tolerance)
        has_changed = is_outside & np.isfinite(least) & (np.minimum(cells, least) < farthest)
        middles = cv2.erode(has_changed.view(np.uint8), DEPTH_PATCH, borderValue=0)
        return cv2.dilate(middles, DEPTH_PATCH, anchor=(1, 1)).view(bool)


def _difference(first: Array | None, second: Array | None) -> Array | None:
    """Where two masks differ. None is an empty one."""
    if first is None or second is None:
        return second if first is None else first
    return (first > 0) != (second > 0)


def _with_touching_objects(changed: Array, labels: Array) -> tuple[Array, set[int]]:
    """The mask grown by each object that it touches, and by those that touch these; and their labels.

    Things in a heap bear and hide each other, so none of them can be sought or boxed alone.
    """
    size = size_of(changed)
    near_change = cv2.dilate(changed.view(np.uint8), NEAR)
    near_objects = cv2.dilate(resampled_mask(labels, size).view(np.uint8), AROUND)
    count, groups = cv2.connectedComponents(near_change | near_objects)
    owners = cv2.resize(labels, size, interpolation=cv2.INTER_NEAREST)
    holds = np.zeros((count, int(owners.max()) + 1), bool)  # groups x labels: an occluder may part an object
    holds[groups[owners > 0], owners[owners > 0]] = True
    is_disturbed = np.zeros(count, bool)
    is_disturbed[groups[changed]] = True
    while True:
        is_touched = holds[is_disturbed].any(axis=0)
        more = holds[:, is_touched].any(axis=1) & ~is_disturbed
        if not more.any():
            return is_disturbed[groups], set(np.flatnonzero(is_touched).tolist())
        is_disturbed |= more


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
