"""A small ray-cast world of known geometry, for tests, examples and fitting. World z is up; the table is z = 0."""

from dataclasses import dataclass, replace
from functools import cache

import numpy as np
from scipy import ndimage
from scipy.spatial.transform import Rotation

from cortex_vision_ros.base.geometry import Box, moved
from cortex_vision_ros.base.images import Array
from cortex_vision_ros.camera.rig import StereoRig

LIGHT = np.array([-0.45, 0.3, 0.84])  # the direction towards it
SHADOW = 0.72  # of the light, where a solid stands in its way
STEEL = (150, 150, 150)
ROUND_AXES = {"box": 0, "cylinder": 2, "ball": 3}  # how many of a solid's axes, from x on, are curved

Triple = tuple[float, float, float]


@dataclass(frozen=True)
class Solid:
    kind: str  # box, cylinder or ball
    center: Triple  # metres
    size: Triple  # metres, along its own axes
    colour: Triple  # BGR
    turn: Triple = (0, 0, 0)  # a rotation vector, in radians
    grain: float = 0.25  # contrast of the fine texture
    print_colour: Triple | None = None  # of large blotches

    @property
    def box(self) -> Box:
        return Box(np.array(self.center), np.array(self.size), Rotation.from_rotvec(self.turn).as_matrix())

    def moved(self, motion: Array) -> "Solid":
        """By a rigid 4x4."""
        box = self.box.moved(motion)
        return replace(self, center=tuple(box.center), turn=tuple(Rotation.from_matrix(box.axes).as_rotvec()))


TABLE = Solid("box", (0.8, 0, -0.02), (2.0, 3.0, 0.04), (120, 150, 170))
WALL = Solid("box", (1.85, 0, 0), (0.1, 8.0, 4.0), (170, 170, 160))


def head_pose(height: float = 0.45, tilt: float = 0.6, pan: float = 0.0) -> Array:
    """The 4x4 of the optical frame in the world, `height` metres up.

    It looks along x, and is then turned left by `pan` and down by `tilt` radians.
    """
    optical_to_body = [[0, 0, 1], [-1, 0, 0], [0, -1, 0]]
    pose = np.eye(4)
    pose[:3, :3] = Rotation.from_euler("ZY", [pan, tilt]).as_matrix() @ optical_to_body
    pose[:3, 3] = (0, 0, height)
    return pose


def parallel_hand(pose: Array, opening: float, grain: float = 0.25) -> list[Solid]:
    """Two fingers, `opening` metres apart, and a palm. The 4x4 is as a grasp's."""
    aside = opening / 2 + 0.005
    fingers = [Solid("box", (x, 0, -0.03), (0.01, 0.02, 0.06), STEEL, grain=grain) for x in (-aside, aside)]
    palm = Solid("box", (0, 0, -0.08), (0.11, 0.06, 0.04), STEEL, grain=grain)
    return [part.moved(pose) for part in (*fingers, palm)]


def grip(solid: Solid, hand_pose: Array) -> float | None:
    """The opening in metres at which the fingers close on it, or None if it is not between them."""
    if not solid.box.holds(moved(hand_pose, np.array([0, 0, -0.01]))):
        return None
    sides = np.abs(hand_pose[:3, 0] @ solid.box.axes) * solid.size
    return float(sides.sum() if solid.kind == "box" else np.linalg.norm(sides))


def photograph(
    solids: list[Solid], rig: StereoRig, pose: Array, shadows: bool = False
) -> tuple[Array, Array, Array, Array]:
    """What a rig sees whose left optical frame has this 4x4 pose.

    Gives the left and right images as uint8 BGR; the left eye's true depth as float32 metres, NaN where there is
    nothing; and its labels as uint16, each solid's index + 1, or 0.
    """
    rotation = pose[:3, :3]
    left_eye = pose[:3, 3]
    rightwards = pose[:3, 0]
    left, depth, labels = _render(solids, rig, rotation, left_eye, shadows)
    right, _, _ = _render(solids, rig, rotation, left_eye + rig.baseline * rightwards, shadows)
    return left, right, depth, labels


def _render(
    solids: list[Solid], rig: StereoRig, rotation: Array, eye: Array, shadows: bool
) -> tuple[Array, Array, Array]:
    rays = rig.rays.reshape(-1, 3) @ rotation.T  # of unit depth, so distance along them is depth
    directions = rays / np.linalg.norm(rays, axis=1, keepdims=True)
    image = np.zeros_like(rays)
    depth = np.full(len(rays), np.inf)
    labels = np.zeros(len(rays), np.uint16)
    for label, solid in reversed(list(enumerate(solids, 1))):
        axes = Rotation.from_rotvec(solid.turn).as_matrix()
        half_size = np.array(solid.size) / 2
        offset = eye - solid.center
        squared_miss = offset @ offset - (directions @ offset) ** 2
        nearby = np.flatnonzero(squared_miss <= half_size @ half_size)  # the rays through its bounding sphere

        # In the solid's own frame, scaled so that it spans -1 to 1.
        own_eye = offset @ axes / half_size
        own_rays = rays[nearby] @ axes / half_size
        distance = _distance_to(solid.kind, own_eye, own_rays)
        in_front = distance < depth[nearby]
        points = own_eye + distance[in_front, None] * own_rays[in_front]

        pixels = nearby[in_front]
        depth[pixels] = distance[in_front]
        labels[pixels] = label
        image[pixels] = _shade(solid, points, half_size, axes)

    if shadows:
        pixels = np.flatnonzero(labels)
        image[pixels[_in_shadow(eye + depth[pixels, None] * rays[pixels], solids)]] *= SHADOW
    height, width, _ = rig.rays.shape
    depth[labels == 0] = np.nan
    return (
        np.clip(image, 0, 255).astype(np.uint8).reshape(height, width, 3),
        depth.astype(np.float32).reshape(height, width),
        labels.reshape(height, width),
    )


def _in_shadow(points: Array, solids: list[Solid]) -> Array:
    """N bools, for Nx3 points. A solid casts none on itself, since its shading does that."""
    is_dark = np.zeros(len(points), bool)
    for solid in solids:
        box = solid.box
        offsets = points + 1e-4 * LIGHT - box.center
        nearby = np.flatnonzero((offsets**2).sum(axis=1) - (offsets @ LIGHT) ** 2 <= box.size @ box.size / 4)
        scale = box.axes * 2 / box.size
        is_dark[nearby] |= np.isfinite(_distance_to(solid.kind, offsets[nearby] @ scale, LIGHT[None] @ scale))
    return is_dark


def _distance_to(kind: str, eye: Array, rays: Array) -> Array:
    """How far along each ray the unit solid begins: it is slabs on its flat axes and a quadric on its round ones.

    The eye or the rays may be Nx3, and the other one for all.
    """
    eye, rays = np.broadcast_arrays(eye, rays)
    round_eye, flat_eye = np.split(eye, [ROUND_AXES[kind]], axis=1)
    round_rays, flat_rays = np.split(rays, [ROUND_AXES[kind]], axis=1)
    with np.errstate(divide="ignore", invalid="ignore"):
        # A ray is inside each slab or quadric for a stretch, given by its middle and half its length.
        middles = -flat_eye / flat_rays
        reaches = 1 / np.abs(flat_rays)
        if ROUND_AXES[kind]:
            square = (round_rays**2).sum(axis=1)
            linear = (round_rays * round_eye).sum(axis=1)
            constant = (round_eye**2).sum(axis=1) - 1
            middles = np.c_[middles, -linear / square]
            reaches = np.c_[reaches, np.sqrt(linear * linear - square * constant) / square]
        enter = (middles - reaches).max(axis=1)
        leave = (middles + reaches).min(axis=1)
        return np.where((enter <= leave) & (enter > 0), enter, np.inf)


@cache
def _noise() -> Array:
    return np.random.default_rng(0).uniform(-1, 1, (61, 67, 71))


def _shade(solid: Solid, points: Array, half_size: Array, axes: Array) -> Array:
    """The BGR of Nx3 points on the unit solid."""

    def noise(wavelength: float) -> Array:
        places = points * half_size / wavelength + solid.colour  # so that each colour has its own pattern
        return ndimage.map_coordinates(_noise(), places.T, order=1, mode="grid-wrap")[:, None]

    is_round = np.arange(3) < ROUND_AXES[solid.kind]
    on_flat_face = (np.abs(points) > 1 - 1e-6) & ~is_round
    facing_axes = np.where(on_flat_face.any(axis=1, keepdims=True), on_flat_face, is_round)
    normals = np.where(facing_axes, points, 0) / half_size
    light = 0.7 + 0.35 * (normals @ axes.T @ LIGHT) / np.linalg.norm(normals, axis=1)

    paint = np.array(solid.colour)
    if solid.print_colour:
        paint = np.where(noise(0.03) > 0.1, solid.print_colour, paint)
    grain = 1 + solid.grain * (noise(0.005) + 0.6 * noise(0.017))
    return paint * light[:, None] * grain
