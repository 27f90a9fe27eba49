"""Faces with depth and expression for `cortex-vision evaluate`, from ICT-FaceKit's head model (Li and others, 2020).

    python benchmarks/render_faces.py FACE_X_MODEL_FOLDER OUT

Writes OUT/{stereo,range}_{neutral,expressive}: a folder a person, with three neutral faces to learn and three to
test. Light, pose and the skin's mottling are new in every shot, so only the head's shape tells who it is.
"""

import sys
from pathlib import Path

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from cortex_vision_ros import StereoRig, estimate_disparity
from cortex_vision_ros.base.images import Array
from cortex_vision_ros.teaching.faces import aligned

PEOPLE, MODES, SAMPLES = 50, 30, 7
SKIN, EYEBALLS = 9409, (slice(23021, 24591), slice(21451, 23021))  # ranges of the model's vertices
EXPRESSIONS = (
    "jawOpen",
    "mouthSmile_L",
    "mouthSmile_R",
    "mouthPucker",
    "browDown_L",
    "browDown_R",
    "browInnerUp_L",
    "browInnerUp_R",
    "cheekPuff_L",
    "cheekPuff_R",
)
RIG, DISTANCE = StereoRig.pinhole(320, 240, 500, 0.06), 0.7
RANDOM = np.random.default_rng(0)


def read(path: Path, mark: str) -> list[list[str]]:
    return [line.split()[1:] for line in path.read_text().splitlines() if line.startswith(mark + " ")]


def photograph(vertices: Array, quads: Array) -> tuple[Array, Array, Array, Array]:
    """Left, right, true depth and the eyes' pixels."""
    turned = (vertices * (0.01, -0.01, -0.01)) @ Rotation.from_rotvec(RANDOM.normal(0, 0.06, 3)).as_matrix() + (
        0.03,
        0,
        DISTANCE,
    )
    corners, (u, v) = turned[quads], np.indices((SAMPLES, SAMPLES)).reshape(2, -1) / SAMPLES
    points = np.einsum("sc,qcx->qsx", np.c_[(1 - u) * (1 - v), u * (1 - v), u * v, (1 - u) * v], corners).reshape(-1, 3)
    normals = np.cross(corners[:, 2] - corners[:, 0], corners[:, 3] - corners[:, 1])
    light = np.r_[RANDOM.normal(0, 0.4, 2), -1]
    shade = 60 + 150 * np.maximum(normals @ light, 0) / np.linalg.norm(normals, axis=1) / np.linalg.norm(light)
    shade = np.repeat(shade * RANDOM.normal(1, 0.06, len(shade)), SAMPLES**2)
    order, pictures = np.argsort(-points[:, 2]), []
    for shift in (RIG.baseline, 0):
        x, y, z = RIG.pixel_of(points[order] - (shift, 0, 0)).T
        image, depth = np.full((240, 320), 30.0), np.full((240, 320), np.nan, np.float32)
        at = np.rint(y).clip(0, 239).astype(int), np.rint(x).clip(0, 319).astype(int)
        image[at], depth[at] = shade[order], z
        pictures.append(
            (cv2.GaussianBlur(image, (0, 0), 0.6) + RANDOM.normal(0, 1.5, image.shape)).clip(0, 255).astype(np.uint8)
        )
    return pictures[1], pictures[0], depth, RIG.pixel_of([turned[eye].mean(axis=0) for eye in EYEBALLS])[:, :2]


def main(model: Path, out: Path) -> None:
    neutral = np.array(read(model / "generic_neutral_mesh.obj", "v"), float)
    faces = [
        [int(corner.split("/")[0]) - 1 for corner in face] for face in read(model / "generic_neutral_mesh.obj", "f")
    ]
    quads = np.array([face for face in faces if len(face) == 4 and max(face) < SKIN])
    names = [f"identity{k:03}" for k in range(MODES)] + list(EXPRESSIONS)
    modes = np.array([np.array(read(model / f"{name}.obj", "v"), float) - neutral for name in names])
    for person in range(PEOPLE):
        identity = RANDOM.normal(size=MODES)
        for shot in range(9):
            expression = RANDOM.uniform(0, 1, len(EXPRESSIONS)) ** 2 * (shot >= 6)
            left, right, truth, eyes = photograph(neutral + np.tensordot(np.r_[identity, expression], modes, 1), quads)
            depths = {
                "range": truth,
                "stereo": RIG.focal * RIG.baseline / estimate_disparity(left, right, 64, "l", min_disparity=32),
            }
            for source, depth in depths.items():
                view = aligned(left, depth, eyes + RANDOM.normal(0, 0.7, (2, 2)))
                for mood in ["neutral"] * (shot < 6) + ["expressive"] * (not 3 <= shot < 6):
                    folder = out / f"{source}_{mood}" / f"{person:02}"
                    folder.mkdir(parents=True, exist_ok=True)
                    cv2.imwrite(str(folder / f"{shot}.png"), view.image)
                    cv2.imwrite(
                        str(folder / f"{shot}.depth.png"), np.nan_to_num(view.depth * 1000).round().astype(np.uint16)
                    )


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
