"""The camera's own movement between frames, from the images."""

from dataclasses import dataclass

import cv2
import numpy as np

from cortex_vision_ros.base.images import Array, grey, median, shrunk, size_of
from cortex_vision_ros.camera.rig import StereoRig

LONGEST_SIDE = 160
GRID = (10, 8)
FEWEST_POINTS = 10
WINDOW, LEVELS = (11, 11), 3
STOP = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 10, 0.03)
LOST = 14  # mean grey difference of a window that has not been followed
INLIER = 0.6  # working pixels


@dataclass(frozen=True, eq=False)
class Movement:
    before: Array  # the last frame and this one, small and grey
    after: Array
    scale: float  # image pixels to one of theirs
    homography: Array | None  # from last frame's image pixels to this one's; None if the view was lost
    to_last: Array | None  # 4x4, from this camera frame to the last; None without depth

    def carry(self, x: float, y: float) -> tuple[float, float]:
        """Where a still point of the last image is now."""
        u, v, w = (x, y, 1) if self.homography is None else self.homography @ (x, y, 1)
        return (float(u / w), float(v / w)) if w > 1e-3 else (-1e6, -1e6)

    def carry_map(self, plane: Array) -> Array:
        """A map of the last image, at any size, moved onto this one."""
        if self.homography is None:
            return plane
        zoom = plane.shape[1] / self.after.shape[1] / self.scale
        move = self.homography * np.outer([zoom, zoom, 1], [1 / zoom, 1 / zoom, 1])
        return cv2.warpPerspective(plane, move, size_of(plane), borderMode=cv2.BORDER_REPLICATE)


class Egomotion:
    def __init__(self) -> None:
        self._last: Array | None = None

    def update(self, image: Array, depth: Array | None = None, rig: StereoRig | None = None) -> Movement:
        after = grey(shrunk(cv2.blur(shrunk(image, 2 * LONGEST_SIDE), (2, 2)), LONGEST_SIDE))
        before, self._last = self._last, after
        scale = image.shape[1] / after.shape[1]
        if before is None or before.shape != after.shape:
            return Movement(after, after, scale, None, None)
        now, then = ((points + 0.5) * scale - 0.5 for points in _follow(after, before))
        if len(now) < FEWEST_POINTS:
            return Movement(before, after, scale, None, None)
        homography, agree = cv2.findHomography(then, now, cv2.RANSAC, INLIER * scale, maxIters=60)
        if homography is None or agree.sum() < FEWEST_POINTS:
            return Movement(before, after, scale, None, None)
        to_last = _rigid(now, then, depth, rig, INLIER * scale) if depth is not None and rig else None
        return Movement(before, after, scale, homography, to_last)


def _follow(start: Array, end: Array) -> tuple[Array, Array]:
    """The best corner of each tile, so that one moving thing cannot outvote the room, and where it went."""
    rows, columns = start.shape[0] // GRID[1], start.shape[1] // GRID[0]
    if min(rows, columns) < 2:
        return np.empty((0, 2)), np.empty((0, 2))
    corners = cv2.cornerMinEigenVal(start, 3)[: rows * GRID[1], : columns * GRID[0]]
    best = corners.reshape(GRID[1], rows, GRID[0], columns).swapaxes(1, 2).reshape(*GRID[::-1], -1).argmax(axis=2)
    tile_y, tile_x = np.indices(best.shape)
    points = (
        np.dstack([tile_x * columns + best % columns, tile_y * rows + best // columns])
        .reshape(-1, 2)
        .astype(np.float32)
    )
    ends, found, error = cv2.calcOpticalFlowPyrLK(
        start, end, points, None, winSize=WINDOW, maxLevel=LEVELS, criteria=STOP, minEigThreshold=1e-5
    )
    good = (found.ravel() > 0) & (error.ravel() < LOST)
    return points[good], ends.reshape(-1, 2)[good]


def _rigid(now: Array, then: Array, depth: Array, rig: StereoRig, tolerance: float) -> Array | None:
    x, y = np.clip(np.rint(now), 0, np.array(depth.shape[::-1]) - 1).astype(int).T
    known = np.isfinite(depth[y, x])
    if known.sum() < FEWEST_POINTS:
        return None
    points, pixels = rig.point_at(now[:, 0], now[:, 1], depth[y, x])[known], then[known].astype(float)
    rotation, translation, camera = cv2.Rodrigues(rig.left.r)[0], np.zeros((3, 1)), rig.left.p[:, :3].copy()
    for _ in range(2):
        rotation, translation = cv2.solvePnPRefineLM(points, pixels, camera, None, rotation, translation, (3, 6, 1e-5))
        misses = np.linalg.norm(
            cv2.projectPoints(points, rotation, translation, camera, None)[0][:, 0] - pixels, axis=1
        )
        agree = misses <= max(tolerance, 1.5 * (typical := median(misses)))
        points, pixels = points[agree], pixels[agree]
    if typical > 3 * tolerance:
        return None
    return np.r_[rig.left.r.T @ np.c_[cv2.Rodrigues(rotation)[0], translation], [[0, 0, 0, 1]]]
