from pathlib import Path

import pytest

from mgc_jax import UserError
from mgc_jax.recipes import load_config, parts, recipe


def test_dtransformer_paper_preset_matches_table_9():
    config = load_config("paralfqa:dtransformer,paper").config
    model, train = config.model, config.train
    assert (model.width, model.feedforward, model.heads, model.dropout) == (512, 2048, 8, 0.1)
    assert (model.encoder, model.encoder_layers, model.decoder_layers) == ("", 6, 6)
    assert (model.activation, model.initialiser) == ("sigmoid", "kaiming")
    assert model.sentence_tokens == model.window_sentences == 128
    assert (train.learning_rate, train.weight_decay, train.schedule) == (2e-6, 0, "constant")
    assert (train.epochs, train.patience, train.batch_examples) == (20, 5, 16)
    assert load_config("parawp:dtransformer,paper").config.train.batch_examples == 4


def test_mhbart_paper_preset_matches_table_8():
    config = load_config("paralfqa:mhbart,paper").config
    model, train = config.model, config.train
    assert (model.bart, model.window_tokens) == ("facebook/bart-large-cnn", 1024)
    assert (model.lora_rank, model.edit_tokens, model.separation, model.pack) == (0, 0, 0, False)
    assert (train.batch_examples, train.learning_rate) == (1, 2e-5)
    assert (train.epochs, train.patience) == (10, 3)


def test_roberta_paper_preset_matches_section_6():
    config = load_config("paralfqa:roberta,paper").config
    assert (config.model.encoder, config.model.lora_rank) == ("FacebookAI/roberta-large", 0)
    assert (config.model.window_tokens, config.model.pooling) == (1024, "first")
    assert (config.train.batch_examples, config.train.learning_rate) == (2, 2e-5)
    assert config.model.ranking_loss == config.model.token_loss == 0


@pytest.mark.parametrize(
    "path", sorted(Path(__file__).parents[2].glob("configs/[!_]*.py")), ids=lambda path: path.stem
)
def test_bundled_config_loads_by_name_and_by_path(path):
    assert load_config(path.stem) == load_config(str(path))


def test_overrides_are_converted_from_strings_and_name_the_default_workdir():
    overrides = {"seed": "3", "train.epochs": "0.5", "data.use_test": "false", "data.path": 2024}
    config, workdir = load_config("custom:dtransformer,paper", overrides)
    assert (config.seed, config.train.epochs) == (3, 0.5)
    assert (config.data.use_test, config.data.path) == (False, "2024")
    assert workdir == Path("runs/custom-dtransformer-paper-3")


@pytest.mark.parametrize(
    ("reference", "overrides", "message"),
    [
        ("smoke:fused", {"train.epochs": 1}, r"Did you mean config\.model\.\w+\.train\.epochs"),
        ("smoke:ngram", {"train.epochs": 1}, r"no setting config\.train\.epochs"),
        ("smoke", {"train.learning_rate": "nan"}, r"config\.train\.learning_rate is 'nan'"),
        ("smoke", {"train": 1}, r"no setting config\.train\."),
        ("smoke:roberta", {"model.sampler.splice_rate": 2}, r"model\.sampler\.splice_rate is 2"),
        ("smoke:roberta", {"model.pooling": "first", "model.exit_interval": 1}, "pooling=mean"),
    ],
)
def test_invalid_or_ineffective_override_is_rejected(reference, overrides, message):
    with pytest.raises(UserError, match=message):
        load_config(reference, overrides)


def test_parts_are_the_members_of_an_ensemble_or_the_config_itself():
    assert set(parts(recipe("smoke", "fused"))) == {"roberta", "dtransformer", "mhbart", "ngram"}
    config = recipe("smoke", "roberta")
    assert parts(config) == {"roberta": config}


@pytest.mark.parametrize("source", ["", "1 / 0", "def get_config(): return None"])
def test_failing_config_file_is_named(tmp_path, source):
    (tmp_path / "mine.py").write_text(source)
    with pytest.raises(UserError, match=r"mine\.py failed with"):
        load_config(str(tmp_path / "mine.py"))


WEIGHTS = "model.sampler.generator_weights"


@pytest.mark.parametrize(
    ("overrides", "expected"),
    [
        ({f"{WEIGHTS}.gpt-3.5": "2", f"{WEIGHTS}.b": 0}, {"a.1": 3, "gpt-3.5": 2, "b": 0}),
        ({WEIGHTS: '{"gpt-3.5": 2}'}, {"gpt-3.5": 2}),
        ({WEIGHTS: {}, f"{WEIGHTS}.a.1": "4"}, {"a.1": 4}),
    ],
)
def test_generator_weights_take_names_with_dots(tmp_path, overrides, expected):
    (tmp_path / "mine.py").write_text(
        "from mgc_jax.recipes import recipe\n"
        "def get_config():\n"
        "    config = recipe('smoke', 'roberta')\n"
        "    config.model.sampler.generator_weights = {'a.1': 3}\n"
        "    return config\n"
    )
    config = load_config(str(tmp_path / "mine.py"), overrides).config
    assert config.model.sampler.generator_weights == expected


def test_generator_weight_can_be_set_on_a_member_that_has_none():
    config = load_config("smoke:fused", {f"model.roberta.{WEIGHTS}.gpt-3.5": "2"}).config
    assert config.model.roberta.model.sampler.generator_weights == {"gpt-3.5": 2}


@pytest.mark.parametrize("overrides", [{WEIGHTS: "a=2"}, {WEIGHTS: "2"}, {f"{WEIGHTS}.a": "-1"}])
def test_invalid_generator_weights_are_named(overrides):
    with pytest.raises(UserError, match=rf"config\.{WEIGHTS}\S* is '"):
        load_config("smoke:roberta", overrides)
