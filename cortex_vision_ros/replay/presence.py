"""In which frames a condition was true, in bounded memory."""

from collections import Counter

MAX_BINS = 1024  # about one for each pixel of the report's timeline


def bin_width(frames: int) -> int:
    """The frames that one step of a timeline of this length stands for. It is a power of two."""
    width = 1
    while frames > width * MAX_BINS:
        width *= 2
    return width


class Presence:
    """Exact up to MAX_BINS frames. Beyond that it counts the frames in each bin."""

    def __init__(self) -> None:
        self.count = 0
        self._width = 1
        self._bins = Counter[int]()

    def add(self, index: int) -> None:
        if index >= self._width * MAX_BINS:
            self._widen(bin_width(index + 1))
        self._bins[index // self._width] += 1
        self.count += 1

    def spans(self, frames: int) -> list[tuple[int, int, float]]:
        """On a timeline of so many frames: the first index, the one past the last, and the share in which it held."""
        self._widen(bin_width(frames))
        spans: list[tuple[int, int, float]] = []
        for number, count in sorted(self._bins.items()):
            start = number * self._width
            stop = min(start + self._width, frames)
            share = count / (stop - start)
            if spans:
                last_start, last_stop, last_share = spans[-1]
                if last_stop == start and last_share == share:
                    spans[-1] = last_start, stop, share
                    continue
            spans.append((start, stop, share))
        return spans

    def _widen(self, width: int) -> None:
        wider = Counter[int]()
        for number, count in self._bins.items():
            wider[number * self._width // width] += count
        self._bins = wider
        self._width = width
