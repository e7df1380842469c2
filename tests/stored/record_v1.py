"""Records the artefacts of format version 1 in `v1/`, and their results in `v1/expected.json`.

It runs against commit 0921e3d, whose internal names it imports, and needs the `torch` extra:

    mkdir ../release && git archive 0921e3d | tar -x -C ../release
    PYTHONPATH=../release python tests/stored/record_v1.py

The artefacts stand for what users have stored, so never record them again with later code.
Every text is model-written: the corpora are recombined from the smoke corpus.
"""

# ruff: noqa: I001  (the modules of 0921e3d no longer exist, so they would sort as third-party)
import dataclasses
import json
import os
import random
import shutil
import tempfile
from pathlib import Path
from unittest import mock

import jax
import numpy as np
import torch
from huggingface_hub import constants as hub_constants
from scipy.special import logit

from benchmarks.peers import encoders
from benchmarks.peers.padding import Way
from benchmarks.workloads.encoders import _documents
from mgc_jax import Detector, Rewriter
from mgc_jax.cli.main import main
from mgc_jax.data.packing import Grid
from mgc_jax.data.windows import mean_by
from mgc_jax.methods.sentence_batches import SentenceWindows
from mgc_jax.models import lora
from mgc_jax.models.hub import read_weights, write_weights
from mgc_jax.text.normalise import normalise
from mgc_jax.training.checkpoints import Checkpoints
from tests import stand_ins

OUTPUT_DIRECTORY = Path(__file__).resolve().parent / "v1"
ESSAYS = stand_ins.RECORDED.parents[1] / "examples" / "essays"
REVISION = "1" * 40
ROBERTA, BART = f"tiny/roberta@{REVISION}", f"tiny/bart@{REVISION}"
LARGE_CORPUS, SMALL_CORPUS = {"data.path": "mixed.jsonl"}, {"data.path": "pairs.jsonl"}
FALSE_POSITIVE_RATE = 0.2
INTERRUPTED_STEP = 30

SCHEDULE = {"train.min_steps": 0, "train.batch_tokens": 512, "train.learning_rate": 0.01}
DECODER = {"model.width": 32, "model.feedforward": 32, "model.tagger": "tagger"}
METHODS = {
    "dtransformer": SCHEDULE | DECODER | {"model.encoder": ROBERTA, "model.lora_rank": 4},
    "roberta": SCHEDULE
    | {"model.encoder": "bases/roberta", "model.lora_rank": 4, "model.window_tokens": 128},
    "mhbart": {
        "model.bart": BART,
        "model.window_tokens": 64,
        "model.difference_scores": False,
        "model.shortlist": 300,
        "model.lora_rank": 4,
        "train.learning_rate": 0.01,
    },
    "ngram": {"model.character_ngrams": 3},
    "published": {"model.detector": f"{ROBERTA}:1"},
}
FROM_SCRATCH = {  # the paper's architecture, at a tiny size
    "model.encoder": "",
    "model.encoder_layers": 1,
    "model.decoder_layers": 2,
    "model.lora_rank": 0,
    "model.width": 16,
    "model.activation": "sigmoid",
    "model.pooling": "first",
    "model.sentence_loss": 0,
    "model.initialiser": "kaiming",
}
# Adapters alone never teach a random BART to end its output, and such a rewrite is discarded.
FULL_FINE_TUNING = {
    "model.lora_rank": 0,
    "model.features": "all",
    "model.difference_scores": True,
    "model.similarity_encoder": ROBERTA,
    "model.edit_tokens": 0,
    "model.separation": 0,
    "model.shortlist": 0,
    "model.human_share": 0.4,
    "train.min_steps": 500,
    "train.patience": 500,
    "train.batch_examples": 8,
    "train.learning_rate": 0.02,
}


def make_text(rng, part_count, machine_share):
    pairs = rng.sample(stand_ins.PAIRS, part_count)
    return " ".join(x["machine" if rng.random() < machine_share else "human"] for x in pairs)


def write_jsonl(path, rows):
    Path(path).write_text("".join(json.dumps(row) + "\n" for row in rows))


def write_inputs():
    for kind in ("roberta", "bart"):
        snapshot = Path(f"hub/models--tiny--{kind}/snapshots/{REVISION}")
        snapshot.mkdir(parents=True)
        stand_ins.hub_folder(kind, snapshot)
    shutil.copytree(f"hub/models--tiny--roberta/snapshots/{REVISION}", "bases/roberta")
    write_jsonl("pairs.jsonl", stand_ins.PAIRS)
    # The classes overlap, so that no score saturates.
    rng = random.Random(0)
    rows = [
        {"id": f"mixed-{i}", "human": make_text(rng, 4, 0.25), "machine": make_text(rng, 4, 0.75)}
        for i in range(120)
    ]
    write_jsonl("mixed.jsonl", rows)


def train_models():
    Path("relations").mkdir()
    stand_ins.write_relations(Path("relations"))
    stand_ins.train(
        "tagger",
        "tagger",
        {"data.path": "relations", "model.encoder": ROBERTA, "model.lora_rank": 8},
        {"model.dropout": 0, "train.epochs": 50, "train.patience": 50},
        {"train.learning_rate": 0.01, "train.batch_tokens": 256},
    )
    for method, overrides in METHODS.items():
        corpus = SMALL_CORPUS if method == "mhbart" else LARGE_CORPUS
        epochs = {"train.epochs": 20, "train.patience": 20} if method == "mhbart" else {}
        stand_ins.train(f"custom:{method}", f"models/{method}", corpus, overrides, epochs)
    scratch = METHODS["dtransformer"] | FROM_SCRATCH
    stand_ins.train("custom", "models/dtransformer_scratch", LARGE_CORPUS, scratch)
    fully_trained = METHODS["mhbart"] | FULL_FINE_TUNING
    stand_ins.train("custom:mhbart", "models/mhbart_all_features", SMALL_CORPUS, fully_trained)
    members = {f"model.{name}.folder": f"models/{name}" for name in METHODS if name != "published"}
    stand_ins.train("custom:fused", "models/fused", LARGE_CORPUS, members)
    assert len(list(Path("models/fused/members").iterdir())) >= 2


def calibrate_model(temporary_directory):
    rng = random.Random(1)
    texts = [make_text(rng, count, 0.2) for count in (4, 8, 14) for _ in range(320)]
    path = temporary_directory / "humans.jsonl"
    write_jsonl(path, [{"text": text} for text in texts])
    arguments = ["--model=models/roberta", "--output=models/calibrated", "--population=class 4"]
    assert main(["calibrate", str(path), *arguments]) == 0
    detector = Detector.load("models/calibrated")
    assert detector.calibration.starts == [50, 100, 200]
    # Otherwise only a run on the detector corpus sets with_shorter.
    calibration = dataclasses.replace(detector.calibration, with_shorter=True)
    dataclasses.replace(detector, calibration=calibration).save("models/calibrated_with_shorter")


def record_model(directory, texts):
    detector = Detector.load(directory)
    scores = detector.score(texts)
    assert np.ptp(scores) > 0.01, f"{directory} has nearly constant scores: {scores}"
    assert np.median(np.abs(logit(scores))) < 4, f"{directory} has saturated scores: {scores}"
    sentences = detector.sentence_scores(texts[3])
    record = {
        "scores": scores.tolist(),
        "sentence_scores": [dataclasses.astuple(sentence) for sentence in sentences],
    }
    if detector.calibration.supports(FALSE_POSITIVE_RATE):
        # A near tie with a calibration score would let rounding change a p-value.
        distances = scores[:, None] - np.concatenate(detector.calibration.scores)
        assert np.abs(distances).min() > 5e-6, directory
        record["results"] = record_results(detector.detect(texts, FALSE_POSITIVE_RATE))
    return record


def record_results(results):
    return [{"verdict": x.verdict, "p_value": x.p_value, "words": x.words} for x in results]


def record_rewriter(texts):
    rewriter = Rewriter.load("models/mhbart_all_features")
    rewrites = rewriter.rewrite(texts)
    assert len({*texts, *rewrites}) == 2 * len(texts), rewrites
    return {
        "texts": texts,
        "greedy": rewrites,
        "two_beams": rewriter.rewrite(texts, beams=2),
        "copy_scores": [dataclasses.astuple(token) for token in rewriter.copy_scores(texts[-1])],
    }


def record_codes(arguments, temporary_directory):
    output = temporary_directory / "codes.jsonl"
    assert main(["tag", *arguments, f"--output={output}"]) == 0
    codes = [row["codes"] for row in stand_ins.read_jsonl(output)]
    output.unlink()
    assert len({code for document in codes for code in document}) > 2
    return codes


def record_twin(name, texts, temporary_directory):
    """Gives a copy of a DTransformer large random weights, and returns PyTorch's logits for it."""
    directory = shutil.copytree(f"models/{name}", Path("twins") / name)
    rng, weights = np.random.default_rng(0), read_weights(directory / "network.safetensors")
    for key, value in sorted(weights.items()):
        deviation = 0.1 if "lora_" in key or "head" in key else 0.4
        weights[key] = (key.endswith("scale") + rng.normal(0, deviation, value.shape)).astype("f4")
    write_weights(directory / "network.safetensors", weights)

    method = Detector.load(directory).method
    network, settings = method.network, method.settings
    encoded = method.preprocessor([normalise(text) for text in texts])
    windows = SentenceWindows(encoded, settings, method.preprocessor.tokenizer)
    batch, _ = windows.pack(np.arange(len(windows.sizes)), 1, Grid())
    _, make_inputs = _documents(method, jax.tree.map(lambda x: x[0], batch))
    merged = dict(lora.merged(network.frozen | network.trained))
    twin = encoders.DTransformer(network.architecture, merged, settings, trains=False)
    way = Way("longest", "eager")
    with torch.no_grad():
        window_logits = twin.for_scoring("float32")(way, *make_inputs(way)).numpy()
    logits = mean_by(windows.documents, window_logits, windows.sizes)

    reversed_directory = shutil.copytree(directory, temporary_directory / name)
    config = json.loads((directory / "config.json").read_text())
    config["model"]["reverse_attention"] = True
    (reversed_directory / "config.json").write_text(json.dumps(config))
    differences = np.abs(logit(Detector.load(reversed_directory).score(texts)) - logits)
    assert np.median(differences) > 0.02, f"swapping Q with K and V changes only {differences}"
    return logits.tolist()


def read_predictions(workdir):
    rows = stand_ins.read_jsonl(Path(workdir) / "predictions.jsonl")
    return {row["id"]: row["score"] for row in rows}


def record_prepared(method):
    config, directory = f"custom:{method}", f"prepared/{method}"
    arguments = stand_ins.train_arguments(config, f"trained/{method}", METHODS[method])
    assert main([*arguments, "--config.data.path=pairs.jsonl", f"--prepare={directory}"]) == 0
    arguments.append(f"--config.data.prepared={directory}")
    assert main(arguments) == 0
    return {"arguments": arguments, "predictions": read_predictions(f"trained/{method}")}


def record_checkpoint(method):
    overrides = SMALL_CORPUS | METHODS[method]
    overrides |= {"train.epochs": 8, "train.patience": 8, "train.checkpoint_seconds": 0}
    unbroken = stand_ins.train(f"custom:{method}", f"trained/unbroken_{method}", overrides)
    predictions, save = read_predictions(unbroken), Checkpoints.save
    assert np.ptp(list(predictions.values())) > 0.05, predictions

    def save_and_interrupt(checkpoints, arrays, progress):
        save(checkpoints, arrays, progress)
        if progress.step == INTERRUPTED_STEP:
            raise KeyboardInterrupt

    arguments = stand_ins.train_arguments(f"custom:{method}", f"interrupted/{method}", overrides)
    with mock.patch.object(Checkpoints, "save", save_and_interrupt):
        assert main(arguments) == 130
    return {"arguments": arguments, "predictions": predictions}


def record_shipped(temporary_directory):
    paths = sorted(ESSAYS.iterdir())
    texts, detector = [path.read_text("utf-8") for path in paths], Detector.load()
    return {
        "files": [path.name for path in paths],
        "scores": detector.score(texts).tolist(),
        "results": record_results(detector.detect(texts)),
        "codes": record_codes([str(path) for path in paths], temporary_directory),
    }


def record_tiny(temporary_directory):
    write_inputs()
    train_models()
    calibrate_model(temporary_directory)
    rng = random.Random(2)
    shapes = [(1, 1), (4, 0), (4, 1), (8, 0.5), (8, 0.1), (15, 0.3), (15, 0.9), (27, 0.4)]
    texts = [make_text(rng, *shape) for shape in shapes]
    texts.append("“Well” — it’s  late…\n\n**Then** " + make_text(rng, 4, 0.5))
    write_jsonl("probes.jsonl", [{"text": text} for text in texts])
    models = sorted(Path("models").iterdir())
    twins = ("dtransformer", "dtransformer_scratch")
    return {
        "texts": texts,
        "fpr": FALSE_POSITIVE_RATE,
        "models": {directory.name: record_model(directory, texts) for directory in models},
        "rewriter": record_rewriter(texts[:3]),
        "codes": record_codes(["probes.jsonl", "--model=tagger"], temporary_directory),
        "twins": {name: record_twin(name, texts, temporary_directory) for name in twins},
        "prepared": {name: record_prepared(name) for name in ("dtransformer", "roberta", "ngram")},
        "interrupted": {name: record_checkpoint(name) for name in ("dtransformer", "roberta")},
    }


def remove_incidental_output():
    for directory in [*Path().rglob("tensorboard"), "trained", "relations"]:
        shutil.rmtree(directory)
    for plot in list(Path().rglob("*.png")):
        plot.unlink()
    for marker in Path().rglob("commit_success.txt"):  # Orbax writes the absolute path in it
        marker.write_text(marker.read_text().replace(f"{OUTPUT_DIRECTORY}/", ""))


def record_all(temporary_directory):
    os.environ["MGC_CACHE_DIR"] = str(temporary_directory / "cache")
    OUTPUT_DIRECTORY.mkdir()
    os.chdir(OUTPUT_DIRECTORY)  # stored paths are relative, so that tests can copy the tree
    with mock.patch.multiple(hub_constants, HF_HUB_CACHE="hub", HF_HUB_OFFLINE=True):
        expected = record_tiny(temporary_directory)
    expected["shipped"] = record_shipped(temporary_directory)
    Path("expected.json").write_text(json.dumps(expected, indent=1) + "\n")
    remove_incidental_output()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as path:
        record_all(Path(path))
