"""Top-down search: what `look_for` may name, and what answers to it."""

from collections.abc import Collection
from dataclasses import replace

import cv2
import numpy as np

from cortex_vision_ros.attention.regions import Fixation
from cortex_vision_ros.base.images import Array, colour, shrunk
from cortex_vision_ros.base.settings import check_name
from cortex_vision_ros.camera.rig import StereoRig
from cortex_vision_ros.gist.shapes import KINDS, Shape
from cortex_vision_ros.segregation.objects import ProtoObject, Segregation

HUES = {
    "red": (-18, 12),
    "orange": (12, 42),
    "yellow": (42, 70),
    "green": (70, 170),
    "blue": (170, 255),
    "purple": (255, 305),
    "pink": (305, 342),
}
COLOURS = (*HUES, "black", "white")
SYNONYMS = {"mug": "cup", "glass": "cup", "jug": "pitcher", "power drill": "drill", "tin": "can"}
WORKING_SIDE = 160
FEWEST_CELLS = 12
COLOURED_SHARE = 0.4  # of an object
SHAPED_SHARE = 0.4  # of an object's window that a shape must fill to be the object's own

Query = tuple[str, str]  # shape, colour or category, and its name


def parse_query(text: str, categories: Collection[str]) -> Query | None:
    """A bare name is a category if there is one, so the fruit is `orange` and the colour `colour:orange`."""
    if not text.strip():
        return None
    known = {"category": list(categories), "shape": list(KINDS), "colour": list(COLOURS)}
    spellings = {f"{kind}:{name}": (kind, name) for kind, names in known.items() for name in names}
    spellings |= {other: ("category", name) for other, name in SYNONYMS.items() if name in categories}
    spellings |= {name: (kind, name) for kind, names in reversed(known.items()) for name in names}
    check_name(
        text.strip(), sorted(spellings, key=lambda name: ":" in name), "shape, colour or category to look for called"
    )
    return spellings[text.strip()]


def colour_mask(image: Array, name: str) -> Array:
    hue, saturation, value = cv2.split(cv2.cvtColor(colour(image), cv2.COLOR_BGR2HSV))
    if name in HUES:
        low, high = HUES[name]
        return ((2 * hue.astype(int) - low) % 360 < high - low) & (saturation > 100) & (value > 50)
    return value < 50 if name == "black" else (value > 190) & (saturation < 35)


def mark_matches(
    query: Query, candidates: list[Fixation], image: Array, found: Segregation | None, shapes: list[Shape]
) -> list[Fixation]:
    """The candidates, those that answer marked, and a new one for each answer that is no object."""
    kind, name = query
    extra: list[Fixation]
    objects = [c for c in candidates if c.proto_object]
    if kind == "category":
        hits, extra = [c for c in objects if c.proto_object and c.proto_object.category == name], []
    elif kind == "shape":
        hits, extra = _by_shape([shape for shape in shapes if shape.kind == name], objects, found)
    else:
        hits, extra = _by_colour(name, objects, image, found)
    return [replace(c, match=name) if c in hits else c for c in candidates] + [replace(c, match=name) for c in extra]


def _by_shape(
    shapes: list[Shape], objects: list[Fixation], found: Segregation | None
) -> tuple[list[Fixation], list[Fixation]]:
    hits, extra = [], []
    for shape in shapes:
        window = cv2.boundingRect(np.rint(shape.outline()).astype(np.int32))
        x, y = shape.center
        on_image = found is not None and 0 <= x < found.labels.shape[1] and 0 <= y < found.labels.shape[0]
        label = found.labels[int(y), int(x)] if found and on_image else 0
        owners = [c for c in objects if c.proto_object and c.proto_object.label == label]
        if owners and window[2] * window[3] > SHAPED_SHARE * owners[0].window[2] * owners[0].window[3]:
            hits += owners
        else:
            extra.append(Fixation(x, y, window, shape.score))
    return hits, extra


def _by_colour(
    name: str, objects: list[Fixation], image: Array, found: Segregation | None
) -> tuple[list[Fixation], list[Fixation]]:
    mask = colour_mask(shrunk(image, WORKING_SIDE), name)
    scale = image.shape[1] / mask.shape[1]
    labels = (
        cv2.resize(found.labels, mask.shape[::-1], interpolation=cv2.INTER_NEAREST) if found else np.zeros(mask.shape)
    )
    hits = [
        c
        for c in objects
        if c.proto_object
        and mask[labels == c.proto_object.label].sum() > COLOURED_SHARE * (labels == c.proto_object.label).sum()
    ]
    loose = cv2.morphologyEx(
        (mask & (cv2.dilate((labels > 0).view(np.uint8), None) == 0)).view(np.uint8), cv2.MORPH_OPEN, None
    )
    _, _, stats, centres = cv2.connectedComponentsWithStats(loose)
    extra = [
        Fixation(*((centre + 0.5) * scale - 0.5), tuple(round(side * scale) for side in row[:4]), min(row[4] / 200, 1))  # type: ignore[arg-type,call-arg]
        for row, centre in zip(stats[1:], centres[1:], strict=True)
        if FEWEST_CELLS <= row[4] < mask.size / 5  # more is a wall or a table
    ]
    return hits, extra


def as_target(fixation: Fixation, rig: StereoRig) -> ProtoObject | None:
    """A matching object, or a flat box on a matching patch of some surface. With no depth there is no target."""
    ranking = ((fixation.match, 1.0),)
    if fixation.proto_object:
        found = fixation.proto_object
        return found if found.category == fixation.match else replace(found, ranking=ranking)
    if fixation.point is None:
        return None
    sides = np.array([*fixation.window[2:], 1]) * fixation.point[2] / rig.focal
    return ProtoObject(
        0,
        fixation.point,
        sides,
        np.eye(3),
        fixation.saliency,
        fixation.window,
        0.02 * fixation.point[2],
        ranking=ranking,
    )
