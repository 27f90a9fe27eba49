"""The room's structure: planes too large to be a face of an object."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from cortex_vision_ros.base.compiled import inlined, kernel
from cortex_vision_ros.base.geometry import moved, turn_about_z
from cortex_vision_ros.base.images import Array, median
from cortex_vision_ros.segregation.cloud import OrganisedCloud

SAMPLE_STEP = 4  # cells
SAMPLED = np.s_[SAMPLE_STEP // 2 :: SAMPLE_STEP, SAMPLE_STEP // 2 :: SAMPLE_STEP]
TRIALS = 200  # RANSAC's draws for each plane
ATTEMPTS = 4  # planes sought in each pass
BRIDGE = 9  # samples of holes and occluders that a plane may pass behind
FILLS_THE_VIEW = 0.15  # a plane with this share, that runs out of the image, is large whatever its size there
SEEN_THROUGH = 0.35  # samples behind a plane's outline for each one on it, over which it is not solid
MIN_SHARE = 0.02  # of the image
TOLERANCE = 0.004  # metres
DEVIATIONS = 1.6  # of the depth, which are added to that
WARP = 0.02  # metres by which a camera may bend a large plane, whose far corner is then no plane of its own
STEEPEST_BUMP = 0.3  # the sine of the slope between two samples of a plane
FARTHEST_PART = (
    1.4  # times the depth within which most of a plane lies; what is farther only happens to be level with it
)
SMALLEST_SUPPORT = 0.1  # metres along its longer side
MARGIN = 0.06  # metres by which a plane reaches past its outermost points
LEVEL_WITH_GRAVITY = np.cos(np.radians(20))  # of the angle between its normal and up
LEVEL_WITH_IMAGE = 0.25  # with no pose: the least share of its normal along the image's up
LOYALTY = 3  # how many times larger than the last frame's support another must be to take its place


@dataclass(frozen=True, eq=False)
class Plane:
    """Lengths are metres in the left optical frame."""

    axes: Array  # columns: its length, its width and the normal on the camera's side
    center: Array
    reach: Array  # half its length and width
    share: float  # of the image
    is_level: bool  # with gravity, or where that is not known, roughly with the image

    @property
    def normal(self) -> Array:
        return self.axes[:, 2]

    def moved(self, step: Array) -> "Plane":
        """In another frame, given the 4x4 from this one to it."""
        return replace(self, axes=step[:3, :3] @ self.axes, center=moved(step, self.center))


def find_planes(
    cloud: OrganisedCloud, largest_object: float, up: Array | None, held: Plane | None = None
) -> list[Plane]:
    """Largest first, but for `held`, the last frame's support, which stays first while much of it is still seen.

    `up` is a unit vector against gravity, where that is known.
    """
    grid = np.ascontiguousarray(cloud.points[SAMPLED])
    return _planes_among(grid, np.isfinite(grid[..., 2]), _growth(cloud), largest_object, up, held)


def find_small_planes(
    cloud: OrganisedCloud, is_object: Array, large: list[Plane], up: Array | None, held: Plane | None
) -> list[Plane]:
    """Those of a small table, a shelf or a tote, which can be told from a thing's face only once things are known.

    `held`, which bore the things in the last frame, is tried first.
    """
    grid = np.ascontiguousarray(cloud.points[SAMPLED])
    growth = _growth(cloud)
    free = np.isfinite(grid[..., 2]) & ~is_object[SAMPLED]
    for plane in large:
        free &= np.abs((grid - plane.center) @ plane.normal) > WARP + 2 * growth * grid[..., 2] ** 2
        if held is not None and abs((held.center - plane.center) @ plane.normal) < WARP:
            held = None
    return _planes_among(grid, free, growth, SMALLEST_SUPPORT, up, held)


def _growth(cloud: OrganisedCloud) -> float:
    """A plane's tolerance, in metres for each square metre of depth."""
    noise = cloud.deviation[SAMPLED] / cloud.depth[SAMPLED] ** 2
    noise = noise[np.isfinite(noise)]
    return DEVIATIONS * median(noise) if len(noise) else 0.0


def _planes_among(
    grid: Array, free: Array, growth: float, largest_object: float, up: Array | None, held: Plane | None
) -> list[Plane]:
    random = np.random.default_rng(0)
    ranked = []
    for attempt in range(ATTEMPTS):
        if free.sum() < max(MIN_SHARE * free.size, 12):
            break
        samples = _samples(grid, free, growth)
        if held is not None and attempt == 0:
            guess = held.normal / (held.center @ held.normal)
            recalled = True
        else:
            guess = _best_guess(grid, free, samples, random.random((TRIALS, 5)))
            recalled = False
        offsets = _offsets(grid, samples, guess, growth)
        on = free & (np.abs(offsets) < 1)
        # A plain table's false matches lie behind it, so one that is known need not prove again that it is solid.
        behind = np.zeros_like(on) if recalled else offsets < -2
        plane = _as_structure(grid, on, behind, largest_object, up)
        if plane is not None:
            free &= ~(np.abs(offsets) < 2)
            ranked.append((LOYALTY * plane.share if recalled else plane.share, plane))
        elif not recalled:
            if np.count_nonzero(on) < MIN_SHARE * on.size:  # and the rest are smaller still
                break
            free &= ~on
    return [plane for _, plane in sorted(ranked, key=lambda entry: -entry[0])]


def thinned(points: Array, most: int) -> Array:
    """At most so many rows, evenly spread."""
    return points[:: -(-len(points) // most)]


@kernel
def upright_axes(normal: Array) -> Array:
    """Columns x, y, z with z along the unit normal and x as near the camera's x as it can be."""
    hint = 0 if abs(normal[0]) < 0.9 else 2
    x = -normal * normal[hint]
    x[hint] += 1
    x /= np.sqrt((x * x).sum())
    return np.column_stack((x, np.cross(normal, x), normal))


# In the kernels a plane is the vector w of w.p = 1. That is linear in inverse depth, where a camera's noise is even.


@kernel
def _samples(grid: Array, free: Array, growth: float) -> Array:
    """4xN: x, y, z and the tolerance of the free samples."""
    rows, columns = np.nonzero(free)
    samples = np.empty((4, len(rows)), np.float32)
    for index in range(len(rows)):
        x, y, z = grid[rows[index], columns[index]]
        samples[:, index] = x, y, z, np.float32(TOLERANCE + growth * z * z)
    return samples


@kernel
def _best_guess(grid: Array, free: Array, samples: Array, draws: Array) -> Array:
    """RANSAC on triangles of neighbours. Each row of `draws` is five numbers from 0 to 1."""
    rows, columns = np.nonzero(free)
    few = samples[:, :: max(1, len(rows) // 250)].copy()
    best = np.zeros(3)
    best_score = 0.0
    for pick, second_row, second_column, third_row, third_column in draws:
        row = rows[int(pick * len(rows))]
        column = columns[int(pick * len(rows))]
        first = grid[row, column]
        second = grid[_near(row, second_row, free.shape[0]), _near(column, second_column, free.shape[1])]
        third = grid[_near(row, third_row, free.shape[0]), _near(column, third_column, free.shape[1])]
        normal = np.cross(second - first, third - first).astype(np.float64)
        plane = normal / (normal * first).sum()
        score = _closeness(few, plane).sum() if np.isfinite(plane.sum()) else 0.0
        if 0.7 * best_score < score < 0.8 * few.shape[1]:  # three noisy points seldom give the plane exactly
            plane = _refitted(few, _closeness(few, plane))
            score = _closeness(few, plane).sum()
        if score > best_score:
            best = plane
            best_score = score
            if score > 0.6 * few.shape[1]:
                break
    return best


@kernel
def _offsets(grid: Array, samples: Array, plane: Array, growth: float) -> Array:
    """Refine the plane, and give each sample's height over it in tolerances."""
    for _ in range(3):
        plane = _refitted(samples, _closeness(samples, plane))
    distance = 1 / np.sqrt((plane * plane).sum())
    offsets = np.empty(grid.shape[:2], np.float32)
    for row in range(grid.shape[0]):
        for column in range(grid.shape[1]):
            x, y, z = grid[row, column]
            height = (1 - plane[0] * x - plane[1] * y - plane[2] * z) * distance
            offsets[row, column] = height / (TOLERANCE + growth * z * z)
    return offsets


@kernel
def _near(at: int, draw: float, size: int) -> int:
    return min(max(at + int((draw - 0.5) * size / 3), 0), size - 1)


@kernel
def _closeness(samples: Array, plane: Array) -> Array:
    """1 on the plane, falling to 0 at a sample's tolerance."""
    distance = np.float32(1 / np.sqrt((plane * plane).sum() + 1e-12))
    a, b, c = plane.astype(np.float32) * distance
    closeness = np.empty(samples.shape[1], np.float32)
    for index in range(samples.shape[1]):
        off = (a * samples[0, index] + b * samples[1, index] + c * samples[2, index] - distance) / samples[3, index]
        closeness[index] = max(np.float32(1) - off * off, np.float32(0))
    return closeness


@kernel
def _refitted(samples: Array, weights: Array) -> Array:
    """Weighted least squares, by Cramer's rule."""
    moments = np.eye(3) * 1e-9
    sums = np.zeros(3)
    for index in np.flatnonzero(weights):
        weight = weights[index] / samples[2, index] ** 2
        for i in range(3):
            sums[i] += weight * samples[i, index]
            for j in range(3):
                moments[i, j] += weight * samples[i, index] * samples[j, index]
    a, b, c = moments
    across = np.cross(b, c)
    return (across * sums[0] + np.cross(c, a) * sums[1] + np.cross(a, b) * sums[2]) / (a * across).sum()


def _as_structure(grid: Array, on: Array, behind: Array, largest_object: float, up: Array | None) -> Plane | None:
    """The plane through the samples that are `on` it, or None if it may be the face of an object."""
    share = np.count_nonzero(on) / on.size
    if share < MIN_SHARE / 2:
        return None
    if share < FILLS_THE_VIEW and np.linalg.norm(np.ptp(grid[on], axis=0)) < largest_object:
        return None
    solid = cv2.morphologyEx(on.view(np.uint8), cv2.MORPH_OPEN, np.ones((2, 2), np.uint8), anchor=(0, 0))
    on = on & (cv2.dilate(solid, None) > 0)
    piece = _largest_piece(solid, on, behind)
    if piece is None:
        return None
    points = thinned(grid[on], 1000).astype(float)
    normal = -_refitted(np.ascontiguousarray(points.T, np.float32), np.ones(len(points), np.float32))
    normal /= np.linalg.norm(normal)
    _, _, piece_reach = _rectangle(grid[piece], normal)
    length = 2 * piece_reach.max()
    edges_met = sum(side.any() for side in (piece[:2], piece[-2:], piece[:, :2], piece[:, -2:]))
    runs_out_of_view = edges_met >= 2 and piece.mean() > FILLS_THE_VIEW
    if length < largest_object and not runs_out_of_view:
        return None
    is_flat = on & _faces(grid, normal)
    if np.count_nonzero(is_flat) > np.count_nonzero(on) / 4:
        points = thinned(grid[is_flat], 1000).astype(float)
    depth = points[:, 2]
    axes, center, reach = _rectangle(points[depth < FARTHEST_PART * np.quantile(depth, 0.85)], normal)
    return Plane(axes, center, reach, np.count_nonzero(on) / on.size, _is_level(normal, up))


@kernel
def _faces(grid: Array, normal: Array) -> Array:
    """Which samples lie on a surface with about this normal, and not where the plane cuts through a wall."""
    rows, columns, _ = grid.shape
    faces = np.zeros((rows, columns), np.bool_)
    for row in range(rows):
        for column in range(columns):
            down = grid[min(row + 1, rows - 1), column]
            up = grid[max(row - 1, 0), column]
            right = grid[row, min(column + 1, columns - 1)]
            left = grid[row, max(column - 1, 0)]
            faces[row, column] = _runs_along(down, up, normal) and _runs_along(right, left, normal)
    return faces


@inlined
def _runs_along(first: Array, second: Array, normal: Array) -> bool:
    x, y, z = first[0] - second[0], first[1] - second[1], first[2] - second[2]
    return (x * normal[0] + y * normal[1] + z * normal[2]) ** 2 < STEEPEST_BUMP**2 * (x * x + y * y + z * z)


def _largest_piece(solid: Array, on: Array, behind: Array) -> Array | None:
    """Its mask, or None if it is small or much is seen through it: the tops of several boxes may share a plane."""
    bridged = cv2.dilate(solid, np.ones((BRIDGE, BRIDGE), np.uint8)) & ~behind
    count, pieces = cv2.connectedComponents(bridged, connectivity=4)
    if count < 2:
        return None
    piece = on & (pieces == np.bincount(pieces[on], minlength=1).argmax())
    size = np.count_nonzero(piece)
    if size < max(MIN_SHARE * on.size / 2, 8):
        return None
    hull = cv2.fillConvexPoly(np.zeros_like(solid), cv2.convexHull(cv2.findNonZero(piece.view(np.uint8))), 1)
    if np.count_nonzero(hull & behind) > SEEN_THROUGH * size:
        return None
    return piece


def _is_level(normal: Array, up: Array | None) -> bool:
    if up is None:
        return bool(-normal[1] > max(LEVEL_WITH_IMAGE, abs(normal[0])))
    return bool(normal @ up > LEVEL_WITH_GRAVITY)


def _rectangle(points: Array, normal: Array) -> tuple[Array, Array, Array]:
    """The axes, centre and half sides of the least rectangle round points on a plane."""
    axes = upright_axes(normal)
    local = (thinned(points, 250) @ axes).astype(np.float32)
    middle, sides, degrees = cv2.minAreaRect(np.ascontiguousarray(local[:, :2]))
    return axes @ turn_about_z(np.radians(degrees)), axes @ [*middle, local[:, 2].mean()], np.array(sides) / 2
