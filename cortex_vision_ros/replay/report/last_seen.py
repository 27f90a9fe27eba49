"""What was in view last, which is the evidence for why a later frame has no objects."""

from cortex_vision_ros.percept import Percept
from cortex_vision_ros.replay.recording import Place
from cortex_vision_ros.replay.report.fields import Fields

# Shares of `farthest`.
AT_THE_LIMIT = 0.9  # beyond which a thing's centre is at the far limit
MIN_RETREAT = 0.05  # by which it must have moved away, or it may as well have been taken from there


class LastSeen:
    def __init__(self, farthest: float) -> None:
        self.fields: Fields | None = None  # of the farthest object in the latest frame that had any
        self._farthest = farthest
        self._least_depths: dict[int, float] = {}  # metres, by track, since it came into view

    def add(self, place: Place, percept: Percept) -> None:
        in_view = [proto_object for proto_object in percept.objects if proto_object.is_in_view]
        if not in_view:
            return
        depths = {proto_object.track_id: float(proto_object.center[2]) for proto_object in in_view}
        self._least_depths = {
            track_id: min(depth, self._least_depths.get(track_id, depth)) for track_id, depth in depths.items()
        }
        last = max(in_view, key=lambda proto_object: depths[proto_object.track_id])
        depth = depths[last.track_id]
        has_retreated = depth - self._least_depths[last.track_id] > MIN_RETREAT * self._farthest
        self.fields = {
            "id": last.track_id,
            "name": last.category,
            "elapsed": place.elapsed,
            "depth": round(depth, 3),
            "went_too_far": has_retreated and depth > AT_THE_LIMIT * self._farthest,
        }
