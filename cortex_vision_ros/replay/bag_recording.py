"""A bag as a recording: its camera found, its images paired."""

import itertools
from collections import Counter, deque
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

from cortex_vision_ros.base.errors import InputError
from cortex_vision_ros.base.settings import check_name
from cortex_vision_ros.camera.settings import RetinaSettings
from cortex_vision_ros.messages.camera_input import CameraInput
from cortex_vision_ros.messages.cloud_input import arrays_of
from cortex_vision_ros.messages.discovery import with_topics_of
from cortex_vision_ros.messages.robot import TF_TOPICS, Robot
from cortex_vision_ros.messages.types import CLOUD, COMPRESSED, IMAGE, INFO, peek_stamp
from cortex_vision_ros.replay.bags import Bag
from cortex_vision_ros.replay.recording import Moment, Transforms
from cortex_vision_ros.segregation.stage import SegregatorSettings

LOOK_AHEAD_NS = 150 * 10**6  # for which a frame waits for its transforms and the robot's mask
MIN_BUFFERED = 3  # frames: a second camera on the topic shows by the fourth image
MAX_BUFFERED = 12  # frames, to bound memory


@dataclass(frozen=True)
class _Buffered:
    recorded_ns: int
    moment: Moment


def camera_in(bag: Bag, settings: RetinaSettings) -> RetinaSettings:
    """The settings with the bag's own topics."""
    readable = [topic for topic, kind in bag.kinds.items() if kind in (IMAGE, COMPRESSED) and bag.counts[topic]]
    clouds = [topic for topic, kind in bag.kinds.items() if kind == CLOUD and bag.counts[topic]]
    organised = [topic for topic in clouds if _is_organised(bag, topic)]
    # With nothing else to read, any cloud is tried, so that the error says what is wrong with it.
    if organised or readable:
        clouds = organised
    return with_topics_of(readable, settings, bag.kinds, clouds)


def _is_organised(bag: Bag, cloud_topic: str) -> bool:
    """Whether its first cloud is organised and coloured, which a lidar's is not."""
    try:
        for _, kind, _, data in itertools.islice(bag.records([cloud_topic]), 1):
            arrays_of(bag.message(kind, data))
    except InputError:
        return False
    return True


def info_topics_in(bag: Bag, camera: CameraInput) -> list[str]:
    """A topic is there twice if both images share it."""
    return [topic for names in camera.info_topics for topic in names if bag.kinds.get(topic) == INFO]


class BagRecording:
    def __init__(self, bag: Bag, settings: RetinaSettings) -> None:
        self._bag = bag
        self.settings = camera_in(bag, settings)
        self.count = bag.counts[self.settings.left]
        self._corrupt = 0
        self._input = self._new_input()
        rig = self._input.rig
        if rig and rig.left.rectified and rig.right.rectified:  # a subscriber to `play` has no driver to tell by
            self.settings = self.settings.changed({"rectified": True})

    def moments(self, robot: SegregatorSettings) -> Iterator[Moment]:
        self._input = self._new_input()
        self._corrupt = 0
        camera = self._input
        robot_input = Robot()
        robot_topics = Robot.topics(robot)
        camera_topics = [*camera.image_topics, *info_topics_in(self._bag, camera)]
        look_ahead_ns = LOOK_AHEAD_NS if robot_topics else 0
        transforms: Transforms = []
        buffer: deque[_Buffered] = deque()
        for topic, kind, time, data in self._bag.records([*camera_topics, *TF_TOPICS, *robot_topics]):
            while len(buffer) > MIN_BUFFERED:
                has_waited = time >= buffer[0].recorded_ns + look_ahead_ns
                if not has_waited and len(buffer) <= MAX_BUFFERED:
                    break
                yield buffer.popleft().moment
            exposure = None
            try:
                if topic in TF_TOPICS:
                    transforms.append((topic, time, self._bag.as_ros2(kind, data)))
                if topic in robot_topics:
                    robot_input.add(topic, self._bag.message(kind, data))
                elif topic in camera_topics:
                    exposure = camera.add(topic, self._bag.message(kind, data), time)
            except InputError:
                self._corrupt += 1
            if exposure:
                load = partial(camera.decoded, exposure, camera.optics)
                body = partial(robot_input.body, settings=robot)
                buffer.append(_Buffered(time, Moment(exposure.stamp, load, body, transforms)))
                transforms = []
            elif camera.two_cameras and buffer:
                transforms = [entry for waiting in buffer for entry in waiting.moment.transforms] + transforms
                buffer.clear()
        if buffer:
            buffer[-1].moment.transforms.extend(transforms)
        yield from (waiting.moment for waiting in buffer)

    def stamps_on(self, topic: str) -> set[int]:
        check_name(topic, list(self._bag.kinds), "recorded topic")
        return {peek_stamp(data) for *_, data in self._bag.records([topic])}

    def losses(self) -> list[str]:
        losses = [self._bag.damage] if self._bag.damage else []
        if self._corrupt:
            losses.append(f"{self._corrupt} messages were corrupt")
        return losses

    def remarks(self) -> list[str]:
        return self.losses() + self._input.remarks()

    def _new_input(self) -> CameraInput:
        """Knowing each eye's first camera_info, which may have been recorded after the first images."""
        camera = CameraInput(self.settings)
        for topic, count in Counter(info_topics_in(self._bag, camera)).items():
            for _, kind, time, data in itertools.islice(self._bag.records([topic]), count):
                try:
                    camera.add(topic, self._bag.message(kind, data), time)
                except InputError:
                    continue  # it is counted when its turn comes
        return camera
