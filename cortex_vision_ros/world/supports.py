"""The supports that have been seen, each once and with an id, and what rests on which."""

import itertools
from dataclasses import dataclass, replace

import numpy as np

from cortex_vision_ros.base.geometry import Box
from cortex_vision_ros.base.images import Array
from cortex_vision_ros.segregation.objects import Support
from cortex_vision_ros.segregation.planes import MARGIN
from cortex_vision_ros.segregation.supports import PARALLEL
from cortex_vision_ros.world.depth_view import EMPTY, SURFACE
from cortex_vision_ros.world.observation import Observation

SAME_HEIGHT = 0.025  # metres
RESTING = 0.015  # metres between a box's bottom and what bears it
CONFIRMED_AFTER = 3  # sightings, without which a support is forgotten once it is out of view
MAX_SUPPORTS = 64  # those seen longest ago are forgotten
TALLEST_STACK = 10  # objects on one another
GRID = np.array([(x, y) for x in np.linspace(-0.4, 0.4, 5) for y in np.linspace(-0.4, 0.4, 5)])  # of its size


@dataclass(eq=False)
class _Remembered:
    support: Support
    sightings: int = 1


class Supports:
    def __init__(self) -> None:
        self._known: list[_Remembered] = []  # those in view first, in segregation's order; then the latest seen
        self._ids = itertools.count(1)
        self._top_ids: dict[int, int] = {}  # by track

    def recall(self, supports: list[Support]) -> None:
        """Unless it has its own already."""
        if self._known:
            return
        self._known = [_Remembered(support, CONFIRMED_AFTER) for support in supports if not support.track_id]
        self._top_ids = {support.track_id: support.support_id for support in supports if support.track_id}
        self._ids = itertools.count(1 + max((support.support_id for support in supports), default=0))

    def update(self, observation: Observation) -> None:
        in_view: list[_Remembered] = []
        for seen in observation.segmentation.supports:
            seen = seen.moved(observation.pose)
            known = next((known for known in in_view + self._known if _are_one(known.support, seen)), None)
            if known is None:
                in_view.append(_Remembered(replace(seen, support_id=next(self._ids))))
            elif known not in in_view:
                self._known.remove(known)
                in_view.append(_Remembered(_joined(known.support, seen), known.sightings + 1))
        others = [
            _Remembered(replace(known.support, is_in_view=False), known.sightings)
            for known in self._known
            if known.sightings >= CONFIRMED_AFTER and not _has_gone(known.support, observation)
        ]
        self._known = (in_view + others)[:MAX_SUPPORTS]

    def move(self, pose: Array) -> None:
        """Into another frame."""
        for known in self._known:
            known.support = known.support.moved(pose)

    def bearing(self, boxes: dict[int, Box], in_view: set[int]) -> tuple[list[Support], dict[int, int]]:
        """All the supports, and by track, the index of the one that each box rests on.

        The top of a box that bears another is one too. Those in view come first, and of them that which bears most.
        """
        tracks = list(boxes)
        fixed = [known.support for known in self._known]
        if not tracks:
            return fixed, {}
        centres = np.array([box.center for box in boxes.values()])
        half_heights = np.array([box.axes[:, 2] * box.size[2] / 2 for box in boxes.values()])
        tops = [
            Support(top, box.axes, box.size[:2], track_id=track, is_in_view=track in in_view)
            for top, (track, box) in zip(centres + half_heights, boxes.items(), strict=True)
        ]
        candidates = fixed + tops
        bearers = _bearers(centres - half_heights, candidates, len(fixed))
        self._top_ids = {track: number for track, number in self._top_ids.items() if track in boxes}
        used = {}
        for index in sorted({*range(len(fixed)), *bearers[bearers >= 0].tolist()}):
            support = candidates[index]
            if support.track_id:
                if support.track_id not in self._top_ids:
                    self._top_ids[support.track_id] = next(self._ids)
                support = replace(support, support_id=self._top_ids[support.track_id])
            used[index] = support
        loads = _loads(bearers, len(fixed), len(candidates))
        order = sorted(used, key=lambda index: (not used[index].is_in_view, -loads[index]))
        resting = {
            track: order.index(index) for track, index in zip(tracks, bearers.tolist(), strict=True) if index >= 0
        }
        return [used[index] for index in order], resting


def _bearers(feet: Array, candidates: list[Support], first_top: int) -> Array:
    """For each of Nx3 feet, the index of its support or -1. From `first_top` on, the candidates are their own tops."""
    from scipy.spatial import cKDTree  # slow to load, and every node imports this module

    centres = np.array([support.center for support in candidates])
    axes = np.array([support.axes for support in candidates])
    reaches = np.array([support.size for support in candidates]) / 2
    reaches[:first_top] += MARGIN
    near = cKDTree(feet).query_ball_point(centres, np.linalg.norm(reaches, axis=1) + RESTING)
    under = np.repeat(np.arange(len(candidates)), [len(each) for each in near])
    over = np.concatenate(near).astype(int)
    local = np.abs(np.einsum("ni,nij->nj", feet[over] - centres[under], axes[under]))
    rests = (local[:, :2] < reaches[under]).all(axis=1) & (local[:, 2] < RESTING) & (under != first_top + over)
    order = np.flatnonzero(rests)[np.argsort(-local[rests, 2], kind="stable")]  # so that the nearest is written last
    bearers = np.full(len(feet), -1)
    bearers[over[order]] = under[order]
    return bearers


def _loads(bearers: Array, first_top: int, count: int) -> Array:
    """How many things each of so many candidates bears, directly or under others."""
    loads = np.zeros(count, int)
    under = bearers[bearers >= 0]
    for _ in range(TALLEST_STACK):
        loads += np.bincount(under, minlength=count)
        under = bearers[under[under >= first_top] - first_top]
        under = under[under >= 0]
        if not len(under):
            break
    return loads


def _corners_in(support: Support, other: Support) -> Array:
    """8x3: the other's corners, in the support's own frame."""
    return (Box(other.center, np.r_[other.size, 0], other.axes).corners() - support.center) @ support.axes


def _are_one(known: Support, seen: Support) -> bool:
    if known.axes[:, 2] @ seen.axes[:, 2] < PARALLEL:
        return False
    corners = _corners_in(known, seen)
    reach = known.size / 2 + MARGIN
    overlaps = (corners[:, :2].min(axis=0) < reach).all() and (corners[:, :2].max(axis=0) > -reach).all()
    return bool(overlaps and corners[:, 2].min() < SAME_HEIGHT and corners[:, 2].max() > -SAME_HEIGHT)


def _joined(known: Support, seen: Support) -> Support:
    """The plane as it is seen now, and the rectangle round both, whose sides keep their directions."""
    normal = seen.axes[:, 2]
    along = known.axes[:, 0] - normal * (known.axes[:, 0] @ normal)
    along /= np.linalg.norm(along)
    plane = Support(seen.center, np.column_stack([along, np.cross(normal, along), normal]))
    theirs = _corners_in(plane, known)[:, :2]
    low = theirs.min(axis=0)
    high = theirs.max(axis=0)
    ours = _corners_in(plane, seen)[:, :2]
    low = np.minimum(low, ours.min(axis=0))
    high = np.maximum(high, ours.max(axis=0))
    return Support(seen.center + plane.axes[:, :2] @ (low + high) / 2, plane.axes, high - low, known.support_id)


def _has_gone(support: Support, observation: Observation) -> bool:
    verdicts, _ = observation.towards(support.center + (GRID * support.size) @ support.axes[:, :2].T)
    return bool(np.mean(verdicts == EMPTY) > max(0.5, 4 * np.mean(verdicts == SURFACE)))
