"""Many recordings at once, on Dask: this machine's cores, or a cluster that shares its files."""

import hashlib
import logging
import os
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

from cortex_vision_ros.base.errors import InputError
from cortex_vision_ros.parameter_files import ONE_THREAD
from cortex_vision_ros.replay import destination
from cortex_vision_ros.replay.job import Job, replay


def jobs_for(sources: list[Path], like: Job) -> list[Job]:
    """A folder each, named after the recording. Namesakes are told apart by a digest of their paths."""
    sources = list(dict.fromkeys(source.resolve() for source in sources))
    names, jobs = Counter(source.name for source in sources), []
    for source in sources:
        out = like.out.absolute() / source.name
        if names[source.name] > 1 or destination.read_summary(out).get("source", str(source)) != str(source):
            out = out.with_name(f"{source.name}-{hashlib.sha256(os.fsencode(source)).hexdigest()[:8]}")
        jobs.append(replace(like, source=source, out=out))
    return jobs


def _replay_or_say_why(job: Job) -> dict[str, Any]:
    if not job.overwrite and (summary := destination.read_summary(job.out)).get("complete"):
        return summary | {"skipped": True}
    try:
        return replay(replace(job, overwrite=True))
    except (InputError, OSError) as error:
        return {"error": str(error)}


def replay_all(jobs: list[Job], address: str = "", workers: int = 0) -> Iterator[tuple[Job, dict[str, Any]]]:
    """Each job's summary as it ends. A lost worker's job is given to another, up to Dask's limit of three times."""
    try:
        from distributed import Client, LocalCluster, as_completed
    except ImportError:
        raise InputError("batches run on Dask: install this package with its [fleet] extra") from None
    with ExitStack() as stack:
        count = workers or min(len(jobs), len(os.sched_getaffinity(0)))
        local = {
            "n_workers": count,
            "threads_per_worker": 1,
            "host": "127.0.0.1",
            "dashboard_address": None,
            "env": ONE_THREAD | {"NUMBA_NUM_THREADS": "1"},
        }
        cluster = address or stack.enter_context(LocalCluster(**local, memory_limit=0, silence_logs=logging.CRITICAL))
        client = stack.enter_context(Client(cluster, timeout=20))
        running = {client.submit(_replay_or_say_why, job, pure=False): job for job in jobs}
        for future in as_completed(running):
            failure = future.exception()
            yield running[future], {"error": f"{type(failure).__name__}: {failure}"} if failure else future.result()
