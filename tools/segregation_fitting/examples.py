"""Labelled frames, rendered or recorded, in the form that the network is fitted on."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from numpy.random import Generator
from rendering import sensors
from rendering.paints import log_uniform
from rendering.photograph import Picture, any_light, photograph
from rendering.raycast import Lens, Materials
from rendering.scenes import random_scene

from cortex_vision_ros.base.images import Array
from cortex_vision_ros.camera.rig import StereoRig
from cortex_vision_ros.segregation.cloud import cloud_of
from cortex_vision_ros.segregation.features import FEATURES, features_of
from cortex_vision_ros.segregation.planes import find_planes
from cortex_vision_ros.stereo.depth import Depth

UNSCORED = 255
ROWS, COLUMNS = 120, 160  # sites
QUANTA = 32  # to a feature's unit
LARGEST = 0.6  # metres, the default of the parameter
EXAMPLE = np.dtype(
    [
        ("features", "i1", (ROWS, COLUMNS, len(FEATURES))),
        ("labels", "u1", (ROWS, COLUMNS)),
        ("quarters", "u1", (ROWS, COLUMNS)),  # how many of a site's cells are on things
    ]
)


@dataclass(frozen=True)
class Frame:
    image: Array
    depth: Array
    rig: StereoRig
    labels: Array  # uint8: 0 is structure


@dataclass(frozen=True)
class Mix:
    """The chances of each kind of scene."""

    sites: tuple[float, ...]  # table, desk, platform, bin, shelf, conveyor
    sensors: tuple[float, ...]  # a depth camera, stereo at 320x240, stereo at 640x480
    field_of_view: float  # the typical width of the image over its focal length
    plain: bool = False  # dull colours and bare surfaces, on which stereo is poor
    assembled_share: float = 0.0  # of the things


USUAL = Mix((0.44, 0.24, 0.03, 0.14, 0.11, 0.04), (0.72, 0.2, 0.08), 1.13)
PLAIN_STEREO = Mix((0.2, 0.05, 0.05, 0.05, 0.25, 0.4), (0, 0.9, 0.1), 1.55, plain=True)
SHELVES = Mix((0.05, 0, 0.05, 0.3, 0.6, 0), (1, 0, 0), 1.05)
ASSEMBLED = Mix((0.5, 0.35, 0.03, 0.1, 0.02, 0), (0.55, 0.3, 0.15), 1.13, assembled_share=0.3)
FINE_SHARE = 0.35  # of a depth camera's pictures, that are drawn at twice the size, so that their edges are smooth


def rendered_frame(random: Generator, materials: Materials, scan_sizes: list[Array], mix: Mix = USUAL) -> Frame:
    sensor = random.choice(["depth", "stereo", "fine stereo"], p=mix.sensors)
    width = 640 if sensor == "fine stereo" else 320
    field_of_view = float(np.clip(mix.field_of_view * random.lognormal(0, 0.27), 0.55, 2.0))
    rig = StereoRig.pinhole(width, width * 3 // 4, width / field_of_view, random.uniform(0.05, 0.12))
    parts, pose = random_scene(random, field_of_view, mix.sites, scan_sizes, mix.assembled_share)
    if mix.plain:
        for name in ("grain", "shading", "print"):
            parts["paint"][name] *= random.uniform(0.1, 0.8)
        parts["paint"]["colour"] += random.uniform(0, 0.5) * (128 - parts["paint"]["colour"])
    zoom = 2 if sensor == "depth" and random.random() < FINE_SHARE else 1
    lenses = [Lens(pose, width * zoom, width * zoom * 3 // 4, rig.focal * zoom)]
    if sensor != "depth":
        right_pose = pose.copy()
        right_pose[:3, 3] += rig.baseline * pose[:3, 0]
        lenses.append(Lens(right_pose, *rig.left.size, rig.focal))
    pictures = [_shrunk(picture, zoom) for picture in photograph(parts, lenses, any_light(random), materials)]
    images = sensors.exposed(random, [picture.bgr for picture in pictures])
    if sensor == "depth":
        depth = sensors.camera_depth(random, pictures[0], rig.focal)
    else:
        depth = sensors.stereo_depth(*images, rig)
    labels = np.append(parts["label"], 0).astype(np.uint8)[pictures[0].part]
    return Frame(images[0], np.where(np.isfinite(depth), depth, np.float32("nan")), rig, labels)


def _shrunk(picture: Picture, zoom: int) -> Picture:
    bgr = cv2.resize(picture.bgr, None, fx=1 / zoom, fy=1 / zoom, interpolation=cv2.INTER_AREA)
    others = (picture.depth, picture.part, picture.facing, picture.is_clear)
    return Picture(bgr, *(np.ascontiguousarray(other[::zoom, ::zoom]) for other in others))


def recorded_frames(random: Generator, folder: Path) -> Iterator[Frame]:
    """A scene's folder, as it is and through stereo."""

    def read(name: str) -> Array:
        return cv2.imread(str(folder / name), cv2.IMREAD_UNCHANGED)

    rig = StereoRig.pinhole(640, 480, 525, 0.075)
    left = read("image.jpg")
    labels = np.where(read("labels.png") == 0, UNSCORED, read("labels.png") - 1).astype(np.uint8)
    depth = np.where(read("depth_mm.png") > 0, read("depth_mm.png") / 1000, np.nan).astype(np.float32)
    right = sensors.imagined_right_eye(left, depth, rig)
    yield from [Frame(left, depth, rig, labels)] * 3
    pair = sensors.exposed(random, [left.astype(np.float32), right.astype(np.float32)])
    yield Frame(pair[0], sensors.stereo_depth(*pair, rig), rig, labels)


def reframed(random: Generator, frame: Frame) -> Frame:
    """Turned and magnified in the image and scaled in the world, so that a few recordings are not learnt by heart."""
    height, width = frame.depth.shape
    zoom = log_uniform(random, 0.65, 1.35)
    warp = cv2.getRotationMatrix2D((width / 2, height / 2), random.normal(0, 10), zoom)
    warp[:, 2] += random.normal(0, width / 25, 2)
    image = cv2.warpAffine(frame.image, warp, (width, height), borderMode=cv2.BORDER_REPLICATE)
    depth = cv2.warpAffine(frame.depth, warp, (width, height), flags=cv2.INTER_NEAREST, borderValue=np.nan)
    labels = cv2.warpAffine(frame.labels, warp, (width, height), flags=cv2.INTER_NEAREST, borderValue=UNSCORED)
    rig = StereoRig.pinhole(width, height, frame.rig.focal * zoom, frame.rig.baseline)
    return Frame(image, depth * np.float32(log_uniform(random, 0.7, 1.3)), rig, labels)


def _thickened(cells: Array) -> Array:
    """What is thinner than a site is widened by a cell on each side, so that its sites hang together."""
    things = np.where(cells == UNSCORED, np.uint8(0), cells)
    is_thin = cv2.morphologyEx((things > 0).view(np.uint8), cv2.MORPH_TOPHAT, None)
    return np.where(cells == 0, cv2.dilate(things * is_thin, None), cells)


def as_example(frame: Frame) -> tuple[Array, Array, Array]:
    """The fields of EXAMPLE."""
    view = cloud_of(frame.image, Depth(frame.depth), frame.rig)
    planes = find_planes(view, LARGEST, None)
    features = features_of(view, planes[0] if planes else None)
    cells = _thickened(view.cells(frame.labels))
    corners = [cells[y::2, x::2] for y in (0, 1) for x in (0, 1)]
    votes = [sum(corner == other for other in corners) + 0.5 * (corner > 0) for corner in corners]
    commonest = np.choose(np.argmax(votes, axis=0), corners)
    quarters = sum((corner > 0) & (corner != UNSCORED) for corner in corners)
    return np.rint(features * QUANTA).clip(-127, 127).astype(np.int8), commonest, quarters
