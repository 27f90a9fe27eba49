"""What the robot says of itself, live or from a bag: /tf, /tf_static and an optional mask."""

from collections import deque

from cortex_vision_ros.camera.retina import Frame
from cortex_vision_ros.messages.images import picture_of
from cortex_vision_ros.messages.types import COMPRESSED, IMAGE, TF, Message, stamp_of
from cortex_vision_ros.motion.body import Body, locate_body
from cortex_vision_ros.motion.transforms import TransformTree
from cortex_vision_ros.segregation.stage import SegregatorSettings

TF_TOPICS = ("/tf", "/tf_static")
MASKS_KEPT = 30
OLDEST_MASK = 100 * 10**6  # nanoseconds from the image; a mask stamped 0 holds for ever


class Robot:
    def __init__(self) -> None:
        self._tree = TransformTree()
        self._masks: deque[Message] = deque(maxlen=MASKS_KEPT)

    @staticmethod
    def topics(settings: SegregatorSettings) -> dict[str, tuple[str, ...]]:
        """Those that the settings need, with their types."""
        transforms: dict[str, tuple[str, ...]] = dict.fromkeys(
            TF_TOPICS * bool(settings.fixed_frame or settings.exclude), (TF,)
        )
        return transforms | ({settings.mask_topic: (IMAGE, COMPRESSED)} if settings.mask_topic else {})

    def add(self, topic: str, message: Message) -> None:
        if not hasattr(message, "transforms"):
            self._masks.append(message)
            return
        for link in message.transforms:
            shift, turn = link.transform.translation, link.transform.rotation
            sample = shift.x, shift.y, shift.z, turn.x, turn.y, turn.z, turn.w
            self._tree.add(
                link.header.frame_id, link.child_frame_id, sample, None if topic.endswith("_static") else stamp_of(link)
            )

    def body(self, frame: Frame, settings: SegregatorSettings) -> Body:
        mask = None
        if settings.mask_topic:
            gaps = [abs(stamp_of(message) - frame.stamp) if stamp_of(message) else 0 for message in self._masks]
            if min(gaps, default=OLDEST_MASK) >= OLDEST_MASK:
                return Body(
                    fault=(
                        f"no mask of the robot came on {settings.mask_topic} for this frame: publish "
                        "it, or clear `mask_topic`"
                    )
                )
            mask = picture_of(self._masks[len(gaps) - 1 - gaps[::-1].index(min(gaps))])
            mask = mask.max(axis=2) if mask.ndim == 3 else mask
        return locate_body(self._tree, frame.frame_id, frame.stamp, settings.fixed_frame, settings.exclude, mask)
