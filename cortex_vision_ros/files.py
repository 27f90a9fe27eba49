"""Reading the small text files that people save, and writing files that a crash must not harm."""

import os
import tempfile
from pathlib import Path
from typing import Any

import yaml

LARGEST_TEXT_FILE = 1 << 20


def read_text(path: Path) -> str:
    if not path.is_file():
        raise ValueError(f"{path} is not a file: check the path")
    if path.stat().st_size > LARGEST_TEXT_FILE:
        raise ValueError(f"{path} is over {LARGEST_TEXT_FILE >> 20} MiB, too large for a calibration or parameter file")
    try:
        return path.read_text("utf-8-sig")
    except UnicodeDecodeError:
        raise ValueError(f"{path} is not UTF-8 text: save it as UTF-8") from None


def parse_yaml(text: str, path: Path, loader: Any = yaml.SafeLoader) -> Any:
    try:
        return yaml.load(text, loader)
    except (yaml.YAMLError, RecursionError) as error:
        raise ValueError(f"{path} is not valid YAML: {' '.join(str(error).split())}") from None


def write_atomically(path: Path, content: bytes) -> None:
    """Readers see the old file or the new one, whatever happens midway."""
    path.parent.mkdir(parents=True, exist_ok=True)
    descriptor, name = tempfile.mkstemp(dir=path.parent, prefix=f".{path.name}.")
    try:
        with os.fdopen(descriptor, "wb") as file:
            file.write(content)
            file.flush()
            os.fsync(descriptor)
        if path.exists():
            Path(name).chmod(path.stat().st_mode)
        Path(name).replace(path)
    finally:
        Path(name).unlink(missing_ok=True)


def data_folder() -> Path:
    """Where what users teach is kept."""
    return Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local/share", "cortex_vision_ros")
