"""What every stage is. `graph.py` lists them, and says what each reads and writes."""

import math
from dataclasses import dataclass, field
from typing import Generic, TypeVar

Inputs = TypeVar("Inputs")
Output = TypeVar("Output")

EARLY = 0.1  # of a period, so that stamp jitter skips no frame


@dataclass(frozen=True)
class Status:
    """What a stage says of itself on /diagnostics."""

    fault: str = ""  # why it gives nothing, or less than it should
    warning: str = ""
    note: str = ""  # no trouble, but worth knowing
    facts: dict[str, str] = field(default_factory=dict)
    stands: bool = False  # it is not about the last frame, so it holds when frames stop


class Stage(Generic[Inputs, Output]):
    """A stage owns all its policy: rates, staleness, and what to do when blind.

    Each also has a `configure`, with arguments of its own. That is called before the first step and whenever a
    parameter or the gallery changes. It takes all the new values, or raises an InputError and keeps the old.
    """

    def step(self, inputs: Inputs) -> Output:
        """Work on one frame. Frames may have been skipped since the last, but time never goes back."""
        raise NotImplementedError

    def replaced_by(self, fresh: "Stage[Inputs, Output]") -> "Stage[Inputs, Output]":
        """The stage that goes on with no memory of earlier frames: a new one, unless that is slow to load."""
        return fresh

    def resume(self, last: Output) -> None:
        """Take up, before the first step, from the last output of the run before a restart."""

    def erase(self) -> None:
        """Empty whatever it keeps on disk, which a stage that replaces it would otherwise take up."""

    def status(self) -> Status:
        return Status()


class Pace:
    """When a costly result is to be worked out afresh, by the frames' own clock."""

    def __init__(self) -> None:
        self._last_s: float | None = None
        self._has_skipped = False  # a frame since then

    def is_due(self, now_s: float, max_rate_hz: float) -> bool:
        """A rate of 0 is no limit. Stages of one rate fall due on the same frames, and leave the others light."""
        if self._last_s is None or max_rate_hz == 0:
            return True
        periods = now_s * max_rate_hz
        last_periods = self._last_s * max_rate_hz
        if math.floor(periods + EARLY) != math.floor(last_periods + EARLY):
            return True
        if periods - last_periods >= 1 - EARLY and not self._has_skipped:  # frames come no faster than the limit
            return True
        self._has_skipped = True
        return False

    def done(self, now_s: float) -> None:
        self._last_s = now_s
        self._has_skipped = False
