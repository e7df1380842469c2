"""Compare a corpus's human and machine texts, and look for shortcuts and leaks."""

import argparse
import importlib.util
from pathlib import Path
from typing import TYPE_CHECKING

from mgc_jax.cli import arguments as shared
from mgc_jax.cli.terminal import print_audit, print_metrics, print_table
from mgc_jax.errors import UserError

if TYPE_CHECKING:
    from mgc_jax.jobs.corpus_stats import CorpusStatistics

_CORPUS_NAMES = ("paralfqa", "plagbench", "m4", "creative", "rewrites", "detector", "smoke")
_TABLE_TITLES = {
    "surface": "Means per text",
    "words": "The most frequent words",
    "parts_of_speech": "Parts of speech, as fractions of the words",
    "codes": "Discourse relations, as fractions",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    shared.add_input_arguments(parser)
    add = parser.add_argument
    add("--output", type=Path, metavar="DIR", help="a new directory for tables and plots")
    add("--tagger", type=Path, metavar="DIR", help="default: the shipped tagger")
    add("--rewriter", metavar="DIR", help=f"{shared.REWRITER_HELP}, for a UMAP of its rewrites")
    add(
        "--encoder", metavar="NAME", help="for the UMAP; default: the rewriter's similarity_encoder"
    )
    parser.epilog = f"Each file counts as a split. PATH may also be {', '.join(_CORPUS_NAMES)}."


def run(arguments: argparse.Namespace) -> None:
    from mgc_jax.files import require_empty_directory

    if arguments.output:
        require_empty_directory(arguments.output, "--output")
    has_umap = bool(arguments.rewriter or arguments.encoder)
    if has_umap and not (
        arguments.rewriter and arguments.output and importlib.util.find_spec("umap")
    ):
        raise UserError("The UMAP needs --rewriter, --output and the `stats` extra.")

    shared.initialise_runtime(arguments)
    from mgc_jax.jobs.corpus_stats import RewriteEmbedder, compute_statistics, read_splits

    splits = read_splits(arguments.paths, shared.get_columns(arguments), _CORPUS_NAMES)
    embedder = RewriteEmbedder(arguments.rewriter, arguments.encoder) if has_umap else None
    statistics = compute_statistics(splits, arguments.tagger)
    _print_statistics(statistics)
    if arguments.output:
        statistics.write_directory(arguments.output, embedder)


def _print_statistics(statistics: "CorpusStatistics") -> None:
    for name, table in statistics.tables.items():
        if table:
            print_metrics(_TABLE_TITLES[name], table)
    if not statistics.tables["parts_of_speech"]:
        print("Parts of speech need the `stats` extra and spaCy's en_core_web_sm.")
    print_audit(statistics.audit)
    counts = statistics.shared_text_counts
    if rows := [[names, str(count)] for names, count in counts.items() if count]:
        print_table("Texts that splits share", ["splits", "texts"], rows)
    elif counts:
        print("No two splits share a text.")
