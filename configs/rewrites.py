"""Chat models' rewrites from l2r and imbd, with validation and test on unseen domains.

    python -m mgc_jax.train --config=configs/rewrites.py

The default is MhBART as section 4 of the paper describes it: the target is the human text, there
is no margin loss, and the detector is the classifier on five features. No full run has been made,
so its settings are untuned, and it has no known running time or score. See docs/mhbart.md.
"""

from ml_collections import ConfigDict

from mgc_jax.recipes import recipe


def get_config(variant: str = "") -> ConfigDict:
    config = recipe("rewrites", variant or "mhbart")
    if variant in ("", "mhbart"):
        config.model.update(edit_tokens=0, separation=0.0, shortlist=0, features="difference")
        # Several epochs would be compared on detection, and this run is about the rewrites.
        config.train.update(epochs=1.0, batch_examples=8)
    return config
