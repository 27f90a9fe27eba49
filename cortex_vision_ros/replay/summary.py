"""summary.json, an output folder's manifest: what a replay did, from what input, and which files it wrote.

It is written before any other file, to mark the folder as a replay's, and again at the end with their checksums.
"""

import hashlib
import json
from pathlib import Path
from typing import TypedDict, cast

from cortex_vision_ros.base.files import write_atomically

SUMMARY = "summary.json"
WRITER = "cortex_vision_ros"
MAX_SUMMARY_BYTES = 1 << 20  # a larger file is not ours, and is not read


class Checksum(TypedDict):
    size: int  # bytes
    sha256: str


class Summary(TypedDict, total=False):
    """While a replay runs, and after it is killed, there are only `written_by`, `complete` and `source`."""

    written_by: str
    complete: bool  # every frame of a whole recording was replayed
    source: str
    frames: int
    interrupted: bool  # it ended early, by request or for want of disk
    damaged: bool  # some of what was asked for could not be read or processed
    remarks: list[str]
    fingerprint: str  # of the input and the options
    files: dict[str, Checksum]  # by their paths within the folder


def write_summary(folder: Path, summary: Summary) -> None:
    write_atomically(folder / SUMMARY, json.dumps({"written_by": WRITER} | summary, indent=1).encode())


def read_summary(folder: Path) -> Summary:
    """Empty unless the folder has a summary that a replay wrote."""
    path = folder / SUMMARY
    try:
        if path.is_symlink() or not path.is_file() or path.stat().st_size > MAX_SUMMARY_BYTES:
            return {}
        summary = json.loads(path.read_bytes())
    except (OSError, ValueError, RecursionError):
        return {}
    if not isinstance(summary, dict) or summary.get("written_by") != WRITER:
        return {}
    if not summary.keys() <= Summary.__annotations__.keys():  # the user has added notes
        return {}
    return cast(Summary, summary)


def checksum_of(path: Path) -> Checksum:
    digest = hashlib.sha256()
    with path.open("rb") as file:
        while block := file.read(1 << 20):
            digest.update(block)
    return {"size": path.stat().st_size, "sha256": digest.hexdigest()}
