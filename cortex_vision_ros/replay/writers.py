"""What a replay leaves behind: a bag, detections and a video. Each is written as it goes."""

import json
from pathlib import Path
from typing import Any

import cv2
from rosbags.interfaces import Qos, QosDurability, QosHistory, QosLiveliness, QosReliability, QosTime
from rosbags.rosbag2 import CompressionFormat, CompressionMode, StoragePlugin, Writer

from cortex_vision_ros.base.errors import InputError
from cortex_vision_ros.base.images import Array, shrunk, size_of
from cortex_vision_ros.base.settings import check_name
from cortex_vision_ros.messages.detections import quaternion_of
from cortex_vision_ros.messages.topics import LATCHED, TOPICS, encode
from cortex_vision_ros.messages.types import TF, typestore
from cortex_vision_ros.parameter_files import NAMESPACE
from cortex_vision_ros.percept import Percept

DEFAULT_TOPICS = ["depth/image", *(name for name, topic in TOPICS.items() if not topic.bytes_a_pixel), *LATCHED]
VIDEO_SIDE = 1280
_NEVER = QosTime(0, 0)
_LATCHED = Qos(
    QosHistory.KEEP_LAST,
    100,
    QosReliability.RELIABLE,
    QosDurability.TRANSIENT_LOCAL,
    _NEVER,
    _NEVER,
    QosLiveliness.AUTOMATIC,
    _NEVER,
    False,
)


def chosen_topics(words: list[str] | None) -> list[str]:
    """Names with or without the namespace, apart or joined by commas; or `all`."""
    names = [
        name.strip().removeprefix(NAMESPACE).strip("/")
        for word in words or DEFAULT_TOPICS
        for name in word.split(",")
        if name.strip()
    ]
    for name in names:
        check_name(name, [*TOPICS, *LATCHED, "all"], "topic")
    return [*TOPICS, *LATCHED] if "all" in names else list(dict.fromkeys(names))


class BagWriter:
    """MCAP. Its chunks are compressed inside the file, which ROS 2 and Foxglove read without being told."""

    def __init__(self, path: Path, topics: list[str]) -> None:
        self._topics, self._connections = topics, dict[str, Any]()
        self._writer = Writer(path, version=8, storage_plugin=StoragePlugin.MCAP)
        self._writer.set_compression(CompressionMode.STORAGE, CompressionFormat.ZSTD)
        self._writer.open()

    def add(self, percept: Percept) -> None:
        for topic in (topic for topic in self._topics if topic in TOPICS):
            if data := encode(topic, percept):
                self._write(f"{NAMESPACE}/{topic}", TOPICS[topic].kind, percept.frame.stamp, data, False)

    def add_latched(self, topic: str, time: int, data: bytes) -> None:
        if topic in self._topics:
            self._write(f"{NAMESPACE}/{topic}", LATCHED[topic], time, data, True)

    def add_transforms(self, topic: str, time: int, data: bytes) -> None:
        self._write(topic, TF, time, data, topic.endswith("_static"))

    def _write(self, topic: str, kind: str, time: int, data: bytes, latched: bool) -> None:
        if topic not in self._connections:
            self._connections[topic] = self._writer.add_connection(
                topic, kind, typestore=typestore(), offered_qos_profiles=[_LATCHED] * latched
            )
        self._writer.write(self._connections[topic], max(time, 0), data)

    def close(self) -> None:
        self._writer.close()


def _rounded(values: Any, digits: int = 4) -> list[float]:
    return [round(float(value), digits) for value in values]


def detections_line(percept: Percept) -> str:
    """`objects` is null, not empty, where the camera was blind."""
    objects = [
        {
            "id": o.track_id,
            "category": o.category,
            "score": round(o.ranking[0][1], 3),
            "center": _rounded(o.center),
            "size": _rounded(o.size),
            "orientation": _rounded(quaternion_of(o.axes)),
            "window": o.window,
        }
        for o in percept.objects
    ]
    line = {
        "stamp": percept.frame.stamp,
        "frame_id": percept.frame.frame_id,
        "blind": percept.blind or None,
        "objects": None if percept.blind else objects,
        "scene": percept.gist and percept.gist.scene.name,
        "fixations": [_rounded((f.x, f.y), 1) for f in percept.fixations],
        "shapes": [
            {"kind": s.kind, "center": _rounded(s.center, 1), "size": _rounded(s.size, 1), "angle": round(s.angle, 3)}
            for s in percept.shapes
        ],
    }
    return json.dumps(line, ensure_ascii=False) + "\n"


class VideoWriter:
    """Its rate is that of the first two frames, and its size that of the first."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._first: tuple[int, Array] | None = None
        self._video: Any = None

    def add(self, stamp: int, picture: Array) -> None:
        if self._first is None:
            picture = shrunk(picture, VIDEO_SIDE)
            self._first = stamp, cv2.resize(picture, [max(side // 2 * 2, 16) for side in size_of(picture)])
            return
        self._start(min(max(1e9 / max(stamp - self._first[0], 1), 1), 120))
        self._video.write(
            cv2.resize(picture, size_of(self._first[1])) if picture.shape != self._first[1].shape else picture
        )

    def _start(self, rate: float) -> None:
        if self._video is None and self._first:
            self._video = cv2.VideoWriter(
                str(self._path.absolute()),
                cv2.CAP_FFMPEG,
                cv2.VideoWriter_fourcc(*"mp4v"),
                round(rate),
                size_of(self._first[1]),
            )
            if not self._video.isOpened():
                raise InputError(f"this OpenCV cannot write {self._path}: install one with FFmpeg, or give --no-video")
            self._video.write(self._first[1])

    def close(self) -> None:
        self._start(1)
        if self._video is not None:
            self._video.release()
