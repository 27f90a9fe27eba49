"""The camera's movement between two frames, from corners that are followed through small grey copies of them."""

from dataclasses import dataclass

import cv2
import numpy as np

from cortex_vision_ros.base.images import Array, grey, median, shrunk
from cortex_vision_ros.camera.rig import StereoRig

LONGEST_SIDE = 160  # pixels of a thumbnail
TILE_COLUMNS = 10  # each tile gives one corner
TILE_ROWS = 8
MIN_POINTS = 10  # corners that must agree on a motion
WINDOW = (11, 11)  # thumbnail pixels, for Lucas and Kanade
PYRAMID_LEVELS = 3  # which follow a shift of about a quarter of the image
STOP = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 10, 0.03)  # iterations, and pixels
LOST = 14  # mean grey difference of a window that has not been followed
INLIER = 0.6  # thumbnail pixels


@dataclass(frozen=True, eq=False)
class Flow:
    now: Array  # Nx2 image pixels of the corners
    then: Array  # and where they were
    homography: Array  # 3x3, from then to now
    tolerance: float  # image pixels


def thumbnail_of(image: Array) -> Array:
    """Grey, and at most LONGEST_SIDE across."""
    smoothed = cv2.blur(shrunk(image, 2 * LONGEST_SIDE), (2, 2))
    return grey(shrunk(smoothed, LONGEST_SIDE))


def flow_between(before: Array, after: Array, scale: float) -> Flow | None:
    """From two thumbnails, with `scale` image pixels to one of theirs. None if the view was lost."""
    small_now, small_then = _follow(after, before)
    if len(small_now) < MIN_POINTS:
        return None
    now = (small_now + 0.5) * scale - 0.5
    then = (small_then + 0.5) * scale - 0.5
    homography, agree = cv2.findHomography(then, now, cv2.RANSAC, INLIER * scale, maxIters=60)
    if homography is None or agree.sum() < MIN_POINTS:
        return None
    return Flow(now, then, homography, INLIER * scale)


def _follow(start: Array, end: Array) -> tuple[Array, Array]:
    """The best corner of each tile, so that one moving thing cannot outvote the room, and where it went."""
    height = start.shape[0] // TILE_ROWS
    width = start.shape[1] // TILE_COLUMNS
    if min(height, width) < 2:
        return np.empty((0, 2)), np.empty((0, 2))
    strength = cv2.cornerMinEigenVal(start, 3)[: height * TILE_ROWS, : width * TILE_COLUMNS]
    tiles = strength.reshape(TILE_ROWS, height, TILE_COLUMNS, width).swapaxes(1, 2)
    best = tiles.reshape(TILE_ROWS, TILE_COLUMNS, -1).argmax(axis=2)
    tile_y, tile_x = np.indices(best.shape)
    corners = np.dstack([tile_x * width + best % width, tile_y * height + best // width])
    points = corners.reshape(-1, 2).astype(np.float32)
    ends, found, error = cv2.calcOpticalFlowPyrLK(
        start, end, points, None, winSize=WINDOW, maxLevel=PYRAMID_LEVELS, criteria=STOP, minEigThreshold=1e-5
    )
    good = (found.ravel() > 0) & (error.ravel() < LOST)
    return points[good], ends.reshape(-1, 2)[good]


def rigid_step(flow: Flow, depth: Array, rig: StereoRig) -> Array | None:
    """The 4x4 from this camera frame to the last, given this frame's HxW metres. None if too few corners agree."""
    x, y = np.clip(np.rint(flow.now), 0, np.array(depth.shape[::-1]) - 1).astype(int).T
    known = np.isfinite(depth[y, x])
    if known.sum() < MIN_POINTS:
        return None
    points = rig.point_at(flow.now[:, 0], flow.now[:, 1], depth[y, x])[known]
    pixels = flow.then[known].astype(float)
    rotation = cv2.Rodrigues(rig.left.r)[0]
    translation = np.zeros((3, 1))
    camera = rig.left.p[:, :3].copy()
    for _ in range(2):
        rotation, translation = cv2.solvePnPRefineLM(points, pixels, camera, None, rotation, translation, (3, 6, 1e-5))
        projected = cv2.projectPoints(points, rotation, translation, camera, None)[0][:, 0]
        misses = np.linalg.norm(projected - pixels, axis=1)
        typical = median(misses)
        agree = misses <= max(flow.tolerance, 1.5 * typical)
        points = points[agree]
        pixels = pixels[agree]
    if typical > 3 * flow.tolerance:
        return None
    step = np.eye(4)
    step[:3] = rig.left.r.T @ np.c_[cv2.Rodrigues(rotation)[0], translation]
    return step
