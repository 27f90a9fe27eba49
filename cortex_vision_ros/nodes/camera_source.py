"""Where the retina's frames come from: a camera's topics, paired and paced."""

import time
from collections import deque
from collections.abc import Collection
from dataclasses import replace

from rclpy.node import Node

from cortex_vision_ros.base.stage import Status
from cortex_vision_ros.camera.settings import RetinaSettings
from cortex_vision_ros.graph import Setup
from cortex_vision_ros.messages.camera_input import CameraInput, Exposure
from cortex_vision_ros.messages.discovery import image_kinds, with_spellings
from cortex_vision_ros.messages.topics import TOPICS
from cortex_vision_ros.messages.types import INFO, deserialise
from cortex_vision_ros.nodes.inbox import MessageCounter
from cortex_vision_ros.nodes.subscriptions import MatchedSubscriptions, full_topic_name, image_topics
from cortex_vision_ros.percept import Percept

INFO_TIMEOUT_S = 1.0  # for which the first images wait for their camera_info
SILENCE_TIMEOUT_S = 2.0  # without a message, after which a topic is called silent
# DDS resends a lost part of a large image with the next one, so two frames often come at once.
BURST_FRAMES = 2


class CameraSource:
    """A `sources.Source`."""

    def __init__(self, node: Node, counter: MessageCounter) -> None:
        self._node = node
        self._counter = counter
        self._subscriptions = MatchedSubscriptions(node, self._receive)
        self._requested = RetinaSettings()  # as the user gave them, but with full topic names
        self._input = CameraInput(self._requested)
        self._exposures: deque[Exposure] = deque()
        self._received_at: dict[str, float] = {}
        self._first_exposure_at: float | None = None
        self._frame_cost_s = 0.0
        self._taken_at = 0.0
        self._next_frame_at = 0.0
        self._skipped = 0

    @property
    def dropped(self) -> int:
        return self._skipped + self._input.dropped

    @property
    def pause(self) -> float | None:
        if not self._exposures:
            return None
        ready_at = self._next_frame_at
        if self._input.rig is None and self._first_exposure_at is not None:
            ready_at = max(ready_at, self._first_exposure_at + INFO_TIMEOUT_S)
        return max(ready_at - time.monotonic(), 0)

    def configure(self, setup: Setup) -> None:
        settings = setup.parameters.retina
        topics = {"left": settings.left, "right": settings.right, "depth": settings.depth}
        requested = settings.changed(
            {role: full_topic_name(self._node, topic) for role, topic in topics.items() if topic}
        )
        if requested != self._requested:
            self._start(CameraInput(requested))
            self._requested = requested

    def fitted(self, setup: Setup) -> Setup:
        """With the topics that are really subscribed to, whose names may say that the images are rectified."""
        return replace(setup, parameters=replace(setup.parameters, retina=self._input.settings))

    def listen(self, products: Collection[str], healthy: bool) -> bool:
        """With no subscriber it still takes images until one frame is good, so that a bad set-up is reported."""
        is_published = all(self._node.count_publishers(topic) for topic in self._input.image_topics)
        if not is_published or not healthy:
            settings = with_spellings(self._requested, image_topics(self._node))
            if settings != self._input.settings:
                self._start(CameraInput(settings))
        wants_images = bool(products) or not healthy or not is_published
        wanted: dict[str, tuple[str, ...]] = {topic: (INFO,) for names in self._input.info_topics for topic in names}
        if wants_images:
            wanted.update(dict.fromkeys(self._input.image_topics, image_kinds(self._input.settings)))
        self._subscriptions.listen(wanted)
        return wants_images

    def has_frame(self) -> bool:
        return bool(self._exposures)

    def take(self) -> Percept | None:
        if self.pause != 0:
            return None
        self._taken_at = time.monotonic()
        self._next_frame_at = max(self._next_frame_at + 2 * self._min_interval_s, self._taken_at + self._min_interval_s)
        raw = self._input.decoded(self._exposures.popleft())
        return Percept(raw, raw)

    def finished(self) -> None:
        self._frame_cost_s = time.monotonic() - self._taken_at

    def status(self, starved: bool) -> Status:
        return Status(fault=self._why_silent() if starved else "", warning=self._several_publishers())

    def _several_publishers(self) -> str:
        """A warning, or nothing. It withholds no frame, since DDS lists a killed driver beside its successor."""
        for topic in self._input.image_topics:
            count = self._node.count_publishers(topic)
            if count > 1:
                return f"{topic} has {count} publishers: if they are two cameras, give each a namespace of its own"
        return ""

    def _is_silent(self, topic: str) -> bool:
        received_at = self._received_at.get(topic)
        return received_at is None or time.monotonic() - received_at > SILENCE_TIMEOUT_S

    def _why_silent(self) -> str:
        silent = [topic for topic in self._input.image_topics if self._is_silent(topic)]
        if not silent:
            return self._input.why_silent or "images come, but make no frame"
        ours = {full_topic_name(self._node, topic) for topic in TOPICS}
        others = ", ".join(topic for topic in image_topics(self._node) if topic not in ours) or "none"
        if unpublished := [topic for topic in silent if not self._node.count_publishers(topic)]:
            return (
                f"nothing publishes {' or '.join(unpublished)}. The image topics are: {others}. Set `left` and `right`"
            )
        return (
            f"no images come on {' or '.join(silent)}, though it has a publisher; the image topics are: {others}. "
            "Large best-effort images are often lost: start the driver with config/fastdds.xml (docs/transport.md)"
        )

    @property
    def _min_interval_s(self) -> float:
        """Seconds between two frames' starts: half a period of `max_rate`, so that a late frame can be caught up."""
        return 0.5 / self._requested.max_rate if self._requested.max_rate else 0.0

    def _start(self, camera: CameraInput) -> None:
        self._skipped = self.dropped
        self._input = camera
        self._exposures.clear()
        self._first_exposure_at = None
        self._subscriptions.listen({})  # so that latched camera_info comes again

    def _receive(self, topic: str, kind: str, data: bytes) -> None:
        self._counter.increment()
        self._received_at[topic] = time.monotonic()
        exposure = self._input.add(topic, deserialise(kind, data), self._node.get_clock().now().nanoseconds)
        if exposure:
            self._enqueue(exposure)

    def _enqueue(self, exposure: Exposure) -> None:
        """A waiting frame keeps its turn only if there is time for both; otherwise the newest is all that counts."""
        room = BURST_FRAMES - 1
        if self._exposures:
            apart_s = abs(exposure.stamp - self._exposures[-1].stamp) / 1e9
            if apart_s < BURST_FRAMES * max(self._frame_cost_s, self._min_interval_s):
                room = 0
        while len(self._exposures) > room:
            self._exposures.popleft()
            self._skipped += 1
        self._exposures.append(exposure)
        if self._first_exposure_at is None:
            self._first_exposure_at = time.monotonic()
