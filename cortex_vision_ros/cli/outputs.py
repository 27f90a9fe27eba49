"""The rule for every option that names a file to write: it is never one of the command's inputs, nor a gallery."""

import os
from collections.abc import Iterable
from pathlib import Path

from cortex_vision_ros.base.errors import InputError
from cortex_vision_ros.teaching.gallery import Gallery, is_gallery


def check_output(option: str, path: Path, inputs: Iterable[Path] = (), gallery: Gallery | None = None) -> None:
    """Call it before the work begins. `gallery` is the command's own, which may be yet to be made."""
    if is_gallery(path) or any(_is_same_file(path, own.path) for own in (gallery, Gallery()) if own):
        raise InputError(f"{option} would overwrite the gallery {path}: give another path")
    if path.exists() and any(_is_same_file(path, file) for file in inputs):
        raise InputError(f"{option} would overwrite the input {path}: give another path")


def _is_same_file(one: Path, other: Path) -> bool:
    """Through any links, and whether or not the file exists yet."""
    try:
        return one.samefile(other)
    except OSError:
        return os.path.realpath(one) == os.path.realpath(other)
