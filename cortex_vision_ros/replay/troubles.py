"""What was wrong with a replay's frames, grouped by cause."""

from dataclasses import dataclass
from enum import Enum

from cortex_vision_ros.base.faults import Fault, FaultCode
from cortex_vision_ros.percept import Percept
from cortex_vision_ros.replay.presence import Presence
from cortex_vision_ros.replay.recording import Place

MAX_EPISODES = 50  # that are listed for a cause; all are counted


class Severity(Enum):
    DROPPED = "dropped"
    BLIND = "blind"
    WARNING = "warning"


@dataclass
class Episode:
    """Frames in a row."""

    first: Place
    last: Place


class Cause:
    """The frames with one code of fault. `text` is the first one's sentence."""

    def __init__(self, number: int, severity: Severity, fault: Fault) -> None:
        self.number = number
        self.code = fault.code
        self.text = str(fault)
        self.severity = severity
        self.frames = Presence()
        self.episodes: list[Episode] = []
        self.episode_count = 0
        self._latest: Episode | None = None

    def add(self, place: Place) -> None:
        if self._latest and self._latest.last.index == place.index:
            return
        self.frames.add(place.index)
        if self._latest and self._latest.last.index == place.index - 1:
            self._latest.last = place
            return
        self._latest = Episode(place, place)
        self.episode_count += 1
        if len(self.episodes) < MAX_EPISODES:
            self.episodes.append(self._latest)


class Troubles:
    def __init__(self) -> None:
        self._causes: dict[tuple[Severity, FaultCode], Cause] = {}

    @property
    def causes(self) -> list[Cause]:
        """The commonest first."""
        return sorted(self._causes.values(), key=lambda cause: -cause.frames.count)

    def count(self, severity: Severity) -> int:
        return sum(cause.frames.count for cause in self._causes.values() if cause.severity is severity)

    def note(self, place: Place, percept: Percept) -> dict[Cause, str]:
        """This frame's causes, each with its own message."""
        messages = [
            (Severity.BLIND, percept.blind),
            *((Severity.WARNING, warning) for warning in percept.warnings),
        ]
        return {self._add(place, severity, message): message for severity, message in messages if message}

    def note_dropped(self, place: Place, message: str) -> None:
        self._add(place, Severity.DROPPED, Fault(FaultCode.UNREADABLE, message))

    def lines(self) -> list[str]:
        lines = []
        for cause in self.causes:
            noun = "frame" if cause.frames.count == 1 else "frames"
            lines.append(f"{cause.frames.count} {noun}: {cause.text}")
        return lines

    def _add(self, place: Place, severity: Severity, fault: Fault) -> Cause:
        key = severity, fault.code
        if key not in self._causes:
            self._causes[key] = Cause(len(self._causes), severity, fault)
        self._causes[key].add(place)
        return self._causes[key]
