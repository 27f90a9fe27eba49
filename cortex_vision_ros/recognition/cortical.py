"""Proto-object categorisation from shape, disparity, conspicuity, luminance and colour (Martins 2013, chapter 5)."""

from collections.abc import Callable, Sequence

import cv2
import numpy as np

from cortex_vision_ros.base.images import Array, grey
from cortex_vision_ros.base.settings import check_name
from cortex_vision_ros.recognition.classifiers import TemplateMatcher, network, tuned_network
from cortex_vision_ros.recognition.views import View, disparity_cue, standardised
from cortex_vision_ros.v1.conspicuity import conspicuity

SIDE = 60
SECTORS = 359
HIDDEN = 2000
ALIKE = 0.6


def shape_vector(mask: Array) -> Array:
    """Eq. 5.4 and 5.5: the outline's greatest, then least, distance from the centroid in each of 359 sectors."""
    outline = np.concatenate(cv2.findContours(mask.view(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)[0])[:, 0]
    y, x = (places.mean() for places in np.nonzero(mask))
    offsets = (outline[:, 0] - x) - 1j * (outline[:, 1] - y)
    sectors = ((np.angle(offsets) + np.pi) / (2 * np.pi) * SECTORS).astype(int) % SECTORS
    profiles, met = np.full((2, SECTORS), np.nan), np.unique(sectors)
    np.fmax.at(profiles[0], sectors, np.abs(offsets))
    np.fmin.at(profiles[1], sectors, np.abs(offsets))
    return standardised(
        np.array([np.interp(np.arange(SECTORS), met, profile[met], period=SECTORS) for profile in profiles])
    )


def _shape(view: View) -> Array:
    cover = view.cover(2 * SIDE) > 0.5
    return shape_vector(cover) if view.mask is not None and cover.any() else np.zeros(2 * SECTORS, np.float32)


def _conspicuity(view: View) -> Array:
    strength = conspicuity(cv2.split(cv2.cvtColor(view.alone(SIDE), cv2.COLOR_BGR2Luv)))[0]
    return standardised(cv2.GaussianBlur(np.sqrt(strength), (0, 0), 1))


CUES: dict[str, Callable[[View], Array]] = {
    "shape": _shape,
    "disparity": lambda view: disparity_cue(view, SIDE),
    "conspicuity": _conspicuity,
    "luminance": lambda view: standardised(grey(view.alone(SIDE, 0))),
    "colour": lambda view: standardised(view.alone(SIDE, 0)),
}


def cortical(cues: Sequence[str] = tuple(CUES), copies: bool = True, tuned: bool = True) -> TemplateMatcher:
    """`copies` also learns mirror images. The thesis's own has no copies, is not `tuned`, and combines no colour."""
    for cue in cues or [""]:
        check_name(cue, list(CUES), "cue")

    def vector(view: View) -> Array:
        # Each cue counts alike, however many numbers it has.
        return np.concatenate([(values := CUES[cue](view)) / np.float32(np.sqrt(len(values))) for cue in cues])

    return TemplateMatcher(
        vector,
        lambda view: [view, view.mirrored()] if copies else [view],
        (tuned_network if tuned else network)(HIDDEN),
        ALIKE,
    )
