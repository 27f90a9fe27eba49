"""What must outlast a node's restart but not the graph: its count of starts, its memory, and changed parameters.

Whoever starts the graph makes the folder and names it in the nodes' environment. This imports no ROS and no stage.
"""

import json
import os
import tempfile
from contextlib import suppress
from pathlib import Path

from cortex_vision_ros.base.files import write_atomically
from cortex_vision_ros.parameters.files import Values
from cortex_vision_ros.parameters.nodes import NODES

VARIABLE = "CORTEX_VISION_RUN"


def new_run_folder() -> str:
    """Empty where nothing can be written. The caller removes it."""
    for place in (None, "/dev/shm"):
        with suppress(OSError):
            return tempfile.mkdtemp(prefix="cortex_vision_", dir=place)
    return ""


def is_supervised() -> bool:
    """Whether something restarts this process when it ends."""
    return VARIABLE in os.environ


def _file(name: str) -> Path:
    if not os.environ.get(VARIABLE):
        raise FileNotFoundError(name)
    return Path(os.environ[VARIABLE], name)


def count_start(process: str) -> int:
    """How often the process was started before, in this run."""
    with suppress(OSError), _file(f"{process}.starts").open("ab") as tally:
        tally.write(b".")
        return tally.tell() - 1
    return 0


def keep(name: str, data: bytes) -> None:
    """Where it can be. A node that is run by itself has no folder."""
    with suppress(OSError):
        write_atomically(_file(name), data)


def kept(name: str) -> bytes:
    """Empty if there is nothing."""
    with suppress(OSError):
        return _file(name).read_bytes()
    return b""


def saved_changes() -> Values:
    """By node, the parameters that were set while running."""
    changes = {}
    for node in NODES:
        with suppress(OSError):
            changes[node] = json.loads(_file(f"{node}.json").read_bytes())
    return changes


def save_changes(node: str, values: dict[str, object]) -> bool:
    """Adds them to the node's earlier ones. False if a restart would lose them."""
    try:
        write_atomically(_file(f"{node}.json"), json.dumps(saved_changes().get(node, {}) | values).encode())
    except OSError:
        return not is_supervised()
    return True
