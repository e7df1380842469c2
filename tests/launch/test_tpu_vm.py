"""Runs launch/tpu_vm.sh against a fake `gcloud`, whose one worker is a local directory."""

import os
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
WHEEL = "mgc_jax-1.0-py3-none-any.whl"
# Each fake creates what the real program would, so a step out of order fails.
FAKE_PROGRAMS = {
    "bin/gcloud": """
        case $4 in
          scp) [[ "$6 $7 $8" == "slice: --zone=us-central2-b --worker=all" ]]; cp "$5" "$WORKER" ;;
          ssh) [[ "$5 $6 $7" == "slice --zone=us-central2-b --worker=all" ]]
               cd "$WORKER"; bash -c "${8#--command=}" ;;
        esac""",
    "bin/python3": f"""
        case $3 in
          wheel) touch "${{@: -2:1}}/{WHEEL}" ;;
          install) mkdir -p "${{@: -2:1}}/bin"; cp "$FAKES/${{@: -1}}" "${{@: -2:1}}/bin" ;;
        esac""",
    "uv": """
        target=${@: -1}
        case $1 in
          venv) mkdir -p "$target/bin"; echo "${@: -2:1}" > python_version ;;
          pip) [[ -z ${INSTALL_FAILS:-} && -f ${target%'[tpu]'} && $target == *'[tpu]' ]]
               cp "$FAKES/mgc" mgc/bin ;;
        esac""",
    "mgc": """printf '%s\\n' "$@" > arguments""",
}


@pytest.fixture
def worker(tmp_path, monkeypatch):
    for directory in ("bin", "worker"):
        (tmp_path / directory).mkdir()
    for name, script in FAKE_PROGRAMS.items():
        (tmp_path / name).write_text(f"#!/usr/bin/env bash\nset -eu\n{script}\n")
        (tmp_path / name).chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path / "bin"), prepend=os.pathsep)
    monkeypatch.setenv("FAKES", str(tmp_path))
    monkeypatch.setenv("WORKER", str(tmp_path / "worker"))
    monkeypatch.delenv("PYTHON", raising=False)
    return tmp_path / "worker"


def run_launcher(*arguments):
    command = [ROOT / "launch" / "tpu_vm.sh", "slice", "us-central2-b", *arguments]
    return subprocess.run(command, capture_output=True, text=True)


def test_bare_worker_gets_python_package_and_unchanged_arguments(worker):
    arguments = ["--config=paralfqa:roberta,paper", "--workdir=/shared/Ann's $HOME run"]
    result = run_launcher(*arguments)
    assert result.returncode == 0, result.stderr
    assert (worker / "python_version").read_text() == (ROOT / ".python-version").read_text()
    assert (worker / "arguments").read_text().splitlines() == ["train", "--distributed", *arguments]


def test_failed_installation_does_not_train_with_previous_one(worker, monkeypatch):
    assert run_launcher("--config=smoke").returncode == 0
    (worker / "arguments").unlink()
    monkeypatch.setenv("INSTALL_FAILS", "1")
    assert run_launcher("--config=smoke").returncode != 0
    assert not (worker / "arguments").exists()


def test_missing_training_arguments_are_refused_before_copying(worker):
    result = run_launcher()
    assert result.returncode != 0
    assert "--config" in result.stderr
    assert not list(worker.iterdir())
