"""Finding the eyes and aligning a face on them (Martins 2013, 6.3.2, where the eyes were marked by hand)."""

import cv2
import numpy as np

from cortex_vision_ros.base.images import Array, grey, size_of
from cortex_vision_ros.gist.faces import MIN_WINDOWS, Window, passing_windows
from cortex_vision_ros.teaching.views import ObjectView

ALIGNED_SIZE = (108, 153)  # width and height: 1.8 by 2.55 times the distance between the eyes
EYES = np.array([(0.3, 0.36), (0.7, 0.36)])  # x and y, as shares of the cascade's window
EYE_SEARCH_SIDE = 60  # pixels
TILTS = np.radians(np.arange(-36, 37, 9))  # of a head to one side, tried in turn
SEARCH_SIDE = 64  # pixels, of the square in which a tilted face is sought
SURROUND = 1.6  # that square over the face's window
FINE_TILTS = np.radians(np.arange(-12, 13, 2))  # round the best of those
MIRROR_SHIFT = 8  # pixels, by which a face's mirror image may lie to one side


def warped(view: ObjectView, to_source: Array, size: tuple[int, int]) -> ObjectView:
    """`to_source` is 2x3, and takes the result's pixels to the view's."""
    depth = None if view.depth is None else _sampled(view.depth, to_source, size, cv2.INTER_NEAREST)
    return ObjectView(_sampled(view.image, to_source, size), None, depth)


def _sampled(plane: Array, to_source: Array, size: tuple[int, int], interpolation: int = cv2.INTER_LINEAR) -> Array:
    flags = interpolation | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(plane, to_source, size, flags=flags, borderMode=cv2.BORDER_REPLICATE)


def _square(middle: Array, side: float, tilt: float, pixels: int) -> Array:
    """2x3: from a square of so many pixels to a tilted one in the image."""
    turn = side / pixels * np.array([[np.cos(tilt), -np.sin(tilt)], [np.sin(tilt), np.cos(tilt)]])
    return np.c_[turn, middle - turn @ (pixels / 2, pixels / 2)]


def aligned(image: Array, depth: Array | None, eyes: Array) -> ObjectView:
    """The eyes level, with 0.8 of their distance above them, 1.75 below and 0.9 to each side.

    `eyes` is 2x2: x and y in pixels of the one on the image's left, then of the other.
    """
    width, _ = ALIGNED_SIZE
    distance = width / 1.8
    dx, dy = eyes[1] - eyes[0]
    turn = np.array([[dx, -dy], [dy, dx]]) / distance
    corner = eyes.mean(axis=0) - turn @ (0.9 * distance, 0.8 * distance)
    return warped(ObjectView(image, None, depth), np.c_[turn, corner], ALIGNED_SIZE)


def find_eyes(image: Array, window: Window) -> Array | None:
    """As `aligned` takes them, of a face in about this window, tilted by up to 35 degrees. None if there is none."""
    x, y, width, height = window
    reach = SURROUND * min(width, height)
    light = cv2.GaussianBlur(grey(image), (0, 0), max(0.3 * reach / SEARCH_SIDE, 0.3))
    face = _tilted_face(light, np.array([x + width / 2, y + height / 2]), reach)
    if face is None:
        return None
    middle, side, tilt = face
    tilt = max(tilt + FINE_TILTS, key=lambda tried: _symmetry(light, middle, side, tried))
    return _darkest_spots(light, middle, side, tilt)


def _tilted_face(light: Array, middle: Array, reach: float) -> tuple[Array, float, float] | None:
    """The middle, side and tilt on which the cascade's windows agree."""
    found = []
    for tilt in TILTS:
        to_source = _square(middle, reach, tilt, SEARCH_SIDE)
        corners, sides = passing_windows(_sampled(light, to_source, (SEARCH_SIDE, SEARCH_SIDE)), SEARCH_SIDE)
        for corner, side in zip(corners, sides, strict=True):
            found.append((*to_source @ (*corner + side / 2, 1), side * reach / SEARCH_SIDE, tilt))
    if len(found) < MIN_WINDOWS:
        return None
    windows = np.array(found)
    middles, sides, _ = np.split(windows, [2, 3], axis=1)
    agrees = np.linalg.norm(middles - np.median(middles, axis=0), axis=1) <= 0.25 * np.median(sides)
    if not agrees.any():
        return None
    x, y, side, tilt = windows[agrees].mean(axis=0)
    return np.array([x, y]), side, tilt


def _patch(light: Array, middle: Array, side: float, tilt: float) -> Array:
    to_source = _square(middle, side, tilt, EYE_SEARCH_SIDE)
    return _sampled(light, to_source, (EYE_SEARCH_SIDE, EYE_SEARCH_SIDE)).astype(np.float32)


def _darkness(patch: Array) -> Array:
    return cv2.GaussianBlur(patch, (0, 0), 5) - cv2.GaussianBlur(patch, (0, 0), 1.8)


def _symmetry(light: Array, middle: Array, side: float, tilt: float) -> float:
    """How like its mirror image the face is, if it has this tilt."""
    features = _darkness(_patch(light, middle, side, tilt))
    mirrored = features[8:-4, ::-1][:, MIRROR_SHIFT + 2 : -MIRROR_SHIFT - 2]
    return float(cv2.matchTemplate(features[8:-4], mirrored.copy(), cv2.TM_CCORR_NORMED).max())


def _darkest_spots(light: Array, middle: Array, side: float, tilt: float) -> Array:
    """A level pair of them, near where the eyes should be."""
    darkness = np.maximum(_darkness(_patch(light, middle, side, tilt)), 0)
    rows, columns = np.indices(darkness.shape)
    spots = []
    for usual_x, usual_y in EYE_SEARCH_SIDE * EYES:
        nearness = np.exp(-((columns - usual_x) ** 2 + (rows - usual_y) ** 2) / 32)
        weights = darkness**2 * nearness
        weights[round(usual_y), round(usual_x)] += 1e-9  # the answer where nothing is dark
        spots.append([np.average(columns, weights=weights), np.average(rows, weights=weights), 1])
    eyes = np.array(spots)
    eyes[:, 1] = eyes[:, 1].mean()
    return eyes @ _square(middle, side, tilt, EYE_SEARCH_SIDE).T


def face_view(image: Array, depth: Array | None, window: Window) -> ObjectView:
    """The aligned face in a window of a BGR image, with its depth in metres if there is any."""
    eyes = find_eyes(image, window)
    if eyes is None:
        x, y, width, height = window
        eyes = EYES * (width, height) + (x, y)
    return aligned(image, depth, eyes)


def aligned_portrait(view: ObjectView) -> ObjectView:
    """A picture that one head fills, aligned. One of ALIGNED_SIZE is taken to be so, as is one with no face found."""
    size = size_of(view.image)
    eyes = None if size == ALIGNED_SIZE else find_eyes(view.image, (0, 0, *size))
    if eyes is None:
        return ObjectView(view.image, None, view.depth)
    return aligned(view.image, view.depth, eyes)
