"""How kernels are compiled and spread over threads."""

import os
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import Any, TypeVar, cast

import cv2
import numba
from numba.core.codegen import get_host_cpu_features
from threadpoolctl import ThreadpoolController

from cortex_vision_ros.base.kernel_cache import KernelCache

Item = TypeVar("Item")
Function = TypeVar("Function", bound=Callable[..., Any])

MAX_THREADS = 4  # each holds a strip of the cost volume, and a robot has other work
KERNEL_OPTIONS: dict[str, object] = {"nogil": True, "error_model": "numpy"}


def kernel(function: Function) -> Function:
    """Compile on first use, keep the machine code on disk, and run without the interpreter lock."""
    dispatcher = numba.njit(**KERNEL_OPTIONS)(function)
    dispatcher._cache = KernelCache(function, KERNEL_OPTIONS)
    return cast(Function, dispatcher)


def inlined(function: Function) -> Function:
    """A part of a kernel, compiled into each of its callers."""
    return cast(Function, numba.njit(inline="always", error_model="numpy")(function))


def has_avx512() -> bool:
    """Whether the kernels are compiled for it."""
    features = numba.config.CPU_FEATURES  # type: ignore[attr-defined]
    return "+avx512f" in (get_host_cpu_features() if features is None else features)


def thread_count() -> int:
    """The cores that this process may use, or NUMBA_NUM_THREADS where that is set."""
    return min(MAX_THREADS, int(numba.config.NUMBA_NUM_THREADS))  # type: ignore[attr-defined]


@cache
def _pool(_process: int) -> ThreadPoolExecutor:
    """One pool a process, since threads do not survive a fork."""
    return ThreadPoolExecutor(MAX_THREADS - 1, "cortex")


def in_parallel(work: Callable[[Item], object], items: Iterable[Item]) -> None:
    """Do the work on every item. The caller takes items too, so it never waits for a thread to wake."""
    listed = list(items)
    queue = iter(listed)

    def drain() -> None:
        for item in queue:
            work(item)

    helpers = [_pool(os.getpid()).submit(drain) for _ in range(min(thread_count(), len(listed)) - 1)]
    try:
        drain()
    finally:
        for helper in helpers:
            if not helper.cancel():
                helper.result()


def side_by_side(*works: Callable[[], Any]) -> list[Any]:
    """Call the functions in parallel, and return their results in order."""
    results: list[Any] = [None] * len(works)

    def do(index: int) -> None:
        results[index] = works[index]()

    in_parallel(do, range(len(works)))
    return results


class _Libraries:
    """OpenCV's and BLAS's own threads spin while they wait, and on small arrays only take the cores from ours."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._users = 0
        self._restore = ExitStack()
        self._blas: ThreadpoolController | None = None

    @contextmanager
    def single_threaded(self) -> Iterator[None]:
        """The caller's settings come back when the last user leaves."""
        with self._lock:
            if not self._users:
                if self._blas is None:
                    self._blas = ThreadpoolController().select(user_api="blas")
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
