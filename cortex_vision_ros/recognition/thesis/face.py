"""Faces from eye-aligned luminance and disparity (Martins 2013, chapter 6). Not for access control."""

from collections.abc import Sequence

import numpy as np

from cortex_vision_ros.base.images import Array, grey, size_of
from cortex_vision_ros.base.settings import check_name
from cortex_vision_ros.recognition.thesis import classifiers
from cortex_vision_ros.teaching.faces import aligned_portrait, warped
from cortex_vision_ros.teaching.views import ObjectView, disparity_cue, standardised

SIDE = 50  # pixels, of each cue's map
HIDDEN = 150  # cells
# The cosine with an enrolled view at which the answer is as likely as `unknown`. On ORL, 2.5% of strangers reach it.
ALIKE = 0.84
SHIFTS = ((0.04, 0), (-0.04, 0), (0, 0.04), (0, -0.04))  # as shares of the face's width and height
CLASSIFIERS = {
    # LDA first, or the light would decide which examples a face is like.
    "tuned": classifiers.chained(classifiers.lda, classifiers.tuned_network(4000)),
    "lda": classifiers.lda,
    "pca": classifiers.pca,
    "network": classifiers.network(HIDDEN),
}
CUES = {
    "luminance": lambda view: standardised(view.framed(grey(view.image), SIDE)),
    "disparity": lambda view: disparity_cue(view, SIDE),
}


def face(
    classifier: str = "tuned", cues: Sequence[str] = tuple(CUES), copies: bool = True, least_cosine: float | None = None
) -> classifiers.TemplateMatcher:
    """`copies` also learns mirrored and shifted faces, which the thesis, with eyes marked exactly, does not.

    With a `least_cosine`, which is eq. 6.1's threshold, strangers are rejected by the thesis's rule.
    """
    check_name(classifier, list(CLASSIFIERS), "classifier")
    classifiers.check_cues(cues, CUES)

    def vector(view: ObjectView) -> Array:
        return np.concatenate([CUES[cue](view) for cue in cues])

    def variants(view: ObjectView) -> list[ObjectView]:
        return _shifted_and_mirrored(view) if copies else [view]

    return classifiers.TemplateMatcher(vector, variants, CLASSIFIERS[classifier], ALIKE, least_cosine, aligned_portrait)


def _shifted_and_mirrored(view: ObjectView) -> list[ObjectView]:
    size = size_of(view.image)
    shifted = [view]
    for shift in SHIFTS:
        shifted.append(warped(view, np.c_[np.eye(2), np.multiply(shift, size)], size))
    return shifted + [copy.mirrored() for copy in shifted]
