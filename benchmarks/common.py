"""What the benchmarks share: scenes that nothing was tuned on, and fair timing."""

import time
from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np

from cortex_vision_ros import StereoRig
from cortex_vision_ros.base.images import Array, grey
from cortex_vision_ros.simulation import TABLE, WALL, Solid, head_pose, photograph

SIZES = ((320, 240), (640, 480), (1280, 720), (1920, 1080))
SWAY = 44  # frames
ROLL = 0.1  # metres each way


@dataclass(frozen=True, eq=False)
class Scene:
    rig: StereoRig
    left: Array
    right: Array
    depth: Array  # the truth, in metres
    labels: Array  # thing k is k + 1
    centres: Array  # Nx3, in the camera's frame


def scene(size: tuple[int, int], things: int, ball_at: float | None = None) -> Scene:
    """A table with that many things on it, and last a ball, `ball_at` metres to the left in front of them."""
    random = np.random.default_rng(things)
    rig = StereoRig.pinhole(*size, 0.8 * size[0], 0.06)
    places = [(0.5 + 0.14 * (k // 5), 0.13 * (k % 5 - 2), 0.035) for k in random.permutation(20)[:things]]
    solids = [
        Solid(random.choice(["box", "cylinder", "ball"]), place, (0.07,) * 3, tuple(random.uniform(20, 240, 3)))
        for place in places
    ]
    if ball_at is not None:
        places.append((0.36, ball_at, 0.03))
        solids.append(Solid("ball", places[-1], (0.06,) * 3, (30, 120, 230)))
    pose = head_pose()
    left, right, depth, labels = photograph([TABLE, WALL, *solids], rig, pose)
    centres = (np.array(places) - pose[:3, 3]) @ pose[:3, :3]
    return Scene(rig, left, right, depth, np.maximum(labels.astype(int) - 2, 0), centres)


def rolling(size: tuple[int, int], things: int) -> list[Scene]:
    """SWAY frames, in which an orange ball rolls to and fro."""
    there = [scene(size, things, ROLL * np.cos(2 * np.pi * frame / SWAY)) for frame in range(SWAY // 2 + 1)]
    return there + there[-2:0:-1]


def sway_pixels(image: Array, frame: int) -> int:
    return round(image.shape[1] / 40 * np.sin(2 * np.pi * frame / SWAY))


def swaying(image: Array, frame: int) -> Array:
    """As a turning head would shift it."""
    return np.roll(image, sway_pixels(image, frame), axis=1)


def video_of(scenes: list[Scene]) -> list[tuple[Array, Array]]:
    """Their pairs, from a turning head."""
    return [(swaying(each.left, frame), swaying(each.right, frame)) for frame, each in enumerate(scenes)]


def sgbm(left: Array, right: Array, disparities: int) -> Array:
    """stereo_image_proc's better matcher, in its fastest mode."""
    settings = {
        "P1": 72,
        "P2": 288,
        "disp12MaxDiff": 1,
        "preFilterCap": 63,
        "uniquenessRatio": 10,
        "speckleWindowSize": 100,
        "speckleRange": 2,
    }
    matcher = cv2.StereoSGBM_create(0, disparities, 3, mode=cv2.STEREO_SGBM_MODE_SGBM_3WAY, **settings)
    return in_pixels(matcher.compute(grey(left), grey(right)))


def in_pixels(fixed: Array) -> Array:
    return np.where(fixed < 0, np.float32("nan"), fixed / np.float32(16))


def race(runners: dict[str, Callable[[], object]], rounds: int = 11) -> dict[str, float]:
    """Median milliseconds of each, taking turns so that a busy moment slows all alike."""
    times: dict[str, list[float]] = {name: [] for name in runners}
    for _ in range(rounds + 1):
        for name, run in runners.items():
            time.sleep(0.02)  # for the last one's spinning threads to sleep
            start = time.perf_counter()
            run()
            times[name].append(1000 * (time.perf_counter() - start))
    return {name: float(np.median(taken[1:])) for name, taken in times.items()}
