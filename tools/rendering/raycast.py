"""A quick ray-caster for boxes, cones, ellipsoids and scans, with textures and highlights. World z is up."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from cortex_vision_ros.base.compiled import kernel
from cortex_vision_ros.base.images import Array

BOX, CONE, CUP, TUBE, BALL, BOWL, SCAN = range(7)  # a cup is a cone with no lid, a tube has no floor either
TILE = 128  # pixels along a texture's side
PAINT = np.dtype(
    [
        ("colour", "f8", 3),
        ("texture", "i8"),
        ("print", "f8"),  # how much of the texture's own colours shows
        ("shading", "f8"),  # how much of its brightness shows
        ("repeat", "f8"),  # metres
        ("grain", "f8"),
        ("gloss", "f8"),
        ("mirror", "f8"),  # how much of the room it reflects, as bare metal does
        ("clear", "f8"),  # how much light it lets through
    ]
)
PART = np.dtype(
    [
        ("kind", "i8"),
        ("center", "f8", 3),
        ("half", "f8", 3),
        ("axes", "f8", (3, 3)),
        ("taper", "f8"),  # a cone's radius is 1 + taper * z, for z from -1 to 1
        ("label", "i8"),  # 0 is structure
        ("scan", "i8"),  # which, for a part of that kind
        ("paint", PAINT),
    ]
)


class Materials(NamedTuple):
    """Textures, and the triangles of all the scans. Each scan fills the cube from -1 to 1."""

    textures: Array  # N x TILE x TILE x 3 uint8; the first is noise
    first_triangles: Array  # of each scan, and one past the last
    corners: Array  # triangles x 3 x 3
    normals: Array  # triangles x 3
    colours: Array  # triangles x 3, BGR


@dataclass(frozen=True)
class Lens:
    pose: Array  # 4x4, of the optical frame in the world
    width: int
    height: int
    focal: float


class Hits(NamedTuple):
    """What each pixel's ray meets first."""

    depth: Array  # metres, infinite where nothing is hit
    part: Array  # its index, or -1
    triangle: Array  # where the part is a scan


def looking_at(eye: Array, target: Array, roll: float = 0.0) -> Array:
    forward = (target - eye) / np.linalg.norm(target - eye)
    right = np.cross(forward, [1e-4, 0, 1])
    right /= np.linalg.norm(right)
    right = right * np.cos(roll) + np.cross(forward, right) * np.sin(roll)
    pose = np.eye(4)
    pose[:3] = np.c_[right, np.cross(forward, right), forward, eye]
    return pose


def cast(parts: Array, lens: Lens, materials: Materials) -> Hits:
    return Hits(*_cast(parts, lens.pose, lens.width, lens.height, lens.focal, materials))


@kernel
def _window(part: Array, pose: Array, width: int, height: int, focal: float) -> tuple[int, int, int, int]:
    """The pixels that the part's bounding box may cover."""
    left = top = 1e9
    right = bottom = -1e9
    behind = 0
    flare = 1 + abs(part.taper)
    for corner in range(8):
        x = y = z = 0.0
        for axis in range(3):
            at = part.center[axis] - pose[axis, 3]
            for side in range(3):
                sign = 1 if corner >> side & 1 else -1
                at += sign * part.axes[axis, side] * part.half[side] * (flare if side < 2 else 1)
            x += at * pose[axis, 0]
            y += at * pose[axis, 1]
            z += at * pose[axis, 2]
        if z < 0.01:
            behind += 1
            continue
        left = min(left, focal * x / z + width / 2)
        right = max(right, focal * x / z + width / 2)
        top = min(top, focal * y / z + height / 2)
        bottom = max(bottom, focal * y / z + height / 2)
    if behind == 8:
        return 0, 0, 0, 0
    if behind:
        return 0, width, 0, height
    return max(int(left) - 1, 0), min(int(right) + 2, width), max(int(top) - 1, 0), min(int(bottom) + 2, height)


@kernel
def _hit_box(ox: float, oy: float, oz: float, dx: float, dy: float, dz: float) -> float:
    per_x, per_y, per_z = 1 / dx, 1 / dy, 1 / dz
    enter = max(-ox * per_x - abs(per_x), -oy * per_y - abs(per_y), -oz * per_z - abs(per_z))
    leave = min(-ox * per_x + abs(per_x), -oy * per_y + abs(per_y), -oz * per_z + abs(per_z))
    return enter if 0 < enter <= leave else np.inf


@kernel
def _hit_round(kind: int, taper: float, ox: float, oy: float, oz: float, dx: float, dy: float, dz: float) -> float:
    a = dx * dx + dy * dy
    b = ox * dx + oy * dy
    c = ox * ox + oy * oy
    if kind >= BALL:
        a += dz * dz
        b += oz * dz
        c += oz * oz - 1
    else:
        a -= (taper * dz) ** 2
        b -= taper * dz * (1 + taper * oz)
        c -= (1 + taper * oz) ** 2
    if b * b < a * c:
        return np.inf
    nearest = np.inf
    root = np.sqrt(b * b - a * c)
    for t in ((-b - root) / a, (-b + root) / a):
        if 0 < t < nearest and -1 <= oz + t * dz <= (0 if kind == BOWL else 1):
            nearest = t
    for end in (-1, 1):
        if kind == CONE or (kind == CUP and end < 0):
            t = (end - oz) / dz
            if 0 < t < nearest and (ox + t * dx) ** 2 + (oy + t * dy) ** 2 <= (1 + taper * end) ** 2:
                nearest = t
    return nearest


@kernel
def _in_part_frames(parts: Array, pose: Array) -> Array:
    """For each part, the 3x4 from the optical frame to the frame in which the part has unit size."""
    frames = np.zeros((len(parts), 3, 4))
    for index in range(len(parts)):
        part = parts[index]
        for side in range(3):
            for axis in range(3):
                weight = part.axes[axis, side] / part.half[side]
                for column in range(4):
                    frames[index, side, column] += weight * pose[axis, column]
                frames[index, side, 3] -= weight * part.center[axis]
    return frames


@kernel
def _draw_scan(hits: Hits, index: int, scan: int, from_part: Array, focal: float, materials: Materials) -> None:
    """A scan's triangles are a pixel or two across, so each is drawn at one depth."""
    height, width = hits.depth.shape
    at = np.empty((3, 3))
    for triangle in range(materials.first_triangles[scan], materials.first_triangles[scan + 1]):
        for corner in range(3):
            x, y, z = materials.corners[triangle, corner]
            for axis in range(3):
                at[corner, axis] = (
                    from_part[axis, 0] * x + from_part[axis, 1] * y + from_part[axis, 2] * z + from_part[axis, 3]
                )
        if min(at[0, 2], at[1, 2], at[2, 2]) < 0.05:
            continue
        for corner in range(3):
            at[corner, 0] = focal * at[corner, 0] / at[corner, 2] + (width - 1) / 2
            at[corner, 1] = focal * at[corner, 1] / at[corner, 2] + (height - 1) / 2
        (ax, ay, depth), (bx, by, _), (cx, cy, _) = at[0], at[1], at[2]
        for row in range(max(int(min(ay, by, cy)) + 1, 0), min(int(max(ay, by, cy)) + 1, height)):
            for column in range(max(int(min(ax, bx, cx)) + 1, 0), min(int(max(ax, bx, cx)) + 1, width)):
                first = (bx - ax) * (row - ay) - (by - ay) * (column - ax)
                second = (cx - bx) * (row - by) - (cy - by) * (column - bx)
                third = (ax - cx) * (row - cy) - (ay - cy) * (column - cx)
                if first * second >= 0 and first * third >= 0 and depth < hits.depth[row, column]:
                    hits.depth[row, column] = depth
                    hits.part[row, column] = index
                    hits.triangle[row, column] = triangle


@kernel
def _cast(
    parts: Array, pose: Array, width: int, height: int, focal: float, materials: Materials
) -> tuple[Array, Array, Array]:
    depth = np.full((height, width), np.inf, np.float32)
    seen = np.full((height, width), -1, np.int32)
    triangles = np.zeros((height, width), np.int32)
    frames = _in_part_frames(parts, pose)
    across = (np.arange(width) - (width - 1) / 2) / focal
    for index in range(len(parts)):
        kind = parts[index].kind
        taper = parts[index].taper
        left, right, top, bottom = _window(parts[index], pose, width, height, focal)
        if kind == SCAN:
            to_part = np.eye(4)
            to_part[:3] = frames[index]
            _draw_scan(Hits(depth, seen, triangles), index, parts[index].scan, np.linalg.inv(to_part), focal, materials)
            continue
        (xu, xv, xw, ox), (yu, yv, yw, oy), (zu, zv, zw, oz) = frames[index]
        for row in range(top, bottom):
            v = (row - (height - 1) / 2) / focal
            for column in range(left, right):
                u = across[column]
                dx, dy, dz = xu * u + xv * v + xw, yu * u + yv * v + yw, zu * u + zv * v + zw
                t = _hit_box(ox, oy, oz, dx, dy, dz) if kind == BOX else _hit_round(kind, taper, ox, oy, oz, dx, dy, dz)
                if t < depth[row, column]:
                    depth[row, column] = t
                    seen[row, column] = index
    return depth, seen, triangles


@kernel
def _unit_normal(kind: int, taper: float, x: float, y: float, z: float) -> tuple[float, float, float, int]:
    """The normal on the unit solid, and the axis along which a texture is projected there."""
    if kind == BOX:
        if abs(x) > max(abs(y), abs(z)):
            return 1.0, 0.0, 0.0, 0
        return (0.0, 1.0, 0.0, 1) if abs(y) > abs(z) else (0.0, 0.0, 1.0, 2)
    if kind >= BALL:
        return x, y, z, 2
    if abs(z) > 0.9995:
        return 0.0, 0.0, 1.0, 2
    return x, y, -taper * (1 + taper * z), 0 if abs(x) > abs(y) else 1


@kernel
def _texel(textures: Array, index: int, s: float, t: float, channel: int) -> float:
    """Bilinear, and repeating. `s` and `t` are positive."""
    column, row = int(s), int(t)
    right, down = s - column, t - row
    x0, x1, y0, y1 = column % TILE, (column + 1) % TILE, row % TILE, (row + 1) % TILE
    upper = textures[index, y0, x0, channel] * (1 - right) + textures[index, y0, x1, channel] * right
    lower = textures[index, y1, x0, channel] * (1 - right) + textures[index, y1, x1, channel] * right
    return upper * (1 - down) + lower * down


@kernel
def shade(
    parts: Array,
    hits: Hits,
    pose: Array,
    focal: float,
    light_pose: Array,
    lit_depth: Array,
    light_focal: float,
    materials: Materials,
) -> tuple[Array, Array, Array, Array, Array]:
    """Each pixel's albedo, direct light, highlight, facing, and whether the lamp reaches it."""
    depth, seen, triangles = hits
    textures = materials.textures
    height, width = depth.shape
    albedo = np.full((height, width, 3), 60, np.float32)
    direct = np.zeros((height, width), np.float32)
    shine = np.zeros_like(direct)
    facing = np.zeros_like(direct)
    lit = np.ones_like(direct)
    frames = _in_part_frames(parts, pose)
    to_lamp = np.linalg.inv(light_pose) @ pose
    lx, ly, lz = -to_lamp[2, :3]
    for row in range(height):
        v = (row - (height - 1) / 2) / focal
        for column in range(width):
            index = seen[row, column]
            if index < 0:
                continue
            part = parts[index]
            paint = part.paint
            u = (column - (width - 1) / 2) / focal
            d = depth[row, column]
            x = (frames[index, 0, 0] * u + frames[index, 0, 1] * v + frames[index, 0, 2]) * d + frames[index, 0, 3]
            y = (frames[index, 1, 0] * u + frames[index, 1, 1] * v + frames[index, 1, 2]) * d + frames[index, 1, 3]
            z = (frames[index, 2, 0] * u + frames[index, 2, 1] * v + frames[index, 2, 2]) * d + frames[index, 2, 3]
            a, b, c, along = _unit_normal(part.kind, part.taper, x, y, z)
            if part.kind == SCAN:
                a, b, c = materials.normals[triangles[row, column]]
            nx = a * frames[index, 0, 0] + b * frames[index, 1, 0] + c * frames[index, 2, 0]
            ny = a * frames[index, 0, 1] + b * frames[index, 1, 1] + c * frames[index, 2, 1]
            nz = a * frames[index, 0, 2] + b * frames[index, 1, 2] + c * frames[index, 2, 2]
            towards = nx * u + ny * v + nz
            unit = -np.sign(towards) / np.sqrt(nx * nx + ny * ny + nz * nz)
            per_ray = 1 / np.sqrt(u * u + v * v + 1)
            facing[row, column] = cos_eye = -towards * unit * per_ray
            cos_lamp = (nx * lx + ny * ly + nz * lz) * unit
            direct[row, column] = max(0.15 + 0.85 * cos_lamp, 0)
            mirrored = max(2 * cos_eye * cos_lamp + (u * lx + v * ly + lz) * per_ray, 0.0)
            shine[row, column] = paint.gloss * mirrored**24

            s = 50 + 0.37 * along + (y * part.half[1] if along == 0 else x * part.half[0])
            t = 50 + (y * part.half[1] if along == 2 else z * part.half[2])
            grain = 1 + paint.grain * (_texel(textures, 0, s * 300, t * 300, 0) / 128 - 1)
            s *= TILE / paint.repeat
            t *= TILE / paint.repeat
            green = _texel(textures, paint.texture, s, t, 1)
            for channel in range(3):
                value = paint.colour[channel] * (1 + paint.shading * (green / 128 - 1))
                if paint.print > 0:
                    value += paint.print * (_texel(textures, paint.texture, s, t, channel) - value)
                if part.kind == SCAN:
                    value = materials.colours[triangles[row, column], channel]
                albedo[row, column, channel] = value * grain
            if paint.mirror > 0:
                room = _texel(textures, paint.texture, s / 4 + 25 * nx * unit, t / 4 + 25 * ny * unit, 1)
                for channel in range(3):
                    albedo[row, column, channel] *= max(1 + paint.mirror * (room - 128) / 50, 0.1)

            from_lamp = (to_lamp[2, 0] * u + to_lamp[2, 1] * v + to_lamp[2, 2]) * d + to_lamp[2, 3]
            lamp_x = ((to_lamp[0, 0] * u + to_lamp[0, 1] * v + to_lamp[0, 2]) * d + to_lamp[0, 3]) / from_lamp
            lamp_y = ((to_lamp[1, 0] * u + to_lamp[1, 1] * v + to_lamp[1, 2]) * d + to_lamp[1, 3]) / from_lamp
            lamp_column = int(lamp_x * light_focal + len(lit_depth) / 2)
            lamp_row = int(lamp_y * light_focal + len(lit_depth) / 2)
            in_beam = 0 <= lamp_column < len(lit_depth) and 0 <= lamp_row < len(lit_depth)
            if in_beam and lit_depth[lamp_row, lamp_column] < from_lamp - 0.004 - 0.005 / max(cos_lamp, 0.1):
                lit[row, column] = 0
    return albedo, direct, shine, facing, lit
