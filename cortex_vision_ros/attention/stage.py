"""The attention stage: saliency, the scan path and the search."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace

import cv2
import numpy as np

from cortex_vision_ros.attention import regions
from cortex_vision_ros.attention.channels import PLACES, Channels
from cortex_vision_ros.attention.focus import Focus
from cortex_vision_ros.attention.regions import Fixation
from cortex_vision_ros.attention.saliency import CHANNELS, Weights, combine, drive
from cortex_vision_ros.attention.search import as_target, mark_matches, parse_query
from cortex_vision_ros.base.images import Array, size_of
from cortex_vision_ros.base.settings import setting
from cortex_vision_ros.camera.rig import StereoRig
from cortex_vision_ros.gist.scene import Context
from cortex_vision_ros.gist.shapes import Shape
from cortex_vision_ros.motion.egomotion import Movement
from cortex_vision_ros.segregation.objects import ProtoObject, Segregation


@dataclass(frozen=True)
class AttentionSettings(Weights):
    look_for: str = setting("", "A shape, a colour or a category to search for; a match holds the focus.")
    dwell: float = setting(0.5, "How long the focus rests on one thing.", "s", (0, 60))
    inhibition: float = setting(3.0, "The time over which inhibition of return fades.", "s", (0.01, 600))
    ray_distance: float = setting(
        2.0, "How far along its ray the focus is put where there is no depth.", "m", (0.1, 1000)
    )
    max_rate: float = setting(
        15.0,
        (
            "The most frames a second; 0 is no limit. A replay attends to all, moving the "
            "image's channels with the camera."
        ),
        "Hz",
        (0, 1000),
    )
    show: str = setting("", "Publish this one channel on `saliency` instead of their sum.", choices=("", *CHANNELS))


@dataclass(frozen=True, eq=False)
class Sight:
    """What attention is told about a frame. Only the first three are needed."""

    image: Array
    channels: Channels
    movement: Movement
    rig: StereoRig | None = None
    depth: Array | None = None
    found: Segregation | None = None
    shapes: list[Shape] = field(default_factory=list)
    context: Context = field(default_factory=Context)
    scene_changed: bool = False


@dataclass(frozen=True, eq=False)
class Attended:
    saliency: Array  # small; a percept gives it at the image's size
    channels: Channels
    fixations: list[Fixation]
    focus: Array | None  # the first fixation's point, or one on its ray
    targets: list[ProtoObject] | None  # None while blind


class Attention:
    def __init__(self, settings: AttentionSettings, categories: Collection[str] = ()) -> None:
        self._focus = Focus()
        self.configure(settings, categories)

    def configure(self, settings: AttentionSettings, categories: Collection[str]) -> None:
        self._query = parse_query(settings.look_for, categories)
        self.settings = settings

    def update(self, sight: Sight, now: float) -> Attended:
        settings, channels = self.settings, sight.channels
        if sight.scene_changed and sight.movement.homography is None:
            self._focus.forget()
        candidates = _candidates(sight, channels, settings) if channels else []
        if self._query:
            candidates = mark_matches(self._query, candidates, sight.image, sight.found, sight.shapes)
        candidates = [c for c in candidates if not _on_the_robot(c, sight.found)]
        path = self._focus.scan(
            candidates, now, sight.movement, settings.dwell, settings.inhibition, sight.context.expected
        )
        if sight.rig and sight.depth is not None:
            path = [replace(f, point=regions.surface_point(f, sight.depth, sight.rig)) for f in path]
        return Attended(
            _shown(channels, settings, sight.found),
            channels,
            path,
            _focus_point(path, sight.rig, settings),
            _targets(path, sight),
        )


def _cells(mask: Array, like: Array) -> Array:
    """Which cells of a small map are on or beside the mask."""
    small = cv2.resize(
        mask.view(np.uint8) if mask.dtype == bool else mask, size_of(like), interpolation=cv2.INTER_NEAREST
    )
    return cv2.dilate(small, np.ones((5, 5), np.uint8)) > 0


def _candidates(sight: Sight, channels: Channels, weights: Weights) -> list[Fixation]:
    total = drive({name: channel for name, channel in channels.items() if name not in PLACES}, weights)
    found = sight.found
    taken = _cells(found.labels, total) if found else np.zeros(total.shape, bool)
    if found and found.excluded is not None:
        taken |= _cells(found.excluded, total)
        total = np.where(_cells(found.excluded, total), total.min(), total)
    objects = regions.on_objects(found, total, channels["motion"]) if found else []
    return objects + regions.on_peaks(total, channels["motion"], taken, sight.image.shape[1] / total.shape[1])


def _on_the_robot(candidate: Fixation, found: Segregation | None) -> bool:
    x, y = max(int(candidate.x), 0), max(int(candidate.y), 0)
    return found is not None and found.excluded is not None and bool(found.excluded[y : y + 1, x : x + 1].any())


def _shown(channels: Channels, settings: AttentionSettings, found: Segregation | None) -> Array:
    if settings.show and channels:
        channel = np.maximum(channels[settings.show], 0)
        saliency = channel / max(channel.max(), np.float32(1))
    else:
        saliency = combine(channels, settings)
    return saliency * ~_cells(found.excluded, saliency) if found and found.excluded is not None else saliency


def _focus_point(path: list[Fixation], rig: StereoRig | None, settings: AttentionSettings) -> Array | None:
    if not path or not rig:
        return None
    if path[0].point is not None:
        return path[0].point
    ray = rig.point_at(path[0].x, path[0].y, 1.0)
    return ray * settings.ray_distance / np.linalg.norm(ray)


def _targets(path: list[Fixation], sight: Sight) -> list[ProtoObject] | None:
    if not sight.rig or not sight.found or sight.found.blind:
        return None
    return [target for fixation in path if fixation.match and (target := as_target(fixation, sight.rig))]
