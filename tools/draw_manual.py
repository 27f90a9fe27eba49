"""Draw the manual's pictures, from simulated scenes.

python tools/draw_manual.py
"""

from pathlib import Path

import cv2
import numpy as np

from cortex_vision_ros import Pipeline, Recogniser, StereoRig, estimate_disparity
from cortex_vision_ros.base.images import colour, size_of
from cortex_vision_ros.cli.demo_pick import pick
from cortex_vision_ros.parameters.files import files_for
from cortex_vision_ros.percept import Percept
from cortex_vision_ros.simulation import TABLE, WALL, Solid, head_pose, photograph
from cortex_vision_ros.stereo.disparity import MODELS
from cortex_vision_ros.viewer import drawing

PICTURES = Path(__file__).resolve().parents[1] / "docs/pictures"
RIG = StereoRig.pinhole(640, 480, 640, 0.06)
THINGS = {
    "cereal": Solid("box", (0.82, 0.17, 0.1), (0.06, 0.15, 0.2), (40, 60, 200), (0, 0, 0.4), 0.2, (90, 210, 240)),
    "tin": Solid("cylinder", (0.74, -0.06, 0.06), (0.08, 0.08, 0.12), (190, 110, 30), print_colour=(230, 225, 215)),
    "ball": Solid("ball", (0.56, 0.11, 0.04), (0.08, 0.08, 0.08), (30, 140, 250)),
    "brick": Solid("box", (0.55, -0.1, 0.02), (0.06, 0.11, 0.04), (60, 170, 60), (0, 0, 1.2)),
    "untaught": Solid("cylinder", (0.78, -0.25, 0.045), (0.05, 0.05, 0.09), (150, 50, 130)),
}
SIGNS = [
    Solid("box", (1.1, 0.36, 0.12), (0.01, 0.16, 0.16), (60, 160, 50), (0.3, 0, 0), 0.05),
    Solid("cylinder", (1.1, 0.05, 0.14), (0.2, 0.2, 0.01), (40, 40, 210), (0, np.pi / 2, 0), 0.05),
    Solid("box", (1.09, 0.05, 0.14), (0.01, 0.13, 0.045), (240, 240, 240), grain=0.05),
    Solid("box", (1.1, -0.3, 0.1), (0.01, 0.22, 0.12), (190, 90, 30), grain=0.05),
    Solid("ball", (0.75, -0.08, 0.035), (0.07, 0.07, 0.07), (30, 210, 240), grain=0.1),
]


def save(name: str, picture: np.ndarray, width: int = 1440) -> None:
    scale = width / picture.shape[1]
    small = cv2.resize(picture, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    cv2.imwrite(str(PICTURES / f"{name}.jpg"), small, [cv2.IMWRITE_JPEG_QUALITY, 85])


def watched(pipeline: Pipeline, solids: list[Solid], pose: np.ndarray) -> Percept:
    left, right, _, _ = photograph([TABLE, WALL, *solids], RIG, pose)
    for _ in range(12):
        percept = pipeline.process(left, right, pose=pose)
    return percept


def overview() -> None:
    save("overview", pick()[0], 1680)


def depth_models() -> None:
    rig = StereoRig.pinhole(400, 300, 400, 0.05)
    left, right, _, _ = photograph([TABLE, WALL, *THINGS.values()], rig, head_pose(tilt=0.55))
    panels = [("left image", left)] + [
        (model, drawing.depth_picture(1 / np.maximum(estimate_disparity(left, right, 48, model=model), 1)))
        for model in MODELS
    ]
    save("depth", np.vstack([drawing.side_by_side(dict(row)) for row in (panels[:4], panels[4:])]))


def attention() -> None:
    percept = watched(Pipeline(RIG, Recogniser("deep")), SIGNS, head_pose(0.25, 0.2))
    shapes = percept.frame.left.copy()
    scan_path = percept.frame.left.copy()
    drawing.draw_shapes(shapes, percept.shapes)
    for shape in percept.shapes:
        drawing.write(shapes, shape.kind, *np.rint(shape.outline().min(axis=0)).astype(int).tolist())
    drawing.draw_scan_path(scan_path, percept.fixations[:5])
    saliency = drawing.saliency_picture(percept.frame.left, percept.saliency)
    save("attention", drawing.side_by_side({"shapes": shapes, "saliency": saliency, "scan path": scan_path}))


def thesis() -> None:
    pipeline = Pipeline(RIG, parameters=files_for(preset="thesis")[0])
    percept = watched(pipeline, list(THINGS.values()), head_pose())
    left = percept.frame.left
    panels = [
        ("overlay", drawing.overlay(percept, pipeline.parameters.viewer)),
        ("depth/image", drawing.depth_picture(percept.depth)),
        ("saliency", drawing.saliency_picture(left, percept.saliency)),
        ("thesis/cells", colour(cv2.resize(percept.gist.cells, size_of(left), interpolation=cv2.INTER_NEAREST))),
    ]
    save("thesis", np.vstack([drawing.side_by_side(dict(row)) for row in (panels[:2], panels[2:])]), 1040)


if __name__ == "__main__":
    overview()
    depth_models()
    attention()
    thesis()
