"""The categorisation stage: attention chooses what is looked at, and the answers are kept on each track.

A quick look, on the frame's own path, tells what was taught. A careful one, beside the frames, gives words and
answers phrases.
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
from cortex_vision_ros.gist.stage import Gist, context_of
from cortex_vision_ros.recognition.beliefs import Belief, CarefulLooks, QuickLooks
from cortex_vision_ros.recognition.everyday import is_about_people
from cortex_vision_ros.recognition.heads import face_on, loose_faces
from cortex_vision_ros.recognition.jobs import Loaded, started
from cortex_vision_ros.recognition.lexicon import Lexicon, Phrase, names_for
from cortex_vision_ros.recognition.model import FACE_CLASSIFIERS
from cortex_vision_ros.recognition.recogniser import Recogniser, listed_words
from cortex_vision_ros.segregation.objects import NOT_LOOKED_AT, PEOPLE, ProtoObject, Segregation
from cortex_vision_ros.segregation.tracking import Tracker
from cortex_vision_ros.stereo.depth import Depth
from cortex_vision_ros.teaching.gallery import Catalogue, Gallery
from cortex_vision_ros.teaching.views import object_view

FORGOTTEN_AFTER = 0.5  # seconds out of sight, in which another thing may have taken its place and its track
FACE_MEMORY = 1.0
FACE_IDS_FROM = 10**9
SECOND_LOOKS_HZ = 3.0  # careful ones, of all the objects together, so that a restless scene leaves the core free


@dataclass(frozen=True)
class CategorySettings(Settings):
    recogniser: str = setting(
        "deep", "What recognises taught objects.", choices=("deep", "cortical", "sfhlib", "thesis")
    )
    vocabulary: bool = setting(True, "Also name objects that were not taught, and people.")
    words: str = setting(
        "", "Your own categories, with commas between, in place of the built-in words. `person` and `hand` stay."
    )
    threshold: float = setting(0.5, "The probability below which an object is `unknown`, or no target.", within=(0, 1))
    looks: int = setting(1, "Objects looked at in each frame. A search may look at more.", within=(0, 100))
    face_classifier: str = setting("tuned", "What recognises enrolled faces.", choices=FACE_CLASSIFIERS)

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
    objects = [name for name, thing in catalogue.entries.items() if thing.kind == "object"]
    people = [name for name, thing in catalogue.entries.items() if thing.kind == "face"]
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
    things: Recogniser
    people: Recogniser | None  # None until someone is enrolled

    @property
    def know_anything(self) -> bool:
        return bool(self.things.taught_names or self.people)


def _learn(settings: CategorySettings, gallery: Gallery | None, things: Recogniser | None) -> Recognisers:
    if things is None:
        things = Recogniser(settings.recogniser)
        if gallery:
            things.know(gallery.stored("object") if settings.recogniser == "deep" else gallery.views("object"))
    things.learn()
    faces = gallery.views("face") if gallery else {}
    if not faces:
        return Recognisers(things, None)
    people = Recogniser("face", classifier=settings.face_classifier)
    people.know(faces)
    people.learn()
    return Recognisers(things, people)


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
        self._heads = Tracker(FACE_IDS_FROM + number for number in ids)
        self._beliefs: dict[int, Belief] = {}
        self._recognisers: Loaded[Recognisers] = Loaded(background, self._forget_quick_looks)
        self._lexicon: Loaded[Lexicon] = Loaded(background, self._forget_careful_looks)
        self._phrase: Loaded[Phrase] = Loaded(background)
        self._query: Query | None = None
        self._second_looks = Pace()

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
        self._sought_phrase = self._query.name if self._query and self._query.name not in taught else ""
        lesson = partial(_learn, settings, gallery, recogniser)
        self._recognisers.want((settings.recogniser, settings.face_classifier, catalogue), lesson)
        if self._looks_carefully:
            self._lexicon.want(words or (), partial(Lexicon, words or ()))
        self._tend()

    def replaced_by(self, fresh: Stage[CategorisationInputs, list[ProtoObject] | None]) -> "CategorisationStage":
        """Itself, with its loaded models, and without its tracks."""
        assert isinstance(fresh, CategorisationStage)
        self._forget_careful_looks()
        self._beliefs = fresh._beliefs
        self._heads = fresh._heads
        self._second_looks = fresh._second_looks
        return self

    def step(self, inputs: CategorisationInputs) -> list[ProtoObject] | None:
        """The frame's objects with their categories, then any loose faces. None while blind."""
        self._tend()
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
            objects = objects + self._heads.update(faces, frame.seconds, None, frame.rig, FACE_MEMORY)
        self._remember(objects, frame.seconds)
        in_order = _in_scan_order(objects, inputs.attention)
        if self._lexicon.value and self._looks_carefully:
            self._look_carefully(self._lexicon.value, in_order, frame, depth, segmentation)
        if recognisers and recognisers.know_anything:
            self._look_quickly(recognisers, in_order, frame, depth, segmentation)
        expected = context_of(inputs.gist).expected
        return [self._named(thing, expected) for thing in objects]

    def status(self) -> Status:
        self._tend()
        if fault := self._fault():
            return Status(fault=fault, stands=True)
        if self._recognisers.value is None or (self._looks_carefully and self._lexicon.value is None):
            return Status(note="loading the networks; objects are `unknown` until then", stands=True)
        jobs = [belief.careful.pending for belief in self._beliefs.values()]
        facts = {"careful looks waiting": str(sum(not job.done() for job in jobs if job))}
        return Status(facts=facts, stands=True)

    def _fault(self) -> str:
        """What is lost for want of something that could not be loaded, and why. Empty if nothing is."""
        no_grasps = ", and there are no grasps, since any may be a hand" if self._has_words else ""
        if self._recognisers.failure and self._recognisers.value is None:
            return f"every object will be `unknown`{no_grasps}: {self._recognisers.failure}"
        if self._has_words and self._lexicon.failure and self._lexicon.value is None:
            return f"every object will be `unknown` unless it was taught{no_grasps}: {self._lexicon.failure}"
        if self._sought_phrase and (cause := self._lexicon.failure or self._phrase.failure):
            return f"the search for {self._sought_phrase!r} gets no answer: {cause}"
        return self._recognisers.failure or (self._lexicon.failure if self._has_words else "")

    @property
    def _looks_carefully(self) -> bool:
        return self._has_words or bool(self._sought_phrase)

    def _tend(self) -> None:
        """Take up what has been loaded meanwhile."""
        self._recognisers.tend()
        self._lexicon.tend()
        if self._lexicon.value and self._sought_phrase:
            lexicon = self._lexicon.value
            self._phrase.want((lexicon, self._sought_phrase), partial(lexicon.read, self._sought_phrase))
        self._phrase.tend()

    def _forget_quick_looks(self) -> None:
        for belief in self._beliefs.values():
            belief.quick = QuickLooks()

    def _forget_careful_looks(self) -> None:
        for belief in self._beliefs.values():
            belief.careful.withdraw()
            belief.careful = CarefulLooks()

    def _remember(self, objects: list[ProtoObject], now: float) -> None:
        present = {thing.track_id for thing in objects}
        for track, belief in list(self._beliefs.items()):
            if track not in present:
                belief.careful.withdraw()
                if now - belief.seen >= FORGOTTEN_AFTER:
                    del self._beliefs[track]
        for track in present:
            self._beliefs.setdefault(track, Belief(now)).seen = now

    def _first_looks(self, in_view: int) -> int:
        """A search is answered within two frames."""
        if self._query and self._settings.looks:
            return max(self._settings.looks, math.ceil(in_view / 2))
        return self._settings.looks

    def _look_carefully(
        self, lexicon: Lexicon, in_order: list[ProtoObject], frame: Frame, depth: Array, segmentation: Segregation
    ) -> None:
        now = frame.seconds
        looks = {thing: self._beliefs[thing.track_id].careful for thing in in_order if thing.label}
        for careful in looks.values():
            careful.collect()
        new = [thing for thing, careful in looks.items() if not (careful.sighting or careful.pending)]
        chosen = new[: self._first_looks(len(looks))]
        if self._settings.looks and self._second_looks.is_due(now, SECOND_LOOKS_HZ):
            self._second_looks.done(now)
            chosen += [thing for thing, careful in looks.items() if careful.has_changed(thing, frame.left, now)][:1]
        for thing in chosen:
            view = object_view(frame.left, depth, segmentation, thing)
            job = started(self._background, partial(lexicon.look, view, looks[thing].sighting))
            looks[thing].ask(job, thing, frame.left, now)
            if self._background is None:
                looks[thing].collect()

    def _look_quickly(
        self,
        recognisers: Recognisers,
        in_order: list[ProtoObject],
        frame: Frame,
        depth: Array,
        segmentation: Segregation,
    ) -> None:
        looks = {thing: self._beliefs[thing.track_id].quick for thing in in_order}
        new = [thing for thing, quick in looks.items() if not quick.count]
        due = [thing for thing, quick in looks.items() if quick.count and quick.is_due(thing, frame.seconds)]
        chosen = new[: self._first_looks(len(looks))]
        chosen += due[: max(self._settings.looks - len(chosen), 0)]
        for thing in chosen:
            looks[thing].add(
                _taught_chances(recognisers, colour(frame.left), depth, segmentation, thing), thing, frame.seconds
            )

    def _named(self, thing: ProtoObject, expected: tuple[str, ...]) -> ProtoObject:
        belief = self._beliefs[thing.track_id]
        is_settled = self._is_settled(thing, belief)
        ranking = belief.ranking(expected, self._settings.threshold, self._has_words, is_settled)
        name, score = ranking[0]
        if self._is_enrolled(name):  # so that whatever keeps off people keeps off them too
            ranking = ((name, score), ("person", score))
        named = replace(thing, ranking=ranking, awaits_name=self._has_words and not is_settled)
        chance = self._chance_that_sought(named, belief, self._query) if self._query else None
        if self._query is None or chance is None:
            return named
        return replace(named, answer=(self._query.name, chance if chance >= self._settings.threshold else 0.0))

    def _is_enrolled(self, name: str) -> bool:
        recognisers = self._recognisers.value
        return bool(recognisers and recognisers.people and name in recognisers.people.taught_names)

    def _is_settled(self, thing: ProtoObject, belief: Belief) -> bool:
        recognisers = self._recognisers.value
        if recognisers is None or (recognisers.know_anything and not belief.quick.count):
            return False
        if self._has_words and thing.label:
            return belief.careful.sighting is not None
        return recognisers.know_anything

    def _chance_that_sought(self, thing: ProtoObject, belief: Belief, query: Query) -> float | None:
        """None until it can be said."""
        if thing.category == query.name:
            return thing.ranking[0][1]
        if not self._sought_phrase:
            is_current = self._recognisers.is_current and thing.ranking != NOT_LOOKED_AT
            return 0.0 if is_current else None
        phrase = self._phrase.value
        sighting = belief.careful.sighting
        if phrase is None or sighting is None or not (self._phrase.is_current and self._lexicon.is_current):
            return None
        if thing.category in PEOPLE and not is_about_people(query.name):  # a target hides what else it is called
            return 0.0
        return phrase.chance(sighting)


def _in_scan_order(objects: list[ProtoObject], attention: Attention | None) -> list[ProtoObject]:
    """Those in view, the fixated one first."""
    fixations = attention.fixations if attention else []
    places = {fixation.track_id: place for place, fixation in enumerate(fixations)}
    in_view = [thing for thing in objects if thing.is_in_view]
    return sorted(in_view, key=lambda thing: places.get(thing.track_id, len(fixations)))


def _taught_chances(
    recognisers: Recognisers, image: Array, depth: Array, segmentation: Segregation, proto_object: ProtoObject
) -> dict[str, float]:
    is_loose_face = not proto_object.label
    if recognisers.people and (window := face_on(image, segmentation, proto_object)):
        from cortex_vision_ros.teaching.faces import face_view  # only once someone is enrolled

        people = recognisers.people.taught_probabilities(face_view(image, depth, window))
        if is_loose_face or max(people.values()) >= recognisers.people.threshold:
            return people
    return recognisers.things.taught_probabilities(object_view(image, depth, segmentation, proto_object))
