"""What a frame's grasp plan says of one object."""

from cortex_vision_ros.grasping.grasps import Grasp, GraspPlan
from cortex_vision_ros.percept import Percept


def plan_for(percept: Percept, track_id: int) -> GraspPlan | None:
    """Its grasps or its one refusal; None if it was not planned for."""
    plan = percept.grasp_plan
    if plan is None:
        return None
    thing = percept.world_model.find(track_id) if percept.world_model else None
    track_ids = {track_id, thing.track_id, thing.current_track_id} if thing else {track_id}
    grasps = [grasp for grasp in plan.grasps if grasp.track_id in track_ids]
    refusals = [refusal for refusal in plan.refusals if refusal.track_id in track_ids]
    return GraspPlan(grasps, refusals) if grasps or refusals else None


def target_grasps(percept: Percept) -> list[Grasp]:
    """Those on the first target, best first."""
    if not percept.targets:
        return []
    return [grasp for grasp in percept.grasps or [] if grasp.track_id == percept.targets[0].track_id]


def why_no_grasp(percept: Percept, track_id: int) -> str:
    """Empty if it has a grasp, or was not planned for."""
    plan = plan_for(percept, track_id)
    return plan.refusals[0].sentence if plan and plan.refusals else ""
