"""Tiny models and corpora that need no network."""

import io
import json
import random
import re
import shutil
import zipfile
from pathlib import Path

import tokenizers

import mgc_jax

REFERENCE_DIRECTORY = Path(__file__).parent / "reference"
SMOKE_PATH = Path(mgc_jax.__file__).parent / "data" / "smoke.jsonl"
PAIRS = [json.loads(line) for line in SMOKE_PATH.read_text().splitlines()]
TEXTS = [pair[side] for pair in PAIRS for side in ("human", "machine")]
VOCAB_SIZE = 400
HUB_COMMIT = "c" * 40
CONNECTIVES = {
    "However": "comparison.concession",
    "Then": "temporal.asynchronous",
    "Consequently": "contingency.cause",
}


def make_essay(side, seed):
    """Returns a text of the class `side` that is long enough for a verdict."""
    return " ".join(pair[side] for pair in random.Random(seed).sample(PAIRS, 8))


def create_zip(members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def write_pretrained(model_type, directory):
    """Writes the recorded random model of `model_type`, with a byte-level tokenizer.

    Its biases and position embeddings are scaled down: they would dominate the token embeddings,
    and training would be slow.
    """
    from mgc_jax.artifacts.tensors import read_tensors, write_tensors

    directory.mkdir(parents=True, exist_ok=True)
    shutil.copy(REFERENCE_DIRECTORY / model_type / "config.json", directory)
    tensors = read_tensors(REFERENCE_DIRECTORY / model_type / "model.safetensors")
    for name in tensors:
        tensors[name] *= 0.1 if re.search("bias|position|token_type", name) else 1
    write_tensors(directory / "model.safetensors", tensors)
    backend = tokenizers.ByteLevelBPETokenizer()
    special_tokens = ["<s>", "<pad>", "</s>", "<unk>", "<mask>"]
    backend.train_from_iterator(
        TEXTS, VOCAB_SIZE, show_progress=False, special_tokens=special_tokens
    )
    backend.post_processor = tokenizers.processors.RobertaProcessing(("</s>", 2), ("<s>", 0))
    backend.save(str(directory / "tokenizer.json"))
    return directory


def write_relations(directory):
    """Writes .rels files in which the second sentence's first word determines the sense."""
    words = sorted({word for text in TEXTS for word in text.lower().split() if word.isalpha()})
    nouns_by_split = {"train": words[:60], "dev": words[60:64], "test": words[64:68]}
    for split, nouns in nouns_by_split.items():
        lines = ["doc\ts1_toks\ts2_toks\tunit1_txt\tunit2_txt\tunit1_sent\tunit2_sent\tlabel"]
        for noun in nouns:
            for word, label in CONNECTIVES.items():
                texts = [f"So , the {noun} was late .", f"{word} , it was late ."] * 2
                lines.append("\t".join([f"{noun}{word}", "1-5", "6-10", *texts, label]))
        (directory / f"toy_{split}.rels").write_text("\n".join(lines) + "\n")


def merge_overrides(overrides):
    return {name: value for mapping in overrides for name, value in mapping.items()}


def build_train_arguments(config, workdir, *overrides):
    """Returns the arguments of `mgc train`. Each of `overrides` maps dotted names to values."""
    flags = [f"--config.{name}={value}" for name, value in merge_overrides(overrides).items()]
    return ["train", f"--config={config}", f"--workdir={workdir}", *flags]


def run_training(config, workdir, *overrides):
    """Trains in this process, and returns `workdir`."""
    return mgc_jax.train_model(config, workdir, merge_overrides(overrides)).workdir


def read_jsonl(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def read_directory(directory):
    """Returns the content of every file under `directory`, by path."""
    return {path: path.read_bytes() for path in directory.rglob("*") if path.is_file()}


class FakeHub:
    """Replaces `hf_hub_download`: it copies files from local directories into a Hub cache."""

    def __init__(self, cache_directory):
        self.cache_directory = cache_directory
        self.repositories = {}  # the directory of each Hub name
        self.requests = []  # the name of each requested file

    def download_file(self, name, file_name, revision):
        from huggingface_hub.errors import RemoteEntryNotFoundError

        self.requests.append(file_name)
        if not (self.repositories[name] / file_name).exists():
            raise RemoteEntryNotFoundError.__new__(RemoteEntryNotFoundError)  # with no response
        root = self.cache_directory / f"models--{name.replace('/', '--')}"
        snapshot = root / "snapshots" / HUB_COMMIT
        snapshot.mkdir(parents=True, exist_ok=True)
        if revision != HUB_COMMIT:
            (root / "refs").mkdir(exist_ok=True)
            (root / "refs" / revision).write_text(HUB_COMMIT)
        return str(shutil.copy(self.repositories[name] / file_name, snapshot))


def read_smoke_split(name):
    """Returns the normalised texts and the labels of a split of the smoke corpus."""
    from mgc_jax.config.schema import DataConfig
    from mgc_jax.data.sources import load_raw_corpus
    from mgc_jax.text.normalise import normalise

    documents = list(load_raw_corpus(DataConfig("smoke")).splits[name]())
    return [normalise(x.text) for x in documents], [x.label for x in documents]
