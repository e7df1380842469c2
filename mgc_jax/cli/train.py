"""Train a detector or a tagger. The same command again resumes."""

import argparse
from pathlib import Path

from mgc_jax.cli.terminal import print_audit, print_metrics, print_table
from mgc_jax.errors import UserError

_SUMMARY_METRICS = ("accuracy", "auroc")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--config",
        required=True,
        metavar="FILE[:VARIANT]",
        help="a config file or a bundled config's name, as in paralfqa:dtransformer,paper",
    )
    parser.add_argument("--workdir", type=Path, help="default: runs/<config>-<variant>-<seed>")
    parser.add_argument(
        "--prepare",
        type=Path,
        metavar="DIR",
        help="only write the tokens and codes there, for --config.data.prepared=DIR",
    )
    add = parser.add_argument_group("several hosts").add_argument
    add("--distributed", action="store_true", help="find the others on a TPU slice or under Slurm")
    add("--coordinator", metavar="ADDRESS:PORT", help="or name host 0's address, with the next two")
    add("--hosts", type=int, metavar="N")
    add("--host", type=int, metavar="I", help="this one's number, from 0")
    parser.epilog = "Any setting can be overridden, as in --config.train.epochs=3."


def run(arguments: argparse.Namespace) -> None:
    from mgc_jax.recipes import load_config
    from mgc_jax.runtime.platform import configure_jax

    config, default_workdir = load_config(arguments.config, _parse_overrides(arguments.overrides))
    configure_jax()
    _join_hosts(arguments)
    from mgc_jax.jobs.prepare import prepare_corpus
    from mgc_jax.jobs.train import run_training

    if arguments.prepare:
        prepare_corpus(config, arguments.prepare)
        print(f"Train from it with --config.data.prepared={arguments.prepare}")
        return
    workdir = arguments.workdir or default_workdir
    metrics = run_training(config, workdir)
    splits = [name for name in ("validation", "test") if name in metrics]
    print_metrics(f"Model directory: {workdir}", {name: metrics[name] for name in splits})
    if rows := metrics.get("alternatives"):
        last = {
            name: {key: row[splits[-1]][key] for key in _SUMMARY_METRICS}
            for name, row in rows.items()
        }
        print_metrics(f"Each classifier on the {splits[-1]} split", last)
    if members := metrics.get("members"):
        print_table("Members", ["", "origin"], members.items())
    if "audit" in metrics:
        print_audit(metrics["audit"])
    if config.data.corpus == "smoke":
        print("The smoke corpus is model-written, so this shows only that the pipeline runs.")


def _join_hosts(arguments: argparse.Namespace) -> None:
    host_options = arguments.coordinator, arguments.hosts, arguments.host
    if host_options == (None, None, None):
        if not arguments.distributed:
            return
    elif None in host_options or not 0 <= arguments.host < arguments.hosts:
        raise UserError("Give --coordinator, --hosts N and a --host from 0 to N - 1 together.")
    if arguments.prepare:
        raise UserError("--prepare runs on one host. Leave out the options for several.")
    from mgc_jax.runtime.distributed import join_cluster

    join_cluster(*host_options)


def _parse_overrides(words: list[str]) -> dict[str, str]:
    overrides, rest = {}, iter(words)
    for word in rest:
        name, equals, given = word.partition("=")
        value = given if equals else next(rest, None)
        if not name.startswith("--config.") or value is None:
            raise UserError(f"Cannot read {word}. Write an override as --config.NAME=VALUE.")
        overrides[name.removeprefix("--config.")] = value
    return overrides
