"""The default model's contours: a structure tensor, edge following, and a split into straight runs and arcs."""

import numpy as np

from cortex_vision_ros.base.compiled import inlined, kernel
from cortex_vision_ros.base.images import Array

MIN_CONTOUR_POINTS = 7
MIN_CURVE_POINTS = 14  # shorter curves give no ellipse, and would triple the number of fits
MIN_BAR_PX = 7  # a bar is a straight piece of contour
MAX_CHORD_DISTANCE_PX = 1.3  # of a straight piece's points
MAX_CURVE_STEP = np.radians(62)  # a sharper turn between two pieces is a corner
MIN_CURVE_TURN = np.radians(35)  # over a whole curve

# A step from one pixel of a contour to the next.
MIN_FORWARD = 0.2  # its length along the tangent, in pixels
MIN_ALIGNMENT = 0.75  # the cosine between the two pixels' normals: 41 degrees
DIAGONAL_WEIGHT = 0.62  # on a diagonal step's length; under 1/sqrt(2), so that a straight step wins a tie
NEIGHBOURS = np.array([(1, 0), (1, 1), (0, 1), (-1, 1), (-1, 0), (-1, -1), (0, -1), (1, -1)])

# The last axis of points, normals and neighbours.
X = 0
Y = 1
# The columns of pieces and curves, which index the points.
FIRST = 0
LAST = 1


@kernel
def orientation_layer(planes: Array, strength: Array, axes: Array, threshold: float) -> Array:
    """On conspicuity's ridges, the unit normal of the border, from the colour structure tensor; zero elsewhere.

    `planes` are 3xHxW colours, and `strength` and `axes` their conspicuity. The result is HxWx2 float32.
    """
    height, width = strength.shape
    normals = np.zeros((height, width, 2), np.float32)
    for y in range(1, height - 1):
        for x in range(1, width - 1):
            here = strength[y, x]
            if here <= threshold:
                continue
            peaks_in_row = strength[y, x + 1] <= here > strength[y, x - 1]
            peaks_in_column = strength[y + 1, x] <= here > strength[y - 1, x]
            dx = NEIGHBOURS[axes[y, x], X]
            dy = NEIGHBOURS[axes[y, x], Y]
            if not ((peaks_in_row & (dx != 0)) | (peaks_in_column & (dy != 0))):
                continue

            xx = np.float32(0)
            xy = np.float32(0)
            yy = np.float32(0)
            for channel in range(3):  # Sobel's gradients
                falling = planes[channel, y + 1, x + 1] - planes[channel, y - 1, x - 1]
                rising = planes[channel, y - 1, x + 1] - planes[channel, y + 1, x - 1]
                along = falling + rising + np.float32(2) * (planes[channel, y, x + 1] - planes[channel, y, x - 1])
                down = falling - rising + np.float32(2) * (planes[channel, y + 1, x] - planes[channel, y - 1, x])
                xx += along * along
                xy += along * down
                yy += down * down

            # The tensor's first eigenvector, in whichever form does not vanish.
            root = np.sqrt((xx - yy) ** 2 + np.float32(4) * xy * xy)
            normal_x = xx - yy + root if xx > yy else xy + xy
            normal_y = xy + xy if xx > yy else yy - xx + root
            length = np.sqrt(normal_x * normal_x + normal_y * normal_y) + np.float32(1e-9)
            normals[y, x, X] = normal_x / length
            normals[y, x, Y] = normal_y / length
    return normals


@inlined
def _follow(normals: Array, free: Array, x: int, y: int, sense: int, points: Array, end: int) -> int:
    """Walk along the border, always to the unvisited pixel that continues it most smoothly.

    `sense` is 1 or -1. The cells are added to `points` from `end` on, and the new end is returned.
    """
    while True:
        tangent_x = -sense * normals[y, x, Y]
        tangent_y = sense * normals[y, x, X]
        best = np.float32(0)
        next_x = -1
        next_y = -1
        for neighbour in range(8):
            dx = NEIGHBOURS[neighbour, X]
            dy = NEIGHBOURS[neighbour, Y]
            if not free[y + dy, x + dx]:
                continue
            is_diagonal = neighbour % 2 == 1
            ahead = (dx * tangent_x + dy * tangent_y) * np.float32(DIAGONAL_WEIGHT if is_diagonal else 1)
            alignment = abs(normals[y + dy, x + dx, X] * tangent_y - normals[y + dy, x + dx, Y] * tangent_x)
            if ahead > MIN_FORWARD and alignment > MIN_ALIGNMENT and ahead + alignment > best:
                best = ahead + alignment
                next_x = x + dx
                next_y = y + dy
        if next_x < 0:
            return end

        if next_x != x and next_y != y:  # the cells beside a diagonal step must not start a twin contour
            free[y, next_x] = False
            free[next_y, x] = False
        x = next_x
        y = next_y
        free[y, x] = False
        points[end, X] = x
        points[end, Y] = y
        end += 1
        sense = 1 if normals[y, x, X] * tangent_y - normals[y, x, Y] * tangent_x > 0 else -1


@inlined
def _reverse(points: Array, start: int, end: int) -> None:
    for step in range((end - start) // 2):
        for axis in (X, Y):
            held = points[start + step, axis]
            points[start + step, axis] = points[end - 1 - step, axis]
            points[end - 1 - step, axis] = held


@kernel
def connectivity_layer(normals: Array) -> tuple[Array, Array]:
    """The Nx2 float32 pixels of all contours, one after another; and where each contour starts, then N."""
    height, width, _ = normals.shape
    free = np.empty((height, width), np.bool_)
    for y in range(height):
        for x in range(width):
            free[y, x] = (normals[y, x, X] != 0) | (normals[y, x, Y] != 0)

    points = np.empty((height * width, 2), np.float32)
    starts = [0]
    end = 0
    for y in range(height):
        for x in range(width):
            if not free[y, x]:
                continue
            start = end
            free[y, x] = False
            points[start, X] = x
            points[start, Y] = y
            end = _follow(normals, free, x, y, 1, points, start + 1)
            _reverse(points, start, end)
            end = _follow(normals, free, x, y, -1, points, end)
            if end - start < MIN_CONTOUR_POINTS:
                end = start
            else:
                starts.append(end)
    return points[:end], np.array(starts)


@inlined
def _step(points: Array, origin: int, to: int) -> tuple[float, float]:
    return points[to, X] - points[origin, X], points[to, Y] - points[origin, Y]


@kernel
def straight_pieces(points: Array, starts: Array) -> Array:
    """Each contour cut where it bends most until every piece is straight: rows of FIRST and LAST, in order."""
    pieces = np.empty((len(points), 2), np.int64)
    count = 0
    pending = np.empty(len(points) + 1, np.int64)  # a stack of the last points of pieces yet to be tested
    for contour in range(len(starts) - 1):
        first = starts[contour]
        pending[0] = starts[contour + 1] - 1
        stack_size = 1
        while stack_size:
            last = pending[stack_size - 1]
            chord_x, chord_y = _step(points, first, last)
            worst = MAX_CHORD_DISTANCE_PX * np.sqrt(chord_x * chord_x + chord_y * chord_y)
            cut = -1
            for point in range(first + 1, last):
                dx, dy = _step(points, first, point)
                distance = abs(dx * chord_y - dy * chord_x)  # times the chord's length
                if distance > worst:
                    worst = distance
                    cut = point
            if cut < 0:
                pieces[count, FIRST] = first
                pieces[count, LAST] = last
                count += 1
                first = last
                stack_size -= 1
            else:
                pending[stack_size] = cut
                stack_size += 1
    return pieces[:count]


@kernel
def find_bars(points: Array, pieces: Array) -> Array:
    """A line through each long piece: float32 rows of its middle's x and y, its unit dx and dy, and half its length."""
    bars = np.empty((len(pieces), 5), np.float32)
    count = 0
    for first, last in pieces:
        chord_x, chord_y = _step(points, first, last)
        length = np.hypot(chord_x, chord_y)
        if length < MIN_BAR_PX:
            continue
        sum_x = sum_y = sum_xx = sum_xy = sum_yy = 0.0
        for point in range(first + 1, last):
            dx, dy = _step(points, first, point)
            sum_x += dx
            sum_y += dy
            sum_xx += dx * dx
            sum_xy += dx * dy
            sum_yy += dy * dy
        share = 1 / (last - first - 1)
        covariance = sum_xy - sum_x * sum_y * share
        variance_difference = sum_xx - sum_yy - (sum_x * sum_x - sum_y * sum_y) * share
        angle = 0.5 * np.arctan2(2 * covariance, variance_difference)
        middle_x = points[first, X] + sum_x * share
        middle_y = points[first, Y] + sum_y * share
        bars[count] = (middle_x, middle_y, np.cos(angle), np.sin(angle), np.float64(length) / 2)
        count += 1
    return bars[:count]


@kernel
def curvature_layer(points: Array, pieces: Array) -> Array:
    """Curves, which are runs of pieces that turn gently one way: rows of FIRST and LAST."""
    curves = np.empty((len(pieces), 2), np.int64)
    count = 0
    run_start = 0
    run_turn = 0.0
    for piece in range(1, len(pieces) + 1):
        joint = pieces[piece - 1, LAST]
        turn = np.pi  # where a contour ends
        if piece < len(pieces) and pieces[piece, FIRST] == joint:
            in_x, in_y = _step(points, pieces[piece - 1, FIRST], joint)
            out_x, out_y = _step(points, joint, pieces[piece, LAST])
            turn = np.arctan2(in_x * out_y - in_y * out_x, in_x * out_x + in_y * out_y)
        is_gentle = abs(turn) < MAX_CURVE_STEP
        if is_gentle and turn * run_turn >= 0:
            run_turn += turn
            continue

        if abs(run_turn) > MIN_CURVE_TURN and joint - pieces[run_start, FIRST] > MIN_CURVE_POINTS:
            curves[count, FIRST] = pieces[run_start, FIRST]
            curves[count, LAST] = joint
            count += 1
        # At an inflection the piece before belongs to both curves.
        run_start = piece - 1 if is_gentle else piece
        run_turn = turn if is_gentle else 0.0
    return curves[:count]
