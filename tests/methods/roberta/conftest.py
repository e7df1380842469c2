import dataclasses

import pytest

from mgc_jax.methods.roberta.config import RobertaConfig
from mgc_jax.methods.roberta.method import RobertaMethod


@pytest.fixture(scope="session")
def create_method(encoder, initialise_method):
    """Returns an untrained method. A larger head spreads its logits over a few units."""

    def create_method(head_scale=1, **changes):
        config = dataclasses.replace(RobertaConfig(str(encoder), window_tokens=128), **changes)
        method = initialise_method(RobertaMethod, config)
        head = {"head.weight": method.params.trainable["head.weight"] * head_scale}
        method.params = method.params.with_trainable(method.params.trainable | head)
        return method

    return create_method
