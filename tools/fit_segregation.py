"""Fit the small networks that segregation uses, on labelled scenes and on simulated ones.

    python tools/fit_segregation.py FOLDER... [--out DIR] [--hold-out]

Each FOLDER holds a folder for each scene, with labels.png and either image.jpg and depth_mm.png (label 1 is the
table, 0 unlabelled; focal length 525), or left.jpg, right.jpg and disparity.png (x 256; label 0 is the background;
rig.json two levels up). --hold-out leaves every third scene out, to measure on scenes that were not fitted.
"""

import argparse
import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from cortex_vision_ros import simulation
from cortex_vision_ros.base import perceptron
from cortex_vision_ros.base.images import Array, colour, grey
from cortex_vision_ros.camera.rig import StereoRig
from cortex_vision_ros.segregation import figure, grouping
from cortex_vision_ros.segregation.patches import Patches
from cortex_vision_ros.segregation.segregate import FIGURE_FILES, GROUPING_FILE, SegregationSettings, survey
from cortex_vision_ros.stereo.depth import DepthSettings, measure_depth

Scene = tuple[Array, Array, StereoRig, Array, float]  # image, depth, rig, labels (-1 unknown, 0 ground), weight
RANDOM = np.random.default_rng(0)


@dataclass(frozen=True)
class Example:
    patches: Patches
    up: Array
    votes: Array  # patches x labels: the cells of each true label
    weight: float


def photographed(eye: Array, noise: float, blur: float, quality: int) -> Array:
    eye = cv2.GaussianBlur(eye.astype(np.float32), (0, 0), blur) + RANDOM.normal(0, noise, eye.shape[:2])[..., None]
    return cv2.imdecode(
        cv2.imencode(".jpg", eye.clip(0, 255).astype(np.uint8), [cv2.IMWRITE_JPEG_QUALITY, quality])[1], 1
    )


def stereo_depth(left: Array, right: Array, rig: StereoRig) -> Array:
    """Through a camera that may be soft, noisy and compressed."""
    camera = RANDOM.uniform(0, 2.5), 0.2 + RANDOM.exponential(0.3), int(RANDOM.choice([100, 100, 92, 85]))
    return measure_depth(photographed(left, *camera), photographed(right, *camera), rig, DepthSettings()).metres


def right_eye(image: Array, depth: Array, rig: StereoRig) -> Array:
    """What a second camera would have seen, so that real textures meet stereo's own errors."""
    disparity = cv2.dilate(
        np.nan_to_num(rig.focal * rig.baseline / depth).astype(np.float32), np.ones((3, 3), np.uint8)
    )
    y, x = np.indices(depth.shape, np.float32)
    seen = np.zeros_like(disparity)
    np.maximum.at(seen, (y.astype(int), np.clip(np.rint(x - disparity), 0, None).astype(int)), disparity)
    return cv2.remap(image, x + cv2.medianBlur(seen, 5), y, cv2.INTER_LINEAR)


def read_scene(folder: Path) -> Iterator[Scene]:
    def read(name: str) -> Array:
        return cv2.imread(str(folder / name), cv2.IMREAD_UNCHANGED)

    if (folder / "depth_mm.png").exists():
        image = read("image.jpg")
        labels = read("labels.png").astype(int) - 1
        rig = StereoRig.pinhole(640, 480, 525, 0.075)
        depth = np.where(read("depth_mm.png") > 0, read("depth_mm.png") / 1000, np.nan).astype(np.float32)
        yield from [(image, depth, rig, labels, 1.0)] * 6
        yield image, stereo_depth(image, right_eye(image, depth, rig), rig), rig, labels, 1.0
    else:
        rig = StereoRig.pinhole(**json.loads((folder.parents[1] / "rig.json").read_text()))
        left, labels = read("left.jpg"), read("labels.png").astype(int)
        yield from [(left, stereo_depth(left, read("right.jpg"), rig), rig, labels, 2.0) for _ in range(8)]
        yield (
            left,
            (rig.focal * rig.baseline * 256 / np.maximum(read("disparity.png"), 1)).astype(np.float32),
            rig,
            labels,
            1.0,
        )


def paint() -> simulation.Triple:
    return tuple(RANDOM.uniform(20, 235) + RANDOM.normal(0, RANDOM.uniform(5, 70), 3).clip(-90, 90))


def painted(kind: str, center: Array, size: Array, turn: float, printed: float) -> simulation.Solid:
    blotches = paint() if RANDOM.random() < printed else None
    is_plain = size.max() < 1 and RANDOM.random() < 0.25
    grain = 0.0 if is_plain else 0.4 * 0.03 ** RANDOM.random() ** 1.5
    return simulation.Solid(kind, tuple(center), tuple(size), paint(), (0, 0, turn), grain, blotches)


def random_room() -> list[simulation.Solid]:
    """A table and a wall, and perhaps a shelf or a belt, and flat things such as papers and tape."""
    room = [
        painted("box", np.array(part.center), np.array(part.size), 0, 0.1)
        for part in (simulation.TABLE, simulation.WALL)
    ]
    for _ in range(RANDOM.integers(3)):
        size = np.r_[RANDOM.uniform((0.01, 0.1), (0.2, 0.5)), 0.001]
        room.append(painted("box", np.r_[RANDOM.normal((0.7, 0), 0.25), 0], size, RANDOM.uniform(0, np.pi), 0.3))
    if RANDOM.random() < 0.35:
        size = np.array([RANDOM.uniform(0.22, 0.4), 1.5, RANDOM.uniform(0.03, 0.06)])
        room.append(painted("box", np.array([0.7, 0, RANDOM.uniform(0.06, 0.14)]), size, RANDOM.normal(0, 0.4), 0))
    return room


def random_things(floor: simulation.Solid) -> list[simulation.Solid]:
    things: list[simulation.Solid] = []
    for _ in range(RANDOM.integers(1, 14 if floor.size[0] > 1 else 5)):
        kind = RANDOM.choice(["box", "box", "cylinder", "ball"])
        size = RANDOM.uniform((0.04, 0.04, 0.03), (0.12, 0.2, 0.2))
        size = {"box": size, "cylinder": size[[0, 0, 2]], "ball": size[[0, 0, 0]]}[kind]
        place = complex(RANDOM.normal(0, min(0.12, floor.size[0] / 8)), RANDOM.normal(0, 0.14)) * np.exp(
            1j * floor.turn[2]
        )
        center = np.array([0.7 + place.real, place.imag, floor.center[2] + (floor.size[2] + size[2]) / 2])
        for other in things:
            if np.hypot(*(center[:2] - other.center[:2])) < 0.42 * (size[:2].max() + max(other.size[:2])):
                center[2] = max(center[2], other.center[2] + (other.size[2] + size[2]) / 2)
        things.append(painted(kind, center, size, RANDOM.uniform(0, np.pi), 0.5))
    return things


def simulated_scene() -> Iterator[Scene]:
    width = int(RANDOM.choice([320, 320, 640]))
    rig = StereoRig.pinhole(width, width * 3 // 4, width * RANDOM.uniform(0.5, 1), RANDOM.uniform(0.06, 0.12))
    room, height = random_room(), RANDOM.uniform(0.3, 0.7)
    things = random_things(room[-1] if room[-1].size[1] == 1.5 else room[0])
    if RANDOM.random() < 0.12:  # things held up before a wall
        room, height = room[1:2], 0.1
    left, right, depth, labels = simulation.photograph(
        room + things, rig, simulation.head_pose(height, np.arctan2(height - 0.05, 0.7))
    )
    labels = np.maximum(labels.astype(int) - len(room), 0)
    light = (
        1
        + 0.12
        * cv2.resize(RANDOM.normal(size=(4, 5)), (width, width * 3 // 4), interpolation=cv2.INTER_CUBIC)[..., None]
    )
    yield photographed(left * light, 1, 0.5, 92), stereo_depth(left, right, rig), rig, labels, 0.6
    yield left, measure_depth(left, right, rig, DepthSettings()).metres, rig, labels, 0.6
    yield left, depth, rig, labels, 0.3


def as_example(image: Array, depth: Array, rig: StereoRig, labels: Array, weight: float) -> Example:
    """Mirrored, shifted, recoloured and rescaled at random, so that only the shape of the evidence is learnt."""
    flip, shift = RANDOM.choice([-1, 1]), RANDOM.integers(0, 9, 2)
    image, depth, labels = (np.ascontiguousarray(np.roll(a[:, ::flip], shift, (0, 1))) for a in (image, depth, labels))
    image = cv2.convertScaleAbs(image[..., RANDOM.permutation(3)].clip(0), alpha=RANDOM.uniform(0.6, 1.15))
    image = colour(grey(image)) if RANDOM.random() < 0.1 else image
    view, _, up, patches = survey(image, depth * np.float32(RANDOM.uniform(0.8, 1.2)), rig, SegregationSettings())
    truth, votes = view.cells(labels), np.zeros((len(patches.sums), 32))
    known = (truth >= 0) & (patches.index >= 0)
    np.add.at(votes, (patches.index[known], truth[known]), 1)
    return Example(patches, up, votes, weight)


def fit_figure(examples: list[Example], earlier: list[perceptron.Perceptron]) -> perceptron.Perceptron:
    rows = []
    for e in examples:
        belief, cells = figure.figure_probability(e.patches, e.up, earlier), e.votes.sum(axis=1)
        features = figure.in_context(e.patches, figure.own_features(e.patches, e.up), belief)
        rows.append((features, 1 - e.votes[:, 0] / np.maximum(cells, 1), cells * e.weight))
    return perceptron.fit(*map(np.concatenate, zip(*rows, strict=True)), hidden=(32, 16), steps=8000, decay=0.15)


def border_rows(
    e: Example, networks: list[perceptron.Perceptron], judge: perceptron.Perceptron | None
) -> list[tuple[Array, ...]]:
    """The borders that grouping meets, led by the last fit or else by the truth."""
    rows = []

    def record(features: Array, pairs: Array, region: Array) -> Array:
        votes = np.zeros((region.max() + 1, e.votes.shape[1] - 1))
        np.add.at(votes, region[region >= 0], e.votes[region >= 0, 1:])
        cells, label = votes.sum(axis=1)[pairs], votes.argmax(axis=1)[pairs]
        same = label[:, 0] == label[:, 1]
        rows.append((features, same, cells.min(axis=1) ** 0.8 * e.weight * np.where(same, 1, 1.5)))
        return judge.probabilities(features) if judge else same * RANDOM.uniform(0.9, 1, len(same))

    grouping.group(e.patches, figure.figure_probability(e.patches, e.up, networks), e.up, record)
    return rows


def fit_grouping(examples: list[Example], networks: list[perceptron.Perceptron]) -> perceptron.Perceptron:
    def fitted(rows: list[tuple[Array, ...]], steps: int) -> perceptron.Perceptron:
        return perceptron.fit(*map(np.concatenate, zip(*rows, strict=True)), hidden=(48, 24), steps=steps, decay=0.2)

    # The first round's belief is a feature of later ones, so those are fitted only on an honest first round.
    judge = fitted([row for e in examples for row in border_rows(e, networks, None)[:1]], 3000)
    rows: list[tuple[Array, ...]] = []
    for steps in (4000, 6000, 12000):
        rows += [row for e in examples for row in border_rows(e, networks, judge)]
        judge = fitted(rows, steps)
    return judge


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--out", type=Path, default=GROUPING_FILE.parent)
    parser.add_argument("--hold-out", action="store_true")
    parser.add_argument("--simulated", type=int, default=240)
    options = parser.parse_args()
    listed = [enumerate(sorted(folder.glob("*/labels.png"))) for folder in options.folders]
    folders = [path.parent for paths in listed for k, path in paths if not (options.hold_out and k % 3 == 2)]
    examples = [as_example(*scene) for folder in folders for scene in read_scene(folder)]
    examples += [as_example(*scene) for _ in range(options.simulated) for scene in simulated_scene()]
    networks: list[perceptron.Perceptron] = []
    for file in FIGURE_FILES:
        networks.append(fit_figure(examples, networks))
        networks[-1].save(options.out / file.name)
    fit_grouping(examples, networks).save(options.out / GROUPING_FILE.name)


if __name__ == "__main__":
    main()
