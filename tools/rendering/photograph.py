"""A picture of a scene, with its shadows, the reflections in a polished support, and what shows through glass."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator

from cortex_vision_ros.base.images import Array
from rendering.paints import log_uniform
from rendering.raycast import Lens, Materials, cast, looking_at, shade

LAMP_SIDE = 192  # pixels of the map of what the lamp reaches
LAMP_FOCAL = 300.0
CONTACT_DEPTH = 0.002  # metres behind its near neighbours at which a place is in their full shade
UPSIDE_DOWN = np.diag([1.0, 1.0, -1.0, 1.0])


@dataclass(frozen=True)
class Light:
    pose: Array
    strength: float  # 0 is wholly ambient
    softness: float  # of shadows, in pixels
    contact: float  # the share of light that is lost right beside a thing
    polish: float  # how much of the things shows in the surface at z = 0
    gloom: float = 8.0  # the share of light that a place loses for each metre that it lies behind its neighbours


@dataclass(frozen=True)
class Picture:
    bgr: Array  # float32, 0 to 255
    depth: Array  # metres to what is opaque, infinite where nothing is hit
    part: Array  # the index of the part that each pixel sees, or -1
    facing: Array  # the cosine between each ray and its surface's normal
    is_clear: Array


def any_light(random: Generator) -> Light:
    lamp = random.normal((-0.4, 0, 1), (0.6, 0.6, 0.15))
    pose = looking_at(2 * lamp / np.linalg.norm(lamp), np.zeros(3))
    polish = random.uniform(0.08, 0.45) if random.random() < 0.15 else 0
    return Light(pose, random.uniform(0.15, 0.65), log_uniform(random, 0.8, 5), random.uniform(0, 0.5), polish)


def photograph(parts: Array, lenses: list[Lens], light: Light, materials: Materials) -> list[Picture]:
    """The parts that are clear must come last."""
    is_clear = parts["paint"]["clear"] > 0
    lamp_depth = cast(parts[~is_clear], Lens(light.pose, LAMP_SIDE, LAMP_SIDE, LAMP_FOCAL), materials).depth
    pictures = []
    for lens in lenses:
        picture = _lit(parts[~is_clear], lens, light, lamp_depth, materials)
        if light.polish:
            below = Lens(UPSIDE_DOWN @ lens.pose, lens.width, lens.height, lens.focal)
            reflection = _lit(parts[~is_clear & (parts["label"] > 0)], below, light, lamp_depth, materials)
            _add_reflection(picture, reflection, lens, light)
        if is_clear.any():
            _add_glass(picture, _lit(parts[is_clear], lens, light, lamp_depth, materials), parts)
        pictures.append(picture)
    return pictures


def _lit(parts: Array, lens: Lens, light: Light, lamp_depth: Array, materials: Materials) -> Picture:
    hits = cast(parts, lens, materials)
    albedo, direct, shine, facing, lit = shade(
        parts, hits, lens.pose, lens.focal, light.pose, lamp_depth, LAMP_FOCAL, materials
    )
    lit = cv2.GaussianBlur(lit, (0, 0), light.softness * lens.width / 320)
    near = np.minimum(hits.depth, 3)
    behind_neighbours = np.clip(near - cv2.blur(near, (lens.width // 25 | 1,) * 2), 0, 0.03)
    in_contact = np.clip((near - cv2.blur(near, (lens.width // 64 | 1,) * 2)) / CONTACT_DEPTH, 0, 1)
    ambient = (1 - light.strength) * (0.75 + 0.25 * facing) * (1 - light.gloom * behind_neighbours)
    ambient *= 1 - light.contact * in_contact * (behind_neighbours < 0.015)
    brightness = cv2.cvtColor(ambient + 1.3 * light.strength * direct * lit, cv2.COLOR_GRAY2BGR)
    bgr = albedo * brightness + cv2.cvtColor(shine * lit, cv2.COLOR_GRAY2BGR)
    return Picture(bgr, hits.depth, hits.part, facing, np.zeros(near.shape, bool))


def _add_reflection(picture: Picture, reflection: Picture, lens: Lens, light: Light) -> None:
    rows, columns = np.nonzero((reflection.part >= 0) & (reflection.depth > picture.depth))
    rays = np.c_[columns - (lens.width - 1) / 2, rows - (lens.height - 1) / 2, np.full(len(rows), lens.focal)]
    heights = rays @ lens.pose[2, :3] / lens.focal * picture.depth[rows, columns] + lens.pose[2, 3]
    at = rows[np.abs(heights) < 0.001], columns[np.abs(heights) < 0.001]
    change = np.zeros_like(picture.bgr)
    change[at] = light.polish * (reflection.bgr[at] - picture.bgr[at])
    picture.bgr[at] += cv2.GaussianBlur(change, (0, 0), light.softness * lens.width / 640)[at]


def _add_glass(picture: Picture, glass: Picture, parts: Array) -> None:
    """Glass bends what is behind it, and hides most where it is seen edge-on."""
    rows, columns = np.nonzero(glass.depth < picture.depth)
    part = glass.part[rows, columns] + np.count_nonzero(parts["paint"]["clear"] == 0)
    edge_on = 1 - glass.facing[rows, columns]
    bent = np.clip(columns + (picture.depth.shape[1] / 60 * edge_on**2).astype(int), 0, picture.depth.shape[1] - 1)
    through = (parts["paint"]["clear"][part] * (1 - 0.8 * edge_on**2.5))[:, None]
    picture.bgr[rows, columns] = through * picture.bgr[rows, bent] + (1 - through) * glass.bgr[rows, columns]
    picture.part[rows, columns] = part
    picture.is_clear[rows, columns] = True
