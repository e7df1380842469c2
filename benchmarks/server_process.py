"""Runs `mgc serve` in a child process, on a free loopback port."""

import contextlib
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from typing import NamedTuple

import psutil

_MGC = sys.executable, "-c", "from mgc_jax.cli.main import run_console; run_console()"


class ServerProcess(NamedTuple):
    url: str  # ends in a slash
    process: psutil.Process


@contextlib.contextmanager
def start_server(model: str | None) -> Iterator[ServerProcess]:
    with tempfile.TemporaryDirectory() as directory:
        options = ["--port=0", "--no-browser", f"--calibration-directory={directory}"]
        options += [f"--model={model}"] if model else []
        with subprocess.Popen([*_MGC, "serve", *options], stdout=subprocess.PIPE) as process:
            try:
                assert process.stdout
                match = re.search(r"http://\S+/", process.stdout.readline().decode())
                if not match:
                    raise RuntimeError("`mgc serve` did not start. Its error is printed above.")
                yield ServerProcess(match[0], psutil.Process(process.pid))
            finally:
                process.terminate()
