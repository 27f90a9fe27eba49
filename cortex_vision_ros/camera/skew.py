"""Eyes that are exposed at different times. A head that turns between the two adds a false disparity."""

import cv2
import numpy as np

from cortex_vision_ros.base.faults import NO_FAULT, Fault, FaultCode
from cortex_vision_ros.base.images import Array, grey, shrunk, size_of

HARMLESS_SKEW_NS = 500_000  # as between the stamps of triggered cameras; the image must move 600 px/s to slip too far
MAX_SLIP_PX = 0.3  # that the image may move between the two exposures
MIN_CORRELATION_PEAK = 0.1  # of phase correlation; under it the view has changed too much to measure
THUMBNAIL_SIDE_PX = 160  # the longer side of the copies that are compared
MIN_SIDE_PX = 8  # a narrower copy cannot be correlated


class SkewCheck:
    """Withholds depth while the head turns. The stamps may lie, so no slip is undone."""

    def __init__(self) -> None:
        self._last: Array | None = None
        self._last_stamp_ns = 0

    def fault(self, left: Array, stamp_ns: int, skew_ns: int) -> Fault:
        """Why this pair can give no depth, or "". `left` is its rectified uint8 image."""
        if abs(skew_ns) <= HARMLESS_SKEW_NS:
            self._last = None
            return NO_FAULT
        small = cv2.GaussianBlur(grey(shrunk(left, THUMBNAIL_SIDE_PX)), (0, 0), 1).astype(np.float32)
        last = self._last
        elapsed_ns = stamp_ns - self._last_stamp_ns
        self._last = small
        self._last_stamp_ns = stamp_ns

        apart = f"the two images are {abs(skew_ns) / 1e6:.1f} ms apart"
        if last is None or last.shape != small.shape or elapsed_ns <= 0 or min(small.shape) < MIN_SIDE_PX:
            return Fault(
                FaultCode.UNSYNCHRONISED, f"{apart}: waiting for a second frame to see whether the camera is still"
            )
        window = cv2.createHanningWindow(size_of(small), cv2.CV_32F)
        shift, peak = cv2.phaseCorrelate(last.copy(), small.copy(), window)  # it overwrites what it is given
        moved_px = np.hypot(*shift) * left.shape[1] / small.shape[1]
        slip_px = moved_px * abs(skew_ns) / elapsed_ns
        if slip_px > MAX_SLIP_PX or peak < MIN_CORRELATION_PEAK:
            return Fault(
                FaultCode.UNSYNCHRONISED,
                f"{apart} while the head turns: no depth until it slows, or the cameras are synchronised",
            )
        return NO_FAULT
