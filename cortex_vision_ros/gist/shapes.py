"""Local gist: the geometric shapes in a picture.

The default model balances the colours, smooths within edges, follows the edges into contours, and splits those into
straight bars and curves. Cycles of bars propose polygons, and curves propose ellipses. Each proposal is scored by the
share of its outline that lies on an edge, so a corner may be hidden.
"""

import cmath
import math
from dataclasses import dataclass, replace

import cv2
import numpy as np

from cortex_vision_ros.base.compiled import single_threaded_libraries
from cortex_vision_ros.base.images import Array, checked, shrunk
from cortex_vision_ros.base.settings import check_name
from cortex_vision_ros.gist import contours, outlines
from cortex_vision_ros.v1.colour import adaptive_filter, normalised
from cortex_vision_ros.v1.conspicuity import conspicuity

KINDS = ("square", "rectangle", "trapezium", "triangle", "circle", "ellipse")
MODELS = ("fast", "thesis")
WORKING_SIDE_PX = 640  # an image's longer side is shrunk to this
THESIS_WORKING_SIDE_PX = 341  # for which its cells are sized
MIN_CONSPICUITY = 12.0  # the colour step across a border, in the levels of `v1.colour.normalised`

MAX_EVEN_RATIO = 1.22  # of a square's sides or a circle's axes
MAX_PARALLEL_ANGLE = math.radians(9)  # between opposite sides
MIN_TAPER_ANGLE = math.radians(14.4)  # between a trapezium's legs
MAX_SHEAR_ANGLE = math.radians(12)  # by which a square corner is off a right angle

# Shares of an outline. Evidence is what lies on a border, and significance is that less what chance would give.
MIN_EVIDENCE = 0.66
MIN_SIGNIFICANCE = 0.58
MIN_OBLIQUE_SIGNIFICANCE = 0.8  # any four lines make such a shape, so nearly all of it must be seen
CHANCE_SIZE_PX = 5.0  # the size of an outline that clutter would confirm entirely
MAX_OVERLAP = 0.6  # the intersection over union of two distinct shapes


@dataclass(frozen=True)
class Shape:
    kind: str  # one of KINDS
    center: tuple[float, float]  # x, y in pixels
    size: tuple[float, float]  # in pixels, along `angle`, and across it
    angle: float  # radians from the x axis towards y, within ±π/2
    score: float  # the share of its outline that was seen
    corners: tuple[tuple[float, float], ...] = ()  # of a polygon, in order

    def outline(self) -> Array:
        """Nx2 pixels along it; a polygon whose corners are not known gives its box."""
        if self.corners:
            return np.array(self.corners)
        if self.kind in ("circle", "ellipse"):
            unit_outline = np.exp(2j * np.pi * np.arange(36) / 36)
        else:
            unit_outline = np.array([1 + 1j, -1 + 1j, -1 - 1j, 1 - 1j])
        length, width = self.size
        points = (length * unit_outline.real + 1j * width * unit_outline.imag) / 2 * np.exp(1j * self.angle)
        return np.c_[points.real, points.imag] + self.center

    def shifted(self, center: tuple[float, float]) -> "Shape":
        """With its centre moved to here."""
        dx = center[0] - self.center[0]
        dy = center[1] - self.center[1]
        return replace(self, center=center, corners=tuple((x + dx, y + dy) for x, y in self.corners))

    def scaled(self, factor: float) -> "Shape":
        """In an image that is this many times as large."""

        def moved(point: tuple[float, float]) -> tuple[float, float]:
            x, y = point
            return (x + 0.5) * factor - 0.5, (y + 0.5) * factor - 0.5

        length, width = self.size
        size = (length * factor, width * factor)
        return replace(self, center=moved(self.center), size=size, corners=tuple(map(moved, self.corners)))


@dataclass(frozen=True, eq=False)
class LocalGist:
    shapes: list[Shape]
    conspicuity: Array  # HxW float32
    cells: Array | None = None  # HxW uint8, of the thesis's model: see `thesis.cells.Layers.kinds`


@single_threaded_libraries()
def find_shapes(image: Array, model: str = "fast") -> list[Shape]:
    """Squares, rectangles, trapezia, triangles, circles and ellipses in a uint8 grey or BGR image, best first.

    `model` is "fast", or "thesis" for the cells and rules of Martins 2013, chapter 2.
    """
    check_name(model, list(MODELS), "model")
    longest_side = THESIS_WORKING_SIDE_PX if model == "thesis" else WORKING_SIDE_PX
    return local_gist(checked(image), longest_side, model).shapes


def local_gist(image: Array, longest_side: int, model: str = "fast") -> LocalGist:
    """The maps are at the working size, and the shapes in the image's own pixels."""
    small = shrunk(image, longest_side)
    gist = _by_cells(small) if model == "thesis" else _by_contours(small)
    scale = max(image.shape[:2]) / max(small.shape[:2])
    return replace(gist, shapes=[shape.scaled(scale) for shape in _suppress_overlaps(gist.shapes)])


def _by_contours(image: Array) -> LocalGist:
    planes = adaptive_filter(normalised(image))
    strength, axes = conspicuity(planes)
    normals = contours.orientation_layer(planes, strength, axes, MIN_CONSPICUITY)
    points, starts = contours.connectivity_layer(normals)
    pieces = contours.straight_pieces(points, starts)
    polygons = outlines.find_polygons(contours.find_bars(points, pieces), planes, normals)
    ellipses = outlines.find_ellipses(points, contours.curvature_layer(points, pieces), normals)
    shapes = []
    oblique = []
    for score, count, *coordinates in _confirmed(polygons):
        corners = [complex(coordinates[2 * index], coordinates[2 * index + 1]) for index in range(int(count))]
        shape = _polygon(score, corners)
        if not _is_oblique(corners):
            shapes.append(shape)
        elif _significance(shape) > MIN_OBLIQUE_SIGNIFICANCE:
            oblique.append(shape)
    shapes += [_oval(score, complex(x, y), *extent) for score, x, y, *extent in _confirmed(ellipses)]
    # An outline is more likely regular than oblique, even with a corner hidden.
    regular = _suppress_overlaps(shapes)
    unexplained = [shape for shape in oblique if all(_overlap(shape, other) <= MAX_OVERLAP for other in regular)]
    return LocalGist(regular + unexplained, strength)


def _by_cells(image: Array) -> LocalGist:
    from cortex_vision_ros.gist.thesis import cells, rules  # only those who use them pay for them

    layers = cells.cell_layers(image)
    shapes = [_polygon(*polygon) for polygon in rules.polygons(layers)]
    shapes += [_oval(*oval) for oval in rules.ovals(layers)]
    return LocalGist(shapes, layers.conspicuity, layers.kinds())


def _confirmed(rows: Array) -> list[list[float]]:
    return rows[rows[:, outlines.EVIDENCE] > MIN_EVIDENCE].tolist()


def _oval(score: float, centre: complex, long: float, short: float, angle: float) -> Shape:
    kind = "circle" if long < MAX_EVEN_RATIO * short else "ellipse"
    return Shape(kind, (centre.real, centre.imag), (2 * long, 2 * short), angle, score)


def _sides(corners: list[complex]) -> list[complex]:
    """Points and sides are complex numbers here, so that dividing turns them."""
    return [corner - corners[index - 1] for index, corner in enumerate(corners)]


def _polygon(score: float, corners: list[complex]) -> Shape:
    sides = _sides(corners)
    kind = "triangle" if len(corners) == 3 else _four_sided_kind(sides)
    longest = max(sides, key=abs)
    direction = longest / abs(longest)
    along = [(corner / direction).real for corner in corners]
    across = [(corner / direction).imag for corner in corners]
    size = (max(along) - min(along), max(across) - min(across))
    angle = (cmath.phase(direction) + math.pi / 2) % math.pi - math.pi / 2
    points = tuple((corner.real, corner.imag) for corner in corners)
    moments = cv2.moments(np.array(points, np.float32))
    center = (moments["m10"] / moments["m00"], moments["m01"] / moments["m00"])
    return Shape(kind, center, size, angle, score, points)


def _angle_between(first: complex, second: complex) -> float:
    return abs(cmath.phase(first / second))


def _skews(sides: list[complex]) -> tuple[float, float, float]:
    """Radians: how far the better and the worse pair of sides are from parallel, and the pairs from square."""
    top, right, bottom, left = sides
    least, most = sorted([_angle_between(top, -bottom), _angle_between(right, -left)])
    shear = abs(_angle_between(top - bottom, right - left) - math.pi / 2)
    return least, most, shear


def _is_oblique(corners: list[complex]) -> bool:
    """Whether it is a parallelogram or has no parallel sides, as a box's face has when seen from a corner."""
    if len(corners) == 3:
        return False
    least, most, shear = _skews(_sides(corners))
    return least > MAX_PARALLEL_ANGLE or (most <= MIN_TAPER_ANGLE and shear > MAX_SHEAR_ANGLE)


def _four_sided_kind(sides: list[complex]) -> str:
    """A parallelogram is a rectangle seen obliquely. Whatever tapers is a trapezium."""
    _, most, shear = _skews(sides)
    if most > MIN_TAPER_ANGLE:
        return "trapezium"
    top, right, bottom, left = sides
    is_even = 1 / MAX_EVEN_RATIO < abs(top - bottom) / abs(right - left) < MAX_EVEN_RATIO
    return "square" if is_even and shear <= MAX_SHEAR_ANGLE else "rectangle"


def _significance(shape: Shape) -> float:
    """Clutter confirms a small outline by chance more easily than a large one."""
    return shape.score - CHANCE_SIZE_PX / math.sqrt(math.prod(shape.size))


def _suppress_overlaps(shapes: list[Shape]) -> list[Shape]:
    """Non-maximum suppression. A shape well inside another is a shape of its own."""
    significant = [shape for shape in shapes if _significance(shape) > MIN_SIGNIFICANCE]
    kept: list[Shape] = []
    for shape in sorted(significant, key=_significance, reverse=True):
        if not any(_overlap(shape, other) > MAX_OVERLAP for other in kept):
            kept.append(shape)
    return kept


def _overlap(shape: Shape, other: Shape) -> float:
    """Intersection over union, with the plain cases answered quickly."""
    apart = math.dist(shape.center, other.center)
    if apart > 0.4 * max(shape.size):
        return 0
    if apart + math.dist(shape.size, other.size) < 0.1 * min(shape.size):
        return 1
    outline = shape.outline().astype(np.float32)
    other_outline = other.outline().astype(np.float32)
    shared, _ = cv2.intersectConvexConvex(outline, other_outline)
    return shared / (cv2.contourArea(outline) + cv2.contourArea(other_outline) - shared)
