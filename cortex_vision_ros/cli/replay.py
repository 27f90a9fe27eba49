"""cortex-vision replay: process every frame of a recording, with no ROS."""

import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from tqdm import tqdm

from cortex_vision_ros.base.errors import InputError
from cortex_vision_ros.cli.main import INTERRUPTED
from cortex_vision_ros.cli.options import add_parameters, add_settings, parameters_of, settings_of, stop_on_signal
from cortex_vision_ros.replay.destination import REPORT
from cortex_vision_ros.replay.job import Job, replay
from cortex_vision_ros.replay.recording import Selection
from cortex_vision_ros.replay.writers import chosen_topics
from cortex_vision_ros.teaching.gallery import Gallery


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("input", type=Path, help="a ROS 2 or ROS 1 bag, a video, or a folder of images")
    add_job_arguments(parser)


def add_job_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="where the results go")
    parser.add_argument("--overwrite", action="store_true", help="replace an earlier replay there")
    parser.add_argument(
        "--topics",
        nargs="+",
        metavar="TOPIC",
        help="what the bag holds, or `all`; by default depth and the small topics",
    )
    parser.add_argument("--no-video", action="store_true", help="leave out the overlay video")
    add_settings(parser, Selection)
    add_parameters(parser)


def job_of(options: Namespace, source: Path) -> Job:
    parameters, shared = parameters_of(options)
    if shared.gallery:
        Gallery(shared.gallery).warn_if_missing()
    return Job(
        source=source,
        out=options.out,
        parameters=parameters,
        selection=settings_of(options, Selection),
        topics=chosen_topics(options.topics),
        gallery=shared.gallery,
        video=not options.no_video,
        overwrite=options.overwrite,
    )


def run(options: Namespace) -> int:
    job = job_of(options, options.input)
    stopping = stop_on_signal()
    with tqdm(unit=" frames", delay=1e-3, mininterval=0.2 if sys.stderr.isatty() else 5) as bar:

        def progress(done: int, expected: int) -> bool:
            bar.total = max(expected, done)
            bar.update(done - bar.n)
            return not stopping.is_set()

        summary = replay(job, progress)
    if summary["frames"] == 0 and not summary["interrupted"]:
        raise InputError(f"no frame of {job.source} could be replayed: {'; '.join(summary['remarks'])}")
    for remark in summary["remarks"]:
        print(f"warning: {remark}", file=sys.stderr)
    print(f"{summary['frames']} frames. Open {job.out / REPORT}")
    if summary["interrupted"]:
        return INTERRUPTED if stopping.is_set() else 1
    return 0
