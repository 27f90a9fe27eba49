"""The folder that a replay writes: never someone else's, never shared, never overwritten unasked, never too small."""

import os
import shutil
from collections.abc import Collection, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path

from cortex_vision_ros.base.errors import InputError
from cortex_vision_ros.base.files import locked, reading
from cortex_vision_ros.messages.topics import TOPICS
from cortex_vision_ros.replay.summary import SUMMARY, Summary, checksum_of, read_summary, write_summary

BAG = "bag"
VIDEO = "overlay.mp4"
REPORT = "report.html"
DETECTIONS = "detections.jsonl"
FILES = (f"{BAG}/bag.mcap", f"{BAG}/metadata.yaml", VIDEO, REPORT, DETECTIONS)  # that the summary has checksums of
NAMES = (BAG, DETECTIONS, VIDEO, REPORT, SUMMARY)  # that a replay takes in its folder
LOCK = ".replay.lock"  # there while a replay runs, and harmless after a kill

# Generous estimates of a frame's output, for the check of free disk.
COMPRESSION_RATIO = 0.5  # depth's bytes after zstd, over those before
VIDEO_BYTES_PER_PIXEL = 0.1
SMALL_TOPICS_BYTES = 50_000  # of all the topics that are not images
MIN_FREE_BYTES = 100 << 20  # left on the disk, so that the files can be closed


@dataclass(frozen=True)
class OldFiles:
    """What an earlier replay left, as paths within its folder."""

    verified: Sequence[str] = ()  # they match their checksums, and may be deleted
    unverified: Sequence[str] = ()  # a killed replay left no checksums, so the user may have changed these


def lock(folder: Path) -> AbstractContextManager[None]:
    """Keeps every other replay out of the folder. Raises an InputError if one is in it."""
    if os.path.lexists(folder) and not folder.is_dir():
        raise InputError(f"{folder} is a file: give a folder for --out")
    return locked(folder / LOCK, f"another replay is writing {folder}: wait for it to end, or give another --out")


def check_inputs_are_safe(folders: Collection[Path], sources: Collection[Path]) -> None:
    """Raises an InputError if replays into these folders would replace any of the recordings, or a part of one."""
    results = {folder.resolve() / name: folder for folder in folders for name in NAMES}
    for source in sources:
        for path in (source.resolve(), *source.resolve().parents):
            if path in results:
                raise InputError(f"the output in {results[path]} would replace the input {source}: give another --out")


def files_to_replace(folder: Path, overwrite: bool) -> OldFiles:
    """An earlier replay's files, in a locked folder. Raises an InputError if anything else is in the way."""
    taken = [name for name in NAMES if os.path.lexists(folder / name)]
    if not taken:
        return OldFiles()
    if not overwrite:
        raise InputError(f"{folder} already has {', '.join(taken)}: give --overwrite, or another --out")

    summary = read_summary(folder)
    if not summary:
        raise _not_ours(folder / taken[0])
    names = [name for name in taken if name != SUMMARY]
    bag = folder / BAG
    if bag.is_dir() and not bag.is_symlink():
        names.remove(BAG)
        names += sorted(f"{BAG}/{path.name}" for path in bag.iterdir())
    for name in names:
        path = folder / name
        if name not in FILES or path.is_symlink() or not path.is_file():
            raise _not_ours(path)
    if "files" not in summary:
        return OldFiles(unverified=names)
    for name in names:
        with reading(folder / name):
            if summary["files"].get(name) != checksum_of(folder / name):
                raise _not_ours(folder / name)
    return OldFiles(verified=names)


def _not_ours(path: Path) -> InputError:
    return InputError(
        f"{path} was not written by a replay, or has changed since, so nothing is replaced: "
        "move it away, or give another --out"
    )


def free_bytes(folder: Path) -> int:
    """On the disk where the folder is, or will be."""
    folder = folder.absolute()
    existing = next(path for path in (folder, *folder.parents) if path.exists())
    return shutil.disk_usage(existing).free


def check_room(folder: Path, frames: int, pixels: int, topics: list[str], old: OldFiles) -> None:
    """Raises an InputError unless so many frames, of so many pixels each, are likely to fit on the disk."""
    raw_bytes_per_pixel = sum(TOPICS[topic].bytes_a_pixel for topic in topics if topic in TOPICS)
    bytes_per_pixel = COMPRESSION_RATIO * raw_bytes_per_pixel + VIDEO_BYTES_PER_PIXEL
    needed = frames * (pixels * bytes_per_pixel + SMALL_TOPICS_BYTES) + MIN_FREE_BYTES
    free = free_bytes(folder)
    freed = sum((folder / name).stat().st_size for name in old.verified)
    if needed > free + freed:
        raise InputError(
            f"{frames} frames need about {needed / 1e9:.1f} GB in {folder}, and {free / 1e9:.1f} GB is free: "
            "give --stride, --start and --end, or fewer --topics"
        )


def begin(folder: Path, source: Path, old: OldFiles) -> list[str]:
    """Clear the old files away, and write the summary before any new one. Returns remarks for the user.

    The old summary is replaced last, so that after a kill it still lists what is left.
    """
    remarks = []
    for name in old.verified:
        (folder / name).unlink(missing_ok=True)
    if old.unverified:
        backup = _move_to_backup(folder, old.unverified)
        remarks.append(f"the files of an unfinished replay were moved to {backup}: delete it unless you want them")
    if (folder / BAG).is_dir():
        (folder / BAG).rmdir()
    write_summary(folder, {"complete": False, "source": str(source.absolute())})
    return remarks


def _move_to_backup(folder: Path, names: Sequence[str]) -> Path:
    """Move these files into a new subfolder, and return it."""
    number = 1
    while os.path.lexists(folder / f"unfinished-{number}"):
        number += 1
    backup = folder / f"unfinished-{number}"
    for name in names:
        (backup / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).rename(backup / name)
    return backup


def finish(folder: Path, summary: Summary) -> None:
    """Write the summary with the files' checksums, once they are closed."""
    summary["files"] = {name: checksum_of(folder / name) for name in FILES if (folder / name).is_file()}
    write_summary(folder, summary)


def is_intact(folder: Path, summary: Summary) -> bool:
    """Whether the files that the summary lists are still there, at their sizes. That is quick, and deletes nothing."""
    for name, checksum in summary.get("files", {}).items():
        path = folder / name
        if not path.is_file() or path.stat().st_size != checksum["size"]:
            return False
    return True
