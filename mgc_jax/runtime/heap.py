"""Lets a training step on a CPU reuse the previous step's memory.

XLA allocates a step's activations as one block, which glibc maps and unmaps on every step.
The page faults can cost a third of the step.
"""

import contextlib
import ctypes
from collections.abc import Iterator
from platform import libc_ver

from mgc_jax.runtime import platform

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_MMAP_MAX = -1, -3, -4  # of mallopt(3)
_RETAINING_OPTIONS = {_M_MMAP_MAX: 0, _M_TRIM_THRESHOLD: -1}
# Once set, the thresholds no longer adapt, so they get the values that large arrays lead to.
_DEFAULT_OPTIONS = {_M_MMAP_MAX: 65536, _M_MMAP_THRESHOLD: 32 << 20, _M_TRIM_THRESHOLD: 64 << 20}


@contextlib.contextmanager
def retain_freed_memory() -> Iterator[None]:
    """It affects only the main thread's heap, so it needs `configure_jax`'s inline dispatch."""
    if not platform.is_cpu() or libc_ver()[0] != "glibc":
        yield
        return
    libc = ctypes.CDLL(None)
    for option, value in _RETAINING_OPTIONS.items():
        libc.mallopt(option, value)
    try:
        yield
    finally:
        for option, value in _DEFAULT_OPTIONS.items():
            libc.mallopt(option, value)
        libc.malloc_trim(0)
