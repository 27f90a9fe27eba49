"""The rules that make shapes of corner, bar and curve cells (Martins 2013, 2.3). Points are complex numbers."""

import math
from collections.abc import Iterator

import cv2
import numpy as np

from cortex_vision_ros.base.compiled import inlined, kernel
from cortex_vision_ros.base.images import Array
from cortex_vision_ros.gist.thesis.cells import REACH, Layers

MAX_CORNERS = 1500  # the sharpest are kept, since every pair is tried
MAX_LINKS = 12  # of one corner; more arise only in a grating
MIN_SIDE_PX = 10  # of a polygon
MARGIN = math.radians(50)  # on a corner's aperture, eq. 2.15a
MIN_EVIDENCE = 0.8  # the share of a side or an oval that cells confirm, eq. 2.20
PERPENDICULAR = math.radians(20)  # the most by which a bar cell's orientation is off it
MAX_OFFSET_PX = 2  # either side of a line, in which bar cells count
FOUR_SIDED_RATIO = 0.3  # of the shortest side to the longest; eq. 2.19a's 0.5 would refuse a 2:1 rectangle
THREE_SIDED_RATIO = 0.6  # eq. 2.19b
ANGLE_SUM_MARGIN = math.radians(5)  # on the sum of a polygon's angles, eq. 2.21
MAX_CORNER_ANGLE = math.radians(140)  # a blunter corner is a point on a side
OVAL_SAMPLES = 64  # points at which its outline is tested
MIN_OVAL_AREA = 100  # square pixels


def polygons(layers: Layers) -> Iterator[tuple[float, list[complex]]]:
    """Rules 1 to 4: each triangle's and quadrilateral's least confirmed side, and its corners in order."""
    corners = layers.corners[:MAX_CORNERS]
    points = (corners[:, 0] + 1j * corners[:, 1]).tolist()
    evidence = _links(corners, layers.bars, layers.orientation)
    linked = [set(np.flatnonzero(row)[:MAX_LINKS].tolist()) for row in evidence]
    for cycle in _cycles(linked):
        outline = [points[index] for index in cycle]
        if _has_valid_proportions(outline):
            yield min(float(evidence[cycle[side - 1], cycle[side]]) for side in range(len(cycle))), outline


def _cycles(linked: list[set[int]]) -> Iterator[tuple[int, ...]]:
    """Each ring of three or four linked corners, once."""
    for first, neighbours in enumerate(linked):
        later = sorted(index for index in neighbours if index > first)
        for place, second in enumerate(later):
            for last in later[place + 1 :]:
                if last in linked[second]:
                    yield first, second, last
                for third in sorted(linked[second] & linked[last]):
                    if third > first:
                        yield first, second, third, last


def _has_valid_proportions(corners: list[complex]) -> bool:
    """Eq. 2.19 and 2.21."""
    sides = [corner - corners[index - 1] for index, corner in enumerate(corners)]
    lengths = [abs(side) for side in sides]
    ratio = THREE_SIDED_RATIO if len(corners) == 3 else FOUR_SIDED_RATIO
    if min(lengths) <= ratio * max(lengths):
        return False
    angles = [abs(np.angle(-side / sides[index - 1])) for index, side in enumerate(sides)]
    return bool(abs(sum(angles) - math.pi * (len(corners) - 2)) < ANGLE_SUM_MARGIN and max(angles) < MAX_CORNER_ANGLE)


@inlined
def _confirms(bars: Array, orientation: Array, place: complex, across: complex) -> bool:
    """Whether a bar cell near here is oriented along the unit vector `across`."""
    for offset in range(-MAX_OFFSET_PX, MAX_OFFSET_PX + 1):
        x = round((place + offset * across).real)
        y = round((place + offset * across).imag)
        if 0 <= y < bars.shape[0] and 0 <= x < bars.shape[1] and bars[y, x]:
            off = math.sin(orientation[y, x]) * across.real - math.cos(orientation[y, x]) * across.imag
            if abs(off) < math.sin(PERPENDICULAR):
                return True
    return False


@kernel
def _links(corners: Array, bars: Array, orientation: Array) -> Array:
    """NxN: for corners that face each other (eq. 2.15a, 2.16) and are joined by bars (eq. 2.20), the share joined."""
    points = corners[:, 0] + 1j * corners[:, 1]
    facing = np.exp(-1j * corners[:, 2])
    least_cosine = np.cos(corners[:, 3] / 2 + MARGIN)
    evidence = np.zeros((len(corners), len(corners)), np.float32)
    for first in range(len(corners)):
        for second in range(first):
            length = abs(points[second] - points[first])
            if length < MIN_SIDE_PX:
                continue
            along = (points[second] - points[first]) / length
            if (along * facing[first]).real < least_cosine[first]:
                continue
            if (-along * facing[second]).real < least_cosine[second]:
                continue
            steps = int(length) - 2 * REACH + 1  # nearer the ends, the cells are the corners' own
            missing = 0
            for step in range(steps):
                missing += not _confirms(bars, orientation, points[first] + (REACH + step) * along, 1j * along)
                if missing > (1 - MIN_EVIDENCE) * steps:
                    break
            else:
                evidence[first, second] = 1 - missing / steps
                evidence[second, first] = 1 - missing / steps
    return evidence


def ovals(layers: Layers) -> Iterator[tuple[float, complex, float, float, float]]:
    """Rules 1, 3 and 5: each oval's confirmed share, centre, long and short half axes, and the long one's angle."""
    for loop in _loops(layers.borders):
        centre = centre_of(loop)
        if centre is None:
            continue
        long, short, angle = _extent(loop, centre)
        evidence = _oval_evidence(layers.curves, layers.orientation, centre, long, short, angle)
        if evidence >= MIN_EVIDENCE:
            yield evidence, centre, long, short, angle


def _loops(borders: Array) -> Iterator[Array]:
    """Eq. 2.15b: the closed paths of active cells, over gaps of a pixel or two, each as its points in order."""
    joined = cv2.dilate(borders.view(np.uint8), np.ones((3, 3), np.uint8))
    _, enclosures, stats, _ = cv2.connectedComponentsWithStats(1 - joined, connectivity=4)
    for label, (left, top, width, height, area) in enumerate(stats.tolist()):
        if label and area >= MIN_OVAL_AREA and left and top:
            inside = np.pad(enclosures[top : top + height, left : left + width] == label, 3).view(np.uint8)
            up_to_the_cells = cv2.dilate(inside, cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (5, 5)))
            paths, _ = cv2.findContours(up_to_the_cells, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
            x, y = paths[0].reshape(-1, 2).T
            yield (x + left - 3) + 1j * (y + top - 3)


def centre_of(loop: Array) -> complex | None:
    """Eq. 2.22, averaged over the triplets that divide a closed path into thirds. None if any lies in a line."""
    one = np.roll(loop, len(loop) // 3) - loop
    other = np.roll(loop, -(len(loop) // 3)) - loop
    areas = 2j * (one.conj() * other).imag
    if not areas.all():
        return None
    return complex(np.mean(loop + (other * np.abs(one) ** 2 - one * np.abs(other) ** 2) / areas))


def _extent(loop: Array, centre: complex) -> tuple[float, float, float]:
    """The half axes and angle of the oval with the spread that the loop encloses about this centre."""
    offsets = loop - centre
    moments = cv2.moments(np.c_[offsets.real, offsets.imag].astype(np.float32))
    spread = (moments["m20"] + moments["m02"]) / moments["m00"]
    stretch = complex(moments["m20"] - moments["m02"], 2 * moments["m11"]) / moments["m00"]
    long = math.sqrt(2 * (spread + abs(stretch)))
    short = math.sqrt(max(2 * (spread - abs(stretch)), 1))
    return long, short, float(np.angle(stretch)) / 2


@kernel
def _oval_evidence(
    curves: Array, orientation: Array, centre: complex, long: float, short: float, angle: float
) -> float:
    """Eq. 2.20 round an oval."""
    confirmed = 0
    turn = np.exp(1j * angle)
    for sample in range(OVAL_SAMPLES):
        phase = math.tau * sample / OVAL_SAMPLES
        place = centre + turn * complex(long * math.cos(phase), short * math.sin(phase))
        across = turn * complex(short * math.cos(phase), long * math.sin(phase))
        confirmed += _confirms(curves, orientation, place, across / abs(across))
    return confirmed / OVAL_SAMPLES
