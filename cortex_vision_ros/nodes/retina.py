"""The retina node: pairs, decodes, rectifies and paces."""

import time
from collections import deque

from cortex_vision_ros.base.errors import InputError
from cortex_vision_ros.camera.retina import Retina
from cortex_vision_ros.camera.settings import RetinaSettings
from cortex_vision_ros.messages.camera_input import CameraInput, Exposure
from cortex_vision_ros.messages.topics import TOPICS
from cortex_vision_ros.messages.types import COMPRESSED, IMAGE, INFO, deserialise
from cortex_vision_ros.nodes.health import ERROR, OK
from cortex_vision_ros.nodes.matched import MatchedSubscriptions, image_topics
from cortex_vision_ros.nodes.stage_node import StageNode
from cortex_vision_ros.percept import Percept

INFO_PATIENCE = 1.0  # seconds for which images wait for their camera_info
# DDS resends a lost part of a large image with the next one, so two frames often come at once.
BURST = 2


class RetinaNode(StageNode):
    NAME = "retina"

    def begin(self) -> None:
        self._camera = MatchedSubscriptions(self, self._receive)

    def configure(self, settings: RetinaSettings) -> None:
        names = {
            name: self.full_topic_name(topic)
            for name in ("left", "right", "depth")
            if (topic := getattr(settings, name))
        }
        self._input, self._retina = CameraInput(settings.changed(names)), Retina(settings)
        self._camera.listen({})  # so that latched camera_info comes again
        self._exposures: deque[Exposure] = deque(maxlen=BURST)
        self._frame_cost = 0.0
        self._heard: dict[str, float] = {}
        self._first_exposure: float | None = None
        self._healthy, self._last_stamp = False, -1

    def tick(self, active: bool) -> None:
        """With nobody listening it still looks until one frame is good, so that a bad set-up is reported at once."""
        looking = active or not self._healthy
        infos = {topic: (INFO,) for names in self._input.info_topics for topic in names}
        self._camera.listen(infos | dict.fromkeys(self._input.image_topics * looking, (IMAGE, COMPRESSED)))
        if not looking and all(map(self.count_publishers, self._input.image_topics)):
            self.health.last_frame = time.monotonic()
        elif self.health.starved:
            self._healthy = False

    def _receive(self, topic: str, kind: str, data: bytes) -> None:
        self.inbox.heard += 1
        self._heard[topic] = time.monotonic()
        dropped = self._input.dropped
        if exposure := self._input.add(topic, deserialise(kind, data), self.get_clock().now().nanoseconds):
            self._admit(exposure)
        self.health.dropped += self._input.dropped - dropped

    def _admit(self, exposure: Exposure) -> None:
        """A waiting frame keeps its turn only if there is time for both; otherwise the newest is all that counts."""
        waiting = len(self._exposures)
        if waiting and (exposure.stamp - self._exposures[-1].stamp) / 1e9 < BURST * self._frame_cost:
            self._exposures.clear()
        self._exposures.append(exposure)
        self.health.dropped += waiting + 1 - len(self._exposures)
        self._first_exposure = self._first_exposure or time.monotonic()

    def step(self) -> Percept | None:
        start = time.monotonic()
        if not self._exposures or (not self._input.rig and start - (self._first_exposure or 0) < INFO_PATIENCE):
            return None
        exposure = self._exposures.popleft()
        last, self._last_stamp = self._last_stamp, exposure.stamp
        if last == exposure.stamp == 0:
            raise InputError(
                "its stamp is 0, so the two eyes cannot be matched in time: make the driver stamp its images"
            )
        frame = self._retina.update(self._input.decoded(exposure))
        self._healthy = not frame.fault
        self._frame_cost = max(time.monotonic() - start, self.shortest_gap)
        return Percept(frame)

    def trouble(self, active: bool) -> tuple[int, str]:
        return (ERROR, self._why_silent()) if self.health.starved else (OK, "")

    def _why_silent(self) -> str:
        silent = [topic for topic in self._input.image_topics if time.monotonic() - self._heard.get(topic, -1e9) > 2]
        ours = {f"{self.get_namespace().rstrip('/')}/{topic}" for topic in TOPICS}
        others = ", ".join(topic for topic in image_topics(self) if topic not in ours)
        if unpublished := [topic for topic in silent if not self.count_publishers(topic)]:
            return (
                f"nothing publishes {' or '.join(unpublished)}. The image topics are: "
                f"{others or 'none'}. Set `left` and `right`"
            )
        if silent:
            return (
                f"no images come on {' or '.join(silent)}, though it has a publisher; the image topics are: {others}. "
                "Large best-effort images are often lost: start the driver with config/fastdds.xml (docs/cameras.md)"
            )
        return self._input.why_silent
