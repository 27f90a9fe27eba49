"""A thing that gives no depth, such as a black or shiny one, placed by where its outline meets its support."""

from dataclasses import dataclass

import cv2
import numpy as np

from cortex_vision_ros.base.geometry import Box
from cortex_vision_ros.base.images import Array
from cortex_vision_ros.camera.rig import StereoRig
from cortex_vision_ros.segregation.cloud import OrganisedCloud
from cortex_vision_ros.segregation.planes import Plane

SURROUND = np.ones((9, 9), np.uint8)  # cells round the hole, in which the support is looked for
ON_SUPPORT = 3.0  # deviations of the depth
FOOT_SEEN_WITHIN = 0.03  # metres from the foot to the nearest seen point of the support
STEEPEST_VIEW = np.radians(60)  # from farther above, an outline says little of the height
DISC = 0.12  # how much a ball's outline may differ from a disc in its width and height, as a share
DISC_FILL = 0.84  # of its bounding rectangle; a disc fills 0.79
MIN_CONTRAST = 3.0  # grey levels, of the mean and the deviation together, beyond half the surroundings' own grain
MIN_CELLS = 40  # with no depth, as for any object


@dataclass(frozen=True, eq=False)
class Silhouette:
    """Lengths are metres in the left optical frame."""

    support: Plane
    distance: float  # to the support round it
    box: Box | None  # None if its foot is hidden, or it is seen from above


def silhouette_of(mask: Array, cloud: OrganisedCloud, rig: StereoRig, supports: list[Plane]) -> Silhouette | None:
    """Of a region's cells that have no depth. None unless a support is seen beside them."""
    count, pieces = cv2.connectedComponents((mask & np.isnan(cloud.depth)).view(np.uint8))
    if count < 2:
        return None
    hole = pieces == 1 + np.bincount(pieces.ravel())[1:].argmax()
    if np.count_nonzero(hole) < MIN_CELLS:
        return None
    ring = (cv2.dilate(hole.view(np.uint8), SURROUND) > 0) & np.isfinite(cloud.depth)
    rows, columns = np.nonzero(hole)
    middle = (cloud.step - 1) / 2
    rays = rig.point_at(columns * cloud.step + middle, rows * cloud.step + middle, 1.0)
    is_cut = hole[[0, -1]].any() or hole[:, [0, -1]].any()
    unplaced = None
    for support in sorted(supports, key=lambda plane: -plane.center @ plane.normal):
        heights = (cloud.points[ring] - support.center) @ support.normal
        ground = cloud.points[ring][np.abs(heights) < ON_SUPPORT * cloud.deviation[ring]]
        if len(ground) < len(heights) / 8 or not len(ground):
            continue
        distance = float(ground[:, 2].min())
        box = None if is_cut else _standing_box(rays, 1 / cloud.focal, support, ground)
        if box is not None:
            return Silhouette(support, distance, box)
        if len(ground) > len(heights) / 2:
            unplaced = unplaced or Silhouette(support, distance, None)
    return unplaced


def shows_in_the_image(mask: Array, bgr: Array) -> bool:
    """A hole in the depth that looks like its surroundings is the camera's own fault, and no thing."""
    inside = mask.view(np.uint8)
    mean, spread = cv2.meanStdDev(bgr, mask=inside)
    usual_mean, usual_spread = cv2.meanStdDev(bgr, mask=cv2.dilate(inside, SURROUND) - inside)
    return bool((np.abs(mean - usual_mean) + np.abs(spread - usual_spread) - usual_spread / 2).max() > MIN_CONTRAST)


def _standing_box(rays: Array, cell: float, support: Plane, ground: Array) -> Box | None:
    """An upright thing as deep as it is wide, or a ball. `cell` is the radians between the Nx3 rays."""
    up = support.normal
    eye_height = float(-support.center @ up)
    ahead = rays.mean(axis=0) - (rays.mean(axis=0) @ up) * up
    ahead /= np.linalg.norm(ahead)
    axes = np.column_stack([np.cross(ahead, up), ahead, up])
    across, forward, rise = (rays @ axes).T
    dips = np.arctan2(-rise, forward)
    lowest = dips.max() + cell / 2
    highest = dips.min() - cell / 2
    if not 0 < lowest < STEEPEST_VIEW + (lowest - highest) / 2 or lowest >= np.pi / 2:
        return None
    foot = eye_height / np.tan(lowest)
    if np.linalg.norm(ground - axes @ (0, foot, -eye_height), axis=1).min() > FOOT_SEEN_WITHIN:
        return None

    bearings = across / np.hypot(forward, rise)
    spread = np.ptp(bearings) + cell
    fill = len(rays) * (cell / np.mean(np.linalg.norm(rays, axis=1) ** 1.5)) ** 2 / (spread * (lowest - highest))
    if abs(spread / (lowest - highest) - 1) < DISC and fill < DISC_FILL:
        dip = (lowest + highest) / 2
        distance = eye_height / (np.sin(dip) + np.sin(spread / 2))
        width = height = 2 * distance * np.sin(spread / 2)
        reach = distance * np.cos(dip)
    else:
        # A ray passes the thing's axis at about this many metres for each of its own units forward.
        slope = np.ptp(across / forward) + cell / np.cos(lowest)
        width = slope * foot / max(1 - slope / 2, 0.1)
        reach = foot + width / 2
        height = eye_height - (foot + width if highest > 0 else foot) * np.tan(highest)
    if height <= 0:  # no more than a dark patch on the support would look
        return None
    return Box(axes @ (0, reach, height / 2 - eye_height), np.array([width, width, height]), axes)
