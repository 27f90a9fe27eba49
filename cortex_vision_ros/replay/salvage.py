"""Storage files read from their start, with no index: what a recorder leaves when it is killed or the disk fills."""

import bz2
import io
import sqlite3
import struct
import sys
from collections.abc import Callable, Iterator
from contextlib import closing
from pathlib import Path
from typing import IO, cast

from mcap.records import Channel, Message, Schema
from mcap.stream_reader import StreamReader

from cortex_vision_ros.base.errors import InputError

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

Record = tuple[str, str, int, bytes]  # topic, type, nanoseconds, data

LARGEST_RECORD = 512 << 20
ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"
_MESSAGE, _CHUNK, _CONNECTION = b"\x02", b"\x05", b"\x07"


def _unpacked(data: bytes) -> bytes:
    """rosbag2 may compress each message."""
    return zstd.decompress(data) if data[:4] == ZSTD_MAGIC else data


def _mcap(path: Path) -> Iterator[Record]:
    kinds, channels = {}, {}
    with zstd.open(path) if path.suffix == ".zstd" else path.open("rb") as file:
        for record in StreamReader(cast(IO[bytes], file), record_size_limit=LARGEST_RECORD).records:
            if isinstance(record, Schema):
                kinds[record.id] = record.name
            elif isinstance(record, Channel):
                channels[record.id] = record.topic, kinds.get(record.schema_id, "")
            elif isinstance(record, Message):
                yield (*channels[record.channel_id], record.log_time, _unpacked(record.data))


def _sqlite(path: Path) -> Iterator[Record]:
    with closing(sqlite3.connect(f"{path.absolute().as_uri()}?mode=ro", uri=True)) as database:
        database.execute("PRAGMA writable_schema = ON")  # opens a file that is shorter than its header says
        topics = {number: (name, kind) for number, name, kind in database.execute("SELECT id, name, type FROM topics")}
        for number, time, data in database.execute("SELECT topic_id, timestamp, data FROM messages ORDER BY id"):
            yield (*topics[number], time, _unpacked(data))


def _ros1(path: Path) -> Iterator[Record]:
    with path.open("rb") as file:
        if file.readline(20) != b"#ROSBAG V2.0\n":
            raise InputError("it is not a ROS 1 bag of version 2.0")
        yield from _ros1_records(file, {})


def _ros1_records(file: IO[bytes], connections: dict[bytes, tuple[str, str]]) -> Iterator[Record]:
    while size := file.read(4):
        fields = _fields(_block(file, size))
        if fields[b"op"] == _CHUNK and fields[b"compression"] == b"none":
            file.read(4)  # its records follow as they are
            continue
        data = _block(file, file.read(4))
        if fields[b"op"] == _CHUNK:
            import lz4.frame

            yield from _ros1_records(
                io.BytesIO((bz2 if fields[b"compression"] == b"bz2" else lz4.frame).decompress(data)), connections
            )
        elif fields[b"op"] == _CONNECTION:
            connections[fields[b"conn"]] = (
                fields[b"topic"].decode(),
                _fields(data)[b"type"].decode().replace("/", "/msg/"),
            )
        elif fields[b"op"] == _MESSAGE:
            seconds, nanoseconds = struct.unpack("<II", fields[b"time"])
            yield (*connections[fields[b"conn"]], seconds * 10**9 + nanoseconds, data)


def _block(file: IO[bytes], size: bytes) -> bytes:
    length = int.from_bytes(size, "little")
    if len(size) < 4 or length > LARGEST_RECORD or len(data := file.read(length)) < length:
        raise EOFError("the file ends inside a record")
    return data


def _fields(data: bytes) -> dict[bytes, bytes]:
    file = io.BytesIO(data)
    return dict(_block(file, size).split(b"=", 1) for size in iter(lambda: file.read(4), b""))


SALVAGERS: dict[str, Callable[[Path], Iterator[Record]]] = {".mcap": _mcap, ".db3": _sqlite, ".bag": _ros1}
