"""The solids that things and rooms are made of."""

from dataclasses import dataclass, replace
from itertools import pairwise

import cv2
import numpy as np
from numpy.typing import ArrayLike

from cortex_vision_ros.base.images import Array
from rendering.paints import Paint
from rendering.raycast import BALL, BOX, CONE, PART, SCAN

UPRIGHT = np.eye(3)


@dataclass(frozen=True)
class Part:
    kind: int
    center: Array
    half: Array
    paint: Paint
    axes: Array
    taper: float = 0.0
    label: int = 0
    scan: int = 0


def turn(x: float = 0.0, y: float = 0.0, z: float = 0.0) -> Array:
    """The matrix of a rotation vector."""
    return cv2.Rodrigues(np.array([x, y, z], float))[0]


def solid(kind: int, center: ArrayLike, size: ArrayLike, paint: Paint, axes: Array = UPRIGHT) -> Part:
    return Part(kind, np.array(center, float), np.array(size, float) / 2, paint, axes)


def rod(start: ArrayLike, end: ArrayLike, width: float, paint: Paint, kind: int = CONE) -> Part:
    along = np.subtract(end, start)
    length = np.linalg.norm(along)
    axes = turn(z=np.arctan2(along[1], along[0])) @ turn(y=np.arccos(along[2] / length))
    return solid(kind, np.add(start, end) / 2, (width, width, length + width / 3), paint, axes)


def chain(points: Array, width: float, paint: Paint) -> list[Part]:
    return [rod(start, end, width, paint) for start, end in pairwise(points)]


def arc(center: ArrayLike, radius: float, start: float, end: float, pieces: int) -> Array:
    """Points on a circle in the x-z plane."""
    angles = np.linspace(start, end, pieces + 1)
    return center + radius * np.c_[np.cos(angles), 0 * angles, np.sin(angles)]


def cone(kind: int, heights: tuple[float, float], radii: tuple[float, float], paint: Paint, flat: float = 1) -> Part:
    width = sum(radii)
    part = solid(kind, (0, 0, sum(heights) / 2), (width, width * flat, heights[1] - heights[0]), paint)
    return replace(part, taper=(radii[1] - radii[0]) / width)


def moved(parts: list[Part], axes: Array = UPRIGHT, shift: ArrayLike = (0, 0, 0), scale: float = 1) -> list[Part]:
    return [
        Part(p.kind, axes @ p.center * scale + shift, p.half * scale, p.paint, axes @ p.axes, p.taper, p.label, p.scan)
        for p in parts
    ]


def bounds(parts: list[Part]) -> tuple[Array, Array]:
    """The lowest and highest x, y and z."""
    lows = []
    highs = []
    for part in parts:
        edges = np.abs(part.axes * part.half)
        if part.kind in (BOX, SCAN):
            reach = edges.sum(axis=1)
        elif part.kind >= BALL:
            reach = np.linalg.norm(edges, axis=1)
        else:
            reach = np.hypot(edges[:, 0], edges[:, 1]) * (1 + abs(part.taper) * (edges[:, 2] < 1e-4)) + edges[:, 2]
        lows.append(part.center - reach)
        highs.append(part.center + reach)
    return np.min(lows, axis=0), np.max(highs, axis=0)


def labelled(parts: list[Part], label: int) -> list[Part]:
    return [replace(part, label=label) for part in parts]


def as_table(parts: list[Part]) -> Array:
    """Of dtype PART, with the clear ones last."""
    ordered = sorted(parts, key=lambda part: part.paint.clear > 0)
    return np.array([(p.kind, p.center, p.half, p.axes, p.taper, p.label, p.scan, p.paint) for p in ordered], PART)
