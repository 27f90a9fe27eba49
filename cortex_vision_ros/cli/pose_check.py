"""Doctor's check of the robot's poses: the table must be level, and still things must stay where they are."""

from collections.abc import Iterable

from cortex_vision_ros.base.errors import InputError
from cortex_vision_ros.camera.retina import Retina
from cortex_vision_ros.camera.settings import RetinaSettings
from cortex_vision_ros.messages.examination import Findings
from cortex_vision_ros.parameters.schema import Parameters
from cortex_vision_ros.replay.recording import Moment
from cortex_vision_ros.segregation.segregate import find_candidates
from cortex_vision_ros.stereo.depth import depth_of
from cortex_vision_ros.world.depth_view import DepthView
from cortex_vision_ros.world.hand_eye import CalibrationCheck
from cortex_vision_ros.world.occupancy import KeyFrame

PERIOD_NS = 200 * 10**6  # between the frames that are looked at
MAX_FRAMES = 150


def check_poses(moments: Iterable[Moment], camera: RetinaSettings, parameters: Parameters, found: Findings) -> None:
    """Adds to what has been found."""
    retina = Retina(camera)
    check = CalibrationCheck()
    workspace = parameters.segregation
    trouble = "no frame had depth"
    last = None
    last_stamp = None
    frames = 0
    for moment in moments:
        if last_stamp is not None and abs(moment.stamp - last_stamp) < 0.9 * PERIOD_NS:
            continue
        last_stamp = moment.stamp
        frames += 1
        if frames > MAX_FRAMES or check.error:
            break
        try:
            frame = retina.update(moment.load())
        except InputError:
            continue  # the examination of the camera has said so
        body = moment.body(frame)
        trouble = body.fault or body.warning or trouble
        depth_map = depth_of(frame, parameters.disparity, workspace.nearest)
        if body.pose is None or depth_map is None or frame.rig is None:
            continue
        excluded = body.excluded(depth_map.metres, frame.rig)
        view = DepthView.of(frame.left, depth_map, frame.rig, excluded, workspace.farthest)
        check.add(KeyFrame(view, body.pose, frame.seconds), depth_map, frame.rig)
        last = (frame.left, depth_map, frame.rig, workspace, body.up, excluded)
    if last is None:
        found.faults.append(f"the camera has no pose in {workspace.fixed_frame!r}: {trouble}")
        return
    if warning := find_candidates(*last)[0].warning:
        found.advice.append(warning)
    if check.error:
        found.faults.append(check.error.fault)
    elif check.pairs:
        found.facts.append(("hand-eye", f"still things stay in place, in {check.pairs} pairs of views"))
    else:
        found.facts.append(("hand-eye", "not checked: meanwhile, show the camera a still table from several places"))
