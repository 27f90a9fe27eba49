"""Labelled frames, rendered or recorded, in the form that the network is fitted on."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from numpy.random import Generator

from cortex_vision_ros.base.images import Array
from cortex_vision_ros.camera.rig import StereoRig
from cortex_vision_ros.segregation.cloud import cloud_of
from cortex_vision_ros.segregation.features import FEATURES, features_of
from cortex_vision_ros.segregation.planes import find_planes
from cortex_vision_ros.stereo.depth import Depth
from segregation_fitting import sensors
from segregation_fitting.paints import log_uniform
from segregation_fitting.raycast import Lens, Light, Picture, looking_at, photograph
from segregation_fitting.rooms import random_scene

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

    sites: tuple[float, ...]  # table, platform, bin, shelf, conveyor
    sensors: tuple[float, ...]  # a depth camera, stereo at 320x240, stereo at 640x480
    field_of_view: float  # the typical width of the image over its focal length
    plain: bool = False  # dull colours and bare surfaces, on which stereo is poor


USUAL = Mix((0.5, 0.04, 0.17, 0.2, 0.09), (0.74, 0.2, 0.06), 1.13)
PLAIN_STEREO = Mix((0.15, 0.05, 0.05, 0.2, 0.55), (0, 0.9, 0.1), 1.55, plain=True)
SHELVES = Mix((0.05, 0.05, 0.25, 0.65, 0), (1, 0, 0), 1.05)


def rendered_frame(random: Generator, textures: Array, mix: Mix = USUAL) -> Frame:
    sensor = random.choice(["depth", "stereo", "fine stereo"], p=mix.sensors)
    width = 640 if sensor == "fine stereo" else 320
    field_of_view = float(np.clip(mix.field_of_view * random.lognormal(0, 0.27), 0.55, 2.0))
    rig = StereoRig.pinhole(width, width * 3 // 4, width / field_of_view, random.uniform(0.05, 0.12))
    parts, pose = random_scene(random, field_of_view, mix.sites)
    if mix.plain:
        for name in ("grain", "shading", "print"):
            parts["paint"][name] *= random.uniform(0.1, 0.8)
        parts["paint"]["colour"] += random.uniform(0, 0.5) * (128 - parts["paint"]["colour"])
    lenses = [Lens(pose, *rig.left.size, rig.focal)]
    if sensor != "depth":
        right_pose = pose.copy()
        right_pose[:3, 3] += rig.baseline * pose[:3, 0]
        lenses.append(Lens(right_pose, *rig.left.size, rig.focal))
    lamp = random.normal((-0.4, 0, 1), (0.6, 0.6, 0.15))
    lamp_pose = looking_at(2 * lamp / np.linalg.norm(lamp), np.zeros(3))
    light = Light(lamp_pose, random.uniform(0.15, 0.65), log_uniform(random, 0.8, 5))
    pictures = photograph(parts, lenses, light, textures)
    images = sensors.exposed(random, [picture.bgr for picture in pictures])
    if sensor == "depth":
        depth = sensors.camera_depth(random, pictures[0], rig.focal)
    else:
        depth = sensors.stereo_depth(*images, rig)
    labels = np.append(parts["label"], 0).astype(np.uint8)[pictures[0].part]
    return Frame(images[0], np.where(np.isfinite(depth), depth, np.float32("nan")), rig, labels)


def recorded_frames(random: Generator, folder: Path) -> Iterator[Frame]:
    """A scene's folder, as it is and through other sensors."""

    def read(name: str) -> Array:
        return cv2.imread(str(folder / name), cv2.IMREAD_UNCHANGED)

    if (folder / "image.jpg").exists():
        rig = StereoRig.pinhole(640, 480, 525, 0.075)
        left = read("image.jpg")
        labels = np.where(read("labels.png") == 0, UNSCORED, read("labels.png") - 1).astype(np.uint8)
        depth = np.where(read("depth_mm.png") > 0, read("depth_mm.png") / 1000, np.nan).astype(np.float32)
        right = sensors.imagined_right_eye(left, depth, rig)
        yield from [Frame(left, depth, rig, labels)] * 3
    else:
        rig = StereoRig.pinhole(**json.loads((folder.parents[1] / "rig.json").read_text()))
        left = read("left.jpg")
        right = read("right.jpg")
        labels = read("labels.png").astype(np.uint8)
        yield from [Frame(left, sensors.stereo_depth(left, right, rig), rig, labels)] * 3
        truth = (rig.focal * rig.baseline * 256 / np.maximum(read("disparity.png"), 1)).astype(np.float32)
        for _ in range(2):
            picture = Picture(left, truth, labels.astype(int), np.ones_like(truth))
            yield Frame(left, sensors.camera_depth(random, picture, rig.focal), rig, labels)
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


def as_example(frame: Frame) -> tuple[Array, Array, Array]:
    """The fields of EXAMPLE."""
    view = cloud_of(frame.image, Depth(frame.depth), frame.rig)
    planes = find_planes(view, LARGEST, None)
    features = features_of(view, planes[0] if planes else None)
    cells = view.cells(frame.labels)
    first, second, third, fourth = (cells[y::2, x::2] for y in (0, 1) for x in (0, 1))
    commonest = np.where((second == third) | (second == fourth), second, np.where(third == fourth, third, first))
    on_things = ((frame.labels > 0) & (frame.labels != UNSCORED)).astype(np.float32)
    quarters = np.rint(4 * cv2.resize(on_things, (COLUMNS, ROWS), interpolation=cv2.INTER_AREA))
    return np.rint(features * QUANTA).clip(-127, 127), commonest, quarters
