"""What changed from one frame to the next, and a log of it whose size is bounded.

An event is: blindness or a warning that begins or ends; a dropped frame; a jump back or a gap in the stamps; a track
that appears, gets a name, is lost after 10 sightings in a row or returns after 10 frames; the target found or lost; a
change of scene. When the log is full the commonest kind is thinned evenly, and trouble less than the rest.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from cortex_vision_ros.percept import Percept
from cortex_vision_ros.replay.recording import Place
from cortex_vision_ros.replay.report.snapshot import Snapshot
from cortex_vision_ros.replay.report.tracks import Tracks
from cortex_vision_ros.replay.troubles import Cause, Severity
from cortex_vision_ros.segregation.objects import UNKNOWN

MAX_EVENTS = 250  # each keeps a frame, so this bounds the page's size
TROUBLE_WEIGHT = 4  # a kind of trouble may have so many times the events of another kind
# A gap in the stamps is longer than both of these.
MIN_GAP_S = 0.3
MIN_GAP_PERIODS = 4
STEADY_FRAMES = 10  # sightings in a row, after which the loss of a track is an event; and frames, for its return
# By kind of event.
TIME_TROUBLES = {"jump": "the stamps jumped back", "gap": "the recording has a gap in its stamps"}


@dataclass(frozen=True)
class Event:
    kind: str  # events of one kind are thinned together
    text: str
    is_trouble: bool = False
    tracks: tuple[tuple[int, str], ...] = ()  # each id, with the name that it had then
    is_a_cause: bool = False  # the frame's own troubles say the same


class EventDetector:
    """Compares each frame with the one before."""

    def __init__(self) -> None:
        self._place: Place | None = None
        self._period: float | None = None  # seconds between two of the recording's frames
        self._causes: list[Cause] = []
        self._runs: dict[int, int] = {}  # by track: its sightings in a row, up to when the camera last saw
        self._names: dict[int, str] = {}  # by track, when the camera last saw
        self._target: int | None = None

    def events(self, place: Place, percept: Percept, causes: dict[Cause, str], tracks: Tracks) -> list[Event]:
        """`tracks` are as they were before this frame."""
        events = [*self._of_time(place), *self._of_troubles(causes)]
        if not percept.blind:
            in_view = {each.track_id: each.category for each in percept.objects if each.is_in_view}
            events += [*self._of_tracks(place, in_view, tracks), *self._of_target(percept, in_view)]
            self._names = in_view
        gist = percept.gist
        if self._place and gist and gist.stamp == percept.frame.stamp and gist.scene.changed:
            events.append(Event("scene", "The scene changed"))
        self._place = place
        return events

    def _of_time(self, place: Place) -> Iterator[Event]:
        dropped = place.index - (self._place.index + 1 if self._place else 0)
        if dropped:
            yield Event("dropped", f"Frames dropped just before this one: {dropped}", is_trouble=True)
        if self._place is None:
            return
        step = place.elapsed - self._place.elapsed
        if step < 0:
            yield Event("jump", f"Time jumped back by {-step:.2f} s", is_trouble=True)
            return
        period = step / (place.number - self._place.number)
        if self._period is not None and period > max(MIN_GAP_S, MIN_GAP_PERIODS * self._period):
            yield Event("gap", f"A gap of {step:.2f} s in the recording ends here", is_trouble=True)
        self._period = period

    def _of_troubles(self, causes: dict[Cause, str]) -> Iterator[Event]:
        is_blind = any(cause.severity is Severity.BLIND for cause in causes)
        for cause in self._causes:
            if cause in causes:
                continue
            if cause.severity is Severity.WARNING:
                yield Event(f"end {cause.number}", f"No longer: {cause.text}")
            elif not is_blind:
                yield Event(f"end {cause.number}", "No longer blind")
        for cause, message in causes.items():
            if cause not in self._causes:
                text = f"{cause.severity.value.capitalize()}: {message}"
                yield Event(f"start {cause.number}", text, is_trouble=True, is_a_cause=True)
        self._causes = list(causes)

    def _of_tracks(self, place: Place, names: dict[int, str], tracks: Tracks) -> Iterator[Event]:
        arrived = names.keys() - self._runs.keys()
        lost = [track_id for track_id, run in self._runs.items() if run >= STEADY_FRAMES and track_id not in names]
        changes = {
            "Appeared": [track_id for track_id in arrived if track_id not in tracks],
            "Seen again": [
                track_id
                for track_id in arrived
                if track_id in tracks and place.index - tracks[track_id].last.index > STEADY_FRAMES
            ],
            "No longer seen": lost,
            "Given a name": [
                track_id
                for track_id, name in names.items()
                if name != UNKNOWN and track_id in tracks and name not in tracks[track_id].scores
            ],
        }
        for text, track_ids in changes.items():
            if track_ids:
                yield Event(text, text, tracks=self._named(track_ids, names))
        self._runs = {track_id: self._runs.get(track_id, 0) + 1 for track_id in names}

    def _of_target(self, percept: Percept, names: dict[int, str]) -> Iterator[Event]:
        target = percept.targets[0].track_id if percept.targets else None
        if target is not None and target != self._target:
            yield Event("target", "Target found", tracks=self._named([target], names))
        elif target is None and self._target is not None:
            yield Event("no target", "Target lost", tracks=self._named([self._target], names))
        self._target = target

    def _named(self, track_ids: list[int], names: dict[int, str]) -> tuple[tuple[int, str], ...]:
        """By this frame's `names`. What has just gone keeps the name that it had last."""
        latest = self._names | names
        return tuple((track_id, latest.get(track_id, UNKNOWN)) for track_id in sorted(track_ids))


@dataclass
class _Kind:
    weight: int
    count: int = 0
    stride: int = 1
    kept: list[tuple[Event, Snapshot]] = field(default_factory=list)


class EventLog:
    """When it is full, the commonest kind loses every second event. So rare ones stay, as does the first of each."""

    def __init__(self) -> None:
        self.count = 0
        self._kinds: dict[str, _Kind] = {}

    def add(self, event: Event, keep: Callable[[], Snapshot]) -> None:
        """`keep` is called if this frame is wanted."""
        kind = self._kinds.setdefault(event.kind, _Kind(TROUBLE_WEIGHT if event.is_trouble else 1))
        if kind.count % kind.stride == 0:
            kind.kept.append((event, keep()))
        kind.count += 1
        self.count += 1

    def thin(self) -> None:
        while sum(len(kind.kept) for kind in self._kinds.values()) > max(MAX_EVENTS, len(self._kinds)):
            commonest = max(self._kinds.values(), key=lambda kind: (len(kind.kept) - 1) / kind.weight)
            commonest.kept = commonest.kept[::2]
            commonest.stride *= 2

    def first_and_count(self, kind: str) -> tuple[Snapshot, int] | None:
        if kind not in self._kinds:
            return None
        _, first = self._kinds[kind].kept[0]
        return first, self._kinds[kind].count

    def kept(self) -> list[tuple[Event, Snapshot]]:
        """In the order of their frames, trouble first."""
        entries = [entry for kind in self._kinds.values() for entry in kind.kept]
        return sorted(entries, key=lambda entry: (entry[1].place.index, not entry[0].is_trouble))
