import json
import os
import signal
import subprocess
import sys
import time

import pytest

from mgc_jax.cli.main import main
from mgc_jax.readers.documents import read_labelled_documents
from tests.fakes import TEXTS, read_jsonl

KEY = "sk-test-0123456789"
# A shell starts a background job, such as a test run, with SIGINT ignored.
CONSOLE_SCRIPT = """
import signal
from mgc_jax.cli.main import run_console
signal.signal(signal.SIGINT, signal.default_int_handler)
raise SystemExit(run_console())
"""
CONSOLE = [sys.executable, "-c", CONSOLE_SCRIPT]
BAD_REQUEST = 400, '{"error": {"message": "This text is too long."}}'


@pytest.fixture
def output(tmp_path):
    return tmp_path / "pairs.jsonl"


@pytest.fixture
def build_command(server, write_jsonl, output, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)

    def build_command(texts, *options):
        path = write_jsonl({"id": index, "text": text} for index, text in enumerate(texts))
        required = [f"--output={output}", f"--base-url={server.url}", "--llm=toy"]
        return ["paraphrase", str(path), *required, *options]

    return build_command


@pytest.fixture
def paraphrase(mgc, build_command):
    return lambda texts, *options: mgc(*build_command(texts, *options))


def read_rejections(output):
    return {row["id"]: row["reason"] for row in read_jsonl(output.with_suffix(".jsonl.rejected"))}


def build_response(content, **fields):
    return 200, json.dumps({"choices": [{"message": {"content": content}}], **fields})


def wait_for_requests(server, count, process):
    while len(server.texts) < count:
        assert process.poll() is None
        time.sleep(0.01)


def test_each_reply_is_paired_or_rejected_and_requested_once(paraphrase, server, output):
    responses = [
        "**Sure! Here's the rewritten text:**\n\nA *new* one.\n\nAnd more.",
        "I'm sorry, but I can't assist with that.",
        " ",
        "Half of a|length",
        f"  {TEXTS[4]}",
        "Again and again and|repetition",
    ]
    server.script = {text: [x] for text, x in zip(TEXTS, responses, strict=False)}
    server.delay = 0.05
    for _ in range(2):
        result = paraphrase(TEXTS[:9], "--concurrency=3")
        assert (result.status, sorted(server.texts)) == (0, sorted(TEXTS[:9]))
        assert "holds 4 pairs" in result.out
    assert 1 < server.max_active_count <= 3

    pairs = {row["id"]: row for row in read_jsonl(output)}
    assert pairs["0"]["machine"] == "A *new* one.\n\nAnd more."
    assert (pairs["0"]["human"], pairs["0"]["generator"]) == (TEXTS[0], "toy")
    assert pairs["0"]["prompt"].startswith("Summarize the text.")
    expected = {"1": "refusal", "2": "empty", "3": "cut off", "4": "copy", "5": "repetition"}
    assert read_rejections(output) == expected
    paraphrase(TEXTS[:9], "--prompt=polish").assert_refused("already exists")


def test_a_corpus_directory_does_not_include_rejected_replies(paraphrase, server, tmp_path):
    server.script = {TEXTS[0]: ["Half of a|length"]}
    paraphrase(TEXTS[:3])
    (tmp_path / "rows.jsonl").unlink()
    assert len(read_labelled_documents([tmp_path])) == 4


def test_a_rejected_key_stops_the_job_and_is_never_written(paraphrase, server, output, tmp_path):
    server.script = {TEXTS[1]: [(401, f'{{"error": {{"message": "Bad key {KEY}"}}}}')]}
    result = paraphrase(TEXTS[:9], "--concurrency=1")
    result.assert_refused("401", "OPENAI_API_KEY")
    assert (server.texts, server.keys) == (TEXTS[:2], {f"Bearer {KEY}"})
    assert len(read_jsonl(output)) == 1
    assert KEY not in result.err + "".join(path.read_text() for path in tmp_path.iterdir())


def test_retry_after_sets_the_delay(paraphrase, server, monkeypatch):
    server.script, delays = {TEXTS[0]: [(429, "{}")]}, []
    monkeypatch.setattr(time, "sleep", delays.append)
    assert paraphrase(TEXTS[:1]).status == 0
    assert delays == [7]


@pytest.mark.parametrize(
    ("response", "cause"),
    [
        ((500, "{}"), "answered 500"),
        ("hang", "did not answer in time"),
        ("Half of a|abort", "ended its reply early"),
        ((200, "<html>"), "no chat completion"),
        ((200, '{"choices": []}'), "no chat completion"),
        (build_response(5), "no chat completion"),
    ],
)
def test_the_next_run_retries_a_failed_text(paraphrase, server, response, cause):
    server.script = {TEXTS[1]: [response]}
    result = paraphrase(TEXTS[:3], "--retries=0", "--timeout=2")
    assert (result.status, cause in result.err) == (1, True)
    assert "holds 3 pairs" in paraphrase(TEXTS[:3]).out
    assert sorted(server.texts) == sorted([*TEXTS[:3], TEXTS[1]])


def test_an_aborted_reply_is_retried_in_the_same_run(paraphrase, server, output):
    server.script = {TEXTS[0]: ["Half of a|abort", "A whole one."]}
    assert paraphrase(TEXTS[:1]).status == 0
    assert [row["machine"] for row in read_jsonl(output)] == ["A whole one."]


def test_ten_failures_stop_a_run_but_not_the_next(paraphrase, server, output):
    server.script = {text: [(500, "{}")] * 2 for text in TEXTS[:10]}
    options = "--retries=0", "--concurrency=1"
    paraphrase(TEXTS[:14], *options).assert_refused("10 texts failed in a row")
    assert len(server.texts) == 10
    paraphrase(TEXTS[:14], *options)
    assert [row["human"] for row in read_jsonl(output)] == TEXTS[10:14]


def test_texts_that_always_get_400_are_rejected(paraphrase, server, output):
    server.script = {text: [BAD_REQUEST] * 2 for text in TEXTS[:12]}
    for _ in range(2):
        result = paraphrase(TEXTS[:14], "--concurrency=1")
        assert (result.status, server.texts) == (0, TEXTS[:14])
        assert "12 bad request" in result.out
    assert len(read_jsonl(output)) == 2


def test_400_for_every_text_rejects_none(paraphrase, server, output):
    server.script = {text: [BAD_REQUEST] for text in TEXTS[:3]}
    result = paraphrase(TEXTS[:3])
    assert (result.status, "too long" in result.err, read_rejections(output)) == (2, True, {})
    assert "holds 3 pairs" in paraphrase(TEXTS[:3]).out


def test_an_unsupported_option_stops_the_job(paraphrase, server):
    error = {"message": "Only 1 is supported", "param": "temperature", "code": "unsupported_value"}
    server.script = {TEXTS[0]: [(400, json.dumps({"error": error}))]}
    paraphrase(TEXTS[:3], "--temperature=0", "--concurrency=1").assert_refused("--temperature")
    assert [request["temperature"] for request in server.requests] == [0]


def test_a_cut_off_text_is_requested_again_only_with_a_higher_limit(paraphrase, server):
    server.script = {TEXTS[0]: ["Half of a|length"]}
    for limit in (20, 20, 10, 200):
        result = paraphrase(TEXTS[:1], f"--max-tokens={limit}")
    assert [request["max_tokens"] for request in server.requests] == [20, 200]
    assert (result.status, "Rejected" in result.out) == (0, False)


def test_the_limit_is_renamed_for_a_server_that_rejects_max_tokens(paraphrase, server):
    message = (
        "Unsupported parameter: 'max_tokens' is not supported with this model. "
        "Use 'max_completion_tokens' instead."
    )
    error = {"message": message, "param": "max_tokens", "code": "unsupported_parameter"}
    server.script = {TEXTS[0]: [(400, json.dumps({"error": error}))]}
    assert "holds 2 pairs" in paraphrase(TEXTS[:2], "--max-tokens=50", "--concurrency=1").out
    limits = [{k: v for k, v in request.items() if "max" in k} for request in server.requests]
    assert limits == [{"max_tokens": 50}, *[{"max_completion_tokens": 50}] * 2]


@pytest.mark.parametrize(
    ("word_count", "prompt_tokens", "is_truncated"),
    [(3500, 2050, True), (3500, 4096, True), (3500, 4600, False), (3500, 0, False)],
)
def test_a_truncated_prompt_is_rejected_and_retried_by_the_next_run(
    paraphrase, server, output, word_count, prompt_tokens, is_truncated
):
    text = " ".join(f"word{index}" for index in range(word_count))
    server.script = {text: [build_response("An ending.", usage={"prompt_tokens": prompt_tokens})]}
    assert ("context length" in paraphrase([text]).err) == is_truncated
    assert read_rejections(output) == ({"0": "truncated prompt"} if is_truncated else {})
    assert "holds 1 pairs" in paraphrase([text]).out


def test_list_content_is_read_without_its_reasoning(paraphrase, server, output):
    reasoning = {"type": "thinking", "thinking": [{"type": "text", "text": "A plan."}]}
    parts = [reasoning, {"type": "text", "text": "One. "}, {"type": "text", "text": "Two."}]
    server.script = {TEXTS[0]: [build_response(parts)]}
    paraphrase(TEXTS[:1])
    assert read_jsonl(output)[0]["machine"] == "One. Two."


def test_a_kill_loses_and_repeats_no_finished_row(paraphrase, build_command, server, output):
    server.script = {text: ["hang"] for text in (TEXTS[0], TEXTS[6])}
    with subprocess.Popen([*CONSOLE, *build_command(TEXTS[:12], "--concurrency=2")]) as process:
        wait_for_requests(server, 7, process)
        process.kill()
    assert len(read_jsonl(output)) == 5  # the replies that overtook the first text
    assert paraphrase(TEXTS[:12]).status == 0
    assert sorted(row["human"] for row in read_jsonl(output)) == sorted(TEXTS[:12])
    assert sorted(server.texts) == sorted([*TEXTS[:12], TEXTS[0], TEXTS[6]])


def test_one_interrupt_ends_a_job_whose_server_stalls(build_command, server):
    server.script = {text: ["hang"] for text in TEXTS[:4]}
    with subprocess.Popen([*CONSOLE, *build_command(TEXTS[:8])], stderr=subprocess.PIPE) as process:
        try:
            wait_for_requests(server, 4, process)
            process.send_signal(signal.SIGINT)
            _, errors = process.communicate(timeout=60)
        finally:
            process.kill()
    assert (process.returncode, b"Traceback" in errors) == (130, False)


def test_a_closed_pipe_abandons_no_text(build_command, output, monkeypatch):
    read_end, write_end = os.pipe()
    os.close(read_end)
    with os.fdopen(write_end, "w", buffering=1) as pipe, monkeypatch.context() as patch:
        patch.setattr(sys, "stdout", pipe)
        patch.setattr(sys, "stderr", pipe)
        assert main(build_command(["", *TEXTS[:5]])) == 1
    assert len(read_jsonl(output)) == 5


def test_there_is_no_default_server(mgc, write_jsonl, output):
    result = mgc("paraphrase", write_jsonl([{"text": "One."}]), "--output", output, "--llm=x")
    result.assert_refused("--base-url")
