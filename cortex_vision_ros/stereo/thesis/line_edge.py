"""LEDM: the disparity of lines and edges, from their correspondence over scales (Martins 2013, 4.5.1)."""

import cv2
import numpy as np

from cortex_vision_ros.base.compiled import in_parallel, kernel
from cortex_vision_ros.base.images import Array, grey
from cortex_vision_ros.v1.lines import Events, find_events

WAVELENGTHS = range(4, 25, 2)

# The weights of eq. 4.13.
SAME_KIND = 4
ANY_KIND = 1
SAME_AMPLITUDE = 1
KEYPOINT = 4

AMPLITUDE_TOLERANCE = 0.25  # of the left cell's


def line_edge_model(left: Array, right: Array, lowest: int, count: int) -> Array:
    """`ledm`: disparity on the finest scale's lines and edges, NaN elsewhere.

    The eyes are uint8, HxWx3 BGR or HxW. The answer is HxW float32 pixels, of `count` values from `lowest` up.
    """
    eyes = [grey(eye).astype(np.float32) for eye in (left, right)]
    eyes[1] *= eyes[0].std() / (eyes[1].std() + 1e-6)
    events: dict[tuple[int, int], Events] = {}
    jobs = [(wavelength, side) for wavelength in reversed(WAVELENGTHS) for side in (0, 1)]

    def find(job: tuple[int, int]) -> None:
        wavelength, side = job
        events[job] = find_events(eyes[side], wavelength)

    in_parallel(find, jobs)
    places = np.flatnonzero(events[WAVELENGTHS[0], 0].kinds)
    scores = np.zeros((count, len(places)), np.float32)
    for wavelength in WAVELENGTHS:
        _add_correspondence(events[wavelength, 0], events[wavelength, 1], wavelength, places, lowest, scores)
    disparity = np.full(left.shape[:2], np.nan, np.float32)
    disparity.flat[places] = np.where(scores.max(axis=0) > 0, lowest + scores.argmax(axis=0), np.nan)
    return disparity


def _add_correspondence(
    left: Events, right: Events, wavelength: int, places: Array, lowest: int, scores: Array
) -> None:
    def in_field(plane: Array) -> Array:
        return np.asarray(cv2.boxFilter(plane, cv2.CV_32S, (2 * wavelength + 1,) * 2, normalize=False).take(places))

    per_event = 1 / np.maximum(in_field((left.kinds > 0).view(np.uint8)), 1)
    per_keypoint = 1 / np.maximum(in_field(left.keypoints.view(np.uint8)), 1)
    near_keypoint = cv2.dilate(right.keypoints.view(np.uint8), np.ones((3, 3), np.uint8))
    # Coarse fields reach far across object borders, so they count for less.
    weight = WAVELENGTHS[0] / wavelength

    def one_disparity(index: int) -> None:
        events, keypoints = _matches(
            left.kinds, right.kinds, left.amplitude, right.amplitude, left.keypoints, near_keypoint, lowest + index
        )
        scores[index] += weight * (in_field(events) * per_event + in_field(keypoints) * per_keypoint)

    in_parallel(one_disparity, range(len(scores)))


@kernel
def _matches(
    kinds: Array,
    other_kinds: Array,
    amplitude: Array,
    other_amplitude: Array,
    keypoints: Array,
    other_keypoints: Array,
    shift: int,
) -> tuple[Array, Array]:
    """At one shift, each left pixel's score for its line or edge, and for its keypoint, as HxW uint8."""
    height, width = kinds.shape
    events = np.zeros((height, width), np.uint8)
    points = np.zeros((height, width), np.uint8)
    for y in range(height):
        for x in range(max(shift, 0), min(width + shift, width)):
            here = np.uint64(x)
            there = np.uint64(x - shift)
            alike = (
                abs(amplitude[y, here] - other_amplitude[y, there])
                <= np.float32(AMPLITUDE_TOLERANCE) * amplitude[y, here]
            )
            score = SAME_KIND if kinds[y, here] == other_kinds[y, there] else 0
            score += ANY_KIND if other_kinds[y, there] > 0 else 0
            score += SAME_AMPLITUDE if alike else 0
            events[y, here] = score if kinds[y, here] > 0 else 0
            points[y, here] = KEYPOINT * keypoints[y, here] * other_keypoints[y, there]
    return events, points
