"""Track ids that no earlier run of a node, or of the whole graph, has given out.

They start from the time of day, which needs no file. A mark in the user's state folder, where that can be written,
also guards against a clock that is set back and against a run that used ids faster than the clock.
"""

import fcntl
import os
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

IDS_A_SECOND = 25
BLOCK = 100
MAX_IDS = 10**9 - 1  # faces have those above. The clock comes round again after 15 months


def fresh_ids() -> Iterator[int]:
    """1 to MAX_IDS."""
    unused = 0
    while True:
        first = _reserve(max(unused, int(time.time() * IDS_A_SECOND)))
        unused = first + BLOCK
        for count in range(first, unused):
            yield 1 + count % MAX_IDS


def _reserve(first: int) -> int:
    """The start of a block at or after `first` that nobody else has had."""
    with suppress(OSError, RuntimeError):  # a home that is read-only, or none at all
        state = Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local/state", "cortex_vision_ros")
        state.mkdir(parents=True, exist_ok=True)
        with open(os.open(state / "next_id", os.O_RDWR | os.O_CREAT, 0o600), "r+b") as mark:  # noqa: PTH123
            fcntl.flock(mark, fcntl.LOCK_EX)
            text = mark.read(20)
            first = max(first, int(text) if text.isdigit() else 0)
            mark.seek(0)
            mark.write(b"%020d" % (first + BLOCK))
    return first
