"""Top-down search: what `look_for` may name, and what matches it."""

import re
import unicodedata
from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np

from cortex_vision_ros.attention.regions import Fixation, at_cell
from cortex_vision_ros.base.errors import InputError
from cortex_vision_ros.base.images import Array, colour, shrunk, size_of
from cortex_vision_ros.base.settings import check_name
from cortex_vision_ros.camera.rig import StereoRig
from cortex_vision_ros.gist.shapes import KINDS, Shape
from cortex_vision_ros.language.english import ANYTHING
from cortex_vision_ros.language.grammar import parse
from cortex_vision_ros.language.request import Description, Look, reading_of
from cortex_vision_ros.segregation.objects import ProtoObject, Segregation

HUES = {  # degrees
    "red": (-18, 12),
    "orange": (12, 42),
    "yellow": (42, 70),
    "green": (70, 170),
    "blue": (170, 255),
    "purple": (255, 305),
    "pink": (305, 342),
}
COLOURS = (*HUES, "black", "white")
# HSV levels, 0 to 255.
BLACK_VALUE = 50
WHITE_VALUE = 190
WHITE_SATURATION = 35
COLOUR_SATURATION = 100

MAX_PHRASE_LENGTH = 200  # characters
WORKING_SIDE = 160  # cells along the image's longer side, at which colours are sought
MIN_PATCH_CELLS = 12  # of a coloured patch
MAX_PATCH_SHARE = 0.2  # of the image; more is a wall or a table
SALIENT_CELLS = 200  # at which a patch has saliency 1
MIN_COLOURED_SHARE = 0.4  # of an object's cells, for it to have that colour
MIN_SHAPE_SHARE = 0.4  # of an object's window that a shape must fill to be the object's own
PATCH_UNCERTAINTY = 0.02  # of a patch's position, as a share of its distance


class Query(NamedTuple):
    kind: str  # shape, colour, category or phrase
    name: str  # of a phrase, all its words
    description: Description  # of the objects that answer it

    @property
    def is_semantic(self) -> bool:
        """Whether the categorisation stage answers it."""
        return self.kind in ("category", "phrase")

    @property
    def reading(self) -> str:
        """How it was read, in one sentence."""
        if self.is_semantic:
            return reading_of(self.description)
        return f"Looking for the {self.kind} {self.name}."


def parse_query(text: str, categories: Collection[str]) -> Query | None:
    """A bare name is a category if there is one, so the fruit is `orange` and the colour `colour:orange`.

    Letter case, articles and orders make no difference. What is no name is a phrase. Raises an InputError that names
    what is not understood.
    """
    text = unicodedata.normalize("NFC", text).strip()
    if not text:
        return None
    names_by_kind = {"category": categories, "shape": KINDS, "colour": COLOURS}
    if query := _named(text, names_by_kind):
        return query
    prefix, colon, rest = text.partition(":")
    kind = prefix.strip().lower().replace("color", "colour")
    if colon and kind in names_by_kind:
        query = _named(rest.strip(), {kind: names_by_kind[kind]})
        if query is None:
            check_name(rest.strip(), list(names_by_kind[kind]), f"{kind} to look for called")
        return query
    phrase = " ".join(text.split())
    if len(phrase) > MAX_PHRASE_LENGTH or not phrase.isprintable() or not any(map(str.isalpha, phrase)):
        raise InputError(f"the request is {text!r:.80}: give a few words, in at most {MAX_PHRASE_LENGTH} characters")
    description = parse(phrase, categories)
    look = description.looks[0]
    query = _named(look.text, names_by_kind)
    if not look.text and look.colours and not re.search(rf"\b(?:{ANYTHING})\b", phrase.lower()):
        query = _named(look.colours[0], {"colour": COLOURS})  # "find red", but not "the red one"
    if query and query.description == description:
        return query
    return Query("phrase", phrase, description)


def _named(text: str, names_by_kind: Mapping[str, Collection[str]]) -> Query | None:
    """Of names that differ only in case, the one that is spelt so."""
    for kind, names in names_by_kind.items():
        alike = [name for name in names if name.casefold() == text.casefold()]
        if alike:
            name = text if text in alike else alike[0]
            look = Look(colours=(name,)) if kind == "colour" else Look(name.lower(), name.lower())
            return Query(kind, name, Description((look,)))
    return None


def match_probability(proto_object: ProtoObject, name: str) -> float | None:
    """That it is this category or phrase: 0 if it is not, and None if it has not been scored for it yet."""
    scored_name, probability = proto_object.answer
    return probability if scored_name == name else None


def colour_mask(image: Array, name: str) -> Array:
    """HxW bool: where a uint8 image has one of COLOURS."""
    half_hue, saturation, value = cv2.split(cv2.cvtColor(colour(image), cv2.COLOR_BGR2HSV))
    if name == "black":
        return value < BLACK_VALUE
    if name == "white":
        return (value > WHITE_VALUE) & (saturation < WHITE_SATURATION)
    low, high = HUES[name]
    has_hue = (2 * half_hue.astype(int) - low) % 360 < high - low
    return has_hue & (saturation > COLOUR_SATURATION) & (value > BLACK_VALUE)


def mark_matches(
    query: Query, candidates: list[Fixation], image: Array, segmentation: Segregation | None, shapes: list[Shape]
) -> list[Fixation]:
    """The candidates, with the matches marked, and a new one for each match that is not an object."""
    kind, name, _ = query
    objects = [candidate.proto_object for candidate in candidates if candidate.proto_object]
    patches: list[Fixation] = []
    if query.is_semantic:
        matches = [proto_object for proto_object in objects if match_probability(proto_object, name)]
    elif kind == "shape":
        matches, patches = _by_shape([shape for shape in shapes if shape.kind == name], objects, segmentation)
    else:
        matches, patches = _by_colour(name, objects, image, segmentation)

    marked = []
    for candidate in candidates:
        is_match = any(candidate.proto_object is proto_object for proto_object in matches)
        marked.append(replace(candidate, match=name) if is_match else candidate)
    return marked + [replace(patch, match=name) for patch in patches]


def _by_shape(
    shapes: list[Shape], objects: list[ProtoObject], segmentation: Segregation | None
) -> tuple[list[ProtoObject], list[Fixation]]:
    """The objects that have one of the shapes, and a fixation on each shape that is no object's own."""
    matches = []
    patches = []
    for shape in shapes:
        window = cv2.boundingRect(np.rint(shape.outline()).astype(np.int32))
        x, y = shape.center
        label = _label_at(segmentation, x, y)
        owner = next((proto_object for proto_object in objects if proto_object.label == label), None)
        if owner is not None and _area(window) > MIN_SHAPE_SHARE * _area(owner.window):
            matches.append(owner)
        else:
            patches.append(Fixation(x, y, window, shape.score))
    return matches, patches


def _label_at(segmentation: Segregation | None, x: float, y: float) -> int:
    if segmentation is None:
        return 0
    width, height = size_of(segmentation.labels)
    if not (0 <= x < width and 0 <= y < height):
        return 0
    return int(segmentation.labels[int(y), int(x)])


def _area(window: tuple[int, int, int, int]) -> int:
    _, _, width, height = window
    return width * height


def _by_colour(
    name: str, objects: list[ProtoObject], image: Array, segmentation: Segregation | None
) -> tuple[list[ProtoObject], list[Fixation]]:
    """The objects of that colour, and a fixation on each patch of it elsewhere."""
    coloured = colour_mask(shrunk(image, WORKING_SIDE), name)
    if segmentation is None:
        labels = np.zeros(coloured.shape, np.uint16)
    else:
        labels = cv2.resize(segmentation.labels, size_of(coloured), interpolation=cv2.INTER_NEAREST)
    matches = []
    for proto_object in objects:
        own = labels == proto_object.label
        if coloured[own].sum() > MIN_COLOURED_SHARE * own.sum():
            matches.append(proto_object)

    clear_of_objects = cv2.dilate((labels > 0).view(np.uint8), None) == 0
    loose = cv2.morphologyEx((coloured & clear_of_objects).view(np.uint8), cv2.MORPH_OPEN, None)
    _, _, statistics, centres = cv2.connectedComponentsWithStats(loose)
    scale = image.shape[1] / coloured.shape[1]
    patches = []
    for (*window, cells), (x, y) in zip(statistics[1:], centres[1:], strict=True):  # the first is the background
        if MIN_PATCH_CELLS <= cells < MAX_PATCH_SHARE * coloured.size:
            patches.append(at_cell(x, y, window, scale, min(cells / SALIENT_CELLS, 1)))
    return matches, patches


def as_target(fixation: Fixation, rig: StereoRig) -> ProtoObject | None:
    """A matching object, or a flat box on a matching patch of some surface. With no depth there is no target."""
    proto_object = fixation.proto_object
    if proto_object is not None:
        if proto_object.category == fixation.match:
            return proto_object
        probability = match_probability(proto_object, fixation.match) or 1.0  # a shape or colour has none
        return replace(proto_object, ranking=((fixation.match, probability),))
    if fixation.point is None:
        return None
    _, _, width, height = fixation.window
    _, _, distance = fixation.point
    return ProtoObject(
        label=0,
        center=fixation.point,
        size=np.array([width, height, 1]) * distance / rig.focal,
        axes=np.eye(3),
        confidence=fixation.saliency,
        window=fixation.window,
        uncertainty=PATCH_UNCERTAINTY * distance,
        ranking=((fixation.match, 1.0),),
    )
