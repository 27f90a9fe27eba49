"""Choosing views to learn from, out of a stream of frames.

Every object in view is a candidate, with an evenly spaced sample of its views. The one that is learnt is the one with
the strongest `Reason`. Views that the image's edge cuts, or that something nearer covers, are skipped.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import IntEnum

import cv2
import numpy as np

from cortex_vision_ros.attention.regions import Fixation
from cortex_vision_ros.base.images import Array, colour, shrunk, size_of
from cortex_vision_ros.gist.faces import find_faces
from cortex_vision_ros.motion.egomotion import Motion
from cortex_vision_ros.segregation.objects import PEOPLE, ProtoObject, Segregation
from cortex_vision_ros.teaching.faces import face_view
from cortex_vision_ros.teaching.views import ObjectView, object_view

SCENE_SIDE_PX = 160  # to which a scene's picture is shrunk
FACE_SEARCH_SIDE_PX = 400  # to which a picture is shrunk to find a face
MAX_FACE_CROP_PX = 200  # a picture up to this size in which no face is found is taken for an aligned face

# A view that is skipped.
MIN_EDGE_DISTANCE_PX = 2  # from the image's edge
RIM_PX = 4  # round a mask, where what covers it is sought
MIN_OCCLUDER_LEAD = 0.03  # the share of the object's distance by which that is nearer
MAX_COVERED_SHARE = 0.25  # of its outline
MIN_AREA_SHARE = 0.5  # of the area that it usually shows

# An object that was moved or shown.
MIN_TRAVEL_M = 0.03  # and half its own length besides, since a still object's centre wanders as its mask does
MIN_MEAN_MOTION = 0.35  # of saliency's motion channel, 0 to 1, on an object that is turned where it is
MIN_FRAMES_SEEN = 3
STARTUP_FRAMES = 5  # an object that is first found within these was there all along
MAX_CANDIDATES = 40  # objects whose views are held in memory

CUT = "cut by the image's edge"
COVERED = "partly hidden"


class Reason(IntEnum):
    """Why an object would be the one that is meant, weakest first."""

    PRESENT = 0
    FIXATED = 1
    SHOWN = 2
    MOVED = 3
    SOUGHT = 4


@dataclass
class _EvenSample:
    """A bounded sample that stays even over all that it has been offered."""

    capacity: int
    views: list[ObjectView] = field(default_factory=list)
    offered: int = 0
    stride: int = 1

    def offer(self, view: ObjectView) -> None:
        if self.offered % self.stride == 0:
            self.views.append(view)
        self.offered += 1
        if len(self.views) >= self.capacity:
            self.views = self.views[::2]
            self.stride *= 2


@dataclass
class _Candidate:
    last: ProtoObject
    first_frame: int
    last_frame: int
    sample: _EvenSample
    skipped: Counter[str] = field(default_factory=Counter)
    frames_seen: int = 0
    frames_as_person: int = 0
    sought: bool = False
    motion: float = 0.0  # summed over those frames
    shift: Array = field(default_factory=lambda: np.zeros(3))  # metres, with the camera's own taken out
    travel: float = 0.0  # the longest that the shift has been
    length: float = 0.0  # metres; the longest that it has been

    @property
    def has_moved(self) -> bool:
        was_carried = self.travel > MIN_TRAVEL_M + self.length / 2
        was_turned = self.motion > MIN_MEAN_MOTION * self.frames_seen
        return was_carried or was_turned

    def follow(self, thing: ProtoObject, to_last: Array | None) -> None:
        """`to_last` is the 4x4 from this camera frame to the one in which it was last seen."""
        if to_last is not None:
            self.shift += to_last[:3, :3] @ thing.center + to_last[:3, 3] - self.last.center
        self.travel = max(self.travel, float(np.linalg.norm(self.shift)))
        self.length = max(self.length, float(thing.size.max()))
        if thing.category in PEOPLE:
            self.frames_as_person += 1
        self.frames_seen += 1
        self.last = thing


class Lesson:
    """Gathers up to `count` views. With no `track_id` it watches every object, to find out which is meant."""

    def __init__(self, kind: str, track_id: int = 0, count: int = 8) -> None:
        self.kind = kind
        self.track_id = track_id
        self.count = count
        self._pictures: list[ObjectView] = []
        self._sample = _EvenSample(4 * count)
        self._candidates: dict[int, _Candidate] = {}
        self._first_fixated = 0
        self._frames = 0
        self._motion: Motion | None = None

    @property
    def views(self) -> list[ObjectView]:
        """Every picture, or views spread over all the time that the thing was well seen."""
        if self._pictures:
            return self._pictures
        views = self._sample.views
        if self.subject:
            views = _whole(self._candidates[self.subject].sample.views)
        if len(views) <= self.count:
            return views
        return [views[round(place)] for place in np.linspace(0, len(views) - 1, self.count)]

    @property
    def subject(self) -> int:
        """The track that is learnt, or 0. A hand or a person is that only if its id was given."""
        tracks = [
            track
            for track, candidate in self._candidates.items()
            if self.track_id or 2 * candidate.frames_as_person < candidate.frames_seen
        ]
        return max(tracks, key=self._rank, default=0)

    @property
    def reason(self) -> Reason:
        return self._reason_for(self.subject) if self.subject else Reason.PRESENT

    @property
    def skipped(self) -> Counter[str]:
        """How many views of the subject were passed over, by the cause."""
        if not self.subject:
            return Counter()
        candidate = self._candidates[self.subject]
        views = candidate.sample.views
        return candidate.skipped + Counter({COVERED: len(views) - len(_whole(views))})

    def see(
        self,
        image: Array,
        depth: Array,
        segmentation: Segregation | None,
        fixations: Sequence[Fixation],
        motion: Motion | None,
    ) -> None:
        """One frame. `depth` is HxW metres, and `segmentation` has the objects' categories where they are known."""
        if self.kind != "object":
            view = self._scene_or_face_view(image, depth)
            if view is not None:
                self._sample.offer(view)
            return
        if segmentation is None or segmentation.blind:
            return
        to_last = motion.since(self._motion).to_last if motion else None
        self._motion = motion
        self._frames += 1
        for thing in segmentation.objects:
            if thing.is_in_view and self.track_id in (0, thing.track_id):
                self._add_view(thing, image, depth, segmentation, to_last)
        self._add_fixations(fixations)
        for track in sorted(self._candidates, key=self._rank)[:-MAX_CANDIDATES]:
            if self._candidates[track].last_frame < self._frames:
                del self._candidates[track]

    def see_picture(self, picture: ObjectView) -> None:
        if self.kind == "object":
            self._pictures.append(picture)
            return
        view = self._scene_or_face_view(picture.image, picture.depth)
        if view is not None:
            self._pictures.append(view)
        elif max(picture.image.shape) <= MAX_FACE_CROP_PX:
            self._pictures.append(picture)

    def _add_view(
        self, thing: ProtoObject, image: Array, depth: Array, segmentation: Segregation, to_last: Array | None
    ) -> None:
        if thing.track_id not in self._candidates:
            self._candidates[thing.track_id] = _Candidate(
                thing, self._frames, self._frames, _EvenSample(4 * self.count)
            )
        candidate = self._candidates[thing.track_id]
        candidate.follow(thing, to_last if candidate.last_frame == self._frames - 1 else None)
        candidate.last_frame = self._frames
        view = object_view(image, depth, segmentation, thing)
        if _is_cut(thing, image):
            candidate.skipped[CUT] += 1
        elif _is_covered(view):
            candidate.skipped[COVERED] += 1
        else:
            candidate.sample.offer(view)

    def _add_fixations(self, fixations: Sequence[Fixation]) -> None:
        for fixation in fixations:
            if candidate := self._candidates.get(fixation.track_id):
                candidate.motion += fixation.motion
                if fixation.match:
                    candidate.sought = True
                if not self._first_fixated:
                    self._first_fixated = fixation.track_id

    def _reason_for(self, track: int) -> Reason:
        candidate = self._candidates[track]
        if candidate.sought:
            return Reason.SOUGHT
        if candidate.frames_seen >= MIN_FRAMES_SEEN:
            if candidate.has_moved:
                return Reason.MOVED
            stayed = candidate.frames_seen > 0.8 * (self._frames - candidate.first_frame)
            if candidate.first_frame > STARTUP_FRAMES and stayed and candidate.frames_seen > self._frames / 3:
                return Reason.SHOWN
        return Reason.FIXATED if track == self._first_fixated else Reason.PRESENT

    def _rank(self, track: int) -> tuple[Reason, int]:
        return self._reason_for(track), self._candidates[track].frames_seen

    def _scene_or_face_view(self, image: Array, depth: Array | None) -> ObjectView | None:
        if self.kind == "scene":
            return ObjectView.checked(shrunk(image, SCENE_SIDE_PX))
        faces = find_faces(image, FACE_SEARCH_SIDE_PX)
        if not faces:
            return None
        widths = [width for _, _, width, _ in faces]
        return face_view(colour(image), depth, faces[widths.index(max(widths))])


def _is_cut(thing: ProtoObject, image: Array) -> bool:
    x, y, width, height = thing.window
    image_width, image_height = size_of(image)
    return min(x, y, image_width - x - width, image_height - y - height) < MIN_EDGE_DISTANCE_PX


def _is_covered(view: ObjectView) -> bool:
    """Whether much of what lies just outside its outline is nearer than the nearest of it just inside."""
    if view.mask is None or view.depth is None:
        return False
    square = np.ones((2 * RIM_PX + 1, 2 * RIM_PX + 1), np.uint8)
    rim = (cv2.dilate(view.mask.view(np.uint8), square) > 0) & ~view.mask
    own = np.where(view.mask & np.isfinite(view.depth), view.depth, np.float32(np.inf))
    nearest_inside = cv2.erode(own, square)
    in_front = rim & np.isfinite(nearest_inside) & (view.depth < (1 - MIN_OCCLUDER_LEAD) * nearest_inside)
    return bool(in_front.sum() > MAX_COVERED_SHARE * rim.sum())


def _whole(views: list[ObjectView]) -> list[ObjectView]:
    """Without those that show only a small part of what the others do."""
    areas = [_area(view) for view in views]
    usual = np.median(areas) if areas else 0.0
    return [view for view, area in zip(views, areas, strict=True) if area >= MIN_AREA_SHARE * usual]


def _area(view: ObjectView) -> float:
    """In pixels at one metre."""
    if view.mask is None or view.depth is None:
        return 0.0
    distances = view.depth[view.mask & np.isfinite(view.depth)]
    return float(view.mask.sum() * np.median(distances) ** 2) if len(distances) else 0.0
