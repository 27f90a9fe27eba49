"""What a stage remembers, kept where its node finds it after a restart."""

import time
from typing import Any, get_args

from cortex_vision_ros.messages.conversion import from_bytes, to_bytes
from cortex_vision_ros.messages.details import PRODUCT_HINTS
from cortex_vision_ros.nodes.run_folder import keep, kept

SAVE_PERIOD_S = 0.25  # and so the most that a restart loses


class Memory:
    """The last output of one stage, as its serialised message."""

    def __init__(self, product: str) -> None:
        self._name = f"{product}.memory"
        self._output_class, _ = get_args(PRODUCT_HINTS[product])
        self._saved_at = -SAVE_PERIOD_S

    def load(self) -> Any:
        """None in a node's first run."""
        data = kept(self._name)
        return from_bytes(self._output_class, data) if data else None

    def save_if_due(self, output: object) -> None:
        if time.monotonic() - self._saved_at >= SAVE_PERIOD_S:
            self._saved_at = time.monotonic()
            keep(self._name, to_bytes(output))

    def clear(self) -> None:
        keep(self._name, b"")
