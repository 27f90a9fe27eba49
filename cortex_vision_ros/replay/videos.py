"""Video files as a recording: one with the eyes side by side, or a folder with one for each eye."""

import itertools
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path

import cv2

from cortex_vision_ros.base.errors import InputError
from cortex_vision_ros.base.images import check_size
from cortex_vision_ros.camera.frames import DecodedImages, FrameMaker
from cortex_vision_ros.camera.settings import RetinaSettings
from cortex_vision_ros.replay.folders import FileRecording, optics_for
from cortex_vision_ros.replay.listings import FIRST_STAMP_NS
from cortex_vision_ros.replay.recording import Moment
from cortex_vision_ros.segregation.stage import SegregatorSettings

VIDEO_SUFFIXES = (".mp4", ".avi", ".mkv", ".mov", ".webm", ".m4v")
COUNTED_SUFFIXES = (".mp4", ".avi", ".mov", ".m4v")  # the others' number of frames is a guess from their duration
MAX_RATE_HZ = 1000  # containers with no rate give their time base instead


def videos_at(path: Path) -> list[Path]:
    """The file itself, or a folder's left and right videos. Empty if it is neither."""
    if not path.is_dir():
        return [path] if path.suffix.lower() in VIDEO_SUFFIXES else []
    files = [file for file in sorted(path.iterdir()) if file.suffix.lower() in VIDEO_SUFFIXES]
    eyes = [file for side in ("left", "right") for file in files if file.stem.lower() == side]
    return eyes if [file.stem.lower() for file in eyes] == ["left", "right"] else []


class VideoRecording(FileRecording):
    def __init__(self, files: list[Path], settings: RetinaSettings, rate: float) -> None:
        if len(files) == 1 and not settings.side_by_side:
            raise InputError(
                f"{files[0]} is one video: give --camera usb if it has both eyes side by side, "
                "or else the folder that has a video called left and one called right"
            )
        self._files = files
        self.settings = settings.changed({"depth": ""})
        counts = []
        for file in files:
            with _opened(file) as video:
                counts.append(max(round(video.get(cv2.CAP_PROP_FRAME_COUNT)), 0))
                own_rate = video.get(cv2.CAP_PROP_FPS)
        if len(set(counts)) > 1:
            raise InputError(
                f"{files[0]} has {counts[0]} frames and {files[1]} has {counts[1]}, so they cannot be paired: "
                "cut both to the same moments"
            )
        self.count = counts[0]
        self._rate = own_rate if 0 < own_rate < MAX_RATE_HZ else rate
        self._optics = optics_for(files[0].parent, self.settings)
        self._damage = ""

    def moments(self, robot: SegregatorSettings) -> Iterator[Moment]:
        self.check_needs_no_topics(robot)
        maker = FrameMaker(self.settings)
        stamp = 0
        with ExitStack() as stack:
            videos = [stack.enter_context(_opened(file)) for file in self._files]
            for index in itertools.count():
                reads = [video.read() for video in videos]
                eyes = [image for was_read, image in reads if was_read]
                if len(eyes) < len(videos):
                    self._note_end(index)
                    return
                shown_at = FIRST_STAMP_NS + round(videos[0].get(cv2.CAP_PROP_POS_MSEC) * 1e6)
                # Older OpenCV gives the last frames of a file the time 0.
                stamp = shown_at if shown_at > stamp else stamp + round(1e9 / self._rate)
                yield Moment(stamp, partial(maker.frame, DecodedImages(stamp, eyes), self._optics))

    def losses(self) -> list[str]:
        return [self._damage] if self._damage else []

    def remarks(self) -> list[str]:
        return self.losses()

    def _note_end(self, frames_read: int) -> None:
        if frames_read < self.count and self._files[0].suffix.lower() in COUNTED_SUFFIXES:
            self._damage = f"the video is cut short or damaged after {frames_read} of its {self.count} frames"


@contextmanager
def _opened(file: Path) -> Iterator[cv2.VideoCapture]:
    video = cv2.VideoCapture(str(file.absolute()))
    try:
        if not video.isOpened():
            raise InputError(f"{file} is broken, or not a video that OpenCV can read: convert it to MP4")
        check_size(round(video.get(cv2.CAP_PROP_FRAME_WIDTH)), round(video.get(cv2.CAP_PROP_FRAME_HEIGHT)), str(file))
        yield video
    finally:
        video.release()
