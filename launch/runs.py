"""Every run behind docs/results.md, in the order of execution."""

import dataclasses
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

type Overrides = dict[str, object]  # settings by dotted name

CORPORA = {
    "paralfqa": "paraLFQA",
    "plagbench": "PlagBench",
    "m4": "M4-WikiHow",
    "creative": "Creative",
}
ABLATED_CORPORA = ("paralfqa", "creative")
SEEDS = range(5)


class Variation(NamedTuple):
    title: str  # of its row in docs/results.md
    overrides: Overrides


ABLATIONS = {
    "pdtb3": Variation("PDTB 3 codes", {}),
    "pdtb2": Variation("PDTB 2 codes", {"model.inventory": "pdtb2"}),
    "no-codes": Variation("no codes", {"model.codes": "none"}),
    "shuffled": Variation("shuffled codes", {"model.codes": "shuffled"}),
    "reversed": Variation("reversed cross-attention", {"model.reverse_attention": True}),
    "codes-alone": Variation("codes alone, no words", {"model.sentences": "none"}),
}
_DISTILROBERTA: Overrides = {"model.encoder": "distilbert/distilroberta-base"}
_ROBERTA_BASE: Overrides = {"model.encoder": "FacebookAI/roberta-base"}
_OPENAI_DETECTOR: Overrides = {"model.encoder": "openai-community/roberta-base-openai-detector"}
_CLS_LOSS: Overrides = {"model.pooling": "first", "model.token_loss": 0, "model.ranking_loss": 0}
_TOKEN_LOSS = _CLS_LOSS | {"model.pooling": "mean", "model.token_loss": 1}
_RANKING_LOSS = _TOKEN_LOSS | {"model.ranking_loss": 1}
TRIALS = {
    "first": Variation("distilroberta-base, [CLS] pooling", _DISTILROBERTA | _CLS_LOSS),
    "tokens": Variation("distilroberta-base, token loss", _DISTILROBERTA | _TOKEN_LOSS),
    "ranking": Variation(
        "distilroberta-base, token and ranking losses", _DISTILROBERTA | _RANKING_LOSS
    ),
    "base": Variation("roberta-base, token and ranking losses", _ROBERTA_BASE | _RANKING_LOSS),
    "detector": Variation(
        "roberta-base-openai-detector, [CLS] pooling", _OPENAI_DETECTOR | _CLS_LOSS
    ),
}
# bfloat16 doubles the speed of a CPU that has instructions for it.
_BFLOAT16_TRAINING: Overrides = {"train.precision": "bfloat16"}
_BFLOAT16_SCORING: Overrides = {"scoring_precision": "bfloat16"}


@dataclasses.dataclass(frozen=True)
class Run:
    corpus: str
    name: str  # of its column in the corpus's score table
    variant: str
    overrides: Mapping[str, object] = dataclasses.field(default_factory=dict)

    @property
    def config_reference(self) -> str:
        return f"{self.corpus}:{self.variant}"

    @property
    def workdir(self) -> Path:
        return get_workdir(self.corpus, self.name)


def get_workdir(corpus: str, name: str) -> Path:
    return Path("runs") / f"{corpus}-{name}-0"


def _build_fused_run(corpus: str, *extra_members: str) -> Run:
    members = "roberta", "dtransformer", "ngram", *extra_members
    overrides = {f"model.{name}.folder": get_workdir(corpus, name) for name in members}
    return Run(corpus, "fused", "fused", overrides)


def _build_partial_epoch(epochs: float) -> Overrides:
    return _BFLOAT16_TRAINING | {"train.epochs": epochs, "train.min_steps": 0}


def _build_long_text_runs(
    corpus: str, roberta_epochs: float, dtransformer_epochs: float
) -> list[Run]:
    roberta = _build_partial_epoch(roberta_epochs) | _BFLOAT16_SCORING | _DISTILROBERTA
    dtransformer = _build_partial_epoch(dtransformer_epochs) | _BFLOAT16_SCORING
    return [
        Run(corpus, "roberta", "roberta", roberta),
        Run(corpus, "dtransformer", "dtransformer", dtransformer),
        _build_fused_run(corpus),
    ]


def _build_ablation_runs(corpus: str) -> list[Run]:
    """The runs of one inventory share a prepared corpus."""
    runs = []
    for name, ablation in ABLATIONS.items():
        inventory = ablation.overrides.get("model.inventory", "pdtb3")
        overrides = ablation.overrides | {"data.prepared": f"runs/{corpus}-{inventory}-corpus"}
        if corpus == "creative":
            overrides |= _BFLOAT16_SCORING
        for seed in SEEDS:
            runs.append(
                Run(corpus, f"{name}.{seed}", "dtransformer,frozen", overrides | {"seed": seed})
            )
    return runs


_TRIAL_SETTINGS = _build_partial_epoch(0.25) | {"data.use_test": False}
_WARM_START: Overrides = {"model.start_from": get_workdir("paralfqa", "roberta")}
RUNS = [
    *(Run(corpus, "ngram", "ngram") for corpus in CORPORA),
    *(
        Run("paralfqa", f"trial-{name}", "roberta", trial.overrides | _TRIAL_SETTINGS)
        for name, trial in TRIALS.items()
    ),
    Run("paralfqa", "roberta", "roberta", _BFLOAT16_TRAINING),
    Run("paralfqa", "dtransformer", "dtransformer"),
    Run("paralfqa", "mhbart", "mhbart"),
    _build_fused_run("paralfqa", "mhbart"),
    Run("plagbench", "roberta", "roberta", _BFLOAT16_TRAINING | _WARM_START),
    Run("plagbench", "dtransformer", "dtransformer", _BFLOAT16_TRAINING),
    Run("plagbench", "mhbart", "mhbart"),
    _build_fused_run("plagbench", "mhbart"),
    *_build_long_text_runs("m4", roberta_epochs=0.7, dtransformer_epochs=0.3),
    *_build_long_text_runs("creative", roberta_epochs=0.12, dtransformer_epochs=0.12),
    *(run for corpus in ABLATED_CORPORA for run in _build_ablation_runs(corpus)),
    Run("paralfqa", "dtransformer-paper", "dtransformer,paper", {"train.epochs": 6}),
    *(Run(corpus, "published", "published", _BFLOAT16_SCORING) for corpus in CORPORA),
]
# The paper attacks detectors of stories. Creative has no true rewrites, so it cannot train MhBART.
ATTACKED_RUNS = [
    *(("creative", name) for name in ("ngram", "roberta", "dtransformer", "fused")),
    *(("paralfqa", name) for name in ("published", "mhbart", "fused")),
]
