"""What a replay leaves behind: a bag, detections and a video. Each is written as it goes."""

import json
import struct
import sys
from collections.abc import Iterable
from functools import partial
from pathlib import Path

import cv2
from rosbags.interfaces import Connection, Qos, QosDurability, QosHistory, QosLiveliness, QosReliability, QosTime
from rosbags.rosbag2 import CompressionFormat, CompressionMode, StoragePlugin, Writer
from rosbags.rosbag2.storage_mcap import McapWriter

from cortex_vision_ros.base.errors import InputError
from cortex_vision_ros.base.images import Array, shrunk, size_of
from cortex_vision_ros.base.settings import check_name
from cortex_vision_ros.gist.shapes import Shape
from cortex_vision_ros.messages.detections import quaternion_of
from cortex_vision_ros.messages.topics import LATCHED, TOPICS, encode
from cortex_vision_ros.messages.types import TF, peek_stamp, typestore
from cortex_vision_ros.parameters.nodes import NAMESPACE
from cortex_vision_ros.percept import Percept
from cortex_vision_ros.replay.recording import Transforms
from cortex_vision_ros.segregation.objects import ProtoObject

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

COSTLY_TOPICS = ("grasps", "free_space")
SMALL_TOPICS = [name for name, topic in TOPICS.items() if not topic.bytes_a_pixel and name not in COSTLY_TOPICS]
DEFAULT_TOPICS = ["depth/image", *SMALL_TOPICS, *LATCHED]
VIDEO_SIDE_PX = 1280  # the longer side, at most
# The video's rate is kept between these, in case the first two stamps are odd.
MIN_VIDEO_RATE_HZ = 1
MAX_VIDEO_RATE_HZ = 120
ZSTD_LEVEL = 1  # on depth, half the time of the default, for a tenth more bytes
CDR_HEADER_BYTES = 4  # before every serialised message
CDR_LENGTH_BYTES = 4  # before a sequence's items

_UNSET = QosTime(0, 0)
_LATCHED_QOS = Qos(
    history=QosHistory.KEEP_LAST,
    depth=100,
    reliability=QosReliability.RELIABLE,
    durability=QosDurability.TRANSIENT_LOCAL,
    deadline=_UNSET,
    lifespan=_UNSET,
    liveliness=QosLiveliness.AUTOMATIC,
    liveliness_lease_duration=_UNSET,
    avoid_ros_namespace_conventions=False,
)


def chosen_topics(words: list[str] | None) -> list[str]:
    """Names with or without the namespace, apart or joined by commas; or `all`."""
    known = [*TOPICS, *LATCHED]
    names = []
    for spelling in ",".join(words or DEFAULT_TOPICS).split(","):
        if spelling.strip():
            name = spelling.strip().removeprefix(NAMESPACE).strip("/")
            check_name(name, [*known, "all"], "topic")
            names.append(name)
    return known if "all" in names else list(dict.fromkeys(names))


class BagWriter:
    """MCAP. Its chunks are compressed inside the file, which ROS 2 and Foxglove read without being told.

    It has one clock, that of the frames' stamps. The times at which the input was recorded may be of another.
    """

    def __init__(self, path: Path, topics: list[str]) -> None:
        self._topics = topics
        self._connections: dict[str, Connection] = {}
        self._writer = Writer(path, version=8, storage_plugin=StoragePlugin.MCAP)
        self._writer.set_compression(CompressionMode.STORAGE, CompressionFormat.ZSTD)
        self._writer.open()
        storage = self._writer.storage
        if isinstance(storage, McapWriter):  # rosbags has no option for the level
            storage.compressor = partial(zstd.compress, level=ZSTD_LEVEL)
        self._now: int | None = None  # nanoseconds

    def add(self, percept: Percept, transforms: Transforms) -> None:
        """The transforms go in their order, each as near its own stamp as it can between the last frame and this."""
        stamp = percept.frame.stamp
        time = stamp if self._now is None else self._now
        for topic, _, message in transforms:
            time = min(max(time, _first_stamp(message)), stamp)
            self._write(topic, TF, time, message, latched=topic.endswith("_static"))
        self._now = stamp
        for topic in self._topics:
            data = encode(topic, percept) if topic in TOPICS else None
            if data:
                self._write(f"{NAMESPACE}/{topic}", TOPICS[topic].kind, stamp, data, latched=False)

    def add_latched(self, topic: str, time: int, data: bytes) -> None:
        if topic in self._topics:
            self._write(f"{NAMESPACE}/{topic}", LATCHED[topic], time, data, latched=True)

    def _write(self, topic: str, kind: str, time: int, data: bytes, latched: bool) -> None:
        if topic not in self._connections:
            self._connections[topic] = self._writer.add_connection(
                topic, kind, typestore=typestore(), offered_qos_profiles=[_LATCHED_QOS] if latched else []
            )
        self._writer.write(self._connections[topic], max(time, 0), data)

    def close(self) -> None:
        self._writer.close()


def _first_stamp(transforms: bytes) -> int:
    """Nanoseconds, of the first transform in a serialised TFMessage. It is 0 if there is none."""
    try:
        return peek_stamp(transforms[:CDR_HEADER_BYTES] + transforms[CDR_HEADER_BYTES + CDR_LENGTH_BYTES :])
    except (struct.error, IndexError):
        return 0


def _rounded(values: Iterable[float], digits: int = 4) -> list[float]:
    return [round(float(value), digits) for value in values]


def _object_fields(proto_object: ProtoObject) -> dict[str, object]:
    category, score = proto_object.ranking[0]
    return {
        "id": proto_object.track_id,
        "category": category,
        "score": round(score, 3),
        "center": _rounded(proto_object.center),
        "size": _rounded(proto_object.size),
        "orientation": _rounded(quaternion_of(proto_object.axes)),
        "window": proto_object.window,
    }


def _shape_fields(shape: Shape) -> dict[str, object]:
    return {
        "kind": shape.kind,
        "center": _rounded(shape.center, 1),
        "size": _rounded(shape.size, 1),
        "angle": round(shape.angle, 3),
    }


def detections_line(percept: Percept) -> str:
    """One frame as JSON. `objects` is null, not empty, where the camera was blind."""
    line = {
        "stamp": percept.frame.stamp,
        "frame_id": percept.frame.frame_id,
        "blind": percept.blind or None,
        "objects": None if percept.blind else [_object_fields(proto_object) for proto_object in percept.objects],
        "scene": percept.gist.scene.name if percept.gist else None,
        "fixations": [_rounded((fixation.x, fixation.y), 1) for fixation in percept.fixations],
        "shapes": [_shape_fields(shape) for shape in percept.shapes],
    }
    return json.dumps(line, ensure_ascii=False) + "\n"


class VideoWriter:
    """Its rate is that of the first two frames, and its size that of the first."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._first_image: Array | None = None  # held back until the rate is known
        self._first_stamp = 0
        self._video: cv2.VideoWriter | None = None

    def add(self, stamp: int, image: Array) -> None:
        """`stamp` is nanoseconds, and `image` uint8 BGR."""
        if self._first_image is None:
            image = shrunk(image, VIDEO_SIDE_PX)
            even_size = [max(side // 2 * 2, 16) for side in size_of(image)]  # as the codec needs
            self._first_image = cv2.resize(image, even_size)
            self._first_stamp = stamp
            return
        if self._video is None:
            rate = 1e9 / max(stamp - self._first_stamp, 1)
            self._video = self._begin(self._first_image, min(max(rate, MIN_VIDEO_RATE_HZ), MAX_VIDEO_RATE_HZ))
        if image.shape != self._first_image.shape:
            image = cv2.resize(image, size_of(self._first_image))
        self._video.write(image)

    def close(self) -> None:
        if self._video is None and self._first_image is not None:
            self._video = self._begin(self._first_image, MIN_VIDEO_RATE_HZ)
        if self._video is not None:
            self._video.release()

    def _begin(self, image: Array, rate: float) -> cv2.VideoWriter:
        codec = cv2.VideoWriter_fourcc(*"mp4v")
        video = cv2.VideoWriter(str(self._path.absolute()), cv2.CAP_FFMPEG, codec, round(rate), size_of(image))
        if not video.isOpened():
            raise InputError(f"this OpenCV cannot write {self._path}: install one with FFmpeg, or give --no-video")
        video.write(image)
        return video
