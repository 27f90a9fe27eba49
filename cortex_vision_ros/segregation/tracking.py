"""An id for each object that lasts through its motion, brief occlusion and the camera's movement."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import linear_sum_assignment

from cortex_vision_ros.base.images import Array
from cortex_vision_ros.camera.rig import StereoRig
from cortex_vision_ros.segregation.boxes import turned_like
from cortex_vision_ros.segregation.objects import ProtoObject

SLACK = 0.04  # metres from its predicted place, beside half its size
FASTEST = 0.5  # metres a second of movement that was not predicted
COAST = 0.5  # seconds for which a hidden object is taken to keep moving
COLOUR_TOLERANCE, SIZE_TOLERANCE = 16.0, 1.1
OUT_OF_VIEW_MEMORY = 10  # times longer than for an object that should be visible
MOST_TRACKS = 300
LONGEST_FRAME_PERIOD = 0.5  # seconds that are no gap in the frames, however short `memory` is


@dataclass
class _Track:
    last: ProtoObject
    center: Array  # these three are kept in the current camera's frame
    axes: Array
    velocity: Array
    seen: float
    missing: float = 0.0

    def predicted(self, now: float) -> Array:
        return self.center + self.velocity * min(now - self.seen, COAST)


class Tracker:
    def __init__(self, ids: Iterator[int]) -> None:
        """Each new track takes the next of `ids`."""
        self._tracks: list[_Track] = []
        self._ids = ids
        self._time = -np.inf

    def update(
        self, objects: list[ProtoObject], now: float, step: Array | None, rig: StereoRig, memory: float
    ) -> list[ProtoObject]:
        """`step` is the 4x4 from the last camera frame to this one, and `memory` how long a track waits."""
        elapsed, self._time = now - self._time, now
        if not 0 <= elapsed <= max(memory, LONGEST_FRAME_PERIOD):  # unwatched, anything may have taken a thing's place
            self._tracks = []
        if step is not None:
            self._move(step[:3, :3], step[:3, 3])
        matches = self._match(objects, now)
        objects = [
            self._continued(matches[k], o, now) if k in matches else self._begun(o, now) for k, o in enumerate(objects)
        ]
        self._forget(now, elapsed, rig, memory)
        return objects

    def _move(self, turn: Array, shift: Array) -> None:
        for track in self._tracks:
            track.center, track.axes, track.velocity = (
                turn @ track.center + shift,
                turn @ track.axes,
                turn @ track.velocity,
            )

    def _forget(self, now: float, elapsed: float, rig: StereoRig, memory: float) -> None:
        for track in (track for track in self._tracks if track.seen < now):
            pixel = rig.pixel_of(track.center)
            in_view = (pixel > 0).all() and (pixel[:2] < rig.left.size).all()
            track.missing += elapsed if in_view else elapsed / OUT_OF_VIEW_MEMORY
        self._tracks = [track for track in self._tracks if track.missing <= memory][-MOST_TRACKS:]

    def _match(self, objects: list[ProtoObject], now: float) -> dict[int, _Track]:
        if not objects or not self._tracks:
            return {}

        def gaps(ours: list[Array], theirs: list[Array]) -> Array:
            return np.linalg.norm(np.array(ours)[:, None] - np.array(theirs), axis=2)

        earlier = [track.last for track in self._tracks]
        reach = np.array([SLACK + t.last.size.max() / 2 + FASTEST * min(now - t.seen, 0.2) for t in self._tracks])
        place = gaps([o.center for o in objects], [track.predicted(now) for track in self._tracks]) / reach
        colour = gaps([o.colour for o in objects], [o.colour for o in earlier]) / COLOUR_TOLERANCE
        size = (
            gaps(*([np.log(o.size.max(keepdims=True)) for o in some] for some in (objects, earlier))) / SIZE_TOLERANCE
        )
        cost = place + colour + size + [0.2 * (track.missing > 0) for track in self._tracks]
        allowed = (np.maximum(np.maximum(place, colour), size) < 1) & (cost < 2)
        pairs = zip(*linear_sum_assignment(np.where(allowed, cost, 2)), strict=True)
        return {int(k): self._tracks[t] for k, t in pairs if allowed[k, t]}

    def _begun(self, found: ProtoObject, now: float) -> ProtoObject:
        found = replace(found, track_id=next(self._ids))
        self._tracks.append(_Track(found, found.center, found.axes, np.zeros(3), now))
        return found

    def _continued(self, track: _Track, found: ProtoObject, now: float) -> ProtoObject:
        found = replace(turned_like(found, track.axes), track_id=track.last.track_id)
        elapsed = now - track.seen
        # Smoothed over a quarter of a second, since a box's centre jitters by millimetres.
        track.velocity = track.velocity + (found.center - track.center - track.velocity * elapsed) / (elapsed + 0.25)
        track.last, track.center, track.axes, track.seen, track.missing = found, found.center, found.axes, now, 0.0
        return found
