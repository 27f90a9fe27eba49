import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from tqdm import tqdm

from cortex_vision_ros.cli.main import INTERRUPTED
from cortex_vision_ros.cli.options import add_parameters, add_settings, parameters_of, settings_of, stop_on_signal
from cortex_vision_ros.replay.destination import REPORT
from cortex_vision_ros.replay.job import Job, replay
from cortex_vision_ros.replay.recording import Selection
from cortex_vision_ros.replay.writers import chosen_topics


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("input", type=Path, help="a ROS 2 or ROS 1 bag, or a folder of images")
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
    selection, topics = settings_of(options, Selection), chosen_topics(options.topics)
    return Job(
        source, options.out, parameters, selection, topics, shared.gallery, not options.no_video, options.overwrite
    )


def run(options: Namespace) -> int:
    job, stopping = job_of(options, options.input), stop_on_signal()
    with tqdm(unit=" frames", delay=1e-3, mininterval=0.2 if sys.stderr.isatty() else 5) as bar:

        def progress(done: int, expected: int) -> bool:
            bar.total = max(expected, done)
            bar.update(done - bar.n)
            return not stopping.is_set()

        summary = replay(job, progress)
    for remark in summary["remarks"]:
        print(f"warning: {remark}", file=sys.stderr)
    print(f"{summary['frames']} frames. Open {job.out / REPORT}")
    return 0 if summary["complete"] else INTERRUPTED if stopping.is_set() else 1
