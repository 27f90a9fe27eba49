"""The demo's second half: a simulated head finds what it is asked for in clutter, and a hand picks it up."""

from dataclasses import replace

import numpy as np

from cortex_vision_ros.base.geometry import inverse, pose_of
from cortex_vision_ros.base.images import Array
from cortex_vision_ros.camera.rig import StereoRig
from cortex_vision_ros.grasping.grasps import Grasp
from cortex_vision_ros.percept import Percept
from cortex_vision_ros.pipeline import Pipeline
from cortex_vision_ros.simulation import TABLE, WALL, Solid, grip, head_pose, parallel_hand, photograph
from cortex_vision_ros.viewer import drawing
from cortex_vision_ros.viewer.plans import why_no_grasp

REQUEST = "the can to the left of the green ball"
RIG = StereoRig.pinhole(640, 480, 620, 0.06)
HEAD = pose_of(np.array([0.12, 0, 0.5]), head_pose(tilt=0.68)[:3, :3])
FRAMES = 15
LIFT = 0.1  # metres
GRAIN = 0.08
ROOM = [replace(TABLE, colour=(165, 195, 220), grain=GRAIN), replace(WALL, grain=GRAIN)]
CLUTTER = {
    name: replace(solid, grain=GRAIN)
    for name, solid in {
        "tall box": Solid("box", (0.84, 0.17, 0.09), (0.06, 0.15, 0.18), (60, 80, 215), (0, 0, 0.4)),
        "flat box": Solid("box", (0.8, -0.12, 0.025), (0.13, 0.19, 0.05), (190, 120, 50), (0, 0, -0.3)),
        "box on top": Solid("box", (0.8, -0.11, 0.07), (0.05, 0.1, 0.04), (70, 205, 240), (0, 0, 0.5)),
        "white can": Solid("cylinder", (0.83, 0.035, 0.06), (0.066, 0.066, 0.12), (235, 235, 235)),
        "red can": Solid("cylinder", (0.58, 0.1, 0.04), (0.05, 0.05, 0.08), (50, 45, 205)),
        "blue can": Solid("cylinder", (0.6, -0.16, 0.04), (0.05, 0.05, 0.08), (200, 110, 40)),
        "green ball": Solid("ball", (0.59, -0.03, 0.033), (0.066, 0.066, 0.066), (70, 190, 90)),
        "orange ball": Solid("ball", (0.68, 0.24, 0.035), (0.07, 0.07, 0.07), (30, 140, 250)),
        "purple box": Solid("box", (0.48, -0.08, 0.015), (0.04, 0.09, 0.03), (170, 70, 130), (0, 0, 0.5)),
    }.items()
}


def pick(request: str = REQUEST) -> tuple[Array, str | None]:
    """Three BGR pictures side by side, and the name in CLUTTER of what the hand then holds. It prints each step."""
    left, right, _, _ = photograph([*ROOM, *CLUTTER.values()], RIG, HEAD, shadows=True)
    pipeline = Pipeline(RIG, parameters={"look_for": request, "viewer.shapes": False, "viewer.scan_path": 0})
    for _ in range(FRAMES):
        percept = pipeline.process(left, right, pose=HEAD)
    percept = pipeline.drawn(percept)
    assert percept.picture is not None
    print(f"request      {request!r}, among {len(percept.objects)} objects")
    after, held = left.copy(), None
    if grasp := _best_grasp(percept):
        after, held = _lifted(grasp)
        print(f"pick         the hand holds {f'the {held}' if held else 'nothing'}")
    drawing.write_footnote(percept.picture, f'"{request}"')
    pictures = {"simulated clutter": left, "the target, and its grasp": percept.picture, "the pick": after}
    return drawing.side_by_side(pictures), held


def _best_grasp(percept: Percept) -> Grasp | None:
    if not percept.targets:
        print("target       none")
        return None
    target = percept.targets[0]
    print(f"target       object {target.track_id}, {target.center[2]:.2f} m away")
    if not percept.grasps:
        print(f"grasps       none: {why_no_grasp(percept, target.track_id)}")
        return None
    print(f"grasps       {len(percept.grasps)}; the best opens the hand by {1000 * percept.grasps[0].opening:.0f} mm")
    return percept.grasps[0]


def _lifted(grasp: Grasp) -> tuple[Array, str | None]:
    """The head's view once the hand has closed and risen. There is no physics: what is between the fingers rises."""
    raised = pose_of(grasp.pose[:3, 3] + (0, 0, LIFT), grasp.pose[:3, :3])
    things = dict(CLUTTER)
    held, opening = None, 0.0
    for name, solid in CLUTTER.items():
        if (width := grip(solid, grasp.pose)) is not None:
            held, opening = name, width
            things[name] = solid.moved(raised @ inverse(grasp.pose))
            break
    arm = Solid("cylinder", (0, 0, -0.25), (0.05, 0.05, 0.3), (90, 85, 80), grain=GRAIN).moved(raised)
    solids = [*ROOM, *things.values(), *parallel_hand(raised, opening, GRAIN), arm]
    return photograph(solids, RIG, HEAD, shadows=True)[0], held
