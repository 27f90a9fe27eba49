"""The messages of a ROS 2 or ROS 1 bag, whole or cut short."""

import re
from collections.abc import Collection, Iterator
from contextlib import ExitStack
from functools import cache
from pathlib import Path
from typing import Any

from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from cortex_vision_ros.base.errors import InputError
from cortex_vision_ros.messages.types import TF, Message, deserialise, typestore
from cortex_vision_ros.replay.salvage import SALVAGERS, Record


def storage_files(path: Path) -> list[Path]:
    """In the order in which they were split: _10 comes after _9."""
    files = [
        file
        for file in (path.iterdir() if path.is_dir() else [path])
        if file.suffix in SALVAGERS or file.suffix == ".zstd"
    ]
    return sorted(files, key=natural_order)


def natural_order(path: Path) -> list[Any]:
    return [int(part) if k % 2 else part for k, part in enumerate(re.split(r"(\d+)", path.name, flags=re.ASCII))]


@cache
def _ros1_types() -> Any:
    store = get_typestore(Stores.ROS1_NOETIC)
    store.register(get_types_from_msg("geometry_msgs/TransformStamped[] transforms", TF))
    return store


class Bag:
    """Read through its index where that is whole, and otherwise from the start for as far as it goes."""

    def __init__(self, path: Path, stack: ExitStack) -> None:
        self.path, self._files = path, storage_files(path)
        self.is_ros1 = any(file.suffix == ".bag" for file in self._files)
        self.damage = ""  # where and why reading ended early
        self.kinds: dict[str, str] = {}
        self.counts: dict[str, int] = {}
        try:
            self._readers = [stack.enter_context(reader) for reader in self._indexed_readers()]
            topics = [(c.topic, c.msgtype, c.msgcount) for reader in self._readers for c in reader.connections]
        except Exception:  # a broken file fails in each storage library's own ways
            self._readers = []
            topics = ((topic, kind, 1) for topic, kind, _, _ in self.records())  # type: ignore[assignment]
        for topic, kind, count in topics:
            self.kinds[topic], self.counts[topic] = kind, self.counts.get(topic, 0) + count
        if not any(self.counts.values()):
            raise InputError(f"{path} holds no message that can be read: {self.damage or 'it is empty'}")

    def _indexed_readers(self) -> list[Any]:
        if self.is_ros1:
            return [rosbag1.Reader(file) for file in self._files]
        return (
            [rosbag2.Reader(self.path)]
            if (self.path / "metadata.yaml").is_file()
            else [rosbag2.Reader(file) for file in self._files]
        )

    def records(self, topics: Collection[str] | None = None) -> Iterator[Record]:
        """Topic, type, time of recording and bytes."""
        count, first, last = 0, 0, 0
        try:
            for record in self._all_records(topics):
                count, first, last = count + 1, first or record[2], record[2]
                if topics is None or record[0] in topics:
                    yield record
        except Exception as error:  # as above
            cause = " ".join(str(error).split())[:120] or type(error).__name__
            self.damage = (
                self.damage
                or f"the bag is cut short or damaged {(last - first) / 1e9:.2f} s in, after {count} messages ({cause})"
            )

    def _all_records(self, topics: Collection[str] | None) -> Iterator[Record]:
        for reader in self._readers:
            if connections := [c for c in reader.connections if topics is None or c.topic in topics]:
                yield from ((c.topic, c.msgtype, time, data) for c, time, data in reader.messages(connections))
        for file in () if self._readers else self._files:
            yield from SALVAGERS[file.suffixes[-2] if file.suffix == ".zstd" else file.suffix](file)

    def message(self, kind: str, data: bytes) -> Message:
        try:
            return _ros1_types().deserialize_ros1(data, kind) if self.is_ros1 else deserialise(kind, data)
        except Exception as error:  # rosbags' generated code fails with whatever the bytes provoke
            raise InputError(f"a {kind} in the bag is corrupt ({type(error).__name__})") from None

    def as_ros2(self, kind: str, data: bytes) -> bytes:
        return bytes(typestore().ros1_to_cdr(data, kind)) if self.is_ros1 else data
