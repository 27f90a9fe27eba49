"""The orientation, connectivity and curvature layers, ending in bars and curves (Martins 2013, 2.2.1.5 and 2.2.1.6)."""

import numpy as np

from cortex_vision_ros.base.compiled import inlined, kernel
from cortex_vision_ros.base.images import Array

SHORTEST_CONTOUR = 7
STRAIGHT = 1.3  # pixels that a bar may stray from its chord
SHORTEST_BAR = 7
SHARPEST_CURVE = np.radians(62)  # a sharper turn between two pieces is a corner
LEAST_CURVE = np.radians(35)
NEIGHBOURS = np.array([(1, 0), (1, 1), (0, 1), (-1, 1), (-1, 0), (-1, -1), (0, -1), (1, -1)])


@kernel
def orientation_layer(planes: Array, strength: Array, axes: Array, threshold: float) -> Array:
    """On conspicuity's ridges, the unit normal of the border, from the colour structure tensor; zero elsewhere."""
    height, width = strength.shape
    normals = np.zeros((height, width, 2), np.float32)
    for y in range(1, height - 1):
        for x in range(1, width - 1):
            here = strength[y, x]
            if here <= threshold:
                continue
            dx, dy = NEIGHBOURS[axes[y, x], 0], NEIGHBOURS[axes[y, x], 1]
            level = strength[y, x + 1] <= here > strength[y, x - 1]
            upright = strength[y + 1, x] <= here > strength[y - 1, x]
            if not ((level & (dx != 0)) | (upright & (dy != 0))):
                continue
            xx = xy = yy = np.float32(0)
            for c in range(3):
                rising = planes[c, y + 1, x + 1] - planes[c, y - 1, x - 1]
                falling = planes[c, y - 1, x + 1] - planes[c, y + 1, x - 1]
                along = rising + falling + np.float32(2) * (planes[c, y, x + 1] - planes[c, y, x - 1])
                down = rising - falling + np.float32(2) * (planes[c, y + 1, x] - planes[c, y - 1, x])
                xx, xy, yy = xx + along * along, xy + along * down, yy + down * down
            root = np.sqrt((xx - yy) ** 2 + np.float32(4) * xy * xy)
            u, v = (xx - yy + root, xy + xy) if xx > yy else (xy + xy, yy - xx + root)
            length = np.sqrt(u * u + v * v) + np.float32(1e-9)
            normals[y, x, 0], normals[y, x, 1] = u / length, v / length
    return normals


@inlined
def _follow(normals: Array, free: Array, x: int, y: int, sense: int, points: Array, end: int) -> int:
    """Walk along the border, always to the free cell that carries on most smoothly."""
    tx, ty = -sense * normals[y, x, 1], sense * normals[y, x, 0]
    while True:
        best, next_x, next_y = np.float32(0.9), -1, -1
        for k in range(8):
            dx, dy = NEIGHBOURS[k, 0], NEIGHBOURS[k, 1]
            if free[y + dy, x + dx]:
                ahead = (dx * tx + dy * ty) * np.float32(0.62 if k % 2 else 1)
                alike = abs(normals[y + dy, x + dx, 0] * ty - normals[y + dy, x + dx, 1] * tx)
                if ahead > 0.2 and alike > 0.75 and ahead + alike > best:
                    best, next_x, next_y = ahead + alike, x + dx, y + dy
        if next_x < 0:
            return end
        if next_x != x and next_y != y:
            free[y, next_x] = free[next_y, x] = False
        x, y = next_x, next_y
        free[y, x], points[end, 0], points[end, 1] = False, x, y
        end += 1
        turn = 1 if normals[y, x, 0] * ty - normals[y, x, 1] * tx > 0 else -1
        tx, ty = -turn * normals[y, x, 1], turn * normals[y, x, 0]


@kernel
def connectivity_layer(normals: Array) -> tuple[Array, Array]:
    """The points of all contours, one after another, and where each contour starts."""
    height, width = normals.shape[:2]
    free = np.empty((height, width), np.bool_)
    for y in range(height):
        for x in range(width):
            free[y, x] = (normals[y, x, 0] != 0) | (normals[y, x, 1] != 0)
    points, starts, end = np.empty((height * width, 2), np.float32), [0], 0
    for y in range(height):
        for x in range(width):
            if not free[y, x]:
                continue
            start = end
            free[y, x], points[start, 0], points[start, 1] = False, x, y
            end = _follow(normals, free, x, y, 1, points, start + 1)
            for k in range((end - start) // 2):
                for axis in range(2):
                    points[start + k, axis], points[end - 1 - k, axis] = (
                        points[end - 1 - k, axis],
                        points[start + k, axis],
                    )
            end = _follow(normals, free, x, y, -1, points, end)
            if end - start < SHORTEST_CONTOUR:
                end = start
            else:
                starts.append(end)
    return points[:end], np.array(starts)


@kernel
def straight_pieces(points: Array, starts: Array) -> Array:
    """Each contour cut where it bends most until every piece is straight: first and last point, in order."""
    pieces, pending = np.empty((len(points), 2), np.int64), np.empty(len(points) + 1, np.int64)
    count = 0
    for contour in range(len(starts) - 1):
        first, pending[0], waiting = starts[contour], starts[contour + 1] - 1, 1
        while waiting:
            last = pending[waiting - 1]
            dx, dy = points[last, 0] - points[first, 0], points[last, 1] - points[first, 1]
            chord = np.sqrt(dx * dx + dy * dy)
            worst, cut = STRAIGHT * chord, -1
            for n in range(first + 1, last):
                off = abs((points[n, 0] - points[first, 0]) * dy - (points[n, 1] - points[first, 1]) * dx)
                if off > worst:
                    worst, cut = off, n
            if cut < 0:
                pieces[count, 0], pieces[count, 1] = first, last
                first, waiting, count = last, waiting - 1, count + 1
            else:
                pending[waiting], waiting = cut, waiting + 1
    return pieces[:count]


@kernel
def find_bars(points: Array, pieces: Array) -> Array:
    """A line through each long piece: its middle, its direction and half its length."""
    bars, count = np.empty((len(pieces), 5), np.float32), 0
    for first, last in pieces:
        length = np.hypot(points[last, 0] - points[first, 0], points[last, 1] - points[first, 1])
        if length < SHORTEST_BAR:
            continue
        x = y = xx = xy = yy = 0.0
        for n in range(first + 1, last):
            u, v = points[n, 0] - points[first, 0], points[n, 1] - points[first, 1]
            x, y, xx, xy, yy = x + u, y + v, xx + u * u, xy + u * v, yy + v * v
        share = 1 / (last - first - 1)
        angle = 0.5 * np.arctan2(2 * (xy - x * y * share), xx - yy - (x * x - y * y) * share)
        bars[count] = (
            points[first, 0] + x * share,
            points[first, 1] + y * share,
            np.cos(angle),
            np.sin(angle),
            np.float64(length) / 2,
        )
        count += 1
    return bars[:count]


@kernel
def curvature_layer(points: Array, pieces: Array) -> Array:
    """Curves: runs of pieces that turn gently one way. Each is its first and last point."""
    curves, count, start, total = np.empty((len(pieces), 2), np.int64), 0, 0, 0.0
    for n in range(1, len(pieces) + 1):
        turn = np.pi
        if n < len(pieces) and pieces[n, 0] == pieces[n - 1, 1]:
            a, b, c = points[pieces[n - 1, 0]], points[pieces[n, 0]], points[pieces[n, 1]]
            ux, uy, vx, vy = b[0] - a[0], b[1] - a[1], c[0] - b[0], c[1] - b[1]
            turn = np.arctan2(ux * vy - uy * vx, ux * vx + uy * vy)
        if abs(turn) < SHARPEST_CURVE and turn * total >= 0:
            total += turn
            continue
        if abs(total) > LEAST_CURVE and pieces[n - 1, 1] - pieces[start, 0] > 2 * SHORTEST_CONTOUR:
            curves[count, 0], curves[count, 1] = pieces[start, 0], pieces[n - 1, 1]
            count += 1
        start, total = (n - 1, turn) if abs(turn) < SHARPEST_CURVE else (n, 0.0)
    return curves[:count]
