"""Obtains the members of a fused detector, by training them or from finished runs."""

import dataclasses
import logging
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from mgc_jax.artifacts import model_directory, predictions
from mgc_jax.artifacts.prepared_corpus import Corpus
from mgc_jax.artifacts.workdir import Workdir, lock_workdir
from mgc_jax.config.schema import Config
from mgc_jax.ensemble.config import FusedConfig
from mgc_jax.errors import UserError
from mgc_jax.evaluation.scores import to_logits
from mgc_jax.methods.fitting import fit_and_evaluate, predict_in_chunks
from mgc_jax.methods.registry import load_method, read_model_config, require_normalised_training
from mgc_jax.runtime.runtime import Runtime

MEMBERS_DIRECTORY = "members"
_log = logging.getLogger(__name__)


class Members(NamedTuple):
    directories: dict[str, Path]  # finished model directories
    origins: dict[str, str]  # for people; includes the members that are left out


def collect_members(
    config: Config[FusedConfig], corpus: Corpus, workdir: Workdir, runtime: Runtime
) -> Members:
    members, untrained = Members({}, {}), dict[str, Config[Any]]()
    for name, member in config.model.get_used_members().items():
        if member.folder:
            stored = read_model_config(Path(member.folder))
            if stored.method != name:
                raise UserError(
                    f"config.model.{name}.folder={member.folder} is a :{stored.method} run, not a "
                    f"finished :{name} run."
                )
            require_normalised_training(stored, Path(member.folder))
            members.directories[name] = Path(member.folder)
            members.origins[name] = f"taken from a finished run on {stored.data.corpus}"
        elif name == "mhbart" and not _has_rewrite_pairs(corpus):
            members.origins[name] = "left out, since the corpus has no true rewrites"
        else:
            members.directories[name] = workdir.scratch_directory / MEMBERS_DIRECTORY / name
            members.origins[name] = "trained on this corpus"
            untrained[name] = dataclasses.replace(
                config, method=name, model=member.model, train=member.train
            )
        _log.info("%s: %s.", name, members.origins[name])
    if not members.directories:
        raise UserError("No member is left to fuse. Set config.model.roberta.use=true.")
    for name, member_config in untrained.items():
        with lock_workdir(members.directories[name], member_config) as member_workdir:
            if not member_workdir.is_finished:
                result = fit_and_evaluate(member_config, corpus, member_workdir, runtime)
                model_directory.write_metrics(member_workdir.path, result.metrics)
    return members


def predict_member(
    directory: Path, corpus: Corpus, split_names: list[str], runtime: Runtime
) -> dict[str, np.ndarray]:
    """Returns a member's logits on each split, from its stored scores if it ran on this corpus."""
    digest = model_directory.read_metrics(directory).get("data_digest")
    has_scores = all(predictions.has_predictions(directory, name) for name in split_names)
    if digest == corpus.manifest.digest and has_scores:
        return {
            x: to_logits(predictions.read_predictions(directory, x).scores) for x in split_names
        }
    method = load_method(directory, runtime)
    return {x: predict_in_chunks(method, corpus.splits[x].texts, runtime) for x in split_names}


def _has_rewrite_pairs(corpus: Corpus) -> bool:
    """Labelled rows whose groups are authors pair no text with its rewrite."""
    return corpus.manifest.true_rewrites and bool(corpus.splits["train"].metadata.find_pairs())
