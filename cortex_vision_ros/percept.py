"""What the cortex makes of one frame. A node fills in its own stage's part, and `Pipeline` all of it."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

import cv2
import numpy as np

from cortex_vision_ros.base.images import Array, size_of
from cortex_vision_ros.camera.retina import Frame

if TYPE_CHECKING:
    from cortex_vision_ros.attention.regions import Fixation
    from cortex_vision_ros.attention.stage import Attended
    from cortex_vision_ros.gist.shapes import Shape
    from cortex_vision_ros.gist.stage import Gist
    from cortex_vision_ros.segregation.objects import ProtoObject, Segregation
    from cortex_vision_ros.stereo.depth import Depth


@dataclass(frozen=True, eq=False)
class Percept:
    frame: Frame
    measured: "Depth | None" = None
    gist: "Gist | None" = None
    found: "Segregation | None" = None
    categorised: "list[ProtoObject] | None" = None  # None while blind
    attended: "Attended | None" = None
    picture: Array | None = None  # the overlay, once it is drawn
    milliseconds: dict[str, float] = field(default_factory=dict)  # that each stage took

    @property
    def blind(self) -> str:
        """Why nothing can be said of objects, or empty. Check it before taking no objects for an empty table."""
        return self.frame.fault or (self.found.blind if self.found else "")

    @property
    def disparity(self) -> Array:
        return self.measured.disparity if self.measured else self._filled(np.nan, np.float32)

    @property
    def depth(self) -> Array:
        return self.measured.metres if self.measured else self._filled(np.nan, np.float32)

    @property
    def labels(self) -> Array:
        return self.found.labels if self.found else self._filled(0, np.uint16)

    @property
    def objects(self) -> "list[ProtoObject]":
        return self.categorised or []

    @property
    def shapes(self) -> "list[Shape]":
        return self.gist.shapes if self.gist else []

    @cached_property
    def saliency(self) -> Array:
        return (
            cv2.resize(self.attended.saliency, size_of(self.frame.left))
            if self.attended
            else self._filled(0, np.float32)
        )

    @property
    def fixations(self) -> "list[Fixation]":
        return self.attended.fixations if self.attended else []

    @property
    def targets(self) -> "list[ProtoObject]":
        """What matches `look_for`."""
        return (self.attended and self.attended.targets) or []

    def _filled(self, value: float, dtype: type) -> Array:
        return np.full(self.frame.left.shape[:2], value, dtype)
