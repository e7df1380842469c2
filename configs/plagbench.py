"""PlagBench's 134 paraphrase pairs. Its splits share some human texts, which the run reports.

    python -m mgc_jax.train --config=configs/plagbench.py

One run had a test accuracy of 0.93 (0.86 to 0.98), on 54 texts. Its running time is not recorded.
"""

from ml_collections import ConfigDict

from mgc_jax.recipes import recipe


def get_config(variant: str = "") -> ConfigDict:
    return recipe("plagbench", variant)
