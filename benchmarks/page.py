"""Writes the tables and the chart of docs/performance.md from results/speed-*.json."""

import json
from collections.abc import Sequence
from pathlib import Path
from statistics import geometric_mean

from matplotlib.figure import Figure

from benchmarks.plan import FULL_DEPTH, NO_EXIT, WORKLOADS
from benchmarks.results_file import Results, Row
from launch import pages
from mgc_jax.report.plots import save_figure

PAGE = Path("docs/performance.md")
_ROW_NAMES = [*list(WORKLOADS)[1:], "detect", f"detect-{FULL_DEPTH}", f"detect-{NO_EXIT}"]
_HEADER = (
    "workload",
    "texts/s, JAX",
    "texts/s, fastest {peer}",
    "speedup over the fastest {peer}",
    "speedup over bucketed {peer}",
    "speedup over fixed padding",
    "% of peak GEMM throughput",
)


def read_results() -> dict[str, Results]:
    """Returns each results file that has rows, by a title such as "CPU, float32"."""
    files = {}
    for path in sorted(Path("results").glob("speed-*.json")):
        results: Results = json.loads(path.read_bytes())
        if results["rows"]:
            files[f"{path.stem.removeprefix('speed-').upper()}, {results['precision']}"] = results
    return files


def compute_speedup(row: Row) -> float:
    """Returns the speedup over the faster of the padded and the bucketed peer."""
    return row["ours_per_s"] / _get_fastest_rate(row)


def render_speed_tables() -> str:
    return "\n".join(_render_file(title, results) for title, results in read_results().items())


def plot_speedups(path: Path) -> None:
    files = read_results()
    figure = Figure(figsize=(2.5 + 4.5 * len(files), 4), layout="constrained")
    panels = figure.subplots(1, len(files), sharey=True, squeeze=False)[0]
    for axes, (title, results) in zip(panels, files.items(), strict=True):
        positions = [_ROW_NAMES.index(row["workload"]) for row in results["rows"]]
        axes.plot([compute_speedup(row) for row in results["rows"]], positions, "o", alpha=0.7)
        axes.axvline(1, color="black", linewidth=1)
        axes.set_xscale("log", base=2)
        label = f"speedup over the fastest {_get_peer_name(results)}, one dot per case"
        axes.set(title=title, xlabel=label)
        axes.xaxis.set_major_formatter("{x:g}")
        axes.minorticks_off()
    panels[0].set_yticks(range(len(_ROW_NAMES)), _ROW_NAMES)
    panels[0].invert_yaxis()
    save_figure(figure, path)


def _get_fastest_rate(row: Row) -> float:
    return max(row["peer_per_s"], row["buckets_per_s"])


def _get_peer_name(results: Results) -> str:
    return "peer" if "onnxruntime" in results["versions"] else "PyTorch"


def _render_file(title: str, results: Results) -> str:
    rows, lines = results["rows"], []
    for workload in _ROW_NAMES:
        if selected := [row for row in rows if row["workload"] == workload]:
            lines.append(_build_workload_cells(workload, selected))
        elif workload in results.get("failures", {}):
            lines.append([workload, "failed", *[""] * (len(_HEADER) - 2)])
    rows = [row for row in rows if row["workload"] in WORKLOADS]  # so that `detect` counts once
    lines.append(_build_summary_cells("**all**", rows))
    if without_rewrite := [row for row in rows if row["workload"] != "rewrite"]:
        lines.append(_build_summary_cells("**all but rewrite**", without_rewrite))

    device = results["processor"] if results["device"] == "cpu" else results["device"]
    versions = ", ".join(f"{name} {version}" for name, version in results["versions"].items())
    slower_count = sum(compute_speedup(row) < 1 for row in rows)
    text = (
        f"**{title}:** {device}, {results['cores']} host cores, {versions}.\n"
        f"JAX is slower in {slower_count} of {len(rows)} cases. Command: `{results['command']}`\n\n"
    )
    header = [title.format(peer=_get_peer_name(results)) for title in _HEADER]
    table = pages.render_table(header, lines)
    return text + table + _render_published_comparison(rows) + _render_omissions(results)


def _render_published_comparison(rows: Sequence[Row]) -> str:
    return "".join(
        f"\n`{row['workload']}` runs at {row['ours_per_s'] / rate:.1f} times the speed of "
        f"roberta-large-openai-detector in bucketed PyTorch, which scores {rate:.2f} texts/s.\n"
        for row in rows
        if (rate := row.get("published_per_s"))
    )


def _build_summary_cells(name: str, rows: Sequence[Row]) -> list[str]:
    bucketed_speedups = [row["ours_per_s"] / row["buckets_per_s"] for row in rows]
    fractions = [row["share_of_product_rate"] for row in rows]
    return [
        name,
        "",
        "",
        _format_mean_and_range([compute_speedup(row) for row in rows]),
        _format_mean_and_range(bucketed_speedups),
        "",
        f"{100 * min(fractions):.0f}-{100 * max(fractions):.0f}",
    ]


def _build_workload_cells(name: str, rows: Sequence[Row]) -> list[str]:
    cells = _build_summary_cells(name, rows)
    row = max(rows, key=lambda row: (row["texts"] == "short", row["batch"]))
    cells[1:3] = f"{row['ours_per_s']:,.1f}", f"{_get_fastest_rate(row):,.1f}"
    for row in rows:
        if row["fixed_padding_per_s"]:
            cells[5] = f"{row['ours_per_s'] / row['fixed_padding_per_s']:.0f}"
    return cells


def _format_mean_and_range(values: Sequence[float]) -> str:
    return f"{geometric_mean(values):.2f} ({min(values):.2f}-{max(values):.2f})"


def _render_omissions(results: Results) -> str:
    """Lists the workloads whose rows are incomplete, because their speedups may be too high."""
    lines = []
    for workload in WORKLOADS:
        rows = [row for row in results["rows"] if row["workload"] == workload]
        incomplete = [row for row in rows if row.get("untimed_engines")]
        if incomplete:
            engines = sorted({engine for row in incomplete for engine in row["untimed_engines"]})
            lines.append(
                f"- `{workload}`: {len(incomplete)} of {len(rows)} cases have no timing of "
                f"the engine {' or '.join(engines)}, so their speedups may be too high.\n"
            )
        elif rows and workload in results.get("failures", {}):
            lines.append(f"- `{workload}` did not finish: only {len(rows)} case(s) are timed.\n")
    return "\n" + "".join(lines) if lines else ""


TABLES = {"speed": render_speed_tables}

if __name__ == "__main__":
    pages.write_page(PAGE, TABLES)
    plot_speedups(PAGE.with_name("speed.png"))
