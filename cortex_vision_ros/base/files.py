"""Reading the small text files that people save, and writing files that a crash must not harm."""

import fcntl
import os
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

import yaml

from cortex_vision_ros.base.errors import InputError

LARGEST_TEXT_FILE = 1 << 20  # bytes
LOCK_TRIES = 10


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Turn what the system has against a user's path into an InputError."""
    try:
        yield
    except OSError as error:
        raise InputError(f"{path} cannot be read ({error.strerror}): check the path and its permissions") from None


def check_file(path: Path, largest: int, cure: str) -> None:
    """Refuse what is not a plain file of at most `largest` bytes. `cure` is what to say of a larger one."""
    if not path.is_file():
        raise InputError(f"{path} is not a file: check the path")
    if path.stat().st_size > largest:
        raise InputError(f"{path} is over {largest >> 20} MiB: {cure}")


def read_text(path: Path, largest: int = LARGEST_TEXT_FILE) -> str:
    try:
        with reading(path):
            check_file(path, largest, "no such file is that large, so check the path")
            return path.read_text("utf-8-sig")
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text: save it as UTF-8") from None


class _Plain:
    """Refuses aliases, which can blow a small file up, and repeated keys, of which YAML would silently keep one."""

    def compose_node(self: Any, parent: Any, index: Any) -> Any:
        if self.check_event(yaml.AliasEvent):
            raise yaml.YAMLError("aliases are not read: write the values out")
        node = yaml.composer.Composer.compose_node(self, parent, index)
        keys = [str(key.value) for key, _ in node.value] if isinstance(node, yaml.MappingNode) else []
        if len(set(keys)) < len(keys):
            raise yaml.YAMLError(f"the key {Counter(keys).most_common(1)[0][0]!r} is given twice: keep one")
        return node


class TextLoader(_Plain, yaml.BaseLoader):
    """Leaves every value as text, and ignores tags such as !!opencv-matrix."""


class _TypedLoader(_Plain, yaml.SafeLoader):
    """Reads 1e-2 as a number, as ROS does."""


_TypedLoader.add_implicit_resolver(
    "tag:yaml.org,2002:float", re.compile(r"[-+]?\d+\.?\d*[eE][-+]?\d+$"), list("-+0123456789")
)


def parse_yaml(text: str, source: Path | str, loader: Any = _TypedLoader) -> Any:
    try:
        return yaml.load(text, loader)
    except (yaml.YAMLError, RecursionError, ValueError) as error:
        raise InputError(f"{source} is not valid YAML: {' '.join(str(error).split())}") from None


def write_atomically(path: Path, content: bytes) -> None:
    """Readers see the old file or the new one, whatever happens midway."""
    partial = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        with partial.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())  # or a power cut could leave the new name with no content
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


@contextmanager
def locked(path: Path, refusal: str) -> Iterator[None]:
    """Hold a lock file, or raise an InputError with `refusal` if another does. The lock dies with its process.

    The file is deleted afterwards, and so are the folders that were made for it, if they are empty.
    """
    made = [folder for folder in path.absolute().parents if not folder.exists()]
    for _ in range(LOCK_TRIES):
        if (descriptor := _lock(path, refusal)) is not None:
            break
    else:
        raise InputError(f"{path} cannot be made: give another folder")
    try:
        yield
    finally:
        path.unlink(missing_ok=True)
        os.close(descriptor)
        for folder in made:
            with suppress(OSError):
                folder.rmdir()


def _lock(path: Path, refusal: str) -> int | None:
    """The locked file's descriptor, or None if its last holder deleted it meanwhile."""
    with ExitStack() as stack, suppress(FileNotFoundError, FileExistsError):
        path.parent.mkdir(parents=True, exist_ok=True)
        descriptor = os.open(path, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o666)  # NFS locks only what is writable
        stack.callback(os.close, descriptor)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise InputError(refusal) from None
        if os.path.samestat(os.fstat(descriptor), path.stat()):
            stack.pop_all()
            return descriptor
    return None


def data_folder() -> Path:
    """Where what users teach is kept."""
    return Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local/share", "cortex_vision_ros")
