"""A small ray-cast world of known geometry, for tests, examples and fitting. World z is up; the table is z = 0."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy import ndimage
from scipy.spatial.transform import Rotation

from cortex_vision_ros.base.images import Array
from cortex_vision_ros.camera.rig import StereoRig

LIGHT = np.array([-0.45, 0.3, 0.84])
Triple = tuple[float, float, float]


@dataclass(frozen=True)
class Solid:
    kind: str  # box, cylinder or ball
    center: Triple
    size: Triple
    colour: Triple  # BGR
    turn: Triple = (0, 0, 0)  # a rotation vector
    grain: float = 0.25  # contrast of the fine texture
    print_colour: Triple | None = None  # of large blotches


TABLE = Solid("box", (0.8, 0, -0.02), (2.0, 3.0, 0.04), (120, 150, 170))
WALL = Solid("box", (1.85, 0, 0), (0.1, 8.0, 4.0), (170, 170, 160))


def head_pose(height: float = 0.45, tilt: float = 0.6, pan: float = 0.0) -> Array:
    """The optical frame in the world, looking along x, then turned left by `pan` and down by `tilt` radians."""
    pose = np.eye(4)
    pose[:3, :3] = Rotation.from_euler("ZY", [pan, tilt]).as_matrix() @ [[0, 0, 1], [-1, 0, 0], [0, -1, 0]]
    pose[2, 3] = height
    return pose


def photograph(solids: list[Solid], rig: StereoRig, pose: Array) -> tuple[Array, Array, Array, Array]:
    """Left and right images, and the left eye's true depth and labels: each solid's index + 1, or 0."""
    left, depth, labels = _render(solids, rig, pose[:3, :3], pose[:3, 3])
    return left, _render(solids, rig, pose[:3, :3], pose[:3, 3] + rig.baseline * pose[:3, 0])[0], depth, labels


def _render(solids: list[Solid], rig: StereoRig, turn: Array, eye: Array) -> tuple[Array, Array, Array]:
    rays = rig.rays.reshape(-1, 3) @ turn.T
    unit = rays / np.linalg.norm(rays, axis=1, keepdims=True)
    depth, labels, image = np.full(len(rays), np.inf), np.zeros(len(rays), np.uint16), np.zeros_like(rays)
    for label, solid in reversed(list(enumerate(solids, 1))):
        axes, half, offset = Rotation.from_rotvec(solid.turn).as_matrix(), np.array(solid.size) / 2, eye - solid.center
        near = np.flatnonzero(offset @ offset - (unit @ offset) ** 2 <= half @ half)
        origin, local = offset @ axes / half, rays[near] @ axes / half
        distance = _hit(solid.kind, origin, local)
        seen = distance < depth[near]
        where, points = near[seen], origin + distance[seen, None] * local[seen]
        depth[where], labels[where] = distance[seen], label
        image[where] = _shade(solid, points, half, axes)
    shape = rig.rays.shape
    known = np.where(labels > 0, depth, np.nan).astype(np.float32).reshape(shape[:2])
    return np.clip(image, 0, 255).astype(np.uint8).reshape(shape), known, labels.reshape(shape[:2])


def _round_axes(kind: str) -> int:
    return {"box": 0, "cylinder": 2, "ball": 3}[kind]


def _hit(kind: str, origin: Array, rays: Array) -> Array:
    """How far along each ray the unit solid begins: it is slabs on its flat axes and a quadric on its round ones."""
    n = _round_axes(kind)
    with np.errstate(divide="ignore", invalid="ignore"):
        middles, reaches = -origin[n:] / rays[:, n:], 1 / np.abs(rays[:, n:])
        if n:
            a, b = (rays[:, :n] ** 2).sum(axis=1), rays[:, :n] @ origin[:n]
            middles = np.c_[middles, -b / a]
            reaches = np.c_[reaches, np.sqrt(b * b - a * (origin[:n] @ origin[:n] - 1)) / a]
        enter, leave = (middles - reaches).max(axis=1), (middles + reaches).min(axis=1)
        return np.where((enter <= leave) & (enter > 0), enter, np.inf)


@cache
def _noise() -> Array:
    return np.random.default_rng(0).uniform(-1, 1, (61, 67, 71))


def _shade(solid: Solid, points: Array, half: Array, axes: Array) -> Array:
    def noise(wavelength: float) -> Array:
        places = points * half / wavelength + solid.colour
        return ndimage.map_coordinates(_noise(), places.T, order=1, mode="grid-wrap")[:, None]

    on_flat = (np.abs(points) > 1 - 1e-6) & (np.arange(3) >= _round_axes(solid.kind))
    normals = (
        np.where(
            on_flat.any(axis=1, keepdims=True), points * on_flat, points * (np.arange(3) < _round_axes(solid.kind))
        )
        / half
    )
    light = 0.7 + 0.35 * (normals @ axes.T @ LIGHT) / np.linalg.norm(normals, axis=1)
    paint = (
        np.where(noise(0.03) > 0.1, solid.print_colour, solid.colour) if solid.print_colour else np.array(solid.colour)
    )
    return paint * light[:, None] * (1 + solid.grain * (noise(0.005) + 0.6 * noise(0.017)))
