"""What one image makes conspicuous, channel by channel, on a small map. Each is 0 where it sees nothing."""

from functools import cache

import cv2
import numpy as np

from cortex_vision_ros.attention.graph_based import graph_based_saliency
from cortex_vision_ros.attention.grouping_cells import grouping_response
from cortex_vision_ros.base.compiled import kernel
from cortex_vision_ros.base.images import Array, colour, shrunk
from cortex_vision_ros.gist.faces import Window, find_faces
from cortex_vision_ros.motion.egomotion import Movement
from cortex_vision_ros.v1.conspicuity import conspicuity
from cortex_vision_ros.v1.gabor import bank

MAP_SIDE = 80
BLANK_BELOW = 4.0  # Lab units of conspicuity: what a camera's noise leaves at this size
CELLS = bank(sigma=1.4, wavelength=4.0, orientations=4)

Channels = dict[str, Array]
PLACES = ("centre", "border")  # a photographer's habits, which a robot's camera does not share


def blur(plane: Array, sigma: float) -> Array:
    """Wide blurs are two boxes, whose time does not grow with their width."""
    if sigma < 2.5:
        return cv2.GaussianBlur(plane, (2 * round(2.5 * sigma) + 1,) * 2, sigma)
    for _ in range(2):
        plane = cv2.blur(plane, (2 * round(1.2 * sigma) + 1,) * 2, borderType=cv2.BORDER_REFLECT)
    return plane


def image_channels(image: Array) -> Channels:
    """Empty for a blank image."""
    large = colour(shrunk(image, 4 * MAP_SIDE))
    double = shrunk(large, 2 * MAP_SIDE)
    size = tuple(max(1, side // 2) for side in double.shape[1::-1])
    small = cv2.resize(double, size, interpolation=cv2.INTER_AREA)
    lab = cv2.cvtColor(small, cv2.COLOR_BGR2Lab).astype(np.float32) - np.array([0, 128, 128], np.float32)
    planes = cv2.split(lab * np.array([0.5, 1, 1], np.float32))
    light = cv2.cvtColor(double, cv2.COLOR_BGR2GRAY).astype(np.float32)
    fine = [cv2.resize(np.abs(cell.respond(light)), size, interpolation=cv2.INTER_AREA) for cell in CELLS]
    edges = conspicuity(planes)[0]
    if max(edges.max(), 4 * np.max(fine)) < BLANK_BELOW:
        return {}
    energies = [*fine, *(np.abs(cell.respond(2 * planes[0])) for cell in CELLS)]
    textures = conspicuity([blur(energy, 1.2) for energy in energies], 2)[0]
    contrasts = [[blur(plane, sigma) for sigma in (0.8, 2, 5, 12)] for plane in planes]
    channels = {
        "colour": _relative(blur(edges, 1.5), 2),
        "texture": _relative(blur(textures, 1.5), 0.5),
        "grouping": _relative(
            blur(grouping_response(edges / edges.max().clip(1) + textures / textures.max().clip(1)), 2), 0.02
        ),
        "graph": np.sqrt(
            graph_based_saliency([*planes, *(a + b for a, b in zip(energies[:4], energies[4:], strict=True))])
        ),
        "contrast": _relative(np.sqrt(sum((levels[1] - levels[3]) ** 2 for levels in contrasts)), 2),
        "surround": _relative(blur(_barrier_distance(np.array([levels[0] for levels in contrasts])), 1.5), 3),
        "corners": _relative(blur(np.sqrt(np.minimum(fine[0] * fine[2], fine[1] * fine[3])), 1.5), 0.3),
        "rarity": _rarity(contrasts, energies),
        "detail": _detail(large, size),
        "distinct": _distinctness(np.array([levels[0] for levels in contrasts])),
        "skin": _relative(blur(_skin(lab), 1.2), 0.02),
        "faces": _face_map(find_faces(large), small.shape[1] / large.shape[1], edges.shape),
    }
    return channels | _context(channels) | _places(*edges.shape)


def carried(channels: Channels, movement: Movement) -> Channels:
    """The last frame's channels, moved onto this one."""
    return {name: plane if name in PLACES else movement.carry_map(plane) for name, plane in channels.items()}


def _context(channels: Channels) -> Channels:
    """What lies around a place."""
    mass = cv2.copyMakeBorder(blur(channels["surround"], 5), 6, 6, 0, 0, cv2.BORDER_REPLICATE)
    return {
        "busy": blur(channels["colour"] + channels["texture"], 5),
        "crowding": blur(channels["corners"] + 0.5 * channels["surround"], 5),
        "beside": cv2.dilate(channels["corners"], np.ones((9, 9), np.uint8)),
        "top": mass[12:] - mass[:-12],
    }


def _detail(image: Array, size: tuple[int, ...]) -> Array:
    corners = cv2.sqrt(np.abs(cv2.cornerMinEigenVal(cv2.cvtColor(image, cv2.COLOR_BGR2GRAY), 3)))
    return _relative(blur(cv2.resize(corners, size, interpolation=cv2.INTER_AREA), 1), 0.003)


def _distinctness(planes: Array) -> Array:
    """The Mahalanobis distance of each colour from the picture's."""
    colours = planes.reshape(3, -1) - planes.mean(axis=(1, 2))[:, None]
    whitened = np.linalg.inv(colours @ colours.T / colours.shape[1] + 9 * np.eye(3, dtype=np.float32)) @ colours
    return np.log1p(np.sqrt(np.abs((whitened * colours).sum(axis=0)))).reshape(planes.shape[1:])


def _relative(plane: Array, floor: float) -> Array:
    """Against the picture's own mean, compressed; `floor` keeps an empty picture's noise low."""
    return np.log1p(np.maximum(plane, 0) / (plane.mean() + np.float32(floor)))


def _rarity(contrasts: list[list[Array]], energies: list[Array]) -> Array:
    """The odd one out: each colour, size and orientation is divided by how much of it the whole picture holds."""
    steps = [levels[k] - levels[k + 1] for levels in contrasts for k in range(3)]
    steps = [*steps[:3], steps[3] + steps[4], steps[6] + steps[7]]
    both = [a + b for a, b in zip(energies[:4], energies[4:], strict=True)]
    leanings = [blur(both[0] - both[2], 1.2), blur(both[1] - both[3], 1.2)]
    signed = np.array([*steps, *leanings])
    strengths = np.abs(signed).max(axis=(1, 2), keepdims=True)
    maps = np.maximum(np.concatenate([signed, -signed]) - 0.25 * np.concatenate([strengths, strengths]) - 1, 0) ** 2
    odd = np.log1p(blur((maps / (maps.mean(axis=(1, 2), keepdims=True) + 0.05)).max(axis=0), 1) / 20)
    return odd / (0.3 + (odd.mean() / 0.2) ** 3)  # where much is odd, nothing pops out


def _skin(lab: Array) -> Array:
    light, red, yellow = cv2.split(lab)
    return np.exp(-0.5 * (((red - 17) / 7) ** 2 + ((yellow - 17) / 8) ** 2 + ((light - 160) / 60) ** 2))


def _face_map(faces: list[Window], scale: float, shape: tuple[int, ...]) -> Array:
    y, x = np.ogrid[: shape[0], : shape[1]]
    result = np.zeros(shape, np.float32)
    for left, top, side, _ in scale * np.reshape(faces, (-1, 4)):
        result = np.maximum(
            result,
            np.exp(-((x - left - side / 2) ** 2 + (y - top - side / 2) ** 2) / (0.3 * side**2 + 4)),
            dtype=np.float32,
        )
    return result


@cache
def _places(height: int, width: int) -> Channels:
    y, x = np.mgrid[-1 : 1 : height * 1j, -1 : 1 : width * 1j].astype(np.float32)
    return {"centre": np.exp(-(0.4 * x**2 + (y + 0.2) ** 2)), "border": x**6 + 0.6 * y**6}


@kernel
def _barrier_distance(planes: Array) -> Array:
    """Surroundedness: the least range of colour on any way in from the border (Zhang and others, 2015)."""
    _, height, width = planes.shape
    total = np.zeros((height, width), np.float32)
    for plane in planes:
        low, high, barrier = plane.copy(), plane.copy(), np.zeros((height, width), np.float32)
        barrier[1:-1, 1:-1] = 1e6
        for step in (1, -1):
            for y in range(1, height - 1) if step > 0 else range(height - 2, 0, -1):
                for x in range(1, width - 1) if step > 0 else range(width - 2, 0, -1):
                    for v, u in ((y - step, x), (y, x - step)):
                        least, most = min(low[v, u], plane[y, x]), max(high[v, u], plane[y, x])
                        better = most - least < barrier[y, x]
                        low[y, x], high[y, x] = least if better else low[y, x], most if better else high[y, x]
                        barrier[y, x] = min(barrier[y, x], most - least)
        total += barrier
    return total
