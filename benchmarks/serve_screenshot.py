"""Makes docs/serve.png: the example's class list and one of its documents, side by side.

python -m benchmarks.serve_screenshot [--model DIR]

It needs `chromium`. The pages use the fonts Inter and Charis SIL if they are installed.
"""

import argparse
import base64
import shutil
from pathlib import Path

from playwright.sync_api import sync_playwright

from benchmarks.server_process import start_server

_OUTPUT_PATH = Path(__file__).parents[1] / "docs" / "serve.png"
_WIDTH, _HEIGHT, _GAP = 860, 1040, 12
_SCORING_TIMEOUT_MS = 300_000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", help="default: the shipped detector")
    with start_server(parser.parse_args().model) as server, sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.set_viewport_size({"width": _WIDTH, "height": _HEIGHT})
        page.goto(server.url)
        page.get_by_role("button", name="Try an example").click()
        page.get_by_role("link", name="Export CSV").wait_for(timeout=_SCORING_TIMEOUT_MS)
        page.mouse.move(0, 0)
        images = [page.screenshot()]

        rows = page.locator("#list tr[data-outcome=partly_machine]")
        if not rows.count():
            page.get_by_role("button", name="Result").click()
            rows = page.locator("#list tbody tr")
        rows.first.get_by_role("link").click()
        page.locator(".text").wait_for()
        page.locator(".document").evaluate("element => scrollTo(0, element.offsetTop - 16)")
        images.append(page.screenshot())

        page.goto("about:blank")
        page.set_viewport_size({"width": 2 * _WIDTH + _GAP, "height": _HEIGHT})
        sources = (f"data:image/png;base64,{base64.b64encode(x).decode()}" for x in images)
        style = f"margin: 0; display: flex; gap: {_GAP}px; background: #c9ced6"
        page.set_content(f'<body style="{style}">' + "".join(f'<img src="{x}">' for x in sources))
        page.screenshot(path=_OUTPUT_PATH)


if __name__ == "__main__":
    main()
