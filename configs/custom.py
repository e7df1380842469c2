"""Your own paired or labelled files, split 80/10/10.

python -m mgc_jax.train --config=configs/custom.py --config.data.path=pairs.jsonl
"""

from ml_collections import ConfigDict

from mgc_jax.recipes import recipe


def get_config(variant: str = "") -> ConfigDict:
    return recipe("custom", variant)
