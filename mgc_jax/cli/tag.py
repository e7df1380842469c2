"""Show each sentence's discourse relation to the one before."""

import argparse
from pathlib import Path

from mgc_jax.cli.arguments import add_input_arguments, get_columns, initialise_runtime
from mgc_jax.cli.terminal import print_table
from mgc_jax.errors import UserError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_input_arguments(parser)
    parser.add_argument("--model", type=Path, metavar="DIR", help="default: the shipped tagger")
    parser.add_argument("--inventory", choices=("pdtb3", "pdtb2"), help="default: the tagger's")
    parser.add_argument(
        "--output", type=Path, metavar="FILE", help="JSON Lines with id, sentences and codes"
    )


def run(arguments: argparse.Namespace) -> None:
    from mgc_jax.jobs.row_formats import require_json_lines_path
    from mgc_jax.readers.documents import read_documents

    if output := arguments.output:
        if output.exists():
            raise UserError(f"{output} already exists. Delete it, or pass another --output.")
        require_json_lines_path(output)
    documents = list(read_documents(arguments.paths, get_columns(arguments)))

    initialise_runtime(arguments)
    from mgc_jax.discourse.cached_tagger import CachedTagger
    from mgc_jax.jobs.tag import tag_texts, write_tagged_texts
    from mgc_jax.runtime.runtime import Runtime
    from mgc_jax.text.normalise import normalise

    tagger = CachedTagger(Runtime(), arguments.model, arguments.inventory)
    tagged_texts = tag_texts(tagger, (normalise(document.text) for document in documents))
    if output:
        write_tagged_texts(output, documents, tagged_texts)
        return
    for document, (sentences, codes) in zip(documents, tagged_texts, strict=True):
        print_table(document.id, ["Text", "PDTB code"], zip(sentences, codes, strict=True))
