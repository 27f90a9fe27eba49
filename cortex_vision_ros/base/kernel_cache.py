"""Compiled kernels on disk, found by their content, so that every copy of the sources shares them.

Numba's own cache goes by a file's path and watches that file alone. It misses after `colcon build` has copied the
sources, serves stale code after a change in another file, and raises where it can write nowhere.
"""

import os
import stat
import tempfile
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

from numba.core import sigutils
from numba.core.base import BaseContext
from numba.core.caching import IndexDataCacheFile, NullCache
from numba.core.codegen import Codegen
from numba.core.compiler import CompileResult

from cortex_vision_ros.base.fingerprint import fingerprint

MAX_CACHE_BYTES = 256 << 20  # room for several versions of all the kernels
ROOT_USER = 0


class KernelCache(NullCache):
    """Stands in for a Numba dispatcher's cache. Trouble with the disk costs a compilation, and never raises."""

    def __init__(self, function: Callable[..., object], options: dict[str, object]) -> None:
        self._function = function
        self._options = options

    def load_overload(self, signature: object, context: BaseContext) -> CompileResult | None:
        context.refresh()
        name = self._entry_name(signature, context.codegen())
        for folder in filter(_is_trusted, _candidate_folders()):
            try:
                saved = _entry(folder, name).load(name)
            except Exception:  # a file cut short or spoilt by a power cut can raise nearly anything
                continue
            if saved is not None:
                _mark_as_used(folder, name)
                return CompileResult._rebuild(context, *saved)
        return None

    def save_overload(self, signature: object, result: CompileResult) -> None:
        if result.library.has_dynamic_globals:  # holds addresses of this process
            return
        name = self._entry_name(signature, result.library.codegen)
        for folder in _writable_folders():
            with suppress(OSError):  # such as a full disk
                entry = _entry(folder, name)
                entry.flush()  # replaces a spoilt index
                entry.save(name, result._reduce())
                drop_least_recently_used(folder, MAX_CACHE_BYTES)
                return

    def _entry_name(self, signature: object, codegen: Codegen) -> str:
        argument_types, return_type = sigutils.normalize_signature(signature)
        options = (self._options, codegen.magic_tuple(), str(return_type))
        return f"{self._function.__name__}-{fingerprint(self._function, argument_types, options)}"


def cache_folder() -> Path | None:
    """Where new kernels are kept, or None if nowhere can be written."""
    return next(_writable_folders(), None)


def drop_least_recently_used(folder: Path, max_bytes: int) -> None:
    """Delete kernels' files from the folder until they take no more than `max_bytes`."""
    files = []
    for path in folder.glob("*.nb[ic]*"):
        with suppress(FileNotFoundError):  # another process is at work here too
            status = path.stat()
            files.append((status.st_mtime_ns, status.st_size, path))
    total_bytes = 0
    for _, size, path in sorted(files, reverse=True):
        total_bytes += size
        if total_bytes > max_bytes:
            path.unlink(missing_ok=True)


def _candidate_folders() -> Iterator[Path]:
    """Best first."""
    if chosen := os.environ.get("NUMBA_CACHE_DIR"):
        yield Path(chosen, "cortex_vision_ros/kernels")
    with suppress(RuntimeError):  # a container's user may have no home
        yield Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "cortex_vision_ros/kernels")
    with suppress(FileNotFoundError):  # nor a temporary folder
        yield Path(tempfile.gettempdir(), f"cortex_vision_ros-kernels-{os.geteuid()}")


def _writable_folders() -> Iterator[Path]:
    for folder in _candidate_folders():
        with suppress(OSError):
            folder.mkdir(mode=stat.S_IRWXU, parents=True)
        if _is_trusted(folder) and os.access(folder, os.W_OK):
            yield folder


def _is_trusted(folder: Path) -> bool:
    """What is in it will be run, so nobody but this user or root may be able to write there."""
    try:
        status = folder.lstat()
    except OSError:
        return False
    others_can_write = status.st_mode & (stat.S_IWGRP | stat.S_IWOTH)
    return stat.S_ISDIR(status.st_mode) and status.st_uid in (os.geteuid(), ROOT_USER) and not others_can_write


def _entry(folder: Path, name: str) -> IndexDataCacheFile:
    """One index a signature: processes that add to a shared index can overwrite each other's code."""
    return IndexDataCacheFile(str(folder), name, source_stamp=name)


def _mark_as_used(folder: Path, name: str) -> None:
    with suppress(OSError):
        os.utime(folder / f"{name}.nbi")
        os.utime(folder / f"{name}.1.nbc")
