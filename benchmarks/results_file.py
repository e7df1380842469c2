"""The layout of results/speed-*.json. docs/performance.md describes each field."""

from typing import NotRequired, TypedDict


class Row(TypedDict):
    workload: str
    texts: str
    batch: int
    ours_per_s: float
    peer: str
    peer_padding: NotRequired[str]  # absent where `peer` is the fastest variant without buckets
    peer_per_s: float
    ratio: float
    ratio_range: list[float]
    ratio_by_engine: dict[str, float]
    untimed_engines: NotRequired[list[str]]
    buckets_per_s: float
    fixed_padding_per_s: float | None
    published_per_s: NotRequired[float | None]
    product_rate: float
    share_of_product_rate: float
    compile_seconds: float
    peer_compile_seconds: float
    peak_gigabytes: float
    largest_difference: float


class Machine(TypedDict):
    device: str
    peer_device: str
    processor: str
    cores: int | None
    precision: str
    versions: dict[str, str]
    product_rates: dict[str, float]


class Results(Machine):
    command: str
    rows: list[Row]
    failures: NotRequired[dict[str, list[str]]]  # by workload
