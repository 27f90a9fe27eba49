"""Faces from eye-aligned luminance and disparity (Martins 2013, chapter 6). Not for access control."""

from collections.abc import Sequence

import cv2
import numpy as np

from cortex_vision_ros.base.images import Array, grey
from cortex_vision_ros.base.settings import check_name
from cortex_vision_ros.gist.faces import Window
from cortex_vision_ros.recognition import classifiers
from cortex_vision_ros.recognition.views import View, disparity_cue, standardised

SIDE = 50
HIDDEN = 150
ALIKE = 0.72
ALIGNED = (108, 153)  # 1.8 by 2.55 times the distance between the eyes
EYES = np.array([(0.3, 0.36), (0.7, 0.36)])  # where the cascade's window has them
SHIFTS = ((0.04, 0), (-0.04, 0), (0, 0.04), (0, -0.04))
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
    classifier: str = "tuned", cues: Sequence[str] = tuple(CUES), copies: bool = True
) -> classifiers.TemplateMatcher:
    """`copies` also learns mirrored and shifted faces, which the thesis, with eyes marked exactly, does not."""
    check_name(classifier, list(CLASSIFIERS), "classifier")
    for cue in cues or [""]:
        check_name(cue, list(CUES), "cue")

    def vector(view: View) -> Array:
        return np.concatenate([CUES[cue](View(view.image, None, view.depth)) for cue in cues])

    return classifiers.TemplateMatcher(
        vector, _copies if copies else lambda view: [view], CLASSIFIERS[classifier], ALIKE
    )


def _copies(view: View) -> list[View]:
    size = view.image.shape[1::-1]
    shifted = [view, *(_warped(view, np.c_[np.eye(2), np.multiply(shift, size)], size) for shift in SHIFTS)]
    return shifted + [copy.mirrored() for copy in shifted]


def _warped(view: View, source_of: Array, size: tuple[int, ...]) -> View:
    def warp(plane: Array, flags: int) -> Array:
        return cv2.warpAffine(
            plane, source_of, size, flags=flags | cv2.WARP_INVERSE_MAP, borderMode=cv2.BORDER_REPLICATE
        )

    return View(
        warp(view.image, cv2.INTER_LINEAR), None, None if view.depth is None else warp(view.depth, cv2.INTER_NEAREST)
    )


def aligned(image: Array, depth: Array | None, eyes: Array) -> View:
    """Section 6.3.2: the eyes level, with 0.8 of their distance above them, 1.75 below and 0.9 to each side."""
    (dx, dy), distance = eyes[1] - eyes[0], ALIGNED[0] / 1.8
    turn = np.array([[dx, -dy], [dy, dx]]) / distance
    return _warped(
        View(image, None, depth), np.c_[turn, eyes.mean(axis=0) - turn @ (0.9 * distance, 0.8 * distance)], ALIGNED
    )


def find_eyes(image: Array, window: Window) -> Array:
    """The darkest spot near where each eye should be."""
    x, y, width, height = window
    scale = np.array([width, height]) / 60
    patch = _warped(View(grey(image)), np.c_[np.diag(scale), (x, y)], (60, 60)).image.astype(np.float32)
    darkness = cv2.GaussianBlur(patch, (0, 0), 5) - cv2.GaussianBlur(patch, (0, 0), 1.8)
    rows, columns = np.indices(patch.shape)
    eyes = []
    for u, v in 60 * EYES:
        weight = np.maximum(darkness, 0) ** 2 * np.exp(-((columns - u) ** 2 + (rows - v) ** 2) / 32) + 1e-9 * (
            (columns == round(u)) & (rows == round(v))
        )
        eyes.append([np.average(columns, weights=weight), np.average(rows, weights=weight)])
    return np.array(eyes) * scale + (x, y)


def face_view(image: Array, depth: Array | None, window: Window) -> View:
    return aligned(image, depth, find_eyes(image, window))
