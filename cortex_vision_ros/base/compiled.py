"""How kernels are compiled and spread over threads."""

import os
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import Any, TypeVar

import cv2
import numba
from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Function = TypeVar("Function", bound=Callable[..., Any])

MOST_THREADS = 4  # each holds a strip of the cost volume, and a robot has other work


def kernel(function: Function) -> Function:
    """Compile on first use, keep the machine code on disk, and run without the interpreter lock."""
    return numba.njit(cache=True, nogil=True, error_model="numpy")(function)  # type: ignore[no-any-return]


def inlined(function: Function) -> Function:
    """A part of a kernel. Callers must be in the same file, since Numba's cache watches only theirs."""
    return numba.njit(inline="always", error_model="numpy")(function)  # type: ignore[no-any-return]


def thread_count() -> int:
    """The cores that this process may use, or NUMBA_NUM_THREADS where that is set."""
    return min(MOST_THREADS, int(numba.config.NUMBA_NUM_THREADS))  # type: ignore[attr-defined]


@cache
def _pool(_process: int) -> ThreadPoolExecutor:
    """One pool a process, since threads do not survive a fork."""
    return ThreadPoolExecutor(MOST_THREADS - 1, "cortex")


def in_parallel(work: Callable[[Item], object], items: Iterable[Item]) -> None:
    """Do the work on every item. The caller takes items too, so it never waits for a thread to wake."""
    queue = iter(list(items))

    def drain() -> None:
        for item in queue:
            work(item)

    helpers = [_pool(os.getpid()).submit(drain) for _ in range(thread_count() - 1)]
    try:
        drain()
    finally:
        for helper in helpers:
            if not helper.cancel():
                helper.result()


def side_by_side(*works: Callable[[], Any]) -> list[Any]:
    """Their results, in order."""
    results: list[Any] = [None] * len(works)
    in_parallel(lambda n: results.__setitem__(n, works[n]()), range(len(works)))
    return results


class _Libraries:
    """OpenCV's and BLAS's own threads spin while they wait, and on small arrays only take the cores from ours."""

    def __init__(self) -> None:
        self._lock, self._users, self._restore = threading.Lock(), 0, ExitStack()
        self._blas: ThreadpoolController | None = None

    @contextmanager
    def single_threaded(self) -> Iterator[None]:
        """The caller's settings come back when the last user leaves."""
        with self._lock:
            if not self._users:
                self._blas = self._blas or ThreadpoolController().select(user_api="blas")
                self._restore.enter_context(self._blas.limit(limits=1))
                self._restore.callback(cv2.setNumThreads, cv2.getNumThreads())
                cv2.setNumThreads(1)
            self._users += 1
        try:
            yield
        finally:
            with self._lock:
                self._users -= 1
                if not self._users:
                    self._restore.close()


single_threaded_libraries = _Libraries().single_threaded


def strips(height: int, about: int) -> list[tuple[int, int]]:
    """Row ranges of about the given height, an even number of them unless one is enough."""
    count = max(1, 2 * round(height / about / 2))
    return [(height * k // count, height * (k + 1) // count) for k in range(count)]
