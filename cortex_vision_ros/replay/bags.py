"""The messages of a ROS 2 or ROS 1 bag, whole or cut short."""

import re
from collections.abc import Collection, Iterator
from contextlib import ExitStack
from functools import cache
from pathlib import Path
from typing import NamedTuple

import yaml
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

from cortex_vision_ros.base.errors import InputError
from cortex_vision_ros.base.files import TextLoader
from cortex_vision_ros.messages.types import TF, Message, deserialise, typestore
from cortex_vision_ros.replay.salvage import SALVAGERS, Record

METADATA = "metadata.yaml"
COMPRESSED_SUFFIX = ".zstd"
SPLIT_NAME = re.compile(r"(.*)_(\d{1,4})\.(?:mcap|db3|bag)", re.ASCII)  # as both recorders number their files

Reader = rosbag1.Reader | rosbag2.Reader


def storage_files(path: Path) -> list[Path]:
    """In the order in which they were split: _10 comes after _9."""
    candidates = path.iterdir() if path.is_dir() else [path]
    files = [file for file in candidates if file.suffix in SALVAGERS or file.suffix == COMPRESSED_SUFFIX]
    return sorted(files, key=natural_order)


def natural_order(path: Path) -> list[int | str]:
    """A sort key in which digits count as numbers."""
    parts = re.split(r"(\d+)", path.name, flags=re.ASCII)
    return [int(part) if index % 2 else part for index, part in enumerate(parts)]


def _plain_name(file: str | Path) -> str:
    return Path(file).name.removesuffix(COMPRESSED_SUFFIX)


def _gaps_in_numbering(names: Collection[str], folder_name: str) -> list[str]:
    """The files that must have been recorded between these, or before them if they are named as rosbag2 would."""
    parts = [match.groups() for match in map(SPLIT_NAME.fullmatch, names) if match]
    stems = {stem for stem, _ in parts}
    if len(stems) != 1:  # not the parts of one recording
        return []
    (stem,) = stems
    numbers = {int(number) for _, number in parts}
    first = 0 if stem == folder_name else min(numbers)
    return [f"{stem}_{number}" for number in range(first, max(numbers)) if number not in numbers]


class _Metadata(NamedTuple):
    names: set[str]  # of a bag's files
    messages: int


def _read_metadata(folder: Path) -> _Metadata | None:
    """What a bag's metadata says that it holds, if it has any that can be read."""
    try:
        information = yaml.load((folder / METADATA).read_bytes(), TextLoader)["rosbag2_bagfile_information"]
        return _Metadata(
            {_plain_name(file) for file in information["relative_file_paths"]}, int(information["message_count"])
        )
    except (OSError, yaml.YAMLError, KeyError, TypeError, ValueError):
        return None


@cache
def _ros1_types() -> Typestore:
    store = get_typestore(Stores.ROS1_NOETIC)
    store.register(get_types_from_msg("geometry_msgs/TransformStamped[] transforms", TF))
    return store


class Bag:
    """Read through its index where that is whole, and otherwise from the start for as far as it goes."""

    def __init__(self, path: Path, stack: ExitStack) -> None:
        self.path = path
        self._files = storage_files(path)
        self.is_ros1 = any(file.suffix == ".bag" for file in self._files)
        self.kinds: dict[str, str] = {}  # each topic's message type
        self.counts: dict[str, int] = {}  # and its number of messages
        self._faults: dict[str, str] = {}  # the first of each kind
        metadata = _read_metadata(path)
        present = {_plain_name(file) for file in self._files}

        # A recorder that was restarted or killed may leave files that its metadata does not list.
        has_unlisted = metadata is not None and not present <= metadata.names
        self._readers = [] if has_unlisted else self._open_indexed(stack, use_metadata=metadata is not None)
        if self._readers:
            for reader in self._readers:
                for connection in reader.connections:
                    self._count(connection.topic, connection.msgtype, connection.msgcount)
        else:
            for topic, kind, _, _ in self.records():
                self._count(topic, kind, 1)
        if not any(self.counts.values()):
            raise InputError(f"{path} holds no message that can be read: {self.damage or 'it is empty'}")
        self._check_complete(metadata, present)

    @property
    def damage(self) -> str:
        """What is missing, and where and why reading has ended early; or nothing."""
        return "; ".join(self._faults.values())

    def records(self, topics: Collection[str] | None = None) -> Iterator[Record]:
        """Topic, type, time of recording and bytes. After a damaged file it goes on with the next."""
        count = 0
        first_time = 0
        last_time = 0
        for part in self._parts(topics):
            try:
                for record in part:
                    topic, _, last_time, _ = record
                    if count == 0:
                        first_time = last_time
                    count += 1
                    if topics is None or topic in topics:
                        yield record
            except Exception as error:  # a broken file fails in each storage library's own ways
                cause = " ".join(str(error).split())[:120] or type(error).__name__
                seconds = (last_time - first_time) / 1e9
                fault = f"the bag is cut short or damaged {seconds:.2f} s in, after {count} messages ({cause})"
                self._faults.setdefault("cut", fault)

    def message(self, kind: str, data: bytes) -> Message:
        try:
            return _ros1_types().deserialize_ros1(data, kind) if self.is_ros1 else deserialise(kind, data)
        except Exception as error:  # rosbags' generated code fails with whatever the bytes provoke
            raise InputError(f"a {kind} in the bag is corrupt ({type(error).__name__})") from None

    def as_ros2(self, kind: str, data: bytes) -> bytes:
        """A message's bytes as ROS 2 would have serialised it."""
        return bytes(typestore().ros1_to_cdr(data, kind)) if self.is_ros1 else data

    def _open_indexed(self, stack: ExitStack, use_metadata: bool) -> list[Reader]:
        """Empty if any file's index cannot be used."""
        try:
            if use_metadata:
                return [stack.enter_context(rosbag2.Reader(self.path))]
            if self.is_ros1:
                return [stack.enter_context(rosbag1.Reader(file)) for file in self._files]
            return [stack.enter_context(rosbag2.Reader(file)) for file in self._files]
        except Exception:  # a broken file fails in each storage library's own ways
            return []

    def _count(self, topic: str, kind: str, messages: int) -> None:
        self.kinds[topic] = kind
        self.counts[topic] = self.counts.get(topic, 0) + messages

    def _check_complete(self, metadata: _Metadata | None, present: set[str]) -> None:
        """Note the losses that reading would not run into."""
        found = sum(self.counts.values())
        expected = found
        missing = []
        if metadata is not None:
            expected = metadata.messages
            missing = sorted(metadata.names - present)
        elif self.path.is_dir():
            missing = _gaps_in_numbering(present, self.path.resolve().name)

        if missing:
            self._faults["missing"] = f"the bag lacks {len(missing)} of its files, such as {missing[0]}"
        elif found < expected:
            self._faults.setdefault("cut", f"the bag is cut short: it has {found} of its {expected} messages")
        elif self.is_ros1 and not self._readers:
            self._faults.setdefault("cut", "the bag is cut short or was never closed: it has no index")

    def _parts(self, topics: Collection[str] | None) -> list[Iterator[Record]]:
        if self._readers:
            return [_indexed_records(reader, topics) for reader in self._readers]
        return [_salvaged_records(file) for file in self._files]


def _indexed_records(reader: Reader, topics: Collection[str] | None) -> Iterator[Record]:
    connections = [connection for connection in reader.connections if topics is None or connection.topic in topics]
    if connections:  # given none, it would read all
        for connection, time, data in reader.messages(connections):
            yield connection.topic, connection.msgtype, time, data


def _salvaged_records(file: Path) -> Iterator[Record]:
    yield from SALVAGERS[Path(_plain_name(file)).suffix](file)
