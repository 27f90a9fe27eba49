"""The command line: what reading and writing add to the pipeline, how a replay scales, and what two workers gain."""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from common import SIZES, scene, swaying
from rosbags.rosbag2 import StoragePlugin, Writer

from cortex_vision_ros import Pipeline
from cortex_vision_ros.messages.camera_info import info_fields
from cortex_vision_ros.messages.images import image_fields
from cortex_vision_ros.messages.types import IMAGE, INFO, header, serialise, typestore
from cortex_vision_ros.replay.job import Job, replay

FRAMES = 120


def record(path: Path, size: tuple[int, int], frames: int) -> tuple[Path, float]:
    """A bag, and the seconds that the pipeline alone takes on its first FRAMES."""
    rig, *pair, _ = scene(size, 6)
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
            for connections, camera, image in zip(topics, (rig.left, rig.right), pair, strict=True):
                for connection, fields in zip(
                    connections, (info_fields(camera), image_fields(swaying(image, frame))), strict=True
                ):
                    bag.write(
                        connection, stamp, serialise(connection.msgtype, fields | {"header": header(stamp, "camera")})
                    )
    Pipeline(rig).process(*pair)
    pipeline, taken = Pipeline(rig), 0.0
    for frame in range(min(frames, FRAMES)):
        images, start = [swaying(image, frame) for image in pair], time.perf_counter()
        pipeline.process(*images)
        taken += time.perf_counter() - start
    return path, taken


def command(*words: object) -> tuple[float, float]:
    """Seconds, and the peak of megabytes."""
    start = time.perf_counter()
    child = subprocess.Popen(
        [sys.executable, "-m", "cortex_vision_ros.cli", *map(str, words)],
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )
    _, status, usage = os.wait4(child.pid, 0)
    assert not status, words
    return time.perf_counter() - start, usage.ru_maxrss / 1024


def main(folder: Path) -> None:
    print(f"--help: {command('--help')[0]:.2f} s")
    for size in SIZES:
        frames = FRAMES if size[0] <= 640 else FRAMES // 4
        (bag, alone), start = record(folder / f"bag{size[0]}", size, frames), time.perf_counter()
        replay(Job(bag, folder / "out", overwrite=True))
        whole = time.perf_counter() - start
        print(
            (
                f"{size[0]}x{size[1]}: {1000 * whole / frames:.1f} ms a frame, "
                f"{whole / alone - 1:+.0%} over the pipeline alone"
            ),
            flush=True,
        )
    for bag in (folder / "bag640", record(folder / "long", SIZES[1], 10 * FRAMES)[0]):
        print(
            "{}: {:.1f} s, {:.0f} MB".format(bag.name, *command("replay", bag, "--out", folder / "out", "--overwrite")),
            flush=True,
        )
    bags = [shutil.copytree(folder / "long", folder / f"copy{k}", copy_function=os.link) for k in range(2)]
    one, two = (command("batch", *bags, "--out", folder / f"by{n}", "--workers", n, "--end", 20)[0] for n in (1, 2))
    print(f"two workers are {one / two:.2f} times as quick as one")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(temporary))
