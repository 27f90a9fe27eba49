"""The camera's recent path, from which a stage that skips frames takes the movement since its own last one."""

from dataclasses import dataclass, field, replace
from functools import reduce

import cv2
import numpy as np

from cortex_vision_ros.base.faults import NO_FAULT, Fault
from cortex_vision_ros.base.images import Array, size_of
from cortex_vision_ros.motion.flow import thumbnail_of

MAX_STEPS = 64  # frames of the path that are kept: two seconds at 30 Hz
NOWHERE = (-1e6, -1e6)  # pixels, for a point that is now behind the camera


@dataclass(frozen=True, eq=False)
class Movement:
    """Between two frames."""

    before: Array  # their thumbnails
    after: Array
    scale: float  # image pixels to one of a thumbnail's
    homography: Array | None  # 3x3, from the earlier image's pixels to this one's; None if the view was lost
    to_last: Array | None  # 4x4, from this camera frame to the earlier one; None if it is not known

    def warp_point(self, x: float, y: float) -> tuple[float, float]:
        """Where a still point of the earlier image is now, in pixels."""
        if self.homography is None:
            return float(x), float(y)
        u, v, w = self.homography @ (x, y, 1)
        if w <= 1e-3:  # behind the camera
            return NOWHERE
        return float(u / w), float(v / w)

    def warp_map(self, plane: Array, interpolation: int = cv2.INTER_LINEAR, beyond: float | None = None) -> Array:
        """A map of the earlier image, at any size, moved onto this one. What is new is `beyond`, or its rim."""
        if self.homography is None:
            return plane
        zoom = plane.shape[1] / self.after.shape[1] / self.scale
        move = self.homography * np.outer([zoom, zoom, 1], [1 / zoom, 1 / zoom, 1])
        border = cv2.BORDER_REPLICATE if beyond is None else cv2.BORDER_CONSTANT
        return cv2.warpPerspective(plane, move, size_of(plane), None, interpolation, border, beyond or 0)


@dataclass(frozen=True, eq=False)
class Motion:
    """N steps between N + 1 frames, of which the last is this one. A step that is not known is NaN."""

    thumbnail: Array  # of this frame
    scale: float  # image pixels to one of the thumbnail's
    stamps: Array  # N + 1 nanoseconds, rising
    homographies: Array = field(default_factory=lambda: np.empty((0, 3, 3)))  # each from a frame's pixels to the next's
    rigid_steps: Array = field(default_factory=lambda: np.empty((0, 4, 4)))  # each from a camera frame to the last
    pose: Array | None = None  # 4x4 of this camera frame in the fixed frame, where the robot gives it
    fixed_frame: str = ""
    fault: Fault = NO_FAULT  # why the pose and the images cannot both be right
    jumped_at: int | None = None  # the stamp at which the pose last jumped, as the robot relocalised
    has_dots: bool = False  # a projector's, which travel with the camera

    @classmethod
    def starting_at(cls, stamp: int, image: Array) -> "Motion":
        """A path with no steps yet."""
        thumbnail = thumbnail_of(image)
        return cls(thumbnail, image.shape[1] / thumbnail.shape[1], np.array([stamp], np.int64))

    @property
    def stamp(self) -> int:
        return int(self.stamps[-1])

    def followed_by(self, frame: "Motion", homography: Array | None, rigid_step: Array | None) -> "Motion":
        """This path with one more step, to a frame that has none."""
        stamps = np.append(self.stamps, frame.stamps)[-MAX_STEPS - 1 :]
        homographies = _appended(self.homographies, homography)
        rigid_steps = _appended(self.rigid_steps, rigid_step)
        return replace(frame, stamps=stamps, homographies=homographies, rigid_steps=rigid_steps)

    def since(self, earlier: "Motion | None") -> Movement:
        """The movement from the frame at which the caller was given `earlier`."""
        if earlier is None or earlier.thumbnail.shape != self.thumbnail.shape:
            return Movement(self.thumbnail, self.thumbnail, self.scale, None, None)
        homography = self.homography_between(earlier.stamp, self.stamp)
        return Movement(earlier.thumbnail, self.thumbnail, self.scale, homography, self.rigid_step_since(earlier.stamp))

    def since_stamp(self, stamp: int) -> Movement:
        """The same in the image alone, from any moment in nanoseconds."""
        return Movement(self.thumbnail, self.thumbnail, self.scale, self.homography_between(stamp, self.stamp), None)

    def homography_between(self, start: int, end: int) -> Array | None:
        """3x3, between two moments in nanoseconds. None if the view was lost meanwhile, or they are too long ago."""
        if not self.stamps[0] <= start <= end <= self.stamps[-1]:
            return None
        # A moment may lie inside a step, whose share is then taken.
        shares = np.diff(np.clip(self.stamps, start, end)) / np.diff(self.stamps)
        whole = np.eye(3)
        for index in np.flatnonzero(shares):
            whole = whole + shares[index] * (self.homographies[index] @ whole - whole)
        return whole if np.isfinite(whole).all() else None

    def rigid_step_since(self, stamp: int) -> Array | None:
        """The 4x4 from this camera frame to that of an earlier frame's stamp, if all the steps between are known."""
        first = np.flatnonzero(self.stamps == stamp)
        if not len(first):
            return None
        whole = reduce(np.matmul, self.rigid_steps[first[0] :], np.eye(4))
        return whole if np.isfinite(whole).all() else None


def _appended(steps: Array, step: Array | None) -> Array:
    if step is None:
        step = np.full(steps.shape[1:], np.nan)
    return np.concatenate([steps, step[None]])[-MAX_STEPS:]
