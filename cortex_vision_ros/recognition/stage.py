"""The categorisation stage: one look a frame, at what attention chooses, with the answers kept on each track."""

import time
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, Future
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from cortex_vision_ros.attention.stage import Attended
from cortex_vision_ros.base.errors import InputError
from cortex_vision_ros.base.images import Array, colour
from cortex_vision_ros.base.settings import Settings, setting
from cortex_vision_ros.base.stage import Stage, Status
from cortex_vision_ros.camera.retina import Frame
from cortex_vision_ros.gist.stage import Gist, context_of
from cortex_vision_ros.recognition import vocabulary
from cortex_vision_ros.recognition.beliefs import Belief
from cortex_vision_ros.recognition.gallery import Catalogue, Gallery
from cortex_vision_ros.recognition.heads import face_on, loose_faces
from cortex_vision_ros.recognition.recogniser import Recogniser
from cortex_vision_ros.recognition.thesis.face import CLASSIFIERS, face_view
from cortex_vision_ros.recognition.views import View
from cortex_vision_ros.segregation.objects import ProtoObject, Segregation
from cortex_vision_ros.segregation.tracking import Tracker
from cortex_vision_ros.stereo.depth import Depth

FORGOTTEN_AFTER = 60.0  # seconds
FACE_MEMORY = 1.0
RETRY = 30.0  # seconds before missing weights are looked for again
FACE_IDS_FROM = 10**9


@dataclass(frozen=True)
class CategorySettings(Settings):
    recogniser: str = setting("deep", "What recognises taught objects.", choices=("deep", "cortical", "sfhlib"))
    vocabulary: bool = setting(True, "Also name everyday objects that were not taught.")
    threshold: float = setting(0.5, "The probability below which an object is `unknown`.", within=(0, 1))
    looks: int = setting(1, "Objects looked at in each frame.", within=(0, 100))
    face_classifier: str = setting("tuned", "What recognises enrolled faces.", choices=tuple(CLASSIFIERS))


def category_names(settings: CategorySettings, catalogue: Catalogue, recogniser: Recogniser | None) -> list[str]:
    """Every name that an object can be given. A `recogniser` stands in for the gallery's objects and the words."""
    people = [name for name, thing in catalogue.things.items() if thing.kind == "face"]
    if recogniser:
        return recogniser.names + people
    names = [name for name, thing in catalogue.things.items() if thing.kind == "object"]
    if settings.vocabulary:
        names += [word for word in vocabulary.WORDS if word not in names]
    return names + people


@dataclass(frozen=True)
class Recognisers:
    things: Recogniser
    people: Recogniser | None  # None until someone is enrolled


def _learn(settings: CategorySettings, gallery: Gallery | None, things: Recogniser | None) -> Recognisers:
    if things is None:
        things = Recogniser(settings.recogniser, vocabulary=settings.vocabulary)
        things.know(gallery.views("object") if gallery else {})
    things.prepare()
    faces = gallery.views("face") if gallery else {}
    if not faces:
        return Recognisers(things, None)
    people = Recogniser("face", classifier=settings.face_classifier)
    people.know(faces)
    people.prepare()
    return Recognisers(things, people)


@dataclass(frozen=True)
class CategorisationInputs:
    frame: Frame
    measured: Depth | None
    found: Segregation | None
    attended: Attended | None
    gist: Gist | None


class CategorisationStage(Stage[CategorisationInputs, list[ProtoObject] | None]):
    """With a `background`, loading and learning happen there, and frames meanwhile get the old answers or `unknown`."""

    def __init__(self, ids: Iterator[int], background: Executor | None) -> None:
        self._background = background
        self._heads = Tracker(FACE_IDS_FROM + number for number in ids)
        self._beliefs: dict[int, Belief] = {}
        self._recognisers: Recognisers | None = None
        self._learnt_from: object = None
        self._learning: Future[Recognisers] | None = None
        self._failure = ""
        self._failed_at = 0.0
        self._time = -np.inf

    def configure(
        self, settings: CategorySettings, gallery: Gallery | None, catalogue: Catalogue, recogniser: Recogniser | None
    ) -> None:
        self._settings = settings
        sources = (settings.recogniser, settings.vocabulary, settings.face_classifier, catalogue)
        if sources != self._learnt_from:
            self._learnt_from = sources
            self._lesson = partial(_learn, settings, gallery, recogniser)
            self._start_learning()

    def step(self, inputs: CategorisationInputs) -> list[ProtoObject] | None:
        """The frame's objects with their categories, then any loose faces. None while blind."""
        self._tend_learning()
        frame = inputs.frame
        found = inputs.found
        if found is None or found.blind or inputs.measured is None or frame.rig is None:
            return None
        depth = inputs.measured.metres
        objects = found.objects
        if self._recognisers and self._recognisers.people:
            faces = loose_faces(frame.left, depth, frame.rig, found)
            objects = objects + self._heads.update(faces, frame.seconds, None, frame.rig, FACE_MEMORY)
        self._remember(objects, frame.seconds)
        if self._recognisers and (self._recognisers.things.names or self._recognisers.people):
            for thing in self._worth_a_look(objects, inputs.attended, frame.seconds):
                probabilities = _look(self._recognisers, colour(frame.left), depth, found, thing)
                self._beliefs[thing.track_id].add(probabilities, thing, frame.seconds)
        expected = context_of(inputs.gist).expected
        return [
            replace(thing, ranking=self._beliefs[thing.track_id].ranking(expected, self._settings.threshold))
            for thing in objects
        ]

    def status(self) -> Status:
        self._tend_learning()
        if self._failure:
            return Status(fault=self._failure, stands=True)
        if self._recognisers is None:
            return Status(note="loading the networks; objects are `unknown` until then", stands=True)
        return Status()

    def _start_learning(self) -> None:
        if self._learning:
            self._learning.cancel()
        if self._background:
            self._learning = self._background.submit(self._lesson)
        else:
            self._adopt(self._lesson)

    def _tend_learning(self) -> None:
        if self._learning and self._learning.done():
            finished = self._learning
            self._learning = None
            self._adopt(finished.result)
        elif self._background and self._failure and not self._learning and time.monotonic() - self._failed_at > RETRY:
            self._start_learning()

    def _adopt(self, learn: Callable[[], Recognisers]) -> None:
        try:
            self._recognisers = learn()
        except InputError as error:
            self._failure = str(error)
            self._failed_at = time.monotonic()
            return
        self._failure = ""
        self._beliefs = {}

    def _remember(self, objects: list[ProtoObject], now: float) -> None:
        if now < self._time:
            self._beliefs = {}
        self._time = now
        self._beliefs = {
            track: belief for track, belief in self._beliefs.items() if now - belief.seen < FORGOTTEN_AFTER
        }
        for thing in objects:
            self._beliefs.setdefault(thing.track_id, Belief(now)).seen = now

    def _worth_a_look(self, objects: list[ProtoObject], attended: Attended | None, now: float) -> list[ProtoObject]:
        """Those never looked at come first, and otherwise the scan path gives the order."""
        fixations = attended.fixations if attended else []
        order = {fixation.track_id: place for place, fixation in enumerate(fixations)}
        due = [thing for thing in objects if thing.window[2] and self._beliefs[thing.track_id].is_due(thing, now)]
        due.sort(key=lambda thing: (self._beliefs[thing.track_id].looks > 0, order.get(thing.track_id, len(fixations))))
        return due[: self._settings.looks]


def object_view(image: Array, depth: Array, found: Segregation, proto_object: ProtoObject) -> View:
    """The object cut out of an HxWx3 image and its HxW metres."""
    return View.checked(image, found.mask(proto_object), depth, float(proto_object.size.max()))


def _look(
    recognisers: Recognisers, image: Array, depth: Array, found: Segregation, proto_object: ProtoObject
) -> dict[str, float]:
    is_loose_face = not proto_object.label
    if recognisers.people and (window := face_on(image, found, proto_object)):
        people = recognisers.people.probabilities(face_view(image, depth, window))
        if is_loose_face or max(people.values()) >= recognisers.people.threshold:
            return people
    return recognisers.things.probabilities(object_view(image, depth, found, proto_object))
