"""Turning to a target that is remembered, and not in view."""

from collections.abc import Collection
from typing import Protocol

from cortex_vision_ros.attention.search import Query
from cortex_vision_ros.base.geometry import inverse, moved
from cortex_vision_ros.base.images import Array, size_of
from cortex_vision_ros.base.stage import Pace
from cortex_vision_ros.camera.retina import Frame
from cortex_vision_ros.motion.egomotion import Motion
from cortex_vision_ros.world.objects import WorldObject
from cortex_vision_ros.world.stage import World

SEARCH_RATE_HZ = 2.0  # of the whole world; between searches the same objects are followed
PATIENCE_S = 2.0  # for which a remembered target's place is in view, with no match, before the focus gives it up
IMAGE_MARGIN = 0.1  # of the image's sides, in which an object may be too much cut off to be found


class Searcher(Protocol):
    def configure(self, categories: Collection[str], threshold: float) -> None:
        """The names that objects can be given, and the probability from which one is a target."""

    def __call__(self, query: Query, world: World) -> list[WorldObject] | None:
        """The world's objects that answer, best first; or None until it can say. It must not make a frame wait."""


class Recall:
    def __init__(self, searcher: Searcher) -> None:
        self._searcher = searcher
        self._query: Query | None = None
        self._restart()

    def configure(self, query: Query | None, categories: Collection[str], threshold: float) -> None:
        self._searcher.configure(categories, threshold)
        if query != self._query:
            self._query = query
            self._restart()

    def _restart(self) -> None:
        self._pace = Pace()
        self._track_ids: list[int] = []
        self._watched_s: dict[tuple[int, int], float] = {}  # by track id and last sighting, since when
        self._given_up: set[tuple[int, int]] = set()

    def point(self, world: World, frame: Frame, motion: Motion | None) -> Array | None:
        """The best remembered target's centre, in metres in the optical frame. `world` is of an earlier frame."""
        if self._query is None or self._query.kind == "shape" or frame.rig is None:
            return None
        if self._pace.is_due(frame.seconds, SEARCH_RATE_HZ):
            found = self._searcher(self._query, world)
            if found is None:
                return None
            self._pace.done(frame.seconds)
            self._track_ids = [thing.track_id for thing in found]
        # One that was seen in the world's last frame has been judged there, by the search in view.
        unseen = {thing.track_id: thing for thing in world.objects if thing.last_seen_stamp < world.stamp}
        sightings = {(track_id, unseen[track_id].last_seen_stamp) for track_id in self._track_ids if track_id in unseen}
        self._given_up &= sightings
        self._watched_s = {sighting: since for sighting, since in self._watched_s.items() if sighting in sightings}
        for track_id in self._track_ids:
            thing = unseen.get(track_id)
            if thing is None or (sighting := (track_id, thing.last_seen_stamp)) in self._given_up:
                continue
            point = moved(inverse(_camera_pose(world, motion)), thing.center)
            if not _is_well_in_view(point, frame):
                self._watched_s.pop(sighting, None)
            elif frame.seconds - self._watched_s.setdefault(sighting, frame.seconds) >= PATIENCE_S:
                self._given_up.add(sighting)
                continue
            return point
        return None


def _camera_pose(world: World, motion: Motion | None) -> Array:
    """Of this frame's camera, in the world's frame."""
    if motion is None:
        return world.pose
    if world.is_fixed and motion.pose is not None and motion.fixed_frame == world.frame_id:
        return motion.pose
    step = motion.rigid_step_since(world.stamp)
    return world.pose if step is None else world.pose @ step


def _is_well_in_view(point: Array, frame: Frame) -> bool:
    assert frame.rig
    x, y, depth = frame.rig.pixel_of(point)
    width, height = size_of(frame.left)
    return bool(depth > 0 and max(abs(x / width - 0.5), abs(y / height - 0.5)) < 0.5 - IMAGE_MARGIN)
