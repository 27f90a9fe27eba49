"""Images that pass between processes as memory files. DDS would copy each one several times for every reader.

A file is written once and never changed. It lasts while a process has it open, so a killed node leaves nothing behind.
"""

import os
import secrets
from collections import defaultdict, deque
from functools import cache
from pathlib import Path

import numpy as np

from cortex_vision_ros.base.images import Array
from cortex_vision_ros.messages.interfaces import PACKAGE
from cortex_vision_ros.messages.types import Message, typestore

SHARED_IMAGE = f"{PACKAGE}/msg/SharedImage"
KEPT_FRAMES = 8  # by the writer: more than a reader's queue holds


@cache
def this_machine() -> str:
    """The kernel, the container and the user. Empty where there are no memory files."""
    try:
        os.close(os.memfd_create("probe"))
        boot = Path("/proc/sys/kernel/random/boot_id").read_text().strip()
        return f"{boot} {Path('/proc/self/ns/pid').readlink()} {os.getuid()}"
    except (AttributeError, OSError):
        return ""


class MemoryFile:
    """Open for as long as it is referred to."""

    def __init__(self, descriptor: int) -> None:
        self.descriptor = descriptor

    def __del__(self) -> None:
        os.close(self.descriptor)

    @property
    def size(self) -> int:
        return os.fstat(self.descriptor).st_size

    def read(self, shape: list[int], dtype: np.dtype) -> Array:
        """Raises a ValueError if the file is of another size."""
        array = np.empty(self.size // dtype.itemsize, dtype).reshape(shape)
        os.preadv(self.descriptor, [array.data], 0)
        return array


class ImageSharer:
    """The writer's side."""

    def __init__(self) -> None:
        self._files: dict[str, deque[MemoryFile]] = defaultdict(lambda: deque(maxlen=KEPT_FRAMES))

    def share(self, field: str, image: Array) -> Message:
        """The SharedImage that tells a reader where to find it."""
        token = secrets.token_hex(8)
        file = MemoryFile(os.memfd_create(f"cortex_vision_{token}"))
        os.write(file.descriptor, np.ascontiguousarray(image).data)
        self._files[field].append(file)
        shape = np.array(image.shape, np.uint32)
        return typestore().types[SHARED_IMAGE](field, os.getpid(), file.descriptor, token, shape)


def open_shared(image: Message) -> MemoryFile | None:
    """The file that a SharedImage names, or None if it is gone. Raises a PermissionError if it may not be read."""
    name = Path(f"/memfd:cortex_vision_{image.token} (deleted)")
    link = Path(f"/proc/{image.process}/fd/{image.descriptor}")
    try:
        if link.readlink() != name:  # so that no message can have anything else opened
            return None
        file = MemoryFile(os.open(link, os.O_RDONLY | os.O_NONBLOCK))
    except PermissionError:
        raise
    except OSError:
        return None
    return file if Path(f"/proc/self/fd/{file.descriptor}").readlink() == name else None
