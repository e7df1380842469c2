"""Random texts and checkpoints, with which the suite needs no network."""

import functools
import json
import shutil
from pathlib import Path

import numpy as np
import transformers

import mgc_jax
from benchmarks.plan import TextKind
from benchmarks.real_texts import Pair
from mgc_jax.artifacts.model_directory import SHIPPED_DIRECTORY, TOKENIZER_FILE
from mgc_jax.text.eligibility import WORD

MEDIAN_WORD_COUNTS: dict[TextKind, int] = {"short": 70, "long": 300, "untuned": 110}
_SUBSTITUTION_RATE = 0.2  # of a rewrite's words
_VOCABULARY = {"vocab_size": 50265, "bos_token_id": 0, "pad_token_id": 1, "eos_token_id": 2}


def generate_pairs(kind: TextKind, count: int) -> list[Pair]:
    """Returns English words in random order, in sentences and texts of log-normal lengths."""
    rng = np.random.default_rng(list(MEDIAN_WORD_COUNTS).index(kind))
    return [_generate_pair(rng, MEDIAN_WORD_COUNTS[kind]) for _ in range(count)]


def write_checkpoints(directory: Path, is_tiny: bool) -> None:
    """Writes random models under the Hub models' names, with their sizes unless `is_tiny`."""
    hidden_size, num_heads, num_layers = (32, 2, 2) if is_tiny else (768, 12, 6)
    roberta_fields = {
        "hidden_size": hidden_size,
        "num_attention_heads": num_heads,
        "intermediate_size": 4 * hidden_size,
        "max_position_embeddings": 514,
        "type_vocab_size": 1,
        "layer_norm_eps": 1e-5,
        **_VOCABULARY,
    }
    roberta_config = functools.partial(transformers.RobertaConfig.from_dict, roberta_fields)
    bart_fields = {"d_model": hidden_size, **_VOCABULARY}
    for stack in ("encoder", "decoder"):
        bart_fields[f"{stack}_layers"] = num_layers
        bart_fields[f"{stack}_attention_heads"] = num_heads
        bart_fields[f"{stack}_ffn_dim"] = 4 * hidden_size
    configs = {
        "distilroberta-base": roberta_config(num_hidden_layers=num_layers),
        "roberta-base": roberta_config(num_hidden_layers=2 * num_layers),
        "bart-base": transformers.BartConfig.from_dict(bart_fields),
    }
    # RoBERTa and BART share the vocabulary of the shipped detector's tokenizer.
    tokenizer_path = next((SHIPPED_DIRECTORY / "detector").rglob(TOKENIZER_FILE))
    transformers.set_seed(0)
    transformers.logging.disable_progress_bar()
    for name, config in configs.items():
        transformers.AutoModel.from_config(config).save_pretrained(directory / name)
        shutil.copyfile(tokenizer_path, directory / name / TOKENIZER_FILE)


@functools.cache
def _load_words() -> np.ndarray:
    path = Path(mgc_jax.__file__).parent / "data" / "smoke.jsonl"
    rows = map(json.loads, path.read_bytes().splitlines())
    return np.array([word for row in rows for word in WORD.findall(row["machine"].lower())], object)


def _generate_pair(rng: np.random.Generator, median_word_count: int) -> Pair:
    words, human, machine = _load_words(), [], []
    remaining = rng.lognormal(np.log(median_word_count), 0.6)
    while remaining > 0:
        length = 1 + int(rng.lognormal(np.log(16), 0.55))
        sentence = rng.choice(words, length)
        is_substituted = rng.random(length) < _SUBSTITUTION_RATE
        rewrite = np.where(is_substituted, rng.choice(words, length), sentence)
        human.append(" ".join(sentence).capitalize() + ".")
        machine.append(" ".join(rewrite).capitalize() + ".")
        remaining -= length
    return " ".join(human), " ".join(machine)
