import dataclasses

from mgc_jax.cli.results_table import ResultsTable
from tests.server.fakes import HUMAN_TEXT, MACHINE_TEXT, MIXED_TEXT, create_detector


def test_the_table_has_the_reports_wording_in_80_columns(tmp_path, capsys):
    detector = create_detector(tmp_path)
    results = detector.detect([MACHINE_TEXT, MIXED_TEXT, HUMAN_TEXT, "Too short.", ""])
    results[0] = dataclasses.replace(results[0], id="\x1b[31m[bold]/" + "long-name-" * 20)
    results.append(dataclasses.replace(results[2], id="near", p_value=0.015))
    table = ResultsTable(detector, 0.01)
    table.print_results(results)
    table.print_summary({"machine": 2, "human": 2, "abstain": 1, "error": 1}, {})

    printed = capsys.readouterr().out
    assert max(map(len, printed.splitlines())) <= 80
    assert "\x1b" not in printed
    printed = " ".join(printed.split())
    for expected in (
        "\\x1b[31m[bold]",
        "1 partly machine 42% 218",
        "near: This is too close to call.",
        "3: There is no verdict, because the text is under 50 words.",
        "1 flagged as machine, 1 partly machine, 1 inconclusive, 1 not flagged, 1 no verdict, 1 ",
        "1 of 100 honest writers would be flagged. That was measured on 399 texts from news",
        "3 of 100 (forum posts by learners of English)",
        "missed 18 of 100 essays that a chat model wrote. In its worst, it missed 57 of 100 para",
        "Never decide on this result alone.",
    ):
        assert expected in printed
