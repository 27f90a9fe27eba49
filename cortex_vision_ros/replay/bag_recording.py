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

# A frame is held back for its transforms and the robot's mask, and until a second camera would have shown itself.
LOOK_AHEAD_NS = 150 * 10**6
FEWEST_HELD = 3
MOST_HELD = 12


@dataclass(frozen=True)
class _Held:
    recorded_ns: int
    moment: Moment


def camera_in(bag: Bag, settings: RetinaSettings) -> RetinaSettings:
    """The settings with the bag's own topics."""
    readable = [topic for topic, kind in bag.kinds.items() if kind in (IMAGE, COMPRESSED) and bag.counts[topic]]
    clouds = [topic for topic, kind in bag.kinds.items() if kind == CLOUD and bag.counts[topic]]
    pictured = [topic for topic in clouds if _is_a_picture(bag, topic)]
    # With nothing else to read, any cloud is tried, so that the error says what is wrong with it.
    return with_topics_of(readable, settings, bag.kinds, pictured if pictured or readable else clouds)


def _is_a_picture(bag: Bag, cloud_topic: str) -> bool:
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
        if rig and rig.left.rectified and rig.right.rectified:  # whoever hears it played has no driver to tell by
            self.settings = self.settings.changed({"rectified": True})

    def moments(self, robot: SegregatorSettings) -> Iterator[Moment]:
        self._input = self._new_input()
        self._corrupt = 0
        camera = self._input
        parts = Robot()
        robot_topics = Robot.topics(robot)
        camera_topics = [*camera.image_topics, *info_topics_in(self._bag, camera)]
        look_ahead_ns = LOOK_AHEAD_NS if robot_topics else 0
        transforms: Transforms = []
        held: deque[_Held] = deque()
        for topic, kind, time, data in self._bag.records([*camera_topics, *TF_TOPICS, *robot_topics]):
            while len(held) > FEWEST_HELD and (time >= held[0].recorded_ns + look_ahead_ns or len(held) > MOST_HELD):
                yield held.popleft().moment
            exposure = None
            try:
                if topic in TF_TOPICS:
                    transforms.append((topic, time, self._bag.as_ros2(kind, data)))
                if topic in robot_topics:
                    parts.add(topic, self._bag.message(kind, data))
                elif topic in camera_topics:
                    exposure = camera.add(topic, self._bag.message(kind, data), time)
            except InputError:
                self._corrupt += 1
            if exposure:
                load = partial(camera.decoded, exposure, camera.optics)
                held.append(_Held(time, Moment(exposure.stamp, load, partial(parts.body, settings=robot), transforms)))
                transforms = []
            elif camera.two_cameras and held:
                transforms = [entry for waiting in held for entry in waiting.moment.transforms] + transforms
                held.clear()
        if held:
            held[-1].moment.transforms.extend(transforms)
        yield from (waiting.moment for waiting in held)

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
