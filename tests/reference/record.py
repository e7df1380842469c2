"""Records what transformers computes with tiny random models.

python -m tests.reference.record [NAME ...]
"""

import json
import sys

import numpy as np
import safetensors.numpy
import torch
import transformers

from tests.fakes import REFERENCE_DIRECTORY, VOCAB_SIZE

LENGTHS = (9, 4, 12)
TARGET_LENGTHS = (7, 6, 12)
_ENCODER = dict(
    vocab_size=VOCAB_SIZE,
    hidden_size=16,
    num_hidden_layers=2,
    num_attention_heads=2,
    intermediate_size=24,
    max_position_embeddings=130,
    num_labels=3,
)
_DISTILBERT = {k: x for k, x in _ENCODER.items() if k != "intermediate_size"} | {"hidden_dim": 24}
# Layers 0 and 3 are global. The others see 2 tokens to each side, fewer than any of LENGTHS has.
_MODERNBERT = _ENCODER | dict(num_hidden_layers=4, local_attention=4, pad_token_id=1)
_MODERNBERT |= dict(bos_token_id=0, cls_token_id=0, eos_token_id=2, sep_token_id=2)
_BART = dict(vocab_size=VOCAB_SIZE, d_model=16, max_position_embeddings=128) | {
    f"{side}_{name}": value
    for side in ("encoder", "decoder")
    for name, value in dict(layers=2, attention_heads=2, ffn_dim=24).items()
}
MODELS = {
    "bert": lambda: transformers.BertForSequenceClassification(transformers.BertConfig(**_ENCODER)),
    "roberta": lambda: transformers.RobertaForSequenceClassification(
        transformers.RobertaConfig(**_ENCODER, type_vocab_size=1, layer_norm_eps=1e-5)
    ),
    "xlm-roberta": lambda: transformers.XLMRobertaForSequenceClassification(
        transformers.XLMRobertaConfig(**_ENCODER, type_vocab_size=1, layer_norm_eps=1e-5)
    ),
    "distilbert": lambda: transformers.DistilBertForSequenceClassification(
        transformers.DistilBertConfig(**_DISTILBERT)
    ),
    "modernbert": lambda: transformers.ModernBertForSequenceClassification(
        transformers.ModernBertConfig(**_MODERNBERT, classifier_pooling="mean")
    ),
    "modernbert-cls": lambda: transformers.ModernBertForSequenceClassification(
        transformers.ModernBertConfig(**_MODERNBERT, classifier_bias=True)
    ),
    "bart": lambda: transformers.BartForConditionalGeneration(transformers.BartConfig(**_BART)),
}


def _make_padded_batch(lengths, pad_id):
    tokens = torch.randint(5, VOCAB_SIZE, (len(lengths), max(lengths)))
    mask = torch.arange(max(lengths)) < torch.tensor(lengths)[:, None]
    return torch.where(mask, tokens, pad_id), mask


def record_reference(model_type, directory, seed=0):
    """Saves a model, and the logits and gradients of its cross-entropy on a padded batch."""
    torch.manual_seed(seed)
    model = MODELS[model_type]().eval()
    for name, weight in model.named_parameters():  # biases and norms too, so that all count
        weight.data.normal_(float("norm.weight" in name.lower() or "norm_embedding.w" in name), 0.3)
    tokens, mask = _make_padded_batch(LENGTHS, model.config.pad_token_id)
    labels, label_mask = (
        _make_padded_batch(TARGET_LENGTHS, -100) if model_type == "bart" else (torch.arange(3), ...)
    )
    result = model(input_ids=tokens, attention_mask=mask, labels=labels)
    result.loss.backward()
    model.save_pretrained(directory)
    (directory / "generation_config.json").unlink(missing_ok=True)
    values = {
        "tokens": tokens[mask],
        "labels": labels[label_mask],
        "logits": result.logits[label_mask],
    }
    values |= {"lengths": torch.tensor(LENGTHS), "target_lengths": torch.tensor(TARGET_LENGTHS)}
    gradients = {name: weight.grad for name, weight in model.named_parameters()}
    for name, arrays in (("values", values), ("gradients", gradients)):
        arrays = {key: np.ascontiguousarray(x.detach().numpy()) for key, x in arrays.items()}
        safetensors.numpy.save_file(arrays, directory / f"{name}.safetensors")
    return directory


if __name__ == "__main__":
    for model_type in sys.argv[1:] or MODELS:
        record_reference(model_type, REFERENCE_DIRECTORY / model_type)
    from tests.reference import generation  # reads the BART that was just recorded

    outputs = {n: generation.generate_with_transformers(n) for n in generation.BEAM_COUNTS}
    generation.GENERATIONS_PATH.write_text(json.dumps(outputs) + "\n")
