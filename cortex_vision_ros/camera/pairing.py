"""Pair two topics' images in time: by their stamps, or by their arrival where the stamps say nothing."""

import math
import statistics
from collections import deque
from dataclasses import dataclass
from typing import Generic, TypeVar

Item = TypeVar("Item")

# How long one topic's images wait for the other's.
MAX_WAIT_NS = 3 * 10**9
MAX_WAITING_IMAGES = 128
MAX_WAITING_BYTES = 256 << 20

STEREO_SHARE_OF_PERIOD = 0.4  # under a half, so that an image never pairs with the next frame's
DEFAULT_PERIOD_NS = 10**9 // 30  # until the camera has shown its own
MAX_SKEW_NS = 50 * 10**6  # of depth, and of arrivals, however slow the camera
ARRIVAL_JITTER_NS = 5 * 10**6  # images of one moment may arrive this far apart, however fast the camera
OTHER_CLOCK_NS = 60 * 10**9  # no driver is this late


@dataclass
class Timed(Generic[Item]):
    item: Item
    stamp_ns: int
    arrival_ns: int
    is_stamped: bool = True  # false if the stamp is zero or stuck
    size_bytes: int = 0


@dataclass(frozen=True)
class Paired(Generic[Item]):
    first: Item
    second: Item
    stamp_ns: int
    skew_ns: int  # the second's stamp less the first's; 0 if they were paired by arrival


class _Queue(Generic[Item]):
    """One topic's waiting images, and its frame period."""

    def __init__(self) -> None:
        self.waiting: deque[Timed[Item]] = deque()
        self.dropped = 0
        self.recent: deque[Timed[None]] = deque(maxlen=2)
        self._intervals_ns: deque[int] = deque(maxlen=7)

    @property
    def period_ns(self) -> float:
        """A median, so that neither a pause nor one hiccup in the stamps changes it."""
        return statistics.median_low(self._intervals_ns) if self._intervals_ns else math.inf

    def update_period(self, image: Timed[Item]) -> None:
        if self.recent:
            last = self.recent[-1]
            if image.is_stamped and last.is_stamped:
                interval_ns = image.stamp_ns - last.stamp_ns
            else:
                interval_ns = image.arrival_ns - last.arrival_ns
            if interval_ns > 0:
                self._intervals_ns.append(interval_ns)
        self.recent.append(Timed(None, image.stamp_ns, image.arrival_ns, image.is_stamped))

    def append(self, image: Timed[Item]) -> None:
        self.waiting.append(image)
        capacity = min(MAX_WAITING_IMAGES, max(2, MAX_WAITING_BYTES // max(image.size_bytes, 1)))
        self.drop(len(self.waiting) - capacity)

    def expire(self, now_ns: int) -> None:
        while self.waiting and abs(now_ns - self.waiting[0].arrival_ns) > MAX_WAIT_NS:
            self.drop(1)

    def drop(self, count: int) -> None:
        for _ in range(count):
            self.waiting.popleft()
            self.dropped += 1


class Pairer(Generic[Item]):
    """A stereo pair's stamps must be within `max_skew_ns`, and well within one frame period.

    A camera's own depth is whole in itself, so it goes with the nearest image, up to half a period away.
    """

    def __init__(self, max_skew_ns: int, second_is_depth: bool = False) -> None:
        self._max_skew_ns = max_skew_ns
        self._second_is_depth = second_is_depth
        self._queues: tuple[_Queue[Item], _Queue[Item]] = (_Queue(), _Queue())
        self._stuck_stamp_ns: int | None = None
        self._smallest_gap_ns: int | None = None  # since the last pair

    @property
    def dropped(self) -> int:
        """Frames that will never be paired."""
        return max(queue.dropped for queue in self._queues)

    @property
    def unpaired(self) -> int:
        """Images that have had no partner, those that still wait among them."""
        return sum(queue.dropped + len(queue.waiting) for queue in self._queues)

    @property
    def why_unpaired(self) -> str:
        """Nothing, unless the images since the last pair have missed each other."""
        if self._smallest_gap_ns is None:
            return ""
        apart = f"{self._smallest_gap_ns / 1e6:.0f} ms apart, too far to pair"
        if not all(image.is_stamped for queue in self._queues for image in queue.recent):
            return f"the stamps are zero or stuck, and the images arrive {apart}: make the driver stamp its images"
        if self._smallest_gap_ns > 10**9:
            return f"the stamps are {apart}: one topic comes seconds late, or is stamped by another clock"
        return f"the stamps are {apart}: synchronise the cameras, or raise `max_skew`"

    def add(self, side: int, image: Timed[Item]) -> Paired[Item] | None:
        """Take an image of the first (0) or second (1) topic, and give the pair that it completes."""
        queue = self._queues[side]
        other_queue = self._queues[1 - side]
        self._note_stuck_stamp(image)
        self._drop_after_jump_back(queue, other_queue, image)
        queue.update_period(image)
        queue.expire(image.arrival_ns)
        other_queue.expire(image.arrival_ns)
        index = self._partner_among(other_queue.waiting, image)
        if index is None:
            queue.append(image)
            return None
        queue.drop(len(queue.waiting))
        other_queue.drop(index)
        partner = other_queue.waiting.popleft()
        self._smallest_gap_ns = None
        return self._paired(image, partner) if side == 0 else self._paired(partner, image)

    def _note_stuck_stamp(self, image: Timed[Item]) -> None:
        """The first image under a stamp that sticks looks sound. It must not pair with a later one."""
        if image.is_stamped:
            image.is_stamped = image.stamp_ns != self._stuck_stamp_ns
            return
        self._stuck_stamp_ns = image.stamp_ns
        for queue in self._queues:
            for other in queue.waiting:
                if other.stamp_ns == image.stamp_ns:
                    other.is_stamped = False

    def _drop_after_jump_back(self, queue: _Queue[Item], other_queue: _Queue[Item], image: Timed[Item]) -> None:
        """When a bag loops, what waits from its end is of no use."""
        if not queue.recent:
            return
        last = queue.recent[-1]
        if image.is_stamped and last.is_stamped and image.stamp_ns < last.stamp_ns:
            self._stuck_stamp_ns = None
            queue.drop(len(queue.waiting))
            midway_ns = (image.stamp_ns + last.stamp_ns) // 2
            while other_queue.waiting and other_queue.waiting[0].stamp_ns > midway_ns:
                other_queue.drop(1)

    def _partner_among(self, waiting: deque[Timed[Item]], image: Timed[Item]) -> int | None:
        if not waiting:
            return None
        gaps_ns = [self._gap_ns(image, other) for other in waiting]
        gap_ns = min(gaps_ns)
        index = gaps_ns.index(gap_ns)
        if gap_ns <= self._tolerance_ns(self._share_a_clock(image, waiting[index])):
            return index
        if self._smallest_gap_ns is None or gap_ns < self._smallest_gap_ns:
            self._smallest_gap_ns = gap_ns
        return None

    def _share_a_clock(self, one: Timed[Item], other: Timed[Item]) -> bool:
        if not (one.is_stamped and other.is_stamped):
            return False
        return abs(one.stamp_ns - other.stamp_ns) < OTHER_CLOCK_NS or not self._depth_has_its_own_clock()

    def _depth_has_its_own_clock(self) -> bool:
        """Never said of a stereo pair: eyes with two clocks are not synchronised, and would give false depth."""
        first, second = (queue.recent for queue in self._queues)
        if not self._second_is_depth or min(len(first), len(second)) < 2:
            return False
        return all(abs(one.stamp_ns - other.stamp_ns) >= OTHER_CLOCK_NS for one in first for other in second)

    def _gap_ns(self, one: Timed[Item], other: Timed[Item]) -> int:
        if self._share_a_clock(one, other):
            return abs(one.stamp_ns - other.stamp_ns)
        return abs(one.arrival_ns - other.arrival_ns)

    def _tolerance_ns(self, by_stamp: bool) -> float:
        period_ns = min(queue.period_ns for queue in self._queues)
        if by_stamp and not self._second_is_depth:
            return min(self._max_skew_ns, STEREO_SHARE_OF_PERIOD * period_ns)
        if math.isinf(period_ns):
            period_ns = max(DEFAULT_PERIOD_NS, 2 * self._max_skew_ns)
        share = 0.5 if self._second_is_depth else STEREO_SHARE_OF_PERIOD
        tolerance_ns = min(share * period_ns, max(MAX_SKEW_NS, self._max_skew_ns))
        return tolerance_ns if by_stamp else max(tolerance_ns, ARRIVAL_JITTER_NS)

    def _paired(self, first: Timed[Item], second: Timed[Item]) -> Paired[Item]:
        if self._share_a_clock(first, second):
            return Paired(first.item, second.item, first.stamp_ns, second.stamp_ns - first.stamp_ns)
        stamps_ns = [image.stamp_ns for image in (first, second) if image.is_stamped]
        return Paired(first.item, second.item, stamps_ns[0] if stamps_ns else first.arrival_ns, 0)
