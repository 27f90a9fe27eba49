from argparse import ArgumentParser, Namespace
from pathlib import Path

from cortex_vision_ros.base.errors import InputError
from cortex_vision_ros.cli.replay import add_job_arguments, job_of
from cortex_vision_ros.replay.batch import jobs_for, replay_all


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("inputs", nargs="+", type=Path, metavar="input", help="bags, or folders of images")
    parser.add_argument("--workers", type=int, default=0, help="processes on this machine; by default one a core")
    parser.add_argument(
        "--cluster", default="", metavar="ADDRESS", help="a Dask scheduler whose workers see the same paths"
    )
    add_job_arguments(parser)


def run(options: Namespace) -> int:
    if not 0 <= options.workers <= 256:
        raise InputError(f"--workers is {options.workers}: give 1 to 256")
    jobs, failed = jobs_for(options.inputs, job_of(options, options.inputs[0])), 0
    for done, (job, summary) in enumerate(replay_all(jobs, options.cluster, options.workers), 1):
        failed += not summary.get("complete")
        outcome = (
            f"failed: {summary['error']}"
            if "error" in summary
            else "; ".join([f"{summary['frames']} frames", *summary["remarks"]])
        )
        print(
            f"{done}/{len(jobs)} {job.out.name}: {'done before, skipped' if summary.get('skipped') else outcome}",
            flush=True,
        )
    print(f"{len(jobs) - failed} of {len(jobs)} are complete in {options.out}")
    return bool(failed)
