"""From regions of the image to objects in space, and the supports that they stand on."""

from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np

from cortex_vision_ros.base.geometry import Box
from cortex_vision_ros.base.images import Array
from cortex_vision_ros.camera.rig import StereoRig
from cortex_vision_ros.segregation.boxes import fit_boxes
from cortex_vision_ros.segregation.cloud import OrganisedCloud
from cortex_vision_ros.segregation.objects import LIKELY, ProtoObject
from cortex_vision_ros.segregation.outlines import Window, windows
from cortex_vision_ros.segregation.planes import thinned
from cortex_vision_ros.segregation.settings import SegregationSettings
from cortex_vision_ros.segregation.silhouettes import shows_in_the_image, silhouette_of
from cortex_vision_ros.segregation.supports import Supports
from cortex_vision_ros.segregation.surfaces import Surface, colour_of, surface_of

IMAGE_UP = np.array([0.0, -1.0, 0.0])
MIN_COVERAGE = 0.15  # of a region, within its rim, that has depth; with less, the rest is likely the background's
RIM = np.ones((5, 5), np.uint8)  # cells
VOTERS = 100  # points of each thing


@dataclass(frozen=True, eq=False)
class Placed:
    cells: Array  # uint8 labels, of these objects and of other regions
    objects: list[ProtoObject]  # their windows are in cells
    supports: Supports
    unplaced: int  # likely things on a support that have no depth, and no foot in sight


def surfaces_of(
    cells: Array, count: int, cloud: OrganisedCloud, rig: StereoRig, settings: SegregationSettings
) -> dict[int, Surface]:
    """By label, those of the regions that are in the workspace."""
    surfaces = {}
    for label, window in enumerate(windows(cells, count), 1):
        surface = surface_of(cells, label, window, cloud, rig)
        if surface is not None and settings.nearest <= surface.distance <= settings.farthest:
            surfaces[label] = surface
    return surfaces


def place_regions(
    cells: Array,
    confidence: Array,
    cloud: OrganisedCloud,
    rig: StereoRig,
    supports_for: Callable[[Array, list[Array]], Supports],
    settings: SegregationSettings,
) -> Placed:
    """The regions of the uint8 `cells` that are in the workspace, in their labels' order.

    `supports_for` is given the mask of the likely things, and a few Nx3 points of each.
    """
    places = dict(enumerate(windows(cells, len(confidence)), 1))
    surfaces = surfaces_of(cells, len(confidence), cloud, rig, settings)
    is_likely = np.r_[False, confidence >= LIKELY]
    without_depth = [label for label, window in places.items() if _lacks_depth(cells, label, window, cloud)]
    voters = [
        thinned(surface.points, VOTERS)
        for label, surface in surfaces.items()
        if is_likely[label] and label not in without_depth
    ]
    supports = supports_for(np.take(is_likely, cells), voters)

    objects = []
    unplaced = 0
    for label in without_depth:
        mask = cells == label
        if not shows_in_the_image(mask, cloud.bgr):
            surfaces.pop(label, None)
            continue
        silhouette = silhouette_of(mask, cloud, rig, supports.planes)
        if silhouette is None or not settings.nearest <= silhouette.distance <= settings.farthest:
            continue
        surfaces.pop(label, None)
        if silhouette.box is None:
            unplaced += int(is_likely[label])
        else:
            objects.append(
                _by_its_foot(label, silhouette.box, float(confidence[label - 1]), places[label], mask, cloud)
            )

    up = IMAGE_UP if supports.up is None else supports.up
    boxes = fit_boxes(list(surfaces.values()), supports.planes, up, cells, cloud, rig)
    for (label, surface), box in zip(surfaces.items(), boxes, strict=True):
        uncertainty = float(np.hypot(2 * surface.deviation, 0.1 * box.size[:2].max()))
        sureness = float(confidence[label - 1])
        seen = (surface.window, uncertainty, surface.points, surface.colour)
        objects.append(ProtoObject(label, box.center, box.size, box.axes, sureness, *seen))
    return Placed(cells, sorted(objects, key=lambda proto_object: proto_object.label), supports, unplaced)


def _lacks_depth(cells: Array, label: int, window: Window, cloud: OrganisedCloud) -> bool:
    x, y, width, height = window
    if cloud.is_stereo or width == 0:
        return False
    area = np.s_[y : y + height, x : x + width]
    inner = cv2.erode((cells[area] == label).view(np.uint8), RIM, borderValue=0).view(bool)
    return bool(np.count_nonzero(inner & np.isfinite(cloud.depth[area])) < MIN_COVERAGE * np.count_nonzero(inner))


def _by_its_foot(
    label: int, box: Box, confidence: float, window: Window, mask: Array, cloud: OrganisedCloud
) -> ProtoObject:
    uncertainty = float(box.size[0] / 2)  # its depth is guessed from its width
    colour = colour_of(cloud.bgr, mask.view(np.uint8))
    return ProtoObject(label, box.center, box.size, box.axes, confidence, window, uncertainty, colour=colour)
