import jax
import numpy as np
import pytest

from mgc_jax.batching.buckets import ShapeBuckets
from mgc_jax.batching.packing import pack_sequences
from mgc_jax.nn.bart import Bart, BartConfig
from mgc_jax.nn.kernels.log_odds import compute_log_odds
from mgc_jax.nn.params import AbstractModel


@pytest.mark.parametrize("remat", [False, True])
def test_packed_logits_and_gradients_match_transformers(load_reference, remat):
    reference = load_reference("bart")
    config = BartConfig.from_hub(reference.base.read_config("bart"))
    model = AbstractModel(Bart(config, remat=remat))
    lengths = np.maximum(reference.values["lengths"], reference.values["target_lengths"])
    plan = pack_sequences(lengths, np.zeros(len(lengths), int), 1, 20, ShapeBuckets())
    sources, targets = (
        jax.tree.map(lambda x: x[0], plan.build_batch(reference.get_sequences(*names)))
        for names in (("tokens", "lengths"), ("labels", "target_lengths"))
    )
    token_indices = plan.get_flat_token_indices(reference.values["target_lengths"])

    def compute_loss(params):
        bart = model.merge_params(params)
        hidden = bart.decode(targets, bart.encode(sources))
        labels = targets.input_ids_RT.ravel()
        log_odds = compute_log_odds(hidden, params["token_embeddings"], labels)[token_indices]
        return jax.nn.softplus(-log_odds).mean(), bart.compute_logits(hidden[token_indices])

    params = model.select_params(reference.base.load_params(config.get_hub_names()), "bart")
    gradients, logits = jax.jit(jax.grad(compute_loss, has_aux=True))(params)
    np.testing.assert_allclose(logits, reference.values["logits"], atol=1e-4, rtol=0)
    reference.assert_gradients(gradients, config.get_hub_names())
