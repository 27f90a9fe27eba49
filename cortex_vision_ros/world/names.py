"""A remembered object's name, which a poor view does not replace."""

from dataclasses import dataclass, replace

import numpy as np

from cortex_vision_ros.base.images import Array
from cortex_vision_ros.segregation.objects import NOT_LOOKED_AT, PEOPLE, UNKNOWN, ProtoObject, Ranking

PLAIN_PX = 64  # the side of a window from which a larger one gives no better name
AS_LARGE = 0.8  # of the side that it was named at
CUT_SHARE = 0.5  # of its side that a view counts for if the image's edge cuts it


@dataclass(frozen=True, eq=False)
class Name:
    ranking: Ranking
    appearance: Array
    view_px: float  # the side of the best window that it was given in, up to PLAIN_PX

    @classmethod
    def of(cls, proto_object: ProtoObject, is_cut: bool) -> "Name":
        _, _, width, height = proto_object.window
        side = min(float(np.sqrt(width * height)), PLAIN_PX) * (CUT_SHARE if is_cut else 1)
        return cls(proto_object.ranking, proto_object.appearance, side)

    @property
    def category(self) -> str:
        return self.ranking[0][0]

    def is_better_seen_than(self, other: "Name") -> bool:
        return self.category != UNKNOWN and other.view_px < AS_LARGE * self.view_px

    def updated(self, newer: "Name") -> "Name":
        """Any view that shows a person is believed."""
        if newer.ranking == NOT_LOOKED_AT or (self.is_better_seen_than(newer) and newer.category not in PEOPLE):
            return self
        if not len(newer.appearance):
            newer = replace(newer, appearance=self.appearance)
        return replace(newer, view_px=max(newer.view_px, self.view_px if newer.category == self.category else 0))
