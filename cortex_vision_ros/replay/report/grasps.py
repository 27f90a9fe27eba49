"""In which frames there was a grasp, and why not in the others."""

from dataclasses import dataclass

from cortex_vision_ros.grasping.grasps import GraspPlan
from cortex_vision_ros.percept import Percept
from cortex_vision_ros.replay.presence import Presence
from cortex_vision_ros.replay.recording import Place
from cortex_vision_ros.replay.report.fields import Fields
from cortex_vision_ros.viewer.plans import plan_for


@dataclass
class _Reason:
    sentence: str  # as it was first given
    count: int = 0  # frames


class GraspTally:
    """While searching, only the first target counts. Otherwise every object does."""

    def __init__(self, is_searching: bool) -> None:
        self._is_searching = is_searching
        self._planned = 0
        self._last_index = -1
        self._with_grasp = Presence()
        self._reasons: dict[str, _Reason] = {}

    def add(self, place: Place, percept: Percept) -> None:
        """A frame counts once, and only if its grasps were planned."""
        plan = self._plan_of(percept)
        if plan is None or place.index == self._last_index:
            return
        self._last_index = place.index
        self._planned += 1
        if plan.grasps:
            self._with_grasp.add(place.index)
        for code, sentence in {refusal.code: refusal.sentence for refusal in plan.refusals}.items():
            self._reasons.setdefault(code, _Reason(sentence)).count += 1

    def fields(self, length: int) -> Fields:
        """`length` is the replay's, in frames."""
        commonest = sorted(self._reasons.values(), key=lambda reason: -reason.count)
        return {
            "planned": self._planned,
            "count": self._with_grasp.count,
            "spans": self._with_grasp.spans(length),
            "reasons": [vars(reason) for reason in commonest],
        }

    def _plan_of(self, percept: Percept) -> GraspPlan | None:
        if not self._is_searching:
            return percept.grasp_plan
        return plan_for(percept, percept.targets[0].track_id) if percept.targets else None
