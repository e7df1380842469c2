"""Writes a BART as a directory that `transformers` loads."""

from pathlib import Path

from mgc_jax.array_types import Params
from mgc_jax.artifacts.tensors import write_tensors
from mgc_jax.files import write_json
from mgc_jax.nn.bart import BartConfig
from mgc_jax.text.tokenizer import Tokenizer


def export_bart(directory: Path, config: BartConfig, params: Params, tokenizer: Tokenizer) -> None:
    """Sets the generation defaults to greedy decoding up to the last position."""
    token_ids = {
        "bos_token_id": config.bos_id,
        "eos_token_id": config.eos_id,
        "pad_token_id": config.pad_id,
        "decoder_start_token_id": config.eos_id,
        "forced_eos_token_id": None,
    }
    hub_config = {
        "architectures": ["BartForConditionalGeneration"],
        "model_type": "bart",
        "vocab_size": config.vocab_size,
        "d_model": config.encoder.hidden_size,
        "max_position_embeddings": config.max_length,
        "activation_function": config.encoder.activation,
    }
    for name, stack in (("encoder", config.encoder), ("decoder", config.decoder)):
        hub_config[f"{name}_layers"] = stack.num_layers
        hub_config[f"{name}_attention_heads"] = stack.num_heads
        hub_config[f"{name}_ffn_dim"] = stack.intermediate_size
    generation_config = {"forced_bos_token_id": config.bos_id, "max_length": config.max_length}
    tensors = {f"model.{keys[0]}": params[name] for name, keys in config.get_hub_names().items()}
    write_tensors(directory / "model.safetensors", tensors)
    tokenizer.save(directory / "tokenizer.json")
    write_json(directory / "generation_config.json", token_ids | generation_config)
    write_json(directory / "config.json", hub_config | token_ids)
