"""The command line: what reading and writing add to the pipeline, how a replay scales, and what two workers gain."""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil
from common import SIZES, SWAY, race, rolling, video_of
from rosbags.rosbag2 import StoragePlugin, Writer

from cortex_vision_ros import Pipeline, StereoRig
from cortex_vision_ros.messages.camera_info import info_fields
from cortex_vision_ros.messages.images import image_fields
from cortex_vision_ros.messages.types import IMAGE, INFO, header, serialise, typestore
from cortex_vision_ros.replay.job import Job, replay

FRAMES = 120


def record(path: Path, rig: StereoRig, video: list[tuple[np.ndarray, np.ndarray]], frames: int) -> Path:
    with Writer(path, version=8, storage_plugin=StoragePlugin.MCAP) as bag:
        topics = [
            [
                bag.add_connection(f"/{eye}/{name}", kind, typestore=typestore())
                for name, kind in (("camera_info", INFO), ("image_raw", IMAGE))
            ]
            for eye in ("left", "right")
        ]
        for frame in range(frames):
            stamp = 10**9 + frame * 10**9 // 30
            for connections, camera, image in zip(topics, (rig.left, rig.right), video[frame % SWAY], strict=True):
                for connection, fields in zip(connections, (info_fields(camera), image_fields(image)), strict=True):
                    bag.write(
                        connection, stamp, serialise(connection.msgtype, fields | {"header": header(stamp, "camera")})
                    )
    return path


def overhead(folder: Path, size: tuple[int, int], frames: int) -> str:
    """The two take turns, and the median of three counts."""
    scenes = rolling(size, 6)
    video = video_of(scenes)
    bag = record(folder / f"bag{size[0]}", scenes[0].rig, video, frames)

    def alone() -> None:
        pipeline = Pipeline(scenes[0].rig)
        for frame in range(frames):
            pipeline.process(*video[frame % SWAY])

    times = race({"alone": alone, "whole": lambda: replay(Job(bag, folder / "out", overwrite=True))}, 3)
    extra = times["whole"] / times["alone"] - 1
    return f"{size[0]}x{size[1]}, {frames} frames: {times['whole'] / frames:.1f} ms a frame, {extra:+.0%} over Pipeline"


def command(*words: object) -> tuple[float, float]:
    """Seconds, and the peak of megabytes. The kernel's own peak would include this process's."""
    start, peak = time.perf_counter(), 0
    child = psutil.Popen(
        [sys.executable, "-m", "cortex_vision_ros.cli", *map(str, words)],
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )
    while child.poll() is None:
        peak = max(peak, child.memory_info().rss)
        time.sleep(0.02)
    assert not child.returncode, words
    return time.perf_counter() - start, peak / 1e6


def main(folder: Path) -> None:
    print(f"--help: {command('--help')[0]:.2f} s")
    for size, frames in zip(SIZES, (FRAMES, 5 * FRAMES, FRAMES // 2, FRAMES // 4), strict=True):
        print(overhead(folder, size, frames), flush=True)
    scenes = rolling(SIZES[1], 6)
    video = video_of(scenes)
    for name, frames in (("short", FRAMES), ("long", 10 * FRAMES)):
        bag = record(folder / name, scenes[0].rig, video, frames)
        seconds, megabytes = command("replay", bag, "--out", folder / "out", "--overwrite")
        print(f"{frames} frames: {seconds:.1f} s, {megabytes:.0f} MB", flush=True)
    bags = [shutil.copytree(folder / "long", folder / f"copy{k}", copy_function=os.link) for k in range(2)]
    one, two = (command("batch", *bags, "--out", folder / f"by{n}", "--workers", n, "--end", 20)[0] for n in (1, 2))
    print(f"two workers are {one / two:.2f} times as quick as one")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(temporary))
