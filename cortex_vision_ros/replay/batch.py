"""Many recordings at once, on Dask: this machine's cores, or a cluster that shares its files."""

import hashlib
import logging
import os
import signal
import threading
import time
import traceback
import uuid
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from multiprocessing import resource_tracker
from pathlib import Path
from types import TracebackType
from typing import TYPE_CHECKING

from cortex_vision_ros.base.environment import ONE_THREAD
from cortex_vision_ros.base.errors import InputError
from cortex_vision_ros.replay import destination
from cortex_vision_ros.replay.fingerprint import fingerprint
from cortex_vision_ros.replay.job import Job, replay_into_locked_folder
from cortex_vision_ros.replay.summary import Summary, read_summary

if TYPE_CHECKING:
    from distributed import Event, LocalCluster

POLL_PERIOD_S = 0.1  # between two questions to the scheduler
CONNECT_TIMEOUT_S = 20  # for the scheduler to answer


@dataclass(frozen=True)
class Outcome:
    summary: Summary = field(default_factory=lambda: Summary())  # empty if the replay failed or never began
    error: str = ""
    skipped: bool = False  # since the same was done before

    @property
    def is_as_asked(self) -> bool:
        return _is_as_asked(self.summary)


def _is_as_asked(summary: Summary) -> bool:
    """Whether every chosen frame was replayed. They may be only a part of the recording."""
    return "files" in summary and not summary["interrupted"] and not summary["damaged"]


def jobs_for(sources: list[Path], template: Job) -> list[Job]:
    """A folder each, named after the recording. Those of one name are told apart by a digest of their paths."""
    template = _with_absolute_paths(template)
    sources = list(dict.fromkeys(source.resolve() for source in sources))
    name_counts = Counter(source.name for source in sources)
    jobs = []
    for source in sources:
        plain = template.out / source.name
        digest = hashlib.sha256(os.fsencode(source)).hexdigest()[:8]
        with_digest = template.out / f"{source.name}-{digest}"
        needs_digest = name_counts[source.name] > 1 or _holds_other_source(plain, source) or with_digest.is_dir()
        jobs.append(replace(template, source=source, out=with_digest if needs_digest else plain))
    destination.check_inputs_are_safe([job.out for job in jobs], sources)
    return jobs


def _holds_other_source(folder: Path, source: Path) -> bool:
    """Whether the folder holds a replay of another recording."""
    return Path(read_summary(folder).get("source", source)).resolve() != source.resolve()


def _with_absolute_paths(job: Job) -> Job:
    """A cluster's workers have their own working directories."""

    def absolute(path: str) -> str:
        return str(Path(path).expanduser().absolute()) if path else ""

    calibration = ",".join(absolute(path.strip()) for path in job.parameters.retina.calibration.split(","))
    parameters = job.parameters.changed({"retina": {"calibration": calibration}})
    return replace(job, out=job.out.absolute(), gallery=absolute(job.gallery), parameters=parameters)


def done_before(job: Job) -> Summary | None:
    """The summary of an intact replay of this very input with these very options, if there is one."""
    summary = read_summary(job.out)
    if _is_as_asked(summary) and summary["fingerprint"] == fingerprint(job) and destination.is_intact(job.out, summary):
        return summary
    return None


def replay_all(
    jobs: list[Job], address: str = "", workers: int = 0, stopping: threading.Event | None = None
) -> Iterator[tuple[Job, Outcome]]:
    """Each job's outcome as it ends. A lost worker's job is given to another, up to Dask's limit of three times.

    Once `stopping` is set, running jobs close their files and end, and no other begins.
    """
    try:
        from distributed import Client, Event
    except ImportError:
        raise InputError("batches run on Dask: install this package with its [fleet] extra") from None
    with ExitStack() as stack:
        cluster = address or stack.enter_context(_local_cluster(workers or min(len(jobs), _core_count())))
        client = stack.enter_context(Client(cluster, timeout=CONNECT_TIMEOUT_S))
        stop = Event(f"cortex-vision-stop-{uuid.uuid4()}")
        if stopping is not None and stopping.is_set():
            stop.set()
        running = {client.submit(_run, job, stop, pure=False): job for job in jobs}
        while running:
            time.sleep(POLL_PERIOD_S)
            if stopping is not None and stopping.is_set():
                stop.set()
                if not client.nthreads():  # a cluster with no workers would never answer
                    client.cancel(list(running))
            for future in [future for future in running if future.done()]:
                job = running.pop(future)
                if future.cancelled():
                    yield job, Outcome()
                elif (failure := future.exception()) is not None:
                    yield job, Outcome(error=_bug_report(failure, future.traceback()))
                else:
                    yield job, future.result()


def _bug_report(failure: BaseException, trace: TracebackType | None) -> str:
    """Bad input comes back as an Outcome, so this is a lost worker or a bug of ours."""
    return "".join(traceback.format_exception(type(failure), failure, trace)).strip()


def _core_count() -> int:
    return len(os.sched_getaffinity(0))


@contextmanager
def _local_cluster(workers: int) -> Iterator["LocalCluster"]:
    """Workers that ignore Ctrl-C, which a terminal sends to them too, and which would end them mid-write.

    They inherit a mask that blocks it, from the thread that Dask starts here.
    """
    from distributed import LocalCluster

    resource_tracker.ensure_running()  # which unblocks the signal in whichever thread first needs it
    with ExitStack() as stack:
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
        try:
            cluster = LocalCluster(
                n_workers=workers,
                threads_per_worker=1,
                host="127.0.0.1",
                dashboard_address=None,
                env=ONE_THREAD | {"NUMBA_NUM_THREADS": "1"},
                memory_limit=0,
                silence_logs=logging.CRITICAL,
            )
            stack.enter_context(cluster)
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)
        yield cluster


def _run(job: Job, stop: "Event") -> Outcome:
    """In a worker."""
    if stop.is_set():
        return Outcome()
    asked_at = time.monotonic()

    def should_continue(done: int, expected: int) -> bool:
        nonlocal asked_at
        if time.monotonic() - asked_at < POLL_PERIOD_S:  # each question is a round trip to the scheduler
            return True
        asked_at = time.monotonic()
        return not stop.is_set()

    try:
        with destination.lock(job.out):
            if _holds_other_source(job.out, job.source):  # another batch took it after this one chose it
                raise InputError(f"{job.out} now holds a replay of another recording: run the batch again")
            earlier = None if job.overwrite else done_before(job)
            if earlier is not None:
                return Outcome(earlier, skipped=True)
            return Outcome(replay_into_locked_folder(replace(job, overwrite=True), should_continue))
    except (InputError, OSError) as error:
        return Outcome(error=str(error))
