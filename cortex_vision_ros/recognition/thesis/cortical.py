"""Proto-object categorisation from shape, disparity, conspicuity, luminance and colour (Martins 2013, chapter 5).

The shape is a vector of 718 distances round the outline, and each other cue is a 60x60 map.
"""

from collections.abc import Callable, Mapping, Sequence

import cv2
import numpy as np

from cortex_vision_ros.base.images import Array, grey
from cortex_vision_ros.recognition.model import Model
from cortex_vision_ros.recognition.thesis.classifiers import TemplateMatcher, check_cues, network, tuned_network
from cortex_vision_ros.recognition.thesis.primed import Primed, Shortlisted
from cortex_vision_ros.teaching.views import ObjectView, disparity_cue, standardised
from cortex_vision_ros.v1.conspicuity import conspicuity

SIDE = 60  # pixels, of each map
SECTORS = 359  # round the outline's centroid, as in eq. 5.4
HIDDEN = 2000  # cells
USUAL_CUES = ("shape", "disparity", "conspicuity", "luminance", "colour")
THESIS_CUES = ("shape", "disparity", "edges", "luminance")  # `edges` is its conspicuity, 5.3.3
MIN_COSINE = 0.9  # eq. 5.6's threshold, which the thesis leaves open
SHORTLIST = 5  # classes: the rank that 5.5.2 finds promising for shape alone
ALIKE = 0.6  # the cosine with a taught view at which the answer is as likely as `unknown`

Cue = Callable[[ObjectView], Array]


def shape_vector(mask: Array) -> Array:
    """Eq. 5.4 and 5.5: the outline's greatest, then least, distance from the centroid in each of 359 sectors.

    `mask` is HxW bool and not empty. The result is 718 standardised float32 values.
    """
    contours, _ = cv2.findContours(mask.view(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)
    outline_x, outline_y = np.concatenate(contours).reshape(-1, 2).T
    rows, columns = np.nonzero(mask)
    offsets = (outline_x - columns.mean()) - 1j * (outline_y - rows.mean())
    sectors = ((np.angle(offsets) + np.pi) / (2 * np.pi) * SECTORS).astype(int) % SECTORS
    met = np.unique(sectors)
    profiles = []
    for extreme in (np.fmax, np.fmin):
        distances = np.full(SECTORS, np.nan)
        extreme.at(distances, sectors, np.abs(offsets))
        profiles.append(np.interp(np.arange(SECTORS), met, distances[met], period=SECTORS))
    return standardised(np.array(profiles))


def _shape(view: ObjectView) -> Array:
    cover = view.cover(2 * SIDE) > 0.5
    if view.mask is None or not cover.any():
        return np.zeros(2 * SECTORS, np.float32)
    return shape_vector(cover)


def _conspicuity(view: ObjectView) -> Array:
    luv = cv2.cvtColor(view.alone(SIDE), cv2.COLOR_BGR2Luv)
    strength, _ = conspicuity(cv2.split(luv))
    return standardised(cv2.GaussianBlur(np.sqrt(strength), (0, 0), 1))


def _cropped(view: ObjectView, plane: Array, side: int = SIDE) -> Array:
    """Section 5.4.2: the object's bounding box, background and all, stretched to a square."""
    if view.mask is not None:
        x, y, width, height = cv2.boundingRect(view.mask.view(np.uint8))
        plane = plane[y : y + height, x : x + width]
    return ObjectView(view.image).framed(plane, side)


def _edges(picture: Array) -> Array:
    from cortex_vision_ros.v1.thesis.colour import edge_conspicuity

    return standardised(cv2.resize(edge_conspicuity(picture), (SIDE, SIDE), interpolation=cv2.INTER_AREA))


def _cropped_disparity(view: ObjectView) -> Array:
    if view.depth is None:
        return disparity_cue(view, SIDE)
    disparity = np.nan_to_num(1 / view.depth)  # a hole is 0, as in the thesis's data
    return standardised(_cropped(view, disparity))


CUES: dict[str, Cue] = {
    "shape": _shape,
    "disparity": lambda view: disparity_cue(view, SIDE),
    "conspicuity": _conspicuity,
    "edges": lambda view: _edges(view.alone(2 * SIDE)),
    "luminance": lambda view: standardised(grey(view.alone(SIDE, background=0))),
    "colour": lambda view: standardised(view.alone(SIDE, background=0)),
}
CROPPED_CUES = CUES | {
    "disparity": _cropped_disparity,
    "edges": lambda view: _edges(_cropped(view, view.image, 2 * SIDE)),
    "luminance": lambda view: standardised(_cropped(view, grey(view.image))),
    "colour": lambda view: standardised(_cropped(view, view.image)),
}


def _joined(cues: Sequence[str], known: Mapping[str, Cue]) -> Cue:
    check_cues(cues, known)

    def vector(view: ObjectView) -> Array:
        parts = [known[cue](view) for cue in cues]
        # Each cue counts alike, however many numbers it has.
        return np.concatenate([part / np.float32(np.sqrt(len(part))) for part in parts])

    return vector


def cortical(
    cues: Sequence[str] = USUAL_CUES, copies: bool = True, tuned: bool = True, least_cosine: float | None = None
) -> TemplateMatcher:
    """`copies` also learns mirror images. `tuned` is kernel ridge regression in place of the thesis's network."""

    def variants(view: ObjectView) -> list[ObjectView]:
        return [view, view.mirrored()] if copies else [view]

    classifier = tuned_network(HIDDEN) if tuned else network(HIDDEN)
    return TemplateMatcher(_joined(cues, CUES), variants, classifier, ALIKE, least_cosine)


def thesis_categoriser(
    cues: Sequence[str] = THESIS_CUES, least_cosine: float = MIN_COSINE, primed: bool = True, shortlist: int = SHORTLIST
) -> Model:
    """Section 5.4: its cropped cues, backpropagated network and rule for rejection.

    The rest is 7.2's. `primed` adds geometric shapes, and a first pass on the outline alone keeps a `shortlist` of
    so many classes. With 0 there is no such pass.
    """

    def categoriser(cues: Sequence[str]) -> Model:
        return TemplateMatcher(_joined(cues, CROPPED_CUES), lambda view: [view], network(HIDDEN), ALIKE, least_cosine)

    model = Shortlisted(categoriser(["shape"]), categoriser(cues), shortlist) if shortlist else categoriser(cues)
    return Primed(model) if primed else model
