"""The time that each stage takes: usually, on average and at worst."""

import math
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field

from cortex_vision_ros.replay.report.fields import Fields
from cortex_vision_ros.replay.report.snapshot import Snapshot

BIN_RATIO = 1.01  # the ratio between two bins, so the medians are within half a percent
MIN_MS = 0.001  # the first bin, since 0 has no logarithm


@dataclass
class _Stage:
    """A histogram, so that hours take no more memory than seconds."""

    worst_frame: Snapshot
    worst_ms: float = 0.0
    total_ms: float = 0.0
    histogram: Counter[int] = field(default_factory=Counter)

    @property
    def median_ms(self) -> float:
        """Of two middle values it is the less, as the other may have compiled too."""
        return BIN_RATIO ** _lower_median(self.histogram)


class StageTimes:
    def __init__(self) -> None:
        self._stages: dict[str, _Stage] = {}
        self._has_run: set[str] = set()

    def add(self, milliseconds: Mapping[str, float], frame: Snapshot) -> None:
        for name, taken in milliseconds.items():
            if name not in self._has_run:  # its first run compiles and loads
                self._has_run.add(name)
                continue
            stage = self._stages.setdefault(name, _Stage(frame))
            stage.histogram[round(math.log(max(taken, MIN_MS), BIN_RATIO))] += 1
            stage.total_ms += taken
            if taken > stage.worst_ms:
                stage.worst_ms = taken
                stage.worst_frame = frame

    def worst_frames(self) -> set[Snapshot]:
        return {stage.worst_frame for stage in self._stages.values()}

    def fields(self) -> list[Fields]:
        """Milliseconds. The stage that is usually slowest comes first."""
        return [
            {
                "name": name,
                "median": stage.median_ms,
                "mean": stage.total_ms / stage.histogram.total(),
                "worst": stage.worst_ms,
                "worst_at": stage.worst_frame.place.index,
            }
            for name, stage in sorted(self._stages.items(), key=lambda item: -item[1].median_ms)
        ]


def _lower_median(histogram: Counter[int]) -> int:
    remaining = histogram.total() / 2
    for value in sorted(histogram):
        remaining -= histogram[value]
        if remaining <= 0:
            break
    return value
