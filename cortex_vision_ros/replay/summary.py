"""summary.json: what a replay did, what it was made from, and which files it wrote."""

import json
from pathlib import Path
from typing import TypedDict

from cortex_vision_ros.base.files import write_atomically

SUMMARY = "summary.json"
WRITER = "cortex_vision_ros"
LARGEST_SUMMARY = 1 << 20  # bytes

# A summary from 0.1.0 does not name its writer. It has exactly these fields, or just `complete: false`.
_FIRST_RELEASES_FIELDS = {"complete": bool, "source": str, "frames": int, "remarks": list}


class Seal(TypedDict):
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
    files: dict[str, Seal]  # by their paths within the folder


def write_summary(folder: Path, summary: Summary) -> None:
    write_atomically(folder / SUMMARY, json.dumps({"written_by": WRITER} | summary, indent=1).encode())


def read_summary(folder: Path) -> Summary:
    """Empty unless the folder has a summary that a replay wrote."""
    path = folder / SUMMARY
    try:
        if path.is_symlink() or not path.is_file() or path.stat().st_size > LARGEST_SUMMARY:
            return {}
        summary = json.loads(path.read_bytes())
    except (OSError, ValueError, RecursionError):
        return {}
    return summary if _is_ours(summary) else {}


def _is_ours(summary: object) -> bool:
    if not isinstance(summary, dict):
        return False
    if summary.get("written_by") == WRITER:
        return summary.keys() <= Summary.__annotations__.keys()  # or the user has added notes
    kinds = {name: type(value) for name, value in summary.items()}
    return kinds == _FIRST_RELEASES_FIELDS or summary == {"complete": False}
