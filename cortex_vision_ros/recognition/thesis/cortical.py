"""Proto-object categorisation from shape, disparity, conspicuity, luminance and colour (Martins 2013, chapter 5).

The shape is a vector of 718 distances round the outline, and each other cue is a 60x60 map.
"""

from collections.abc import Callable, Sequence

import cv2
import numpy as np

from cortex_vision_ros.base.images import Array, grey
from cortex_vision_ros.recognition.model import Model
from cortex_vision_ros.recognition.thesis.classifiers import TemplateMatcher, check_cues, network, tuned_network
from cortex_vision_ros.recognition.thesis.primed import Primed
from cortex_vision_ros.teaching.views import ObjectView, disparity_cue, standardised
from cortex_vision_ros.v1.conspicuity import conspicuity

SIDE = 60  # pixels, of each map
SECTORS = 359  # round the outline's centroid, as in eq. 5.4
HIDDEN = 2000  # cells
USUAL_CUES = ("shape", "disparity", "conspicuity", "luminance", "colour")
THESIS_CUES = ("shape", "disparity", "edges", "luminance")  # `edges` is its conspicuity, 5.3.3
MIN_COSINE = 0.9  # eq. 5.6's threshold, which the thesis leaves open
ALIKE = 0.6  # the cosine with a taught view at which the answer is as likely as `unknown`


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


def _edges(view: ObjectView) -> Array:
    from cortex_vision_ros.v1.thesis.colour import edge_conspicuity

    strength = edge_conspicuity(view.alone(2 * SIDE))
    return standardised(cv2.resize(strength, (SIDE, SIDE), interpolation=cv2.INTER_AREA))


CUES: dict[str, Callable[[ObjectView], Array]] = {
    "shape": _shape,
    "disparity": lambda view: disparity_cue(view, SIDE),
    "conspicuity": _conspicuity,
    "edges": _edges,
    "luminance": lambda view: standardised(grey(view.alone(SIDE, background=0))),
    "colour": lambda view: standardised(view.alone(SIDE, background=0)),
}


def cortical(
    cues: Sequence[str] = USUAL_CUES, copies: bool = True, tuned: bool = True, least_cosine: float | None = None
) -> TemplateMatcher:
    """`copies` also learns mirror images. `tuned` is kernel ridge regression in place of the thesis's network."""
    check_cues(cues, CUES)

    def vector(view: ObjectView) -> Array:
        parts = [CUES[cue](view) for cue in cues]
        # Each cue counts alike, however many numbers it has.
        return np.concatenate([part / np.float32(np.sqrt(len(part))) for part in parts])

    def variants(view: ObjectView) -> list[ObjectView]:
        return [view, view.mirrored()] if copies else [view]

    classifier = tuned_network(HIDDEN) if tuned else network(HIDDEN)
    return TemplateMatcher(vector, variants, classifier, ALIKE, least_cosine)


def thesis_categoriser(
    cues: Sequence[str] = THESIS_CUES, least_cosine: float = MIN_COSINE, primed: bool = True
) -> Model:
    """Section 5.4 as written: its cues, backpropagated network and rule for rejection. `primed` adds 7.2's shapes."""
    categoriser = cortical(cues, copies=False, tuned=False, least_cosine=least_cosine)
    return Primed(categoriser) if primed else categoriser
