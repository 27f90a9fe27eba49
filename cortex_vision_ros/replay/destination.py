"""The folder that a replay writes: never someone else's, never shared, never overwritten unasked, never too small."""

import os
import shutil
from collections.abc import Collection
from contextlib import AbstractContextManager
from pathlib import Path

from cortex_vision_ros.base.errors import InputError
from cortex_vision_ros.base.files import locked
from cortex_vision_ros.messages.topics import TOPICS
from cortex_vision_ros.replay.authorship import BAG, DETECTIONS, FILES, REPORT, VIDEO, Authorship, seal_of
from cortex_vision_ros.replay.summary import SUMMARY, Summary, read_summary, write_summary

NAMES = (BAG, DETECTIONS, VIDEO, REPORT, SUMMARY)  # that a replay takes in its folder
LOCK = ".replay.lock"  # there while a replay runs, and harmless after a kill
COMPRESSION = 0.5  # what zstd leaves of depth, generously
VIDEO_BYTES_A_PIXEL = 0.1
SMALL_TOPICS = 50_000  # bytes a frame
RESERVE = 100 << 20  # bytes always left free


def held(folder: Path) -> AbstractContextManager[None]:
    """Keeps every other replay out of the folder. Raises an InputError if one is in it."""
    if os.path.lexists(folder) and not folder.is_dir():
        raise InputError(f"{folder} is a file: give a folder for --out")
    return locked(folder / LOCK, f"another replay is writing {folder}: wait for it to end, or give another --out")


def check_spares(folders: Collection[Path], sources: Collection[Path]) -> None:
    """Raises an InputError if replays into these folders would replace any of the recordings, or a part of one."""
    results = {folder.resolve() / name: folder for folder in folders for name in NAMES}
    for source in sources:
        for path in (source.resolve(), *source.resolve().parents):
            if path in results:
                raise InputError(f"the output in {results[path]} would replace the input {source}: give another --out")


def files_to_replace(folder: Path, overwrite: bool) -> list[Path]:
    """An earlier replay's files, in a folder that is held. Raises an InputError if anything else is in the way."""
    taken = [name for name in NAMES if os.path.lexists(folder / name)]
    if not taken:
        return []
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
    authorship = Authorship(folder, summary)
    for name in names:
        if not authorship.is_ours(name):
            raise _not_ours(folder / name)
    return [folder / name for name in FILES if name in names]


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


def check_room(folder: Path, frames: int, pixels: int, topics: list[str], replaced: list[Path]) -> None:
    raw_bytes_a_pixel = sum(TOPICS[topic].bytes_a_pixel for topic in topics if topic in TOPICS)
    bytes_a_pixel = COMPRESSION * raw_bytes_a_pixel + VIDEO_BYTES_A_PIXEL
    needed = frames * (pixels * bytes_a_pixel + SMALL_TOPICS) + RESERVE
    free = free_bytes(folder)
    if needed > free + sum(path.stat().st_size for path in replaced):
        raise InputError(
            f"{frames} frames need about {needed / 1e9:.1f} GB in {folder}, and {free / 1e9:.1f} GB is free: "
            "give --stride, --start and --end, or fewer --topics"
        )


def begin(folder: Path, source: Path, replaced: list[Path]) -> None:
    """Delete what `files_to_replace` gave, and mark the folder as an unfinished replay.

    The old summary goes last, so that after a kill it still vouches for what is left.
    """
    for path in replaced:
        path.unlink(missing_ok=True)
    if (folder / BAG).is_dir():
        (folder / BAG).rmdir()
    write_summary(folder, {"complete": False, "source": str(source.absolute())})


def finish(folder: Path, summary: Summary) -> None:
    """Seal the files, once they are closed."""
    summary["files"] = {name: seal_of(folder / name) for name in FILES if (folder / name).is_file()}
    write_summary(folder, summary)


def is_intact(folder: Path, summary: Summary) -> bool:
    """Whether the files that were sealed are still there, at their sizes. That is quick, and deletes nothing."""
    for name, seal in summary.get("files", {}).items():
        path = folder / name
        if not path.is_file() or path.stat().st_size != seal["size"]:
            return False
    return True
