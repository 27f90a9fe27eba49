"""A bag as a recording: its camera found, its images paired."""

from collections import deque
from collections.abc import Iterator
from functools import partial

from cortex_vision_ros.base.errors import InputError
from cortex_vision_ros.base.settings import check_name
from cortex_vision_ros.camera.settings import RetinaSettings
from cortex_vision_ros.messages.camera_input import CameraInput
from cortex_vision_ros.messages.discovery import choose_camera
from cortex_vision_ros.messages.robot import TF_TOPICS, Robot
from cortex_vision_ros.messages.types import COMPRESSED, IMAGE, INFO, peek_stamp
from cortex_vision_ros.replay.bags import Bag
from cortex_vision_ros.replay.recording import Moment, Transforms
from cortex_vision_ros.segregation.stage import SegregatorSettings

LOOK_AHEAD, MOST_HELD = 150 * 10**6, 12  # nanoseconds and frames for which a frame waits for its transforms and mask
DEFAULTS = RetinaSettings()


def image_topics(bag: Bag) -> list[str]:
    return [topic for topic, kind in bag.kinds.items() if kind in (IMAGE, COMPRESSED) and bag.counts[topic]]


def with_topics_of(topics: list[str], settings: RetinaSettings) -> RetinaSettings:
    """The camera that the settings name, or if they name none, the one that there is."""
    if (settings.left, settings.right, settings.depth) == (
        DEFAULTS.left,
        DEFAULTS.right,
        "",
    ) and not settings.side_by_side:
        return settings.changed(choose_camera(topics))
    changes = {}
    for role in ("left",) if settings.side_by_side else ("left", "depth" if settings.depth else "right"):
        name = getattr(settings, role)
        spellings = [
            base + end
            for base in (name, "/" + name.lstrip("/"), name.lstrip("/"))
            for end in ("", "/compressed", "/compressedDepth")
        ]
        if not (present := [spelling for spelling in spellings if spelling in topics]):
            raise InputError(
                f"there is no image topic {name}: give --{role} one of "
                f"{', '.join(topics) or 'none, since there are none'}"
            )
        changes[role] = present[0]
    return settings.changed(changes)


class BagRecording:
    def __init__(self, bag: Bag, settings: RetinaSettings) -> None:
        self._bag, self.settings = bag, with_topics_of(image_topics(bag), settings)
        self.count = bag.counts[self.settings.left]
        self._corrupt = 0
        self._input = self._camera()

    def _camera(self) -> CameraInput:
        """Knowing each eye's first camera_info, which may have been recorded after the first images."""
        camera = CameraInput(self.settings)
        for names in camera.info_topics:
            for topic, kind, _, data in self._bag.records(
                [name for name in names if self._bag.kinds.get(name) == INFO]
            ):
                camera.add(topic, self._bag.message(kind, data))
                break
        return camera

    def moments(self, robot: SegregatorSettings) -> Iterator[Moment]:
        self._input = camera = self._camera()
        parts, transforms, held = Robot(), Transforms(), deque[tuple[int, Moment]]()
        infos = [topic for names in camera.info_topics for topic in names if self._bag.kinds.get(topic) == INFO]
        needed = Robot.topics(robot)
        for topic, kind, time, data in self._bag.records([*camera.image_topics, *infos, *TF_TOPICS, *needed]):
            while held and (not needed or time > held[0][0] + LOOK_AHEAD or len(held) > MOST_HELD):
                yield held.popleft()[1]
            try:
                if topic in TF_TOPICS:
                    transforms.append((topic, time, self._bag.as_ros2(kind, data)))
                if topic in needed:
                    parts.add(topic, self._bag.message(kind, data))
                elif topic not in TF_TOPICS and (exposure := camera.add(topic, self._bag.message(kind, data))):
                    held.append(
                        (
                            time,
                            Moment(exposure.stamp, exposure.decoded, partial(parts.body, settings=robot), transforms),
                        )
                    )
                    transforms = []
            except InputError:
                self._corrupt += 1
        if held:
            held[-1][1].transforms.extend(transforms)
        yield from (moment for _, moment in held)

    def stamps_on(self, topic: str) -> set[int]:
        check_name(topic, list(self._bag.kinds), "recorded topic")
        return {peek_stamp(data) for *_, data in self._bag.records([topic])}

    def remarks(self) -> list[str]:
        pairer = self._input.pairer
        apart = (
            f"; the last were {pairer.nearest_miss / 1e6:.0f} ms apart, and `max_skew` sets the limit"
            if pairer.nearest_miss
            else ""
        )
        remarks = [self._bag.damage, f"{self._corrupt} messages were corrupt" * bool(self._corrupt)]
        return [
            remark
            for remark in [*remarks, f"{pairer.unpaired} images had no partner{apart}" * bool(pairer.unpaired)]
            if remark
        ]
