"""What one image topic's history says of its next image: new or repeated, stamped or not, of one camera or two."""

import itertools
from collections import deque
from collections.abc import Hashable
from dataclasses import dataclass
from enum import Enum, auto

import numpy as np

from cortex_vision_ros.base.images import Array

MEMORY_NS = 2_500_000_000  # how long after its last sign a second camera is taken to be there
ADVANCES_TO_TRUST = 3  # a stamp that stuck must move on this often in a row, or a coarse clock would come and go


class Recurrence:
    """Whether something has lately happened twice. Once is a glitch or a restart."""

    def __init__(self) -> None:
        self._times_ns: deque[int] = deque(maxlen=2)

    def note(self, now_ns: int) -> None:
        self._times_ns.append(now_ns)

    def holds(self, now_ns: int) -> bool:
        if len(self._times_ns) < 2:
            return False
        before_ns, last_ns = self._times_ns
        return abs(last_ns - before_ns) < MEMORY_NS and abs(now_ns - last_ns) < MEMORY_NS


class Alternation:
    """Whether a value that should be steady keeps going back to what it was."""

    MOST_VALUES = 8

    def __init__(self) -> None:
        self._last_seen_ns: dict[Hashable, int] = {}  # the latest value is last
        self._returns = Recurrence()

    def note(self, value: Hashable, now_ns: int) -> None:
        is_change = value != next(reversed(self._last_seen_ns), None)
        seen_ns = self._last_seen_ns.pop(value, None)
        if is_change and seen_ns is not None and abs(now_ns - seen_ns) < MEMORY_NS:
            self._returns.note(now_ns)
        self._last_seen_ns[value] = now_ns
        if len(self._last_seen_ns) > self.MOST_VALUES:
            del self._last_seen_ns[next(iter(self._last_seen_ns))]

    def holds(self, now_ns: int) -> bool:
        return self._returns.holds(now_ns)

    def last_two(self) -> list[str]:
        return sorted(str(value) for value in list(self._last_seen_ns)[-2:])


@dataclass(frozen=True)
class Arrival:
    """An image as it came, not yet decoded."""

    stamp_ns: int
    arrival_ns: int
    frame_id: str
    size: str  # such as 640x480; empty where only decoding would tell
    data: Array  # uint8, flat


class AlternatingViews:
    """Whether two steady views take turns at uneven intervals: two like cameras, on one clock.

    One camera's images come evenly, even if its projector or its exposure alternates.
    """

    SAMPLES = 1000
    WHOLE_PIXELS = 12  # bytes: a multiple of any pixel's, so that all samples are of one channel
    CHANGE = 24  # grey levels
    LEAST_CHANGED_SHARE = 0.02
    STEADINESS = 5  # how much more the two views differ from each other than from themselves
    EVEN = 0.8  # the shorter interval over the longer

    def __init__(self) -> None:
        self._times_ns: deque[int] = deque(maxlen=4)
        self._samples: deque[Array] = deque(maxlen=4)
        self._seen_ns: int | None = None

    def note(self, image: Arrival) -> None:
        if not image.size:
            return  # a compressed image's bytes say nothing of its view
        step = self.WHOLE_PIXELS * (len(image.data) // (self.WHOLE_PIXELS * self.SAMPLES) | 1)
        self._samples.append(image.data[::step].astype(np.int16))
        self._times_ns.append(image.stamp_ns or image.arrival_ns)
        if len(self._samples) == 4 and self._come_unevenly() and self._take_turns():
            self._seen_ns = image.arrival_ns

    def holds(self, now_ns: int) -> bool:
        return self._seen_ns is not None and abs(now_ns - self._seen_ns) < MEMORY_NS

    def _come_unevenly(self) -> bool:
        first, second, third = (later - earlier for earlier, later in itertools.pairwise(self._times_ns))
        if min(first, second, third) < 0:
            return False  # a loop, or two clocks, which have their own test
        return max(first, third) < self.EVEN * second or second < self.EVEN * min(first, third)

    def _take_turns(self) -> bool:
        one, other, one_again, other_again = self._samples
        if not 0 < len(one) == len(other) == len(one_again) == len(other_again):
            return False
        between = self._changed_share(one_again, other_again)
        within = max(self._changed_share(one, one_again), self._changed_share(other, other_again))
        return between > max(self.LEAST_CHANGED_SHARE, self.STEADINESS * within)

    def _changed_share(self, before: Array, after: Array) -> float:
        return np.count_nonzero(np.abs(after - before) > self.CHANGE) / len(before)


class Verdict(Enum):
    STAMPED = auto()
    UNSTAMPED = auto()  # a new image under a zero or stuck stamp
    REPEATED = auto()  # the last image again, and its stamp
    STRANGER = auto()  # in another frame than the last: the next image shows whether the camera has changed


class Stream:
    """The images of one topic."""

    def __init__(self) -> None:
        self.frame_id: str | None = None
        self.is_frozen = False
        self._last: Arrival | None = None
        self._last_stamp_ns = 0  # the last that was not zero
        self._advances = ADVANCES_TO_TRUST
        self._landing_ns: int | None = None  # the stamp that time last jumped back to
        self._jumps_back = Recurrence()
        self._frame_ids = Alternation()
        self._sizes = Alternation()
        self._views = AlternatingViews()

    def judge(self, image: Arrival) -> Verdict:
        last = self._last
        self._last = image
        self.frame_id = image.frame_id
        self._frame_ids.note(image.frame_id, image.arrival_ns)
        self._sizes.note(image.size, image.arrival_ns)
        same_stamp = last is not None and image.stamp_ns == last.stamp_ns
        self.is_frozen = last is not None and same_stamp and np.array_equal(image.data, last.data)
        if self.is_frozen:
            return Verdict.REPEATED
        self._views.note(image)
        if image.stamp_ns != 0:
            self._follow_clock(image)
        if last is not None and image.frame_id != last.frame_id:
            return Verdict.STRANGER
        if image.stamp_ns == 0 or self._advances < ADVANCES_TO_TRUST:
            return Verdict.UNSTAMPED
        return Verdict.STAMPED

    def sign_of_two_cameras(self, now_ns: int) -> str:
        """What alternates, or nothing."""
        if self._frame_ids.holds(now_ns):
            return f"the frame_id alternates between {' and '.join(self._frame_ids.last_two())}"
        if self._sizes.holds(now_ns):
            return f"the size alternates between {' and '.join(self._sizes.last_two())}"
        if self._jumps_back.holds(now_ns):
            return "the stamps alternate between two clocks"
        if self._views.holds(now_ns):
            return "the images alternate between two views"
        return ""

    def _follow_clock(self, image: Arrival) -> None:
        if image.stamp_ns == self._last_stamp_ns:
            self._advances = 0
        else:
            self._advances += 1
        if image.stamp_ns < self._last_stamp_ns:
            # A bag that loops lands on the same stamp each time. A second clock has moved on.
            if self._landing_ns is None or image.stamp_ns <= self._landing_ns:
                self._jumps_back = Recurrence()
            self._jumps_back.note(image.arrival_ns)
            self._landing_ns = image.stamp_ns
        self._last_stamp_ns = image.stamp_ns
