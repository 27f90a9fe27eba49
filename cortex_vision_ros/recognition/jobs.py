"""Slow work: live it runs beside the frames, and off line it is done at once."""

import time
from collections.abc import Callable, Sequence
from concurrent.futures import Executor, Future
from functools import partial
from typing import Generic, TypeVar

from cortex_vision_ros.base.compiled import side_by_side
from cortex_vision_ros.base.errors import InputError

Value = TypeVar("Value")

RETRY_PERIOD_S = 30.0  # before what could not be loaded is tried again


def submit(background: Executor | None, work: Callable[[], Value]) -> Future[Value]:
    if background:
        return background.submit(work)
    job: Future[Value] = Future()
    try:
        job.set_result(work())
    except InputError as error:
        job.set_exception(error)
    return job


def submit_all(background: Executor | None, works: Sequence[Callable[[], Value]]) -> list[Future[Value]]:
    """Off line the frame waits for them, so they share out the cores."""
    if background:
        return [background.submit(work) for work in works]
    return side_by_side(*(partial(submit, None, work) for work in works))


class Loader(Generic[Value]):
    """Loads a value anew when its sources change. The old value serves until then."""

    def __init__(self, background: Executor | None, on_change: Callable[[], None] = lambda: None) -> None:
        self._background = background
        self._on_change = on_change
        self._sources: object = None
        self._job: Future[Value] | None = None
        self._failed_at = 0.0
        self.value: Value | None = None
        self.failure = ""

    @property
    def is_current(self) -> bool:
        return self.value is not None and self._job is None and not self.failure

    def request(self, sources: object, load: Callable[[], Value]) -> None:
        if sources == self._sources:
            return
        self._sources = sources
        self._load = load
        if self._job:
            self._job.cancel()
        self._job = submit(self._background, load)

    def poll(self) -> None:
        """Take a finished load's value, or retry a failed one. Call it often."""
        if self._job is None:
            if self._background and self.failure and time.monotonic() - self._failed_at > RETRY_PERIOD_S:
                self._job = submit(self._background, self._load)
            return
        if not self._job.done():
            return
        finished = self._job
        self._job = None
        try:
            self.value = finished.result()
        except Exception as error:
            self.failure = str(error) or type(error).__name__
            self._failed_at = time.monotonic()
            if isinstance(error, InputError):
                return
            raise
        self.failure = ""
        self._on_change()
