"""Loads the shipped detector's encoder, whether it is the whole model or an ensemble's member."""

from pathlib import Path

from mgc_jax.artifacts.model_directory import NETWORK_FILE
from mgc_jax.config.schema import Precision
from mgc_jax.detector import SHIPPED_DETECTOR, Detector
from mgc_jax.methods.roberta.method import RobertaMethod
from mgc_jax.pipeline import Pipeline


def load_shipped_pipeline(
    precision: Precision = "float32", directory: Path | None = None
) -> tuple[Pipeline, RobertaMethod]:
    """`directory` is a model that replaces the shipped one."""
    (network_path,) = (directory or SHIPPED_DETECTOR).rglob(NETWORK_FILE)
    pipeline = Detector.load(network_path.parent, precision).pipeline
    assert isinstance(pipeline.method, RobertaMethod)
    return pipeline, pipeline.method
