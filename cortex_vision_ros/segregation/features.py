"""What the network is shown: colour and surface shape on a grid of sites, each of 2x2 cells."""

import cv2
import numpy as np

from cortex_vision_ros.base.compiled import kernel
from cortex_vision_ros.base.images import Array
from cortex_vision_ros.segregation.cloud import OrganisedCloud
from cortex_vision_ros.segregation.planes import Plane

FEATURES = (
    "luma",  # logarithmic, against the image's mean
    "red_green",
    "yellow_blue",
    "texture",  # the contrast within a site
    "has_depth",
    "slope_x",
    "slope_y",
    "bend",  # how far a site stands out from its four neighbours
    "relief",  # and from its wider surroundings
    "height",  # over the largest plane
    "level",  # the cosine between the surface's normal and that plane's
    "scale",  # the logarithm of a site's width in metres
    "detail_x",  # with the next two and luma, the brightness of each of a site's four cells
    "detail_y",
    "detail_diagonal",
    "bump",  # how far a site stands out from those a pen's width away
)
LUMA, RED_GREEN, YELLOW_BLUE, TEXTURE, HAS_DEPTH, SLOPE_X, SLOPE_Y, BEND, RELIEF, HEIGHT, LEVEL, SCALE = range(12)
DETAIL_X, DETAIL_Y, DETAIL_DIAGONAL, BUMP = range(12, 16)
REVERSED_IN_MIRROR = [SLOPE_X, DETAIL_X, DETAIL_DIAGONAL]
CELLS_PER_SITE = 2  # along a side; the model's input has one value a site
SAME_SURFACE = 0.03  # the share by which the depths of one site's cells may differ
SURROUNDINGS = (13, 13)  # sites
NEAR_SURROUNDINGS = (5, 5)
TYPICAL_SITE_WIDTH = 0.005  # metres
LOGARITHM = np.log(np.arange(3 * 255 + 1) + 40).astype(np.float32)  # of blue + green + red

Area = tuple[slice, slice]  # rows and columns of sites
EVERYWHERE = np.s_[:, :]


def features_of(cloud: OrganisedCloud, plane: Plane | None, shrink: float = 1.0, area: Area = EVERYWHERE) -> Array:
    """Rows x columns x FEATURES, float32 within about -4 to 4. The features of shape are 0 where there is no depth.

    `shrink` multiplies every length in the world.
    """
    rows, columns = (
        slice(span.start and span.start * CELLS_PER_SITE, span.stop and span.stop * CELLS_PER_SITE) for span in area
    )
    points = _site_points(np.ascontiguousarray(cloud.points[rows, columns])) * np.float32(shrink)
    features = np.zeros((*points.shape[:2], len(FEATURES)), np.float32)
    _add_colour(np.ascontiguousarray(cloud.bgr[rows, columns]), LOGARITHM, _mean_luma(cloud.bgr, LOGARITHM), features)
    # Inverse depth is linear across any plane, so a plane has no relief however it slants.
    nearness = np.nan_to_num(1 / points[..., 2])
    known = (nearness > 0).astype(np.float32)
    wide, near = (
        cv2.blur(nearness, size) / np.maximum(cv2.blur(known, size), np.float32(1e-6))
        for size in (SURROUNDINGS, NEAR_SURROUNDINGS)
    )
    normal = np.zeros(3) if plane is None else plane.normal.copy()
    offset = 0.0 if plane is None else float(plane.center @ plane.normal) * shrink
    _add_shape(points, nearness, wide, near, normal, offset, cloud.focal / CELLS_PER_SITE, features)
    return features


@kernel
def _site_points(cells: Array) -> Array:
    """The mean of each site's cells, without those that lie on another surface than its first."""
    rows = (cells.shape[0] + 1) // 2
    columns = (cells.shape[1] + 1) // 2
    points = np.empty((rows, columns, 3), np.float32)
    for row in range(rows):
        for column in range(columns):
            first = sum_x = sum_y = sum_z = count = np.float32(0)
            for corner in range(4):
                v = min(2 * row + corner // 2, cells.shape[0] - 1)
                u = min(2 * column + corner % 2, cells.shape[1] - 1)
                z = cells[v, u, 2]
                if count == 0:
                    first = z
                if abs(z - first) < SAME_SURFACE * first:
                    sum_x += cells[v, u, 0]
                    sum_y += cells[v, u, 1]
                    sum_z += z
                    count += np.float32(1)
            points[row, column, 0] = sum_x / count
            points[row, column, 1] = sum_y / count
            points[row, column, 2] = sum_z / count
    return points


@kernel
def _squashed(value: float) -> float:
    """Linear near 0 and a square root far from it, so that a step in depth does not drown a slope."""
    magnitude = np.sqrt(np.float32(4) * np.float32(abs(value)) + np.float32(1)) - np.float32(1)
    return np.copysign(min(np.float32(0.5) * magnitude, np.float32(3.9)), np.float32(value))


@kernel
def _mean_luma(bgr: Array, logarithm: Array) -> float:
    """Over all the sites."""
    rows, columns, _ = bgr.shape
    total = 0.0
    for top in range(0, rows, 2):
        upper, lower = bgr[top], bgr[min(top + 1, rows - 1)]
        for left in range(0, columns, 2):
            right = min(left + 1, columns - 1)
            light = 0
            for channel in range(3):
                light += int(np.int64(upper[left, channel]) + np.int64(upper[right, channel]))
                light += int(np.int64(lower[left, channel]) + np.int64(lower[right, channel]))
            total += 2 * logarithm[light // 4]
    return total / (((rows + 1) // 2) * ((columns + 1) // 2))


@kernel
def _add_colour(bgr: Array, logarithm: Array, mean_luma: float, features: Array) -> None:
    rows, columns, _ = features.shape
    for row in range(rows):
        for column in range(columns):
            blue = green = red = brightest = 0
            darkest = len(logarithm) - 1
            across = down = diagonal = 0.0
            for corner in range(4):
                v = min(2 * row + corner // 2, bgr.shape[0] - 1)
                u = min(2 * column + corner % 2, bgr.shape[1] - 1)
                blue += bgr[v, u, 0]
                green += bgr[v, u, 1]
                red += bgr[v, u, 2]
                brightness = int(np.int64(bgr[v, u, 0]) + np.int64(bgr[v, u, 1]) + np.int64(bgr[v, u, 2]))
                brightest = max(brightest, brightness)
                darkest = min(darkest, brightness)
                level = logarithm[brightness]
                across += level if corner % 2 else -level
                down += level if corner // 2 else -level
                diagonal += level if corner % 3 else -level
            share = 6 / (blue + green + red + 240)  # a shadow leaves chromaticity alone
            features[row, column, LUMA] = 2 * logarithm[(blue + green + red) // 4] - np.float32(mean_luma)
            features[row, column, RED_GREEN] = (red - green) * share
            features[row, column, YELLOW_BLUE] = (red + green - 2 * blue) * share * 0.58
            features[row, column, TEXTURE] = _squashed(8 * (logarithm[brightest] - logarithm[darkest]))
            features[row, column, DETAIL_X] = _squashed(4 * across)
            features[row, column, DETAIL_Y] = _squashed(4 * down)
            features[row, column, DETAIL_DIAGONAL] = _squashed(4 * diagonal)


@kernel
def _difference(before: float, here: float, after: float) -> tuple[float, float]:
    """The first and second difference of inverse depth, in which 0 is unknown."""
    if before > 0 and after > 0:
        return (after - before) / 2, 2 * here - before - after
    if before > 0:
        return here - before, 0.0
    if after > 0:
        return after - here, 0.0
    return 0.0, 0.0


@kernel
def _add_shape(
    points: Array,
    nearness: Array,
    wide: Array,
    near: Array,
    normal: Array,
    offset: float,
    focal: float,
    features: Array,
) -> None:
    rows, columns = nearness.shape
    for row in range(rows):
        for column in range(columns):
            here = nearness[row, column]
            if here <= 0:
                continue
            x = points[row, column, 0]
            y = points[row, column, 1]
            z = points[row, column, 2]
            left = nearness[row, column - 1] if column > 0 else 0.0
            right = nearness[row, column + 1] if column < columns - 1 else 0.0
            above = nearness[row - 1, column] if row > 0 else 0.0
            below = nearness[row + 1, column] if row < rows - 1 else 0.0
            change_x, bend_x = _difference(left, here, right)
            change_y, bend_y = _difference(above, here, below)
            slope_x = change_x * z * focal
            slope_y = change_y * z * focal
            slope_z = 1 - (slope_x * x + slope_y * y) * here  # with the other two, the normal that points away
            length = np.sqrt(slope_x**2 + slope_y**2 + slope_z**2)
            height = x * normal[0] + y * normal[1] + z * normal[2] - offset
            features[row, column, HAS_DEPTH] = 1
            features[row, column, SLOPE_X] = _squashed(slope_x)
            features[row, column, SLOPE_Y] = _squashed(slope_y)
            features[row, column, BEND] = _squashed((bend_x + bend_y) * z * focal / 2)
            features[row, column, RELIEF] = _squashed((here - wide[row, column]) * z * z / 0.008)
            features[row, column, BUMP] = _squashed((here - near[row, column]) * z * z / 0.003)
            features[row, column, HEIGHT] = _squashed(height / 0.015)
            features[row, column, LEVEL] = -(slope_x * normal[0] + slope_y * normal[1] + slope_z * normal[2]) / length
            features[row, column, SCALE] = min(np.log(np.float32(z / focal / TYPICAL_SITE_WIDTH)), 3.9)
