"""One self-contained HTML page to scrub through."""

import base64
import json
import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

import cv2

from cortex_vision_ros import drawing
from cortex_vision_ros.base.files import write_atomically
from cortex_vision_ros.base.images import Array, shrunk, size_of
from cortex_vision_ros.percept import Percept

TEMPLATE = Path(__file__).with_name("report.html")
DATA_MARK = "/*DATA*/"
MOST_FRAMES = 120
MOST_TRACKS = 200
PICTURE_SIDE = 480  # pixels, as is the next
OVERLAY_SIDE = 640
JPEG_QUALITY = 75


@dataclass
class _Track:
    """The page's script reads these fields by name."""

    id: int
    first: int  # the index of a frame, as is the next
    last: int
    seen: int  # in how many frames
    colour: Sequence[int]  # RGB
    name: str


class Report:
    """Keeps evenly spread frames and the longest tracks, so its size does not grow with the recording's."""

    def __init__(self, expected_frames: int) -> None:
        self.count = 0  # of the frames added
        self._stride = max(1, math.ceil(expected_frames / MOST_FRAMES))
        self._first_stamp = 0
        self._frames: list[dict[str, object]] = []
        self._tracks: dict[int, _Track] = {}
        self._milliseconds = Counter[str]()

    def wants_next(self) -> bool:
        """Whether the next frame's pictures will be kept."""
        return self.count % self._stride == 0

    def add(self, percept: Percept) -> None:
        if self.count == 0:
            self._first_stamp = percept.frame.stamp
        if self.wants_next():
            self._frames.append(self._frame_fields(percept))
        if len(self._frames) > MOST_FRAMES:
            self._frames = self._frames[::2]
            self._stride *= 2
        self._follow_tracks(percept)
        self._milliseconds.update(percept.milliseconds)
        self.count += 1

    def write(self, path: Path, title: str, remarks: list[str]) -> None:
        data = {
            "title": title,
            "remarks": remarks,
            "count": self.count,
            "frames": self._frames,
            "tracks": [asdict(track) for track in sorted(self._longest_tracks(), key=lambda track: track.id)],
            "ms": {stage: total / self.count for stage, total in self._milliseconds.items()},
        }
        # With no < in it, nothing that a user named can end the script element.
        text = json.dumps(data).replace("<", "\\u003c")
        write_atomically(path, TEMPLATE.read_text("utf-8").replace(DATA_MARK, text).encode())

    def _follow_tracks(self, percept: Percept) -> None:
        in_view = []
        for thing in percept.objects:
            if thing.track_id not in self._tracks:
                rgb = drawing.track_colour(thing.track_id)[::-1]
                self._tracks[thing.track_id] = _Track(thing.track_id, self.count, self.count, 0, rgb, thing.category)
            track = self._tracks[thing.track_id]
            track.last = self.count
            track.seen += 1
            track.name = thing.category
            in_view.append(track)
        if len(self._tracks) > 2 * MOST_TRACKS + len(in_view):
            self._tracks = {track.id: track for track in self._longest_tracks() + in_view}

    def _longest_tracks(self) -> list[_Track]:
        return sorted(self._tracks.values(), key=lambda track: -track.seen)[:MOST_TRACKS]

    def _frame_fields(self, percept: Percept) -> dict[str, object]:
        objects = []
        for thing in percept.objects:
            category, score = thing.ranking[0]
            objects.append([thing.track_id, category, score, thing.center.tolist(), thing.size.tolist()])
        return {
            "index": self.count,
            "seconds": (percept.frame.stamp - self._first_stamp) / 1e9,
            "note": percept.blind or percept.warning,
            "objects": objects,
            "ms": percept.milliseconds,
            "pictures": {name: _data_url(picture) for name, picture in _pictures(percept).items()},
        }


def _pictures(percept: Percept) -> dict[str, Array]:
    image = shrunk(percept.frame.left, PICTURE_SIDE)
    depth = cv2.resize(percept.depth, size_of(image), interpolation=cv2.INTER_NEAREST)
    saliency = percept.attended.saliency if percept.attended else percept.saliency  # the first is small, and quicker
    return {
        "overlay": image if percept.picture is None else shrunk(percept.picture, OVERLAY_SIDE),
        "image": image,
        "depth": drawing.depth_picture(depth),
        "saliency": drawing.saliency_picture(image, cv2.resize(saliency, size_of(image))),
    }


def _data_url(picture: Array) -> str:
    _, jpeg = cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY])
    return f"data:image/jpeg;base64,{base64.b64encode(jpeg.tobytes()).decode()}"
