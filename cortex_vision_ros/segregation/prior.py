"""The last frame's answer as this frame's prior, so that masks neither split nor merge at random."""

from dataclasses import dataclass

import numpy as np

from cortex_vision_ros.base.compiled import kernel
from cortex_vision_ros.base.geometry import inverse
from cortex_vision_ros.base.images import Array
from cortex_vision_ros.camera.rig import StereoRig
from cortex_vision_ros.segregation.cloud import OrganisedCloud
from cortex_vision_ros.segregation.features import CELLS_PER_SITE
from cortex_vision_ros.segregation.planes import Plane

INERTIA = 0.65  # the last frame's share in the evidence of a site that looks the same
CHANGED = 45  # the sum of the differences in blue, green and red at which a site has no past


@dataclass(frozen=True, eq=False)
class Prior:
    """The arrays are by site."""

    evidence: Array
    labels: Array
    bgr: Array
    supports: list[Plane]  # the one that bore most objects first
    was_mirrored: bool  # the network saw that frame in the mirror


def recalled(
    prior: Prior, from_last: Array, evidence: Array, bgr: Array, cloud: OrganisedCloud, rig: StereoRig
) -> tuple[Array, Array]:
    """The evidence blended with the last frame's, and the last frame's labels where they would now be seen.

    `from_last` is the 4x4 from the last camera frame to this one.
    """
    pixels_per_site = cloud.step * CELLS_PER_SITE
    to_sites = np.diag([1 / pixels_per_site, 1 / pixels_per_site, 1]) @ rig.left.p[:, :3] @ rig.left.r
    points = cloud.points[::CELLS_PER_SITE, ::CELLS_PER_SITE]
    return _recalled(
        prior.evidence,
        prior.labels,
        prior.bgr,
        evidence,
        bgr,
        points,
        to_sites,
        to_sites @ inverse(from_last)[:3],
    )


@kernel
def _recalled(
    last_evidence: Array,
    last_labels: Array,
    last_bgr: Array,
    evidence: Array,
    bgr: Array,
    points: Array,
    to_sites: Array,
    to_last_sites: Array,
) -> tuple[Array, Array]:
    rows, columns, channels = evidence.shape
    blended = evidence.copy()
    labels = np.zeros_like(last_labels)
    right = down = 0  # a site with no depth moves as the one before it did
    for row in range(rows):
        for column in range(columns):
            x, y, z = points[row, column, 0], points[row, column, 1], points[row, column, 2]
            then = to_last_sites[2, 0] * x + to_last_sites[2, 1] * y + to_last_sites[2, 2] * z + to_last_sites[2, 3]
            if then > 1e-3:
                now = to_sites[2, 0] * x + to_sites[2, 1] * y + to_sites[2, 2] * z
                right = _shift(to_sites[0], to_last_sites[0], x, y, z, now, then)
                down = _shift(to_sites[1], to_last_sites[1], x, y, z, now, then)
            v = row + down
            u = column + right
            if not (0 <= v < rows and 0 <= u < columns):
                continue
            labels[row, column] = last_labels[v, u]
            change = np.int32(0)
            for channel in range(3):
                change += abs(np.int32(bgr[row, column, channel]) - np.int32(last_bgr[v, u, channel]))
            share = np.float32(INERTIA * max(1 - (change / CHANGED) ** 2, 0))
            for channel in range(channels):
                blended[row, column, channel] += share * (last_evidence[v, u, channel] - evidence[row, column, channel])
    return blended, labels


@kernel
def _shift(ours: Array, theirs: Array, x: float, y: float, z: float, our_depth: float, their_depth: float) -> int:
    """Whole sites between a point's two projections, along the axis of these rows of the matrices."""
    here = (ours[0] * x + ours[1] * y + ours[2] * z) / our_depth
    there = (theirs[0] * x + theirs[1] * y + theirs[2] * z + theirs[3]) / their_depth
    return int(np.rint(there - here))
