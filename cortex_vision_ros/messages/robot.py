"""What the robot says of itself, live or from a bag: /tf, /tf_static and an optional mask."""

from collections import deque
from dataclasses import replace

import numpy as np

from cortex_vision_ros.base.errors import InputError
from cortex_vision_ros.base.faults import Fault, FaultCode
from cortex_vision_ros.base.images import Array, check_same_size
from cortex_vision_ros.camera.retina import Frame
from cortex_vision_ros.messages.images import picture_of
from cortex_vision_ros.messages.types import COMPRESSED, IMAGE, TF, Message, stamp_of
from cortex_vision_ros.motion.body import Body, locate_body, parse_volumes
from cortex_vision_ros.motion.transforms import TransformTree
from cortex_vision_ros.segregation.stage import SegregatorSettings

TF_TOPICS = ("/tf", "/tf_static")
MASKS_KEPT = 30
SAME_MOMENT = 5 * 10**6  # nanoseconds between a mask and the image that it is of
FARTHEST_MASK = 100 * 10**6  # of the two masks on either side of an image that has none of its own


def add_transforms(tree: TransformTree, topic: str, message: Message) -> None:
    """A TFMessage that came on one of TF_TOPICS."""
    for link in message.transforms:
        shift = link.transform.translation
        turn = link.transform.rotation
        sample = shift.x, shift.y, shift.z, turn.x, turn.y, turn.z, turn.w
        stamp = None if topic == "/tf_static" else stamp_of(link)
        tree.add(link.header.frame_id, link.child_frame_id, sample, stamp)


class Robot:
    def __init__(self) -> None:
        self._tree = TransformTree()
        self._masks: deque[Message] = deque(maxlen=MASKS_KEPT)

    @staticmethod
    def topics(settings: SegregatorSettings) -> dict[str, tuple[str, ...]]:
        """Those that the settings need, with their types."""
        topics: dict[str, tuple[str, ...]] = {}
        if settings.fixed_frame or settings.exclude:
            topics.update(dict.fromkeys(TF_TOPICS, (TF,)))
        if settings.mask_topic:
            topics[settings.mask_topic] = (IMAGE, COMPRESSED)
        return topics

    def add(self, topic: str, message: Message) -> None:
        """`topic` is one of `topics`, before any remapping."""
        if topic not in TF_TOPICS:
            if self._masks and stamp_of(message) < stamp_of(self._masks[-1]):  # time jumped back
                self._masks.clear()
            self._masks.append(message)
            return
        add_transforms(self._tree, topic, message)

    def has_reached(self, frame: Frame, settings: SegregatorSettings) -> bool:
        """Whether all has come that bears on this frame."""
        if settings.mask_topic and not self._masks_of(frame.stamp):
            return False
        names = [name for volume in parse_volumes(settings.exclude) for name in (volume.start_frame, volume.end_frame)]
        if settings.fixed_frame:
            names.append(settings.fixed_frame)
        return all(self._tree.has_reached(name, frame.frame_id, frame.stamp) for name in names)

    def body(self, frame: Frame, settings: SegregatorSettings) -> Body:
        """At the frame's own moment."""
        body = locate_body(self._tree, frame.frame_id, frame.stamp, settings.fixed_frame, settings.exclude)
        try:
            return replace(body, mask=self._mask(frame, settings.mask_topic)) if settings.mask_topic else body
        except InputError as error:
            return replace(body, fault=Fault(FaultCode.NO_BODY, error))

    def _mask(self, frame: Frame, topic: str) -> Array:
        pictures = [picture_of(message) for message in self._masks_of(frame.stamp)]
        if not pictures:
            raise InputError(
                f"no mask of the robot came on {topic} for this frame: publish one with each image's stamp, or at "
                "10 Hz or more, or clear `mask_topic`"
            )
        masks = [picture.max(axis=2) if picture.ndim == 3 else picture for picture in pictures]
        check_same_size(masks[0], masks[-1], "the robot's next mask")
        return np.logical_or(masks[0], masks[-1])

    def _masks_of(self, stamp: int) -> list[Message]:
        """The frame's own; or else the two on either side of it, since the arm has moved on from the earlier one."""
        if not self._masks:
            return []
        if stamp_of(self._masks[-1]) == 0:  # it holds for ever
            return [self._masks[-1]]
        nearest = min(self._masks, key=lambda mask: abs(stamp_of(mask) - stamp))
        if abs(stamp_of(nearest) - stamp) <= SAME_MOMENT:
            return [nearest]
        before = [mask for mask in self._masks if 0 < stamp - stamp_of(mask) <= FARTHEST_MASK]
        after = [mask for mask in self._masks if 0 < stamp_of(mask) - stamp <= FARTHEST_MASK]
        if before and after:
            return [before[-1], after[0]]
        return []
