"""Installs the package in a hosted notebook, and checks that JAX still has the accelerator.

It runs before the installation, so it imports only the standard library.
"""

import importlib.metadata
import os
import shutil
import subprocess
import sys
from pathlib import Path


def get_installed_versions() -> dict[str, str]:
    """Returns the version of every installed distribution, by its normalised name."""
    importlib.invalidate_caches()
    # Of several copies, the first on sys.path is the one that Python imports.
    distributions = reversed(list(importlib.metadata.distributions()))
    return {_normalise_name(found.name): found.version for found in distributions if found.name}


def _normalise_name(name: str) -> str:
    return name.lower().replace("_", "-")


def has_nvidia_gpu() -> bool:
    if shutil.which("nvidia-smi") is None:
        return False
    return subprocess.run(["nvidia-smi", "--list-gpus"], capture_output=True).returncode == 0


def get_accelerator_extra() -> str | None:
    """Returns the extra that this runtime needs: `tpu`, `cuda`, `cuda12`, or None on a CPU."""
    installed = get_installed_versions()
    # Colab's CPU image also has a CUDA plug-in, so the plug-in alone shows no GPU.
    if has_nvidia_gpu():
        # The two plug-ins conflict, and CUDA 12 also runs on CUDA 13's drivers.
        return "cuda" if "jax-cuda13-plugin" in installed else "cuda12"
    if "libtpu" in installed or "libtpu-nightly" in installed:
        return "tpu"
    return None


def install_package(checkout: Path, *extras: str) -> None:
    """Installs `checkout` with `extras` and the accelerator's, which upgrades JAX's plug-in too.

    Raises:
        RuntimeError: if pip fails, or upgrades a library that this process has already imported.
    """
    if accelerator_extra := get_accelerator_extra():
        extras = (*extras, accelerator_extra)
    requirement = f"{checkout}[{','.join(extras)}]" if extras else str(checkout)
    versions_before = get_installed_versions()
    print(f"Installing {requirement}")
    command = [sys.executable, "-m", "pip", "install", "--quiet", requirement]
    pip = subprocess.run(command, capture_output=True, text=True)
    if pip.returncode:
        raise RuntimeError(f"pip could not install {requirement}:\n{pip.stderr}")
    if stale_names := _find_stale_imports(versions_before):
        raise RuntimeError(
            f"The installation upgraded {', '.join(stale_names)}, which this session had already "
            "imported. Restart the session (keep the runtime), and run the notebook again."
        )


def _find_stale_imports(versions_before: dict[str, str]) -> list[str]:
    versions_after = get_installed_versions()
    imported = {
        _normalise_name(name)
        for module, names in importlib.metadata.packages_distributions().items()
        for name in names
        if name and module in sys.modules
    }
    return sorted(
        name
        for name in imported & versions_before.keys()
        if versions_after.get(name) != versions_before[name]
    )


def get_backend_of_subprocess() -> str:
    """Returns JAX's default backend, and leaves the accelerator free for another process."""
    command = [sys.executable, "-c", "import jax; print(jax.default_backend())"]
    child = subprocess.run(command, capture_output=True, text=True)
    if child.returncode:
        raise RuntimeError(f"JAX could not start:\n{child.stderr}")
    return child.stdout.split()[-1]


def require_accelerator(backend: str) -> None:
    """Raises RuntimeError if `backend`, JAX's default, is the CPU on a GPU or TPU runtime."""
    extra = get_accelerator_extra()
    if extra and backend == "cpu" and os.environ.get("JAX_PLATFORMS") != "cpu":
        raise RuntimeError(
            f"This runtime has a {'TPU' if extra == 'tpu' else 'GPU'}, but JAX's backend is 'cpu': "
            f"its plug-in is missing or does not match jaxlib. Install the package with the "
            f"[{extra}] extra and restart the session, or set JAX_PLATFORMS=cpu to use the CPU."
        )
    print(f"JAX's backend: {backend}")
