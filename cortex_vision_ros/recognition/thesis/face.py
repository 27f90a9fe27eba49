"""Faces from eye-aligned luminance and disparity (Martins 2013, chapter 6). Not for access control."""

from collections.abc import Sequence

import cv2
import numpy as np

from cortex_vision_ros.base.images import Array, grey, size_of
from cortex_vision_ros.base.settings import check_name
from cortex_vision_ros.gist.faces import Window
from cortex_vision_ros.recognition.thesis import classifiers
from cortex_vision_ros.recognition.views import View, disparity_cue, standardised

SIDE = 50  # pixels, of each cue's map
HIDDEN = 150  # cells
ALIKE = 0.72  # the cosine with an enrolled view at which the answer is as likely as `unknown`
ALIGNED_SIZE = (108, 153)  # width and height: 1.8 by 2.55 times the distance between the eyes
EYES = np.array([(0.3, 0.36), (0.7, 0.36)])  # x and y, as shares of the cascade's window
EYE_SEARCH_SIDE = 60  # pixels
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
    classifier: str = "tuned", cues: Sequence[str] = tuple(CUES), copies: bool = True
) -> classifiers.TemplateMatcher:
    """`copies` also learns mirrored and shifted faces, which the thesis, with eyes marked exactly, does not."""
    check_name(classifier, list(CLASSIFIERS), "classifier")
    classifiers.check_cues(cues, CUES)

    def vector(view: View) -> Array:
        unmasked = View(view.image, None, view.depth)
        return np.concatenate([CUES[cue](unmasked) for cue in cues])

    def variants(view: View) -> list[View]:
        return _shifted_and_mirrored(view) if copies else [view]

    return classifiers.TemplateMatcher(vector, variants, CLASSIFIERS[classifier], ALIKE)


def _shifted_and_mirrored(view: View) -> list[View]:
    size = size_of(view.image)
    shifted = [view]
    for shift in SHIFTS:
        shifted.append(_warped(view, np.c_[np.eye(2), np.multiply(shift, size)], size))
    return shifted + [copy.mirrored() for copy in shifted]


def _warped(view: View, to_source: Array, size: tuple[int, int]) -> View:
    """`to_source` is 2x3, and takes the result's pixels to the view's."""

    def warp(plane: Array, interpolation: int) -> Array:
        flags = interpolation | cv2.WARP_INVERSE_MAP
        return cv2.warpAffine(plane, to_source, size, flags=flags, borderMode=cv2.BORDER_REPLICATE)

    depth = None if view.depth is None else warp(view.depth, cv2.INTER_NEAREST)
    return View(warp(view.image, cv2.INTER_LINEAR), None, depth)


def aligned(image: Array, depth: Array | None, eyes: Array) -> View:
    """Section 6.3.2: the eyes level, with 0.8 of their distance above them, 1.75 below and 0.9 to each side.

    `eyes` is 2x2: x and y in pixels of the one on the image's left, then of the other.
    """
    width, _ = ALIGNED_SIZE
    distance = width / 1.8
    dx, dy = eyes[1] - eyes[0]
    turn = np.array([[dx, -dy], [dy, dx]]) / distance
    corner = eyes.mean(axis=0) - turn @ (0.9 * distance, 0.8 * distance)
    return _warped(View(image, None, depth), np.c_[turn, corner], ALIGNED_SIZE)


def find_eyes(image: Array, window: Window) -> Array:
    """The darkest spot near where each eye should be, as `aligned` takes them."""
    x, y, width, height = window
    scale = np.array([width, height]) / EYE_SEARCH_SIDE
    patch = _warped(View(grey(image)), np.c_[np.diag(scale), (x, y)], (EYE_SEARCH_SIDE, EYE_SEARCH_SIDE))
    light = patch.image.astype(np.float32)
    darkness = np.maximum(cv2.GaussianBlur(light, (0, 0), 5) - cv2.GaussianBlur(light, (0, 0), 1.8), 0)
    rows, columns = np.indices(light.shape)
    eyes = []
    for usual_x, usual_y in EYE_SEARCH_SIDE * EYES:
        nearness = np.exp(-((columns - usual_x) ** 2 + (rows - usual_y) ** 2) / 32)
        weights = darkness**2 * nearness
        weights[round(usual_y), round(usual_x)] += 1e-9  # the answer where nothing is dark
        eyes.append([np.average(columns, weights=weights), np.average(rows, weights=weights)])
    return np.array(eyes) * scale + (x, y)


def face_view(image: Array, depth: Array | None, window: Window) -> View:
    """The aligned face in a window of a BGR image, with its depth in metres if there is any."""
    return aligned(image, depth, find_eyes(image, window))
