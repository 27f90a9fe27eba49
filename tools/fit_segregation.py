"""Fit segregation's network and classifiers. Each step keeps its results in WORK, and may be run again to go on.

    python tools/fit_segregation.py WORK render PHOTOS [--shards 30]
    python tools/fit_segregation.py WORK record FOLDER...
    python tools/fit_segregation.py WORK train --steps 8000
    python tools/fit_segregation.py WORK train --steps 4000 --last-rate 0
    python tools/fit_segregation.py WORK export "what it was fitted on"

PHOTOS holds JPEG pictures to print on things. Each FOLDER holds a folder for each labelled scene, with labels.png
and either image.jpg and depth_mm.png (label 1 is the table, 0 unlabelled; focal length 525), or left.jpg, right.jpg and
disparity.png (x 256; label 0 is structure; rig.json two levels up). Every sixth scene is left out, to measure on.
"""

import argparse
import json
from pathlib import Path

import numpy as np
from segregation_fitting import collage, examples, paints, perceptrons, training

from cortex_vision_ros.base.images import Array
from cortex_vision_ros.segregation import classifiers, network, region_features
from cortex_vision_ros.segregation.features import FEATURES

SHARD = 400  # scenes
REFRAMINGS = 4
COLLAGES = 1200


def save_examples(path: Path, frames: list[tuple[Array, Array, Array]]) -> None:
    """Whole or not at all, since training may be reading the folder."""
    unfinished = path.with_name("saving.npy")
    np.save(unfinished, np.array(frames, examples.EXAMPLE))
    unfinished.replace(path)
    print(path, flush=True)


def render(options: argparse.Namespace) -> None:
    """Three shards are for the classifiers, who must see how the network errs on scenes that it has not learnt."""
    turns = [examples.USUAL] * 4 + [examples.PLAIN_STEREO, examples.SHELVES]
    mixes = {f"rendered-{number:03}": turns[number % len(turns)] for number in range(options.shards)}
    mixes |= {"unlearnt-0": examples.USUAL, "unlearnt-1": examples.USUAL, "unlearnt-2": examples.PLAIN_STEREO}
    for name, mix in mixes.items():
        path = options.work / f"{name}.npy"
        if not path.exists():
            random = np.random.default_rng(list(name.encode()))
            textures = paints.make_textures(random, options.photos)
            frames = (examples.rendered_frame(random, textures, mix) for _ in range(SHARD))
            save_examples(path, [examples.as_example(frame) for frame in frames])


def record(options: argparse.Namespace) -> None:
    random = np.random.default_rng(0)
    listed = [enumerate(sorted(folder.glob("*/labels.png"))) for folder in options.folders]
    scenes = [path.parent for paths in listed for index, path in paths if index % 6 != 2]
    frames = [frame for scene in scenes for frame in examples.recorded_frames(random, scene)]
    tables = [table for table in map(collage.table_of, frames) if table is not None]
    reframed = (examples.reframed(random, frame) for frame in frames * REFRAMINGS)
    save_examples(options.work / "recorded-0.npy", [examples.as_example(frame) for frame in reframed])
    collages = (examples.reframed(random, collage.collage(random, tables)) for _ in range(COLLAGES))
    save_examples(options.work / "recorded-1.npy", [examples.as_example(frame) for frame in collages])


def train(options: argparse.Namespace) -> None:
    training.train(options.work, options.steps, options.last_rate, options.workers)


def export(options: argparse.Namespace) -> None:
    """Write both files into the package."""
    fitted, steps = training.restored(options.work / training.CHECKPOINT, training.Network())
    np.savez_compressed(
        network.WEIGHTS_FILE,
        version=network.WEIGHTS_VERSION,
        features=FEATURES,
        fitted_on=options.fitted_on,
        steps=steps,
        **{name: array.astype(np.float16) for name, array in fitted.folded().items()},
    )
    scenes = training.examples_in(options.work, "unlearnt") + training.examples_in(options.work, "recorded")[::8]
    pair, region = perceptrons.fit_classifiers(scenes, network.load_network())
    saved = {"version": classifiers.CLASSIFIERS_VERSION, "fitted_on": options.fitted_on}
    for name, classifier, names in (
        ("pair", pair, region_features.PAIR_FEATURES),
        ("region", region, region_features.REGION_FEATURES),
    ):
        saved[name] = {"features": names} | {
            key: np.round(value, 4).tolist() for key, value in classifier._asdict().items()
        }
    classifiers.CLASSIFIERS_FILE.write_text(json.dumps(saved) + "\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("work", type=Path)
    commands = parser.add_subparsers(required=True)
    steps = {}
    for step in (render, record, train, export):
        steps[step] = commands.add_parser(step.__name__)
        steps[step].set_defaults(run=step)
    steps[render].add_argument("photos", type=Path)
    steps[render].add_argument("--shards", type=int, default=30, help=f"of {SHARD} scenes and 110 MB each")
    steps[record].add_argument("folders", type=Path, nargs="+")
    steps[train].add_argument("--steps", type=int, default=8000)
    steps[train].add_argument("--last-rate", type=float, default=1.0, help="as a share of the first learning rate")
    steps[train].add_argument("--workers", type=int, default=1, help="processes, of one core each")
    steps[export].add_argument("fitted_on")
    options = parser.parse_args()
    options.work.mkdir(parents=True, exist_ok=True)
    options.run(options)


if __name__ == "__main__":
    main()
