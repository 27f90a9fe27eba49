"""A camera's messages as frames, live or from a bag."""

from dataclasses import dataclass

from cortex_vision_ros.base import images
from cortex_vision_ros.base.errors import InputError
from cortex_vision_ros.camera.pairing import Pairer
from cortex_vision_ros.camera.retina import Frame
from cortex_vision_ros.camera.rig import StereoRig
from cortex_vision_ros.camera.settings import RetinaSettings
from cortex_vision_ros.messages.camera_info import camera_of, values_of
from cortex_vision_ros.messages.images import depth_of, picture_of
from cortex_vision_ros.messages.types import Message, stamp_of


def info_topics(image_topic: str) -> list[str]:
    """Beside the image, as ROS has it, or below it, as ZED's wrapper also does."""
    base = image_topic.removesuffix("/compressed").removesuffix("/compressedDepth")
    return [f"{base.rpartition('/')[0]}/camera_info", f"{base}/camera_info"]


def rig_from_files(settings: RetinaSettings) -> StereoRig | None:
    paths = [path.strip() for path in settings.calibration.split(",")]
    return StereoRig.load(*paths, baseline=settings.baseline) if settings.calibration else None


@dataclass(frozen=True)
class Exposure:
    """One moment's image messages, not yet decoded: a frame that is skipped costs nothing."""

    first: Message
    second: Message | None
    rig: StereoRig | None
    fault: str
    settings: RetinaSettings

    @property
    def stamp(self) -> int:
        return stamp_of(self.first)

    def decoded(self) -> Frame:
        """Raises an InputError if the images cannot be read."""
        first, second = self.first, self.second
        right = depth = None
        if second is None:
            left, right = images.halves(images.to_bytes([picture_of(first)])[0])
        elif self.settings.depth:
            (left,), depth = images.to_bytes([picture_of(first)]), depth_of(second)
        else:
            left, right = images.to_bytes([picture_of(first), picture_of(second)])
        frame_id, skew = self.settings.frame_id or first.header.frame_id, stamp_of(second or first) - self.stamp
        return Frame(self.stamp, left, right, depth, self.rig, frame_id, skew, self.fault)


class CameraInput:
    def __init__(self, settings: RetinaSettings) -> None:
        self.settings = settings
        self.image_topics = (
            [settings.left] if settings.side_by_side else [settings.left, settings.depth or settings.right]
        )
        if len(set(self.image_topics)) < len(self.image_topics):
            raise InputError(f"both images are {settings.left}: give two topics, or set `side_by_side`")
        self._from_files = rig_from_files(settings)
        eyes = [] if self._from_files else self.image_topics[: 1 if settings.depth else 2]
        self.info_topics = [info_topics(topic) for topic in eyes]
        self.pairer: Pairer[Message] = Pairer(round(settings.max_skew * 1e9))
        self._infos: list[Message | None] = [None] * len(eyes)
        self.rig, self.fault = self._rig()

    def add(self, topic: str, message: Message) -> Exposure | None:
        """Take an image or a camera_info, and give the exposure that it completes."""
        if topic not in self.image_topics:
            self._add_info(topic, message)
            return None
        side = self.image_topics.index(topic)
        pair = (message, None) if self.settings.side_by_side else self.pairer.add(side, stamp_of(message), message)
        return Exposure(pair[0], pair[1], self.rig, self.fault, self.settings) if pair else None

    def _add_info(self, topic: str, info: Message) -> None:
        for side, names in enumerate(self.info_topics):
            known = self._infos[side]
            if topic in names and (known is None or values_of(known) != values_of(info)):
                self._infos[side] = info
                self.rig, self.fault = self._rig()

    def _rig(self) -> tuple[StereoRig | None, str]:
        if self._from_files:
            return StereoRig.of_depth_camera(self._from_files.left) if self.settings.depth else self._from_files, ""
        if self.settings.side_by_side:
            return (
                None,
                "a side-by-side camera has no stereo camera_info: give its files in the parameter `calibration`",
            )
        for names, info in zip(self.info_topics, self._infos, strict=True):
            if info is None:
                return (
                    None,
                    (
                        f"there is no calibration: nothing came on {names[0]}. Publish it, or set "
                        "the parameter `calibration`"
                    ),
                )
        try:
            cameras = [camera_of(info) for info in self._infos]
            if self.settings.depth:
                return StereoRig.of_depth_camera(
                    cameras[0].as_rectified() if self.settings.takes_rectified else cameras[0]
                ), ""
            return StereoRig.of(cameras[0], cameras[1], self.settings.baseline), ""
        except InputError as error:
            return None, str(error)
