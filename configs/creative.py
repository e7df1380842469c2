"""biscope's Creative stories, a stand-in for paraWP. They share a prompt, and are not rewrites.

    python -m mgc_jax.train --config=configs/creative.py

A run of 0.12 epochs had a test accuracy of 0.95. The default 2 epochs have not been run.
"""

from ml_collections import ConfigDict

from mgc_jax.recipes import recipe


def get_config(variant: str = "") -> ConfigDict:
    return recipe("creative", variant)
