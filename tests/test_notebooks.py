import importlib
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from notebooks import environment

ROOT = Path(__file__).parents[1]
NAMES = ["detect", "train", "throughput"]


def read_code_cells(name):
    cells = json.loads((ROOT / "notebooks" / f"{name}.ipynb").read_text())["cells"]
    return [cell for cell in cells if cell["cell_type"] == "code"]


def write_distribution(site, name, version):
    metadata_directory = site / f"{name.replace('-', '_')}.dist-info"
    metadata_directory.mkdir(exist_ok=True)
    (metadata_directory / "METADATA").write_text(f"Name: {name}\nVersion: {version}\n")
    (metadata_directory / "top_level.txt").write_text(name)


@pytest.fixture
def make_runtime(tmp_path, monkeypatch):
    """Fakes a hosted runtime: the only installed distributions, and nvidia-smi's exit status."""

    def make(distributions, nvidia_smi_status=None):
        for name in distributions:
            write_distribution(tmp_path, name, "1.0")
        if nvidia_smi_status is not None:
            (tmp_path / "nvidia-smi").write_text(f"#!/bin/sh\nexit {nvidia_smi_status}\n")
            (tmp_path / "nvidia-smi").chmod(0o755)

    def list_distributions():
        return map(importlib.metadata.Distribution.at, tmp_path.glob("*.dist-info"))

    monkeypatch.setattr(importlib.metadata, "distributions", list_distributions)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.delenv("JAX_PLATFORMS", raising=False)
    return make


@pytest.fixture
def set_pip_script(tmp_path, monkeypatch):
    """Replaces `python -m pip` with a shell script."""

    def set_script(script):
        (tmp_path / "python").write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / "python").chmod(0o755)
        monkeypatch.setattr(sys, "executable", str(tmp_path / "python"))

    return set_script


@pytest.mark.parametrize(
    ("distributions", "nvidia_smi_status", "expected_extras"),
    [
        (["jax-cuda12-plugin"], 0, "benchmarks,cuda12"),
        (["jax_cuda13_plugin"], 0, "benchmarks,cuda"),
        ([], 0, "benchmarks,cuda12"),
        (["libtpu"], None, "benchmarks,tpu"),
        (["jax-cuda12-plugin"], None, "benchmarks"),
        (["jax-cuda12-plugin"], 9, "benchmarks"),
    ],
)
def test_installation_includes_extra_of_runtime(
    make_runtime, set_pip_script, tmp_path, distributions, nvidia_smi_status, expected_extras
):
    make_runtime(distributions, nvidia_smi_status)
    set_pip_script(f'echo "$@" > "{tmp_path}/arguments"')
    environment.install_package(Path("/checkout"), "benchmarks")
    assert (tmp_path / "arguments").read_text().split()[-1] == f"/checkout[{expected_extras}]"


def test_failed_installation_shows_pip_error(make_runtime, set_pip_script):
    set_pip_script("echo No matching distribution >&2; exit 1")
    with pytest.raises(RuntimeError, match="No matching distribution"):
        environment.install_package(ROOT)


def test_upgrade_of_imported_library_asks_for_restart(make_runtime, set_pip_script, tmp_path):
    make_runtime(["pytest", "pluggy", "unimported"])
    set_pip_script(
        "for name in pytest unimported; do\n"
        f'printf "Name: $name\\nVersion: 2.0\\n" > "{tmp_path}/$name.dist-info/METADATA"\ndone'
    )
    with pytest.raises(RuntimeError, match=r"upgraded pytest, which .* Restart"):
        environment.install_package(ROOT)


@pytest.mark.parametrize(
    ("distributions", "nvidia_smi_status", "backend"), [([], 0, "gpu"), (["libtpu"], None, "tpu")]
)
def test_cpu_backend_on_accelerator_runtime_is_refused(
    make_runtime, monkeypatch, distributions, nvidia_smi_status, backend
):
    environment.require_accelerator("cpu")
    make_runtime(distributions, nvidia_smi_status)
    environment.require_accelerator(backend)
    with pytest.raises(RuntimeError, match=f"has a {backend.upper()}, but JAX's backend is 'cpu'"):
        environment.require_accelerator("cpu")
    monkeypatch.setenv("JAX_PLATFORMS", "cpu")
    environment.require_accelerator("cpu")


@pytest.mark.parametrize("name", NAMES)
def test_notebook_outside_checkout_asks_for_repository(name, tmp_path):
    source = "".join(read_code_cells(name)[0]["source"]).replace("!git", "pass  # git")
    variables = {key: value for key, value in os.environ.items() if key != "MGC_ROOT"}
    command = [sys.executable, "-c", source]
    result = subprocess.run(command, cwd=tmp_path, env=variables, capture_output=True, text=True)
    assert "RuntimeError: REPOSITORY is ''. Set it" in result.stderr


@pytest.mark.parametrize("name", NAMES)
def test_notebook_has_no_outputs_and_starts_no_mgc_process(name):
    for cell in read_code_cells(name):
        assert not cell["outputs"]
        assert "!mgc" not in "".join(cell["source"])


@pytest.mark.slow
@pytest.mark.parametrize("name", NAMES)
def test_notebook_runs_at_smoke_size(name, tmp_path, monkeypatch):
    """With MGC_REPOSITORY set, the notebook clones that and installs it in this environment."""
    nbclient, nbformat = pytest.importorskip("nbclient"), pytest.importorskip("nbformat")
    monkeypatch.setenv("MGC_SMOKE", "1")
    monkeypatch.setenv("MGC_ROOT", str(ROOT))
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    monkeypatch.delenv("JAX_DISABLE_MOST_OPTIMIZATIONS", raising=False)
    notebook = nbformat.read(ROOT / "notebooks" / f"{name}.ipynb", 4)
    code_cells = [cell for cell in notebook.cells if cell.cell_type == "code"]
    assignment = f"REPOSITORY = {os.environ.get('MGC_REPOSITORY', '')!r}"
    code_cells[0].source = code_cells[0].source.replace('REPOSITORY = ""', assignment)
    try:
        nbclient.execute(notebook, cwd=tmp_path)
    except nbclient.exceptions.CellExecutionError as error:
        if "Restart the session" not in error.evalue:
            raise
        nbclient.execute(notebook, cwd=tmp_path)  # in a new kernel, as the message tells the user
    assert code_cells[-1].outputs
