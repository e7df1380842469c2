import os
import re
import signal
import socket
import subprocess
import sys

import httpx2
import pytest

from mgc_jax import Detector
from tests.fakes import create_zip, make_essay


def test_a_missing_key_or_a_port_in_use_is_refused(mgc, monkeypatch):
    monkeypatch.delenv("MGC_API_KEY", raising=False)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
        mgc("serve", "--port", port).assert_refused(f"--port {port}", "in use")
        mgc("serve", "--port", port, "--allowed-host=essays.example").assert_refused("MGC_API_KEY")


@pytest.mark.slow
def test_the_command_serves_offline_logs_nothing_and_cleans_up(calibrated, tmp_path):
    code = (  # a shell's background job inherits an ignored SIGINT
        "import signal, sys; signal.signal(signal.SIGINT, signal.default_int_handler); "
        "from mgc_jax.cli.main import run_console; sys.exit(run_console())"
    )
    command = [sys.executable, "-c", code, "serve", f"--model={calibrated}", "--port=0"]
    (tmp_path / "temporary").mkdir()
    opened_path, browser_path = tmp_path / "opened", tmp_path / "browser"
    browser_path.write_text(f'#!/bin/sh\necho "$1" > {opened_path}\n')
    browser_path.chmod(0o755)
    environment = os.environ | {
        "HF_HUB_OFFLINE": "1",
        "TMPDIR": str(tmp_path / "temporary"),
        "BROWSER": str(browser_path),
    }
    text = make_essay("machine", 0)
    archive = create_zip({"secret.txt": text, "secret.tex": r"\begin{document}\secret{", "x": ""})
    with subprocess.Popen(
        command, env=environment, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as process:
        try:
            url = re.search(r"http://127\.0\.0\.1:\d+/", process.stdout.readline())[0]
            response = httpx2.post(
                f"{url}v1/detect", files={"files": ("a.zip", archive)}, timeout=60
            )
        finally:
            process.send_signal(signal.SIGINT)
        printed = process.communicate(timeout=60)

    (expected,) = Detector.load(calibrated).score(text)
    assert response.json()["results"][1]["score"] == pytest.approx(expected, abs=1e-4)
    assert (process.returncode, printed) == (130, ("", "Loading the model...\n"))
    assert opened_path.read_text().strip() == url
    assert list((tmp_path / "temporary").iterdir()) == []
