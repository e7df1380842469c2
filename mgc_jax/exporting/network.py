"""The network of a :roberta detector as an ONNX model, and its comparison with JAX."""

import functools
from collections.abc import Sequence
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import onnx
import onnxruntime

from mgc_jax.array_types import Params
from mgc_jax.batching.packed_batch import PackedBatch
from mgc_jax.batching.text_windows import PackedWindows
from mgc_jax.exporting.conversion import Tensors, convert_to_onnx
from mgc_jax.methods.roberta.method import RobertaMethod
from mgc_jax.runtime.inference import Predictor


def convert_network(method: RobertaMethod, params: Params) -> onnx.ModelProto:
    """Returns a model that takes one window per row, padded on the right."""
    shape = jax.export.symbolic_shape("batch, length")
    inputs = dict.fromkeys(("input_ids", "attention_mask"), jax.ShapeDtypeStruct(shape, jnp.int32))
    return convert_to_onnx(functools.partial(_compute_logits, method), params, inputs)


def measure_max_difference(
    path: Path, method: RobertaMethod, params: Params, texts: Sequence[str]
) -> float:
    """Compares every head's token logits: padded in ONNX Runtime, and packed in JAX."""

    def forward_heads(params: Params, batch: PackedWindows) -> jax.Array:
        return method.model.merge_params(params)(batch).stack_head_logits()

    documents = method.preprocessor.tokenize_texts(texts)
    windows, runtime = method.build_windows(documents), method.runtime
    predictor = Predictor(runtime.jit_data_parallel(forward_heads), params, runtime)
    expected = dict(predictor.iter_token_outputs(windows.lengths, windows.width, windows.pack))

    lengths_B1, positions_1T = windows.lengths[:, None], np.arange(windows.lengths.max())[None]
    mask_BT, is_text_BT = positions_1T < lengths_B1, positions_1T < lengths_B1 - 1
    bos_id, eos_id = method.preprocessor.tokenizer.special_token_ids
    input_ids_BT = np.where(is_text_BT, bos_id, eos_id).astype(np.int64)
    input_ids_BT[is_text_BT & (positions_1T > 0)] = documents.tokens
    session = onnxruntime.InferenceSession(path, providers=["CPUExecutionProvider"])
    inputs = {"input_ids": input_ids_BT, "attention_mask": mask_BT.astype(np.int64)}
    actual_NH = np.dstack(session.run(None, inputs))[mask_BT]  # exit_logits precedes token_logits
    expected_NH = np.concatenate([expected[index] for index in sorted(expected)])
    return float(np.abs(actual_NH - expected_NH).max())


def _compute_logits(method: RobertaMethod, params: Params, inputs: Tensors) -> Tensors:
    model, input_ids_RT = method.model.merge_params(params), inputs["input_ids"]
    row_count, length = input_ids_RT.shape
    position_ids_RT = jax.lax.broadcasted_iota(jnp.int32, input_ids_RT.shape, 1)
    tokens = PackedBatch(input_ids_RT, position_ids_RT, inputs["attention_mask"])
    if method.config.pooling == "first":
        logits_R = model(PackedWindows(tokens, jnp.arange(row_count) * length)).window_logits_S
        return {"token_logits": jnp.broadcast_to(logits_R[:, None], input_ids_RT.shape)}

    hidden_ND, head_logits_RT = None, []
    for index in range(len(model.exit_heads) + 1):
        logits_N, hidden_ND = model.run_stage(index, hidden_ND, tokens)
        head_logits_RT.append(tokens.repad(logits_N))
    outputs = {"token_logits": head_logits_RT.pop()}
    if head_logits_RT:
        outputs["exit_logits"] = jnp.concatenate([x[:, :, None] for x in head_logits_RT], axis=2)
    return outputs
