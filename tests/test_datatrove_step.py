import contextlib
import json
import os
import signal
import subprocess
import sys
import time

import pyarrow.parquet as pq
import pytest

from mgc_jax import Detector, UserError
from tests.fakes import make_essay

pytest.importorskip("datatrove")

from datatrove.data import Document
from datatrove.pipeline.writers import ParquetWriter

from mgc_jax.datatrove_step import MachineTextFilter

TEXTS = ["Too short.", make_essay("human", 500), make_essay("machine", 0)]
JOB = """
import os, sys
from pathlib import Path
from datatrove.executor import LocalPipelineExecutor
from datatrove.pipeline.readers import ParquetReader
from datatrove.pipeline.writers import ParquetWriter
from mgc_jax.datatrove_step import MachineTextFilter

def kill_once(documents, rank, world_size):
    import os, pathlib
    for document in documents:
        yield document
        if rank == 1 and not pathlib.Path("killed").exists():
            pathlib.Path("killed").touch()
            os.kill(os.getpid(), 9)

if __name__ == "__main__":
    step = MachineTextFilter(sys.argv[1], drop_verdicts=["machine"], worker_count=1)
    pipeline = [ParquetReader("input"), step, kill_once, ParquetWriter("output")]
    LocalPipelineExecutor(pipeline, tasks=2, workers=2, logging_dir="logs").run()
"""


def make_documents(prefix=""):
    return [Document(text, f"{prefix}{i}", metadata={"url": "u"}) for i, text in enumerate(TEXTS)]


def wait_until(condition, timeout=300):
    deadline = time.monotonic() + timeout
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.1)


def test_documents_get_the_detectors_results_and_fit_one_parquet_schema(calibrated, tmp_path):
    documents = ParquetWriter(str(tmp_path))(MachineTextFilter(calibrated)(make_documents()))
    assert [document.text for document in documents] == TEXTS
    rows = pq.read_table(tmp_path)["metadata"].to_pylist()
    expected = Detector.load(calibrated).detect(TEXTS)
    assert [row["mgc_verdict"] for row in rows] == ["abstain", "human", "machine"]
    assert [row["mgc_score"] for row in rows[1:]] == [result.score for result in expected[1:]]
    assert (rows[0]["url"], json.loads(rows[0]["mgc_spans"])) == ("u", [])


def test_dropped_documents_go_to_the_exclusion_writer(calibrated, tmp_path):
    writer = ParquetWriter(str(tmp_path))
    step = MachineTextFilter(calibrated, drop_verdicts="machine", exclusion_writer=writer)
    assert [document.id for document in step(make_documents())] == ["0", "1"]
    assert pq.read_table(tmp_path)["id"].to_pylist() == ["2"]
    with pytest.raises(UserError, match="drop_verdicts"):
        MachineTextFilter(drop_verdicts=["AI"])


@pytest.mark.slow
def test_a_relaunch_finishes_the_task_of_a_killed_worker(calibrated, tmp_path):
    for rank in (0, 1):
        list(ParquetWriter(str(tmp_path / "input"))(make_documents(f"{rank}-"), rank))
    (tmp_path / "job.py").write_text(JOB)
    command = [sys.executable, "job.py", calibrated]
    completions = tmp_path / "logs" / "completions"
    # The local executor never notices that a worker has died, so the test ends its first run.
    with subprocess.Popen(command, cwd=tmp_path, start_new_session=True) as process:
        try:
            wait_until(lambda: (tmp_path / "killed").exists() and (completions / "00000").exists())
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
    assert not (completions / "00001").exists()
    (first_output,) = (tmp_path / "output").glob("*00000.parquet")
    modified_time = first_output.stat().st_mtime_ns

    subprocess.run(command, cwd=tmp_path, check=True, timeout=300)
    ids = pq.read_table(tmp_path / "output")["id"].to_pylist()
    assert sorted(ids) == ["0-0", "0-1", "1-0", "1-1"]
    assert first_output.stat().st_mtime_ns == modified_time
