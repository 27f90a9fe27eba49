"""Each track's sightings, its best name, and a frame that shows it."""

from collections import defaultdict
from collections.abc import Callable, Sequence

from cortex_vision_ros.percept import Percept
from cortex_vision_ros.replay.presence import Presence
from cortex_vision_ros.replay.recording import Place
from cortex_vision_ros.replay.report.snapshot import Snapshot, is_in_the_world
from cortex_vision_ros.segregation.objects import UNKNOWN, ProtoObject

MAX_TRACKS = 200  # each keeps a frame, so this bounds the page's size
BETTER_VIEW_RATIO = 1.5  # times the pixels, for which a track's frame is replaced


class Track:
    def __init__(self, track_id: int, place: Place) -> None:
        self.track_id = track_id
        self.first = place
        self.last = place
        self.sightings = Presence()
        self.scores: defaultdict[str, float] = defaultdict(float)  # summed over the sightings, by name
        self.times_named: defaultdict[str, int] = defaultdict(int)
        self.times_target = 0  # frames in which it was the first match for `look_for`
        self.times_other_match = 0
        self.snapshot: Snapshot | None = None
        self._shown_name = UNKNOWN
        self._shown_pixels = 0
        self._is_shown_in_world = False

    @property
    def name(self) -> str:
        """That with the most evidence over all its sightings. It is `unknown` only if it never had another."""
        return max(self.scores, key=self.scores.__getitem__, default=UNKNOWN)

    def add_sighting(self, proto_object: ProtoObject, place: Place) -> None:
        self.last = place
        self.sightings.add(place.index)
        name, score = proto_object.ranking[0]
        if name != UNKNOWN:
            self.scores[name] += score
            self.times_named[name] += 1

    def is_better_shown_by(self, proto_object: ProtoObject, is_in_world: bool) -> bool:
        """Being in the world counts most, then having the track's name, and then looking larger."""
        if self.snapshot is None:
            return True
        if is_in_world != self._is_shown_in_world:
            return is_in_world
        if proto_object.category != self.name:
            return False
        return self._shown_name != self.name or _pixels(proto_object) > BETTER_VIEW_RATIO * self._shown_pixels

    def show(self, proto_object: ProtoObject, is_in_world: bool, snapshot: Snapshot) -> None:
        self._is_shown_in_world = is_in_world
        self.snapshot = snapshot
        self._shown_name = proto_object.category
        self._shown_pixels = _pixels(proto_object)


def _pixels(proto_object: ProtoObject) -> int:
    _, _, width, height = proto_object.window
    return width * height


class Tracks:
    """Lists the MAX_TRACKS that were seen most. `memory` is the seconds after which an id cannot come back."""

    def __init__(self, memory: float) -> None:
        self.count = 0
        self._memory = memory
        self._tracks: dict[int, Track] = {}
        self._fewest_listed = 0  # sightings, up to which a track is not worth a frame
        self._next_pruning = MAX_TRACKS

    def __contains__(self, track_id: int) -> bool:
        return track_id in self._tracks

    def __getitem__(self, track_id: int) -> Track:
        return self._tracks[track_id]

    def add(self, percept: Percept, place: Place, keep: Callable[[], Snapshot]) -> None:
        """`keep` is called if this frame is wanted."""
        if self.count > self._next_pruning:
            self._prune(place)
        for proto_object in percept.objects:
            if not proto_object.is_in_view:
                continue
            if proto_object.track_id not in self._tracks:
                self._tracks[proto_object.track_id] = Track(proto_object.track_id, place)
                self.count += 1
            track = self._tracks[proto_object.track_id]
            track.add_sighting(proto_object, place)
            is_in_world = is_in_the_world(proto_object, percept)
            if track.sightings.count > self._fewest_listed and track.is_better_shown_by(proto_object, is_in_world):
                track.show(proto_object, is_in_world, keep())

    def count_matches(self, matches: Sequence[ProtoObject]) -> None:
        """The first is the target. A patch of colour may match too, and is no track."""
        for rank, match in enumerate(matches):
            track = self._tracks.get(match.track_id)
            if track is None:
                continue
            if rank == 0:
                track.times_target += 1
            else:
                track.times_other_match += 1

    def listed(self) -> list[Track]:
        """Those seen most first. Each has a snapshot."""
        shown = [track for track in self._tracks.values() if track.snapshot]
        return sorted(shown, key=lambda track: -track.sightings.count)[:MAX_TRACKS]

    def _prune(self, now: Place) -> None:
        """A track that may yet come back keeps its counts, but not its frame."""
        listed = self.listed()
        if len(listed) == MAX_TRACKS:
            self._fewest_listed = listed[-1].sightings.count
        for track in set(self._tracks.values()).difference(listed):
            track.snapshot = None
            if not 0 <= now.elapsed - track.last.elapsed <= self._memory:
                del self._tracks[track.track_id]
        self._next_pruning = self.count + MAX_TRACKS // 4
