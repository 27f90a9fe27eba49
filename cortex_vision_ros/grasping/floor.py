"""The surface under an object, which a hand must keep above."""

from dataclasses import dataclass

import numpy as np

from cortex_vision_ros.base.geometry import Box, moved
from cortex_vision_ros.base.images import Array, median
from cortex_vision_ros.segregation.objects import Support
from cortex_vision_ros.world.occupancy import KeyFrame

USUAL_GAP = 0.004  # metres that the hand keeps above it,
MIN_GAP = 0.0015  # and for a flat object,
GAP_SHARE = 0.2  # between which it is this share of the object's height
AROUND = 0.035  # metres round a box within which the floor's own height is measured
UNEVEN = 0.012  # metres by which that may differ from its support's plane, as a tote's bottom does from the table
MIN_SAMPLES = 20


@dataclass(frozen=True, eq=False)
class Floor:
    normal: Array  # a unit vector in the world
    offset: float  # metres along it from the world's origin; -inf where there is no floor
    gap: float = USUAL_GAP
    track_id: int = 0  # of the object whose surface it is

    def height_of(self, points: Array) -> Array:
        return np.asarray(points @ self.normal - self.offset)


def floor_under(box: Box, supports: list[Support], frame: KeyFrame) -> Floor:
    """The nearest support below the box, at the height that a view shows it to have there."""
    below = [
        support
        for rank, support in enumerate(support for support in supports if not support.track_id)
        if (box.center - support.center) @ support.axes[:, 2] > -UNEVEN / 2
        and (
            rank == 0 or (np.abs((box.center - support.center) @ support.axes[:, :2]) < support.size / 2 + AROUND).all()
        )
    ]
    if not below:
        return Floor(box.axes[:, 2], -np.inf)
    support = min(below, key=lambda support: (box.center - support.center) @ support.axes[:, 2])
    normal = support.axes[:, 2]
    offset = float(support.center @ normal)

    cells, points = frame.samples()
    local = box.moved(frame.to_camera).local(points)
    is_around = (np.abs(local[:, :2]) < box.size[:2] / 2 + AROUND).all(axis=1) & (frame.tracks_at(cells) == 0)
    heights = moved(frame.pose, points[is_around]) @ normal - offset
    heights = heights[np.abs(heights) < UNEVEN]
    if len(heights) >= MIN_SAMPLES:
        offset += median(heights)
    top = box.center @ normal + box.size[2] / 2 - offset
    return Floor(normal, offset, float(np.clip(GAP_SHARE * top, MIN_GAP, USUAL_GAP)))
