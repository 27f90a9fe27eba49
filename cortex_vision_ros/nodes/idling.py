"""The pace of a node that works only so that the world remembers. It must leave the cores to what is subscribed to."""

from cortex_vision_ros.base.stage import Pace

REST_PER_WORK = 4  # seconds of rest for each that a frame took, waiting for a core included
LONGEST_REST_S = 0.8  # or things would be lost between two frames


class IdlePace:
    """`now_s` is on any steady clock."""

    def __init__(self) -> None:
        self.rate_hz = 0.0  # 0 while the node is not idle, and takes every frame
        self._pace = Pace()
        self._rests_until = 0.0

    def is_resting(self, now_s: float) -> bool:
        return bool(self.rate_hz) and now_s < self._rests_until

    def accepts(self, frame_s: float) -> bool:
        """Whether to work on the frame of this stamp. If so, it counts as done."""
        if is_due := self._pace.is_due(frame_s, self.rate_hz):
            self._pace.done(frame_s)
        return is_due

    def note_work(self, began_s: float, now_s: float) -> None:
        self._rests_until = now_s + min(REST_PER_WORK * (now_s - began_s), LONGEST_REST_S)
