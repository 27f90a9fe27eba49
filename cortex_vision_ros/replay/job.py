"""Replay one recording through the pipeline, with no ROS."""

import itertools
import math
from collections import Counter, deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, closing
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, TypeVar

from cortex_vision_ros.base.errors import InputError
from cortex_vision_ros.camera.retina import Frame
from cortex_vision_ros.drawing import overlay
from cortex_vision_ros.messages.topics import latched_messages
from cortex_vision_ros.parameters import Parameters
from cortex_vision_ros.percept import Percept
from cortex_vision_ros.pipeline import Pipeline
from cortex_vision_ros.recognition.gallery import Gallery
from cortex_vision_ros.replay import destination
from cortex_vision_ros.replay.opening import opened
from cortex_vision_ros.replay.recording import Moment, Recording, Selection, Transforms, selected
from cortex_vision_ros.replay.report import Report
from cortex_vision_ros.replay.writers import DEFAULT_TOPICS, BagWriter, VideoWriter, detections_line

WRITES_AHEAD = 4
MOST_CAUSES = 20

Item = TypeVar("Item")
Progress = Callable[[int, int], bool]  # told the frames done and expected; answers whether to go on


@dataclass(frozen=True)
class Job:
    source: Path
    out: Path
    parameters: Parameters = field(default_factory=Parameters)
    selection: Selection = field(default_factory=Selection)
    topics: list[str] = field(default_factory=lambda: list(DEFAULT_TOPICS))
    gallery: str = ""
    video: bool = True
    overwrite: bool = False


class _Troubles(Counter[str]):
    def note(self, cause: str) -> None:
        if cause:
            self[cause if cause in self or len(self) < MOST_CAUSES else "other trouble"] += 1

    def lines(self) -> list[str]:
        return [f"{count} frame{'s' * (count > 1)}: {cause}" for cause, count in self.most_common()]


class _Outputs:
    def __init__(self, job: Job, expected: int, stack: ExitStack) -> None:
        self._viewer, self.report = job.parameters.viewer, Report(expected)
        self.bag = stack.enter_context(closing(BagWriter(job.out / destination.BAG, job.topics)))
        self._lines = stack.enter_context((job.out / destination.DETECTIONS).open("w", encoding="utf-8"))
        self._video = stack.enter_context(closing(VideoWriter(job.out / destination.VIDEO))) if job.video else None
        self._always_draws = job.video or "overlay" in job.topics

    def add(self, percept: Percept, transforms: Transforms) -> None:
        if self._always_draws or self.report.wants_next():
            percept = replace(percept, picture=overlay(percept, self._viewer))
        for entry in transforms:
            self.bag.add_transforms(*entry)
        self.bag.add(percept)
        self._lines.write(detections_line(percept))
        self.report.add(percept)
        if self._video and percept.picture is not None:
            self._video.add(percept.frame.stamp, percept.picture)


def replay(job: Job, progress: Progress = lambda done, expected: True) -> dict[str, Any]:
    """Returns the summary, which is also saved. Nothing is written until the input is known to be readable."""
    destination.check_free(job.out, job.source, job.overwrite)
    with opened(job.source, job.parameters.retina, job.selection.rate) as recording:
        job, troubles = replace(job, parameters=replace(job.parameters, retina=recording.settings)), _Troubles()
        frames = readable_frames(selected(recording, job.selection, job.parameters.segregation), troubles.note)
        first = list(itertools.islice(frames, 2))
        _check_start(job, first, recording, troubles)
        expected = _expected_frames(recording, job.selection, [moment.stamp for moment, _ in first])
        destination.check_room(job.out, expected, math.prod(first[0][1].left.shape[:2]), job.topics)
        pipeline = Pipeline(None, parameters=job.parameters, gallery=Gallery(job.gallery))
        destination.clear(job.out)
        with ExitStack() as stack:
            outputs = _Outputs(job, expected, stack)
            for topic, data in latched_messages(
                first[0][0].stamp, pipeline.categories, job.parameters.categorisation, job.gallery, 0
            ).items():
                outputs.bag.add_latched(topic, first[0][0].stamp, data)
            stopped = _process(
                job, pipeline, itertools.chain(first, frames), outputs, troubles, lambda done: progress(done, expected)
            )
        remarks = [stopped] * bool(stopped) + recording.remarks() + troubles.lines()
    summary = {
        "complete": not stopped,
        "source": str(job.source.absolute()),
        "frames": outputs.report.count,
        "remarks": remarks,
    }
    outputs.report.write(job.out / destination.REPORT, job.source.absolute().name, remarks)
    destination.write_summary(job.out, summary)
    return summary


def readable_frames(moments: Iterator[Moment], note: Callable[[str], None]) -> Iterator[tuple[Moment, Frame]]:
    """Each frame is decoded while the one before it is processed."""
    with ThreadPoolExecutor(1) as reader:
        loading = ((moment, reader.submit(moment.load)) for moment in moments)
        carried: Transforms = []
        for moment, frame in _one_ahead(loading):
            carried += moment.transforms
            try:
                ready = replace(moment, transforms=carried), frame.result()
            except InputError as error:
                note(f"dropped, since {error}")
                continue
            yield ready
            carried = []


def _one_ahead(items: Iterator[Item]) -> Iterator[Item]:
    held = list(itertools.islice(items, 1))
    for item in items:
        yield held.pop()
        held.append(item)
    yield from held


def _check_start(job: Job, first: list[tuple[Moment, Frame]], recording: Recording, troubles: _Troubles) -> None:
    if not first:
        causes = "; ".join(recording.remarks() + troubles.lines()) or "check --start, --end and --only-live"
        raise InputError(f"{job.source} has no frame to replay: {causes}")
    for _, frame in first[:1]:
        if not frame.rig:
            raise InputError(frame.fault)
        if not frame.rig.sized:
            frame.rig.at_size(frame.left.shape[1::-1], job.parameters.retina.resized)


def _expected_frames(recording: Recording, selection: Selection, stamps: list[int]) -> int:
    period = max(stamps[-1] - stamps[0], 0) / 1e9
    count = math.ceil(recording.count / selection.stride)
    if period and not selection.only_live:
        count = min(count, round(selection.end / period) + 1 if selection.end else count) - round(
            selection.start / period
        )
    return max(count, len(stamps))


def _process(
    job: Job,
    pipeline: Pipeline,
    frames: Iterator[tuple[Moment, Frame]],
    outputs: _Outputs,
    troubles: _Troubles,
    go_on: Callable[[int], bool],
) -> str:
    """Why it stopped early, or nothing."""
    stopped, writes = "", deque[Future[None]]()
    with ThreadPoolExecutor(1) as writer:
        for done, (moment, frame) in enumerate(frames, 1):
            try:
                percept = pipeline.perceive(frame, moment.body(frame))
            except InputError as error:
                troubles.note(f"dropped, since {error}")
                continue
            troubles.note(percept.blind or percept.frame.warning)
            writes.append(writer.submit(outputs.add, percept, moment.transforms))
            while len(writes) > WRITES_AHEAD:
                writes.popleft().result()
            if not go_on(done):
                stopped = f"interrupted after {done} frames"
            elif destination.free_bytes(job.out) < destination.RESERVE:
                stopped = f"stopped after {done} frames, since the disk is nearly full"
            if stopped:
                break
        for write in writes:
            write.result()
    return stopped
