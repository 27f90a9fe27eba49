"""Face candidates, from the frontal cascade of local binary patterns that scikit-image ships (Liao and others, 2007).

The cascade is run here because scikit-image's own detector is several times slower, and OpenCV 5 has none.
"""

from functools import cache
from xml.etree import ElementTree

import cv2
import numpy as np

from cortex_vision_ros.base.compiled import inlined, kernel
from cortex_vision_ros.base.images import Array, grey, shrunk

SIDE = 24
SCALE_STEP = 1.25
FEWEST_WINDOWS = 3

Window = tuple[int, int, int, int]


@cache
def _cascade() -> tuple[Array, Array, Array, Array]:
    """For each stump its block and its vote on each of 256 patterns; for each stage its last stump and threshold."""
    from skimage.data import lbp_frontal_face_cascade_filename

    root = ElementTree.parse(lbp_frontal_face_cascade_filename())

    def values(tag: str, kind: type) -> Array:
        return np.array([(node.text or "").split() for node in root.iter(tag)]).astype(kind)

    stumps = values("internalNodes", np.int64)
    in_set = (stumps[:, 3:, None] >> np.arange(32)).reshape(len(stumps), 256) & 1
    votes = np.take_along_axis(values("leafValues", np.float32), 1 - in_set, axis=1)
    sizes = [len(node) for node in root.iter("weakClassifiers")]
    return values("rect", np.int64)[stumps[:, 2]], votes, np.cumsum(sizes), values("stageThreshold", np.float32).ravel()


def find_faces(image: Array, longest_side: int = 256) -> list[Window]:
    """Squares round upright faces that are at least 24 pixels wide once the image is shrunk to `longest_side`."""
    light, hits = grey(shrunk(image, longest_side)), []
    while min(light.shape) >= SIDE:
        scale = image.shape[1] / light.shape[1]
        hits += [(x * scale, y * scale, SIDE * scale) for x, y in _scan(cv2.integral(light), *_cascade())]
        light = cv2.resize(light, None, fx=1 / SCALE_STEP, fy=1 / SCALE_STEP, interpolation=cv2.INTER_LINEAR)
    return _grouped(np.reshape(hits, (-1, 3)))


def _grouped(hits: Array) -> list[Window]:
    faces = []
    while len(hits):
        middles = hits[:, :2] + hits[:, 2:] / 2
        near = np.abs(middles[:, None] - middles).max(axis=2) < 0.35 * np.minimum(hits[:, 2:], hits[:, 2])
        group = near[near.sum(axis=1).argmax()]
        if group.sum() < FEWEST_WINDOWS:
            break
        x, y, side = hits[group].mean(axis=0)
        faces.append((round(x), round(y), round(side), round(side)))
        hits = hits[np.abs(middles - middles[group].mean(axis=0)).max(axis=1) > side / 2]
    return faces


@inlined
def _block(sums: Array, at: int, across: int, down: int) -> int:
    return (
        sums[np.uint64(at)]
        - sums[np.uint64(at + across)]
        - sums[np.uint64(at + down)]
        + sums[np.uint64(at + down + across)]
    )


@kernel
def _scan(integral: Array, blocks: Array, votes: Array, ends: Array, thresholds: Array) -> Array:
    """Every second window, then the neighbours of those that passed. A stage's survivors go on together."""
    pitch, sums = integral.shape[1], integral.ravel()
    rows, columns = integral.shape[0] - SIDE, pitch - SIDE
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
    scores, count = np.empty(len(places), np.float32), len(places)
    for stage in range(len(ends)):
        scores[:count] = 0
        for stump in range(ends[stage - 1] if stage else 0, ends[stage]):
            corner = blocks[stump, 1] * pitch + blocks[stump, 0]
            w = blocks[stump, 2]
            h = blocks[stump, 3] * pitch
            answers = votes[stump]
            for n in range(count):
                at, code = places[n] + corner, 0
                centre = _block(sums, at + h + w, w, h)
                for step in (0, w, 2 * w, h + 2 * w, 2 * h + 2 * w, 2 * h + w, 2 * h, h):
                    code = 2 * code + (_block(sums, at + step, w, h) >= centre)
                scores[n] += answers[np.uint8(code)]
        kept = 0
        for n in range(count):
            places[kept] = places[n]
            kept += scores[n] >= thresholds[stage]
        count = kept
    return places[:count]
