"""The gist stage: conspicuity, shapes and the kind of scene."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Protocol

import numpy as np

from cortex_vision_ros.base.images import Array, shrunk
from cortex_vision_ros.base.settings import Settings, setting
from cortex_vision_ros.base.stage import Pace, Stage
from cortex_vision_ros.camera.retina import Frame
from cortex_vision_ros.gist.scene import Context, LocalEvidence, Scene, SceneMemory
from cortex_vision_ros.gist.shapes import MODELS, LocalGist, Shape, local_gist
from cortex_vision_ros.motion.egomotion import Motion

THUMBNAIL_SIDE_PX = 40  # the longer side of the copies that show whether the picture has changed
MAX_DIFFERENCE_SHARE = 0.25  # the variance of their difference over the sum of theirs; unrelated pictures give 1
NOISE_VARIANCE = 20.0  # squared grey levels, added to that sum so that two blank pictures are alike


@dataclass(frozen=True)
class GistSettings(Settings):
    shape_model: str = setting("fast", "What finds shapes: contours, or the thesis's cells and rules.", choices=MODELS)
    local_evidence: bool = setting(False, "Let shapes, and the objects last named, choose between the taught scenes.")
    working_size: int = setting(
        320, "The longest side at which shapes are sought. They must be 12 px wide there.", "px", (64, 1280)
    )
    max_rate: float = setting(
        10.0,
        "The most frames a second, unless the view changes; 0 is no limit. Between them, shapes move with the camera.",
        "Hz",
        (0, 1000),
    )


@dataclass(frozen=True, eq=False)
class Gist:
    stamp: int  # nanoseconds, of the frame that all this was found in
    checked: int  # and of the latest frame that was seen to show much the same picture
    shapes: list[Shape]  # in the first frame's pixels
    scene: Scene
    context: Context
    last_change: tuple[int, int] | None  # the stamps between which the scene last changed
    conspicuity: Array = field(default_factory=lambda: np.zeros((1, 1), np.float32))  # at the working size
    cells: Array | None = None  # the thesis's bar and corner cells, at that size

    def shapes_in(self, frame: Frame, motion: Motion | None) -> list[Shape] | None:
        """The shapes moved with the camera into a later frame. None if its motion is unknown."""
        if frame.stamp == self.stamp:
            return self.shapes
        movement = motion.since_stamp(self.stamp) if motion else None
        if movement and movement.homography is not None:
            return [shape.shifted(movement.warp_point(*shape.center)) for shape in self.shapes]
        return self.shapes if frame.stamp == self.checked else None


def context_of(gist: Gist | None) -> Context:
    return gist.context if gist else Context()


class Named(Protocol):
    @property
    def category(self) -> str: ...


@dataclass(frozen=True)
class GistInputs:
    frame: Frame
    detections: Sequence[Named] | None = None  # of an earlier frame


class GistStage(Stage[GistInputs, Gist]):
    def __init__(self) -> None:
        self._scenes = SceneMemory()
        self._evidence: LocalEvidence | None = None
        self._pace = Pace()
        self._last: Gist | None = None
        self._thumbnail = np.empty(0, np.float32)

    def configure(
        self, settings: GistSettings, examples: Mapping[str, Sequence[Array]], contexts: Mapping[str, Context]
    ) -> None:
        """`examples` are the taught scenes' pictures, and `contexts` what each implies for the later stages."""
        self._settings = settings
        self._scenes.know(examples)
        self._contexts = contexts
        self._evidence = None
        if settings.local_evidence and examples:
            self._evidence = LocalEvidence(examples, contexts, lambda image: self._local_gist(image).shapes)

    def _local_gist(self, image: Array) -> LocalGist:
        return local_gist(image, self._settings.working_size, self._settings.shape_model)

    def step(self, inputs: GistInputs) -> Gist:
        frame = inputs.frame
        thumbnail = shrunk(frame.left, THUMBNAIL_SIDE_PX).astype(np.float32)
        is_due = self._pace.is_due(frame.seconds, self._settings.max_rate)
        if self._last and not is_due and _is_same_picture(thumbnail, self._thumbnail):
            self._last = replace(self._last, checked=frame.stamp)
            return self._last
        self._pace.done(frame.seconds)
        self._thumbnail = thumbnail
        local = self._local_gist(frame.left)
        scene = self._scenes.update(frame.left, frame.seconds)
        if self._evidence:
            categories = {detection.category for detection in inputs.detections or ()}
            scene = self._evidence.weighed(scene, local.shapes, categories)
        context = self._contexts.get(scene.name, Context())
        change = self._last_change(frame.stamp, scene)
        self._last = Gist(
            frame.stamp, frame.stamp, local.shapes, scene, context, change, local.conspicuity, local.cells
        )
        return self._last

    def _last_change(self, stamp: int, scene: Scene) -> tuple[int, int] | None:
        """Repeated with every later frame, so that a reader that skips frames cannot miss it."""
        if self._last is None:
            return None
        if scene.changed:
            return self._last.stamp, stamp
        return self._last.last_change


def _is_same_picture(first: Array, second: Array) -> bool:
    if first.shape != second.shape:
        return False
    return bool((first - second).var() < MAX_DIFFERENCE_SHARE * (first.var() + second.var() + NOISE_VARIANCE))
