"""What a stage remembers, kept where its node finds it after a restart."""

import json
import time
from typing import Any

from cortex_vision_ros.messages.plain import from_plain, to_plain
from cortex_vision_ros.nodes.run_folder import keep, kept

PERIOD = 0.25  # seconds between saves, and so the most that a restart loses


class Memory:
    """The last output of one stage."""

    def __init__(self, product: str) -> None:
        self._name = f"{product}.memory"
        self._saved_at = -PERIOD

    def recalled(self) -> Any:
        """None in a node's first run."""
        data = kept(self._name)
        return from_plain(json.loads(data)) if data else None

    def note(self, output: object) -> None:
        if time.monotonic() - self._saved_at >= PERIOD:
            self._saved_at = time.monotonic()
            keep(self._name, json.dumps(to_plain(output)).encode())

    def forget(self) -> None:
        keep(self._name, b"")
