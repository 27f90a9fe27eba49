"""Face candidates, from the frontal cascade of local binary patterns that scikit-image ships (Liao and others, 2007).

The cascade is run here because scikit-image's own detector is several times slower, and OpenCV 5 has none.
"""

from functools import cache
from typing import NamedTuple
from xml.etree import ElementTree

import cv2
import numpy as np

from cortex_vision_ros.base.compiled import inlined, kernel
from cortex_vision_ros.base.images import Array, grey, shrunk

WINDOW_PX = 24  # the side of the cascade's window
SCALE_STEP = 1.25  # between the levels of the image pyramid
MIN_WINDOWS = 3  # that must agree on a face
MAX_OFFSET = 0.35  # between the centres of two windows on one face, as a share of their side

# The columns of a cascade's blocks.
LEFT = 0
TOP = 1
WIDTH = 2
HEIGHT = 3

Window = tuple[int, int, int, int]  # x, y, width and height in pixels


class _Cascade(NamedTuple):
    blocks: Array  # for each stump, the x, y, width and height of the first of its 3x3 blocks
    votes: Array  # for each stump, its vote on each of the 256 patterns
    ends: Array  # for each stage, one past its last stump
    thresholds: Array  # for each stage


@cache
def _cascade() -> _Cascade:
    from skimage.data import lbp_frontal_face_cascade_filename

    root = ElementTree.parse(lbp_frontal_face_cascade_filename())

    def values(tag: str, kind: type) -> Array:
        return np.array([(node.text or "").split() for node in root.iter(tag)]).astype(kind)

    # A stump is two unused links, the index of its feature, and a set of patterns as eight words of 32 bits.
    _, features, words = np.split(values("internalNodes", np.int64), [2, 3], axis=1)
    in_set = (words[..., None] >> np.arange(32)).reshape(len(words), 256) & 1
    return _Cascade(
        blocks=values("rect", np.int64)[features.ravel()],
        votes=np.take_along_axis(values("leafValues", np.float32), 1 - in_set, axis=1),
        ends=np.cumsum([len(node) for node in root.iter("weakClassifiers")]),
        thresholds=values("stageThreshold", np.float32).ravel(),
    )


def find_faces(image: Array, longest_side: int = 256) -> list[Window]:
    """Squares round upright faces that are at least 24 pixels wide once the image is shrunk to `longest_side`."""
    return _grouped(*passing_windows(image, longest_side))


def passing_windows(image: Array, longest_side: int) -> tuple[Array, Array]:
    """The Nx2 corners and the N sides, in pixels, of all the squares that the cascade takes for a face."""
    light = grey(shrunk(image, longest_side))
    corners = []
    sides = []
    while min(light.shape) >= WINDOW_PX:
        scale = image.shape[1] / light.shape[1]
        for x, y in _scan(cv2.integral(light), *_cascade()):
            corners.append((x * scale, y * scale))
            sides.append(WINDOW_PX * scale)
        light = cv2.resize(light, None, fx=1 / SCALE_STEP, fy=1 / SCALE_STEP, interpolation=cv2.INTER_LINEAR)
    return np.array(corners), np.array(sides)


def _grouped(corners: Array, sides: Array) -> list[Window]:
    """The mean of each cluster of square windows, largest cluster first."""
    faces = []
    while len(corners):
        middles = corners + sides[:, None] / 2
        apart = np.abs(middles[:, None] - middles).max(axis=2)
        near = apart < MAX_OFFSET * np.minimum.outer(sides, sides)
        cluster = near[near.sum(axis=1).argmax()]
        if cluster.sum() < MIN_WINDOWS:
            break
        x, y, side = np.c_[corners, sides][cluster].mean(axis=0)
        faces.append((round(x), round(y), round(side), round(side)))
        elsewhere = np.abs(middles - middles[cluster].mean(axis=0)).max(axis=1) > side / 2
        corners = corners[elsewhere]
        sides = sides[elsewhere]
    return faces


@inlined
def _block_sum(sums: Array, at: int, across: int, down: int) -> int:
    # Unsigned, so that indexing checks for no negative.
    return (
        sums[np.uint64(at)]
        - sums[np.uint64(at + across)]
        - sums[np.uint64(at + down)]
        + sums[np.uint64(at + down + across)]
    )


@kernel
def _scan(integral: Array, blocks: Array, votes: Array, ends: Array, thresholds: Array) -> Array:
    """Rows of x and y of the windows that pass: of every second one, then of the neighbours of those that did."""
    height, pitch = integral.shape
    sums = integral.ravel()
    rows = height - WINDOW_PX
    columns = pitch - WINDOW_PX
    places = np.array([y * pitch + x for y in range(0, rows, 2) for x in range(0, columns, 2)])
    passed = _survivors(sums, pitch, places, blocks, votes, ends, thresholds)
    beside = [
        at + step
        for at in passed
        for step in (-1, 1, -pitch, pitch)
        if 0 <= at + step < rows * pitch and (at + step) % pitch < columns
    ]
    passed = np.concatenate((passed, _survivors(sums, pitch, np.array(beside), blocks, votes, ends, thresholds)))
    return np.stack((passed % pitch, passed // pitch), 1)


@kernel
def _survivors(
    sums: Array, pitch: int, places: Array, blocks: Array, votes: Array, ends: Array, thresholds: Array
) -> Array:
    """Those `places` in the flat integral image that pass every stage. A stage's survivors go on together."""
    count = len(places)
    scores = np.empty(count, np.float32)
    for stage in range(len(ends)):
        scores[:count] = 0
        first_stump = ends[stage - 1] if stage > 0 else 0
        for stump in range(first_stump, ends[stage]):
            corner = blocks[stump, TOP] * pitch + blocks[stump, LEFT]
            across = blocks[stump, WIDTH]
            down = blocks[stump, HEIGHT] * pitch
            answers = votes[stump]
            for window in range(count):
                at = places[window] + corner
                centre = _block_sum(sums, at + down + across, across, down)
                pattern = 0
                for step in (  # clockwise from the top left
                    0,
                    across,
                    2 * across,
                    down + 2 * across,
                    2 * down + 2 * across,
                    2 * down + across,
                    2 * down,
                    down,
                ):
                    pattern = 2 * pattern + (_block_sum(sums, at + step, across, down) >= centre)
                scores[window] += answers[np.uint8(pattern)]
        kept = 0
        for window in range(count):  # with no branch, which would be mispredicted half the time
            places[kept] = places[window]
            kept += scores[window] >= thresholds[stage]
        count = kept
    return places[:count]
