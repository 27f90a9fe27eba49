"""The stages in order, with no ROS."""

import math
import time
import warnings
from collections.abc import Callable
from dataclasses import replace
from numbers import Real
from typing import Any, TypeVar

from cortex_vision_ros.attention.channels import image_channels
from cortex_vision_ros.attention.stage import Attention, Sight
from cortex_vision_ros.camera.retina import Frame, Retina
from cortex_vision_ros.camera.rig import StereoRig
from cortex_vision_ros.compiled import in_parallel
from cortex_vision_ros.gist.scene import Context
from cortex_vision_ros.gist.stage import GistStage
from cortex_vision_ros.images import Array, checked, checked_depth, size_of
from cortex_vision_ros.motion.body import Body
from cortex_vision_ros.motion.egomotion import Egomotion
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
            raise ValueError(f"rig is {rig!r:.60}: give a StereoRig, from StereoRig.load or StereoRig.pinhole")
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
            raise ValueError(f"stamp is {stamp!r}: give seconds as a number")
        if self.rig and not self.rig.sized:
            self.rig.at_size(size_of(left), self.parameters.retina.resized)
        return self.perceive(
            Frame(round(stamp * 1e9), left, right, depth, self.rig, fault="" if self.rig else "there is no rig"), body
        )

    def perceive(self, raw: Frame, body: Body | None = None) -> Percept:
        times: dict[str, float] = {}
        frame = _timed(times, "retina", self._retina.update, raw)
        frame = replace(frame, warning=frame.warning or body.warning) if body else frame
        percept = Percept(
            frame, _timed(times, "disparity", depth_of, frame, self.parameters.disparity), milliseconds=times
        )
        # The scene of the frame before, as in the graph, where gist runs beside the others.
        context = (
            self._catalogue.context_of(self._last.gist.scene.name) if self._last and self._last.gist else Context()
        )
        parts: dict[str, Any] = {}
        in_parallel(lambda path: parts.update(path(percept, body or Body(), context)), [self._by_depth, self._by_image])
        percept = replace(percept, gist=parts["gist"], found=parts["found"])
        percept = replace(percept, categorised=_timed(times, "categorisation", self._categorise, percept, context))
        found = percept.found and replace(percept.found, objects=[o for o in percept.objects if o.label])
        depth, changed = percept.measured and percept.depth, parts["gist"].scene.changed
        sight = Sight(
            frame.left, parts["channels"], parts["movement"], frame.rig, depth, found, percept.shapes, context, changed
        )
        self._last = replace(percept, attended=_timed(times, "attention", self._attention.update, sight, frame.seconds))
        return self._last

    def _by_image(self, percept: Percept, *_: object) -> dict[str, Any]:
        frame, times = percept.frame, percept.milliseconds
        gist = _timed(times, "gist", self._gist.update, frame.left, frame.seconds)
        return {"gist": gist, "channels": _timed(times, "attention", image_channels, frame.left)}

    def _by_depth(self, percept: Percept, body: Body, context: Context) -> dict[str, Any]:
        frame, times, depth = percept.frame, percept.milliseconds, percept.measured and percept.depth
        movement = _timed(times, "segregation", self._egomotion.update, frame.left, depth, frame.rig)
        inputs = frame.left, depth, frame.rig, frame.seconds, movement, body, context
        return {
            "movement": movement,
            "found": percept.measured and _timed(times, "segregation", self._segregator.update, *inputs),
        }

    def _categorise(self, percept: Percept, context: Context) -> Any:
        frame = percept.frame
        if not percept.found or not frame.rig or percept.blind:
            return None
        attended = [fixation.track_id for fixation in self._last.fixations] if self._last else []
        return self._categoriser.update(
            frame.left, percept.depth, frame.rig, percept.found, attended, frame.seconds, context
        )


def _timed(times: dict[str, float], stage: str, work: Callable[..., Result], *arguments: Any) -> Result:
    start = time.perf_counter()
    result = work(*arguments)
    times[stage] = times.get(stage, 0) + 1000 * (time.perf_counter() - start)
    return result
