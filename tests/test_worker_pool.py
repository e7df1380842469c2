import operator
import os
import signal
import subprocess
import sys

import pytest

from mgc_jax.errors import UserError
from mgc_jax.worker_pool import open_pool


def get_process_id(context, task):
    print("A library's output must not corrupt the response.")
    return os.getpid()


@pytest.mark.parametrize("worker_count", [0, 2])
def test_each_task_gets_the_context_and_its_own_result(worker_count):
    with open_pool(worker_count, b"ab") as pool:
        futures = [pool.submit(operator.mul, count) for count in (1, 500_000, 3)]
        assert [x.result() for x in futures] == [b"ab", b"ab" * 500_000, b"ababab"]


def test_a_killed_worker_is_reported_and_no_worker_outlives_the_pool():
    with open_pool(2, None) as pool:
        process_ids = [pool.submit(get_process_id, None).result() for _ in range(2)]
        os.kill(process_ids[0], signal.SIGKILL)
        with pytest.raises(UserError, match=f"process {process_ids[0]} was ended by signal 9"):
            pool.submit(get_process_id, None).result()
    with pytest.raises(ProcessLookupError):
        os.kill(process_ids[1], 0)


def test_workers_exit_silently_when_the_parent_is_killed():
    script = """
import operator, os
from mgc_jax.worker_pool import open_pool
with open_pool(2, 1) as pool:
    pool.submit(operator.add, 1).result()
    os.kill(os.getpid(), 9)
"""
    # The workers inherit standard error, so `run` returns only when they have exited.
    process = subprocess.run([sys.executable, "-c", script], stderr=subprocess.PIPE, timeout=120)
    assert (process.returncode, process.stderr) == (-9, b"")
