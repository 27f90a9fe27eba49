"""Outlines proposed by bars and curves, and the border's evidence for each (Martins 2013, 2.3)."""

import numpy as np

from cortex_vision_ros.base.compiled import inlined, kernel
from cortex_vision_ros.base.images import Array

MOST_BARS, MOST_LINKS, MOST_POLYGONS = 400, 10, 600
SAME_INSIDE = 45.0  # colour distance between the inner sides of two bars of one shape
ALIGNED = 0.93  # cosine between an outline's normal and the border's
SMALLEST_RADIUS = 5.0
SAMPLES = 48


@inlined
def _border_offset(normals: Array, x: float, y: float, nx: float, ny: float, reach: int) -> int:
    """Steps along the normal to the nearest border of that orientation, or more than `reach`."""
    for k in range(2 * reach + 1):
        offset = (k + 1) // 2 * (1 if k % 2 else -1)
        u, v = int(x + 0.75 * offset * nx + 0.5), int(y + 0.75 * offset * ny + 0.5)
        inside = 0 <= u < normals.shape[1] and 0 <= v < normals.shape[0]
        if (
            inside
            and abs(normals[np.uint32(v), np.uint32(u), 0] * nx + normals[np.uint32(v), np.uint32(u), 1] * ny) > ALIGNED
        ):
            return offset
    return reach + 1


@kernel
def _sides(bars: Array, planes: Array) -> Array:
    """Each bar in both directions, with the colour on its inner side."""
    bars = bars[np.argsort(-bars[:, 4])[:MOST_BARS]]
    sides = np.zeros((8, 2 * len(bars)), np.float32)
    for n in range(sides.shape[1]):
        x, y, dx, dy, half = bars[n // 2]
        dx, dy = (-dx, -dy) if n % 2 else (dx, dy)
        sides[:5, n] = x, y, dx, dy, half
        for along in (-0.5, 0.0, 0.5):
            u = min(max(int(x + along * half * dx - 2 * dy + 0.5), 0), planes.shape[2] - 1)
            v = min(max(int(y + along * half * dy + 2 * dx + 0.5), 0), planes.shape[1] - 1)
            for c in range(3):
                sides[5 + c, n] += planes[c, v, u] / 3
    return sides


@kernel
def _corner_links(sides: Array) -> Array:
    """For each side, those that may follow it round a corner, nearest first. The corner itself may be hidden."""
    count = sides.shape[1]
    links, costs = np.full((count, MOST_LINKS), -1), np.empty(count, np.float32)
    xs, ys, dxs, dys, halves = sides[0], sides[1], sides[2], sides[3], sides[4]
    lights, reds, yellows = sides[5], sides[6], sides[7]
    for a in range(count):
        x, y, dx, dy, half, light, red, yellow = sides[:, a]
        for b in range(count):
            sine = dx * dys[b] - dy * dxs[b]
            ours = ((xs[b] - x) * dys[b] - (ys[b] - y) * dxs[b]) / sine - half
            theirs = (dx * (ys[b] - y) - dy * (xs[b] - x)) / sine - halves[b]
            unlike = (lights[b] - light) ** 2 + (reds[b] - red) ** 2 + (yellows[b] - yellow) ** 2
            gap = (abs(ours) + abs(theirs)) / (half + halves[b])
            fits = (sine > 0.4) & (ours > -4) & (theirs > -4) & (gap < 2) & (unlike < SAME_INSIDE**2)
            costs[b] = gap + unlike * np.float32(1 / SAME_INSIDE**2) if fits else np.float32(np.inf)
        found = 0
        for b in range(count):
            if costs[b] < np.inf and (found < MOST_LINKS or costs[b] < costs[links[a, -1]]):
                at, found = min(found, MOST_LINKS - 1), min(found + 1, MOST_LINKS)
                while at and costs[links[a, at - 1]] > costs[b]:
                    links[a, at], at = links[a, at - 1], at - 1
                links[a, at] = b
    return links


@kernel
def _confirm_polygon(sides: Array, cycle: tuple[int, int, int, int], count: int, normals: Array, out: Array) -> bool:
    """Write the corners and the share of the outline that a border confirms. No side may be mostly missing."""
    for k in range(count):
        a, b = cycle[k], cycle[(k + 1) % count]
        sine = sides[2, a] * sides[3, b] - sides[3, a] * sides[2, b]
        along = ((sides[0, b] - sides[0, a]) * sides[3, b] - (sides[1, b] - sides[1, a]) * sides[2, b]) / sine
        out[2 + 2 * k], out[3 + 2 * k] = sides[0, a] + along * sides[2, a], sides[1, a] + along * sides[3, a]
    confirmed = perimeter = 0.0
    for k in range(count):
        x = out[2 + 2 * k]
        y = out[3 + 2 * k]
        dx = sides[2, cycle[(k + 1) % count]]
        dy = sides[3, cycle[(k + 1) % count]]
        length = (out[2 + 2 * ((k + 1) % count)] - x) * dx + (out[3 + 2 * ((k + 1) % count)] - y) * dy
        if length < 2 * SMALLEST_RADIUS:
            return False
        hits = 0
        for sample in range(SAMPLES // 3):
            along = 2 + (length - 4) * (sample + 0.5) / (SAMPLES // 3)  # borders round off at corners
            hits += _border_offset(normals, x + along * dx, y + along * dy, -dy, dx, 2) <= 2
        if hits < 0.3 * (SAMPLES // 3):
            return False
        confirmed, perimeter = confirmed + length * hits / (SAMPLES // 3), perimeter + length
    out[0], out[1] = confirmed / perimeter, count
    return True


@kernel
def find_polygons(bars: Array, planes: Array, normals: Array) -> Array:
    """Closed rounds of three or four sides: evidence, the number of corners, then x and y of each."""
    sides = _sides(bars, planes)
    links = _corner_links(sides)
    found, count = np.zeros((MOST_POLYGONS + 2, 10)), 0
    for a in range(len(links)):
        for b in links[a]:
            for c in links[b, : MOST_LINKS * (b > a)]:
                for d in links[c, : MOST_LINKS * (c > a)]:
                    if count >= MOST_POLYGONS:
                        return found[:count]
                    if d == a:
                        count += _confirm_polygon(sides, (a, b, c, a), 3, normals, found[count])
                    for e in links[d, : MOST_LINKS * (d > a and d != b)]:
                        if e == a:
                            count += _confirm_polygon(sides, (a, b, c, d), 4, normals, found[count])
    return found[:count]


@kernel
def _solve(rows: Array) -> Array:
    """Gauss-Jordan on an augmented, positive definite system: LAPACK's call would cost more than the sum."""
    for i in range(len(rows)):
        for j in range(len(rows)):
            factor = (rows[j, i] / rows[i, i]) * (j != i)
            for k in range(i, rows.shape[1]):
                rows[j, k] -= factor * rows[i, k]
    return rows[:, -1] / np.diag(rows[:, :-1].copy())


@kernel
def _fit_ellipse(points: Array, roundness: float) -> tuple[float, float, float, float, float]:
    """Centre, half axes and angle of x2 + y2 = a(x2 - y2) + 2bxy + cx + dy + e, with a and b drawn towards 0."""
    x0, y0 = np.float64(points[:, 0].mean()), np.float64(points[:, 1].mean())
    rows = np.zeros((5, 6))
    for n in range(len(points)):
        x, y = points[n, 0] - x0, points[n, 1] - y0
        terms = x * x - y * y, 2 * x * y, x, y, 1.0, x * x + y * y
        for i in range(5):
            for j in range(6):
                rows[i, j] += terms[i] * terms[j]
    pull = roundness * (rows[0, 0] + rows[1, 1])
    rows[0, 0], rows[1, 1] = rows[0, 0] + pull, rows[1, 1] + pull
    a, b, c, d, e = _solve(rows)
    skew = np.hypot(a, b)
    x, y = ((1 + a) * c + b * d) / (2 - 2 * skew**2), (b * c + (1 - a) * d) / (2 - 2 * skew**2)
    level = e + (c * x + d * y) / 2
    return x0 + x, y0 + y, np.sqrt(level / (1 - skew)), np.sqrt(level / (1 + skew)), 0.5 * np.arctan2(b, a)


@kernel
def _border_near(ellipse: tuple[float, float, float, float, float], normals: Array, reach: int, ring: Array) -> Array:
    x, y, long, short, angle = ellipse
    points, count, cos, sin = np.empty((SAMPLES, 2), np.float32), 0, np.cos(angle), np.sin(angle)
    if not (short > SMALLEST_RADIUS and long < min(4 * short, max(normals.shape))):
        return points[:0]
    for n in range(SAMPLES):
        c, s = ring[n, 0], ring[n, 1]
        u, v = x + long * c * cos - short * s * sin, y + long * c * sin + short * s * cos
        nx, ny = short * c * cos - long * s * sin, short * c * sin + long * s * cos
        nx, ny = nx / np.sqrt(nx * nx + ny * ny), ny / np.sqrt(nx * nx + ny * ny)
        offset = _border_offset(normals, u, v, nx, ny, reach)
        points[count, 0], points[count, 1] = u + 0.75 * offset * nx, v + 0.75 * offset * ny
        count += offset <= reach
    return points[:count]


@kernel
def find_ellipses(points: Array, curves: Array, normals: Array) -> Array:
    """Each curve grown along the border into an ellipse: evidence, centre, half axes and angle."""
    turns = np.arange(SAMPLES) * 2 * np.pi / SAMPLES
    ring, found = np.stack((np.cos(turns), np.sin(turns)), 1), np.zeros((len(curves), 6))
    for n, (first, last) in enumerate(curves):
        for roundness in (1e-5, 1e3):
            ellipse = _fit_ellipse(points[first : last + 1 : 1 + (last - first) // SAMPLES].copy(), roundness)
            for reach in (4, 3, 2, 2):
                border = _border_near(ellipse, normals, reach, ring)
                if len(border) < SAMPLES * (0.3 if reach > 2 else 0.5):
                    break
                ellipse = _fit_ellipse(border, 1e-4 if roundness < 1 or reach < 3 else 0.03)
            else:
                evidence = len(_border_near(ellipse, normals, 2 if ellipse[3] > 14 else 1, ring)) / SAMPLES
                if evidence > found[n, 0]:
                    found[n, 0], found[n, 1:] = evidence, ellipse
    return found
