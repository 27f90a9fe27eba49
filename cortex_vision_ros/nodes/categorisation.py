"""The categorisation node."""

import time
from concurrent.futures import Future, ThreadPoolExecutor

from rclpy.qos import DurabilityPolicy, QoSProfile

from cortex_vision_ros.base.errors import InputError
from cortex_vision_ros.messages import detections
from cortex_vision_ros.messages.topics import LATCHED, latched_messages
from cortex_vision_ros.nodes.health import ERROR, OK
from cortex_vision_ros.nodes.inbox import DEPTH, IMAGE, INFO, ros_type
from cortex_vision_ros.nodes.stage_node import StageNode, owned_array
from cortex_vision_ros.percept import Percept
from cortex_vision_ros.recognition.gallery import Gallery
from cortex_vision_ros.recognition.stage import Categoriser, CategorySettings, Recognisers

NEEDED = ["proto_objects", "labels", DEPTH, IMAGE, INFO]
RETRY = 30.0  # seconds before missing weights are looked for again


class CategorisationNode(StageNode):
    """Loading and learning happen beside the frames, which meanwhile get the old answers or `unknown`."""

    NAME, USES_GALLERY = "categorisation", True

    def begin(self) -> None:
        self._stage = Categoriser(self.settings)
        self._learner = ThreadPoolExecutor(1)
        self._library = Gallery(self.gallery.path)
        self._learning: Future[Recognisers] | None = None
        self._failure, self._failed_at, self._stale = "", 0.0, True
        latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        self._latched = {
            topic: self.create_publisher(ros_type(kind), topic, latched) for topic, kind in LATCHED.items()
        }

    def configure(self, settings: CategorySettings) -> None:
        self._stage.settings, self._stale = settings, True

    def gallery_changed(self) -> None:
        self._stale = True

    def inputs(self) -> list[str]:
        return [*NEEDED, "fixations", *self.scene_inputs()]

    def tick(self, active: bool) -> None:
        super().tick(active)
        if self._learning and self._learning.done():
            self._adopt(self._learning)
        if not self._learning and (self._stale or (self._failure and time.monotonic() - self._failed_at > RETRY)):
            self._learning, self._stale = self._learner.submit(self._learn, self._stage.settings), False

    def _learn(self, settings: CategorySettings) -> Recognisers:
        recognisers = Recognisers.taught_by(self._library, settings)
        recognisers.prepare()
        return recognisers

    def _adopt(self, learning: "Future[Recognisers]") -> None:
        self._learning = None
        try:
            recognisers = learning.result()
        except InputError as error:
            self._failure, self._failed_at = str(error), time.monotonic()
            return
        self._stage.use(recognisers)
        self._failure, now = "", self.get_clock().now().nanoseconds
        about = latched_messages(
            now, recognisers.names, self._stage.settings, str(self.gallery.path), self.catalogue.revision
        )
        for topic, data in about.items():
            self._latched[topic].publish(data)

    def trouble(self, active: bool) -> tuple[int, str]:
        if self._failure:
            return ERROR, self._failure
        return (
            super().trouble(active)
            if self._stage.recognisers
            else (OK, "loading the networks; objects are `unknown` until then")
        )

    def step(self) -> Percept | None:
        if not (messages := self.inbox.take(NEEDED)):
            return None
        frame, fixations = self.frame_of(messages), self.inbox.latest("fixations")
        found = detections.segregation_of(owned_array(messages["labels"]), messages["proto_objects"])
        attended = detections.track_ids(fixations) if fixations else []
        assert frame.rig
        objects = self._stage.update(
            frame.left, owned_array(messages[DEPTH]), frame.rig, found, attended, frame.seconds, self.scene_context()
        )
        return Percept(frame, found=found, categorised=objects)
