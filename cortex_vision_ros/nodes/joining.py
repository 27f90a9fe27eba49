"""A node's inputs, joined by stamp.

Stages drop frames on their own, yet their frames always meet: each node keeps the earlier stages' products until
the slowest one of the same stamp arrives.
"""

from collections import OrderedDict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

from cortex_vision_ros.graph import Freshness, Read

Item = TypeVar("Item")

MAX_CACHED_FRAMES = 60  # of one input: two seconds of a 30 Hz camera
MAX_CACHED_BYTES = 200 << 20  # of one input
# An optional input is awaited for twice as long as it last took, within these limits.
MIN_TIMEOUT_S = 1.5
MAX_TIMEOUT_S = 10.0


class StampCache(Generic[Item]):
    """The last items of one topic or product, by stamp, oldest first."""

    def __init__(self) -> None:
        self.items: OrderedDict[int, Item] = OrderedDict()

    def put(self, stamp: int, item: Item, size: int = 1) -> None:
        """`size` is its bytes."""
        if self.items and stamp < next(reversed(self.items)):  # time jumped back
            self.items.clear()
        self.items[stamp] = item
        fitting = MAX_CACHED_BYTES // max(size, 1)
        capacity = min(max(fitting, 2), MAX_CACHED_FRAMES)
        while len(self.items) > capacity:
            self.items.popitem(last=False)

    def forget_before(self, stamp: int) -> None:
        while self.items and next(iter(self.items)) < stamp:
            self.items.popitem(last=False)


@dataclass(frozen=True)
class Delivery:
    """One product of one frame."""

    stamp: int  # nanoseconds
    number: int  # counts its writer's frames
    load: Callable[[], object]  # decodes it: a frame that is skipped costs nothing
    size: int  # bytes


class Joiner:
    """The first read is the frame. Times are seconds on any steady clock."""

    def __init__(self, reads: Sequence[Read], now: float) -> None:
        self.reads = list(reads)
        self._caches: dict[Read, StampCache[Delivery]] = {read: StampCache() for read in reads}
        self._frames = self._caches[self.reads[0]]
        self._arrivals: StampCache[float] = StampCache()
        self._last_arrival = now
        self._awaited_since: dict[Read, float] = {}
        self._lags = dict.fromkeys(reads, 0.0)
        self._last_number: int | None = None
        self.skipped = 0  # frames between the last two that were taken

    def change_to(self, reads: Sequence[Read], now: float) -> None:
        """With the same first read. What has come of those that stay is kept."""
        for read in set(reads) - set(self.reads):
            self._caches[read] = StampCache()
            self._lags[read] = 0.0
            self._awaited_since[read] = now
        for read in set(self.reads) - set(reads):
            self._caches[read].items.clear()
        self.reads = list(reads)

    def add(self, read: Read, delivery: Delivery, now: float) -> None:
        self._caches[read].put(delivery.stamp, delivery, delivery.size)
        if read == self.reads[0]:
            self._arrivals.put(delivery.stamp, now)
            self._last_arrival = now
            for other in self.reads[1:]:
                if delivery.stamp not in self._caches[other].items:
                    self._awaited_since.setdefault(other, now)
        else:
            self._awaited_since.pop(read, None)
            self._lags[read] = now - self._arrivals.items.get(delivery.stamp, now)

    def newest_whole(self, now: float) -> Delivery | None:
        """The newest frame that has all its inputs."""
        awaited = [read for read in self.reads[1:] if self._is_awaited(read, now)]
        for stamp, frame in reversed(self._frames.items.items()):
            if all(self._has_reached(read, stamp) for read in awaited):
                return frame
        return None

    def take(self, now: float) -> dict[str, object] | None:
        """That frame's inputs. It and the older ones are forgotten."""
        frame = self.newest_whole(now)
        if frame is None:
            return None
        self._count_skipped(frame.number)
        chosen = {read.product: self._choose(read, frame.stamp) for read in self.reads}
        return {product: delivery.load() if delivery else None for product, delivery in chosen.items()}

    def missing(self, now: float) -> list[str]:
        """The products that are late, or that never came."""
        if now - self._last_arrival > 2 * MIN_TIMEOUT_S:
            return [self.reads[0].product]
        return [
            read.product
            for read in self.reads[1:]
            if read.freshness is not Freshness.EARLIER and self._is_overdue(read, now)
        ]

    def _is_overdue(self, read: Read, now: float) -> bool:
        timeout_s = min(max(MIN_TIMEOUT_S, 2 * self._lags[read]), MAX_TIMEOUT_S)
        return now - self._awaited_since.get(read, now) > timeout_s

    def _is_awaited(self, read: Read, now: float) -> bool:
        if read.freshness is Freshness.EARLIER:
            return False
        return not (read.optional and self._is_overdue(read, now))

    def _has_reached(self, read: Read, stamp: int) -> bool:
        stamps = self._caches[read].items
        if read.freshness is Freshness.THIS_FRAME:
            return stamp in stamps
        # One that is ahead of every frame may be from before a jump back in time, and so tells nothing.
        newest_frame = next(reversed(self._frames.items))
        return any(stamp <= own <= newest_frame for own in stamps)

    def _choose(self, read: Read, stamp: int) -> Delivery | None:
        cache = self._caches[read]
        chosen = next((item for item in reversed(cache.items.values()) if read.accepts(item.stamp, stamp)), None)
        if read.freshness is Freshness.THIS_FRAME:
            cache.forget_before(stamp + 1)
        elif chosen:
            cache.forget_before(chosen.stamp)  # it may serve the next frame too
        return chosen

    def _count_skipped(self, number: int) -> None:
        if self._last_number is not None:
            self.skipped = max(number - self._last_number - 1, 0)
        self._last_number = number
