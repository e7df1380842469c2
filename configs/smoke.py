"""Every stage, with a tiny model on a tiny corpus, in under 2 minutes.

    python -m mgc_jax.train --config=configs/smoke.py

Both classes of the corpus are model-written. The run shows only that the pipeline works.
"""

from ml_collections import ConfigDict

from mgc_jax.recipes import parts, recipe

_SMALL_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"


def get_config(variant: str = "") -> ConfigDict:
    config = recipe("smoke", variant)
    for method, part in parts(config).items():
        if method == "mhbart":  # BART is not tiny, so this takes a few minutes
            part.model.update(window_tokens=64, similarity_encoder=_SMALL_ENCODER)
            part.train.update(epochs=1.0, min_steps=0)
        elif method == "roberta":
            part.model.update(encoder=_SMALL_ENCODER, encoder_layers=2)
            part.train.update(epochs=6.0, patience=6, min_steps=0, batch_tokens=512)
        elif method == "dtransformer" and part.model.sentences == "trained":
            part.model.update(encoder="", encoder_layers=2, lora_rank=0, width=32, feedforward=64)
            part.train.update(epochs=12.0, patience=12, min_steps=0, learning_rate=3e-3)
            part.train.update(batch_tokens=512, batch_examples=0)
    if config.method == "fused":
        config.model.mhbart.use = False
    return config
