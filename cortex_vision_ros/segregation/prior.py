"""The last frame's answer as this frame's prior, so that masks neither split nor merge at random."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from cortex_vision_ros.base.compiled import kernel
from cortex_vision_ros.base.geometry import inverse
from cortex_vision_ros.base.images import Array
from cortex_vision_ros.camera.rig import StereoRig
from cortex_vision_ros.segregation.cloud import OrganisedCloud
from cortex_vision_ros.segregation.features import CELLS_PER_SITE, Area
from cortex_vision_ros.segregation.planes import Plane
from cortex_vision_ros.segregation.supports import Supports

INERTIA = 0.65  # the last frame's share in the evidence of a site that looks the same
CHANGED = 45  # the sum of the differences in blue, green and red at which a site has no past


@dataclass(frozen=True, eq=False)
class Prior:
    """The arrays are by site."""

    evidence: Array
    labels: Array
    bgr: Array
    was_mirrored: bool  # the network saw that frame in the mirror
    ground: Plane | None  # over which it was shown heights
    area: Area  # that it was shown, and that `evidence` covers
    supports: Supports = field(default_factory=lambda: Supports([], None))
    held: Sequence[Plane] = ()  # the last supports that were found, in that frame or before


def recalled(
    prior: Prior,
    from_last: Array,
    evidence: Array,
    area: Area,
    bgr: Array,
    cloud: OrganisedCloud,
    rig: StereoRig,
) -> tuple[Array, Array]:
    """The evidence of an area of sites blended with the last frame's, and that frame's labels where they now are.

    The prior is of a whole frame, and `from_last` is the 4x4 from that camera frame to this one.
    """
    pixels_per_site = cloud.step * CELLS_PER_SITE
    to_sites = np.diag([1 / pixels_per_site, 1 / pixels_per_site, 1]) @ rig.left.p[:, :3] @ rig.left.r
    points = cloud.points[::CELLS_PER_SITE, ::CELLS_PER_SITE]
    return _recalled(
        prior.evidence,
        prior.labels,
        prior.bgr,
        evidence,
        area[0].start or 0,
        area[1].start or 0,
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
    top: int,
    left: int,
    bgr: Array,
    points: Array,
    to_sites: Array,
    to_last_sites: Array,
) -> tuple[Array, Array]:
    rows, columns, channels = last_evidence.shape
    blended = evidence.copy()
    labels = np.zeros(evidence.shape[:2], np.uint8)
    right = down = 0  # a site with no depth moves as the one before it did
    for row in range(top, top + evidence.shape[0]):
        for column in range(left, left + evidence.shape[1]):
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
            labels[row - top, column - left] = last_labels[v, u]
            change = np.int32(0)
            for channel in range(3):
                change += abs(np.int32(bgr[row, column, channel]) - np.int32(last_bgr[v, u, channel]))
            share = np.float32(INERTIA * max(1 - (change / CHANGED) ** 2, 0))
            for channel in range(channels):
                fresh = evidence[row - top, column - left, channel]
                blended[row - top, column - left, channel] += share * (last_evidence[v, u, channel] - fresh)
    return blended, labels


@kernel
def _shift(ours: Array, theirs: Array, x: float, y: float, z: float, our_depth: float, their_depth: float) -> int:
    """Whole sites between a point's two projections, along the axis of these rows of the matrices."""
    here = (ours[0] * x + ours[1] * y + ours[2] * z) / our_depth
    there = (theirs[0] * x + theirs[1] * y + theirs[2] * z + theirs[3]) / their_depth
    return int(np.rint(there - here))
