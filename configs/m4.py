"""M4-WikiHow: articles on the same topics, not rewrites. Trains on 80% of upstream's `valid`.

    python -m mgc_jax.train --config=configs/m4.py

A run of 0.3 epochs had a test accuracy of 0.90. The default 2 epochs have not been run.
"""

from ml_collections import ConfigDict

from mgc_jax.recipes import recipe


def get_config(variant: str = "") -> ConfigDict:
    return recipe("m4", variant)
