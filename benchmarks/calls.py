"""Milliseconds for each Python call and for the pipeline, at four sizes, on a sparse and a crowded table."""

import itertools
import time

import numpy as np
from common import SIZES, race, scene, sgbm, swaying

import cortex_vision_ros as cortex
from cortex_vision_ros.grasping.planner import plan_grasps
from cortex_vision_ros.stereo.depth import DepthSettings, search_counts

FRAMES = 45


def measure(size: tuple[int, int], things: int) -> dict[str, float]:
    table = scene(size, things)
    rig, left, right, depth = table.rig, table.left, table.right, table.depth
    reach = search_counts(rig, DepthSettings(), 0.15)[0]
    recogniser = cortex.Recogniser(vocabulary=True)
    mask = cortex.segregate(left, depth, rig).labels == 1
    calls = {
        "SGBM": lambda: sgbm(left, right, reach),
        "disparity": lambda: cortex.estimate_disparity(left, right, reach),
        "segregate": lambda: cortex.segregate(left, depth, rig),
        "saliency": lambda: cortex.saliency_map(left),
        "shapes": lambda: cortex.find_shapes(left),
        "recognise": lambda: recogniser.recognise(left, mask),
    }
    times = race(calls, 5)
    taken = []
    world = []
    cortex.Pipeline(rig).process(left, right)
    pipeline = cortex.Pipeline(rig)
    for frame in range(FRAMES):
        pair = swaying(left, frame), swaying(right, frame)
        start = time.perf_counter()
        percept = pipeline.process(*pair)
        taken.append(time.perf_counter() - start)
        world.append(percept.milliseconds["world"])
    points = np.random.default_rng(0).uniform(-1, 1, (100_000, 3))
    nearest = min(percept.objects, key=lambda thing: thing.center[2]).track_id
    planning = {  # `Pipeline.grasps` would give its first answer again
        "grasps": lambda: plan_grasps(percept.world_model, pipeline.parameters.world, [nearest]),
        "free space": pipeline.free_space,
        "100,000 places": lambda: pipeline.occupancy(points),
    }
    return times | {"Pipeline": 1000 * float(np.mean(taken)), "its world": float(np.mean(world))} | race(planning, 5)


if __name__ == "__main__":
    for row, (size, things) in enumerate(itertools.product(SIZES, (2, 20))):
        times = measure(size, things)
        if not row:
            print("| Size | Objects |", " | ".join(times), "|\n|" + "---|" * (len(times) + 2))
        print(f"| {size[0]}x{size[1]} | {things} |", " | ".join(f"{ms:.1f}" for ms in times.values()), "|", flush=True)
