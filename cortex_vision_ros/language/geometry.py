"""How boxes stand to each other, as the camera sees them. Lengths are metres, in the optical frame.

A relation gives each box a degree from 0 to 1. Its edge is soft, since boxes are measured and words are vague. The
constants say what the words mean, and were not fitted.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from cortex_vision_ros.base.geometry import Box
from cortex_vision_ros.base.images import Array

MIN_SIDE = 0.002  # of a box, so that ratios stay finite
MIN_OFFSET = 0.35  # to one side, as a share of the two half widths; less is in line with the other thing
MIN_DEPTH_SLOPE = 0.35  # of the offset along the view to that across it, for "behind": within 70 degrees
BESIDE_GAP = 0.12  # up to which small things are beside each other; larger ones may be their own width apart
CONTACT = 0.025  # between a thing's foot and the top of what it is on
MIN_SUNK = 0.008  # below the rim of what a thing is in; less, and it is on that
SAME_PLACE_DISTANCE = 1.5  # beyond which things are at different tables, and neither is to any side of the other
SOFTNESS = 0.15  # of a relation's edge, as a share of the length that sets it
CLEARLY_LARGER = 1.1  # the ratio of lengths from which one thing is bigger than another


@dataclass(frozen=True, eq=False)
class Layout:
    """N boxes."""

    centers: Array  # Nx3
    sizes: Array  # Nx3
    axes: Array  # Nx3x3, as columns; z is up

    @classmethod
    def of(cls, boxes: Sequence[Box]) -> "Layout":
        centers = np.reshape([box.center for box in boxes], (-1, 3)).astype(float)
        sizes = np.maximum(np.reshape([box.size for box in boxes], (-1, 3)), MIN_SIDE)
        return cls(centers, sizes, np.reshape([box.axes for box in boxes], (-1, 3, 3)))

    @cached_property
    def up(self) -> Array:
        return _unit(self.axes[:, :, 2].sum(axis=0))

    @cached_property
    def bearings(self) -> Array:
        """Radians to the right of the optical axis. In the image, they are in the order of the columns."""
        return np.arctan2(self.centers[:, 0], self.centers[:, 2])

    @cached_property
    def ranges(self) -> Array:
        return np.linalg.norm(self.centers, axis=1)

    @cached_property
    def heights(self) -> Array:
        return self.centers @ self.up

    @cached_property
    def feet(self) -> Array:
        return self.heights - self.reach(self.up)

    @cached_property
    def tops(self) -> Array:
        return self.heights + self.reach(self.up)

    @cached_property
    def sorted_sizes(self) -> Array:
        """Nx3, each box's shortest side first."""
        return np.sort(self.sizes, axis=1)

    @cached_property
    def is_rod(self) -> Array:
        return self.sorted_sizes[:, 2] > 3 * self.sorted_sizes[:, 1]

    def reach(self, direction: Array) -> Array:
        """Half of each box's extent along a unit vector."""
        return (np.abs(direction @ self.axes) * self.sizes).sum(axis=1) / 2

    def distances(self, anchor: int) -> Array:
        """Between centres."""
        return np.linalg.norm(self.centers - self.centers[anchor], axis=1)

    def gaps(self, anchor: int) -> Array:
        """Between surfaces, by projecting on each box and the anchor in turn."""
        theirs = self.centers
        for _ in range(2):
            anchors = self._nearest_points(theirs, np.full(len(theirs), anchor))
            theirs = self._nearest_points(anchors, np.arange(len(theirs)))
        return np.linalg.norm(theirs - anchors, axis=1)

    def _nearest_points(self, points: Array, boxes: Array) -> Array:
        local = np.einsum("ni,nij->nj", points - self.centers[boxes], self.axes[boxes])
        inside = np.clip(local, -self.sizes[boxes] / 2, self.sizes[boxes] / 2)
        return self.centers[boxes] + np.einsum("nj,nij->ni", inside, self.axes[boxes])

    def facing(self, anchor: int) -> tuple[Array, Array]:
        """The level unit vectors to the right and away, for a camera that has turned to the anchor."""
        bearing = self.bearings[anchor]
        right = np.array([np.cos(bearing), 0, -np.sin(bearing)])
        away = _unit(np.cross(self.up, right))
        return np.cross(away, self.up), away


def _unit(vector: Array) -> Array:
    return vector / max(float(np.linalg.norm(vector)), 1e-9)


def _exceeds(value: Array, limit: Array | float, scale: Array | float | None = None) -> Array:
    """A half at the limit."""
    softness = SOFTNESS * np.maximum(limit if scale is None else scale, 1e-6)
    return 0.5 + 0.5 * np.tanh((value - limit) / softness / 2)


def _at_one_place(layout: Layout, anchor: int) -> Array:
    return 1 - _exceeds(layout.gaps(anchor), SAME_PLACE_DISTANCE)


def _to_the_side(sign: int, layout: Layout, anchor: int) -> Array:
    turn = (layout.bearings - layout.bearings[anchor] + np.pi) % (2 * np.pi) - np.pi
    half_angles = np.arctan2(layout.reach(layout.facing(anchor)[0]), layout.ranges)
    return _exceeds(sign * turn, MIN_OFFSET * (half_angles + half_angles[anchor])) * _at_one_place(layout, anchor)


def _in_depth(sign: int, layout: Layout, anchor: int) -> Array:
    right, away = layout.facing(anchor)
    offsets = layout.centers - layout.centers[anchor]
    reach = layout.reach(away)
    least = np.maximum(MIN_OFFSET * (reach + reach[anchor]), MIN_DEPTH_SLOPE * np.abs(offsets @ right))
    return _exceeds(sign * offsets @ away, least) * _at_one_place(layout, anchor)


def _beside(layout: Layout, anchor: int) -> Array:
    widths = layout.sizes[:, :2].max(axis=1)
    limit = np.maximum(np.minimum(widths, widths[anchor]), BESIDE_GAP)
    stacked = np.maximum.reduce([relation(layout, anchor) for relation in (_on, _under, _in, _holding)])
    return (1 - _exceeds(layout.gaps(anchor), limit)) * (1 - stacked)


def _away_from(layout: Layout, anchor: int) -> Array:
    return _exceeds(layout.gaps(anchor), 2 * BESIDE_GAP)


def _over(layout: Layout, upper: Array, lower: Array) -> Array:
    """That the centre of each upper box is over the footprint of its lower one."""
    local = np.einsum("ni,nij->nj", layout.centers[upper] - layout.centers[lower], layout.axes[lower])
    outside = (np.abs(local[:, :2]) - layout.sizes[lower, :2] / 2).max(axis=1)
    return 1 - _exceeds(outside, 0.0, CONTACT)


def _pairs(layout: Layout, anchor: int) -> tuple[Array, Array]:
    count = len(layout.centers)
    return np.arange(count), np.full(count, anchor)


def _rests_on(layout: Layout, upper: Array, lower: Array) -> Array:
    reach = layout.reach(layout.up)
    feet, tops = layout.feet, layout.tops
    # A box may be drawn down to the table, so its foot says less than its middle does.
    is_higher = _exceeds(layout.heights[upper] - layout.heights[lower], reach[lower] / 2, CONTACT)
    is_touching = 1 - _exceeds(feet[upper] - tops[lower], CONTACT)
    is_aligned = np.maximum(_over(layout, upper, lower), _over(layout, lower, upper) * (feet[upper] > feet[lower]))
    return is_aligned * is_higher * is_touching


def _lies_in(layout: Layout, inner: Array, outer: Array) -> Array:
    feet, tops = layout.feet, layout.tops
    footprints = layout.sizes[:, :2].prod(axis=1)
    is_sunk = _exceeds(tops[outer] - feet[inner], MIN_SUNK, CONTACT) * (layout.heights[inner] > feet[outer])
    return _over(layout, inner, outer) * is_sunk * (footprints[inner] < footprints[outer])


def _on(layout: Layout, anchor: int) -> Array:
    return _rests_on(layout, *_pairs(layout, anchor))


def _under(layout: Layout, anchor: int) -> Array:
    return _rests_on(layout, *_pairs(layout, anchor)[::-1])


def _in(layout: Layout, anchor: int) -> Array:
    return _lies_in(layout, *_pairs(layout, anchor))


def _holding(layout: Layout, anchor: int) -> Array:
    return _lies_in(layout, *_pairs(layout, anchor)[::-1])


def _in_height(sign: int, layout: Layout, anchor: int) -> Array:
    """On it, or on another shelf."""
    reach = layout.reach(layout.up)
    is_clear = _exceeds(sign * (layout.heights - layout.heights[anchor]), reach + reach[anchor], CONTACT)
    stacked = _on(layout, anchor) if sign > 0 else _under(layout, anchor)
    return np.maximum(is_clear * _at_one_place(layout, anchor), stacked)


def between(layout: Layout, first: int, second: int) -> Array:
    """Along the line that joins two boxes, and no farther off it than half of their distance."""
    line = layout.centers[second] - layout.centers[first]
    length = max(float(np.linalg.norm(line)), MIN_SIDE)
    offsets = layout.centers - layout.centers[first]
    along = offsets @ line / length
    across = np.linalg.norm(offsets - along[:, None] * line / length, axis=1)
    is_within = _exceeds(np.minimum(along, length - along), length / 10)
    return is_within * (1 - _exceeds(across, length / 2))


def _bulk(layout: Layout) -> Array:
    """A box's thinnest side is often the hidden one, so it counts for half."""
    return np.log(layout.sorted_sizes) @ np.array([0.2, 0.4, 0.4])


def _length(layout: Layout) -> Array:
    return np.log(layout.sizes.max(axis=1))


def _stature(layout: Layout) -> Array:
    """Its height; but a pen that lies flat is as short as it is long."""
    return np.log(np.where(layout.is_rod, layout.sorted_sizes[:, 2], layout.sizes[:, 2]))


def _width(layout: Layout) -> Array:
    """Its longer level side; but a rod is as wide as it is thick."""
    return np.log(np.where(layout.is_rod, layout.sorted_sizes[:, 1], layout.sizes[:, :2].max(axis=1)))


# The greater, the more so. Those of size and range are logarithms of a length.
MEASURES: dict[str, Callable[[Layout], Array]] = {
    "leftmost": lambda layout: -layout.bearings,
    "rightmost": lambda layout: layout.bearings,
    "nearest": lambda layout: -np.log(layout.ranges + MIN_SIDE),
    "farthest": lambda layout: np.log(layout.ranges + MIN_SIDE),
    "highest": lambda layout: layout.heights,
    "lowest": lambda layout: -layout.heights,
    "biggest": _bulk,
    "smallest": lambda layout: -_bulk(layout),
    "tallest": lambda layout: np.log(layout.sizes[:, 2]),
    "flattest": lambda layout: -np.log(layout.sizes[:, 2]),
    "shortest": lambda layout: -_stature(layout),
    "longest": _length,
    "widest": _width,
    "narrowest": lambda layout: -_width(layout),
}


def _more_so(measure: str, ratio: float, layout: Layout, anchor: int) -> Array:
    values = MEASURES[measure](layout)
    return _exceeds(values - values[anchor], float(np.log(ratio)))


# Each box's degree, given the anchor's index.
RELATIONS: dict[str, Callable[[Layout, int], Array]] = {
    "left of": partial(_to_the_side, -1),
    "right of": partial(_to_the_side, 1),
    "in front of": partial(_in_depth, -1),
    "behind": partial(_in_depth, 1),
    "beside": _beside,
    "away from": _away_from,
    "on": _on,
    "under": _under,
    "in": _in,
    "on or in": lambda layout, anchor: np.maximum(_on(layout, anchor), _in(layout, anchor)),
    "holding": _holding,
    "above": partial(_in_height, 1),
    "below": partial(_in_height, -1),
    "bigger than": partial(_more_so, "biggest", CLEARLY_LARGER),
    "smaller than": partial(_more_so, "smallest", CLEARLY_LARGER),
    "taller than": partial(_more_so, "tallest", CLEARLY_LARGER),
    "shorter than": partial(_more_so, "shortest", CLEARLY_LARGER),
    "longer than": partial(_more_so, "longest", CLEARLY_LARGER),
    "wider than": partial(_more_so, "widest", CLEARLY_LARGER),
    "narrower than": partial(_more_so, "narrowest", CLEARLY_LARGER),
    "nearer than": partial(_more_so, "nearest", 1.02),
    "farther than": partial(_more_so, "farthest", 1.02),
}
