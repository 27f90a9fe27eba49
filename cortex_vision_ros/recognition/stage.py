"""The categorisation stage: attention chooses what is looked at, and the answers are kept on each track.

The taught recogniser runs within the frame. Naming, which gives the words and answers phrases, is slower, and live
it runs on a thread beside the frames.
"""

import math
from collections.abc import Iterator
from concurrent.futures import Executor
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

from cortex_vision_ros.attention.search import Query, parse_query
from cortex_vision_ros.attention.stage import Attention
from cortex_vision_ros.base.errors import InputError
from cortex_vision_ros.base.images import Array, colour
from cortex_vision_ros.base.settings import Settings, setting
from cortex_vision_ros.base.stage import Pace, Stage, Status
from cortex_vision_ros.camera.retina import Frame
from cortex_vision_ros.gist.shapes import Shape
from cortex_vision_ros.gist.stage import Gist, context_of
from cortex_vision_ros.recognition.beliefs import Belief, NamingState, TaughtState
from cortex_vision_ros.recognition.heads import face_on, loose_faces
from cortex_vision_ros.recognition.jobs import Loader, submit_all
from cortex_vision_ros.recognition.lexicon import Lexicon, names_for
from cortex_vision_ros.recognition.model import FACE_CLASSIFIERS
from cortex_vision_ros.recognition.pieces import pieces_with, view_of_all
from cortex_vision_ros.recognition.recogniser import Recogniser, listed_words
from cortex_vision_ros.recognition.searching import Search, needs_appearance
from cortex_vision_ros.segregation.objects import ProtoObject, Segregation
from cortex_vision_ros.segregation.tracking import Tracker
from cortex_vision_ros.stereo.depth import Depth
from cortex_vision_ros.teaching.gallery import Catalogue, Gallery
from cortex_vision_ros.teaching.views import object_view

FORGET_AFTER_S = 0.5  # out of sight, in which another object may have taken its place and its track
FACE_MEMORY_S = 1.0  # for which a face that is not detected keeps its track
FIRST_FACE_ID = 10**9  # above any object's track id
FRAMES_TO_NAME = 5  # within which every object in view has been looked at, however many there are,
FRAMES_TO_ANSWER = 2  # and during a search
MAX_RENAMING_HZ = 3.0  # of all the objects together, so that a busy scene leaves the core free


@dataclass(frozen=True)
class CategorySettings(Settings):
    recogniser: str = setting(
        "deep",
        "What recognises taught objects. `thesis` also takes faces by the thesis's rules.",
        choices=("deep", "cortical", "sfhlib", "thesis"),
    )
    vocabulary: bool = setting(True, "Also name objects that were not taught, and people.")
    words: str = setting(
        "", "Your own categories, with commas between, in place of the built-in words. `person` and `hand` stay."
    )
    threshold: float = setting(0.5, "The probability below which an object is `unknown`, or no target.", within=(0, 1))
    looks: int = setting(
        1, "Objects looked at in each frame. New ones all get their turn within five.", within=(0, 100)
    )
    face_classifier: str = setting("tuned", "What recognises enrolled faces.", choices=tuple(FACE_CLASSIFIERS))

    def __post_init__(self) -> None:
        super().__post_init__()
        listed_words(self.words)


def category_names(settings: CategorySettings, catalogue: Catalogue, recogniser: Recogniser | None) -> list[str]:
    """Every name that an object can be given. A `recogniser` stands in for the gallery's objects and the words."""
    names = _taught_names(catalogue, recogniser)
    words = _words_of(settings, recogniser)
    if words is not None:
        names += names_for(words)
    return list(dict.fromkeys(names))


def _taught_names(catalogue: Catalogue, recogniser: Recogniser | None) -> list[str]:
    objects = [name for name, entry in catalogue.entries.items() if entry.kind == "object"]
    people = [name for name, entry in catalogue.entries.items() if entry.kind == "face"]
    return (recogniser.taught_names if recogniser else objects) + people


def _words_of(settings: CategorySettings, recogniser: Recogniser | None) -> tuple[str, ...] | None:
    """The user's own, none of them for the built-in ones, or None if only what was taught is named."""
    if own_words := listed_words(settings.words):
        return own_words
    if recogniser:
        return recogniser.words if recogniser.vocabulary else None
    return () if settings.vocabulary else None


@dataclass(frozen=True)
class Recognisers:
    objects: Recogniser
    people: Recogniser | None  # None until someone is enrolled

    @property
    def know_anything(self) -> bool:
        return bool(self.objects.taught_names or self.people)


def _learn(settings: CategorySettings, gallery: Gallery | None, objects: Recogniser | None) -> Recognisers:
    if objects is None:
        objects = Recogniser(settings.recogniser)
        if gallery and settings.recogniser == "deep":  # which caches its features, and so need decode no picture
            objects.know(gallery.stored("object"))
        elif gallery:
            objects.know(gallery.views("object"))
    objects.learn()
    faces = gallery.views("face") if gallery else {}
    if not faces:
        return Recognisers(objects, None)
    classifier = settings.face_classifier
    if settings.recogniser == "thesis":
        people = Recogniser("face", classifier=classifier, copies=False, least_cosine=FACE_CLASSIFIERS[classifier])
    else:
        people = Recogniser("face", classifier=classifier)
    people.know(faces)
    people.learn()
    return Recognisers(objects, people)


@dataclass(frozen=True)
class CategorisationInputs:
    frame: Frame
    depth_map: Depth | None
    segmentation: Segregation | None
    attention: Attention | None
    gist: Gist | None


class CategorisationStage(Stage[CategorisationInputs, list[ProtoObject] | None]):
    """With a `background`, all that is slow happens there, and frames meanwhile get the old answers or `unknown`."""

    def __init__(self, ids: Iterator[int], background: Executor | None) -> None:
        self._background = background
        self._heads = Tracker(FIRST_FACE_ID + number for number in ids)
        self._beliefs: dict[int, Belief] = {}
        self._recognisers: Loader[Recognisers] = Loader(background, self._forget_taught)
        self._lexicon: Loader[Lexicon] = Loader(background, self._forget_naming)
        self._search: Loader[Search] = Loader(background, self._forget_matches)
        self._matched: set[int] = set()  # the tracks that answered the search in the last frame
        self._query: Query | None = None
        self._renaming = Pace()

    def configure(
        self,
        settings: CategorySettings,
        gallery: Gallery | None,
        catalogue: Catalogue,
        recogniser: Recogniser | None,
        look_for: str,
    ) -> None:
        with suppress(InputError):  # attention refuses it, and keeps its last search too
            query = parse_query(look_for, category_names(settings, catalogue, recogniser))
            self._query = query if query and query.is_semantic else None
        words = _words_of(settings, recogniser)
        self._settings = settings
        self._has_words = words is not None
        taught = _taught_names(catalogue, recogniser)
        self._seeks_by_appearance = False
        if self._query:
            description = self._query.description
            self._seeks_by_appearance = needs_appearance(description, taught)
            self._search.request((description, taught), partial(Search, description, taught))
        learn = partial(_learn, settings, gallery, recogniser)
        self._recognisers.request((settings.recogniser, settings.face_classifier, catalogue), learn)
        if self._needs_naming:
            self._lexicon.request(words or (), partial(Lexicon, words or ()))
        self._poll()

    def replaced_by(self, fresh: Stage[CategorisationInputs, list[ProtoObject] | None]) -> "CategorisationStage":
        """Itself, with its loaded models, and without its tracks."""
        assert isinstance(fresh, CategorisationStage)
        self._forget_naming()
        self._forget_matches()
        self._beliefs = fresh._beliefs
        self._heads = fresh._heads
        self._renaming = fresh._renaming
        return self

    def step(self, inputs: CategorisationInputs) -> list[ProtoObject] | None:
        """The frame's objects with their categories, then any loose faces. None while blind."""
        self._poll()
        frame = inputs.frame
        segmentation = inputs.segmentation
        if segmentation is None or segmentation.blind or inputs.depth_map is None or frame.rig is None:
            self._remember([], frame.seconds)
            return None
        depth = inputs.depth_map.metres
        objects = segmentation.objects
        recognisers = self._recognisers.value
        if recognisers and recognisers.people:
            faces = loose_faces(frame.left, depth, frame.rig, segmentation)
            objects = objects + self._heads.update(faces, frame.seconds, None, frame.rig, FACE_MEMORY_S)
        self._remember(objects, frame.seconds)
        in_order = _in_scan_order(objects, inputs.attention)
        if self._lexicon.value and self._needs_naming:
            self._run_naming(self._lexicon.value, in_order, frame, depth, segmentation)
        if recognisers and recognisers.know_anything:
            shapes = inputs.gist.shapes if inputs.gist and self._settings.recogniser == "thesis" else None
            self._run_taught(recognisers, in_order, frame, depth, segmentation, shapes)
        expected = context_of(inputs.gist).expected
        return self._answered([self._named(thing, expected) for thing in objects])

    def status(self) -> Status:
        self._poll()
        if fault := self._fault():
            return Status(fault=fault, stands=True)
        if self._recognisers.value is None or (self._needs_naming and self._lexicon.value is None):
            return Status(note="loading the models; objects are `unknown` until then", stands=True)
        jobs = [belief.naming.pending for belief in self._beliefs.values()]
        facts = {"objects waiting for a name": str(sum(not job.done() for job in jobs if job))}
        return Status(facts=facts, stands=True)

    def _fault(self) -> str:
        """What is lost for want of something that could not be loaded, and why. Empty if nothing is."""
        no_grasps = ", and there are no grasps, since any may be a hand" if self._has_words else ""
        if self._recognisers.failure and self._recognisers.value is None:
            return f"every object will be `unknown`{no_grasps}: {self._recognisers.failure}"
        if self._has_words and self._lexicon.failure and self._lexicon.value is None:
            return f"every object will be `unknown` unless it was taught{no_grasps}: {self._lexicon.failure}"
        if self._query and self._seeks_by_appearance and (cause := self._lexicon.failure or self._search.failure):
            return f"the search for {self._query.name!r} gets no answer: {cause}"
        return self._recognisers.failure or (self._lexicon.failure if self._has_words else "")

    @property
    def _needs_naming(self) -> bool:
        return self._has_words or self._seeks_by_appearance

    def _poll(self) -> None:
        """Take up what has been loaded meanwhile."""
        self._recognisers.poll()
        self._lexicon.poll()
        self._search.poll()

    def _forget_matches(self) -> None:
        self._matched = set()

    def _forget_taught(self) -> None:
        for belief in self._beliefs.values():
            belief.taught = TaughtState()

    def _forget_naming(self) -> None:
        for belief in self._beliefs.values():
            belief.naming.cancel()
            belief.naming = NamingState()

    def _remember(self, objects: list[ProtoObject], now: float) -> None:
        present = {thing.track_id for thing in objects}
        for track, belief in list(self._beliefs.items()):
            if track not in present:
                belief.naming.cancel()
                if now - belief.last_seen_s >= FORGET_AFTER_S:
                    del self._beliefs[track]
        for track in present:
            self._beliefs.setdefault(track, Belief(now)).last_seen_s = now

    def _new_per_frame(self, in_view: int) -> int:
        """How many new objects to take in this frame."""
        frames = FRAMES_TO_ANSWER if self._query else FRAMES_TO_NAME
        return max(self._settings.looks, math.ceil(in_view / frames)) if self._settings.looks else 0

    def _run_naming(
        self, lexicon: Lexicon, in_order: list[ProtoObject], frame: Frame, depth: Array, segmentation: Segregation
    ) -> None:
        now = frame.seconds
        states = {thing: self._beliefs[thing.track_id].naming for thing in in_order if thing.label}
        for state in states.values():
            self._collect(state)
        new = [thing for thing, state in states.items() if state.is_new]
        chosen = new[: self._new_per_frame(len(states))]
        if self._settings.looks and self._renaming.is_due(now, MAX_RENAMING_HZ):
            self._renaming.done(now)
            changed = [thing for thing, state in states.items() if state.has_changed(thing, frame.left, now)]
            chosen += changed[:1]
        looks = []
        for thing in chosen:
            state = states[thing]
            view = object_view(frame.left, depth, segmentation, thing)
            pieces = pieces_with(segmentation, thing)
            whole = view_of_all(frame.left, segmentation, pieces) if pieces[1:] else None
            state.other_pieces = tuple(piece.track_id for piece in pieces[1:])
            looks.append(partial(lexicon.name, view, state.result, whole))
        for thing, job in zip(chosen, submit_all(self._background, looks), strict=True):
            states[thing].start(job, thing, frame.left, now)
            if self._background is None:
                self._collect(states[thing])

    def _collect(self, state: NamingState) -> None:
        """A piece of a hand may have been named alone, before the rest was found."""
        state.collect()
        if state.pending or state.result is None:
            return
        if state.result.is_a_person:
            for track in state.other_pieces:
                if (other := self._beliefs.get(track)) and other.naming.result:
                    other.naming.result = state.result
        state.other_pieces = ()

    def _run_taught(
        self,
        recognisers: Recognisers,
        in_order: list[ProtoObject],
        frame: Frame,
        depth: Array,
        segmentation: Segregation,
        shapes: list[Shape] | None,
    ) -> None:
        states = {thing: self._beliefs[thing.track_id].taught for thing in in_order}
        new = [thing for thing, state in states.items() if not state.count]
        due = [thing for thing, state in states.items() if state.count and state.is_due(thing, frame.seconds)]
        chosen = new[: self._new_per_frame(len(states))]
        spare = max(self._settings.looks - len(chosen), 0)
        for thing in chosen + due[:spare]:
            probabilities = _taught_probabilities(recognisers, colour(frame.left), depth, segmentation, thing, shapes)
            states[thing].add(probabilities, thing, frame.seconds)

    def _named(self, thing: ProtoObject, expected: tuple[str, ...]) -> ProtoObject:
        belief = self._beliefs[thing.track_id]
        is_settled = self._is_settled(thing, belief)
        ranking = belief.ranking(expected, self._settings.threshold, self._has_words, is_settled, thing.like_a_hand)
        name, score = ranking[0]
        if self._is_enrolled(name):  # so that whatever keeps off people keeps off them too
            ranking = ((name, score), ("person", score))
        named = replace(thing, ranking=ranking, awaits_name=self._has_words and not is_settled)
        if belief.naming.result:
            named = replace(named, appearance=belief.naming.result.appearance)
        return named

    def _is_enrolled(self, name: str) -> bool:
        recognisers = self._recognisers.value
        return bool(recognisers and recognisers.people and name in recognisers.people.taught_names)

    def _is_settled(self, thing: ProtoObject, belief: Belief) -> bool:
        recognisers = self._recognisers.value
        if recognisers is None or (recognisers.know_anything and not belief.taught.count):
            return False
        if self._has_words and thing.label:
            return belief.naming.result is not None
        return recognisers.know_anything

    def _answered(self, objects: list[ProtoObject]) -> list[ProtoObject]:
        """Each with its probability of being what `look_for` asks for, if that can be said yet."""
        search = self._search.value
        models = self._lexicon if self._seeks_by_appearance else self._recognisers
        if self._query is None or search is None or not (self._search.is_current and models.is_current):
            return objects
        in_view = [thing for thing in objects if thing.is_in_view]
        probabilities = search.probabilities(in_view, [thing.box for thing in in_view])
        # Any object that is still to be looked at may be the leftmost, or the landmark. It makes new matches wait.
        is_open = not search.description.is_plain and any(
            thing.label and not search.can_judge(thing) for thing in in_view
        )
        answers = {}
        for thing, probability in zip(in_view, probabilities.tolist(), strict=True):
            if probability < self._settings.threshold:
                probability = 0.0
            if (probability or search.can_judge(thing)) and (not is_open or thing.track_id in self._matched):
                answers[thing] = (self._query.name, probability)
        self._matched = {thing.track_id for thing, (_, probability) in answers.items() if probability}
        return [replace(thing, answer=answers[thing]) if thing in answers else thing for thing in objects]


def _in_scan_order(objects: list[ProtoObject], attention: Attention | None) -> list[ProtoObject]:
    """Those in view, the fixated one first."""
    fixations = attention.fixations if attention else []
    places = {fixation.track_id: place for place, fixation in enumerate(fixations)}
    in_view = [thing for thing in objects if thing.is_in_view]
    return sorted(in_view, key=lambda thing: places.get(thing.track_id, len(fixations)))


def _taught_probabilities(
    recognisers: Recognisers,
    image: Array,
    depth: Array,
    segmentation: Segregation,
    proto_object: ProtoObject,
    shapes: list[Shape] | None,
) -> dict[str, float]:
    is_loose_face = not proto_object.label
    if recognisers.people and (window := face_on(image, segmentation, proto_object, shapes)):
        from cortex_vision_ros.teaching.faces import face_view  # only once someone is enrolled

        people = recognisers.people.taught_probabilities(face_view(image, depth, window))
        if is_loose_face or max(people.values()) >= recognisers.people.threshold:
            return people
    return recognisers.objects.taught_probabilities(object_view(image, depth, segmentation, proto_object))
