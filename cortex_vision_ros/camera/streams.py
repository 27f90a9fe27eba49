"""What one image topic's history says of its next image: new or repeated, stamped or not, of one camera or two."""

from collections import deque
from collections.abc import Hashable
from dataclasses import dataclass
from enum import Enum, auto

import numpy as np

from cortex_vision_ros.base.images import Array

ALTERNATION_WINDOW_NS = 2_500_000_000  # long enough to hold two images from each of two 1 Hz cameras
MIN_STAMP_ADVANCES = 3  # images in a row with new stamps, before a stuck clock is trusted: a coarse one ticks rarely


class Alternation:
    """Whether a value that one camera keeps constant, such as its frame_id, keeps returning to an earlier one.

    A count of publishers cannot tell this: a bag has none, and DDS lists a killed driver beside its successor.
    """

    def __init__(self) -> None:
        self._runs: deque[tuple[Hashable, int]] = deque(maxlen=16)  # each run of one value, and when it last came

    def add(self, value: Hashable, now_ns: int) -> None:
        if self._runs and self._runs[-1][0] == value:
            self._runs.pop()
        self._runs.append((value, now_ns))

    def values(self, now_ns: int) -> set[Hashable]:
        """The values that alternate. Empty unless there were two returns of late: one is a glitch or a restart."""
        recent = [value for value, time_ns in self._runs if abs(now_ns - time_ns) < ALTERNATION_WINDOW_NS]
        returns = len(recent) - len(set(recent))
        return set(recent) if returns >= 2 else set()


@dataclass(frozen=True)
class RawImage:
    """An image as it came, not yet decoded."""

    stamp_ns: int
    arrival_ns: int
    frame_id: str
    size: str  # such as 640x480; empty where only decoding would tell
    data: Array  # uint8, flat


class ImageKind(Enum):
    STAMPED = auto()
    UNSTAMPED = auto()  # a new image under a zero or stuck stamp
    REPEATED = auto()  # the last image again, and its stamp
    NEW_FRAME_ID = auto()  # the next image shows whether the camera has changed, or there are two


class Stream:
    """The images of one topic."""

    def __init__(self) -> None:
        self.frame_id: str | None = None
        self.is_frozen = False
        self.cameras = Alternation()  # each known by its frame_id and size
        self._last: RawImage | None = None
        self._last_stamp_ns = 0  # the last that was not zero
        self._stamp_advances = MIN_STAMP_ADVANCES

    def classify(self, image: RawImage) -> ImageKind:
        """Take the topic's next image."""
        last = self._last
        self._last = image
        self.frame_id = image.frame_id
        self.cameras.add(f"{image.frame_id} {image.size}".strip(), image.arrival_ns)
        self.is_frozen = last is not None and image.stamp_ns == last.stamp_ns and np.array_equal(image.data, last.data)
        if self.is_frozen:
            return ImageKind.REPEATED
        if image.stamp_ns != 0:
            self._stamp_advances = 0 if image.stamp_ns == self._last_stamp_ns else self._stamp_advances + 1
            self._last_stamp_ns = image.stamp_ns
        if last is not None and image.frame_id != last.frame_id:
            return ImageKind.NEW_FRAME_ID
        if image.stamp_ns == 0 or self._stamp_advances < MIN_STAMP_ADVANCES:
            return ImageKind.UNSTAMPED
        return ImageKind.STAMPED
