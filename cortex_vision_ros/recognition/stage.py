"""The categorisation stage: one look a frame, at what attention chooses, with the answers kept on each track."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import cv2
import numpy as np

from cortex_vision_ros.base.images import Array, colour
from cortex_vision_ros.base.settings import Settings, setting
from cortex_vision_ros.camera.rig import StereoRig
from cortex_vision_ros.gist.faces import Window, find_faces
from cortex_vision_ros.gist.scene import Context
from cortex_vision_ros.recognition.gallery import Gallery
from cortex_vision_ros.recognition.recogniser import Recogniser, ranked
from cortex_vision_ros.recognition.thesis.face import CLASSIFIERS, face_view
from cortex_vision_ros.recognition.views import View
from cortex_vision_ros.segregation.objects import UNKNOWN, ProtoObject, Segregation
from cortex_vision_ros.segregation.tracking import Tracker

FIRST_WAIT, LONGEST_WAIT = 1.0, 8.0  # seconds between looks at one object, doubling
CHANGE_WAIT, CHANGED_AREA = 0.3, 1.5
MOST_LOOKS_AVERAGED = 4
HYPOTHESES, FAINTEST = 3, 0.02
FORGOTTEN_AFTER = 60.0
FIRST_FACE_ID = 10**9
HEAD_LENGTH = (0.12, 0.35)


@dataclass(frozen=True)
class CategorySettings(Settings):
    recogniser: str = setting("deep", "What recognises taught objects.", choices=("deep", "cortical", "sfhlib"))
    vocabulary: bool = setting(True, "Also name everyday objects that were not taught.")
    threshold: float = setting(0.5, "The probability below which an object is `unknown`.", within=(0, 1))
    looks: int = setting(1, "Objects looked at in each frame.", within=(0, 100))
    face_classifier: str = setting("tuned", "What recognises enrolled faces.", choices=tuple(CLASSIFIERS))


@dataclass(frozen=True)
class Recognisers:
    things: Recogniser
    people: Recogniser | None = None  # None until someone is enrolled

    @classmethod
    def taught_by(cls, gallery: Gallery | None, settings: CategorySettings) -> "Recognisers":
        things = Recogniser(settings.recogniser, vocabulary=settings.vocabulary)
        people = Recogniser("face", classifier=settings.face_classifier)
        if gallery:
            things.know(gallery.views("object"))
            people.know(gallery.views("face"))
        return cls(things, people if people.names else None)

    @property
    def names(self) -> list[str]:
        return self.things.names + (self.people.names if self.people else [])

    def prepare(self) -> None:
        for recogniser in filter(None, (self.things, self.people)):
            recogniser.prepare()


@dataclass
class _Belief:
    seen: float
    looked: float = -np.inf
    looks: int = 0
    area: float = 1.0
    probabilities: dict[str, float] = field(default_factory=dict)

    def changed(self, found: ProtoObject) -> bool:
        return not 1 / CHANGED_AREA < found.window[2] * found.window[3] / self.area < CHANGED_AREA

    def due(self, found: ProtoObject, now: float) -> bool:
        return now - self.looked >= (
            CHANGE_WAIT if self.changed(found) else min(FIRST_WAIT * 2 ** min(self.looks - 1, 9), LONGEST_WAIT)
        )

    def add(self, probabilities: dict[str, float], found: ProtoObject, now: float) -> None:
        self.looks = 1 + (min(self.looks, 1) if self.changed(found) else self.looks)
        share = 1 / min(self.looks, MOST_LOOKS_AVERAGED)
        names = self.probabilities | probabilities
        self.probabilities = {
            n: (1 - share) * self.probabilities.get(n, 0) + share * probabilities.get(n, 0) for n in names
        }
        self.looked, self.area = now, max(found.window[2] * found.window[3], 1)


class Categoriser:
    def __init__(self, settings: CategorySettings) -> None:
        self.settings = settings
        self._heads = Tracker(itertools.count(FIRST_FACE_ID))
        self._time = -np.inf
        self.use(None)

    def use(self, recognisers: Recognisers | None) -> None:
        """Start afresh with these. With none, every object is `unknown`."""
        self.recognisers = recognisers
        self._beliefs: dict[int, _Belief] = {}

    def update(
        self,
        image: Array,
        depth: Array,
        rig: StereoRig,
        found: Segregation,
        attended: Sequence[int],
        now: float,
        context: Context,
    ) -> list[ProtoObject]:
        """The objects with their categories. `attended` are track ids in the order of the scan path."""
        self._beliefs = {
            track: b for track, b in self._beliefs.items() if now >= self._time and now - b.seen < FORGOTTEN_AFTER
        }
        self._time, objects = now, found.objects
        if self.recognisers and self.recognisers.people and not found.blind:
            objects = objects + self._heads.update(_loose_faces(image, depth, rig, found), now, None, rig, 1.0)
        for o in objects:
            self._beliefs.setdefault(o.track_id, _Belief(now)).seen = now
        order = {track: place for place, track in enumerate(attended)}
        due = [o for o in objects if o.window[2] and self._beliefs[o.track_id].due(o, now)]
        due.sort(key=lambda o: (self._beliefs[o.track_id].looks > 0, order.get(o.track_id, len(order))))
        for o in due[: self.settings.looks]:
            if self.recognisers and self.recognisers.names:
                self._beliefs[o.track_id].add(_look(self.recognisers, colour(image), depth, found, o), o, now)
        return [self._named(o, context) for o in objects]

    def _named(self, found: ProtoObject, context: Context) -> ProtoObject:
        belief = self._beliefs[found.track_id]
        ranking = ranked({name: p for name, p in belief.probabilities.items() if p > FAINTEST}, context.expected)[
            :HYPOTHESES
        ]
        if ranking and ranking[0][1] >= self.settings.threshold:
            return replace(found, ranking=ranking)
        return replace(found, ranking=((UNKNOWN, 1 - (ranking[0][1] if ranking else 0) if belief.looks else 0.0),))


def object_view(image: Array, depth: Array, found: Segregation, proto_object: ProtoObject) -> View:
    return View.checked(image, found.mask(proto_object), depth, float(proto_object.size.max()))


def _look(
    recognisers: Recognisers, image: Array, depth: Array, found: Segregation, proto_object: ProtoObject
) -> dict[str, float]:
    if recognisers.people and (window := _face_on(image, found, proto_object)):
        people = recognisers.people.probabilities(face_view(image, depth, window))
        if not proto_object.label or max(people.values()) >= recognisers.people.threshold:
            return people
    return (
        recognisers.things.probabilities(object_view(image, depth, found, proto_object)) if proto_object.label else {}
    )


def _face_on(image: Array, found: Segregation, proto_object: ProtoObject) -> Window | None:
    """A detected face on the object, or the middle of an upright oval of a head's size (Martins 2013, 7.2)."""
    x, y, width, height = proto_object.window
    if not proto_object.label:
        return proto_object.window
    left, top = max(x - width // 4, 0), max(y - height // 4, 0)
    for u, v, side, _ in find_faces(image[top : y + height * 5 // 4, left : x + width * 5 // 4], 160):
        return left + u, top + v, side, side
    oval = cv2.ellipse(np.zeros((height, width), np.uint8), ((width / 2, height / 2), (width, height), 0), 1, -1) > 0
    mask = found.labels[proto_object.region] == proto_object.label
    is_head = (
        (mask & oval).sum() > 0.85 * (mask | oval).sum()
        and height > 1.1 * width
        and HEAD_LENGTH[0] < proto_object.size.max() < HEAD_LENGTH[1]
    )
    return (x, y + (height - width) * 2 // 3, width, width) if is_head else None


def _loose_faces(image: Array, depth: Array, rig: StereoRig, found: Segregation) -> list[ProtoObject]:
    """Faces that are on no proto-object: a whole person is too large, and usually too far, to be one."""
    heads = []
    for x, y, side, _ in find_faces(image, 400):
        middle = np.s_[y + side // 4 : y + 3 * side // 4, x + side // 4 : x + 3 * side // 4]
        known = depth[middle][depth[middle] > 0]
        if len(known) and not found.labels[middle].any():
            distance = float(np.median(known))
            size = np.array([1, 1.3, 1]) * side * distance / rig.focal
            center = rig.point_at(x + side / 2, y + side / 2, distance + size[2] / 2)
            heads.append(ProtoObject(0, center, size, np.eye(3), 1.0, (x, y, side, side), 0.03 * distance))
    return heads
