"""paraWP: stories and their GPT-3.5 retellings, from a directory that you unpack.

    python -m mgc_jax.train --config=configs/parawp.py --config.data.path=DIR

An epoch is about 200 million tokens, so it needs an accelerator. It has not been run.
"""

from ml_collections import ConfigDict

from mgc_jax.recipes import parts, recipe


def get_config(variant: str = "") -> ConfigDict:
    config = recipe("parawp", variant)
    if variant == "dtransformer,paper":
        config.train.batch_examples = 4  # Appendix F
    elif not variant.endswith(",paper"):
        for train in (part.train for part in parts(config).values() if "train" in part):
            train.update(epochs=1.0, batch_tokens=16384, batch_examples=train.batch_examples * 16)
    return config
