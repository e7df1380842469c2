"""A logistic regression on the members' logits, fitted on the validation split."""

import dataclasses
import functools
import logging
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Self

import jax
import numpy as np

from mgc_jax.artifacts import model_directory
from mgc_jax.artifacts.manifests import read_manifest, write_manifest
from mgc_jax.artifacts.prepared_corpus import Corpus, Split
from mgc_jax.artifacts.workdir import Workdir
from mgc_jax.config.schema import Config
from mgc_jax.ensemble.config import FusedConfig
from mgc_jax.ensemble.members import MEMBERS_DIRECTORY, collect_members, predict_member
from mgc_jax.errors import UserError
from mgc_jax.evaluation.logistic import Features, LogisticModel, predict_out_of_fold
from mgc_jax.evaluation.scores import to_probabilities
from mgc_jax.methods.protocol import Method, SplitPredictions
from mgc_jax.methods.registry import load_method
from mgc_jax.runtime.runtime import Runtime

_COMBINER_FILE = "combiner.json"
_log = logging.getLogger(__name__)


def fit_combiner(member_logits: Features, labels: np.ndarray) -> LogisticModel:
    """Drops the members without a positive coefficient, one at a time: they add only noise."""
    while True:
        combiner = LogisticModel.fit(member_logits, labels, balanced=True)
        effects = {name: combiner.coefficients[name] * x.std() for name, x in member_logits.items()}
        weakest = min(effects, key=effects.__getitem__)
        if combiner.coefficients[weakest] > 0:
            return combiner
        if len(member_logits) == 1:
            return LogisticModel({weakest: 1.0}, 0.0)
        member_logits = {name: x for name, x in member_logits.items() if name != weakest}


@dataclasses.dataclass
class FusedMethod:
    combiner: LogisticModel
    directories: Mapping[str, Path]  # of the members
    runtime: Runtime
    _predictions: dict[str, SplitPredictions] = dataclasses.field(default_factory=dict)

    @classmethod
    def fit(
        cls, config: Config[FusedConfig], corpus: Corpus, workdir: Workdir, runtime: Runtime
    ) -> Self:
        if jax.process_count() > 1:
            raise UserError(
                ":fused runs on one host. Train each member on many, and name its workdir as "
                "config.model.MEMBER.folder."
            )
        if config.data.raw_text:
            raise UserError(":fused does not take config.data.raw_text=true. Train one method.")
        directories, origins = collect_members(config, corpus, workdir, runtime)
        split_names = corpus.list_held_out_splits(config.data.use_test)
        logits: dict[str, dict[str, np.ndarray]] = {name: {} for name in split_names}
        for member, directory in directories.items():
            for name, values in predict_member(directory, corpus, split_names, runtime).items():
                logits[name][member] = values

        metadata = corpus.splits["validation"].metadata
        method = cls(fit_combiner(logits["validation"], metadata.label), directories, runtime)
        for member in sorted(directories.keys() - method.combiner.coefficients):
            _log.info("%s adds nothing on validation data, so it is left out.", member)
        for name, member_logits in logits.items():
            if name == "validation":  # the combiner was fitted on it
                fused = predict_out_of_fold(
                    fit_combiner, member_logits, metadata.label, metadata.source
                )
            else:
                fused = method.combiner.predict_logits(member_logits)
            scores = {member: to_probabilities(x) for member, x in member_logits.items()}
            method._predictions[name] = SplitPredictions(
                fused, scores, run_details={"members": origins}
            )
        return method

    def predict_logits(self, texts: Sequence[str]) -> np.ndarray:
        logits = {name: member.predict_logits(texts) for name, member in self._members.items()}
        return self.combiner.predict_logits(logits)

    def predict_split(self, split: Split) -> SplitPredictions:
        return self._predictions[split.name]

    def save(self, directory: Path) -> None:
        write_manifest(directory / _COMBINER_FILE, self.combiner)
        for name in self.combiner.coefficients:
            model_directory.copy_model(self.directories[name], directory / MEMBERS_DIRECTORY / name)

    @classmethod
    def load(cls, directory: Path, config: Config[FusedConfig], runtime: Runtime) -> Self:
        combiner = read_manifest(directory / _COMBINER_FILE, LogisticModel)
        members_directory = directory.resolve() / MEMBERS_DIRECTORY  # they are loaded on first use
        return cls(
            combiner, {name: members_directory / name for name in combiner.coefficients}, runtime
        )

    @functools.cached_property
    def _members(self) -> dict[str, Method]:
        names = self.combiner.coefficients
        return {name: load_method(self.directories[name], self.runtime) for name in names}
