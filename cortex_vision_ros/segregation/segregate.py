"""Every object in view, with no object model."""

from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np

from cortex_vision_ros.base import perceptron
from cortex_vision_ros.base.compiled import single_threaded_libraries
from cortex_vision_ros.base.errors import InputError
from cortex_vision_ros.base.images import Array, check_same_size, checked, checked_depth, size_of
from cortex_vision_ros.base.settings import Settings, setting
from cortex_vision_ros.camera.rig import DEPTH_CAMERA_BASELINE, StereoRig
from cortex_vision_ros.motion.body import checked_up
from cortex_vision_ros.segregation.blindness import why_blind, why_unconvincing
from cortex_vision_ros.segregation.boxes import fit_box
from cortex_vision_ros.segregation.figure import figure_probability, over_plain_faces
from cortex_vision_ros.segregation.grouping import closure, group
from cortex_vision_ros.segregation.objects import ProtoObject, Segregation, Support
from cortex_vision_ros.segregation.outlines import enlarge_labels, windows
from cortex_vision_ros.segregation.patches import CELLS, FIGURE, Patches, find_patches
from cortex_vision_ros.segregation.planes import Plane, clearance, find_planes, upright_axes
from cortex_vision_ros.segregation.salient import most_salient_object
from cortex_vision_ros.segregation.view import View, view_of

FIGURE_FILES = [Path(__file__).with_name(f"figure_{k}.json") for k in (1, 2, 3)]
GROUPING_FILE = Path(__file__).with_name("grouping.json")
TYPICAL_NOISE = 0.003  # where no plane shows it
FEWEST_CELLS, FEWEST_POINTS = 40, 12
LEAST_CLOSURE = 0.55
MOST_OBJECTS = 100
IMAGE_UP = np.array([0.0, -1.0, 0.0])


@dataclass(frozen=True)
class SegregationSettings(Settings):
    method: str = setting("all", "Every object, or only the thesis's one most salient.", choices=("all", "salient"))
    nearest: float = setting(0.15, "The workspace's near limit.", "m", (0, 100))
    farthest: float = setting(1.5, "The workspace's far limit.", "m", (0.001, 100))
    smallest: float = setting(0.025, "Things whose longest side is less are noise.", "m", (0, 10))
    largest: float = setting(0.6, "Things and planes whose longest side is more are the room.", "m", (0.05, 100))

    def __post_init__(self) -> None:
        super().__post_init__()
        for low, high in (("nearest", "farthest"), ("smallest", "largest")):
            if getattr(self, low) >= getattr(self, high):
                raise InputError(
                    f"{low} is {getattr(self, low)}: it must be under {high}, which is {getattr(self, high)}"
                )


@single_threaded_libraries()
def segregate(
    image: Array, depth: Array, rig: StereoRig, *, settings: SegregationSettings | None = None,
    up: Array | None = None, excluded: Array | None = None,
) -> Segregation:  # fmt: skip
    """Cut a rectified image into objects. `depth` is float metres, NaN where unknown.

    `up` is a unit vector against gravity in the camera's frame, and `excluded` a mask of the robot's own body.
    """
    image, settings = checked(image), settings or SegregationSettings()
    depth, rig = checked_depth(depth, image), rig.at_size(size_of(image))
    up = checked_up(up)
    if excluded is not None:
        check_same_size(image, excluded, "the excluded mask")
    if cause := why_blind(image, depth, rig, settings.nearest, excluded):
        return Segregation(np.zeros(depth.shape, np.uint16), [], blind=cause)
    if excluded is not None:
        depth[excluded > 0] = np.nan
    # The networks know things of a table's size, so a world of larger ones is shrunk for them.
    zoom = max(1, settings.largest / SegregationSettings.largest)
    if zoom > 1:
        lengths = {name: getattr(settings, name) / zoom for name in ("nearest", "farthest", "smallest")}
        small = SegregationSettings(settings.method, **lengths)
        return _magnified(
            segregate(image, depth / np.float32(zoom), rig, settings=small, up=up, excluded=excluded), zoom
        )
    view, planes, up, patches = survey(image, depth, rig, settings, up)
    if settings.method == "salient":
        disparity = np.where(
            _in_workspace(view, settings), view.focal * view.step * DEPTH_CAMERA_BASELINE / view.points[..., 2], 0
        )
        cells, confidence = most_salient_object(view.bgr, disparity).astype(np.uint16), np.ones(1)
    else:
        cells, confidence = _regions(patches, up)
    if excluded is not None:
        cells[view.cells(excluded) > 0] = 0
    objects = _objects(cells, confidence, view, planes, up, max(patches.noise, 0.001), settings)
    found = _assemble(cells, objects, view, image, planes)
    if cause := why_unconvincing(depth, excluded, found.labels):
        return Segregation(np.zeros(depth.shape, np.uint16), [], blind=cause)
    return found


def _magnified(found: Segregation, zoom: float) -> Segregation:
    objects = [
        replace(o, center=o.center * zoom, size=o.size * zoom, points=o.points * zoom, uncertainty=o.uncertainty * zoom)
        for o in found.objects
    ]
    return replace(
        found, objects=objects, support=found.support and replace(found.support, center=found.support.center * zoom)
    )


def survey(
    image: Array, depth: Array, rig: StereoRig, settings: SegregationSettings, up: Array | None = None
) -> tuple[View, list[Plane], Array, Patches]:
    """The evidence: the view, the room's planes, which way is up, and the patches that may be objects."""
    view = view_of(image, depth, rig)
    planes = find_planes(view, settings.largest, up)
    supports = [plane.normal for plane in planes if plane.supports]
    up = supports[0] if supports else IMAGE_UP if up is None else up
    # A plain table is matched far worse than the things on it, so only part of its roughness is theirs.
    noise = min(planes[0].roughness, TYPICAL_NOISE + 0.2 * planes[0].roughness) if planes else TYPICAL_NOISE
    return view, planes, up, find_patches(view, clearance(view, planes), _in_workspace(view, settings), noise)


def _in_workspace(view: View, settings: SegregationSettings) -> Array:
    return (view.points[..., 2] > settings.nearest) & (view.points[..., 2] < settings.farthest)


def _regions(patches: Patches, up: Array) -> tuple[Array, Array]:
    """Cells labelled from 1, largest region first, and each region's confidence."""
    figure = over_plain_faces(
        patches, figure_probability(patches, up, [perceptron.load(file) for file in FIGURE_FILES])
    )
    judge = perceptron.load(GROUPING_FILE)
    region, sums = group(patches, figure, up, lambda features, *_: judge.probabilities(features))
    real = np.flatnonzero((sums[:, CELLS] >= FEWEST_CELLS) & (closure(patches, region, sums) > LEAST_CLOSURE))
    order = real[np.argsort(-sums[real, CELLS], kind="stable")[:MOST_OBJECTS]]
    label = np.zeros(len(sums) + 1, np.uint16)
    label[order] = np.arange(1, len(order) + 1)
    cells = np.append(label[region], np.uint16(0))[patches.index]
    return cv2.medianBlur(cells, 3), sums[order, FIGURE] / sums[order, CELLS]


def _objects(
    cells: Array,
    confidence: Array,
    view: View,
    planes: list[Plane],
    up: Array,
    noise: float,
    settings: SegregationSettings,
) -> list[ProtoObject]:
    objects = []
    for label, (x, y, width, height) in enumerate(windows(cells, len(confidence)), 1):
        area = np.s_[y : y + height, x : x + width]
        mask = cells[area] == label
        inner = cv2.erode(mask.view(np.uint8), None, borderValue=0) > 0 if mask.size else mask
        points = view.points[area][inner & np.isfinite(view.points[area][..., 2])]
        if len(points) < FEWEST_POINTS:
            continue
        distance = float(points[:, 2].mean())
        center, size, axes = fit_box(points, planes, up, distance / view.focal)
        if settings.smallest <= size.max() <= settings.largest and settings.nearest <= distance <= settings.farthest:
            uncertainty = float(np.hypot(2 * noise * distance**2, 0.1 * size[:2].max()))
            colour = view.colours[area][inner].mean(axis=0)
            objects.append(
                ProtoObject(
                    label, center, size, axes, float(confidence[label - 1]), (0, 0, 0, 0), uncertainty, points, colour
                )
            )
    return objects


def _assemble(cells: Array, objects: list[ProtoObject], view: View, image: Array, planes: list[Plane]) -> Segregation:
    renumbered = np.zeros(MOST_OBJECTS + 1, np.uint16)
    renumbered[[o.label for o in objects]] = np.arange(1, len(objects) + 1)
    labels = enlarge_labels(renumbered[cells], view, image)
    boxes = windows(labels, len(objects))
    objects = [replace(o, label=k + 1, window=boxes[k]) for k, o in enumerate(objects)]
    supports = [Support(plane.center, upright_axes(plane.normal)) for plane in planes if plane.supports]
    return Segregation(labels, objects, supports[0] if supports else None)
