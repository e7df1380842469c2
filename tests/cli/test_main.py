import errno
import gc
import io
import json
import logging
import os
import sys

import pytest

from mgc_jax.cli.main import main
from tests.fakes import PAIRS, make_essay


@pytest.fixture
def close_pipes(monkeypatch):
    """Makes standard output and standard error pipes whose reader has exited."""
    streams = []

    def close_pipes():
        for name in ("stdout", "stderr"):
            read_end, write_end = os.pipe()
            os.close(read_end)
            streams.append(os.fdopen(write_end, "w", buffering=1))
            monkeypatch.setattr(sys, name, streams[-1])

    yield close_pipes
    for stream in streams:
        stream.close()


def test_main_leaves_the_process_settings_unchanged(mgc, tmp_path):
    logger = logging.getLogger("mgc_jax")
    before = gc.get_threshold(), logger.level, logger.propagate, sys.stdout, sys.stderr
    mgc("detect", tmp_path / "missing.txt").assert_refused("does not exist")
    assert (gc.get_threshold(), logger.level, logger.propagate, sys.stdout, sys.stderr) == before


def test_a_closed_pipe_abandons_no_report(calibrated, write_jsonl, tmp_path, close_pipes):
    path, report = write_jsonl([{"text": make_essay("human", 0)}, {}]), tmp_path / "report.html"
    close_pipes()
    assert main(["detect", str(path), f"--model={calibrated}", f"--report={report}"]) == 1
    assert report.read_text().endswith("</html>")


def test_a_closed_pipe_abandons_no_evaluation(ngram, write_jsonl, tmp_path, close_pipes):
    path, output = write_jsonl(PAIRS[:1]), tmp_path / "out"
    close_pipes()
    assert main(["evaluate", str(path), f"--model={ngram}", f"--output={output}"]) == 0
    assert json.loads((output / "metrics.json").read_text())["test"]["texts"] == 2


def test_a_closed_pipe_stops_a_command_without_other_output(calibrated, write_jsonl, close_pipes):
    path = write_jsonl([{}])  # a job that ran to its end would return 2
    close_pipes()
    assert main(["detect", str(path), f"--model={calibrated}"]) == 0


def test_a_full_standard_output_is_named(mgc, calibrated, write_jsonl, monkeypatch):
    class FullStream(io.StringIO):
        def write(self, text):
            raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(sys, "stdout", FullStream())
    result = mgc("detect", write_jsonl([{"text": "One."}]), "--model", calibrated, "--output=-")
    result.assert_refused("standard output", "No space left")


@pytest.mark.parametrize("command", ["detect", "calibrate", "evaluate"])
def test_every_method_file_is_executed_before_the_model_loads(mgc, write_jsonl, tmp_path, command):
    (tmp_path / "first.py").write_text("print('first ran')")
    (tmp_path / "second.py").write_text("raise ValueError('second ran')")
    options = [f"--method-file={tmp_path / name}" for name in ("first.py", "second.py")]
    output = tmp_path / "out.jsonl"
    result = mgc(command, write_jsonl(PAIRS), "--model=missing", "--output", output, *options)
    result.assert_refused("second.py", "second ran")
    assert "first ran" in result.out
