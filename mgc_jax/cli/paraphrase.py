"""Have a model rewrite human texts, to make a paired corpus. The same command again resumes."""

import argparse
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from mgc_jax.cli.arguments import add_input_arguments, get_columns
from mgc_jax.cli.terminal import escape_control_characters, print_line
from mgc_jax.errors import UserError

if TYPE_CHECKING:
    from mgc_jax.paraphrasing.replies import Paraphraser


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_input_arguments(parser)
    parser.add_argument("--output", type=Path, required=True, metavar="FILE.jsonl")
    parser.add_argument("--llm", metavar="NAME", help="the server's model, or a T5 for --dipper")
    add = parser.add_argument_group(
        "a chat server; its key is read from OPENAI_API_KEY"
    ).add_argument
    add("--base-url", metavar="URL", help="such as http://localhost:8000/v1; your texts go there")
    add("--prompt", default="parawp", help="parawp (the default), rewrite, polish, or your own")
    add("--concurrency", type=int, default=4, metavar="N", help="requests at once; default: 4")
    add("--temperature", type=float, help="default: the server's")
    add("--max-tokens", type=int, metavar="N", help="of a reply; default: the server's")
    add("--timeout", type=float, default=300, metavar="SECONDS", help="default: 300")
    add("--retries", type=int, default=4, metavar="N", help="default: 4")
    add = parser.add_argument_group("DIPPER, on this machine").add_argument
    add("--dipper", action="store_true", help="by default with the paper's codes, 40 and 100")
    for name in ("lexical", "order"):
        add(f"--{name}-diversity", type=int, choices=range(0, 101, 20), help="0 changes the least")


def run(arguments: argparse.Namespace) -> int:
    from mgc_jax.jobs.pair_store import get_rejected_path
    from mgc_jax.jobs.paraphrase import paraphrase_documents
    from mgc_jax.jobs.row_formats import require_json_lines_path
    from mgc_jax.progress import create_progress_bar
    from mgc_jax.readers.documents import find_files, iter_human_documents

    output = arguments.output
    require_json_lines_path(output)
    if arguments.concurrency < 1 or arguments.retries < 0 or not arguments.timeout > 0:
        raise UserError("--concurrency and --timeout must be above 0, and --retries at least 0.")
    if arguments.max_tokens is not None and arguments.max_tokens < 1:
        raise UserError(f"--max-tokens is {arguments.max_tokens}. Give a number above 0.")
    files = find_files(arguments.paths, ignored=[output, get_rejected_path(output)])
    documents = iter_human_documents(files, get_columns(arguments))
    paraphraser = _create_paraphraser(arguments)

    with create_progress_bar("Paraphrasing", "text", None) as bar:
        summary = paraphrase_documents(
            documents,
            paraphraser,
            output,
            concurrency=1 if arguments.dipper else arguments.concurrency,
            on_reply=bar.update,
            on_error=lambda message: bar.write(escape_control_characters(message), sys.stderr),
        )
    print_line(f"{output} holds {summary.pair_count:,} pairs.")
    if summary.rejection_counts:
        counts = summary.rejection_counts.items()
        reasons = ", ".join(f"{count:,} {reason}" for reason, count in counts)
        print_line(f"Rejected, in {get_rejected_path(output)}: {reasons}.")
    if summary.failure_count:
        print(f"{summary.failure_count:,} failed. Run the same command to retry them.")
    if not summary.pair_count:
        return 2
    return 1 if summary.failure_count else 0


def _create_paraphraser(arguments: argparse.Namespace) -> "Paraphraser":
    lexical, order = arguments.lexical_diversity, arguments.order_diversity
    if arguments.dipper and not arguments.base_url:
        from mgc_jax.paraphrasing.dipper import Dipper

        return Dipper(arguments.llm, lexical, order)
    has_dipper_options = arguments.dipper or (lexical, order) != (None, None)
    if has_dipper_options or not (arguments.base_url and arguments.llm):
        raise UserError("Give either --base-url and --llm, or --dipper and its diversities.")
    from mgc_jax.paraphrasing.chat import ChatParaphraser
    from mgc_jax.paraphrasing.replies import SamplingOptions

    return ChatParaphraser(
        arguments.base_url,
        arguments.llm,
        arguments.prompt,
        SamplingOptions(arguments.temperature, arguments.max_tokens),
        arguments.timeout,
        arguments.retries,
    )
