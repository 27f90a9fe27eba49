"""One self-contained HTML page to scrub through."""

import base64
import json
from collections import Counter
from pathlib import Path
from typing import Any

import cv2

from cortex_vision_ros import drawing
from cortex_vision_ros.base.files import write_atomically
from cortex_vision_ros.base.images import Array, shrunk, size_of
from cortex_vision_ros.percept import Percept

MOST_FRAMES, MOST_TRACKS = 120, 200
PICTURE_SIDE = 480


def _jpeg(picture: Array) -> str:
    return (
        "data:image/jpeg;base64,"
        + base64.b64encode(cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, 75])[1].tobytes()).decode()
    )


class Report:
    """Keeps evenly spread frames and the longest tracks, so its size does not grow with the recording's."""

    def __init__(self, expected_frames: int) -> None:
        self._stride = max(1, -(-expected_frames // MOST_FRAMES))
        self._frames: list[dict[str, Any]] = []
        self._tracks: dict[int, dict[str, Any]] = {}
        self._milliseconds = Counter[str]()
        self._first = self.count = 0

    def wants_next(self) -> bool:
        return self.count % self._stride == 0

    def add(self, percept: Percept) -> None:
        self._first = self._first if self.count else percept.frame.stamp
        if self.wants_next():
            self._frames.append(self._page(percept))
        if len(self._frames) > MOST_FRAMES:
            self._frames, self._stride = self._frames[::2], 2 * self._stride
        for o in percept.objects:
            track = self._tracks.setdefault(
                o.track_id,
                {"id": o.track_id, "first": self.count, "seen": 0, "colour": drawing.track_colour(o.track_id)[::-1]},
            )
            track.update(last=self.count, seen=track["seen"] + 1, name=o.category)
        if len(self._tracks) > 2 * MOST_TRACKS + len(percept.objects):
            self._tracks = {
                track["id"]: track
                for track in self._longest_tracks() + [self._tracks[o.track_id] for o in percept.objects]
            }
        self._milliseconds.update(percept.milliseconds)
        self.count += 1

    def _longest_tracks(self) -> list[dict[str, Any]]:
        return sorted(self._tracks.values(), key=lambda track: -track["seen"])[:MOST_TRACKS]

    def _page(self, percept: Percept) -> dict[str, Any]:
        image = shrunk(percept.frame.left, PICTURE_SIDE)
        depth = cv2.resize(percept.depth, size_of(image), interpolation=cv2.INTER_NEAREST)
        saliency = cv2.resize(percept.attended.saliency if percept.attended else percept.saliency, size_of(image))
        pictures = {
            "overlay": shrunk(percept.picture if percept.picture is not None else image, 640), "image": image,
            "depth": drawing.depth_picture(depth), "saliency": drawing.saliency_picture(image, saliency),
        }  # fmt: skip
        objects = [
            [o.track_id, o.category, o.ranking[0][1], o.center.tolist(), o.size.tolist()] for o in percept.objects
        ]
        about = {
            "index": self.count,
            "seconds": (percept.frame.stamp - self._first) / 1e9,
            "note": percept.blind or percept.frame.warning,
        }
        return about | {
            "objects": objects,
            "ms": percept.milliseconds,
            "pictures": {name: _jpeg(picture) for name, picture in pictures.items()},
        }

    def write(self, path: Path, title: str, remarks: list[str]) -> None:
        data = {
            "title": title, "remarks": remarks, "count": self.count, "frames": self._frames,
            "tracks": sorted(self._longest_tracks(), key=lambda track: track["id"]),
            "ms": {stage: total / self.count for stage, total in self._milliseconds.items()},
        }  # fmt: skip
        # With no < in it, nothing that a user named can end the script element.
        page = (
            Path(__file__)
            .with_name("report.html")
            .read_text("utf-8")
            .replace("/*DATA*/", json.dumps(data).replace("<", "\\u003c"))
        )
        write_atomically(path, page.encode())
