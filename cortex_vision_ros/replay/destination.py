"""The folder that a replay writes: never someone else's, never overwritten unasked, never too small."""

import json
import shutil
from pathlib import Path
from typing import Any

from cortex_vision_ros.base.errors import InputError
from cortex_vision_ros.base.files import write_atomically
from cortex_vision_ros.messages.topics import TOPICS

BAG, DETECTIONS, VIDEO, REPORT, SUMMARY = "bag", "detections.jsonl", "overlay.mp4", "report.html", "summary.json"
OURS = (BAG, DETECTIONS, VIDEO, REPORT, SUMMARY)
COMPRESSION = 0.5  # what zstd leaves of depth, generously
SMALL_TOPICS, RESERVE = 50_000, 100 << 20  # bytes a frame, and bytes always left free


def check_free(folder: Path, source: Path, overwrite: bool) -> None:
    taken = [folder / name for name in OURS if (folder / name).exists() or (folder / name).is_symlink()]
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file: give a folder for --out")
    if any(path.resolve() in (source.resolve(), *source.resolve().parents) for path in taken):
        raise InputError(f"the output in {folder} would replace the input {source}: give another --out")
    if taken and not overwrite:
        raise InputError(
            f"{folder} already has {', '.join(path.name for path in taken)}: give --overwrite, or another --out"
        )
    if taken and not (folder / SUMMARY).is_file():
        raise InputError(f"{taken[0]} was not written by a replay, so it is not replaced: give another --out")


def free_bytes(folder: Path) -> int:
    return shutil.disk_usage(
        next(path for path in (folder.absolute(), *folder.absolute().parents) if path.exists())
    ).free


def check_room(folder: Path, frames: int, pixels: int, topics: list[str]) -> None:
    a_pixel = COMPRESSION * sum(TOPICS[topic].bytes_a_pixel for topic in topics if topic in TOPICS) + 0.1
    needed = frames * (pixels * a_pixel + SMALL_TOPICS) + RESERVE
    freed = sum(file.stat().st_size for file in (folder / BAG).glob("*"))
    if needed > free_bytes(folder) + freed:
        raise InputError(
            f"{frames} frames need about {needed / 1e9:.1f} GB in {folder}, and "
            f"{free_bytes(folder) / 1e9:.1f} GB is free: "
            "give --stride, --start and --end, or fewer --topics"
        )


def clear(folder: Path) -> None:
    """The summary comes first, to mark the folder as ours and unfinished."""
    folder.mkdir(parents=True, exist_ok=True)
    write_summary(folder, {"complete": False})
    for path in (folder / name for name in OURS if name != SUMMARY):
        if path.is_dir() and not path.is_symlink():
            shutil.rmtree(path)
        else:
            path.unlink(missing_ok=True)


def write_summary(folder: Path, summary: dict[str, Any]) -> None:
    write_atomically(folder / SUMMARY, json.dumps(summary, indent=1).encode())


def read_summary(folder: Path) -> dict[str, Any]:
    try:
        return dict(json.loads((folder / SUMMARY).read_bytes()))
    except (OSError, ValueError, TypeError):
        return {}
