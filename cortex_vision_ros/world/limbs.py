"""Arms, by their shape alone: a hand that the naming model does not know is still on the end of one."""

import cv2
import numpy as np

from cortex_vision_ros.base.geometry import Box, moved
from cortex_vision_ros.base.images import Array
from cortex_vision_ros.segregation.objects import Support
from cortex_vision_ros.segregation.planes import MARGIN
from cortex_vision_ros.world.depth_view import BLOCK
from cortex_vision_ros.world.occupancy import KeyFrame

RAISED = 0.015  # metres from every support's plane
STEP = 0.04  # the share by which the depth changes between neighbouring blocks, at the edge of a surface
WRIST_GAP = 0.03  # metres between a hand's box and the surface that goes on from it
FOREARM = 0.3  # metres from a hand's box within which that surface is judged
MIN_LENGTH = 0.2  # metres; or, where the image's edge cuts it,
MIN_CUT_LENGTH = 0.08
WIDTHS = (0.035, 0.14)  # metres, from a child's wrist to a thick sleeve
MIN_THICKNESS = 0.008  # metres of relief, which a wall or a strap lacks
STEEPEST = np.sin(np.radians(65))  # more upright is a post
MIN_POINTS = 30


def arms_in(frame: KeyFrame, boxes: dict[int, Box], supports: list[Support]) -> dict[int, Box]:
    """By the track that it ends in, the box of each forearm in view. All is in the world."""
    points, regions, is_at_edge = _raised_surfaces(frame, boxes, supports)
    arms = {}
    for track, box in boxes.items():
        gaps = box.distance_to(points)
        for region in np.unique(regions[(gaps < WRIST_GAP) & (regions > 0)]):
            is_its = (regions == region) & (gaps < FOREARM)
            if arm := _as_arm(points[is_its], box, bool(is_at_edge[is_its].any())):
                arms[track] = arm
    return arms


def _raised_surfaces(frame: KeyFrame, boxes: dict[int, Box], supports: list[Support]) -> tuple[Array, Array, Array]:
    """Nx3 points that may be on an arm, each one's connected region, and whether it ends the view."""
    view = frame.view
    cells = np.arange(view.depth.size).reshape(view.depth.shape)[::BLOCK, ::BLOCK]
    depth = np.nan_to_num(view.depth[::BLOCK, ::BLOCK], posinf=0)
    other_things = [
        track for track, box in boxes.items() if box.size.max() < FOREARM or np.median(box.size) > WIDTHS[1]
    ]
    is_kept = (depth > 0) & ~np.isin(frame.tracks_at(cells), other_things)
    is_kept[:, 1:] &= depth[:, 1:] - depth[:, :-1] < STEP * depth[:, 1:]  # the farther side of each step is dropped
    is_kept[:, :-1] &= depth[:, :-1] - depth[:, 1:] < STEP * depth[:, :-1]
    is_kept[1:] &= depth[1:] - depth[:-1] < STEP * depth[1:]
    is_kept[:-1] &= depth[:-1] - depth[1:] < STEP * depth[:-1]
    points = moved(frame.pose, view.points_at(cells[is_kept]))
    is_raised = np.ones(len(points), bool)
    for support in {support.support_id: support for support in supports}.values():
        is_raised &= ~Box(support.center, np.r_[support.size + 2 * MARGIN, 2 * RAISED], support.axes).holds(points)
    is_kept[is_kept] = is_raised
    # The fringes that depth leaves round objects are too thin to outlast this.
    _, regions = cv2.connectedComponents(cv2.morphologyEx(is_kept.view(np.uint8), cv2.MORPH_OPEN, None), connectivity=4)
    is_at_edge = np.pad(np.zeros(np.maximum(np.subtract(depth.shape, 2), 0), bool), 1, constant_values=True)
    return points[is_raised], regions[is_kept], is_at_edge[: depth.shape[0], : depth.shape[1]][is_kept]


def _as_arm(points: Array, hand: Box, is_cut: bool) -> Box | None:
    """The box round a surface, if it is as long, thick and round as a forearm, and begins at the hand."""
    if len(points) < MIN_POINTS:
        return None
    middle = points.mean(axis=0)
    axes = np.linalg.eigh(np.cov(points.T))[1][:, ::-1]
    axes[:, 2] = np.cross(axes[:, 0], axes[:, 1])
    low, high = np.quantile((points - middle) @ axes, (0.02, 0.98), axis=0)
    length, width, thickness = high - low
    along, *aside = (hand.center - middle) @ axes
    is_arm = (
        length > max(MIN_CUT_LENGTH if is_cut else MIN_LENGTH, 1.5 * width)
        and WIDTHS[0] < width < WIDTHS[1]
        and thickness > MIN_THICKNESS
        and abs(axes[:, 0] @ hand.axes[:, 2]) < STEEPEST
        and not low[0] < along < high[0]
        and np.linalg.norm(aside) < WIDTHS[1] / 2
    )
    return Box(middle + axes @ (low + high) / 2, high - low, axes) if is_arm else None
