"""Every loose object in view, with no model of any one of them.

1. RANSAC finds the large planes.
2. A small U-Net sees colour, surface shape and height at about 160x120. For each place it says whether it is on a loose
   object, whether one ends there, and where that one's middle is. It sees a lone picture in the mirror too. In a stream
   it sees every other frame so, and the last frame's answer is blended in where the image has not changed.
3. Pieces with no border inside them are joined while a classifier takes them for one object, across an occluder too.
   A second classifier gives each region its confidence.
4. The regions vote on which planes are supports, and each gets a box.
5. Masks are enlarged along the image's own edges, and cover holes in the depth.
"""

import itertools
from collections.abc import Callable
from dataclasses import replace

import cv2
import numpy as np

from cortex_vision_ros.base.compiled import single_threaded_libraries
from cortex_vision_ros.base.faults import NO_FAULT, Fault, FaultCode
from cortex_vision_ros.base.geometry import Box
from cortex_vision_ros.base.images import (
    Array,
    check_same_size,
    checked,
    checked_depth,
    colour,
    resampled_mask,
    size_of,
)
from cortex_vision_ros.camera.rig import DEPTH_CAMERA_BASELINE, StereoRig
from cortex_vision_ros.motion.body import checked_up
from cortex_vision_ros.segregation.blindness import why_blind, why_unconvincing
from cortex_vision_ros.segregation.cloud import OrganisedCloud, cloud_of
from cortex_vision_ros.segregation.features import CELLS_PER_SITE
from cortex_vision_ros.segregation.network import PERSON
from cortex_vision_ros.segregation.objects import LIKE_A_HAND, LIKELY, ProtoObject, Segregation, Support, renumbered
from cortex_vision_ros.segregation.outlines import enlarge_labels, windows
from cortex_vision_ros.segregation.pieces import CrowdedError
from cortex_vision_ros.segregation.placing import Placed, place_regions, surfaces_of
from cortex_vision_ros.segregation.planes import Plane, find_planes, find_small_planes, upright_axes
from cortex_vision_ros.segregation.prior import Prior
from cortex_vision_ros.segregation.salient import most_salient_object, queued_objects
from cortex_vision_ros.segregation.settings import SegregationSettings
from cortex_vision_ros.segregation.sites import area_round, label_sites, labels_cut_by
from cortex_vision_ros.segregation.supports import Supports, choose_supports
from cortex_vision_ros.stereo.depth import Depth

ROBOT_FRINGE = 0.02  # of the image's width
SLIVER_SHARE = 0.8  # of a region that lies within that fringe
NOTABLE_LEAN = 5.0  # degrees
LARGEST_PART = 0.75  # of the image, from which it is hardly slower to segment the whole

__all__ = ["SegregationSettings", "find_candidates", "find_candidates_within", "segregate", "settled"]


def segregate(
    image: Array,
    depth: Array,
    rig: StereoRig,
    *,
    settings: SegregationSettings | None = None,
    up: Array | None = None,
    excluded: Array | None = None,
) -> Segregation:
    """Cut one rectified uint8 image, grey or BGR, into objects. `depth` is HxW float metres, NaN where unknown.

    `up` is a vector against gravity in the camera's frame, and `excluded` an HxW mask of the robot's own body.
    """
    image = checked(image)
    depth = checked_depth(depth, image)
    segmentation, _ = find_candidates(image, Depth(depth), rig, settings or SegregationSettings(), up, excluded)
    return settled(
        segmentation,
        [candidate for candidate in segmentation.objects if candidate.confidence >= LIKELY],
        depth,
        excluded,
    )


def settled(candidates: Segregation, objects: list[ProtoObject], depth: Array, excluded: Array | None) -> Segregation:
    """With only these of the candidates; or blind, if too little was seen to say that there are no others."""
    if candidates.blind:
        return candidates
    segmentation = candidates.with_only(objects)
    if cause := why_unconvincing(depth, excluded, segmentation.labels):
        return Segregation.withheld(depth.shape, cause)
    if segmentation.unplaced and not segmentation.objects:
        return Segregation.withheld(depth.shape, _unplaced(segmentation.unplaced))
    return segmentation


@single_threaded_libraries()
def find_candidates(
    image: Array,
    depth_map: Depth,
    rig: StereoRig,
    settings: SegregationSettings,
    up: Array | None,
    excluded: Array | None,
    prior: Prior | None = None,
    from_last: Array | None = None,
) -> tuple[Segregation, Prior | None]:
    """As `segregate`, for checked arrays, but with the doubtful things too, and the prior for the next frame.

    The last frame's `prior` is used where `from_last`, the 4x4 from that camera frame to this one, is known.
    """
    depth = depth_map.metres
    rig = rig.at_size(size_of(image))
    up = checked_up(up)
    if excluded is not None:
        check_same_size(image, excluded, "the excluded mask")
    if cause := why_blind(image, depth, rig, settings.nearest, excluded):
        return Segregation.withheld(depth.shape, cause), None

    cloud = cloud_of(image, depth_map, rig, excluded)
    last_supports = [] if prior is None else list(prior.held)
    if from_last is not None:
        last_supports = [plane.moved(from_last) for plane in last_supports]
    planes = find_planes(cloud, settings.largest, up, max(last_supports, key=lambda plane: plane.share, default=None))
    if settings.method != "all":
        cells = _salient_cells(cloud, settings)
        confidence = np.ones(max(int(cells.max()), 1))
        prior = None
    else:
        try:
            prior, confidence = label_sites(cloud, rig, next(iter(planes), None), settings, prior, from_last)
        except CrowdedError as error:
            return Segregation.withheld(depth.shape, Fault(FaultCode.TOO_MANY_OBJECTS, error)), None
        cells = enlarge_labels(prior.labels, prior.bgr, cloud.bgr, CELLS_PER_SITE)
    held = next(iter(last_supports), None)

    def supports_for(is_object: Array, voters: list[Array]) -> Supports:
        return choose_supports(planes + find_small_planes(cloud, is_object, planes, up, held), voters, up, held)

    placed = _placed(cells, confidence, prior, cloud, rig, supports_for, settings, excluded)
    if prior is not None:
        prior = replace(prior, supports=placed.supports, held=placed.supports.planes or last_supports)
    return _at_full_size(placed, cloud, image, excluded), prior


@single_threaded_libraries()
def find_candidates_within(
    part: Array,
    image: Array,
    depth_map: Depth,
    rig: StereoRig,
    settings: SegregationSettings,
    excluded: Array | None,
    prior: Prior,
    from_last: Array,
) -> Segregation | None:
    """As `find_candidates`, but only those that touch `part`, a mask of any size, and on the prior's supports.

    None if it takes the whole frame to tell what is there.
    """
    if settings.join_within > 0:
        return None
    cloud = cloud_of(image, depth_map, rig, excluded)
    is_wanted = resampled_mask(part, size_of(prior.labels))
    area = area_round(is_wanted)
    if prior.labels[area].size > LARGEST_PART * prior.labels.size:
        return None
    ground = None if prior.ground is None else prior.ground.moved(from_last)
    try:
        seen, confidence = label_sites(cloud, rig, ground, settings, prior, from_last, area)
    except CrowdedError:
        return None
    is_kept = np.zeros(256, bool)
    is_kept[seen.labels[is_wanted]] = True
    sites = cv2.LUT(seen.labels, np.where(is_kept, np.arange(256), 0).astype(np.uint8))
    cells = enlarge_labels(sites, seen.bgr, cloud.bgr, CELLS_PER_SITE)
    supports = prior.supports.moved(from_last)
    placed = _placed(cells, confidence, seen, cloud, rig, lambda *_: supports, settings, excluded)
    cut = labels_cut_by(area, sites)
    if any(each.label in cut and each.confidence >= LIKELY for each in placed.objects):
        return None
    whole = [each for each in placed.objects if each.label not in cut]
    return _at_full_size(replace(placed, objects=whole), cloud, image, excluded)


def _placed(
    cells: Array,
    confidence: Array,
    seen: Prior | None,
    cloud: OrganisedCloud,
    rig: StereoRig,
    supports_for: Callable[[Array, list[Array]], Supports],
    settings: SegregationSettings,
    excluded: Array | None,
) -> Placed:
    """The regions that are of an object's size, and not the robot. `seen` is this frame's."""
    if excluded is not None:
        cells = _without_the_robot(cells, cloud.cells(excluded) > 0)
    if settings.join_within > 0:
        cells, confidence = _assembled(cells, confidence, cloud, rig, settings)
    placed = place_regions(cells, confidence, cloud, rig, supports_for, settings)
    objects = placed.objects if seen is None else _with_hands(placed.objects, seen)
    return replace(placed, objects=[each for each in objects if _fits(each, settings)])


def _with_hands(objects: list[ProtoObject], seen: Prior) -> list[ProtoObject]:
    sites = seen.labels[seen.area].ravel()
    chances = np.bincount(sites, seen.evidence[..., PERSON].ravel()) / np.maximum(np.bincount(sites), 1)
    return [replace(proto_object, like_a_hand=float(chances[proto_object.label])) for proto_object in objects]


def _fits(proto_object: ProtoObject, settings: SegregationSettings) -> bool:
    length = proto_object.size.max()
    return settings.smallest <= length and (length <= settings.largest or proto_object.like_a_hand >= LIKE_A_HAND)


def _as_support(plane: Plane) -> Support:
    """Its rectangle, with x along the side that is nearer to the camera's x."""
    box = Box(plane.center, np.r_[2 * plane.reach, 0], plane.axes).named_like(upright_axes(plane.normal.copy()))
    return Support(box.center, box.axes, box.size[:2])


def _leaning(degrees: float) -> Fault:
    if degrees < NOTABLE_LEAN:
        return NO_FAULT
    return Fault(
        FaultCode.SUPPORT_LEANS,
        f"what the objects stand on leans by {degrees:.0f} degrees: unless it is truly tilted, "
        "check the hand-eye transform, and that the fixed frame's z is up",
    )


def _unplaced(count: int) -> Fault:
    if not count:
        return NO_FAULT
    return Fault(
        FaultCode.UNPLACED_OBJECT,
        "something on the support has no depth, and cannot be placed from here: look from lower down",
    )


def _without_the_robot(cells: Array, is_robot: Array) -> Array:
    """Nor the slivers along its outline, where stereo gives its depth to what lies behind."""
    cells = np.where(is_robot, np.uint8(0), cells)
    side = 2 * round(ROBOT_FRINGE * cells.shape[1]) + 1
    is_beside = cv2.dilate(is_robot.astype(np.uint8), np.ones((side, side), np.uint8)) > 0
    is_sliver = np.bincount(cells[is_beside], minlength=256) > SLIVER_SHARE * np.bincount(cells.ravel(), minlength=256)
    return np.where(is_sliver[cells], np.uint8(0), cells)


def _salient_cells(cloud: OrganisedCloud, settings: SegregationSettings) -> Array:
    in_workspace = (cloud.depth > settings.nearest) & (cloud.depth < settings.farthest)
    disparity = np.where(in_workspace, cloud.focal * cloud.step * DEPTH_CAMERA_BASELINE / cloud.depth, 0)
    find = queued_objects if settings.method == "queue" else most_salient_object
    return find(cloud.bgr, disparity).astype(np.uint8)


def _assembled(
    cells: Array, confidence: Array, cloud: OrganisedCloud, rig: StereoRig, settings: SegregationSettings
) -> tuple[Array, Array]:
    """The cells and confidences once each chain of regions within `join_within` of each other has one label."""
    cells = np.where(cloud.depth > settings.farthest, np.uint8(0), cells)  # the room, seen between a machine's parts
    surfaces = surfaces_of(cells, len(confidence), cloud, rig, settings)
    owners = np.arange(len(confidence) + 1, dtype=np.uint8)
    for first, second in itertools.combinations(surfaces, 2):
        if owners[first] != owners[second] and surfaces[first].gap_to(surfaces[second]) < settings.join_within:
            kept, gone = sorted(owners[[first, second]])
            owners[owners == gone] = kept
    surest = np.zeros_like(confidence)
    np.maximum.at(surest, owners[1:] - 1, confidence)
    return owners[cells], surest


def _at_full_size(placed: Placed, cloud: OrganisedCloud, image: Array, excluded: Array | None) -> Segregation:
    labels = enlarge_labels(renumbered(placed.cells, placed.objects), cloud.bgr, colour(image), cloud.step)
    places = windows(labels, len(placed.objects))
    objects = [replace(proto_object, label=k + 1, window=places[k]) for k, proto_object in enumerate(placed.objects)]
    if excluded is not None:
        labels[excluded > 0] = 0
    supports = [_as_support(plane) for plane in placed.supports.planes]
    warning = _leaning(placed.supports.lean) or _unplaced(placed.unplaced)
    return Segregation(labels.astype(np.uint16), objects, supports, warning=warning, unplaced=placed.unplaced)
