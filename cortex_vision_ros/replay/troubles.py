"""What was wrong with a replay's frames, grouped by cause."""

import re
from dataclasses import dataclass
from enum import Enum

from cortex_vision_ros.percept import Percept
from cortex_vision_ros.replay.presence import Presence
from cortex_vision_ros.replay.recording import Place

MOST_CAUSES = 20
MOST_EPISODES = 50  # that are listed for a cause; all are counted
OTHER = "other trouble"
NUMBER = re.compile(r"((?:(?<!\w)[-+])?\d+(?:\.\d+)?)")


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
    """Messages that differ only in their numbers."""

    def __init__(self, number: int, severity: Severity, words: list[str]) -> None:
        self.number = number
        self.severity = severity
        self.frames = Presence()
        self.episodes: list[Episode] = []
        self.episode_count = 0
        self._latest: Episode | None = None
        self._words = words  # between the numbers
        self._least: list[str] = []
        self._most: list[str] = []

    @property
    def text(self) -> str:
        """The message, with the range that each of its numbers took."""
        text = self._words[0]
        for least, most, words in zip(self._least, self._most, self._words[1:], strict=True):
            text += least if least == most else f"{least} to {most}"
            text += words
        return text

    def add(self, place: Place, numbers: list[str]) -> None:
        self._least = [min(pair, key=float) for pair in zip(self._least or numbers, numbers, strict=True)]
        self._most = [max(pair, key=float) for pair in zip(self._most or numbers, numbers, strict=True)]
        if self._latest and self._latest.last.index == place.index:
            return
        self.frames.add(place.index)
        if self._latest and self._latest.last.index == place.index - 1:
            self._latest.last = place
            return
        self._latest = Episode(place, place)
        self.episode_count += 1
        if len(self.episodes) < MOST_EPISODES:
            self.episodes.append(self._latest)


class Troubles:
    def __init__(self) -> None:
        self._causes: dict[tuple[Severity, tuple[str, ...]], Cause] = {}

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
        self._add(place, Severity.DROPPED, message)

    def lines(self) -> list[str]:
        lines = []
        for cause in self.causes:
            noun = "frame" if cause.frames.count == 1 else "frames"
            lines.append(f"{cause.frames.count} {noun}: {cause.text}")
        return lines

    def _add(self, place: Place, severity: Severity, message: str) -> Cause:
        parts = NUMBER.split(message)
        if (severity, tuple(parts[::2])) not in self._causes and len(self._causes) >= MOST_CAUSES:
            parts = [OTHER]
        words = parts[::2]
        key = severity, tuple(words)
        if key not in self._causes:
            self._causes[key] = Cause(len(self._causes), severity, words)
        self._causes[key].add(place, parts[1::2])
        return self._causes[key]
