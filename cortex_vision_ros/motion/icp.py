"""The rigid step between two depth images, by point-to-plane ICP with projective matching.

After Chen and Medioni, "Object modelling by registration of multiple range images".
"""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from cortex_vision_ros.base.geometry import moved, pose_of
from cortex_vision_ros.base.images import Array, median
from cortex_vision_ros.camera.rig import StereoRig
from cortex_vision_ros.stereo.depth import Depth

ACROSS = 64  # samples along the image's longer side
FLAT = 0.1  # the most that a sample may stand out from its neighbours, as a share of its depth
FACING = np.cos(np.radians(35))  # of the angle between the normals of a match
FARTHEST_MATCH = 0.08  # of the depth
MIN_MATCHES = 50  # of about 3000 surfels
ITERATIONS = 6  # at most


@dataclass(frozen=True, eq=False)
class Surfels:
    """Small patches of surface on a coarse grid, in the left optical frame. Where there is none, they are NaN."""

    points: Array  # rows x columns x 3, metres
    normals: Array  # the same shape; unit vectors
    deviation: Array  # rows x columns, metres
    projection: Array  # 3x3, from a point to its column and row

    @classmethod
    def of(cls, depth_map: Depth, rig: StereoRig) -> "Surfels":
        step = math.ceil(max(depth_map.metres.shape) / ACROSS)
        rows, columns = (max(side // step, 1) for side in depth_map.metres.shape)
        whole = np.s_[: rows * step, : columns * step]
        nearness = cv2.patchNaNs(1 / depth_map.metres[whole], 0)
        known = cv2.resize((nearness > 0).astype(np.float32), (columns, rows), interpolation=cv2.INTER_AREA)
        nearness = cv2.resize(nearness, (columns, rows), interpolation=cv2.INTER_AREA) / np.where(
            known > 0.7, known, np.nan
        )
        y, x = np.indices((rows, columns)) * step + (step - 1) / 2
        points = rig.point_at(x, y, 1 / nearness)
        padded = np.pad(points, ((1, 1), (1, 1), (0, 0)), constant_values=np.nan)
        left, right, above, below = padded[1:-1, :-2], padded[1:-1, 2:], padded[:-2, 1:-1], padded[2:, 1:-1]
        normals = np.cross(below - above, right - left)
        normals /= np.linalg.norm(normals, axis=2, keepdims=True)
        bend = np.maximum(np.abs(left + right - 2 * points)[..., 2], np.abs(above + below - 2 * points)[..., 2])
        normals[~(bend * nearness < 2 * FLAT)] = np.nan
        deviation = cv2.resize(depth_map.deviation[whole], (columns, rows), interpolation=cv2.INTER_NEAREST_EXACT)
        normals[np.isnan(deviation)] = np.nan
        to_grid = np.array([[1 / step, 0, 0.5 / step], [0, 1 / step, 0.5 / step], [0, 0, 1]])
        return cls(points, normals, deviation, to_grid @ rig.left.p[:, :3] @ rig.left.r)

    @property
    def is_known(self) -> Array:
        return np.isfinite(self.normals[..., 0])


@dataclass(frozen=True, eq=False)
class Matches:
    """N pairs of points that are taken to lie on one surface."""

    source: Array  # Nx3, in the source's frame
    target: Array  # Nx3, in the target's
    normals: Array  # Nx3, in the target's
    deviation: Array  # N, of the distance between the two along the normal
    share: float  # of the source's surfels in the target's view that have a match

    def misses(self, step: Array) -> Array:
        """N metres along the normals, if the 4x4 `step` takes the source's frame to the target's."""
        return ((moved(step, self.source) - self.target) * self.normals).sum(axis=1)

    def weights(self, step: Array) -> Array:
        """N inverse variances, which fall for pairs that miss by more than most (Cauchy's)."""
        scaled = np.abs(self.misses(step)) / self.deviation
        return 1 / self.deviation**2 / (1 + (scaled / max(2 * median(scaled), 1)) ** 2)


def match(source: Surfels, target: Surfels, step: Array) -> Matches | None:
    """Each of the source's surfels with the target's that it falls on. None if there are too few."""
    is_known = source.is_known
    own = source.points[is_known]
    points = moved(step, own)
    x, y, depth = (points @ target.projection.T).T
    rows, columns = target.deviation.shape
    is_in_view = (depth > 0) & (x >= 0) & (y >= 0) & (x < columns * depth) & (y < rows * depth)
    depth = np.where(is_in_view, depth, np.inf)
    at = (y / depth).astype(int), (x / depth).astype(int)
    theirs = target.points[at]
    normals = target.normals[at]
    is_comparable = is_in_view & np.isfinite(normals[:, 0])
    is_alike = (source.normals[is_known] @ step[:3, :3].T * normals).sum(axis=1) > FACING
    is_near = np.abs(((points - theirs) * normals).sum(axis=1)) < FARTHEST_MATCH * depth
    kept = is_comparable & is_alike & is_near
    if np.count_nonzero(kept) < MIN_MATCHES:
        return None
    deviation = np.hypot(source.deviation[is_known], target.deviation[at])
    return Matches(own[kept], theirs[kept], normals[kept], deviation[kept], kept.sum() / is_comparable.sum())


def align(source: Surfels, target: Surfels, guess: Array, guess_deviation: float) -> tuple[Array, Matches] | None:
    """The 4x4 from the source's frame to the target's, and its matches. None if the views share too little.

    Along a plane nothing can be told, and there the guess stands. It is out by about `guess_deviation`, in metres
    and in radians.
    """
    step = guess
    change = np.zeros(6)
    prior = np.eye(6) / guess_deviation**2
    for _ in range(ITERATIONS):
        matches = match(source, target, step)
        if matches is None:
            return None
        slopes = slopes_of(moved(step, matches.source), matches.normals)
        weighted = slopes.T * matches.weights(step)
        update = -np.linalg.solve(weighted @ slopes + prior, weighted @ matches.misses(step) + prior @ change)
        change += update
        step = pose_of(update[3:], cv2.Rodrigues(update[:3])[0]) @ step
        if np.abs(update).max() < 1e-4:
            break
    return None if matches is None else (step, matches)


def slopes_of(points: Array, normals: Array) -> Array:
    """Nx6: how far each point goes along its normal, for a small rotation vector and then a translation."""
    return np.hstack([np.cross(points, normals), normals])


def misfit(source: Surfels, target: Surfels, step: Array) -> float:
    """0 to 1: about the share of what both views show that this step does not bring together."""
    matches = match(source, target, step)
    if matches is None:
        return 1.0
    return 1 - matches.share * float(np.mean(np.abs(matches.misses(step)) < matches.deviation))
