"""The time that each stage usually takes."""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping

BIN_RATIO = 1.01  # the ratio between two bins, so the medians are within half a percent
MIN_MS = 0.001  # the first bin, since 0 has no logarithm


class StageTimes:
    """Histograms, so that hours take no more memory than seconds."""

    def __init__(self) -> None:
        self._histograms: defaultdict[str, Counter[int]] = defaultdict(Counter)
        self._has_run: set[str] = set()

    def add(self, milliseconds: Mapping[str, float]) -> None:
        for stage, taken in milliseconds.items():
            if stage in self._has_run:  # its first run compiles and loads
                self._histograms[stage][round(math.log(max(taken, MIN_MS), BIN_RATIO))] += 1
            self._has_run.add(stage)

    def medians(self) -> dict[str, float]:
        """Milliseconds, slowest first. Of two middle values it is the less, as the other may have compiled too."""
        medians = {stage: BIN_RATIO ** _lower_median(histogram) for stage, histogram in self._histograms.items()}
        return dict(sorted(medians.items(), key=lambda item: -item[1]))


def _lower_median(histogram: Counter[int]) -> int:
    remaining = histogram.total() / 2
    for value in sorted(histogram):
        remaining -= histogram[value]
        if remaining <= 0:
            break
    return value
