"""paraLFQA: long-form answers and their DIPPER paraphrases.

    python -m mgc_jax.train --config=configs/paralfqa.py

It takes about 96 CPU-minutes, for a test accuracy of about 0.86 and an AUROC of 0.95.
docs/results.md has the other variants.
"""

from ml_collections import ConfigDict

from mgc_jax.recipes import recipe


def get_config(variant: str = "") -> ConfigDict:
    return recipe("paralfqa", variant)
