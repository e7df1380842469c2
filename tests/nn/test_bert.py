import jax
import numpy as np
import optax
import pytest

from mgc_jax.batching.buckets import ShapeBuckets
from mgc_jax.batching.packing import pack_sequences
from mgc_jax.nn import lora
from mgc_jax.nn.bert import BERT_MODEL_TYPES, Bert, BertConfig
from mgc_jax.nn.classifier import HeadConfig, SequenceClassifier
from mgc_jax.nn.hub import Pretrained
from mgc_jax.nn.params import AbstractModel, initialise_params
from tests.fakes import REFERENCE_DIRECTORY


def pack_batch(sequences, width=32):
    """Returns one shard, and the start of each sequence in it."""
    lengths = np.array([len(sequence) for sequence in sequences])
    plan = pack_sequences(lengths, np.zeros(len(lengths), int), 1, width, ShapeBuckets())
    return jax.tree.map(lambda x: x[0], plan.build_batch(sequences)), plan.start


def read_config(base):
    return BertConfig.from_hub(base.read_config(*BERT_MODEL_TYPES))


@pytest.mark.parametrize(
    "model_type", [*BERT_MODEL_TYPES, pytest.param("modernbert-cls", marks=pytest.mark.slow)]
)
def test_packed_logits_and_gradients_match_transformers(load_reference, model_type):
    reference = load_reference(model_type)
    config, labels = read_config(reference.base), reference.values["labels"]
    head = HeadConfig.from_hub(reference.base.read_config(*BERT_MODEL_TYPES))
    model = AbstractModel(SequenceClassifier(config, 3, head=head))
    batch = pack_batch(reference.get_sequences("tokens", "lengths"))

    def compute_loss(params):
        logits = model.merge_params(params)(*batch)
        return optax.softmax_cross_entropy_with_integer_labels(logits, labels).mean(), logits

    hub_names = config.get_hub_names() | head.get_hub_names()
    params = model.select_params(reference.base.load_params(hub_names), model_type)
    gradients, logits = jax.jit(jax.grad(compute_loss, has_aux=True))(params)
    np.testing.assert_allclose(logits, reference.values["logits"], atol=1e-4, rtol=0)
    reference.assert_gradients(gradients, hub_names)


@pytest.mark.slow
@pytest.mark.parametrize(
    "name",
    [
        "distilbert/distilroberta-base",
        "google-bert/bert-base-uncased",
        "distilbert/distilbert-base-uncased",
        "FacebookAI/xlm-roberta-base",
    ],
)
def test_pretrained_encoders_match_transformers(name):
    import torch
    import transformers

    base, text = Pretrained.resolve(name), "The bus was late again, so I walked."
    inputs = transformers.AutoTokenizer.from_pretrained(name, revision=base.revision)(text)
    tokenizer = base.load_tokenizer()
    assert inputs.input_ids == [tokenizer.bos_id, *tokenizer.encode([text])[0], tokenizer.eos_id]
    peer = transformers.AutoModel.from_pretrained(name, revision=base.revision)
    expected = peer(torch.tensor([inputs.input_ids])).last_hidden_state[0].detach()
    config = read_config(base)
    model, params = AbstractModel(Bert(config)), base.load_params(config.get_hub_names(prefix=""))
    batch, _ = pack_batch([np.array(inputs.input_ids)])
    actual = jax.jit(lambda params: model.merge_params(params)(batch)[-1])(params)
    np.testing.assert_allclose(actual[: len(expected)], expected, atol=1e-4, rtol=0)


@pytest.mark.parametrize("model_type", ["roberta", "modernbert"])
def test_adapters_start_as_identity_and_merge_exactly(model_type):
    base = Pretrained.resolve(str(REFERENCE_DIRECTORY / model_type))
    config, batch = read_config(base), pack_batch([np.arange(5, 14), np.arange(20, 24)])
    plain, adapted = (AbstractModel(SequenceClassifier(config, 3, rank)) for rank in (0, 2))
    params = initialise_params(adapted.shapes, 0, "kaiming")
    params |= base.load_params(config.get_hub_names())
    run_plain = jax.jit(lambda params: plain.merge_params(params)(*batch))
    run_adapted = jax.jit(lambda params: adapted.merge_params(params)(*batch))
    before = run_plain(params)
    np.testing.assert_allclose(run_adapted(params), before, atol=1e-6)

    params |= {name: value + 0.1 for name, value in params.items() if name.endswith("lora_up")}
    assert np.abs(run_adapted(params) - before).max() > 0.01
    merged = dict(lora.merge_adapters(params))
    np.testing.assert_allclose(run_plain(merged), run_adapted(params), atol=1e-5)
