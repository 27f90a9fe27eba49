"""The stages in order, with no ROS."""

import math
import time
import warnings
from collections.abc import Callable
from dataclasses import replace
from numbers import Real
from typing import Any, TypeVar

from cortex_vision_ros.attention.channels import Channels, carried, image_channels
from cortex_vision_ros.attention.scene_channels import completed
from cortex_vision_ros.attention.stage import Attention, Sight
from cortex_vision_ros.base.compiled import side_by_side, single_threaded_libraries
from cortex_vision_ros.base.errors import InputError
from cortex_vision_ros.base.images import Array, checked, checked_depth, size_of
from cortex_vision_ros.camera.retina import Frame, Retina
from cortex_vision_ros.camera.rig import StereoRig
from cortex_vision_ros.gist.scene import Context
from cortex_vision_ros.gist.stage import Gist, GistStage
from cortex_vision_ros.motion.body import Body
from cortex_vision_ros.motion.egomotion import Egomotion, Movement
from cortex_vision_ros.parameters import Parameters
from cortex_vision_ros.percept import Percept
from cortex_vision_ros.recognition.gallery import Catalogue, Gallery
from cortex_vision_ros.recognition.networks import WeightsMissingError
from cortex_vision_ros.recognition.recogniser import Recogniser
from cortex_vision_ros.recognition.stage import Categoriser, Recognisers
from cortex_vision_ros.segregation.stage import Segregator
from cortex_vision_ros.stereo.depth import depth_of

Result = TypeVar("Result")
ASSUMED_RATE = 30


class Pipeline:
    """With no recogniser it uses the built-in vocabulary, and whatever `gallery` holds."""

    def __init__(
        self, rig: StereoRig | None, recogniser: Recogniser | None = None, *,
        parameters: Parameters | None = None, gallery: Gallery | None = None,
    ) -> None:  # fmt: skip
        if not isinstance(rig, StereoRig | None):
            raise InputError(f"rig is {rig!r:.60}: give a StereoRig, from StereoRig.load or StereoRig.pinhole")
        self.rig, self.parameters = rig, parameters or Parameters()
        self._catalogue = gallery.catalogue() if gallery else Catalogue()
        self._retina, self._gist = Retina(self.parameters.retina), GistStage(self.parameters.gist)
        self._egomotion, self._segregator = Egomotion(), Segregator(self.parameters.segregation)
        self._categoriser = Categoriser(self.parameters.categorisation)
        recognisers = Recognisers.taught_by(gallery, self.parameters.categorisation)
        self._use(replace(recognisers, things=recogniser) if recogniser else recognisers)
        self._attention = Attention(self.parameters.attention, self.categories)
        self._gist.scenes.know(gallery.scenes() if gallery else {})
        self._last: Percept | None = None
        self._channels: Channels = {}
        self._refreshed: dict[str, float] = {}

    def _use(self, recognisers: Recognisers) -> None:
        self._recognisers = recognisers
        try:
            recognisers.prepare()
            self._categoriser.use(recognisers)
        except WeightsMissingError as error:
            warnings.warn(f"every object will be `unknown`: {error}", stacklevel=3)

    @property
    def categories(self) -> list[str]:
        """Every name that an object can be given."""
        return self._recognisers.names

    def look_for(self, name: str) -> None:
        """Search for a shape, a colour or a category. An empty name ends the search."""
        self._attention.configure(replace(self._attention.settings, look_for=name), self.categories)

    def process(
        self,
        left: Array,
        right: Array | None = None,
        stamp: float | None = None,
        *,
        depth: Array | None = None,
        body: Body | None = None,
    ) -> Percept:
        """One raw pair, or an image and the camera's own `depth` in metres. `stamp` is seconds; 30 Hz if not given."""
        left = checked(left, "left image")
        right, depth = (checked(right, "right image"), None) if depth is None else (None, checked_depth(depth, left))
        if stamp is None:
            stamp = self._last.frame.seconds + 1 / ASSUMED_RATE if self._last else 0.0
        if not isinstance(stamp, Real) or not math.isfinite(stamp):
            raise InputError(f"stamp is {stamp!r}: give seconds as a number")
        if self.rig and not self.rig.sized:
            self.rig.at_size(size_of(left), self.parameters.retina.resized)
        return self.perceive(
            Frame(round(stamp * 1e9), left, right, depth, self.rig, fault="" if self.rig else "there is no rig"), body
        )

    @single_threaded_libraries()
    def perceive(self, raw: Frame, body: Body | None = None) -> Percept:
        """The same for a frame that carries its own rig."""
        body, timed = body or Body(), _Stopwatch()
        frame = timed("retina", self._retina.update, raw)
        measured = timed("disparity", depth_of, frame, self.parameters.disparity, self.parameters.segregation.nearest)
        depth, rig, now = measured.metres if measured else None, frame.rig, frame.seconds
        # The scene and the scan path of the frame before, as in the graph, where they run beside the others.
        context = (
            self._catalogue.context_of(self._last.gist.scene.name) if self._last and self._last.gist else Context()
        )
        attended = [fixation.track_id for fixation in self._last.fixations] if self._last else []
        found, (movement, gist, channels) = side_by_side(
            lambda: measured and timed("segregation", self._segregator.find, frame.left, depth, rig, body, context),
            lambda: self._glance(frame, depth, timed),
        )
        objects = None
        if found:
            found = timed("segregation", self._segregator.track, found, rig, now, movement, body)
        if found and not found.blind:
            objects = timed(
                "categorisation", self._categoriser.update, frame.left, depth, rig, found, attended, now, context
            )
            found = replace(found, objects=[o for o in objects if o.label])
        sight = Sight(frame.left, channels, movement, rig, depth, found, gist.shapes, context, gist.scene.changed)
        attention = timed("attention", self._attention.update, sight, now)
        frame = replace(frame, warning=frame.warning or body.warning)
        self._last = Percept(frame, measured, gist, found, objects, attention, milliseconds=dict(timed))
        return self._last

    def _glance(self, frame: Frame, depth: Array | None, timed: "_Stopwatch") -> tuple[Movement, Gist, Channels]:
        """What needs no objects. Between their own frames, gist and the image's channels move with the camera."""
        movement, last = timed("attention", self._egomotion.update, frame.left, depth, frame.rig), self._last
        if self._is_due("gist", frame.seconds, movement) or not (last and last.gist):
            gist = timed("gist", self._gist.update, frame.left, frame.seconds)
        else:
            gist = timed("gist", last.gist.carried, movement)
        if self._is_due("attention", frame.seconds, movement):
            self._channels = timed("attention", image_channels, frame.left)
        else:
            self._channels = timed("attention", carried, self._channels, movement)
        return movement, gist, timed("attention", completed, self._channels, movement, depth, frame.rig, gist.shapes)

    def _is_due(self, stage: str, now: float, movement: Movement) -> bool:
        waited = (now - self._refreshed.get(stage, -math.inf)) * (getattr(self.parameters, stage).max_rate or math.inf)
        if due := movement.homography is None or not 0 <= waited < 0.9:
            self._refreshed[stage] = now
        return due


class _Stopwatch(dict[str, float]):
    """Milliseconds by stage."""

    def __call__(self, stage: str, work: Callable[..., Result], *arguments: Any) -> Result:
        start = time.perf_counter()
        result = work(*arguments)
        self[stage] = self.get(stage, 0) + 1000 * (time.perf_counter() - start)
        return result
