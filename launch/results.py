"""Executes the runs whose scores are missing from results/, then writes docs/results.md's tables.

    python -m launch.results [--only PATTERN] [--no-run]

Run it from the repository's root. After an interruption, the same command resumes.
"""

import argparse
import fnmatch
import json
import logging
import sys
from pathlib import Path

from launch import pages, score_tables, tables
from launch.runs import ATTACKED_RUNS, CORPORA, RUNS, Run
from mgc_jax import Detector, UserError, configure_jax, train_model
from mgc_jax.artifacts.model_directory import is_finished
from mgc_jax.artifacts.predictions import read_predictions
from mgc_jax.data.sources import load_raw_corpus
from mgc_jax.evaluation.audit import compute_shortcut_scores, get_text_variants
from mgc_jax.jobs.prepare import prepare_corpus
from mgc_jax.recipes import load_config

PAGE = Path("docs/results.md")
_ATTACK_PATH = Path("examples/style_attack.jsonl")
_SPLITS = ("validation", "test")
_STORED_AUXILIARY_SCORES = ("bleu", "cosine")


def execute_run(run: Run) -> None:
    """Finishes the runs whose workdirs `run` names, then `run` itself, and stores its scores."""
    for dependency in RUNS:
        if dependency.workdir in run.overrides.values() and not is_finished(dependency.workdir):
            execute_run(dependency)
    print(f"Running {run.corpus}/{run.name}", file=sys.stderr)
    prepared = run.overrides.get("data.prepared")
    if prepared and not Path(str(prepared)).exists():
        # The ablations share this corpus, so it needs codes even if this run does not.
        overrides = {**run.overrides, "model.codes": "tagged"}
        prepare_corpus(load_config(run.config_reference, overrides).config, Path(str(prepared)))
    metrics = train_model(run.config_reference, run.workdir, run.overrides).metrics
    for split in _SPLITS:
        if split in metrics:
            _store_run_scores(run, split)


def execute_missing_runs(pattern: str) -> None:
    def is_pending(table: str, column: str) -> bool:
        is_selected = fnmatch.fnmatch(f"{table}/{column}", pattern)
        return is_selected and not score_tables.has_column(table, column)

    for run in RUNS:
        if is_pending(run.corpus, run.name):
            execute_run(run)
    for corpus in CORPORA:
        if is_pending(corpus, "shortcuts-raw") and score_tables.has_column(corpus, "ngram"):
            _store_shortcut_scores(corpus)
    for corpus, name in ATTACKED_RUNS:
        if is_pending("style_attack", f"{corpus}/{name}"):
            _store_attack_scores(next(x for x in RUNS if (x.corpus, x.name) == (corpus, name)))


def _store_run_scores(run: Run, split: str) -> None:
    metadata, scores, auxiliary_scores = read_predictions(run.workdir, split)
    columns = {run.name: scores}
    for name in _STORED_AUXILIARY_SCORES:
        if name in auxiliary_scores:
            columns[f"{run.name}-{name}"] = auxiliary_scores[name]
    score_tables.add_scores(run.corpus, split, metadata, columns)


def _store_shortcut_scores(corpus: str) -> None:
    splits = load_raw_corpus(load_config(corpus).config.data).splits
    for split in _SPLITS:
        metadata = score_tables.read_scores(corpus, "ngram", split).metadata
        columns = {
            f"shortcuts-{variant}": compute_shortcut_scores(texts, metadata)["all three"]
            for variant, texts in get_text_variants(list(splits[split]())).items()
        }
        score_tables.add_scores(corpus, split, metadata, columns)


def _store_attack_scores(run: Run) -> None:
    if not is_finished(run.workdir):
        execute_run(run)
    stories = [json.loads(line) for line in _ATTACK_PATH.read_bytes().splitlines()]
    scores = Detector.load(run.workdir).score(story["text"] for story in stories).tolist()
    column = f"{run.corpus}/{run.name}"
    rows = [{"id": story["id"], column: x} for story, x in zip(stories, scores, strict=True)]
    score_tables.add_rows("style_attack", rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--only", default="*", help="the runs to execute, such as 'plagbench/*'")
    parser.add_argument("--no-run", action="store_true", help="mark the missing cells as not run")
    arguments = parser.parse_args()
    logging.basicConfig(format="%(message)s")
    logging.getLogger("mgc_jax").setLevel(logging.INFO)
    try:
        if not arguments.no_run:
            configure_jax()
            execute_missing_runs(arguments.only)
    except UserError as error:
        sys.exit(str(error))
    pages.write_page(PAGE, tables.TABLES)
    tables.plot_test_roc(PAGE.with_name("roc.png"))


if __name__ == "__main__":
    main()
