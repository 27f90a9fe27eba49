"""A camera's messages as frames, live or from a bag."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from cortex_vision_ros.base.errors import InputError
from cortex_vision_ros.base.faults import Fault, FaultCode
from cortex_vision_ros.camera.frames import DecodedImages, FrameMaker, Optics
from cortex_vision_ros.camera.pairing import Pairer, Timed
from cortex_vision_ros.camera.retina import Frame
from cortex_vision_ros.camera.rig import StereoRig
from cortex_vision_ros.camera.settings import RetinaSettings
from cortex_vision_ros.camera.streams import ImageKind, RawImage, Stream
from cortex_vision_ros.messages.camera_calibration import TopicCalibration
from cortex_vision_ros.messages.cloud_input import CloudInput
from cortex_vision_ros.messages.discovery import image_topics_of
from cortex_vision_ros.messages.images import depth_of, picture_of
from cortex_vision_ros.messages.types import Message, stamp_of

MIN_STAMP_STEP_NS = 1000  # between two frames' stamps: as float seconds they must still differ
NO_STEREO_INFO = "a side-by-side camera has no stereo camera_info: give its files in the parameter `calibration`"


@dataclass(frozen=True)
class Exposure:
    """One moment's image messages, not yet decoded: a frame that is skipped costs nothing."""

    first: Message
    second: Message | None
    stamp: int  # nanoseconds; never that of the exposure before
    skew: int = 0  # nanoseconds by which the second's stamp is later


class CameraInput:
    """Pairs a camera's images, withholds those that are not new or not one camera's, and follows its calibration."""

    def __init__(self, settings: RetinaSettings) -> None:
        self.settings = settings
        self.image_topics = image_topics_of(settings)
        self._calibration: TopicCalibration | None = None
        self._fixed_optics = Optics(fault=Fault(FaultCode.NO_CALIBRATION, NO_STEREO_INFO))
        self._cloud = CloudInput(settings) if settings.takes_cloud else None  # its points are its calibration
        if settings.calibration.strip(", ") and not self._cloud:
            self._fixed_optics = Optics.from_files(settings)
        elif len(self.image_topics) == 2:
            self._calibration = TopicCalibration(settings, self.image_topics)
        # For each image, best first.
        self.info_topics: list[list[str]] = self._calibration.topics if self._calibration else []
        self.two_cameras = ""  # why the topics are taken to carry more than one
        self._streams = [Stream() for _ in self.image_topics]
        self._pairer: Pairer[Message] = Pairer(round(settings.max_skew * 1e9), second_is_depth=bool(settings.depth))
        self._maker = FrameMaker(settings)
        self._withheld: Counter[str] = Counter()  # images, by cause
        self._withheld_by_side = [0 for _ in self.image_topics]
        self._last_stamp = 0
        self._last_own_stamp = 0  # before it was made to differ

    @property
    def optics(self) -> Optics:
        source = self._cloud or self._calibration
        return source.optics if source else self._fixed_optics

    @property
    def rig(self) -> StereoRig | None:
        return self.optics.rig

    @property
    def fault(self) -> str:
        """Why there is no rig."""
        return self.optics.fault

    @property
    def dropped(self) -> int:
        """Frames dropped so far."""
        return max(self._pairer.dropped, *self._withheld_by_side)

    @property
    def is_frozen(self) -> bool:
        return any(stream.is_frozen for stream in self._streams)

    @property
    def why_silent(self) -> str:
        """Why the images that arrive give no exposure, or nothing if they do."""
        if self.two_cameras:
            return self.two_cameras
        for topic, stream in zip(self.image_topics, self._streams, strict=True):
            if stream.is_frozen:
                return _why_frozen(topic)
        return self._pairer.why_unpaired

    def remarks(self) -> list[str]:
        """What became of the images that gave no exposure."""
        remarks = [f"{count} images were withheld: {cause}" for cause, count in self._withheld.items()]
        if self._pairer.unpaired:
            cause = f": {self._pairer.why_unpaired}" if self._pairer.why_unpaired else ""
            remarks.append(f"{self._pairer.unpaired} images had no partner{cause}")
        return remarks

    def add(self, topic: str, message: Message, arrival_ns: int) -> Exposure | None:
        """Take an image or a camera_info, and give the exposure that it completes.

        `arrival_ns` is the bag's time of recording, or the node's clock. It stands in for a zero or stuck stamp.
        """
        if topic in self.image_topics:
            return self._add_image(self.image_topics.index(topic), message, arrival_ns)
        if self._calibration:
            self._calibration.add(topic, message, arrival_ns, [stream.frame_id for stream in self._streams])
        return None

    def decoded(self, exposure: Exposure, optics: Optics | None = None) -> Frame:
        """With the calibration as now known, unless one is given. Raises an InputError for unreadable images."""
        if optics is None and self.two_cameras:
            raise InputError(self.two_cameras)
        if self._cloud:
            return self._cloud.frame(exposure.first, exposure.stamp)
        eyes = [picture_of(exposure.first)]
        depth = None
        frame_id = exposure.first.header.frame_id
        depth_frame_id = ""
        if exposure.second is not None and self.settings.depth:
            depth = depth_of(exposure.second)
            depth_frame_id = exposure.second.header.frame_id
        elif exposure.second is not None:
            eyes.append(picture_of(exposure.second))
            if self.settings.swapped:
                frame_id = exposure.second.header.frame_id
        images = DecodedImages(exposure.stamp, eyes, depth, frame_id, depth_frame_id, exposure.skew)
        return self._maker.frame(images, optics or self.optics)

    def _add_image(self, side: int, message: Message, arrival_ns: int) -> Exposure | None:
        image = _raw_image(message, arrival_ns)
        kind = self._streams[side].classify(image)
        self.two_cameras = self._why_two_cameras(arrival_ns)
        cause = self._why_withheld(self.image_topics[side], kind)
        if cause:
            self._withheld[cause] += 1
            self._withheld_by_side[side] += 1
            return None
        is_stamped = kind is ImageKind.STAMPED
        if len(self.image_topics) == 1:
            return Exposure(message, None, self._unique_stamp(image.stamp_ns if is_stamped else arrival_ns))
        pair = self._pairer.add(side, Timed(message, image.stamp_ns, arrival_ns, is_stamped, image.data.nbytes))
        if pair is None:
            return None
        return Exposure(pair.first, pair.second, self._unique_stamp(pair.stamp_ns), pair.skew_ns)

    def _why_withheld(self, topic: str, kind: ImageKind) -> str:
        if self.two_cameras:
            return self.two_cameras
        if kind is ImageKind.REPEATED:
            return _why_frozen(topic)
        if kind is ImageKind.NEW_FRAME_ID:
            return f"the frame_id of {topic} changed, as if two cameras published on it"
        return ""

    def _why_two_cameras(self, now_ns: int) -> str:
        cure = "give each camera a namespace of its own"
        for topic, stream in zip(self.image_topics, self._streams, strict=True):
            if cameras := stream.cameras.values(now_ns):
                listed = " and ".join(sorted(map(str, cameras)))
                return f"two cameras publish on {topic}, since the frame_id or size alternates ({listed}): {cure}"
        if self._calibration and (topic := self._calibration.alternating_topic(now_ns)):
            return f"two cameras publish on {topic}, since the calibration alternates: {cure}"
        return ""

    def _unique_stamp(self, stamp: int) -> int:
        """Nodes join their inputs by stamp, and even the clock of arrival may stand still."""
        own_stamp = stamp
        if self._last_own_stamp <= stamp <= self._last_stamp:
            stamp = self._last_stamp + MIN_STAMP_STEP_NS
        self._last_own_stamp = own_stamp
        self._last_stamp = stamp
        return stamp


def _raw_image(message: Message, arrival_ns: int) -> RawImage:
    size = f"{message.width}x{message.height}" if hasattr(message, "width") else ""
    return RawImage(stamp_of(message), arrival_ns, message.header.frame_id, size, np.frombuffer(message.data, np.uint8))


def _why_frozen(topic: str) -> str:
    return f"the camera is frozen, since {topic} repeats one image and its stamp: restart its driver"
