"""The PDTB tagger, on GUM or on a directory of your own .rels files. This made the shipped one.

    python -m mgc_jax.train --config=configs/tagger.py [--config.data.path=DIR]

On GUM it takes about 15 minutes on a CPU, for a test accuracy of about 0.54.
"""

from ml_collections import ConfigDict

from mgc_jax.recipes import recipe


def get_config(variant: str = "") -> ConfigDict:
    return recipe("gum", variant)
