"""Pair the two eyes' images by their stamps."""

from collections import deque
from typing import Generic, TypeVar

Item = TypeVar("Item")

WAITING = 8  # images of one eye kept while the other is late
SHARE_OF_PERIOD = 0.4


class Pairer(Generic[Item]):
    """Stamps are nanoseconds. Two images pair if they are within `tolerance` and well within one frame period."""

    def __init__(self, tolerance: int) -> None:
        self.tolerance = tolerance
        self._passed_over = 0
        self.nearest_miss: int | None = None
        self._period = float("inf")
        self._last: list[int | None] = [None, None]
        self._waiting: tuple[deque[tuple[int, Item]], ...] = (deque(maxlen=WAITING), deque(maxlen=WAITING))

    @property
    def unpaired(self) -> int:
        """Images that have had no partner, those that still wait among them."""
        return self._passed_over + sum(map(len, self._waiting))

    @property
    def why_unpaired(self) -> str:
        miss = (self.nearest_miss or 0) / 1e6
        return f"the stamps are {miss:.0f} ms apart, too far to pair: synchronise the cameras, or raise `max_skew`"

    def add(self, side: int, stamp: int, item: Item) -> tuple[Item, Item] | None:
        """Take an image of the left (0) or right (1) eye, and give the pair that it completes."""
        self._note_time(side, stamp)
        ours, theirs = self._waiting[side], self._waiting[1 - side]
        gaps = [abs(stamp - other) for other, _ in theirs]
        if not gaps or min(gaps) > min(self.tolerance, SHARE_OF_PERIOD * self._period):
            self.nearest_miss = min(gaps, default=self.nearest_miss)
            self._passed_over += len(ours) == WAITING
            ours.append((stamp, item))
            return None
        passed = [theirs.popleft() for _ in range(gaps.index(min(gaps)) + 1)]
        self._passed_over += len(passed) - 1 + len(ours)
        self.nearest_miss = None
        ours.clear()
        return (item, passed[-1][1]) if side == 0 else (passed[-1][1], item)

    def _note_time(self, side: int, stamp: int) -> None:
        last, self._last[side] = self._last[side], stamp
        if last is not None and stamp < last:  # a bag looped: what waits is from the future
            for queue in self._waiting:
                kept = [entry for entry in queue if queue is not self._waiting[side] and entry[0] < (stamp + last) / 2]
                queue.clear()
                queue.extend(kept)
        elif last is not None and stamp > last:
            # Rises slowly, so that one hiccup in the stamps does not narrow the tolerance for good.
            self._period = min(1.05 * self._period, stamp - last)
