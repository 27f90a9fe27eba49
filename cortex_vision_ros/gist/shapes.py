"""Local gist: the geometric shapes in a picture (Martins 2013, chapter 2)."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import cv2
import numpy as np

from cortex_vision_ros.base.compiled import single_threaded_libraries
from cortex_vision_ros.base.images import Array, checked, shrunk
from cortex_vision_ros.gist import contours, outlines
from cortex_vision_ros.v1.colour import adaptive_filter, normalised
from cortex_vision_ros.v1.conspicuity import conspicuity

KINDS = ("square", "rectangle", "trapezium", "triangle", "circle", "ellipse")
LONGEST_SIDE = 640
BORDER = 12.0  # the least conspicuity of a border
EVEN = 1.22  # the longest ratio of sides that is still a square or a circle
PARALLEL, SQUARE_CORNER = math.radians(9), math.radians(12)
EVIDENCE, SMALL_SHAPE = 0.66, 5.0


@dataclass(frozen=True)
class Shape:
    kind: str
    center: tuple[float, float]  # x, y in pixels
    size: tuple[float, float]  # along `angle`, and across it
    angle: float  # radians from the x axis towards y, within ±π/2
    score: float  # the share of its outline that was seen
    corners: tuple[tuple[float, float], ...] = ()

    def outline(self) -> Array:
        """Points along it; a polygon whose corners are not known gives its box."""
        if self.corners:
            return np.array(self.corners)
        is_round = self.kind in ("circle", "ellipse")
        turns = np.exp(2j * np.pi * np.arange(36) / 36) if is_round else np.array([1 + 1j, -1 + 1j, -1 - 1j, 1 - 1j])
        points = (self.size[0] * turns.real + 1j * self.size[1] * turns.imag) / 2 * np.exp(1j * self.angle)
        return np.c_[points.real, points.imag] + self.center

    def shifted(self, center: tuple[float, float]) -> "Shape":
        dx, dy = center[0] - self.center[0], center[1] - self.center[1]
        return replace(self, center=center, corners=tuple((x + dx, y + dy) for x, y in self.corners))

    def scaled(self, factor: float) -> "Shape":
        def moved(point: tuple[float, float]) -> tuple[float, float]:
            return (point[0] + 0.5) * factor - 0.5, (point[1] + 0.5) * factor - 0.5

        size = self.size[0] * factor, self.size[1] * factor
        return replace(self, center=moved(self.center), size=size, corners=tuple(map(moved, self.corners)))


@single_threaded_libraries()
def find_shapes(image: Array) -> list[Shape]:
    """Squares, rectangles, trapezia, triangles, circles and ellipses, surest first."""
    return local_gist(checked(image), LONGEST_SIDE)[1]


def local_gist(image: Array, longest_side: int) -> tuple[Array, list[Shape]]:
    """Colour conspicuity at the working size, and shapes in the image's own pixels."""
    small = shrunk(image, longest_side)
    planes = adaptive_filter(normalised(small))
    strength, axes = conspicuity(planes)
    normals = contours.orientation_layer(planes, strength, axes, BORDER)
    points, starts = contours.connectivity_layer(normals)
    pieces = contours.straight_pieces(points, starts)
    polygons = outlines.find_polygons(contours.find_bars(points, pieces), planes, normals)
    ellipses = outlines.find_ellipses(points, contours.curvature_layer(points, pieces), normals)
    shapes = _without_rivals([*_polygon_shapes(polygons), *_round_shapes(ellipses)])
    return strength, [shape.scaled(max(image.shape[:2]) / max(small.shape[:2])) for shape in shapes]


def _round_shapes(ellipses: Array) -> Iterator[Shape]:
    for score, x, y, long, short, angle in ellipses[ellipses[:, 0] > EVIDENCE].tolist():
        yield Shape("circle" if long < EVEN * short else "ellipse", (x, y), (2 * long, 2 * short), angle, score)


def _polygon_shapes(polygons: Array) -> Iterator[Shape]:
    for score, count, *values in polygons[polygons[:, 0] > EVIDENCE].tolist():
        corners = [complex(*values[2 * k : 2 * k + 2]) for k in range(int(count))]
        sides = [corners[k] - corners[k - 1] for k in range(len(corners))]
        if kind := "triangle" if count == 3 else _four_sided_kind(sides):
            direction = max(sides, key=abs) / max(map(abs, sides))
            along, across = zip(*(((c / direction).real, (c / direction).imag) for c in corners), strict=True)
            points = tuple((corner.real, corner.imag) for corner in corners)
            moments = cv2.moments(np.array(points, np.float32))
            center = moments["m10"] / moments["m00"], moments["m01"] / moments["m00"]
            angle = (math.atan2(direction.imag, direction.real) + math.pi / 2) % math.pi - math.pi / 2
            yield Shape(kind, center, (max(along) - min(along), max(across) - min(across)), angle, score, points)


def _four_sided_kind(sides: list[complex]) -> str | None:
    def between(a: complex, b: complex) -> float:
        return abs(math.atan2((a / b).imag, (a / b).real))

    skews = sorted(between(sides[k], -sides[k + 2]) for k in (0, 1))
    if skews[0] > PARALLEL:
        return None
    if skews[1] > 1.6 * PARALLEL:
        return "trapezium"
    first, second = sides[0] - sides[2], sides[1] - sides[3]
    if abs(between(first, second) - math.pi / 2) > SQUARE_CORNER:
        return None
    return "square" if 1 / EVEN < abs(first) / abs(second) < EVEN else "rectangle"


def _significance(shape: Shape) -> float:
    """Clutter confirms a small outline by chance more easily than a large one."""
    return shape.score - SMALL_SHAPE / math.sqrt(shape.size[0] * shape.size[1])


def _without_rivals(shapes: list[Shape]) -> list[Shape]:
    """One reading of each outline. A shape well inside another is a shape of its own."""
    kept: list[Shape] = []
    for shape in sorted((s for s in shapes if _significance(s) > EVIDENCE - 0.08), key=_significance, reverse=True):
        if not any(_overlap(shape, other) > 0.6 for other in kept):
            kept.append(shape)
    return kept


def _overlap(a: Shape, b: Shape) -> float:
    if math.dist(a.center, b.center) > 0.4 * max(a.size):
        return 0
    if math.dist(a.center, b.center) + math.dist(a.size, b.size) < 0.1 * min(a.size):
        return 1
    hulls = [shape.outline().astype(np.float32) for shape in (a, b)]
    shared = cv2.intersectConvexConvex(*hulls)[0]
    return shared / (sum(map(cv2.contourArea, hulls)) - shared)
