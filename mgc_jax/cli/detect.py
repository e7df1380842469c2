"""Say of each document whether it looks machine-written, at a stated false-positive rate."""

import argparse
import collections
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from mgc_jax.cli import arguments as shared
from mgc_jax.errors import UserError

if TYPE_CHECKING:
    from mgc_jax.cli.results_table import ResultsTable
    from mgc_jax.jobs.detect import DetectionJob
    from mgc_jax.jobs.result_formats import ResultFormat
    from mgc_jax.results import Analysis

_OUTPUT_SUFFIXES = (".jsonl", ".csv", ".parquet")
_MAX_WORKER_COUNT = 256


def add_arguments(parser: argparse.ArgumentParser) -> None:
    shared.add_input_arguments(parser)
    parser.add_argument("--model", metavar="DIR", help=shared.MODEL_HELP)
    shared.add_method_file_argument(parser)
    shared.add_scoring_arguments(parser)
    add = parser.add_argument
    add(
        "--exclude-text",
        dest="exclude_paths",
        action="append",
        default=[],
        type=Path,
        metavar="FILE",
        help="an assignment prompt or template to leave out wherever it appears; repeatable",
    )
    add(
        "--whole-document",
        action="store_true",
        help="also score references, quotations, shared templates and the like",
    )
    shared.add_full_depth_argument(parser)
    add(
        "--output",
        type=Path,
        metavar="FILE",
        help=".jsonl, .csv or .parquet, or - for standard output",
    )
    add(
        "--report",
        type=Path,
        metavar="FILE.html|DIR/",
        help="a page that shows the evidence, or a directory with one page per document",
    )
    add("--sentences", action="store_true", help="add each sentence's score to the output's rows")
    add("--keep-columns", action="store_true", help="add the input's columns to the output's rows")
    add(
        "--workers",
        dest="worker_count",
        type=_parse_worker_count,
        default=0,
        metavar="N",
        help="read and tokenise in N further processes; default: 0",
    )
    add(
        "--shard",
        type=_parse_shard,
        default=(0, 1),
        metavar="I/N",
        help="take every Nth file, or with fewer than N files every Nth document",
    )
    add("--overwrite", action="store_true", help="replace another job's output or report")


def run(arguments: argparse.Namespace) -> int:
    from mgc_jax.readers.documents import STDIN

    output = arguments.output
    suffix = _get_output_suffix(arguments)
    job = _create_job(arguments, [x for x in (output, arguments.report) if x and x != STDIN])
    from mgc_jax.cli.results_table import ResultsTable
    from mgc_jax.jobs.detect import write_results

    result_format = job.create_result_format(suffix) if suffix else None
    table = ResultsTable(job.detector, job.options.fpr)
    report = None
    if arguments.report:
        from mgc_jax.jobs.detection_report import DetectionReport

        report = DetectionReport(job, arguments.report, arguments.overwrite)
    iter_analyses = (report or job).iter_analyses
    if result_format and output != STDIN:
        counts = write_results(iter_analyses, job.id, output, result_format, arguments.overwrite)
    else:
        counts = _print_results(iter_analyses(), result_format, table)
    if report:
        report.write_page()
    table.print_summary(counts, job.stream.templates, to_stderr=output == STDIN)
    if not counts["error"]:
        return 0
    return 2 if counts["error"] == counts.total() else 1


def _get_output_suffix(arguments: argparse.Namespace) -> str | None:
    """Returns the suffix of the output's format, after checking that it suits the options."""
    output: Path | None = arguments.output
    suffix = None
    if output:
        suffix = ".jsonl" if str(output) == "-" else output.suffix.lower()
    if output and suffix not in _OUTPUT_SUFFIXES:
        raise UserError(
            "The output is JSON Lines, CSV or Parquet. End its name in .jsonl, .csv or .parquet, "
            f"not {output.name}."
        )
    if arguments.sentences and suffix not in (".jsonl", ".parquet"):
        raise UserError(
            "--sentences needs JSON Lines or Parquet. Add --output FILE.jsonl, or use --report."
        )
    if arguments.keep_columns and not suffix:
        raise UserError("--keep-columns needs an output. Add --output FILE, or --output -.")
    return suffix


def _parse_worker_count(text: str) -> int:
    if not text.isdecimal() or int(text) > _MAX_WORKER_COUNT:
        raise argparse.ArgumentTypeError(f"give a whole number from 0 to {_MAX_WORKER_COUNT}")
    return int(text)


def _parse_shard(text: str) -> tuple[int, int]:
    """Shards numbered from 0 and shards numbered from 1 both cover every document once."""
    match = re.fullmatch(r"(\d+)/([1-9]\d*)", text)
    if not match or int(match[1]) > int(match[2]):
        raise argparse.ArgumentTypeError("write it as 0/4, 1/4, 2/4 or 3/4")
    return int(match[1]) % int(match[2]), int(match[2])


def _create_job(arguments: argparse.Namespace, outputs: Sequence[Path]) -> "DetectionJob":
    """Checks the inputs first, because loading the model takes seconds."""
    from mgc_jax.readers.document_stream import DocumentStream, read_exclude_texts
    from mgc_jax.readers.sharding import Shard

    columns = shared.get_columns(arguments)._replace(keep=arguments.keep_columns)
    stream = DocumentStream(arguments.paths, columns, outputs)
    exclude_texts = read_exclude_texts(arguments.exclude_paths)

    shared.initialise_runtime(arguments)
    from mgc_jax.detector import Detector
    from mgc_jax.jobs.detect import DetectionJob
    from mgc_jax.results import DetectionOptions

    detector = Detector.load(arguments.model, arguments.precision, arguments.full_depth)
    detector.calibration.require_rate(arguments.fpr)
    options = DetectionOptions(
        arguments.fpr, exclude_texts, arguments.whole_document, arguments.sentences
    )
    shard, method_files = Shard(*arguments.shard), arguments.method_files
    return DetectionJob(detector, stream, options, shard, method_files, arguments.worker_count)


def _print_results(
    chunks: Iterable[list["Analysis"]], result_format: "ResultFormat | None", table: "ResultsTable"
) -> collections.Counter[str]:
    """Prints rows in `result_format`, or else tables. Returns the count of each verdict."""
    counts = collections.Counter[str]()
    for chunk in chunks:
        counts.update(analysis.result.verdict for analysis in chunk)
        if result_format:
            print(result_format.format_lines(chunk), end="", flush=True)
        else:
            table.print_results([analysis.result for analysis in chunk])
    return counts
