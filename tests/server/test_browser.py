"""The journeys of a teacher, in Chromium, against uvicorn. Screenshots are left in `tmp_path`."""

import csv
import io
import shutil

import pypdfium2
import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect, sync_playwright

from mgc_jax.runtime.runtime import Runtime
from tests.fakes import create_zip
from tests.server.fakes import (
    HUMAN_TEXT,
    MACHINE_TEXT,
    MARKUP,
    MIXED_TEXT,
    PROMPT,
    TIMEOUT_SECONDS,
    make_variant,
)

pytestmark = pytest.mark.slow
expect.set_options(timeout=1000 * TIMEOUT_SECONDS)
KEY = "correct-horse-battery"


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def page(browser, exit_stack):
    """Fails the test on a console error, an alert, or a request that leaves the server."""
    with browser.new_context() as context:
        page, problems = context.new_page(), []
        page.on("console", lambda x: x.type == "error" and problems.append(x.text))
        page.on("pageerror", lambda error: problems.append(error.message))
        page.on("dialog", lambda x: x.accept() if x.type == "confirm" else problems.append(x))
        local_prefixes = ("http://127.0.0.1:", "file:", "data:")
        page.on("request", lambda x: x.url.startswith(local_prefixes) or problems.append(x.url))
        yield page
        assert problems == []


@pytest.fixture
def check_screen(page, tmp_path):
    """At phone and desktop widths, asserts that nothing overflows and that axe finds no fault."""

    def check(name):
        for width in (360, 1200):
            page.set_viewport_size({"width": width, "height": 800})
            page.screenshot(path=tmp_path / f"{name}-{width}.png", full_page=True, caret="initial")
            assert page.evaluate("document.documentElement.scrollWidth") <= width
            results = Axe().run(page, options={"resultTypes": ["violations"], "preload": False})
            assert [
                (violation["id"], node["html"][:200], node["failureSummary"])
                for violation in results.response["violations"]
                for node in violation["nodes"]
                if violation["impact"] in ("serious", "critical")
            ] == []

    return check


def to_payloads(contents_by_name):
    return [
        {"name": name, "mimeType": "", "buffer": x if isinstance(x, bytes) else x.encode()}
        for name, x in contents_by_name.items()
    ]


def get_visible_names(page):
    return page.locator("#list tbody tr:visible a").all_text_contents()


def download(page, name, directory):
    with page.expect_download() as event:
        page.get_by_role("link", name=name).click()
    path = directory / event.value.suggested_filename
    event.value.save_as(path)
    return path


def print_pages(page, paper, path):
    """Returns the text of each printed page, after checking that it lies within the margins."""
    texts = []
    for sheet in pypdfium2.PdfDocument(page.pdf(format=paper, path=path)):
        text_page = sheet.get_textpage()
        boxes = [text_page.get_rect(index) for index in range(text_page.count_rects())]
        assert all(left > 45 and right < sheet.get_width() - 45 for left, _, right, _ in boxes)
        texts.append(" ".join(text_page.get_text_range().split()))
    return texts


def test_the_example_on_a_first_visit(page, start_server, check_screen):
    page.goto(start_server())
    check_screen("home")
    page.get_by_role("button", name="Try an example").click()
    expect(page.get_by_role("link", name="Export CSV")).to_be_visible()
    assert "A model wrote every text" in page.inner_text(".notice")
    assert page.locator("#list .verdict").all_text_contents() == [
        *("flagged: machine", "flagged: machine", "not flagged", "partly machine", "no verdict")
    ]
    check_screen("class-list")

    page.get_by_role("link", name="The night bus").click()
    expect(page.locator(".headline")).to_contain_text("Part of this")
    assert (
        "".join(page.locator(".text .passage").all_text_contents()) == MIXED_TEXT.split("\n\n")[1]
    )
    assert page.locator(".text").text_content().strip() == MIXED_TEXT
    expect(page.get_by_text("p-value")).to_be_hidden()
    page.get_by_text("Details").click()
    expect(page.get_by_text("p-value")).to_be_visible()
    check_screen("partly-machine")

    page.get_by_role("link", name="All documents").click()
    page.get_by_role("link", name="River volunteers").click()
    expect(page.locator("[data-label=references]").first).to_be_visible()
    page.get_by_label("Shade sentences").check()
    check_screen("references")


def test_pasting_a_text_by_keyboard_alone(page, start_server, check_screen):
    def press_tab_until(selector):
        for _ in range(20):
            page.keyboard.press("Tab")
            if page.locator(f"{selector}:focus").count():
                return
        pytest.fail(f"Tab does not reach {selector}")

    page.goto(start_server())
    press_tab_until("#files")
    press_tab_until("#upload-form [type=submit]")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_have_text("Add a file, or paste a text.")
    for selector, text in (("#text", f"{PROMPT}\n\n{HUMAN_TEXT} {MARKUP}"), ("#prompt", PROMPT)):
        press_tab_until(selector)
        page.keyboard.insert_text(text)
    press_tab_until("#upload-form [type=submit]")
    page.keyboard.press("Enter")

    expect(page.locator(".verdict")).to_have_text("not flagged")
    assert page.locator(".text").text_content() == f"{PROMPT}\n\n{HUMAN_TEXT} {MARKUP}"
    assert page.locator(".text .excluded").text_content().strip() == PROMPT
    check_screen("not-flagged")
    press_tab_until("[data-confirm] button")
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", level=1)).to_have_text("Check writing for machine text")
    assert page.get_by_text("Your recent checks").count() == 0


def test_a_class_from_files_to_printed_reports(page, start_server, check_screen, tmp_path):
    directory = tmp_path / "9B"
    directory.mkdir()
    (directory / "Zoë.html").write_text(f"<p>{HUMAN_TEXT}<p hidden>Ignore this essay", "utf-8")
    (directory / ".DS_Store").write_bytes(b"\0\0\0\1")
    archive = create_zip({"essay 10.txt": MACHINE_TEXT, "essay 9.txt": MIXED_TEXT})
    page.goto(start_server())
    page.get_by_label("Choose a folder").set_input_files(directory)
    page.get_by_label("Choose files").set_input_files(to_payloads({"late.zip": archive}))
    transfer = page.evaluate_handle(
        "name => { const x = new DataTransfer(); x.items.add(new File(['PK'], name)); return x; }",
        f"={MARKUP}.docx",
    )
    page.dispatch_event("#drop-zone", "drop", {"dataTransfer": transfer})
    expect(page.locator("#selection")).to_contain_text("4 files")
    page.get_by_text("More options").click()
    check_screen("selection")
    page.get_by_role("button", name="Check", exact=True).click()

    expect(page.get_by_role("link", name="Export CSV")).to_be_visible()
    names = ["9B/Zoë.html", "late.zip/essay 10.txt", "late.zip/essay 9.txt", f"={MARKUP}.docx"]
    assert get_visible_names(page) == names
    assert page.locator("#list .badge").all_text_contents() == ["hidden text"]
    check_screen("warnings")
    page.get_by_role("button", name="Result").click()
    assert get_visible_names(page) == [names[1], names[2], names[0], names[3]]
    page.get_by_role("button", name="Document").press("Enter")
    page.get_by_label("Find by name").fill("ESSAY")
    assert get_visible_names(page) == [names[2], names[1]]
    page.get_by_role("radio", name="partly machine").check()
    page.get_by_role("link", name="essay 9").click()
    report = download(page, "Download report", tmp_path)
    page.get_by_role("link", name="All documents").click()
    expect(page.locator("#filter-status")).to_have_text("Showing 1 of 4.")

    content = download(page, "Export CSV", tmp_path).read_text("utf-8-sig")
    rows = list(csv.DictReader(io.StringIO(content)))
    assert [row["document"] for row in rows] == [*names[:3], f"'{names[3]}"]
    class_report = download(page, "Class report", tmp_path)
    for paper in ("A4", "Letter"):
        page.goto(report.as_uri())
        printed = print_pages(page, paper, tmp_path / f"student-{paper}.pdf")
        assert len(printed) <= 2
        assert all(x in " ".join(printed) for x in ("is in bed.", "p-value", "What to do next"))
        page.goto(class_report.as_uri())
        printed = print_pages(page, paper, tmp_path / f"class-{paper}.pdf")
        assert sum(text.count("Machine-text report") for text in printed) == 5
        assert sum("Machine-text report" in text[:30] for text in printed) == 5
    check_screen("class-report")


def test_dropping_a_directory_and_cancelling_its_upload(page, start_server, tmp_path):
    (tmp_path / "9B" / "late").mkdir(parents=True)
    for name in (*range(120), "late/120"):  # a browser lists 100 entries at a time
        (tmp_path / "9B" / f"{name}.txt").write_text("Too short.")
    page.goto(start_server())
    session = page.context.new_cdp_session(page)
    data = {"items": [], "files": [str(tmp_path / "9B")], "dragOperationsMask": 1}
    for event in ("dragEnter", "dragOver", "drop"):
        session.send("Input.dispatchDragEvent", {"type": event, "x": 300, "y": 300, "data": data})
    expect(page.locator("#selection")).to_have_text("121 files: 9B")

    page.route("**/checks", lambda route: None, times=1)  # stalls the request
    page.get_by_role("button", name="Check", exact=True).click()
    page.get_by_role("button", name="Cancel").click()
    page.get_by_role("button", name="Check", exact=True).click()
    expect(page.locator("#job-status")).to_have_text("121 of 121 documents checked")
    assert get_visible_names(page)[-2:] == ["9B/119.txt", "9B/late/120.txt"]


def test_rows_arrive_as_they_are_scored_until_the_job_is_cancelled(
    page, start_server, check_screen, method, monkeypatch
):
    monkeypatch.setattr(Runtime, "chunk_characters", 4 * len(HUMAN_TEXT))
    method.pause()
    page.goto(start_server())
    texts = {f"{seed}.txt": make_variant(HUMAN_TEXT, seed) for seed in range(9)}
    page.get_by_label("Choose files").set_input_files(to_payloads(texts))
    page.get_by_role("button", name="Check", exact=True).click()
    expect(page.locator("#job-status")).to_have_text("0 of 9 documents checked")
    method.permits.release()
    expect(page.locator("#list tbody tr")).to_have_count(1)
    check_screen("progress")

    page.get_by_role("button", name="Cancel").click()
    expect(page.locator("#job-status")).to_have_text("Cancelled. 1 of 9 documents checked")
    method.resume()
    page.reload()
    assert get_visible_names(page) == ["0.txt"]
    assert len(method.batches) == 2


def test_calibrating_and_choosing_the_calibration_next_time(
    page, start_server, check_screen, method
):
    texts = {f"{seed}.txt": make_variant(MACHINE_TEXT, seed) for seed in range(30)}
    method.pause()
    page.goto(start_server())
    page.get_by_role("navigation").get_by_role("link", name="Calibrate").click()
    archive = create_zip(texts | {"short.txt": "Too short."})
    page.get_by_label("Choose files").set_input_files(to_payloads({"2019.zip": archive}))
    page.get_by_label("Who wrote them?").fill("Year 13 essays <b>2019")
    page.get_by_role("button", name="Score the past work").click()
    expect(page.locator("#job-status")).to_have_text("0 of 30 texts scored")
    check_screen("calibration-progress")
    method.resume()

    expect(page.locator("#comparison .headline")).to_have_text("Yes. These writers score higher.")
    expect(page.locator("#support .headline")).to_contain_text("5 of 100")
    expect(page.get_by_role("row", name="1 of 100")).to_contain_text("add 69 more")
    page.get_by_text("Why 1 was left out").click()
    check_screen("calibration-review")
    page.get_by_role("button", name="Save and use it").click()
    expect(page.locator("#calibration-help")).to_contain_text("30 texts from Year 13 essays <b>")

    page.goto(start_server())  # a new server, with the same calibration directory
    page.get_by_label("Compare with").select_option(label="Year 13 essays <b>2019")
    page.reload()
    highest = max(texts.values(), key=lambda text: method.predict_logits([text])[0])
    page.get_by_label("Or paste a text").fill(highest)  # its p-value is 2/31
    page.get_by_role("button", name="Check", exact=True).click()
    expect(page.locator(".verdict")).to_have_text("inconclusive")
    expect(page.locator(".finding")).to_contain_text("30 texts from Year 13 essays <b>2019")
    check_screen("inconclusive")

    page.get_by_role("link", name="Calibrate").click()
    check_screen("calibrations")
    page.get_by_role("button", name="Delete Year 13").click()
    expect(page.locator("#saved")).to_have_count(0)


def test_the_page_of_expired_results(browser, start_server):
    with browser.new_page() as page:  # Chromium logs the status 404 as a console error
        assert page.goto(f"{start_server()}/checks/{'0' * 64}").status == 404
        expect(page.get_by_text("These results have expired")).to_be_visible()
        assert Axe().run(page).violations_count == 0


def test_signing_in_and_trying_the_api(page, start_server, check_screen):
    page.goto(start_server(key=KEY))
    page.get_by_label("Access key").fill("wrong")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_have_text("That key is wrong.")
    check_screen("login")
    page.get_by_label("Access key").fill(KEY)
    page.keyboard.press("Enter")

    page.get_by_role("link", name="API").click()
    expect(page.get_by_text("/v1/detect")).to_be_visible()
    check_screen("api")
    page.get_by_text("/v1/detect").click()
    page.get_by_role("button", name="Try it out").click()
    page.get_by_role("button", name="Execute").click()
    expect(page.locator(".live-responses-table")).to_contain_text("under 50 words")
