"""Whether a lens is covered, or both topics carry one image, from a sparse sample of each raw image."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from cortex_vision_ros.base.faults import NO_FAULT, Fault, FaultCode
from cortex_vision_ros.base.images import Array, grey

# Samples along the longer side, at most.
THUMBNAIL_SAMPLES = 80  # taken of every frame
DETAIL_SAMPLES = 160  # taken when the lenses are checked

# Detail is the mean step in grey levels between neighbouring samples of a tile.
TILES = (8, 6)  # across and down
BLANK_DETAIL = 3.5  # no more than a sensor's noise
MIN_DETAIL_RATIO = 4  # of one eye's tile to the other's, for the other to count as covered
COVERED_SHARE = 0.4  # of the tiles, blank in one eye alone, at which its lens is taken to be covered


@dataclass(frozen=True, eq=False)
class Thumbnails:
    """Samples of both raw images, as uint8 grey. They are copies, since a driver may reuse its buffers."""

    eyes: tuple[Array, Array]

    @classmethod
    def of(cls, left: Array, right: Array) -> "Thumbnails":
        return cls((_sampled(left, THUMBNAIL_SAMPLES), _sampled(right, THUMBNAIL_SAMPLES)))

    def changes_since(self, earlier: "Thumbnails") -> tuple[float, float]:
        """Each eye's mean change, in grey levels."""
        return _difference(self.eyes[0], earlier.eyes[0]), _difference(self.eyes[1], earlier.eyes[1])

    def rig_may_have_changed(self, last: "Thumbnails") -> bool:
        """Whether the eyes seem to have changed places since the last frame, or one to have been knocked."""
        lesser, greater = sorted(self.changes_since(last))
        if greater > 2 * lesser + 1:
            return True
        crossed = _difference(self.eyes[0], last.eyes[1]) + _difference(self.eyes[1], last.eyes[0])
        return crossed < 0.9 * (lesser + greater)


def _sampled(image: Array, samples: int) -> Array:
    step = math.ceil(max(image.shape[:2]) / samples)
    size = (math.ceil(image.shape[1] / step), math.ceil(image.shape[0] / step))
    return grey(cv2.resize(image, size, interpolation=cv2.INTER_NEAREST))


def _difference(one: Array, other: Array) -> float:
    return float(cv2.norm(one, other, cv2.NORM_L1)) / one.size


def why_not_two_views(left: Array, right: Array) -> Fault:
    """Whether two raw uint8 images are one picture, or one of them is covered. The cause, or ""."""
    left_detail = _detail(left)
    if left_detail.max() > BLANK_DETAIL and np.array_equal(left, right):
        return Fault(
            FaultCode.ONE_VIEW,
            "the left and right images are the same picture: check the parameters `left` and `right`",
        )
    return _why_covered(left_detail, _detail(right))


def _why_covered(left: Array, right: Array) -> Fault:
    """Both eyes covered is not found here: it looks like a blank wall, and shows as a lack of depth."""
    only_left_blank = (left < BLANK_DETAIL) & (right > np.maximum(MIN_DETAIL_RATIO * left, BLANK_DETAIL))
    only_right_blank = (right < BLANK_DETAIL) & (left > np.maximum(MIN_DETAIL_RATIO * right, BLANK_DETAIL))
    # A plain thing nearby blanks different tiles in each eye, and those cancel.
    excess = (np.count_nonzero(only_left_blank) - np.count_nonzero(only_right_blank)) / left.size
    if abs(excess) < COVERED_SHARE:
        return NO_FAULT
    side = "left" if excess > 0 else "right"
    return Fault(
        FaultCode.COVERED,
        f"the {side} image is largely blank where the other is not: its lens is covered, or something is too near it",
    )


def _detail(image: Array) -> Array:
    samples = _sampled(image, DETAIL_SAMPLES)
    if min(samples.shape) < 2:
        return np.zeros(TILES[::-1], np.float32)
    steps = cv2.absdiff(samples[1:, 1:], samples[:-1, :-1])
    sums = cv2.integral(steps)
    rows = np.arange(TILES[1] + 1) * steps.shape[0] // TILES[1]
    columns = np.arange(TILES[0] + 1) * steps.shape[1] // TILES[0]
    by_tile = np.diff(np.diff(sums[rows][:, columns], axis=0), axis=1)
    return np.asarray(by_tile * (by_tile.size / steps.size))
