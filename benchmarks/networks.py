"""Race each model's runtimes, in turns, on one thread and on two.

python benchmarks/networks.py [siglip] [mobilenets] [segregation] [--rounds N]

Each runtime has a process of its own. Its memory is what that process gains, from before the runtime is imported to
after the last round. The cosine is between its output and the first row's, which is in floats.
"""

import ctypes
import multiprocessing
import time
import warnings
from argparse import ArgumentParser
from collections.abc import Callable
from functools import partial
from multiprocessing.connection import Connection
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import cv2
import numpy as np
import psutil
from common import race
from skimage import data

from cortex_vision_ros.base.compiled import side_by_side
from cortex_vision_ros.base.convolution import add_maps
from cortex_vision_ros.base.images import Array
from cortex_vision_ros.networks.weights import SIGLIP, weights_file
from cortex_vision_ros.segregation import network, wiring
from cortex_vision_ros.segregation.features import FEATURES

Run = Callable[[], Array]
Load = Callable[[int, Path], Run]  # from the number of threads, and the folder of exported models

PICTURE = cv2.resize(data.chelsea()[..., ::-1], (224, 224), interpolation=cv2.INTER_AREA)
PIXELS = np.ascontiguousarray(PICTURE.transpose(2, 0, 1)[None] / np.float32(64) - 2)
SITES = (240, 320)  # segregation's grid for a 640x480 image
SITE_FEATURES = np.random.default_rng(0).normal(0, 0.5, (*SITES, len(FEATURES))).astype(np.float32)
SITE_PLANES = np.ascontiguousarray(SITE_FEATURES.transpose(2, 0, 1)[None])


def pair(first: Run, second: Run, threads: int) -> Run:
    """The package runs two MobileNets, and segregation on an image and its mirror: a thread each, given two."""
    if threads == 1:
        return lambda: np.concatenate([first(), second()])
    return lambda: np.concatenate(side_by_side(first, second))


def on_torch(function: Callable[[Any], Any], planes: Array) -> Run:
    import torch

    tensor = torch.from_numpy(planes).contiguous(memory_format=torch.channels_last)

    def run() -> Array:
        torch.set_num_threads(1)
        with torch.inference_mode():
            return function(tensor).numpy()

    return run


def on_onnx(path: Path, planes: Array) -> Run:
    from cortex_vision_ros.networks.onnx_graph import Session

    session = Session(path.read_bytes())
    return lambda: session.run(planes)[0]


def siglip_onnx(threads: int, _folder: Path, int8: bool = True) -> Run:
    from cortex_vision_ros.networks import siglip as tower

    return partial(tower.ImageTower(weights_file(SIGLIP), int8, threads), PICTURE)


def mobilenets_onnx(threads: int, _folder: Path) -> Run:
    from cortex_vision_ros.networks.features import load_networks

    small, large = load_networks()
    return pair(lambda: small(PIXELS)[0], lambda: large(PIXELS)[0], threads)


def segregation_function() -> Callable[[Any], Any]:
    import torch
    from torch.nn import functional

    weights = {}
    biases = {}
    with np.load(network.WEIGHTS_FILE) as saved:
        for name in wiring.LAYERS:
            weight = torch.from_numpy(saved[f"{name}.weight"]).float().permute(3, 2, 0, 1)
            weights[name] = weight.contiguous(memory_format=torch.channels_last)
            biases[name] = torch.from_numpy(saved[f"{name}.bias"]).float()

    def convolve(name: str, maps: Any) -> Any:
        layer = wiring.LAYERS[name]
        maps = functional.conv2d(maps, weights[name], biases[name], layer.stride, padding=min(layer.side - 1, 1))
        return maps.relu() if layer.rectified else maps

    def add(fine: Any, other: Any) -> Any:
        if other.shape == fine.shape:
            return fine + other
        doubled = functional.interpolate(other, scale_factor=2)
        return fine + doubled[:, :, : int(fine.shape[2]), : int(fine.shape[3])]

    return partial(wiring.forward, convolve=convolve, add=add)


def segregation_numba(threads: int, _folder: Path) -> Run:
    convolve = network.load_network().convolutions.convolve

    def run() -> Array:
        return wiring.forward(SITE_FEATURES, convolve, add_maps).transpose(2, 0, 1)

    return pair(run, run, threads)


def segregation_torch(threads: int, _folder: Path) -> Run:
    run = on_torch(segregation_function(), SITE_PLANES)
    return pair(run, run, threads)


def segregation_onnx(threads: int, folder: Path) -> Run:
    run = on_onnx(folder / "segregation.onnx", SITE_PLANES)
    return pair(run, run, threads)


RACES: dict[str, dict[str, Load]] = {
    "siglip": {
        "ONNX Runtime, float32": partial(siglip_onnx, int8=False),
        "ONNX Runtime, int8": siglip_onnx,
    },
    "mobilenets": {"ONNX Runtime": mobilenets_onnx},
    "segregation": {"Numba": segregation_numba, "ONNX Runtime": segregation_onnx, "torch": segregation_torch},
}


def export(function: Callable[[Any], Any], planes: Array, path: Path) -> None:
    import torch

    module = torch.nn.Module()
    module.forward = lambda x: function(x)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # that the trace holds for this size alone
        torch.onnx.export(module, (torch.from_numpy(planes),), path, input_names=["input"], dynamo=False)


def prepare(races: list[str], folder: Path) -> None:
    """Export, convert and compile now, so that none of that counts as a runtime's memory."""
    if "siglip" in races:
        siglip_onnx(1, folder)
    if "segregation" in races:
        export(segregation_function(), SITE_PLANES, folder / "segregation.onnx")
        segregation_numba(1, folder)()


def resident_mb() -> float:
    """After freed memory is given back, as the nodes do."""
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(0)
    return psutil.Process().memory_info().rss / 1e6


def serve(load: Load, threads: int, folder: Path, parent: Connection) -> None:
    """Run once for each request that is true. Answer the first that is false with the results."""
    before_mb = resident_mb()
    started = time.perf_counter()
    run = load(threads, folder)
    output = run()
    load_s = time.perf_counter() - started
    parent.send(None)
    while parent.recv():
        run()
        parent.send(None)
    parent.send((output.ravel(), load_s, resident_mb() - before_mb))


def ask(child: Connection, to_run: bool) -> Any:
    child.send(to_run)
    return child.recv()


def report(name: str, threads: int, folder: Path, rounds: int) -> None:
    context = multiprocessing.get_context("spawn")
    children = {}
    for runtime, load in RACES[name].items():
        children[runtime], parent = context.Pipe()
        context.Process(target=serve, args=(load, threads, folder, parent), daemon=True).start()
        parent.close()  # so that a child's failure ends the wait for it
        children[runtime].recv()
    times_ms = race({runtime: partial(ask, child, True) for runtime, child in children.items()}, rounds)
    reference = None
    for runtime, child in children.items():
        output, load_s, memory_mb = ask(child, False)
        if reference is None:
            reference = output
        cosine = output @ reference / np.linalg.norm(output) / np.linalg.norm(reference)
        figures = f"{times_ms[runtime]:.1f} | {memory_mb:.0f} | {load_s:.1f} | {cosine:.4f}"
        print(f"| {name} | {runtime} | {threads} | {figures} |", flush=True)


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("races", nargs="*", metavar="MODEL", help=f"{', '.join(RACES)}; by default all")
    parser.add_argument("--rounds", type=int, default=21)
    options = parser.parse_args()
    races = options.races or list(RACES)
    if unknown := set(races) - set(RACES):
        parser.error(f"there is no model {min(unknown)!r}: choose among {', '.join(RACES)}")
    with TemporaryDirectory() as folder:
        prepare(races, Path(folder))
        print("| Model | Runtime | Threads | Median, ms | Memory, MB | Start, s | Cosine |")
        print("|---|---|---|---|---|---|---|")
        for name in races:
            for threads in (1, 2):
                report(name, threads, Path(folder), options.rounds)


if __name__ == "__main__":
    main()
