import dataclasses
import hashlib
import shutil

import pytest

from mgc_jax import Detector
from mgc_jax.discourse.cached_tagger import CachedTagger
from mgc_jax.errors import UserError
from mgc_jax.evaluation.calibration import Calibration, PopulationRate
from mgc_jax.report.error_rates import ErrorRates
from mgc_jax.report.page import DocumentView, JobSummary, render_class_report
from mgc_jax.results import Analysis, Result, SentenceScore, Span
from mgc_jax.text.blocks import ExcludedRange
from mgc_jax.text.prose import Exclusion
from mgc_jax.text.records import Document
from tests.fakes import make_essay

MARKUP = "<img src=x onerror=\"document.title='run'\"></div></script>{{ 7 * 7 }}"
HUMAN_TEXT = f"{make_essay('human', 500)}\n\nIt said {MARKUP} on the door."
ROWS = [
    {"id": MARKUP, "text": HUMAN_TEXT},
    {"id": "obfuscated", "text": make_essay("machine", 0).replace("the ", "thе\u202e ", 2)},
    {"id": "short", "text": "Too short."},
    {"id": "missing"},
]


@pytest.fixture(scope="module")
def page():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs chromium")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium).new_page()


def test_the_report_in_a_browser(mgc, calibrated, write_jsonl, tmp_path, page):
    report, requests = tmp_path / "report.html", []
    arguments = ["detect", write_jsonl(ROWS), "--model", calibrated, "--report", report]
    assert mgc(*arguments).status == mgc(*arguments).status == 1  # a job replaces its own page
    page.on("request", lambda request: requests.append(request.url))
    page.goto(report.as_uri())

    assert requests == [report.as_uri()]
    assert page.locator("#document-1 .text").text_content() == HUMAN_TEXT
    assert page.locator("#document-1 .verdict").text_content() == "not flagged"
    assert hashlib.sha256(HUMAN_TEXT.encode()).hexdigest() in page.text_content("#document-1")
    assert "120 texts from class 4" in page.inner_text("body")
    assert page.locator("#document-2 .strong").count() > page.locator("#document-1 .strong").count()
    assert [box.is_checked() for box in page.locator(".show-shades").all()] == [False, True]
    assert page.locator("mark").all_text_contents() == ["е", "U+202E"] * 2
    assert page.locator("#document-2 .sentence").first.get_attribute("data-code") == "[CLS]"
    assert page.locator(".held-out, #templates, .passage").count() == 0

    page.get_by_role("button", name="Result").click()
    assert page.locator("#list a").all_text_contents()[:2] == ["obfuscated", MARKUP]


def test_spans_exclusions_templates_and_held_out_rates(page):
    text = "Mine here. Model [unseen words] wrote it.\n\nLee, A. (2020)."
    result = Result(
        *("a", 0.95, "machine", "why", 0.001, 5),
        machine_fraction=0.6,
        spans=(Span(11, 41, 0.95),),
        excluded=(Exclusion("references", 3), Exclusion("hidden", 2)),
        warnings=(MARKUP,),
    )
    analysis = Analysis(
        Document("a", text),
        result,
        (ExcludedRange(17, 31, "hidden"), ExcludedRange(43, 58, "references")),
        (SentenceScore(0, 10, 0.7), SentenceScore(11, 41, 0.95)),
    )
    rates = {"<b>learners": PopulationRate(400, 12)}
    calibration = dataclasses.replace(Calibration.create_empty(), held_out_rates=rates)
    error_rates = ErrorRates.load(None, calibration, 0.01)
    summary = JobSummary("job", "1", "model", "digest", "digest", error_rates, [MARKUP])
    page.goto("about:blank")
    page.set_content(render_class_report(summary, [DocumentView(1, analysis, error_rates)]))

    assert page.locator(".text").text_content() == text
    assert page.locator(".text .passage.strong").all_text_contents() == ["Model ", " wrote it."]
    assert page.locator(".text .weak:not(.passage)").all_text_contents() == ["Mine here."]
    assert page.locator(".hidden-text").text_content() == "[unseen words]"
    assert page.locator("[data-label=references]").text_content() == "Lee, A. (2020)."
    assert page.locator("#list .badge").text_content() == "hidden text"
    assert "60% of the scored words" in page.inner_text("#document-1")
    assert MARKUP in page.inner_text(".warning")
    assert page.inner_text("#templates blockquote") == MARKUP
    assert page.locator(".held-out td").all_text_contents() == [
        "<b>learners",
        "3 of 100",
        "12 of 400",
    ]
    assert "was not measured" in page.inner_text("#document-1")


def test_an_unavailable_tagger_costs_only_the_codes(
    mgc, calibrated, ngram, write_jsonl, tmp_path, monkeypatch
):
    def raise_offline(self, documents):
        raise UserError("Cannot download the tagger's base.")

    detector = Detector.load(ngram).with_calibration(Detector.load(calibrated).calibration)
    detector.save(tmp_path / "model")
    monkeypatch.setattr(CachedTagger, "tag_documents", raise_offline)
    report = tmp_path / "report.html"
    result = mgc("detect", write_jsonl(ROWS[:2]), "--model", tmp_path / "model", "--report", report)
    assert (result.status, "no discourse codes" in result.err) == (0, True)
    assert 'class="sentence' in report.read_text()
    assert 'class="show-codes"' not in report.read_text()


def test_a_directory_has_one_page_per_document_with_nothing_of_the_others(
    mgc, calibrated, write_jsonl, tmp_path
):
    def write_report(rows, *options):
        arguments = ["--model", calibrated, "--report", f"{directory}/", *options]
        return mgc("detect", write_jsonl(rows), *arguments)

    directory = tmp_path / "reports"
    rows = [
        {"id": "../Ann", "text": f"{HUMAN_TEXT} Zebras graze."},
        {"id": "../Ann", "text": "Yaks \ud800 graze."},
        {"id": "学" * 300, "text": "Quails fly."},
    ]
    write_report(rows)
    names = ["0001-Ann.html", "0002-Ann.html", f"0003-{'学' * 50}.html"]
    assert sorted(path.name for path in directory.iterdir()) == [*names, "index.html"]
    first, _, third = ((directory / name).read_text() for name in names)
    assert [word in first for word in ("Zebras", "Yaks", "学")] == [True, False, False]
    assert [word in third for word in ("Quails", "Zebras", "Ann")] == [True, False, False]
    index = (directory / "index.html").read_text()
    assert all(f'href="{name}"' in index for name in names)
    assert "Zebras" not in index

    (directory / "2019-notes.html").write_text("mine")
    write_report(rows[2:]).assert_refused("already exists")
    write_report(rows[2:], "--overwrite")
    remaining = sorted(path.name[:6] for path in directory.iterdir())
    assert remaining == ["0001-学", "2019-n", "index."]
