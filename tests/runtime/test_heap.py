import platform
import subprocess
import sys

import pytest

PROGRAM = """
import os
from mgc_jax.runtime.heap import retain_freed_memory

def get_resident_bytes():
    return int(open("/proc/self/statm").read().split()[1]) * os.sysconf("SC_PAGE_SIZE")

with retain_freed_memory():
    before = get_resident_bytes()
    block = b"x" * 200_000_000
    del block
    print(get_resident_bytes() - before)
print(get_resident_bytes() - before)
"""


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="only glibc's allocator is tuned")
def test_freed_memory_is_retained_during_the_context_and_released_after_it(monkeypatch):
    monkeypatch.setenv("JAX_PLATFORMS", "cpu")
    during, after = map(int, subprocess.check_output([sys.executable, "-c", PROGRAM]).split())
    assert during > 150e6
    assert after < 50e6
