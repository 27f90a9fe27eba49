"""The network's regions, in the whole image or in one part of it."""

import cv2
import numpy as np

from cortex_vision_ros.base.images import Array, size_of
from cortex_vision_ros.camera.rig import StereoRig
from cortex_vision_ros.segregation.cloud import OrganisedCloud
from cortex_vision_ros.segregation.features import CELLS_PER_SITE, EVERYWHERE, Area, features_of
from cortex_vision_ros.segregation.network import load_network
from cortex_vision_ros.segregation.planes import Plane
from cortex_vision_ros.segregation.prior import Prior, recalled
from cortex_vision_ros.segregation.regions import find_regions
from cortex_vision_ros.segregation.settings import SegregationSettings

CONTEXT = 8  # sites round a part, that the network is shown too


def label_sites(
    cloud: OrganisedCloud,
    rig: StereoRig,
    ground: Plane | None,
    settings: SegregationSettings,
    prior: Prior | None,
    from_last: Array | None,
    area: Area = EVERYWHERE,
) -> tuple[Prior, Array]:
    """This frame's sites, labelled from 1 with the largest region first, and each region's confidence.

    `from_last` is the 4x4 from the prior's camera frame to this one. Outside `area` there is nothing.
    """
    # The network knows things of a table's size, so a world of larger ones is shrunk for it.
    shrink = min(1, SegregationSettings.largest / settings.largest)
    features = features_of(cloud, ground, shrink, area)
    network = load_network()
    bgr = cv2.resize(
        cloud.bgr, [-(-side // CELLS_PER_SITE) for side in size_of(cloud.bgr)], interpolation=cv2.INTER_AREA
    )
    is_mirrored = prior is not None and not prior.was_mirrored
    if prior is not None and from_last is not None and prior.bgr.shape == bgr.shape:
        evidence = network.evidence_from_mirror(features) if is_mirrored else network.evidence(features)
        evidence, earlier = recalled(prior, from_last, evidence, area, bgr, cloud, rig)
    else:
        evidence = (network.evidence(features) + network.evidence_from_mirror(features)) / 2
        earlier = np.zeros(features.shape[:2], np.uint8)
    sites = np.zeros(bgr.shape[:2], np.uint8)
    sites[area], confidence = find_regions(evidence, features, earlier)
    return Prior(evidence, sites, bgr, is_mirrored, ground, area), confidence


def area_round(mask: Array) -> Area:
    """The rectangle round a bool mask of sites, with some context."""
    left, top, width, height = cv2.boundingRect(mask.view(np.uint8))
    return np.s_[max(top - CONTEXT, 0) : top + height + CONTEXT, max(left - CONTEXT, 0) : left + width + CONTEXT]


def labels_cut_by(area: Area, sites: Array) -> set[int]:
    """Those that reach the area's rim, where that is not the image's own."""
    is_outside = np.ones(sites.shape, np.uint8)
    is_outside[area] = 0
    return set(sites[(cv2.dilate(is_outside, None) > 0) & (sites > 0)].tolist())
