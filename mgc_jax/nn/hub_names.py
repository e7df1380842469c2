"""The name of each parameter in the checkpoints of `transformers`."""

import re

# Maps a parameter to its Hub name, followed by equivalent names that some checkpoints use instead.
type HubNames = dict[str, tuple[str, ...]]

ROBERTA_MODEL_TYPES = ("roberta", "xlm-roberta")  # one architecture, with different tokenizers
_BASE_MODEL_PREFIX = re.compile(r"\A(?:distilbert\.)?(?:(?:bert|roberta|model|transformer)\.)?")
_LEGACY_NORM_SUFFIXES = {"LayerNorm.gamma": "LayerNorm.weight", "LayerNorm.beta": "LayerNorm.bias"}
_BERT_MODULES = {
    "attention.query": "attention.self.query",
    "attention.key": "attention.self.key",
    "attention.value": "attention.self.value",
    "attention.output": "attention.output.dense",
    "attention.norm": "attention.output.LayerNorm",
    "fc1": "intermediate.dense",
    "fc2": "output.dense",
    "norm": "output.LayerNorm",
}
_DISTILBERT_MODULES = {
    "attention.query": "attention.q_lin",
    "attention.key": "attention.k_lin",
    "attention.value": "attention.v_lin",
    "attention.output": "attention.out_lin",
    "attention.norm": "sa_layer_norm",
    "fc1": "ffn.lin1",
    "fc2": "ffn.lin2",
    "norm": "output_layer_norm",
}
_MODERNBERT_MODULES = {
    "attention_norm": "attn_norm",
    "query_key_value": "attn.Wqkv",
    "attention_output": "attn.Wo",
    "feed_forward_norm": "mlp_norm",
    "fc1": "mlp.Wi",
    "fc2": "mlp.Wo",
}
_BART_ENCODER_LAYER_MODULES = {
    "attention.query": "self_attn.q_proj",
    "attention.key": "self_attn.k_proj",
    "attention.value": "self_attn.v_proj",
    "attention.output": "self_attn.out_proj",
    "attention.norm": "self_attn_layer_norm",
    "fc1": "fc1",
    "fc2": "fc2",
    "norm": "final_layer_norm",
}
_BART_DECODER_LAYER_MODULES = _BART_ENCODER_LAYER_MODULES | {
    "cross_attention.query": "encoder_attn.q_proj",
    "cross_attention.key": "encoder_attn.k_proj",
    "cross_attention.value": "encoder_attn.v_proj",
    "cross_attention.output": "encoder_attn.out_proj",
    "cross_attention.norm": "encoder_attn_layer_norm",
}
_BART_TIED_EMBEDDINGS = ("shared", "encoder.embed_tokens", "decoder.embed_tokens", "lm_head")


def normalise_hub_name(key: str) -> str:
    """Returns a checkpoint's key without its base-model prefix, and with current norm names."""
    name = _BASE_MODEL_PREFIX.sub("", key)
    for legacy, current in _LEGACY_NORM_SUFFIXES.items():
        if name.endswith(legacy):
            return name.removesuffix(legacy) + current
    return name


def get_encoder_names(model_type: str, num_layers: int) -> HubNames:
    """Returns the names of a `Bert`."""
    if model_type == "modernbert":
        return _get_modernbert_names(num_layers)
    names: HubNames = {
        "token_embeddings": ("embeddings.word_embeddings.weight",),
        "transformer.position_embeddings": ("embeddings.position_embeddings.weight",),
        **_map_module("transformer.norm", "embeddings.LayerNorm"),
    }
    if model_type == "distilbert":
        return names | _map_layers("transformer.layers", "layer", num_layers, _DISTILBERT_MODULES)
    names["token_type_embeddings"] = ("embeddings.token_type_embeddings.weight",)
    return names | _map_layers("transformer.layers", "encoder.layer", num_layers, _BERT_MODULES)


def _get_modernbert_names(num_layers: int) -> HubNames:
    names: HubNames = {
        "token_embeddings": ("embeddings.tok_embeddings.weight",),
        **_map_module("transformer.norm", "embeddings.norm"),
        **_map_layers("transformer.layers", "layers", num_layers, _MODERNBERT_MODULES),
        **_map_module("transformer.final_norm", "final_norm"),
    }
    del names["transformer.layers.0.attention_norm.scale"]
    return {name: hub_names for name, hub_names in names.items() if not name.endswith(".bias")}


def get_classifier_head_names(model_type: str, pooler_has_bias: bool = True) -> HubNames:
    """Returns the names of a `SequenceClassifier` that its `Bert` does not have."""
    if model_type in ROBERTA_MODEL_TYPES:
        return _map_module("pooler", "classifier.dense") | _map_module(
            "head", "classifier.out_proj"
        )
    poolers = {"bert": "pooler.dense", "distilbert": "pre_classifier", "modernbert": "head.dense"}
    names = _map_module("pooler", poolers[model_type]) | _map_module("head", "classifier")
    if model_type == "modernbert":
        names["norm.scale"] = ("head.norm.weight",)
    if not pooler_has_bias:
        del names["pooler.bias"]
    return names


def get_bart_names(num_encoder_layers: int, num_decoder_layers: int) -> HubNames:
    names: HubNames = {"token_embeddings": tuple(f"{x}.weight" for x in _BART_TIED_EMBEDDINGS)}
    for stack, num_layers, modules in (
        ("encoder", num_encoder_layers, _BART_ENCODER_LAYER_MODULES),
        ("decoder", num_decoder_layers, _BART_DECODER_LAYER_MODULES),
    ):
        names[f"{stack}.position_embeddings"] = (f"{stack}.embed_positions.weight",)
        names |= _map_module(f"{stack}.norm", f"{stack}.layernorm_embedding")
        names |= _map_layers(f"{stack}.layers", f"{stack}.layers", num_layers, modules)
    return names


def _map_layers(path: str, hub_path: str, num_layers: int, modules: dict[str, str]) -> HubNames:
    names: HubNames = {}
    for index in range(num_layers):
        for module, hub_module in modules.items():
            names |= _map_module(f"{path}.{index}.{module}", f"{hub_path}.{index}.{hub_module}")
    return names


def _map_module(path: str, hub_path: str) -> HubNames:
    """Maps the two parameters of a linear layer or a layer norm."""
    weight = "scale" if path.endswith("norm") else "weight"
    return {f"{path}.{weight}": (f"{hub_path}.weight",), f"{path}.bias": (f"{hub_path}.bias",)}
