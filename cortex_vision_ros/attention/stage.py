"""The attention stage: the saliency map, the scan path and the search."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace

import cv2
import numpy as np

from cortex_vision_ros.attention import regions
from cortex_vision_ros.attention.channels import POSITION_PRIORS, Channels
from cortex_vision_ros.attention.focus import Focus
from cortex_vision_ros.attention.recall import Recall, Searcher
from cortex_vision_ros.attention.regions import Fixation
from cortex_vision_ros.attention.saliency import CHANNELS, MODELS, Weights, combine, log_saliency
from cortex_vision_ros.attention.saliency_stage import SaliencyMaps
from cortex_vision_ros.attention.search import Query, as_target, mark_matches, match_probability, parse_query
from cortex_vision_ros.base.images import Array, size_of
from cortex_vision_ros.base.settings import setting
from cortex_vision_ros.base.stage import Stage
from cortex_vision_ros.camera.retina import Frame
from cortex_vision_ros.camera.rig import StereoRig
from cortex_vision_ros.gist.stage import Gist, context_of
from cortex_vision_ros.motion.egomotion import Motion
from cortex_vision_ros.segregation.objects import ProtoObject, Segregation
from cortex_vision_ros.stereo.depth import Depth
from cortex_vision_ros.world.stage import World


@dataclass(frozen=True)
class AttentionSettings(Weights):
    look_for: str = setting(
        "", "A shape, a colour, a category or a request in words to search for; a match holds the focus."
    )
    dwell: float = setting(0.5, "How long the focus rests on one thing.", "s", (0, 60))
    inhibition: float = setting(3.0, "The time over which inhibition of return fades.", "s", (0.01, 600))
    ray_distance: float = setting(
        2.0, "How far along its ray the focus is put where there is no depth.", "m", (0.1, 1000)
    )
    max_rate: float = setting(
        10.0,
        "The most times a second that the image's channels are worked out; 0 is no limit. "
        "Between them, they move with the camera.",
        "Hz",
        (0, 1000),
    )
    show: str = setting("", "Publish this one channel on `saliency` instead of their sum.", choices=("", *CHANNELS))
    saliency_model: str = setting(
        "fitted", "The weighted channels, or the thesis's map, which takes no weight but `shapes`.", choices=MODELS
    )


@dataclass(frozen=True)
class AttentionInputs:
    frame: Frame
    saliency_maps: SaliencyMaps
    depth_map: Depth | None
    motion: Motion | None
    gist: Gist | None
    segmentation: Segregation | None
    detections: list[ProtoObject] | None
    world_model: World | None


@dataclass(frozen=True, eq=False)
class Attention:
    fixations: list[Fixation]
    focus: Array | None  # the first fixation's point, or one on its ray; or a remembered target's centre
    targets: list[ProtoObject] | None  # None until the search has a result, even an empty one
    saliency: Array = field(default_factory=lambda: np.zeros((1, 1), np.float32))  # small; a percept enlarges it
    reading: str = ""  # how `look_for` was read, in one sentence; empty with no search


class AttentionStage(Stage[AttentionInputs, Attention]):
    def __init__(self, searcher: Searcher | None = None) -> None:
        """With no `searcher` of the world, the focus never turns to what is out of view."""
        self._recall = Recall(searcher) if searcher else None
        self._focus = Focus()
        self._last_change: tuple[int, int] | None = None
        self._active_query: Query | None = None  # the query, once every object in view has been scored for it

    def configure(self, settings: AttentionSettings, categories: Collection[str], threshold: float = 0.5) -> None:
        """`threshold` is the probability from which a remembered object is a target."""
        self._query = parse_query(settings.look_for, categories)
        self._settings = settings
        if self._recall:
            self._recall.configure(self._query, categories, threshold)
        if self._query != self._active_query:
            self._active_query = None

    def step(self, inputs: AttentionInputs) -> Attention:
        frame = inputs.frame
        saliency_maps = inputs.saliency_maps
        settings = self._settings
        segmentation = _with_categories(inputs.segmentation, inputs.detections)
        self._forget_after_a_cut(inputs.gist, inputs.motion)
        candidates = _candidates(frame, saliency_maps.channels, segmentation, settings)
        is_scored = self._are_all_scored(segmentation)
        if is_scored:
            self._active_query = self._query
        if self._query and self._active_query:  # not sooner, or the first match might be taken for the best
            candidates = mark_matches(self._query, candidates, frame.left, segmentation, saliency_maps.shapes or [])
        candidates = [candidate for candidate in candidates if not _is_on_the_robot(candidate, segmentation)]
        expected = context_of(inputs.gist).expected
        curiosity = inputs.world_model.curiosity if inputs.world_model else {}
        path = self._focus.scan(
            candidates, frame.seconds, saliency_maps.movement, settings.dwell, settings.inhibition, expected, curiosity
        )
        if frame.rig and inputs.depth_map:
            depth = inputs.depth_map.metres
            path = [replace(fixation, point=regions.surface_point(fixation, depth, frame.rig)) for fixation in path]
        focus = _focus_point(path, frame.rig, settings.ray_distance)
        targets = self._targets(path, frame.rig, segmentation, saliency_maps, is_scored)
        if not any(fixation.match for fixation in path):
            remembered = self._remembered_target(inputs, segmentation)
            focus = focus if remembered is None else remembered
        saliency = _published_map(saliency_maps.channels, settings, segmentation)
        return Attention(path, focus, targets, saliency, self._query.reading if self._query else "")

    def _remembered_target(self, inputs: AttentionInputs, segmentation: Segregation | None) -> Array | None:
        """Not before what is in view has been judged, or the head might turn away from a target."""
        is_blind = segmentation is None or bool(segmentation.blind)
        if self._recall is None or inputs.world_model is None or not (self._active_query or is_blind):
            return None
        return self._recall.point(inputs.world_model, inputs.frame, inputs.motion)

    def _forget_after_a_cut(self, gist: Gist | None, motion: Motion | None) -> None:
        """A scene that changed as the head turned is still the same place, and keeps its inhibition."""
        if gist is None or gist.last_change == self._last_change:
            return
        self._last_change = gist.last_change
        if gist.last_change and (motion is None or motion.homography_between(*gist.last_change) is None):
            self._focus.forget()

    def _are_all_scored(self, segmentation: Segregation | None) -> bool:
        if self._query is None or not self._query.is_semantic:
            return True
        if segmentation is None or segmentation.blind:
            return False
        in_view = [proto_object for proto_object in segmentation.objects if proto_object.is_in_view]
        return all(match_probability(proto_object, self._query.name) is not None for proto_object in in_view)

    def _targets(
        self,
        path: list[Fixation],
        rig: StereoRig | None,
        segmentation: Segregation | None,
        saliency_maps: SaliencyMaps,
        is_scored: bool,
    ) -> list[ProtoObject] | None:
        if rig is None or segmentation is None or segmentation.blind:
            return None
        matches = [as_target(fixation, rig) for fixation in path if fixation.match]
        targets = [target for target in matches if target]
        if self._query and self._query.is_semantic:
            targets.sort(key=lambda target: -target.answer[1])
        if targets or self._query is None:
            return targets
        if not is_scored or (self._query.kind == "shape" and saliency_maps.shapes is None):
            return None
        return []


def _with_categories(segmentation: Segregation | None, detections: list[ProtoObject] | None) -> Segregation | None:
    if segmentation is None or detections is None:
        return segmentation
    return replace(segmentation, objects=[proto_object for proto_object in detections if proto_object.label])


def _cells(mask: Array, like: Array) -> Array:
    """Which cells of a small map are on or beside the mask."""
    if mask.dtype == bool:
        mask = mask.view(np.uint8)
    small = cv2.resize(mask, size_of(like), interpolation=cv2.INTER_NEAREST)
    return cv2.dilate(small, np.ones((5, 5), np.uint8)) > 0


def _candidates(frame: Frame, channels: Channels, segmentation: Segregation | None, weights: Weights) -> list[Fixation]:
    if not channels:
        return []
    total = log_saliency({name: channel for name, channel in channels.items() if name not in POSITION_PRIORS}, weights)
    scale = frame.left.shape[1] / total.shape[1]
    if segmentation is None:
        return regions.on_peaks(total, channels["motion"], np.zeros(total.shape, bool), scale)
    taken = _cells(segmentation.labels, total)
    if segmentation.excluded is not None:
        robot = _cells(segmentation.excluded, total)
        taken |= robot
        total = np.where(robot, total.min(), total)
    objects = regions.on_objects(segmentation, total, channels["motion"])
    return objects + regions.on_peaks(total, channels["motion"], taken, scale)


def _is_on_the_robot(candidate: Fixation, segmentation: Segregation | None) -> bool:
    if segmentation is None or segmentation.excluded is None:
        return False
    x = max(int(candidate.x), 0)
    y = max(int(candidate.y), 0)
    return bool(segmentation.excluded[y : y + 1, x : x + 1].any())


def _published_map(channels: Channels, settings: AttentionSettings, segmentation: Segregation | None) -> Array:
    if settings.show in channels:
        channel = np.maximum(channels[settings.show], 0)
        saliency = channel / max(channel.max(), np.float32(1))
    else:
        saliency = combine(channels, settings)
    if segmentation is None or segmentation.excluded is None:
        return saliency
    return np.where(_cells(segmentation.excluded, saliency), np.float32(0), saliency)


def _focus_point(path: list[Fixation], rig: StereoRig | None, ray_distance: float) -> Array | None:
    if not path or rig is None:
        return None
    if path[0].point is not None:
        return path[0].point
    ray = rig.point_at(path[0].x, path[0].y, 1.0)
    return ray * ray_distance / np.linalg.norm(ray)
