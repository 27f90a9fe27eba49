"""What is seen of one object: the points of its surface, out to its outline, and its colour."""

from dataclasses import dataclass

import cv2
import numpy as np

from cortex_vision_ros.base.compiled import kernel
from cortex_vision_ros.base.images import Array, median
from cortex_vision_ros.camera.rig import StereoRig
from cortex_vision_ros.segregation.cloud import OrganisedCloud
from cortex_vision_ros.segregation.outlines import Window
from cortex_vision_ros.segregation.planes import thinned

MIN_POINTS = 12  # with depth, for a region to have a box
BLEND = np.ones((5, 5), np.uint8)  # cells, across which stereo blends a thing's depth into that of the one behind


@dataclass(frozen=True, eq=False)
class Surface:
    """Lengths are metres in the left optical frame."""

    window: Window  # in cells
    points: Array  # Nx3 float32: the measured ones
    outline: Array  # Mx3: the mask's rim, at the depth of the nearest measured point
    distance: float
    cell: float  # the width of a cell at that distance
    colour: Array  # mean log luma and two chromaticities, in about just noticeable steps
    deviation: float  # the typical one of its depth

    def gap_to(self, other: "Surface") -> float:
        """About the least distance between the two."""
        return float(np.linalg.norm(thinned(self.points, 100)[:, None] - thinned(other.points, 100), axis=2).min())


def surface_of(cells: Array, label: int, window: Window, cloud: OrganisedCloud, rig: StereoRig) -> Surface | None:
    """None if too little of the region has depth. `window` is in cells."""
    x, y, width, height = window
    if width == 0:
        return None
    area = np.s_[y : y + height, x : x + width]
    mask = (cells[area] == label).view(np.uint8)
    depth = cloud.depth[area]
    inner = cv2.erode(mask, None, borderValue=0).view(bool)  # the rim's depth may be the background's
    trusted = inner & np.isfinite(depth)
    if np.count_nonzero(trusted) < MIN_POINTS:  # a thin thing is all rim
        trusted = mask.view(bool) & np.isfinite(depth)
    if np.count_nonzero(trusted) < MIN_POINTS:
        return None
    near, far = _depth_range(depth[trusted])
    trusted &= (depth >= near) & (depth <= far)
    is_occluder = (cells[area] > 0) & (mask == 0) & (depth < near)
    unblended = trusted & (cv2.dilate(is_occluder.view(np.uint8), BLEND) == 0)
    if np.count_nonzero(unblended) >= MIN_POINTS:
        trusted = unblended
    points = cloud.points[area][trusted]
    columns, rows, depths = _rim(mask.view(bool) & ~inner, trusted, np.ascontiguousarray(depth))
    middle = (cloud.step - 1) / 2
    outline = rig.point_at((columns + x) * cloud.step + middle, (rows + y) * cloud.step + middle, depths)
    distance = float(points[:, 2].mean())
    deviation = median(cloud.deviation[area][trusted])
    return Surface(
        window, points, outline, distance, distance / cloud.focal, colour_of(cloud.bgr[area], mask), deviation
    )


def _depth_range(depths: Array) -> tuple[float, float]:
    """Outside it, a cell has the depth of something else."""
    ordered = np.sort(depths[:: 1 + len(depths) // 500])
    near = ordered[len(ordered) // 6]
    far = ordered[-1 - len(ordered) // 6]
    slack = 1.2 * (far - near) + 0.01
    return near - slack, far + slack


@kernel
def _rim(rim: Array, trusted: Array, depth: Array) -> tuple[Array, Array, Array]:
    """The column and row of each cell of the rim that is near trusted ones, and the mean depth of those."""
    rows, columns = np.nonzero(rim)
    depths = np.empty(len(rows))
    for index in range(len(rows)):
        total = 0.0
        count = 0
        for reach in range(1, 6):
            for v in range(max(rows[index] - reach, 0), min(rows[index] + reach + 1, rim.shape[0])):
                for u in range(max(columns[index] - reach, 0), min(columns[index] + reach + 1, rim.shape[1])):
                    if trusted[v, u]:
                        total += depth[v, u]
                        count += 1
            if count:
                break
        depths[index] = total / count if count else np.nan
    known = np.isfinite(depths)
    return columns[known], rows[known], depths[known]


def colour_of(bgr: Array, mask: Array) -> Array:
    """Mean log luma and two chromaticities under a uint8 mask. A shadow changes only the first."""
    blue, green, red, _ = cv2.mean(bgr, mask)
    brightness = blue + green + red + 60
    share = 120 / brightness
    return np.array([25 * np.log(brightness), (red - green) * share, (red + green - 2 * blue) * share * 0.58])
