"""What a run of the suite measures. Importing this module imports neither JAX nor PyTorch."""

import dataclasses
import math
from pathlib import Path
from typing import Literal, NamedTuple

type TextKind = Literal["short", "long", "untuned"]
type Engine = Literal["eager", "nested", "compiled", "onednn", "onnx"]

# The module in benchmarks/workloads and the class of each workload.
WORKLOADS = {
    "detect": "detect:Detection",
    "dtransformer-train": "dtransformer:DTransformerTraining",
    "dtransformer-score": "dtransformer:DTransformerScoring",
    "tag": "tagger:Tagging",
    "roberta-train": "roberta:RobertaTraining",
    "bart-train": "bart:BartTraining",
    "rewrite": "bart:Rewriting",
    "one-pass-score": "bart:OnePassScoring",
}
ENGINES: tuple[Engine, ...] = ("eager", "nested", "compiled", "onednn", "onnx")
# The suffixes of the rows that time `detect` without the gain of its early exit.
FULL_DEPTH, NO_EXIT = "full-depth", "no-exit"


def get_workload_name(row_name: str) -> str:
    return row_name.removesuffix(f"-{FULL_DEPTH}").removesuffix(f"-{NO_EXIT}")


class Case(NamedTuple):
    texts: TextKind
    is_batched: bool  # otherwise one text, or one pair in training

    def __str__(self) -> str:
        return f"a batch of {self.texts} texts" if self.is_batched else f"one {self.texts} text"


@dataclasses.dataclass(frozen=True)
class Plan:
    cases: tuple[Case, ...]
    # Each stage adds its engines to every case, and replaces the rows of the earlier stages.
    stages: tuple[tuple[Engine, ...], ...]
    trial_count: int = 1  # distinct batches per case
    batch_size_divisor: int = 1
    fixed_padding_case: Case | None = None
    round_count: int = 1  # timings of a case that has one batch
    has_small_checks: bool = False  # inference is compared with the peers on two short texts only
    concurrency: int = 1  # workloads that load and compile at once; each is timed alone
    timeout: float = math.inf  # in seconds


FULL_PLAN = Plan(
    cases=(
        Case("short", False),
        Case("short", True),
        Case("long", False),
        Case("long", True),
        Case("untuned", True),
    ),
    stages=(ENGINES,),
    trial_count=2,
    fixed_padding_case=Case("short", False),
)
# Compiling takes most of a run and mostly uses one core, so this has one shape and two processes.
REDUCED_PLAN = Plan(
    cases=(Case("untuned", True),),
    stages=(ENGINES,),
    batch_size_divisor=2,
    round_count=2,
    has_small_checks=True,
    concurrency=2,
    timeout=1200,
)
QUICK_PLAN = Plan(
    cases=(Case("short", True), Case("long", False)),
    stages=(("eager", "nested"),),
    batch_size_divisor=4,
)
# torch.compile comes last, so that the deadline interrupts it and not the first rows.
GPU_PLAN = Plan(
    cases=(Case("short", True), Case("long", True), Case("short", False)),
    stages=(("eager", "nested"), ("compiled",)),
    timeout=345,  # leaves time to kill the processes within six minutes
)


@dataclasses.dataclass(frozen=True)
class Options:
    plan: Plan
    temporary_directory: Path
    precision: Literal["auto", "float32", "bfloat16"] = "auto"
    is_synthetic: bool = False
    is_tiny: bool = False
    is_concurrent: bool = False
    requires_gpu: bool = False
    rewriter: str | None = None  # the model directory of a trained MhBART
    detector: Path | None = None  # a model directory that replaces the shipped detector
