"""The room's structure: planes too large to be a face of an object, and which of them hold things up."""

from dataclasses import dataclass

import cv2
import numpy as np

from cortex_vision_ros.base.compiled import kernel
from cortex_vision_ros.base.images import Array, median
from cortex_vision_ros.segregation.view import View

SAMPLE_STEP = 4
TRIALS = 200
ATTEMPTS = 5
NOISE_TOLERATED = 1.3
BRIDGE = 9  # samples of holes and occluders that a plane may pass behind
FILLS_THE_VIEW = 0.15  # a plane with this share, that runs out of the image, is large whatever its size there
SEEN_THROUGH = 0.35
LEAST_SHARE = 0.02  # of the image
TOLERANCE, TOLERANCE_GROWTH = 0.004, 0.006  # metres, and metres more for each square metre of depth
MARGIN = 0.06  # by which a plane reaches past its outermost points
LEVEL_WITH_GRAVITY, LEVEL_WITH_IMAGE = np.cos(np.radians(20)), 0.25


@dataclass(frozen=True, eq=False)
class Plane:
    axes: Array  # columns: its length, its width and the normal on the camera's side
    center: Array
    reach: Array  # half its length and width
    roughness: float  # of its points, in metres for each square metre of depth
    share: float  # of the image
    supports: bool

    @property
    def normal(self) -> Array:
        return self.axes[:, 2]


def find_planes(view: View, largest_object: float, up: Array | None) -> list[Plane]:
    """Largest first. `up` is against gravity, where that is known."""
    grid = np.ascontiguousarray(view.points[SAMPLE_STEP // 2 :: SAMPLE_STEP, SAMPLE_STEP // 2 :: SAMPLE_STEP])
    free, random = np.isfinite(grid[..., 2]), np.random.default_rng(0)
    planes, growth = [], max(TOLERANCE_GROWTH, NOISE_TOLERATED * _noise(grid))
    for _ in range(ATTEMPTS):
        if free.sum() < max(LEAST_SHARE * free.size, 12):
            break
        offsets = _best_plane(grid, free, growth, random.random((TRIALS, 5)))
        on = free & (np.abs(offsets) < 1)
        plane = _as_structure(grid, on, offsets < -2, largest_object, up)
        free &= ~(np.abs(offsets) < 2) if plane else ~on
        planes += [plane] if plane else []
    return sorted(planes, key=lambda plane: -plane.share)


def _noise(grid: Array) -> float:
    """In metres for each square metre of depth. On any plane, inverse depth has no second difference."""
    nearness = 1 / grid[::2, ::2, 2]
    bends = np.abs(np.diff(nearness, 2, axis=0))
    bends = bends[np.isfinite(bends)]
    return float(median(bends)) if len(bends) else 0.0


@kernel
def _best_plane(grid: Array, free: Array, growth: float, draws: Array) -> Array:
    """RANSAC on triangles of neighbours. A plane w.p = 1 is linear in inverse depth, where a camera's noise is even.

    Gives each cell's height over the plane, in tolerances.
    """
    rows, columns = np.nonzero(free)
    points = np.empty((4, len(rows)), np.float32)
    for n in range(len(rows)):
        x, y, z = grid[rows[n], columns[n]]
        points[:, n] = x, y, z, np.float32(TOLERANCE + growth * z * z)
    few = points[:, :: max(1, len(rows) // 250)].copy()
    best, most = np.zeros(3), 0.0
    for draw in draws:
        n = int(draw[0] * len(rows))
        a = grid[rows[n], columns[n]]
        b = grid[_near(rows[n], draw[1], free.shape[0]), _near(columns[n], draw[2], free.shape[1])]
        c = grid[_near(rows[n], draw[3], free.shape[0]), _near(columns[n], draw[4], free.shape[1])]
        normal = np.cross(b - a, c - a).astype(np.float64)
        plane = normal / (normal * a).sum()
        score = _closeness(few, plane).sum() if np.isfinite(plane.sum()) else 0.0
        if 0.7 * most < score < 0.8 * few.shape[1]:  # three noisy points seldom give the plane exactly
            plane = _refitted(few, _closeness(few, plane))
            score = _closeness(few, plane).sum()
        if score > most:
            best, most = plane, score
            if most > 0.6 * few.shape[1]:
                break
    for _ in range(3):
        best = _refitted(points, _closeness(points, best))
    offsets, distance = np.empty(free.shape, np.float32), 1 / np.sqrt((best * best).sum())
    for v in range(free.shape[0]):
        for u in range(free.shape[1]):
            x, y, z = grid[v, u, 0], grid[v, u, 1], grid[v, u, 2]
            offsets[v, u] = (1 - best[0] * x - best[1] * y - best[2] * z) * distance / (TOLERANCE + growth * z * z)
    return offsets


@kernel
def _near(at: int, draw: float, size: int) -> int:
    return min(max(at + int((draw - 0.5) * size / 3), 0), size - 1)


@kernel
def _closeness(points: Array, plane: Array) -> Array:
    distance = np.float32(1 / np.sqrt((plane * plane).sum() + 1e-12))
    a, b, c = plane.astype(np.float32) * distance
    closeness = np.empty(points.shape[1], np.float32)
    for n in range(points.shape[1]):
        off = (a * points[0, n] + b * points[1, n] + c * points[2, n] - distance) / points[3, n]
        closeness[n] = max(np.float32(1) - off * off, np.float32(0))
    return closeness


@kernel
def _refitted(points: Array, weights: Array) -> Array:
    moments, sums = np.eye(3) * 1e-9, np.zeros(3)
    for n in np.flatnonzero(weights):
        weight = weights[n] / points[2, n] ** 2
        for i in range(3):
            sums[i] += weight * points[i, n]
            for j in range(3):
                moments[i, j] += weight * points[i, n] * points[j, n]
    a, b, c = moments
    across = np.cross(b, c)
    return (across * sums[0] + np.cross(c, a) * sums[1] + np.cross(a, b) * sums[2]) / (a * across).sum()


def _as_structure(grid: Array, on: Array, behind: Array, largest_object: float, up: Array | None) -> Plane | None:
    """Judge by the largest piece that is nowhere seen through: the tops of several boxes may share a plane."""
    if on.mean() < LEAST_SHARE / 2 or (
        on.mean() < FILLS_THE_VIEW and np.linalg.norm(np.ptp(grid[on], axis=0)) < largest_object
    ):
        return None
    solid = cv2.morphologyEx(on.view(np.uint8), cv2.MORPH_OPEN, np.ones((2, 2), np.uint8), anchor=(0, 0))
    bridged = cv2.dilate(solid, np.ones((BRIDGE, BRIDGE), np.uint8)) & ~behind
    count, pieces = cv2.connectedComponents(bridged, connectivity=4)
    on = on & (cv2.dilate(solid, None) > 0)
    if count < 2:
        return None
    piece = on & (pieces == np.bincount(pieces[on], minlength=1).argmax())
    if piece.sum() < max(LEAST_SHARE * on.size / 2, 8):
        return None
    hull = cv2.fillConvexPoly(np.zeros_like(solid), cv2.convexHull(cv2.findNonZero(piece.view(np.uint8))), 1)
    if (hull & behind).sum() > SEEN_THROUGH * piece.sum():
        return None
    points = thinned(grid[on], 1000).astype(float)
    normal = -_refitted(np.ascontiguousarray(points.T, np.float32), np.ones(len(points), np.float32))
    normal /= np.linalg.norm(normal)
    length = 2 * _rectangle(grid[piece], normal)[2].max()
    edges_met = sum(side.any() for side in (piece[:2], piece[-2:], piece[:, :2], piece[:, -2:]))
    if length < largest_object and not (edges_met >= 2 and piece.mean() > FILLS_THE_VIEW):
        return None
    axes, center, reach = _rectangle(points[points[:, 2] < 1.3 * median(points[:, 2]) + length / 2], normal)
    roughness = 1.48 * median(np.abs((points - center) @ normal) / points[:, 2] ** 2)
    level = normal @ up > LEVEL_WITH_GRAVITY if up is not None else -normal[1] > max(LEVEL_WITH_IMAGE, abs(normal[0]))
    return Plane(axes, center, reach, float(roughness), float(on.mean()), bool(level))


def thinned(points: Array, most: int) -> Array:
    return points[:: -(-len(points) // most)]


def upright_axes(normal: Array) -> Array:
    """Columns x, y, z with z along the normal and x as near the camera's x as it can be."""
    hint = np.eye(3)[0 if abs(normal[0]) < 0.9 else 2]
    x = hint - normal * (hint @ normal)
    x /= np.linalg.norm(x)
    return np.array(
        [
            x,
            [
                normal[1] * x[2] - normal[2] * x[1],
                normal[2] * x[0] - normal[0] * x[2],
                normal[0] * x[1] - normal[1] * x[0],
            ],
            normal,
        ]
    ).T


def turned_about_z(axes: Array, angle: float) -> Array:
    cos, sin = np.cos(angle), np.sin(angle)
    return axes @ np.array([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]])


def _rectangle(points: Array, normal: Array) -> tuple[Array, Array, Array]:
    axes = upright_axes(normal)
    local = (thinned(points, 250) @ axes).astype(np.float32)
    middle, sides, degrees = cv2.minAreaRect(np.ascontiguousarray(local[:, :2]))
    return turned_about_z(axes, np.radians(degrees)), axes @ [*middle, local[:, 2].mean()], np.array(sides) / 2


def clearance(view: View, planes: list[Plane]) -> Array:
    """Each cell's signed distance from the nearest plane, in metres. The largest plane has no bounds."""
    rows = [[*plane.axes.T.ravel(), *(plane.center @ plane.axes), *(plane.reach + MARGIN)] for plane in planes]
    table = np.array(rows, np.float32).reshape(-1, 14)
    table[:1, 12:] = np.inf
    return _clearance(view.points.reshape(-1, 3), table).reshape(view.shape)


@kernel
def _clearance(points: Array, planes: Array) -> Array:
    xs, ys, zs = points[:, 0].copy(), points[:, 1].copy(), points[:, 2].copy()
    heights = zs * np.float32(0) + np.float32(1)
    for ax, ay, az, bx, by, bz, nx, ny, nz, a0, b0, n0, length, width in planes:
        for n in range(len(points)):
            x, y, z = xs[n], ys[n], zs[n]
            inside = (abs(ax * x + ay * y + az * z - a0) < length) & (abs(bx * x + by * y + bz * z - b0) < width)
            height = nx * x + ny * y + nz * z - n0
            heights[n] = height if inside & (abs(height) < abs(heights[n])) else heights[n]
    return heights
