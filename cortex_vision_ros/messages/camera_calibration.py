"""A camera's calibration, as its camera_info topics give it."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from cortex_vision_ros.base.errors import InputError
from cortex_vision_ros.base.faults import Fault, FaultCode
from cortex_vision_ros.camera.frames import Optics
from cortex_vision_ros.camera.model import Camera
from cortex_vision_ros.camera.plausibility import check_lens
from cortex_vision_ros.camera.rig import StereoRig
from cortex_vision_ros.camera.settings import RetinaSettings
from cortex_vision_ros.camera.streams import Alternation
from cortex_vision_ros.messages.camera_info import TX, InfoValues, values_of
from cortex_vision_ros.messages.discovery import info_topics
from cortex_vision_ros.messages.drivers import RECTIFIED_IF_UNDISTORTED
from cortex_vision_ros.messages.types import Message


class TopicCalibration:
    """`optics` is a new object only when the calibration has changed."""

    def __init__(self, settings: RetinaSettings, image_topics: Sequence[str]) -> None:
        self._settings = settings
        self.topics = info_topics(image_topics)
        self._received: list[dict[str, InfoValues]] = [{} for _ in image_topics]  # for each image, by topic
        self._alternations: dict[str, Alternation] = defaultdict(Alternation)
        self.optics = self._optics()

    def add(self, topic: str, info: Message, arrival_ns: int, frame_ids: Sequence[str | None]) -> None:
        """`frame_ids` are the image topics', where known."""
        values = values_of(info)
        sides = [side for side, names in enumerate(self.topics) if topic in names]
        if len(sides) == 1:
            self._alternations[topic].add(values, arrival_ns)
        elif sides:
            sides = self._owners(topic, values, info.header.frame_id, frame_ids)
        before = self._chosen()
        for side in sides:
            self._received[side][topic] = values
        if self._chosen() != before:
            self.optics = self._optics()

    def alternating_topic(self, now_ns: int) -> str:
        """One that carries two calibrations by turns, or nothing."""
        for topic, alternation in self._alternations.items():
            if alternation.values(now_ns):
                return topic
        return ""

    def _owners(self, topic: str, values: InfoValues, frame_id: str, frame_ids: Sequence[str | None]) -> list[int]:
        """Gazebo puts both cameras' camera_info on one topic. Whose is this one?"""
        if not self._settings.depth and values.p[TX] < 0:
            return [1]
        if None not in frame_ids and frame_ids.count(frame_id) == 1:
            owner = frame_ids.index(frame_id)
            return [owner] if topic in self._received[1 - owner] else [0, 1]
        right = self._received[1].get(topic)
        if not self._settings.depth and right is not None and right.p[TX] < 0:
            return [0]
        return [0, 1]

    def _chosen(self) -> list[InfoValues | None]:
        """For each image, the values on the best of its topics that has had a message."""
        return [
            next((received[name] for name in names if name in received), None)
            for names, received in zip(self.topics, self._received, strict=True)
        ]

    def _optics(self) -> Optics:
        chosen = self._chosen()
        depth = chosen.pop() if self._settings.depth else None
        if None in chosen:
            topic = self.topics[chosen.index(None)][0]
            cure = "Publish it, or set the parameter `calibration`"
            return Optics(
                fault=Fault(FaultCode.NO_CALIBRATION, f"there is no calibration: nothing came on {topic}. {cure}")
            )
        eyes = [values for values in chosen if values]
        optics = self._optics_of(eyes, depth)
        if all(values.binning == (1, 1) for values in eyes):
            return optics
        unbinned = [replace(values, binning=(1, 1)) for values in eyes]
        if depth is not None:
            depth = replace(depth, binning=(1, 1))
        return replace(optics, unbinned=self._optics_of(unbinned, depth))

    def _optics_of(self, eyes: list[InfoValues], depth: InfoValues | None) -> Optics:
        try:
            for values in eyes:
                check_lens(values.sensor(), self._settings.off_centre)
            rig = StereoRig.of_cameras([self._camera(values) for values in eyes], self._settings)
            return Optics(rig, depth_camera=self._depth_camera(depth))
        except InputError as error:
            return Optics(fault=Fault(FaultCode.BAD_CALIBRATION, error))

    def _depth_camera(self, values: InfoValues | None) -> Camera | None:
        if values is None or self._settings.aligned or not (any(values.k) or any(values.p)):
            return None
        return self._camera(values)

    def _camera(self, values: InfoValues) -> Camera:
        """That of the images as they come, raw or rectified."""
        camera = values.published()
        driver_says_rectified = self._settings.driver in RECTIFIED_IF_UNDISTORTED and not camera.is_distorted
        return camera.as_rectified() if self._settings.takes_rectified or driver_says_rectified else camera
