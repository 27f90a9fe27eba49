"""Follows every frame of a replay, chooses those to keep, and gathers what the page shows."""

import math
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from cortex_vision_ros.parameters.schema import Parameters
from cortex_vision_ros.percept import Percept
from cortex_vision_ros.replay.presence import Presence, bin_width
from cortex_vision_ros.replay.recording import Place, Selection
from cortex_vision_ros.replay.report.blindness import whether_to_act
from cortex_vision_ros.replay.report.events import TIME_TROUBLES, EventDetector, EventLog
from cortex_vision_ros.replay.report.fields import Fields, css_colour, place_fields
from cortex_vision_ros.replay.report.grasps import GraspTally
from cortex_vision_ros.replay.report.last_seen import LastSeen
from cortex_vision_ros.replay.report.page import write_page
from cortex_vision_ros.replay.report.snapshot import LEVEL_ZERO_M, LEVELS_PER_E_FOLD, Snapshot
from cortex_vision_ros.replay.report.timing import StageTimes
from cortex_vision_ros.replay.report.tracks import Track, Tracks
from cortex_vision_ros.replay.troubles import Cause, Severity, Troubles

MAX_FRAMES = 300  # a replay of no more is kept whole
SPREAD_FRAMES = 120  # that a longer one keeps, besides those of its events, tracks and stalls
OUT_OF_VIEW_MEMORY = 10  # times `memory`, for which segregation keeps an id
MIN_DEPTH_RATIO = 1.5  # between the ends of the scale


@dataclass(frozen=True)
class About:
    """What only the job knows."""

    title: str
    selection: Selection
    recorded: int  # frames in the whole recording, or nearly
    complete: bool
    remarks: list[str]  # those that are not about particular frames
    has_names: bool  # there was a word or a taught thing to name objects by


class Report:
    """Neither its memory nor its file grows with the length of the recording."""

    def __init__(self, expected_frames: int, parameters: Parameters, troubles: Troubles) -> None:
        self.count = 0  # of the frames added
        self.grasps = GraspTally(bool(parameters.attention.look_for.strip()))  # the caller adds to it, having planned
        self._parameters = parameters
        self._reading = ""
        self._troubles = troubles
        self._stride = 1 if expected_frames <= MAX_FRAMES else math.ceil(expected_frames / SPREAD_FRAMES)
        self._spread: list[Snapshot] = []
        self._ending: list[Snapshot] = []
        self._detector = EventDetector()
        self._events = EventLog()
        self._tracks = Tracks(OUT_OF_VIEW_MEMORY * parameters.segregation.memory)
        self._last_seen = LastSeen(parameters.segregation.farthest)
        self._times = StageTimes()
        self._with_objects = Presence()
        self._with_target = Presence()
        self._unkept_last: Snapshot | None = None

    def add(self, place: Place, percept: Percept) -> Snapshot | None:
        """Gives a snapshot if the frame is kept. The caller fills that in before `write`."""
        causes = self._troubles.note(place, percept)
        self._last_seen.add(place, percept)
        troubles = [_trouble_fields(cause, text) for cause, text in causes.items()]
        snapshot = Snapshot(place, troubles, self._last_seen.fields)
        self._unkept_last = snapshot

        def keep() -> Snapshot:
            self._unkept_last = None
            return snapshot

        if self.count % self._stride == 0:
            self._spread.append(keep())
        if len(self._spread) > MAX_FRAMES:
            self._spread = self._spread[::2]
            self._stride *= 2
        for event in self._detector.events(place, percept, causes, self._tracks):
            self._events.add(event, keep)
        if self._stride > 1:
            self._events.thin()

        self._tracks.add(percept, place, keep)
        if any(proto_object.is_in_view for proto_object in percept.objects):
            self._with_objects.add(place.index)
        if percept.attention and percept.attention.reading:
            self._reading = percept.attention.reading
        if percept.targets:
            self._with_target.add(place.index)
        self._tracks.count_matches(percept.targets)
        self._times.add(percept.milliseconds, snapshot)
        self.count += 1
        if self._unkept_last is None:
            return snapshot
        snapshot.is_only_slow = snapshot in self._times.worst_frames()
        return snapshot if snapshot.is_only_slow else None

    def keep_last(self) -> Snapshot | None:
        """Once every frame is added: a snapshot of the last one to fill in, unless that was kept already."""
        snapshot = self._unkept_last
        if snapshot:
            self._ending = [snapshot]
        return snapshot

    def write(self, path: Path, about: About) -> None:
        write_page(path, self.fields(about))

    def fields(self, about: About) -> Fields:
        """The page's script reads these by name."""
        dropped = self._troubles.count(Severity.DROPPED)
        length = self.count + dropped
        events = self._events.kept()
        tracks = self._tracks.listed()
        kept = {*self._spread, *self._ending, *self._times.worst_frames(), *(snapshot for _, snapshot in events)}
        kept.update(track.snapshot for track in tracks if track.snapshot)
        snapshots = sorted(kept, key=lambda snapshot: snapshot.place.index)
        segregation = self._parameters.segregation
        return vars(about) | {
            "selection": vars(about.selection),
            "count": self.count,
            "length": length,
            "dropped": dropped,
            "blind": self._troubles.count(Severity.BLIND),
            "stride": self._stride,
            "bin_width": bin_width(length),
            "workspace": {name: getattr(segregation, name) for name in ("nearest", "farthest", "smallest", "largest")},
            "look_for": self._parameters.attention.look_for.strip(),
            "reading": self._reading,
            "grasps": self.grasps.fields(length),
            "with_objects": _presence_fields(self._with_objects, length),
            "with_target": _presence_fields(self._with_target, length),
            "causes": [_cause_fields(cause, length) for cause in self._troubles.causes],
            "time_troubles": self._time_troubles(),
            "event_count": self._events.count,
            "events": [vars(event) | {"index": snapshot.place.index} for event, snapshot in events],
            "track_count": self._tracks.count,
            "tracks": [_track_fields(track, length) for track in tracks],
            "stages": self._times.fields(),
            "depth_scale": _depth_scale(snapshots),
            "frames": [snapshot.fields for snapshot in snapshots],
        }

    def _time_troubles(self) -> list[Fields]:
        troubles: list[Fields] = []
        for kind, text in TIME_TROUBLES.items():
            if found := self._events.first_and_count(kind):
                first, count = found
                troubles.append({"kind": kind, "text": text, "index": first.place.index, "count": count})
        return troubles


def _presence_fields(presence: Presence, length: int) -> Fields:
    return {"count": presence.count, "spans": presence.spans(length)}


def _trouble_fields(cause: Cause, text: str) -> Fields:
    return {"cause": cause.number, "severity": cause.severity.value, "text": text}


def _cause_fields(cause: Cause, length: int) -> Fields:
    episodes = [{"first": place_fields(each.first), "last": place_fields(each.last)} for each in cause.episodes]
    listed = {"episodes": episodes, "episode_count": cause.episode_count}
    advice = {"advice": whether_to_act(cause.code) if cause.severity is Severity.BLIND else None}
    return _trouble_fields(cause, cause.text) | _presence_fields(cause.frames, length) | listed | advice


def _track_fields(track: Track, length: int) -> Fields:
    return _presence_fields(track.sightings, length) | {
        "id": track.track_id,
        "colour": css_colour(track.track_id),
        "name": track.name,
        "names": sorted(track.times_named.items(), key=lambda item: -track.scores[item[0]]),
        "times_target": track.times_target,
        "times_other_match": track.times_other_match,
        "first": place_fields(track.first),
        "last": place_fields(track.last),
        "shown_at": track.snapshot.place.index if track.snapshot else None,
    }


def _depth_scale(snapshots: list[Snapshot]) -> Fields:
    """One for the whole replay, in metres. It spans most of the depths of most of the frames."""
    spreads = [snapshot.spread for snapshot in snapshots if snapshot.spread]
    near = float(np.percentile([spread.near for spread in spreads] or [1], 10))
    far = float(np.percentile([spread.far for spread in spreads] or [1], 75))
    near = max(near, LEVEL_ZERO_M)
    return {
        "near": near,
        "far": max(far, MIN_DEPTH_RATIO * near),
        "colours": _near_to_far(),
        "level_zero": LEVEL_ZERO_M,
        "levels_an_e_fold": LEVELS_PER_E_FOLD,
    }


def _near_to_far() -> object:
    """RGB. Turbo's darkest ends are left out, since unknown is black."""
    levels = np.arange(240, 15, -1, dtype=np.uint8)
    return cv2.applyColorMap(levels, cv2.COLORMAP_TURBO).reshape(-1, 3)[:, ::-1].tolist()
