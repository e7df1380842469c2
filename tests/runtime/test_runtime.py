import concurrent.futures
import subprocess
import sys
import threading

import jax
import numpy as np
import pytest

from mgc_jax import Detector, UserError
from mgc_jax.runtime.runtime import Runtime
from tests.fakes import TEXTS

PRECISIONS = ("float32", "bfloat16")
PROGRAM = """
import os, sys, jax
before = dict(jax.config.values), dict(os.environ)
import mgc_jax
for name in mgc_jax.__all__:
    getattr(mgc_jax, name)
mgc_jax.Detector.load(sys.argv[1], "bfloat16").score("The bus was late.")
print([name for name, value in before[0].items() if jax.config.values[name] != value])
print([name for name in os.environ.keys() - before[1] if name.startswith(("JAX_", "XLA_"))])
"""


def test_importing_and_scoring_leave_the_jax_config_unchanged(encoder):
    output = subprocess.check_output([sys.executable, "-c", PROGRAM, f"{encoder}:1"], text=True)
    assert output.split() == ["[]", "[]"]


def test_concurrent_traces_see_their_own_precision():
    barrier, observed = threading.Barrier(2, timeout=60), {}

    def run_function(precision):
        def record_precision(params, batch):
            barrier.wait()  # both threads are now inside their call
            observed[precision] = jax.config.jax_default_matmul_precision
            barrier.wait()
            return batch

        runtime = Runtime(precision)
        runtime.jit_data_parallel(record_precision)({}, np.zeros(runtime.device_count))

    with concurrent.futures.ThreadPoolExecutor(2) as pool:
        list(pool.map(run_function, PRECISIONS))
    assert observed == {precision: precision for precision in PRECISIONS}


def test_detectors_in_two_threads_keep_their_precision(encoder):
    detectors = [Detector.load(f"{encoder}:1", precision) for precision in PRECISIONS]
    with concurrent.futures.ThreadPoolExecutor(2) as pool:
        actual = list(pool.map(lambda x: x.score(TEXTS[:16]).tolist(), detectors * 10))
    expected = [detector.score(TEXTS[:16]).tolist() for detector in detectors]
    assert expected[0] != expected[1]
    assert actual == expected * 10


def test_unknown_precision_is_rejected():
    with pytest.raises(UserError, match="precision is 'float16'"):
        Runtime("float16")
