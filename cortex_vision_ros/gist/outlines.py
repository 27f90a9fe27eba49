"""Outlines proposed by bars and curves, and the border's evidence for each."""

import numpy as np

from cortex_vision_ros.base.compiled import inlined, kernel
from cortex_vision_ros.base.images import Array

# These bound the time that a cluttered image takes.
MAX_BARS = 400
MAX_LINKS = 10  # from one side
MAX_POLYGONS = 600

# Two bars that may meet at a corner.
MAX_COLOUR_DISTANCE = 45.0  # between their inner sides, in the levels of `v1.colour.normalised`
MIN_CORNER_SINE = 0.4  # of the turn from one to the other: 24 to 156 degrees
MAX_OVERSHOOT_PX = 4  # of either, past the corner
MAX_GAP = 2  # their two gaps to the corner, over their mean length

# Confirming an outline against the image's borders.
ELLIPSE_SAMPLES = 48
SIDE_SAMPLES = 16
SEARCH_STEP_PX = 0.75  # along the outline's normal
MIN_ALIGNMENT = 0.93  # the cosine between the outline's normal and the border's: 22 degrees
MIN_CONFIRMED = 0.3  # the share of the samples, of each side or of a growing ellipse
MIN_RADIUS_PX = 5.0
MAX_ELONGATION = 4  # an ellipse's long axis over its short one

# What describes a point, a bar (to HALF_LENGTH) and a side, which is a bar with a direction and an inner colour.
X = 0
Y = 1
DX = 2
DY = 3
HALF_LENGTH = 4
LIGHT = 5
RED = 6
YELLOW = 7
SIDE_FIELDS = 8

# The columns of the polygons that are found. The ellipses' begin with EVIDENCE too.
EVIDENCE = 0
CORNER_COUNT = 1
CORNERS = 2

Ellipse = tuple[float, float, float, float, float]  # centre's x and y, long and short half axes, and angle in radians


@inlined
def _border_offset(normals: Array, x: float, y: float, normal_x: float, normal_y: float, reach: int) -> int:
    """Steps along the normal to the nearest border of that orientation, or more than `reach`."""
    height, width, _ = normals.shape
    for attempt in range(2 * reach + 1):
        offset = (attempt + 1) // 2 * (1 if attempt % 2 else -1)  # 0, 1, -1, 2, -2 and so on
        column = int(x + SEARCH_STEP_PX * offset * normal_x + 0.5)
        row = int(y + SEARCH_STEP_PX * offset * normal_y + 0.5)
        if 0 <= column < width and 0 <= row < height:
            # Unsigned, so that indexing checks for no negative.
            border_x = normals[np.uint32(row), np.uint32(column), X]
            border_y = normals[np.uint32(row), np.uint32(column), Y]
            if abs(border_x * normal_x + border_y * normal_y) > MIN_ALIGNMENT:
                return offset
    return reach + 1


@kernel
def _sides(bars: Array, planes: Array) -> Array:
    """SIDE_FIELDS x N: each of the longest bars in both directions, with the colour on its inner side."""
    _, height, width = planes.shape
    bars = bars[np.argsort(-bars[:, HALF_LENGTH])[:MAX_BARS]]
    sides = np.zeros((SIDE_FIELDS, 2 * len(bars)), np.float32)
    for side in range(2 * len(bars)):
        x, y, dx, dy, half = bars[side // 2]
        if side % 2:
            dx = -dx
            dy = -dy
        sides[:LIGHT, side] = x, y, dx, dy, half
        for along in (-0.5, 0.0, 0.5):
            column = min(max(int(x + along * half * dx - 2 * dy + 0.5), 0), width - 1)
            row = min(max(int(y + along * half * dy + 2 * dx + 0.5), 0), height - 1)
            for channel in range(3):
                sides[LIGHT + channel, side] += planes[channel, row, column] / 3
    return sides


@kernel
def _corner_links(sides: Array) -> Array:
    """For each side, those that may follow it round a corner, nearest first, then -1s. The corner may be hidden."""
    count = sides.shape[1]
    links = np.full((count, MAX_LINKS), -1)
    costs = np.empty(count, np.float32)
    for side in range(count):
        x, y, dx, dy, half, light, red, yellow = sides[:, side]
        for other in range(count):  # no branches here, so that it is vectorised
            apart_x = sides[X, other] - x
            apart_y = sides[Y, other] - y
            sine = dx * sides[DY, other] - dy * sides[DX, other]
            # From each one's end to where their lines meet.
            our_gap = (apart_x * sides[DY, other] - apart_y * sides[DX, other]) / sine - half
            their_gap = (dx * apart_y - dy * apart_x) / sine - sides[HALF_LENGTH, other]
            gap = (abs(our_gap) + abs(their_gap)) / (half + sides[HALF_LENGTH, other])
            colour_distance_squared = (
                (sides[LIGHT, other] - light) ** 2
                + (sides[RED, other] - red) ** 2
                + (sides[YELLOW, other] - yellow) ** 2
            )
            is_corner = (
                (sine > MIN_CORNER_SINE)
                & (our_gap > -MAX_OVERSHOOT_PX)
                & (their_gap > -MAX_OVERSHOOT_PX)
                & (gap < MAX_GAP)
                & (colour_distance_squared < MAX_COLOUR_DISTANCE**2)
            )
            costs[other] = gap if is_corner else np.float32(np.inf)

        linked = 0
        for other in range(count):  # an insertion sort that keeps the cheapest
            if costs[other] < np.inf and (linked < MAX_LINKS or costs[other] < costs[links[side, -1]]):
                place = min(linked, MAX_LINKS - 1)
                linked = min(linked + 1, MAX_LINKS)
                while place > 0 and costs[links[side, place - 1]] > costs[other]:
                    links[side, place] = links[side, place - 1]
                    place -= 1
                links[side, place] = other
    return links


@kernel
def _confirm_polygon(
    sides: Array, cycle: tuple[int, int, int, int], count: int, normals: Array, polygon: Array
) -> bool:
    """Fill in a row of `find_polygons` for the first `count` sides of the cycle. None may be mostly missing."""
    for corner in range(count):
        side = cycle[corner]
        following = cycle[(corner + 1) % count]
        apart_x = sides[X, following] - sides[X, side]
        apart_y = sides[Y, following] - sides[Y, side]
        sine = sides[DX, side] * sides[DY, following] - sides[DY, side] * sides[DX, following]
        to_corner = (apart_x * sides[DY, following] - apart_y * sides[DX, following]) / sine
        polygon[CORNERS + 2 * corner + X] = sides[X, side] + to_corner * sides[DX, side]
        polygon[CORNERS + 2 * corner + Y] = sides[Y, side] + to_corner * sides[DY, side]

    confirmed = 0.0
    perimeter = 0.0
    for corner in range(count):
        next_corner = (corner + 1) % count
        x = polygon[CORNERS + 2 * corner + X]
        y = polygon[CORNERS + 2 * corner + Y]
        next_x = polygon[CORNERS + 2 * next_corner + X]
        next_y = polygon[CORNERS + 2 * next_corner + Y]
        dx = sides[DX, cycle[next_corner]]
        dy = sides[DY, cycle[next_corner]]
        length = (next_x - x) * dx + (next_y - y) * dy
        if length < 2 * MIN_RADIUS_PX:
            return False
        hits = 0
        for sample in range(SIDE_SAMPLES):
            along = 2 + (length - 4) * (sample + 0.5) / SIDE_SAMPLES  # borders round off at corners
            if _border_offset(normals, x + along * dx, y + along * dy, -dy, dx, 2) <= 2:
                hits += 1
        if hits < MIN_CONFIRMED * SIDE_SAMPLES:
            return False
        confirmed += length * hits / SIDE_SAMPLES
        perimeter += length
    polygon[EVIDENCE] = confirmed / perimeter
    polygon[CORNER_COUNT] = count
    return True


@kernel
def find_polygons(bars: Array, planes: Array, normals: Array) -> Array:
    """Closed cycles of three or four sides, from `contours.find_bars`, 3xHxW colours and HxWx2 border normals.

    A row is the share of the outline that a border confirms, the number of corners, then x and y of each.
    """
    sides = _sides(bars, planes)
    links = _corner_links(sides)
    polygons = np.zeros((MAX_POLYGONS + 2, CORNERS + 8))
    count = 0
    # Each cycle is met once, from its lowest side. That rule also passes over the -1s.
    for first in range(len(links)):
        for second in links[first]:
            if second <= first:
                continue
            for third in links[second]:
                if third <= first:
                    continue
                for fourth in links[third]:
                    if count >= MAX_POLYGONS:
                        return polygons[:count]
                    if fourth == first:
                        corners = 3
                    elif fourth > first and fourth != second and _is_linked(links, fourth, first):
                        corners = 4
                    else:
                        continue
                    if _confirm_polygon(sides, (first, second, third, fourth), corners, normals, polygons[count]):
                        count += 1
    return polygons[:count]


@inlined
def _is_linked(links: Array, side: int, following: int) -> bool:
    linked = False
    for place in range(MAX_LINKS):
        linked |= links[side, place] == following
    return linked


@kernel
def _solve(rows: Array) -> Array:
    """Gauss-Jordan on an augmented, positive definite system: LAPACK's call would cost more than the sum."""
    for pivot in range(len(rows)):
        for row in range(len(rows)):
            if row == pivot:
                continue
            factor = rows[row, pivot] / rows[pivot, pivot]
            for column in range(pivot, rows.shape[1]):
                rows[row, column] -= factor * rows[pivot, column]
    return rows[:, -1] / np.diag(rows[:, :-1].copy())


@kernel
def _fit_ellipse(points: Array, roundness: float) -> Ellipse:
    """Least squares on x² + y² = a(x² - y²) + 2bxy + cx + dy + e. `roundness` draws a and b towards 0."""
    mean_x = np.float64(points[:, X].mean())
    mean_y = np.float64(points[:, Y].mean())
    equations = np.zeros((5, 6))
    for point in range(len(points)):
        x = points[point, X] - mean_x
        y = points[point, Y] - mean_y
        terms = (x * x - y * y, 2 * x * y, x, y, 1.0, x * x + y * y)
        for row in range(5):
            for column in range(6):
                equations[row, column] += terms[row] * terms[column]
    pull = roundness * (equations[0, 0] + equations[1, 1])
    equations[0, 0] += pull
    equations[1, 1] += pull
    a, b, c, d, e = _solve(equations)

    skew = np.hypot(a, b)
    centre_x = ((1 + a) * c + b * d) / (2 - 2 * skew**2)
    centre_y = (b * c + (1 - a) * d) / (2 - 2 * skew**2)
    level = e + (c * centre_x + d * centre_y) / 2
    long = np.sqrt(level / (1 - skew))
    short = np.sqrt(level / (1 + skew))
    return mean_x + centre_x, mean_y + centre_y, long, short, 0.5 * np.arctan2(b, a)


@kernel
def _border_near(ellipse: Ellipse, normals: Array, reach: int, circle: Array) -> Array:
    """The border's points within `reach` steps of the ellipse. `circle` holds the samples of the unit circle."""
    centre_x, centre_y, long, short, angle = ellipse
    points = np.empty((ELLIPSE_SAMPLES, 2), np.float32)
    is_plausible = short > MIN_RADIUS_PX and long < min(MAX_ELONGATION * short, max(normals.shape))  # and not NaN
    if not is_plausible:
        return points[:0]
    cos = np.cos(angle)
    sin = np.sin(angle)
    count = 0
    for sample in range(ELLIPSE_SAMPLES):
        along = circle[sample, X]
        across = circle[sample, Y]
        x = centre_x + long * along * cos - short * across * sin
        y = centre_y + long * along * sin + short * across * cos
        normal_x = short * along * cos - long * across * sin
        normal_y = short * along * sin + long * across * cos
        length = np.sqrt(normal_x * normal_x + normal_y * normal_y)
        normal_x /= length
        normal_y /= length
        offset = _border_offset(normals, x, y, normal_x, normal_y, reach)
        if offset <= reach:
            points[count, X] = x + SEARCH_STEP_PX * offset * normal_x
            points[count, Y] = y + SEARCH_STEP_PX * offset * normal_y
            count += 1
    return points[:count]


@kernel
def find_ellipses(points: Array, curves: Array, normals: Array) -> Array:
    """Each of `contours.curvature_layer`'s curves grown along the border.

    A row is the share of the outline that a border confirms, which is 0 where none grew, and then an Ellipse.
    """
    angles = np.arange(ELLIPSE_SAMPLES) * 2 * np.pi / ELLIPSE_SAMPLES
    circle = np.stack((np.cos(angles), np.sin(angles)), 1)
    ellipses = np.zeros((len(curves), 6))
    for curve, (first, last) in enumerate(curves):
        seed = points[first : last + 1 : 1 + (last - first) // ELLIPSE_SAMPLES].copy()
        for as_circle in (False, True):  # a short arc fixes a circle better than an ellipse
            ellipse = _fit_ellipse(seed, 1e3 if as_circle else 1e-5)
            for reach in (4, 3, 2, 2):  # refit to the border in an ever narrower band
                is_rough = reach > 2
                border = _border_near(ellipse, normals, reach, circle)
                if len(border) < MIN_CONFIRMED * ELLIPSE_SAMPLES:
                    break
                ellipse = _fit_ellipse(border, 0.03 if as_circle and is_rough else 1e-4)
            else:
                _, _, _, short, _ = ellipse
                reach = 2 if short > 14 else 1  # a small ellipse meets more borders by chance
                evidence = len(_border_near(ellipse, normals, reach, circle)) / ELLIPSE_SAMPLES
                if evidence > ellipses[curve, EVIDENCE]:
                    ellipses[curve, EVIDENCE] = evidence
                    ellipses[curve, EVIDENCE + 1 :] = ellipse
    return ellipses
