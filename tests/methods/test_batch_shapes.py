"""Every new shape of a training batch compiles the step again, which takes seconds to minutes."""

import jax
import pytest

from mgc_jax.batching.pair_sampler import SamplerConfig
from mgc_jax.config.schema import TrainConfig
from mgc_jax.methods.dtransformer.config import DTransformerConfig
from mgc_jax.methods.dtransformer.method import DTransformerMethod
from mgc_jax.methods.roberta.config import RobertaConfig
from mgc_jax.methods.roberta.method import RobertaMethod
from mgc_jax.runtime import platform
from mgc_jax.text.records import make_pair
from tests.fakes import make_essay

DOCUMENTS = [
    document
    for seed in range(200)
    for document in make_pair(str(seed), make_essay("human", seed), make_essay("machine", seed))
]


@pytest.mark.parametrize(("backend", "max_shape_count"), [("cpu", 12), ("tpu", 4)])
@pytest.mark.parametrize("name", ["dtransformer", "roberta", "sampled"])
def test_100_steps_need_few_shapes(
    name, backend, max_shape_count, encoder, initialise_method, create_task, monkeypatch
):
    monkeypatch.setattr(platform, "get_platform", lambda: backend)
    sampler = SamplerConfig(epoch_tokens=10**6)
    method_class, config = {
        "dtransformer": (DTransformerMethod, DTransformerConfig(str(encoder), codes="none")),
        "roberta": (RobertaMethod, RobertaConfig(str(encoder))),
        "sampled": (RobertaMethod, RobertaConfig(str(encoder), sampler=sampler)),
    }[name]
    train = TrainConfig(epochs=1, min_steps=100, batch_tokens=2048)
    batches = create_task(initialise_method(method_class, config), DOCUMENTS, train=train).batches
    leaves = (jax.tree.leaves(batches.build_batch(step, 1)[0]) for step in range(100))
    shapes = {tuple((x.shape, x.dtype) for x in batch) for batch in leaves}
    assert len(shapes) <= max_shape_count
