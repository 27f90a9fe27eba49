"""Rendering many scenes into files, each seeded by its name."""

import argparse
import multiprocessing
import os
from collections.abc import Callable, Iterable
from pathlib import Path

import numpy as np
from numpy.random import Generator

from cortex_vision_ros.base.environment import ONE_THREAD
from cortex_vision_ros.base.images import Array
from rendering import paints, scans
from rendering.raycast import Materials


def parser_for(description: str) -> argparse.ArgumentParser:
    """With the options that every fitting command has."""
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("work", type=Path)
    parser.add_argument("--photos", type=Path, required=True, help="JPEG pictures to print on things")
    parser.add_argument("--scans", type=Path, required=True, help="NAME.obj in metres, each with its texture NAME.jpg")
    parser.add_argument("--fitted-on", required=True, help="the data's names, which the weights will carry")
    parser.add_argument("--workers", type=int, default=2, help="processes, of one core each")
    return parser


def materials_for(options: argparse.Namespace, name: str) -> tuple[Generator, Materials, list[Array]]:
    """A shard's random numbers, its materials, and the scans' sizes."""
    random = np.random.default_rng(list(name.encode()))
    scanned = scans.scans_in(options.scans)
    materials = scans.with_scans(paints.make_textures(random, options.photos), scanned)
    return random, materials, [scan.size for scan in scanned]


def save(path: Path, examples: Array) -> None:
    """Whole or not at all."""
    unfinished = path.with_name(f"saving-{path.name}")
    np.save(unfinished, examples)
    unfinished.replace(path)
    print(path, flush=True)


def render_missing(
    options: argparse.Namespace, render: Callable[[argparse.Namespace, str], None], names: Iterable[str]
) -> None:
    options.work.mkdir(parents=True, exist_ok=True)
    os.environ.update(ONE_THREAD)
    missing = [(options, name) for name in names if not (options.work / f"{name}.npy").exists()]
    with multiprocessing.get_context("spawn").Pool(options.workers) as pool:
        pool.starmap(render, missing, chunksize=1)
