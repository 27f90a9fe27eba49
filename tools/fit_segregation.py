"""Make segregation's network and classifiers from nothing, on the CPU, and write them into the package.

    python tools/fit_segregation.py WORK --photos FOLDER --scans FOLDER --recordings FOLDER --fitted-on "..."

The scenes and the checkpoint are kept in WORK, so that the same command goes on where it was stopped.
"""

import argparse
import json
from collections.abc import Iterable
from pathlib import Path

import network_fitting
import numpy as np
from rendering import shards
from segregation_fitting import collage, examples, perceptrons, training

from cortex_vision_ros.segregation import classifiers, network, region_features, wiring
from cortex_vision_ros.segregation.features import FEATURES

SHARD = 400  # scenes
REFRAMINGS = 5
COLLAGES = 1200
TURNS = [examples.USUAL] * 6 + [examples.PLAIN_STEREO, examples.SHELVES]
# Ten shards are for the classifiers, which must see how the network errs on scenes that it has not learnt.
UNLEARNT = (
    [examples.USUAL] * 3 + [examples.PLAIN_STEREO, examples.ASSEMBLED] + [examples.USUAL] * 3 + [examples.ASSEMBLED] * 2
)
MIXES = {f"rendered-{number:03}": mix for number, mix in enumerate(TURNS * 8 + [examples.ASSEMBLED] * 16)} | {
    f"unlearnt-{number}": mix for number, mix in enumerate(UNLEARNT)
}


def save_examples(path: Path, frames: Iterable[examples.Frame]) -> None:
    shards.save(path, np.array([examples.as_example(frame) for frame in frames], examples.EXAMPLE))


def render_shard(options: argparse.Namespace, name: str) -> None:
    random, materials, scan_sizes = shards.materials_for(options, name)
    frames = (examples.rendered_frame(random, materials, scan_sizes, MIXES[name]) for _ in range(SHARD))
    save_examples(options.work / f"{name}.npy", frames)


def record(options: argparse.Namespace) -> None:
    if (options.work / "recorded-1.npy").exists():
        return
    random = np.random.default_rng(0)
    listed = [enumerate(sorted(folder.glob("*/labels.png"))) for folder in options.recordings]
    scenes = [path.parent for paths in listed for index, path in paths if index % 6 != 2]
    frames = [frame for scene in scenes for frame in examples.recorded_frames(random, scene)]
    tables = [table for table in map(collage.table_of, frames) if table is not None]
    reframed = (examples.reframed(random, frame) for frame in frames * REFRAMINGS)
    save_examples(options.work / "recorded-0.npy", reframed)
    collages = (examples.reframed(random, collage.collage(random, tables)) for _ in range(COLLAGES))
    save_examples(options.work / "recorded-1.npy", collages)


def fit_classifiers(options: argparse.Namespace) -> None:
    unlearnt, recorded = (training.examples_in(options.work, kind) for kind in ("unlearnt", "recorded"))
    pair, region = perceptrons.fit_classifiers(unlearnt, recorded[::3], network.load_network())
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
    parser = shards.parser_for(__doc__)
    parser.add_argument(
        "--recordings",
        type=Path,
        nargs="+",
        required=True,
        help="a folder for each scene, with image.jpg, depth_mm.png and labels.png (0 unlabelled, 1 the table), "
        "all 640x480 at a focal length of 525. Every sixth scene is left out, to measure on",
    )
    parser.add_argument("--steps", type=int, default=64_000)
    options = parser.parse_args()
    shards.render_missing(options, render_shard, MIXES)
    record(options)
    model = network_fitting.Network(wiring.LAYERS, wiring.forward)
    network_fitting.train(options.work, model, training.losses_on(options.work), options.steps, options.workers)
    network_fitting.export(
        options.work, model, network.WEIGHTS_FILE, network.WEIGHTS_VERSION, FEATURES, options.fitted_on
    )
    fit_classifiers(options)


if __name__ == "__main__":
    main()
