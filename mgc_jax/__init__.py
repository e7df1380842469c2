"""Detection of machine-written and machine-rewritten documents."""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from mgc_jax.detector import Detector
    from mgc_jax.errors import UserError
    from mgc_jax.jobs.train import TrainingResult, train_model
    from mgc_jax.results import Result, SentenceScore, Span
    from mgc_jax.rewriter import Rewriter, TokenScore
    from mgc_jax.runtime.platform import configure_jax

__version__ = "0.2.0"
__all__ = [
    "Detector",
    "Result",
    "Rewriter",
    "SentenceScore",
    "Span",
    "TokenScore",
    "TrainingResult",
    "UserError",
    "configure_jax",
    "train_model",
]

_MODULES = {
    "Detector": "detector",
    "Result": "results",
    "Rewriter": "rewriter",
    "SentenceScore": "results",
    "Span": "results",
    "TokenScore": "rewriter",
    "TrainingResult": "jobs.train",
    "UserError": "errors",
    "configure_jax": "runtime.platform",
    "train_model": "jobs.train",
}


def __getattr__(name: str) -> object:
    """Imports a public name on first use, so that `mgc --help` does not wait for JAX."""
    if name not in _MODULES:
        raise AttributeError(f"module 'mgc_jax' has no attribute {name!r}")
    return getattr(importlib.import_module(f"mgc_jax.{_MODULES[name]}"), name)
