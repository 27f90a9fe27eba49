"""What one image makes conspicuous, channel by channel, on a small map. Each is 0 where it sees nothing.

Blurs are in cells of that map. The scales and floors here define the features that `fitting.py` weights: after changing
one, fit `saliency.Weights` again.
"""

from functools import cache
from typing import NamedTuple

import cv2
import numpy as np

from cortex_vision_ros.attention.graph_based import graph_based_saliency
from cortex_vision_ros.base.compiled import kernel
from cortex_vision_ros.base.images import Array, colour, shrunk, size_of
from cortex_vision_ros.gist.faces import Window, find_faces
from cortex_vision_ros.motion.egomotion import Movement
from cortex_vision_ros.v1.conspicuity import conspicuity
from cortex_vision_ros.v1.gabor import bank
from cortex_vision_ros.v1.grouping_cells import grouping_response

MAP_SIDE = 80  # cells along a map's longer side
MIN_CONSPICUITY = 4.0  # Lab units of conspicuity: what a camera's noise leaves at this size
GABOR_CELLS = bank(sigma=1.4, wavelength=4.0, orientations=4)

TOP_OFFSET = 6  # cells above and below a place, which the channel `top` compares
SKIN_MEAN = (160, 17, 17)  # OpenCV's 8-bit L, and a and b about 0
SKIN_DEVIATION = (60, 7, 8)

Channels = dict[str, Array]  # float32 maps of one size, by the names of `saliency.Weights`
POSITION_PRIORS = ("centre", "border")  # photographers centre their subjects, but a robot's camera does not


class _Blurs(NamedTuple):
    """One plane, ever more blurred."""

    fine: Array
    medium: Array
    coarse: Array
    background: Array

    @classmethod
    def of(cls, plane: Array) -> "_Blurs":
        return cls(blur(plane, 0.8), blur(plane, 2), blur(plane, 5), blur(plane, 12))

    def bands(self) -> tuple[Array, Array, Array]:
        """Centre less surround, for small, middling and large things."""
        return self.fine - self.medium, self.medium - self.coarse, self.coarse - self.background


def blur(plane: Array, sigma: float) -> Array:
    """Wide blurs are two boxes, whose time does not grow with their width. `sigma` is in cells."""
    if sigma < 2.5:
        side = 2 * round(2.5 * sigma) + 1
        return cv2.GaussianBlur(plane, (side, side), sigma)
    side = 2 * round(1.2 * sigma) + 1
    for _ in range(2):
        plane = cv2.blur(plane, (side, side), borderType=cv2.BORDER_REFLECT)
    return plane


def image_channels(image: Array) -> Channels:
    """Of a uint8 grey or BGR image, at most MAP_SIDE cells a side. Empty for a blank image."""
    large = colour(shrunk(image, 4 * MAP_SIDE))
    double = shrunk(large, 2 * MAP_SIDE)
    width, height = (max(1, side // 2) for side in size_of(double))
    size = (width, height)
    small = cv2.resize(double, size, interpolation=cv2.INTER_AREA)
    lab = cv2.cvtColor(small, cv2.COLOR_BGR2Lab).astype(np.float32) - np.array([0, 128, 128], np.float32)
    planes = cv2.split(lab * np.array([0.5, 1, 1], np.float32))
    edges, _ = conspicuity(planes)

    # Complex cells at four orientations and two scales.
    light = cv2.cvtColor(double, cv2.COLOR_BGR2GRAY).astype(np.float32)
    fine = [cv2.resize(np.abs(cell.respond(light)), size, interpolation=cv2.INTER_AREA) for cell in GABOR_CELLS]
    if max(edges.max(), 4 * np.max(fine)) < MIN_CONSPICUITY:
        return {}
    half_lightness, _, _ = planes
    coarse = [np.abs(cell.respond(2 * half_lightness)) for cell in GABOR_CELLS]
    oriented = [at_fine + at_coarse for at_fine, at_coarse in zip(fine, coarse, strict=True)]
    textures, _ = conspicuity([blur(energy, 1.2) for energy in fine + coarse], distance=2)

    boundaries = edges / edges.max().clip(1) + textures / textures.max().clip(1)
    blurs = [_Blurs.of(plane) for plane in planes]
    smooth = np.array([plane.fine for plane in blurs])
    contrast = np.sqrt(sum((plane.medium - plane.background) ** 2 for plane in blurs))
    channels = {
        "colour": _relative(blur(edges, 1.5), floor=2),
        "texture": _relative(blur(textures, 1.5), floor=0.5),
        "grouping": _relative(blur(grouping_response(boundaries), 2), floor=0.02),
        "graph": np.sqrt(graph_based_saliency([*planes, *oriented])),
        "contrast": _relative(contrast, floor=2),
        "surround": _relative(blur(_barrier_distance(smooth), 1.5), floor=3),
        "corners": _relative(blur(_corners(fine), 1.5), floor=0.3),
        "rarity": _rarity(blurs, oriented),
        "detail": _detail(large, size),
        "distinct": _distinctness(smooth),
        "skin": _relative(blur(_skin(lab), 1.2), floor=0.02),
        "faces": _face_map(find_faces(large), width / large.shape[1], size),
    }
    return channels | _context(channels) | _position_priors(size)


def propagated(channels: Channels, movement: Movement) -> Channels:
    """The last frame's channels, moved onto this one."""
    return {name: plane if name in POSITION_PRIORS else movement.warp_map(plane) for name, plane in channels.items()}


def _context(channels: Channels) -> Channels:
    """What lies around a place."""
    mass = cv2.copyMakeBorder(blur(channels["surround"], 5), TOP_OFFSET, TOP_OFFSET, 0, 0, cv2.BORDER_REPLICATE)
    return {
        "busy": blur(channels["colour"] + channels["texture"], 5),
        "crowding": blur(channels["corners"] + 0.5 * channels["surround"], 5),
        "beside": cv2.dilate(channels["corners"], np.ones((9, 9), np.uint8)),
        "top": mass[2 * TOP_OFFSET :] - mass[: -2 * TOP_OFFSET],  # more figure below than above
    }


def _corners(oriented: list[Array]) -> Array:
    """Where every orientation responds."""
    at_0, at_45, at_90, at_135 = oriented
    return np.sqrt(np.minimum(at_0 * at_90, at_45 * at_135))


def _detail(image: Array, size: tuple[int, int]) -> Array:
    corners = cv2.sqrt(np.abs(cv2.cornerMinEigenVal(cv2.cvtColor(image, cv2.COLOR_BGR2GRAY), 3)))
    return _relative(blur(cv2.resize(corners, size, interpolation=cv2.INTER_AREA), 1), floor=0.003)


def _distinctness(planes: Array) -> Array:
    """The Mahalanobis distance of each colour from the picture's."""
    colours = planes.reshape(3, -1) - planes.mean(axis=(1, 2))[:, None]
    noise = 3**2 * np.eye(3, dtype=np.float32)  # Lab units; without it a grey picture's covariance has no inverse
    covariance = colours @ colours.T / colours.shape[1] + noise
    squares = ((np.linalg.inv(covariance) @ colours) * colours).sum(axis=0)
    return np.log1p(np.sqrt(np.abs(squares))).reshape(planes.shape[1:])


def _relative(plane: Array, floor: float) -> Array:
    """Against the picture's own mean, compressed; `floor`, in the plane's units, keeps an empty picture's noise low."""
    return np.log1p(np.maximum(plane, 0) / (plane.mean() + np.float32(floor)))


def _rarity(blurs: list[_Blurs], oriented: list[Array]) -> Array:
    """The odd one out: each colour, size and orientation is divided by how much of it the whole picture holds."""
    light, red, yellow = blurs
    features = list(light.bands())
    for opponent in (red, yellow):
        small, middling, _ = opponent.bands()
        features.append(small + middling)
    at_0, at_45, at_90, at_135 = oriented
    features.append(blur(at_0 - at_90, 1.2))
    features.append(blur(at_45 - at_135, 1.2))

    signed = np.array(features)
    strengths = np.abs(signed).max(axis=(1, 2), keepdims=True)
    on_and_off = np.concatenate([signed, -signed])
    # A response counts above a quarter of its feature's strongest, and one Lab unit of noise.
    maps = np.maximum(on_and_off - 0.25 * np.concatenate([strengths, strengths]) - 1, 0) ** 2
    rarest = (maps / (maps.mean(axis=(1, 2), keepdims=True) + 0.05)).max(axis=0)
    odd = np.log1p(blur(rarest, 1) / 20)
    return odd / (0.3 + (odd.mean() / 0.2) ** 3)  # where much is odd, nothing pops out


def _skin(lab: Array) -> Array:
    """0 to 1: a Gaussian about the colour of skin."""
    squared_distance = np.zeros(lab.shape[:2], np.float32)
    for plane, mean, deviation in zip(cv2.split(lab), SKIN_MEAN, SKIN_DEVIATION, strict=True):
        squared_distance += ((plane - mean) / deviation) ** 2
    return np.exp(-0.5 * squared_distance)


def _face_map(faces: list[Window], scale: float, size: tuple[int, int]) -> Array:
    """A Gaussian blob on each face. `scale` is cells to a pixel."""
    width, height = size
    y, x = np.ogrid[:height, :width]
    result = np.zeros((height, width), np.float32)
    for left, top, side, _ in scale * np.reshape(faces, (-1, 4)):
        squared_distance = (x - left - side / 2) ** 2 + (y - top - side / 2) ** 2
        result = np.maximum(result, np.exp(-squared_distance / (0.3 * side**2)), dtype=np.float32)
    return result


@cache
def _position_priors(size: tuple[int, int]) -> Channels:
    """People look a little above the middle, spread more along x than y, and avoid the border."""
    width, height = size
    y, x = np.mgrid[-1 : 1 : height * 1j, -1 : 1 : width * 1j].astype(np.float32)
    return {"centre": np.exp(-(0.4 * x**2 + (y + 0.2) ** 2)), "border": x**6 + 0.6 * y**6}


@kernel
def _barrier_distance(planes: Array) -> Array:
    """Surroundedness: the least range of colour on any way in from the border (Zhang and others, 2015)."""
    _, height, width = planes.shape
    total = np.zeros((height, width), np.float32)
    for plane in planes:
        low = plane.copy()  # the least and greatest value on the best way to each cell
        high = plane.copy()
        barrier = np.zeros((height, width), np.float32)
        barrier[1:-1, 1:-1] = 1e6
        for step in (1, -1):  # a raster scan forwards, and one backwards
            rows = range(1, height - 1) if step > 0 else range(height - 2, 0, -1)
            columns = range(1, width - 1) if step > 0 else range(width - 2, 0, -1)
            for y in rows:
                for x in columns:
                    for from_y, from_x in ((y - step, x), (y, x - step)):
                        least = min(low[from_y, from_x], plane[y, x])
                        most = max(high[from_y, from_x], plane[y, x])
                        better = most - least < barrier[y, x]  # used to select, since a branch is mispredicted
                        low[y, x] = least if better else low[y, x]
                        high[y, x] = most if better else high[y, x]
                        barrier[y, x] = min(barrier[y, x], most - least)
        total += barrier
    return total
