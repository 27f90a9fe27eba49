"""What a bag and a folder of images have in common."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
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
class Moment:
    """One frame, to be decoded only if it is wanted."""

    stamp: int
    load: Callable[[], Frame]  # raises a ValueError if it cannot be read
    body: Callable[[Frame], Body] = lambda _: Body()
    transforms: Transforms = field(default_factory=list)  # recorded since the moment before


class Recording(Protocol):
    settings: RetinaSettings  # as they apply to this recording
    count: int  # of frames, or nearly

    def moments(self, robot: SegregatorSettings) -> Iterator[Moment]: ...

    def stamps_on(self, topic: str) -> set[int]: ...

    def remarks(self) -> list[str]:
        """What went wrong in reading, once it is read."""


def selected(recording: Recording, selection: Selection, robot: SegregatorSettings) -> Iterator[Moment]:
    """Transforms of skipped moments go with the next one, but only the static ones from before the start."""
    stamps = recording.stamps_on(selection.only_live) if selection.only_live else None
    first, seen, carried = None, 0, []
    for moment in recording.moments(robot):
        first = moment.stamp if first is None else first
        elapsed = max(moment.stamp - first, 0) / 1e9
        if elapsed > (selection.end or math.inf):
            return
        carried += [entry for entry in moment.transforms if elapsed >= selection.start or entry[0].endswith("_static")]
        if elapsed >= selection.start and (stamps is None or moment.stamp in stamps):
            if seen % selection.stride == 0:
                yield Moment(moment.stamp, moment.load, moment.body, carried)
                carried = []
            seen += 1
