"""How a node's allocator treats images. Both are glibc's, and do nothing elsewhere."""

import ctypes

# Otherwise each freed image goes back to the kernel, and every page of the next one faults.
KEEP_FREED_MEMORY = {"MALLOC_MMAP_THRESHOLD_": str(32 << 20), "MALLOC_TRIM_THRESHOLD_": str(128 << 20)}


def release_freed_memory() -> None:
    """Now and then, so that a passing backlog of frames is not paid for ever after."""
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(0)
