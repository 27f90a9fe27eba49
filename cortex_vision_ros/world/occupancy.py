"""The map: which places have been seen empty, which occupied, and which not at all.

It is a few depth images with their poses, and a place is looked up by projecting it into them, newest first. That is
exact for thin things, costs one image a frame to update, and follows a jump of the pose by moving the poses.

The newest view that saw a place decides. But a place that is now hidden may hold something new, so old emptiness
counts only behind a surface that was there at the time, never behind a hole, and not for ever.
"""

from dataclasses import dataclass, field, replace
from functools import cached_property

import cv2
import numpy as np

from cortex_vision_ros.base.geometry import inverse, moved
from cortex_vision_ros.base.images import Array
from cortex_vision_ros.stereo.deviation import SURELY
from cortex_vision_ros.world.depth_view import BEHIND, BLOCK, DEVIATIONS, EMPTY, HOLE, SURFACE, DepthView

FREE = 0  # nav_msgs/OccupancyGrid's values
OCCUPIED = 100
NOT_SEEN = -1

MAX_KEY_FRAMES = 32  # of 1.5 MB each
KEY_FRAME_PERIOD = 0.2  # seconds
SAME_VIEWPOINT = 0.15  # see `KeyFrame.apart_from`
EARLIER_FROM_ONE_VIEWPOINT = 2  # key frames, which keep what has since been hidden
HALF_WORTH_AFTER = 10.0  # seconds
OTHER_COLOUR = 45  # grey levels in some channel, by which the image plainly shows something else
ARRIVED = 0.01  # metres by which a surface must lie within what was empty, to be new


@dataclass(frozen=True, eq=False)
class KeyFrame:
    view: DepthView
    pose: Array  # 4x4 of its optical frame in the map's
    seconds: float
    is_gone: Array | None = None  # bool, by block: the surface that a later view has shown to be no longer there
    labels: Array | None = None  # uint8, by cell
    track_ids: Array = field(default_factory=lambda: np.zeros(1, np.int64))  # the world's, by label; 0 is no object

    @cached_property
    def to_camera(self) -> Array:
        return inverse(self.pose)

    def tracks_at(self, cells: Array) -> Array:
        """The world's id of the object that each of these flat cells shows, or 0."""
        return np.zeros_like(cells) if self.labels is None else self.track_ids[self.labels.ravel()[cells]]

    def mask_of(self, track_id: int) -> Array | None:
        """Bool, by cell. None if the view does not show that object."""
        is_its = self.track_ids == track_id
        return is_its[self.labels] if is_its.any() else None

    def without(self, track_id: int) -> "KeyFrame":
        """With that object's surface gone."""
        mask = self.mask_of(track_id)
        if mask is None:
            return self
        with_fringe = cv2.dilate(mask.view(np.uint8), None, iterations=BLOCK)
        others = np.where(self.track_ids == track_id, 0, self.track_ids)
        return replace(self._with_gone(np.flatnonzero(with_fringe)), track_ids=others)

    def _with_gone(self, cells: Array) -> "KeyFrame":
        is_gone = np.zeros(self.view.depth.size, bool) if self.is_gone is None else self.is_gone.copy()
        is_gone[self.view.blocks_of(cells)] = True
        return replace(self, is_gone=is_gone)

    def look(self, points: Array, deviations: float = DEVIATIONS, allowed_for: float = 0.0) -> tuple[Array, Array]:
        """As `DepthView.look`, in the map's frame. Behind a surface that has gone, this view knows nothing."""
        verdicts, cells = self.view.look(points, self.to_camera, deviations, allowed_for)
        if self.is_gone is not None:
            hidden = np.flatnonzero((verdicts == SURFACE) | (verdicts == BEHIND))
            verdicts[hidden[self.is_gone[self.view.blocks_of(cells[hidden])]]] = 0
        return verdicts, cells

    def samples(self) -> tuple[Array, Array]:
        """As `DepthView.samples`, without those that have gone."""
        cells, points = self.view.samples
        if self.is_gone is None:
            return cells, points
        is_there = ~self.is_gone[self.view.blocks_of(cells)]
        return cells[is_there], points[is_there]

    def apart_from(self, other: "KeyFrame") -> float:
        """About the radians by which the scene looks different, up to 1."""
        metres = np.linalg.norm(self.pose[:3, 3] - other.pose[:3, 3])
        radians = np.linalg.norm(self.pose[:3, :3] - other.pose[:3, :3]) / np.sqrt(2)
        return min(float(metres / min(self.view.distance, other.view.distance) + radians / 2), 1.0)

    def checked_by(self, newer: "KeyFrame") -> tuple["KeyFrame", int]:
        """Without the surface that the newer view shows to have gone; and the samples that it does not show at all."""
        cells, points = self.samples()
        verdicts, there = newer.view.look(points, newer.to_camera @ self.pose, SURELY)
        has_gone = verdicts == EMPTY
        if self.apart_from(newer) < SAME_VIEWPOINT:
            holes = np.flatnonzero(verdicts == HOLE)
            has_gone[holes] = looks_different(self.view.bgr.reshape(-1, 3)[cells[holes]], newer.view, there[holes])
        unique = int(np.count_nonzero(~has_gone & (verdicts != SURFACE)))
        return self._with_gone(cells[has_gone]) if has_gone.any() else self, unique


def looks_different(colours: Array, view: DepthView, cells: Array) -> Array:
    """Which of N uint8 BGR colours are plainly not those of the view's N cells."""
    return np.abs(view.bgr.reshape(-1, 3)[cells].astype(np.int16) - colours).max(axis=1, initial=0) > OTHER_COLOUR


@dataclass(frozen=True, eq=False)
class SeenSurface:
    """N samples, in the map's frame."""

    points: Array  # Nx3 metres
    bgr: Array  # Nx3 uint8
    errors: Array  # Nx3 metres: one standard deviation, along the line of sight


@dataclass(frozen=True, eq=False)
class OccupancyMap:
    key_frames: tuple[KeyFrame, ...] = ()  # newest first
    latest: KeyFrame | None = None  # this frame, which may be the first of those too
    empty_since: float = np.inf  # seconds: what was seen empty before then is no longer trusted
    # Nx4: the centres and radii of balls round people and moving things, where only the latest view is trusted.
    restless: Array = field(default_factory=lambda: np.empty((0, 4)))

    @property
    def frames(self) -> list[KeyFrame]:
        """Newest first."""
        if self.latest is None or (self.key_frames and self.key_frames[0].view is self.latest.view):
            return list(self.key_frames)
        return [self.latest, *self.key_frames]

    def occupancy(self, points: Array) -> Array:
        """N int8 for Nx3 points: FREE, OCCUPIED or NOT_SEEN."""
        return self.look(points)[0]

    def look(
        self, points: Array, deviations: float = DEVIATIONS, allowed_for: float = 0.0
    ) -> tuple[Array, Array, Array]:
        """The same; and for each that is OCCUPIED, the index among `frames` and the cell of the view that says so.

        The other arguments are those of `DepthView.look`.
        """
        states = np.full(len(points), FREE, np.int8)
        ranks = np.zeros(len(points), np.uint8)
        deciding_cells = np.zeros(len(points), np.int32)
        # These, like `points`, keep only what no view has decided yet. The first view decides nearly all.
        undecided = np.arange(len(points))
        is_trusted = np.broadcast_to(True, len(points))
        hiders = np.broadcast_to(np.nan, points.shape)  # the newest surface that each lies behind
        for rank, frame in enumerate(self.frames):
            verdicts, cells = frame.look(points, deviations, allowed_for)
            if rank or self.latest is None:
                empty = np.flatnonzero(verdicts == EMPTY)
                stays = is_trusted[empty] & self._stays_empty(frame, points[empty], hiders[empty])
                states[undecided[empty[~stays]]] = NOT_SEEN
            on_surface = np.flatnonzero(verdicts == SURFACE)
            occupied = undecided[on_surface]
            states[occupied] = OCCUPIED
            ranks[occupied] = rank
            deciding_cells[occupied] = cells[on_surface]

            rest = np.flatnonzero((verdicts != SURFACE) & (verdicts != EMPTY))
            undecided = undecided[rest]
            if not len(rest):
                break
            points = points[rest]
            hiders = hiders[rest]
            is_trusted = is_trusted[rest] & (verdicts[rest] != HOLE)
            newly_hidden = (verdicts[rest] == BEHIND) & np.isnan(hiders[:, 0])
            surface = frame.view.points_at(cells[rest[newly_hidden]])
            hiders[newly_hidden] = moved(frame.pose, surface * (1 + ARRIVED / surface[:, 2:]))
        states[undecided] = NOT_SEEN
        return states, ranks, deciding_cells

    def surface(self) -> SeenSurface:
        """All that is occupied, each place from the newest view of it."""
        parts = [(np.empty((0, 3)), np.empty((0, 3), np.uint8), np.empty((0, 3)))]
        frames = self.frames
        for rank, frame in enumerate(frames):
            cells, points = frame.samples()
            for newer in frames[:rank]:
                verdicts, _ = newer.view.look(points, newer.to_camera @ frame.pose)
                is_unseen = (verdicts != SURFACE) & (verdicts != EMPTY)
                cells = cells[is_unseen]
                points = points[is_unseen]
            errors = points * (frame.view.deviation.ravel()[cells] / points[:, 2])[:, None]
            parts.append(
                (moved(frame.pose, points), frame.view.bgr.reshape(-1, 3)[cells], errors @ frame.pose[:3, :3].T)
            )
        return SeenSurface(*(np.concatenate(part) for part in zip(*parts, strict=True)))

    def with_frame(self, frame: KeyFrame) -> "OccupancyMap":
        """With this as the latest view, and as a key frame too if one is due."""
        if self.key_frames:
            last = self.key_frames[0]
            if frame.seconds - last.seconds < 0.9 * KEY_FRAME_PERIOD and frame.apart_from(last) < SAME_VIEWPOINT:
                return replace(self, latest=frame)
        checked = [old.checked_by(frame) for old in self.key_frames]
        alike = [(unique, old) for old, unique in checked if old.apart_from(frame) < SAME_VIEWPOINT]
        alike.sort(key=lambda entry: -entry[0])
        needless = [old for rank, (unique, old) in enumerate(alike) if rank >= EARLIER_FROM_ONE_VIEWPOINT or not unique]
        kept = [frame, *(old for old, _ in checked if old not in needless)]
        if len(kept) > MAX_KEY_FRAMES:
            del kept[_least_worth(kept)]
        return replace(self, key_frames=tuple(kept), latest=frame)

    def without(self, track_id: int) -> "OccupancyMap":
        """Where that object was is not seen."""
        latest = None if self.latest is None else self.latest.without(track_id)
        return replace(self, key_frames=tuple(frame.without(track_id) for frame in self.key_frames), latest=latest)

    def renumbered(self, track_id: int, new_id: int) -> "OccupancyMap":
        """Of the key frames."""
        frames = (
            replace(frame, track_ids=np.where(frame.track_ids == track_id, new_id, frame.track_ids))
            for frame in self.key_frames
        )
        return replace(self, key_frames=tuple(frames))

    def moved(self, pose: Array) -> "OccupancyMap":
        """In another frame, given the 4x4 from this one to it."""
        key_frames = tuple(replace(frame, pose=pose @ frame.pose) for frame in self.key_frames)
        latest = None if self.latest is None else replace(self.latest, pose=pose @ self.latest.pose)
        restless = np.column_stack([moved(pose, self.restless[:, :3]), self.restless[:, 3]])
        return replace(self, key_frames=key_frames, latest=latest, restless=restless)

    def _stays_empty(self, frame: KeyFrame, points: Array, hiders: Array) -> Array:
        """Which of the points that an earlier view saw empty may be taken to be so still."""
        if frame.seconds < self.empty_since:
            return np.zeros(len(points), bool)
        stays = frame.look(hiders)[0] != EMPTY
        for *center, radius in self.restless:
            stays &= np.linalg.norm(points - center, axis=1) > radius
        return stays


def _least_worth(frames: list[KeyFrame]) -> int:
    """The index of the one, among frames that are newest first, that is most like a newer one for its age."""
    places = np.array([frame.pose[:3, 3] for frame in frames])
    turns = np.array([frame.pose[:3, :3].ravel() for frame in frames])
    distances = np.array([frame.view.distance for frame in frames])
    apart = np.linalg.norm(places[:, None] - places, axis=2) / distances[:, None]
    apart += np.linalg.norm(turns[:, None] - turns, axis=2) / np.sqrt(8)
    from_newer = np.where(np.tri(len(frames), k=-1, dtype=bool), np.minimum(apart, 1), np.inf).min(axis=1)
    ages = frames[0].seconds - np.array([frame.seconds for frame in frames])
    return int(np.argmin(from_newer / (1 + ages / HALF_WORTH_AFTER)))
