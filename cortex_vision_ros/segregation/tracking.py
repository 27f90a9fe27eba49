"""Which candidates are objects, and an id for each that lasts through motion, occlusion and merging."""

from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from cortex_vision_ros.base.geometry import moved
from cortex_vision_ros.base.images import Array
from cortex_vision_ros.camera.rig import StereoRig
from cortex_vision_ros.segregation.boxes import turned_like
from cortex_vision_ros.segregation.objects import LIKELY, ProtoObject

SLACK = 0.04  # metres from its predicted place, beside half its size
FASTEST = 0.5  # metres a second of movement that was not predicted
LONGEST_SURPRISE = 0.2  # seconds for which that is allowed for
COAST = 0.5  # seconds for which a hidden object is taken to keep moving
VACANT_FOR = 0.5  # seconds for which its place is seen empty, after which what comes there is something else
VELOCITY_SMOOTHING = 0.25  # seconds, since a box's centre jitters by millimetres
COLOUR_TOLERANCE = 16.0  # in the just noticeable steps of `Surface.colour`
SIZE_TOLERANCE = 1.1  # of the logarithm
NO_MATCH = 2.0  # the cost at which a candidate is something new
OUT_OF_VIEW_MEMORY = 10  # times longer than for an object that should be visible
MAX_TRACKS = 1000  # more than a frame can hold, so that only hidden ones make room
LONGEST_FRAME_PERIOD = 0.5  # seconds that are no gap in the frames, however short `memory` is

PLAIN = 0.85  # the confidence at which a candidate is reported at once
DISMISSED = 0.12  # the belief under which an object is reported no longer
FRAMES_TO_CONFIRM = 4  # in a row, for a candidate that is likely but not plain
BELIEF_FRAMES = 6  # over which confidence is averaged
FRAMES_TO_SETTLE = 3  # as many as the world asks for, so that it confirms nothing from copies of one sighting


@dataclass(eq=False)
class _Track:
    """Its centre, axes and velocity are kept in the current camera's frame."""

    last: ProtoObject  # as it was when last seen by itself
    center: Array
    axes: Array
    seen: float
    velocity: Array = field(default_factory=lambda: np.zeros(3))
    missing: float = 0.0  # seconds
    vacant: float = 0.0  # seconds for which its place has been seen empty
    sightings: int = 0
    belief: float = 0.0  # its recent mean confidence
    reported: bool = False
    swallowed: bool = False  # it is seen only as a part of another track's object
    track_id: int | None = None  # taken when it is first reported

    def predicted(self, now: float) -> Array:
        return self.center + self.velocity * min(now - self.seen, COAST)

    def weigh(self, confidence: float) -> None:
        self.sightings += 1
        self.belief += (confidence - self.belief) / min(self.sightings, BELIEF_FRAMES)
        if self.reported:
            self.reported = self.belief >= DISMISSED
        else:
            confirmed = self.sightings >= FRAMES_TO_CONFIRM and self.belief >= LIKELY
            self.reported = confirmed or self.belief >= PLAIN


class Tracker:
    def __init__(self, ids: Iterator[int]) -> None:
        """Each newly reported track takes the next of `ids`."""
        self._tracks: list[_Track] = []
        self._ids = ids
        self._time = -np.inf
        self._recent_ids: deque[set[int]] = deque(maxlen=FRAMES_TO_SETTLE)  # that were reported, by frame

    @property
    def confirming(self) -> bool:
        """Whether the last frame had a likely thing that is not reported yet."""
        return any(map(self._is_confirming, self._tracks))

    @property
    def unsettled(self) -> list[ProtoObject]:
        """As they were last seen: the things that have come or gone in the last few frames, or are being confirmed."""
        flickering = set().union(*self._recent_ids) - self._settled_ids
        return [track.last for track in self._tracks if self._is_confirming(track) or track.track_id in flickering]

    @property
    def is_steady(self) -> bool:
        """Whether a few frames have been seen, and less is unsettled in them than is settled."""
        return len(self._recent_ids) == FRAMES_TO_SETTLE and len(self.unsettled) < max(len(self._settled_ids), 1)

    def follows(self, now: float, memory: float) -> bool:
        """Whether a frame at this time goes on from the last. Unwatched, anything may have taken a thing's place."""
        return now - self._time <= max(memory, LONGEST_FRAME_PERIOD)

    def update(
        self,
        objects: list[ProtoObject],
        now: float,
        step: Array | None,
        rig: StereoRig,
        memory: float,
        is_vacant: Callable[[Array, float], bool] = lambda _center, _reach: False,
        was_searched: Callable[[Array], bool] = lambda _center: True,
    ) -> list[ProtoObject]:
        """Those of the candidates that are plain or confirmed, in their order, with their ids.

        `step` is the 4x4 from the last camera frame to this one, and `memory` the seconds for which a track waits.
        `is_vacant` says whether the camera sees so many metres past a point, and `was_searched` whether candidates were
        sought at one. A candidate that has an id already was carried from an earlier frame, and is no new sighting.
        """
        if not self.follows(now, memory):
            self._tracks = []
            self._recent_ids.clear()
        elapsed = now - self._time
        self._time = now
        if step is not None:
            self._move(step)
        reported = [proto_object for proto_object in objects if proto_object.track_id]
        objects = [proto_object for proto_object in objects if not proto_object.track_id]
        carried_ids = {proto_object.track_id for proto_object in reported}
        carried = [track for track in self._tracks if track.track_id in carried_ids]
        self._tracks = [track for track in self._tracks if track.track_id not in carried_ids]
        matches = self._match(objects, now)
        lost = [track for track in self._tracks if track.reported and track not in matches.values()]
        for index, proto_object in enumerate(objects):
            track = matches.get(index)
            if track and track.missing > 0 and proto_object.confidence < LIKELY:
                continue  # what has gone does not come back on a doubtful sighting
            if track is None:
                track = _Track(proto_object, proto_object.center, proto_object.axes, now)
                self._tracks.append(track)
            else:
                proto_object = turned_like(proto_object, track.axes)
                _continue(
                    track,
                    proto_object,
                    [other for other in lost if _has_swallowed(proto_object, track, other, now)],
                    now,
                )
            track.weigh(proto_object.confidence)
            if track.reported:
                if track.track_id is None:
                    track.track_id = next(self._ids)
                reported.append(replace(proto_object, track_id=track.track_id))
        for track in self._tracks:
            is_away = track.seen != now and is_vacant(track.predicted(now), track.last.size.min() / 2)
            track.vacant = track.vacant + elapsed if is_away else 0.0
        self._forget(now, elapsed, rig, memory, was_searched)
        self._tracks += carried
        self._recent_ids.append({proto_object.track_id for proto_object in reported})
        return reported

    @property
    def _settled_ids(self) -> set[int]:
        return set.intersection(*self._recent_ids) if self._recent_ids else set()

    def _is_confirming(self, track: _Track) -> bool:
        return track.seen == self._time and not track.reported and track.belief >= LIKELY

    def _move(self, step: Array) -> None:
        for track in self._tracks:
            track.center = moved(step, track.center)
            track.axes = step[:3, :3] @ track.axes
            track.velocity = step[:3, :3] @ track.velocity

    def _forget(
        self, now: float, elapsed: float, rig: StereoRig, memory: float, was_searched: Callable[[Array], bool]
    ) -> None:
        for track in self._tracks:
            if track.seen == now:
                continue
            if track.track_id is None:  # what is seen only now and then is never confirmed
                track.missing = np.inf if was_searched(track.center) else 0.0
                continue
            pixel = rig.pixel_of(track.center)
            in_view = (pixel > 0).all() and (pixel[:2] < rig.left.size).all()
            track.missing += elapsed if in_view else elapsed / OUT_OF_VIEW_MEMORY
        self._tracks = [track for track in self._tracks if track.missing <= memory and track.vacant < VACANT_FOR]
        if len(self._tracks) > MAX_TRACKS:
            self._tracks = sorted(self._tracks, key=lambda track: track.seen)[-MAX_TRACKS:]

    def _match(self, objects: list[ProtoObject], now: float) -> dict[int, _Track]:
        """The track of each candidate that has one, by the candidate's index."""
        from scipy.optimize import linear_sum_assignment  # slow to load, and every node imports this module

        tracks = self._tracks
        if not objects or not tracks:
            return {}
        sizes = np.array([[proto_object.size.max()] for proto_object in objects])
        known_sizes = np.array([track.last.size.max() for track in tracks])
        unseen = np.array([now - track.seen for track in tracks])
        reach = SLACK + known_sizes / 2 + FASTEST * np.minimum(unseen, LONGEST_SURPRISE)
        place = (
            _gaps([proto_object.center for proto_object in objects], [track.predicted(now) for track in tracks]) / reach
        )
        colour = (
            _gaps([proto_object.colour for proto_object in objects], [track.last.colour for track in tracks])
            / COLOUR_TOLERANCE
        )
        size = np.abs(np.log(sizes / known_sizes)) / SIZE_TOLERANCE
        cost = place + colour + size
        cost += np.where([track.missing > 0 for track in tracks], 0.2, 0)
        cost += np.where([track.track_id is None for track in tracks], 0.4, 0)
        cost += np.where([track.swallowed for track in tracks], 0.5, 0)
        allowed = (place < 1) & (colour < 1) & (size < 1) & (cost < NO_MATCH)
        pairs = zip(*linear_sum_assignment(np.where(allowed, cost, NO_MATCH)), strict=True)
        return {int(index): tracks[other] for index, other in pairs if allowed[index, other]}


def _gaps(ours: list[Array], theirs: list[Array]) -> Array:
    return np.linalg.norm(np.array(ours)[:, None] - np.array(theirs), axis=2)


def _has_swallowed(proto_object: ProtoObject, track: _Track, other: _Track, now: float) -> bool:
    """Whether the track's box has grown round the place of another, which is no longer seen by itself."""
    inside = (np.abs((other.predicted(now) - proto_object.center) @ proto_object.axes) < proto_object.size / 2).all()
    return bool(inside and proto_object.size.prod() > track.last.size.prod() + 0.5 * other.last.size.prod())


def _continue(track: _Track, proto_object: ProtoObject, swallowed: list[_Track], now: float) -> None:
    if swallowed:
        # Each keeps its own looks and its place in the group, by which it is known when they part.
        group = [track, *swallowed]
        places = np.array([(member.center - proto_object.center) @ proto_object.axes for member in group])
        halves = np.array([np.abs(proto_object.axes.T @ member.axes) @ member.last.size / 2 for member in group])
        drift = proto_object.axes @ ((places - halves).min(axis=0) + (places + halves).max(axis=0)) / 2
        for member in group:
            member.center = member.center - drift
            member.velocity = np.zeros(3)
            member.seen = now
            member.missing = 0.0
            member.swallowed = member is not track
        return
    elapsed = now - track.seen
    surprise = proto_object.center - track.center - track.velocity * elapsed
    track.velocity = track.velocity + surprise / (elapsed + VELOCITY_SMOOTHING)
    track.last = proto_object
    track.center = proto_object.center
    track.axes = proto_object.axes
    track.seen = now
    track.missing = 0.0
    track.swallowed = False
