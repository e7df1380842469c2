"""A general detector: an adapter on roberta-base, trained on sampled pairs of windows.

    python -m mgc_jax.train --config=configs/detector.py
    python -m launch.detector_rates runs/detector-roberta-0

It trains on 50 million tokens, so it needs an accelerator. No full run has been made: its settings
are untuned, and the shipped weights do not come from it. See docs/model-card.md.
"""

from ml_collections import ConfigDict

from mgc_jax.recipes import recipe


def get_config(variant: str = "") -> ConfigDict:
    config = recipe("detector", variant or "roberta")
    if config.method == "roberta" and not variant.endswith(",paper"):
        config.model.update(
            encoder_layers=10, dropout=0.1, pooling="scan", false_positive_loss=0.5, exit_interval=1
        )
        config.model.early_exit.is_enabled = True
        config.model.sampler.update(
            epoch_tokens=10_000_000,
            generator_weights={"DIPPER": 2.0},
            excluded_domains="freeflow/*",
        )
        config.train.update(epochs=5.0, batch_tokens=16384, learning_rate=1e-3, weight_decay=0.01)
    return config
