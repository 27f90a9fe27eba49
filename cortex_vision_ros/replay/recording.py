"""What a bag, a video and a folder of images have in common."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import Protocol

from cortex_vision_ros.base.settings import Settings, setting
from cortex_vision_ros.camera.retina import Frame
from cortex_vision_ros.camera.settings import RetinaSettings
from cortex_vision_ros.motion.body import Body
from cortex_vision_ros.segregation.stage import SegregatorSettings

Transforms = list[tuple[str, int, bytes]]  # topic, time and serialised TFMessage


@dataclass(frozen=True)
class Selection(Settings):
    start: float = setting(0.0, "Skip this long from the first frame.", "s", (0, 1e9))
    end: float = setting(0.0, "Stop this long after the first frame; 0 is the end.", "s", (0, 1e9))
    stride: int = setting(1, "Take one frame in this many.", within=(1, 10**6))
    only_live: str = setting(
        "", "Take only the frames that a recorded run published on this topic, such as /cortex/objects."
    )
    rate: float = setting(10.0, "The frame rate of a folder of images with no times.", "Hz", (0.01, 1000))


@dataclass(frozen=True)
class Place:
    """Where a chosen frame lies."""

    index: int = 0  # among the chosen frames, from 0
    number: int = 1  # among all the recording's, from 1
    elapsed: float = 0.0  # seconds from the recording's first frame
    stamp: int = 0  # nanoseconds


@dataclass(frozen=True)
class Moment:
    """One frame, to be decoded only if it is wanted."""

    stamp: int  # nanoseconds
    load: Callable[[], Frame]  # raises an InputError if it cannot be read
    body: Callable[[Frame], Body] = lambda _: Body()
    transforms: Transforms = field(default_factory=list)  # recorded since the moment before
    place: Place = Place()  # once it is selected


class Recording(Protocol):
    settings: RetinaSettings  # as they apply to this recording
    count: int  # of frames, or nearly

    def moments(self, robot: SegregatorSettings) -> Iterator[Moment]: ...

    def stamps_on(self, topic: str) -> set[int]: ...

    def losses(self) -> list[str]:
        """Those of the remarks that mean that part of the recording could not be read."""

    def remarks(self) -> list[str]:
        """What went wrong in reading, once it is read."""


def selected(recording: Recording, selection: Selection, robot: SegregatorSettings) -> Iterator[Moment]:
    """Transforms of skipped moments go with the next one, but only the static ones from before the start."""
    stamps = recording.stamps_on(selection.only_live) if selection.only_live else None
    first_stamp: int | None = None
    candidates = 0
    pending: Transforms = []
    for number, moment in enumerate(recording.moments(robot), 1):
        if first_stamp is None:
            first_stamp = moment.stamp
        elapsed = (moment.stamp - first_stamp) / 1e9
        if selection.end and elapsed > selection.end:
            return
        if selection.start and elapsed < selection.start:
            pending += [(topic, time, data) for topic, time, data in moment.transforms if topic.endswith("_static")]
            continue
        pending += moment.transforms
        if stamps is not None and moment.stamp not in stamps:
            continue
        if candidates % selection.stride == 0:
            place = Place(candidates // selection.stride, number, elapsed, moment.stamp)
            yield replace(moment, transforms=pending, place=place)
            pending = []
        candidates += 1
