"""cortex-vision batch: replay many recordings at once."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from cortex_vision_ros.base.errors import InputError
from cortex_vision_ros.cli.main import INTERRUPTED
from cortex_vision_ros.cli.options import stop_on_signal
from cortex_vision_ros.cli.replay import add_job_arguments, job_of
from cortex_vision_ros.replay.batch import Outcome, jobs_for, replay_all

MAX_WORKERS = 256


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("inputs", nargs="+", type=Path, metavar="input", help="bags, videos or folders of images")
    parser.add_argument("--workers", type=int, default=0, help="processes on this machine; by default one a core")
    parser.add_argument(
        "--cluster", default="", metavar="ADDRESS", help="a Dask scheduler whose workers see the same paths"
    )
    add_job_arguments(parser)


def run(options: Namespace) -> int:
    if not 0 <= options.workers <= MAX_WORKERS:
        raise InputError(f"--workers is {options.workers}: give 1 to {MAX_WORKERS}")
    jobs = jobs_for(options.inputs, job_of(options, options.inputs[0]))
    stopping = stop_on_signal()
    outcomes = []
    for job, outcome in replay_all(jobs, options.cluster, options.workers, stopping):
        outcomes.append(outcome)
        print(f"{len(outcomes)}/{len(jobs)} {job.out.name}: {_description(outcome)}", flush=True)

    complete = sum(outcome.summary.get("complete", False) for outcome in outcomes)
    as_asked = sum(outcome.is_as_asked for outcome in outcomes)
    tally = f"{complete} of {len(jobs)} are complete in {options.out}"
    if as_asked > complete:
        tally += f", and {as_asked - complete} have the frames that were chosen"
    print(tally)
    if as_asked == len(jobs):
        return 0
    return INTERRUPTED if stopping.is_set() else 1


def _description(outcome: Outcome) -> str:
    summary = outcome.summary
    if outcome.error:
        return f"failed: {outcome.error}"
    if not summary:
        return "not begun"
    if outcome.skipped:
        return "done before, skipped"
    frames = f"{summary['frames']} frames"
    if not summary["complete"]:
        frames = f"partial, {frames}"
    return "; ".join([frames, *summary["remarks"]])
