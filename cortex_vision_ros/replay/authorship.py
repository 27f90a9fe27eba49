"""Whether a replay wrote a file.

A finished replay seals its files with their digests. One that was killed, or made by 0.1.0, has no seals, and each
of its files must then show by its content that it is ours and belongs with the others.
"""

import hashlib
import json
import re
from functools import cached_property
from pathlib import Path

import cv2
import yaml
from mcap.records import Channel, Header, Message
from mcap.stream_reader import StreamReader

from cortex_vision_ros.base.files import read_text
from cortex_vision_ros.messages.robot import TF_TOPICS
from cortex_vision_ros.parameter_files import NAMESPACE
from cortex_vision_ros.replay.report.page import DATA_MARK, template
from cortex_vision_ros.replay.salvage import LARGEST_RECORD
from cortex_vision_ros.replay.summary import Seal, Summary

BAG = "bag"
BAG_DATA = "bag/bag.mcap"
BAG_METADATA = "bag/metadata.yaml"
VIDEO = "overlay.mp4"
REPORT = "report.html"
DETECTIONS = "detections.jsonl"
FILES = (BAG_DATA, BAG_METADATA, VIDEO, REPORT, DETECTIONS)  # the detections vouch for the others, so go last

LINE_FIELDS = ["stamp", "frame_id", "blind", "objects", "scene", "fixations", "shapes"]
LONGEST_LINE = 1 << 20  # bytes
LARGEST_REPORT = 256 << 20
FIRST_RELEASES_TEMPLATE = "3b2a18ca48793dee87b34f33de2d3e643edbdcc3fe8a81415af4fe49a36ae840"  # SHA-256
REPORT_DATA = re.compile(rb'(?<=<script id="data" type="application/json">)[^<]*')
UNCLOSED_MP4 = b"\0\0\0\x08free\0\0\0\0mdat"  # FFmpeg fills in the length of `mdat` as it closes the file


def seal_of(path: Path) -> Seal:
    digest = hashlib.sha256()
    with path.open("rb") as file:
        while block := file.read(1 << 20):
            digest.update(block)
    return {"size": path.stat().st_size, "sha256": digest.hexdigest()}


class Authorship:
    """Of the files in a folder, given the summary that a replay left there."""

    def __init__(self, folder: Path, summary: Summary) -> None:
        self._folder = folder
        self._summary = summary
        self._was_killed = "frames" not in summary

    def is_ours(self, name: str) -> bool:
        """`name` is a path within the folder. What cannot be read is not ours."""
        path = self._folder / name
        if name not in FILES or path.is_symlink() or not path.is_file():
            return False
        try:
            if "files" in self._summary:
                return self._summary["files"].get(name) == seal_of(path)
            if self._was_killed and path.stat().st_size == 0:
                return True
            checks = {
                BAG_DATA: self._is_our_bag,
                BAG_METADATA: self._is_our_metadata,
                VIDEO: self._is_our_video,
                REPORT: self._is_our_report,
                DETECTIONS: self._are_our_detections,
            }
            return checks[name](path)
        except Exception:  # someone else's file fails in each parser's own ways
            return False

    @cached_property
    def _stamps(self) -> list[int] | None:
        """Of the detections. None if they are gone, or have a line that we would not write."""
        path = self._folder / DETECTIONS
        if not path.is_file():
            return None
        stamps: list[int] = []
        with path.open("rb") as file:
            while line := file.readline(LONGEST_LINE):
                if not line.endswith(b"\n"):
                    is_cut_short = self._was_killed and b'{"stamp": '.startswith(line[:10]) and not file.read(1)
                    return stamps if is_cut_short else None
                fields = json.loads(line)
                if list(fields) != LINE_FIELDS:
                    return None
                stamps.append(fields["stamp"])
        return stamps

    @property
    def _frame_count(self) -> int:
        return len(self._stamps or []) if self._was_killed else self._summary["frames"]

    def _are_our_detections(self, path: Path) -> bool:
        return self._stamps is not None and len(self._stamps) == self._frame_count

    def _is_our_report(self, path: Path) -> bool:
        if path.stat().st_size > LARGEST_REPORT:
            return False
        page = path.read_bytes()
        (data,) = REPORT_DATA.findall(page)
        bare = page.replace(data, DATA_MARK.encode())
        is_our_page = bare == template().encode() or hashlib.sha256(bare).hexdigest() == FIRST_RELEASES_TEMPLATE
        return is_our_page and json.loads(data)["count"] == self._frame_count

    def _is_our_video(self, path: Path) -> bool:
        with path.open("rb") as file:
            if self._was_killed and UNCLOSED_MP4 in file.read(64):
                return True
        video = cv2.VideoCapture(str(path.absolute()), cv2.CAP_FFMPEG)
        try:
            codec = int(video.get(cv2.CAP_PROP_FOURCC)).to_bytes(4, "little")
            return codec in (b"mp4v", b"FMP4") and video.get(cv2.CAP_PROP_FRAME_COUNT) == self._frame_count
        finally:
            video.release()

    def _is_our_metadata(self, path: Path) -> bool:
        about = yaml.safe_load(read_text(path))["rosbag2_bagfile_information"]
        topics = [entry["topic_metadata"]["name"] for entry in about["topics_with_message_count"]]
        is_our_layout = about["ros_distro"] == "rosbags" and about["relative_file_paths"] == [Path(BAG_DATA).name]
        return is_our_layout and all(_is_our_topic(topic) for topic in topics)

    def _is_our_bag(self, path: Path) -> bool:
        """Written by rosbags, with our topics alone, and beginning at the frames that the detections have."""
        topics = {}
        times = set()
        has_our_header = False
        is_whole = True
        with path.open("rb") as file:
            try:
                for record in StreamReader(file, record_size_limit=LARGEST_RECORD).records:
                    if isinstance(record, Header):
                        has_our_header = record.library.startswith("rosbags")
                    elif isinstance(record, Channel):
                        if not has_our_header or not _is_our_topic(record.topic):
                            return False
                        topics[record.id] = record.topic
                    elif isinstance(record, Message) and topics[record.channel_id] not in TF_TOPICS:
                        times.add(record.log_time)
            except Exception:  # a file that is cut short fails in the parser's or the decompressor's own ways
                is_whole = False
        if not has_our_header or self._stamps is None:
            return False
        if is_whole:
            return bool(times) and times <= set(self._stamps)
        # Buffers were lost in the kill, so either file may be ahead of the other.
        return self._was_killed and (not times or not self._stamps or min(times) <= self._stamps[0] <= max(times))


def _is_our_topic(topic: str) -> bool:
    return topic.startswith(f"{NAMESPACE}/") or topic in TF_TOPICS
