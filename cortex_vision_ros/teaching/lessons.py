"""Views to learn from, picked out of what the cortex sees."""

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

SCENE_SIDE = 160  # pixels, as are the next four
FACE_SEARCH_SIDE = 400
LARGEST_CROP = 200  # a picture up to this size in which no face is found is taken for an aligned face
IMAGE_EDGE = 2
RIM = 4  # round a mask, where what covers it is sought
IN_FRONT = 0.03  # of its distance, by which that is nearer
COVERED_RIM = 0.25  # the share of its outline that may be hidden
SMALLEST_PART = 0.5  # of the area that it usually shows
LEAST_TRAVEL = 0.03  # metres, and half its own length besides, since a still thing's centre wanders as its mask does
STIRRING = 0.35  # the mean of the motion channel on a thing that is turned where it is
FEWEST_SIGHTINGS = 3  # before a thing counts as moved or shown
SETTLING_FRAMES = 5  # a thing that is first found within these was there all along
MOST_CANDIDATES = 40

CUT = "cut by the image's edge"
COVERED = "partly hidden"


class Claim(IntEnum):
    """Why an object would be the one that is meant, weakest first."""

    PRESENT = 0
    FIXATED = 1
    SHOWN = 2
    MOVED = 3
    SOUGHT = 4


@dataclass
class _Spread:
    """A bounded sample that stays even over all that it has been offered."""

    most: int
    views: list[ObjectView] = field(default_factory=list)
    offered: int = 0
    stride: int = 1

    def offer(self, view: ObjectView) -> None:
        if self.offered % self.stride == 0:
            self.views.append(view)
        self.offered += 1
        if len(self.views) >= self.most:
            self.views = self.views[::2]
            self.stride *= 2


@dataclass
class _Candidate:
    last: ProtoObject
    first_frame: int
    last_frame: int
    sample: _Spread
    skipped: Counter[str] = field(default_factory=Counter)
    sightings: int = 0
    as_a_person: int = 0  # sightings
    sought: bool = False
    motion: float = 0.0  # summed over the sightings
    shift: Array = field(default_factory=lambda: np.zeros(3))  # metres, with the camera's own taken out
    travel: float = 0.0  # the longest that the shift has been
    length: float = 0.0  # metres; the longest that it has been

    @property
    def has_moved(self) -> bool:
        return self.travel > LEAST_TRAVEL + self.length / 2 or self.motion > STIRRING * self.sightings

    def follow(self, thing: ProtoObject, to_last: Array | None) -> None:
        """`to_last` is the 4x4 from this camera frame to that of the last sighting."""
        if to_last is not None:
            self.shift += to_last[:3, :3] @ thing.center + to_last[:3, 3] - self.last.center
        self.travel = max(self.travel, float(np.linalg.norm(self.shift)))
        self.length = max(self.length, float(thing.size.max()))
        self.as_a_person += thing.category in PEOPLE
        self.sightings += 1
        self.last = thing


class Lesson:
    """Gathers up to `count` views. With no `track_id` it watches every object, to find out which is meant."""

    def __init__(self, kind: str, track_id: int = 0, count: int = 8) -> None:
        self.kind = kind
        self.track_id = track_id
        self.count = count
        self._pictures: list[ObjectView] = []
        self._sample = _Spread(4 * count)
        self._candidates: dict[int, _Candidate] = {}
        self._first_fixated = 0
        self._frames = 0
        self._motion: Motion | None = None

    @property
    def views(self) -> list[ObjectView]:
        """Every picture, or views spread over all the time that the thing was well seen."""
        if self._pictures:
            return self._pictures
        views = _whole(self._candidates[self.subject].sample.views) if self.subject else self._sample.views
        if len(views) <= self.count:
            return views
        return [views[round(place)] for place in np.linspace(0, len(views) - 1, self.count)]

    @property
    def subject(self) -> int:
        """The track that is learnt, or 0. A hand or a person is that only if its id was given."""
        tracks = [
            track
            for track, candidate in self._candidates.items()
            if self.track_id or 2 * candidate.as_a_person < candidate.sightings
        ]
        return max(tracks, key=self._standing, default=0)

    @property
    def claim(self) -> Claim:
        return self._claim_of(self.subject) if self.subject else Claim.PRESENT

    @property
    def skipped(self) -> Counter[str]:
        """How many views of the subject were passed over, by the reason."""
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
        """One frame. `depth` is HxW metres, and `found` has the objects' categories where they are known."""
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
                self._watch(thing, image, depth, segmentation, to_last)
        self._attend(fixations)
        for track in sorted(self._candidates, key=self._standing)[:-MOST_CANDIDATES]:
            if self._candidates[track].last_frame < self._frames:
                del self._candidates[track]

    def see_picture(self, picture: ObjectView) -> None:
        if self.kind == "object":
            self._pictures.append(picture)
            return
        view = self._scene_or_face_view(picture.image, picture.depth)
        if view is not None:
            self._pictures.append(view)
        elif max(picture.image.shape) <= LARGEST_CROP:
            self._pictures.append(picture)

    def _watch(
        self, thing: ProtoObject, image: Array, depth: Array, segmentation: Segregation, to_last: Array | None
    ) -> None:
        if thing.track_id not in self._candidates:
            self._candidates[thing.track_id] = _Candidate(thing, self._frames, self._frames, _Spread(4 * self.count))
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

    def _attend(self, fixations: Sequence[Fixation]) -> None:
        for fixation in fixations:
            if candidate := self._candidates.get(fixation.track_id):
                candidate.motion += fixation.motion
                candidate.sought |= bool(fixation.match)
                self._first_fixated = self._first_fixated or fixation.track_id

    def _claim_of(self, track: int) -> Claim:
        candidate = self._candidates[track]
        if candidate.sought:
            return Claim.SOUGHT
        if candidate.sightings >= FEWEST_SIGHTINGS:
            if candidate.has_moved:
                return Claim.MOVED
            stayed = candidate.sightings > 0.8 * (self._frames - candidate.first_frame)
            if candidate.first_frame > SETTLING_FRAMES and stayed and candidate.sightings > self._frames / 3:
                return Claim.SHOWN
        return Claim.FIXATED if track == self._first_fixated else Claim.PRESENT

    def _standing(self, track: int) -> tuple[Claim, int]:
        return self._claim_of(track), self._candidates[track].sightings

    def _scene_or_face_view(self, image: Array, depth: Array | None) -> ObjectView | None:
        if self.kind == "scene":
            return ObjectView.checked(shrunk(image, SCENE_SIDE))
        faces = find_faces(image, FACE_SEARCH_SIDE)
        if not faces:
            return None
        widths = [width for _, _, width, _ in faces]
        return face_view(colour(image), depth, faces[widths.index(max(widths))])


def _is_cut(thing: ProtoObject, image: Array) -> bool:
    x, y, width, height = thing.window
    image_width, image_height = size_of(image)
    return min(x, y, image_width - x - width, image_height - y - height) < IMAGE_EDGE


def _is_covered(view: ObjectView) -> bool:
    """Whether much of what lies just outside its outline is nearer than the nearest of it just inside."""
    if view.mask is None or view.depth is None:
        return False
    square = np.ones((2 * RIM + 1, 2 * RIM + 1), np.uint8)
    rim = (cv2.dilate(view.mask.view(np.uint8), square) > 0) & ~view.mask
    own = np.where(view.mask & np.isfinite(view.depth), view.depth, np.float32(np.inf))
    nearest_inside = cv2.erode(own, square)
    in_front = rim & np.isfinite(nearest_inside) & (view.depth < (1 - IN_FRONT) * nearest_inside)
    return bool(in_front.sum() > COVERED_RIM * rim.sum())


def _whole(views: list[ObjectView]) -> list[ObjectView]:
    """Without those that show only a small part of what the others do."""
    areas = [_area(view) for view in views]
    usual = np.median(areas) if areas else 0.0
    return [view for view, area in zip(views, areas, strict=True) if area >= SMALLEST_PART * usual]


def _area(view: ObjectView) -> float:
    """In pixels at one metre."""
    if view.mask is None or view.depth is None:
        return 0.0
    distances = view.depth[view.mask & np.isfinite(view.depth)]
    return float(view.mask.sum() * np.median(distances) ** 2) if len(distances) else 0.0
