"""Tests the benchmark suite's scheduler, its page and its agreement check."""

import dataclasses
import importlib
import json
import math
import os
import pkgutil
import re
import subprocess
import sys
import time
from pathlib import Path
from unittest import mock

import pytest

from benchmarks import page
from benchmarks.plan import QUICK_PLAN, WORKLOADS, Options
from benchmarks.results_file import Machine
from benchmarks.scheduler import Scheduler
from benchmarks.suite import ResultsWriter
from launch import pages

ROOT = Path(__file__).parents[1]
# A spawned process imports its job by module name, which a test module does not have.
JOBS_SOURCE = """
import os
import threading
import time
from pathlib import Path

PID_PATH = Path(__file__).with_name("pid")


def succeed(channel):
    channel.send_result("result")


def raise_after_result(channel):
    channel.send_result("partial result")
    channel.send_status("compiling")
    raise ValueError("invalid shape")


def crash_in_exclusive_section(channel):
    with channel.run_exclusively():
        os._exit(3)


def publish_pid_and_block(channel):
    channel.send_status("blocking")
    channel.send_result(os.getpid())
    threading.Event().wait()


def block_in_exclusive_section(channel):
    with channel.run_exclusively():
        threading.Event().wait()


def wait_for_pid_file_removal(channel):
    PID_PATH.with_suffix(".new").write_text(str(os.getpid()))
    PID_PATH.with_suffix(".new").rename(PID_PATH)
    while PID_PATH.exists():
        time.sleep(0.01)
    channel.send_result("resumed")


def wait_until_other_job_is_stopped(channel):
    while not PID_PATH.exists():
        time.sleep(0.01)
    with channel.run_exclusively():
        while "T (stopped)" not in Path(f"/proc/{PID_PATH.read_text()}/status").read_text():
            time.sleep(0.01)
        PID_PATH.unlink()
        channel.send_result("stopped")
"""


@pytest.fixture
def jobs(tmp_path, monkeypatch):
    (tmp_path / "fake_jobs.py").write_text(JOBS_SOURCE)
    monkeypatch.syspath_prepend(tmp_path)
    yield importlib.import_module("fake_jobs")
    del sys.modules["fake_jobs"]


@pytest.fixture
def results():
    return json.loads((ROOT / "results/speed-cpu.json").read_bytes())


def run_jobs(*functions, concurrency=1, exclusive_timeout=math.inf):
    results, failures = [], {}
    scheduler = Scheduler(
        results.append, failures.__setitem__, time.monotonic(), 60, exclusive_timeout
    )
    scheduler.run_jobs({function.__name__: function for function in functions}, concurrency)
    return results, failures


def test_failed_jobs_keep_their_results_and_do_not_affect_others(jobs):
    functions = jobs.raise_after_result, jobs.crash_in_exclusive_section, jobs.succeed
    results, failures = run_jobs(*functions)
    assert results == ["partial result", "result"]
    assert failures == {
        "raise_after_result": "while compiling: ValueError: invalid shape",
        "crash_in_exclusive_section": "while starting: exited with status 3",
    }


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_other_jobs_are_stopped_during_an_exclusive_section(jobs):
    functions = jobs.wait_for_pid_file_removal, jobs.wait_until_other_job_is_stopped
    assert run_jobs(*functions, concurrency=2) == (["stopped", "resumed"], {})


def test_a_job_that_blocks_in_an_exclusive_section_is_killed(jobs):
    functions = jobs.block_in_exclusive_section, jobs.succeed
    results, failures = run_jobs(*functions, concurrency=2, exclusive_timeout=0.2)
    assert results == ["result"]
    assert list(failures) == ["block_in_exclusive_section"]


def test_timeout_kills_running_jobs_and_reports_pending_ones(jobs):
    pids, failures = [], {}

    def expire_timeout(pid):
        pids.append(pid)
        scheduler.timeout = 0

    scheduler = Scheduler(expire_timeout, failures.__setitem__, time.monotonic(), 60)
    scheduler.run_jobs({"running": jobs.publish_pid_and_block, "pending": jobs.succeed})
    assert failures == {
        "running": "while blocking: exceeded the timeout of 0 s",
        "pending": "exceeded the timeout of 0 s before starting",
    }
    with pytest.raises(ProcessLookupError):
        os.kill(pids[0], 0)


def test_page_matches_committed_timings(monkeypatch):
    monkeypatch.chdir(ROOT)
    assert pages.render_page(page.PAGE, page.TABLES) == page.PAGE.read_text("utf-8")


def test_gpu_table_uses_fastest_variant_and_lists_omissions(results, tmp_path, monkeypatch):
    row = results["rows"][0] | {"workload": "tag", "ours_per_s": 80, "fixed_padding_per_s": None}
    results |= {
        "device": "Example GPU",
        "precision": "bfloat16",
        "failures": {"detect": ["while starting: exited with status 1"]},
        "rows": [
            row | {"batch": 1, "peer_per_s": 40, "buckets_per_s": 20},
            row | {"peer_per_s": 5, "buckets_per_s": 10, "untimed_engines": ["compiled"]},
        ],
    }
    monkeypatch.chdir(tmp_path)
    Path("results").mkdir()
    Path("results/speed-gpu.json").write_text(json.dumps(results))
    text = page.render_speed_tables()
    assert text.startswith("**GPU, bfloat16:** Example GPU")
    assert "| tag | 80.0 | 10.0 | 4.00 (2.00-8.00) | 5.66 (4.00-8.00) |" in text
    assert "| detect | failed |" in text
    assert "`tag`: 1 of 2 cases have no timing of the engine compiled" in text


def test_table_counts_detect_once_and_compares_it_with_the_published_detector(results):
    row = results["rows"][0] | {"peer_per_s": 2, "buckets_per_s": 2, "published_per_s": 0.5}
    row |= {"texts": "untuned", "fixed_padding_per_s": None}
    results["versions"]["onnxruntime"] = "1.0"
    results["rows"] = [
        row | {"workload": "detect", "ours_per_s": 6},
        row | {"workload": "detect-full-depth", "ours_per_s": 1},
    ]
    text = page._render_file("CPU", results)
    assert "| speedup over the fastest peer |" in text
    assert "| detect-full-depth | 1.0 | 2.0 | 0.50 (0.50-0.50) |" in text
    assert "| **all** |  |  | 3.00 (3.00-3.00) |" in text
    assert re.findall(r"`(.*)` runs at (\S+) times", text) == [("detect", "12.0")]


def test_update_replaces_only_the_named_workloads(results, tmp_path):
    machine = {key: results[key] for key in Machine.__annotations__}
    row, path = results["rows"][0], tmp_path / "speed.json"
    results["rows"] = [row | {"workload": name} for name in ("tag", "detect", "detect-no-exit")]
    results["failures"] = {"detect": ["timeout"], "rewrite": ["timeout"]}
    path.write_text(json.dumps(results))

    with pytest.raises(SystemExit, match="cores"):
        ResultsWriter(path, "again", machine | {"cores": 999}).keep_other_workloads(["detect"])
    writer = ResultsWriter(path, "again", machine)
    writer.keep_other_workloads(["detect"])
    new_row = row | {"workload": "detect", "batch": 99, "peer_padding": "buckets"}
    writer.add_row(new_row)
    assert not writer.has_failed
    assert json.loads(path.read_bytes()) == results | {
        "command": results["command"] + "; again",
        "rows": [results["rows"][0], new_row],
        "failures": {"rewrite": ["timeout"]},
    }


@pytest.mark.slow
def test_engines_that_disagree_are_not_timed(tmp_path):

    from benchmarks.comparison import Comparison
    from benchmarks.inputs import Inputs
    from benchmarks.workloads.base import Trial, Workload

    def run_comparison(plan=QUICK_PLAN, **torch_outputs):
        class ConstantWorkload(Workload):
            engines = tuple(torch_outputs)

            def build_trial(self, texts):
                return Trial(len(texts), 1, lambda: 1.0, lambda x: lambda: torch_outputs[x.engine])

        channel = mock.MagicMock(**{"read_clock.return_value": 0.0})
        inputs = Inputs(Options(plan, tmp_path, "float32", is_synthetic=True))
        Comparison("constant", ConstantWorkload(inputs), 1.0, channel).run()
        rows = [call.args[0] for call in channel.send_result.call_args_list]
        return [(row["batch"], row["untimed_engines"]) for row in rows]

    assert run_comparison(eager=1.0, nested=1.0) == [(4, []), (1, [])]
    assert run_comparison(eager=1.0, nested=1.01) == [(4, ["nested"]), (1, ["nested"])]
    staged = dataclasses.replace(QUICK_PLAN, stages=(("eager",), ("nested",)))
    expected = [(4, ["nested"]), (1, ["nested"]), (4, []), (1, [])]
    assert run_comparison(staged, eager=1.0, nested=1.0) == expected
    with pytest.raises(AssertionError, match="Not equal"):
        run_comparison(eager=1.01)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["detect", "tag", "dtransformer-score", "one-pass-score"])
def test_one_onnx_export_agrees_on_every_shape(name, tmp_path):
    from benchmarks.inputs import Inputs
    from benchmarks.peers.padding import Variant
    from benchmarks.synthetic import write_checkpoints

    write_checkpoints(tmp_path, is_tiny=True)
    inputs = Inputs(Options(QUICK_PLAN, tmp_path, "float32", is_synthetic=True, is_tiny=True))
    workload = pkgutil.resolve_name(f"benchmarks.workloads.{WORKLOADS[name]}")(inputs)
    assert "onnx" in workload.engines
    for case in reversed(QUICK_PLAN.cases):
        (trial,) = workload.build_trials(case)
        actual, expected = workload.compute_outputs(trial, Variant("buckets", "onnx"))
        assert actual == pytest.approx(expected, abs=1e-4)


@pytest.mark.slow
@pytest.mark.parametrize("workload", WORKLOADS)
def test_workload_agrees_with_pytorch(workload, tmp_path):
    output_path = tmp_path / "speed.json"
    arguments = ["--tiny", "--quick", "--only", workload, "--output", output_path]
    subprocess.run([sys.executable, "-m", "benchmarks", *arguments], cwd=ROOT, check=True)
    rows = json.loads(output_path.read_bytes())["rows"]
    assert [row["texts"] for row in rows if row["workload"] == workload] == ["short", "long"]
    if workload == "detect":
        assert [row["workload"] for row in rows[1:3]] == ["detect-full-depth", "detect-no-exit"]
    assert all(row["peer_per_s"] >= row["buckets_per_s"] for row in rows)
