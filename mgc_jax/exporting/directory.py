"""Writes a detector as a directory for other runtimes. docs/exporting.md describes its files."""

import dataclasses
import json
from pathlib import Path

import onnx

from mgc_jax.artifacts.manifests import write_manifest
from mgc_jax.artifacts.model_directory import TOKENIZER_FILE, write_calibration
from mgc_jax.detector import Detector
from mgc_jax.errors import UserError
from mgc_jax.exporting.graph import UnsupportedOperationError
from mgc_jax.exporting.network import convert_network, measure_max_difference
from mgc_jax.files import create_directory_atomically
from mgc_jax.methods.roberta.method import RobertaMethod
from mgc_jax.text.normalise import NORMALISER_VERSION

_MODEL_FILE, _WEIGHTS_FILE, _SETTINGS_FILE = "model.onnx", "model.onnx.data", "detector.json"
_CHECK_TEXTS_PATH = Path(__file__).parents[1] / "data" / "smoke.jsonl"
_MAX_LOGIT_DIFFERENCE = 2e-3


def export_onnx(detector: Detector, output_directory: Path) -> float:
    """Exports a float32 detector, and returns the maximum difference from JAX's token logits.

    Raises:
        UserError: If the detector's method is not :roberta, or the export disagrees with JAX.
            Nothing is written then.
    """
    method = detector.pipeline.method
    if not isinstance(method, RobertaMethod):
        raise UserError(
            f"The model {detector.name} cannot be exported: --format onnx supports only the method "
            ":roberta. Train one with `mgc train --config=CORPUS:roberta`."
        )
    params = method.params.get_inference_params(method.model, method.runtime)
    try:
        model = convert_network(method, params)
    except UnsupportedOperationError as error:
        raise UserError(
            f"The model {detector.name} cannot be exported: its encoder has {error}, which has no "
            "ONNX conversion. Please report this, with your version of JAX."
        ) from None

    with create_directory_atomically(output_directory, "--output") as directory:
        _save_model(model, directory)
        texts = _load_check_texts(method.config.window_tokens)
        difference = measure_max_difference(directory / _MODEL_FILE, method, params, texts)
        if not difference <= _MAX_LOGIT_DIFFERENCE:  # also if it is NaN
            raise UserError(
                f"The export's logits differ from JAX's by {difference:.2g}, expected at most "
                f"{_MAX_LOGIT_DIFFERENCE:g}, so nothing is written. Please report this, with your "
                "versions of JAX and onnxruntime."
            )
        method.preprocessor.tokenizer.save(directory / TOKENIZER_FILE)
        write_calibration(directory, detector.calibration)
        _write_settings(detector, method, directory)
    return difference


def _save_model(model: onnx.ModelProto, directory: Path) -> None:
    """Saves the weights separately, because a protocol buffer is limited to 2 GB."""
    (directory / _WEIGHTS_FILE).touch()  # onnx would create it readable by its owner only
    onnx.save(model, directory / _MODEL_FILE, save_as_external_data=True, location=_WEIGHTS_FILE)


def _load_check_texts(window_tokens: int) -> list[str]:
    """Returns a word, a short text, and a text of at least `window_tokens` tokens."""
    rows = [json.loads(line) for line in _CHECK_TEXTS_PATH.read_bytes().splitlines()]
    words = " ".join(row["machine"] for row in rows).split()
    return ["Yes", rows[0]["human"], " ".join(words[:window_tokens])]


def _write_settings(detector: Detector, method: RobertaMethod, directory: Path) -> None:
    config, tokenizer = method.config, method.preprocessor.tokenizer
    settings = {
        "model_digest": detector.digest,
        "normaliser_version": NORMALISER_VERSION,
        "splitter": method.preprocessor.splitter,
        "bos_id": tokenizer.bos_id,
        "eos_id": tokenizer.eos_id,
        "window_tokens": config.window_tokens,
        "pooling": config.pooling,
        "scan": dataclasses.asdict(config.scan),
        "early_exit": dataclasses.asdict(config.early_exit),
    }
    write_manifest(directory / _SETTINGS_FILE, settings)
