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

MAX_RECORD_BYTES = 512 << 20  # a greater length is taken for corruption
ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"

# The `op` field of a ROS 1 record.
_MESSAGE = b"\x02"
_CHUNK = b"\x05"
_CONNECTION = b"\x07"


def _unpacked(data: bytes) -> bytes:
    """rosbag2 may compress each message."""
    return zstd.decompress(data) if data[:4] == ZSTD_MAGIC else data


def _mcap(path: Path) -> Iterator[Record]:
    kinds = {}
    channels = {}
    with zstd.open(path) if path.suffix == ".zstd" else path.open("rb") as file:
        for record in StreamReader(cast(IO[bytes], file), record_size_limit=MAX_RECORD_BYTES).records:
            if isinstance(record, Schema):
                kinds[record.id] = record.name
            elif isinstance(record, Channel):
                channels[record.id] = record.topic, kinds.get(record.schema_id, "")
            elif isinstance(record, Message):
                topic, kind = channels[record.channel_id]
                yield topic, kind, record.log_time, _unpacked(record.data)


def _sqlite(path: Path) -> Iterator[Record]:
    with closing(sqlite3.connect(f"{path.absolute().as_uri()}?mode=ro", uri=True)) as database:
        database.execute("PRAGMA writable_schema = ON")  # opens a file that is shorter than its header says
        topics = {number: (name, kind) for number, name, kind in database.execute("SELECT id, name, type FROM topics")}
        for number, time, data in database.execute("SELECT topic_id, timestamp, data FROM messages ORDER BY id"):
            topic, kind = topics[number]
            yield topic, kind, time, _unpacked(data)


def _ros1(path: Path) -> Iterator[Record]:
    with path.open("rb") as file:
        if file.readline(20) != b"#ROSBAG V2.0\n":
            raise InputError("it is not a ROS 1 bag of version 2.0")
        yield from _ros1_records(file, {})


def _ros1_records(file: IO[bytes], connections: dict[bytes, tuple[str, str]]) -> Iterator[Record]:
    """A record is a block of fields and a block of data. `connections` gathers each one's topic and type."""
    while size := file.read(4):
        fields = _fields(_block(file, size))
        operation = fields[b"op"]
        if operation == _CHUNK and fields[b"compression"] == b"none":
            file.read(4)  # its records follow as they are
            continue
        data = _block(file, file.read(4))
        if operation == _CHUNK:
            yield from _ros1_records(io.BytesIO(_decompressed(data, fields[b"compression"])), connections)
        elif operation == _CONNECTION:
            kind = _fields(data)[b"type"].decode().replace("/", "/msg/")
            connections[fields[b"conn"]] = (fields[b"topic"].decode(), kind)
        elif operation == _MESSAGE:
            topic, kind = connections[fields[b"conn"]]
            seconds, nanoseconds = struct.unpack("<II", fields[b"time"])
            yield topic, kind, seconds * 10**9 + nanoseconds, data


def _decompressed(chunk: bytes, compression: bytes) -> bytes:
    if compression == b"bz2":
        return bz2.decompress(chunk)
    import lz4.frame

    return lz4.frame.decompress(chunk)


def _block(file: IO[bytes], size: bytes) -> bytes:
    """The bytes that follow a length of four bytes, which has just been read."""
    length = int.from_bytes(size, "little")
    if len(size) == 4 and length <= MAX_RECORD_BYTES:
        data = file.read(length)
        if len(data) == length:
            return data
    raise EOFError("the file ends inside a record")


def _fields(data: bytes) -> dict[bytes, bytes]:
    """Blocks of name=value."""
    file = io.BytesIO(data)
    fields = {}
    while size := file.read(4):
        name, value = _block(file, size).split(b"=", 1)
        fields[name] = value
    return fields


SALVAGERS: dict[str, Callable[[Path], Iterator[Record]]] = {".mcap": _mcap, ".db3": _sqlite, ".bag": _ros1}
