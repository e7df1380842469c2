import json

import jax
import numpy as np
import optax
import pytest

from mgc_jax import UserError
from mgc_jax.nn.bert import Bert, BertConfig
from mgc_jax.nn.classifier import HeadConfig, SequenceClassifier
from mgc_jax.nn.hub import Pretrained
from mgc_jax.nn.hub_names import normalise_hub_name
from mgc_jax.nn.params import AbstractModel
from tests.fakes import REFERENCE_DIRECTORY, TEXTS
from tests.nn.test_bert import pack_batch, read_config

DIRECTORY = REFERENCE_DIRECTORY / "modernbert"
HUB_CONFIG = json.loads((DIRECTORY / "config.json").read_text())


def test_layers_in_stages_give_the_states_of_one_pass():
    base = Pretrained.resolve(str(DIRECTORY))
    config, (batch, _) = read_config(base), pack_batch([np.arange(5, 14), np.arange(20, 24)])
    params = base.load_params(config.get_hub_names(prefix=""))

    def run_both(params):
        bert = AbstractModel(Bert(config)).merge_params(params)
        lower = bert.apply_layers(None, batch, range(2))
        upper = bert.apply_layers(lower, batch, range(2, 4))
        return bert(batch), lower, upper, bert.normalise_lower_layer(lower)

    expected, lower, upper, normalised = jax.jit(run_both)(params)
    np.testing.assert_allclose(lower, expected[1], atol=1e-5)
    np.testing.assert_allclose(upper, expected[3], atol=1e-5)
    standardised = np.asarray(normalised) / params["transformer.final_norm.scale"]
    np.testing.assert_allclose(standardised.std(axis=1), 1, atol=1e-4)


def test_config_of_transformers_4_reads_as_that_of_transformers_5():
    legacy = {k: x for k, x in HUB_CONFIG.items() if k not in ("layer_types", "rope_parameters")}
    legacy |= dict(global_attn_every_n_layers=3, global_rope_theta=160_000, local_rope_theta=10_000)
    assert BertConfig.from_hub(legacy, 3) == BertConfig.from_hub(HUB_CONFIG, 3)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"mlp_bias": True}, "mlp_bias=true"),
        ({"hidden_activation": "silu"}, "silu activations"),
        ({"rope_parameters": {"full_attention": {"rope_type": "yarn"}}}, "scales its rotary"),
    ],
)
def test_variant_that_would_get_wrong_logits_is_refused(changes, message):
    with pytest.raises(UserError, match=message):
        BertConfig.from_hub(HUB_CONFIG | changes)


@pytest.mark.slow
def test_pretrained_logits_and_gradients_match_transformers():
    import torch
    import transformers

    base, text = Pretrained.resolve("answerdotai/ModernBERT-base"), " ".join(TEXTS[:6])
    ids = transformers.AutoTokenizer.from_pretrained(base.name, revision=base.revision)(text)
    tokenizer, ids = base.load_tokenizer(), ids.input_ids
    assert ids == [tokenizer.bos_id, *tokenizer.encode([text])[0], tokenizer.eos_id]
    assert len(ids) > 65  # longer than a local layer's reach
    torch.manual_seed(0)
    # Over 22 layers, the reference's own float32 gradients are 4e-4 from its float64 ones.
    peer = transformers.AutoModelForSequenceClassification.from_pretrained(
        base.name, revision=base.revision
    ).double()
    expected = peer(torch.tensor([ids]), labels=torch.tensor([1]))
    expected.loss.backward()
    weights = {normalise_hub_name(key): x for key, x in peer.named_parameters()}

    config, head = read_config(base), HeadConfig.from_hub(base.read_config("modernbert"))
    hub_names = config.get_hub_names() | head.get_hub_names()
    params = {name: weights[key].detach().float().numpy() for name, (key,) in hub_names.items()}
    params |= base.load_params(config.get_hub_names())
    model = AbstractModel(SequenceClassifier(config, 2, head=head))
    batch = pack_batch([np.array(ids)], width=len(ids) + 3)

    def compute_loss(params):
        logits = model.merge_params(params)(*batch)
        return optax.softmax_cross_entropy_with_integer_labels(logits[0], 1), logits

    gradients, logits = jax.jit(jax.grad(compute_loss, has_aux=True))(params)
    np.testing.assert_allclose(logits, expected.logits.detach(), atol=1e-4, rtol=0)
    for name, (key,) in hub_names.items():
        np.testing.assert_allclose(gradients[name], weights[key].grad, atol=1e-4, rtol=1e-4)
