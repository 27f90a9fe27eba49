"""Make the network of the `fine` depth model from nothing, on the CPU, and write it into the package.

    python tools/fit_stereo.py WORK --photos FOLDER --scans FOLDER --fitted-on "..."

The pairs and the checkpoint are kept in WORK, so that the same command goes on where it was stopped.
"""

import argparse

import network_fitting
import numpy as np
from rendering import shards
from stereo_fitting import pairs, training

from cortex_vision_ros.stereo.fine import choice, wiring
from cortex_vision_ros.stereo.fine.features import FEATURES

SHARD = 100  # pairs


def render_shard(options: argparse.Namespace, name: str) -> None:
    random, materials, scan_sizes = shards.materials_for(options, name)
    rendered = [pairs.rendered_pair(random, materials, scan_sizes) for _ in range(SHARD)]
    shards.save(options.work / f"{name}.npy", np.array(rendered, pairs.PAIR))


def main() -> None:
    parser = shards.parser_for(__doc__)
    parser.add_argument("--shards", type=int, default=36, help=f"of {SHARD} rendered pairs and 160 MB each")
    parser.add_argument("--steps", type=int, default=24_000)
    options = parser.parse_args()
    shards.render_missing(options, render_shard, [f"pairs-{number:03}" for number in range(options.shards)])
    model = network_fitting.Network(wiring.LAYERS, wiring.forward)
    network_fitting.train(options.work, model, training.losses_on(options.work), options.steps, options.workers)
    network_fitting.export(
        options.work, model, choice.WEIGHTS_FILE, choice.WEIGHTS_VERSION, FEATURES, options.fitted_on
    )


if __name__ == "__main__":
    main()
