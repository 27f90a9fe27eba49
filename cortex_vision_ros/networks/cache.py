"""Arrays that were slow to work out, kept between runs. Any of them may be deleted or damaged at no cost but time."""

import hashlib
import io
import os
import zipfile
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

import numpy as np

from cortex_vision_ros.base.files import write_atomically
from cortex_vision_ros.base.images import Array

MAX_BYTES = 512 << 20  # of the whole folder; the least recently used files go first


def digest_of(*facts: object) -> str:
    """32 hexadecimal digits, of values whose `repr` is the same in every run."""
    return hashlib.sha256(repr(facts).encode()).hexdigest()[:32]


def load(name: str) -> dict[str, Array]:
    """What was saved under the name, or nothing. The archive's checksums reveal damage."""
    try:
        with _path_of(name).open("rb") as file, np.load(file, allow_pickle=False) as archive:
            arrays = dict(archive)
    except (OSError, ValueError, EOFError, RuntimeError, zipfile.BadZipFile):
        return {}
    with suppress(OSError):
        _path_of(name).touch()  # so that it is the last to go
    return arrays


def save(name: str, arrays: Mapping[str, Array]) -> None:
    """With no home, or none that can be written, nothing is saved."""
    content = io.BytesIO()
    np.savez(content, **arrays)  # type: ignore[arg-type]
    with suppress(OSError, RuntimeError):
        path = _path_of(name)
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        write_atomically(path, content.getvalue())
        _drop_the_oldest(path.parent)


def _path_of(name: str) -> Path:
    home = os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
    return Path(home, "cortex_vision_ros/recognition", f"{name}.npz")


def _drop_the_oldest(folder: Path) -> None:
    total_bytes = 0
    for path in sorted(folder.glob("*.npz"), key=lambda path: -path.stat().st_mtime_ns):
        total_bytes += path.stat().st_size
        if total_bytes > MAX_BYTES:
            path.unlink()
