import concurrent.futures
import dataclasses
import http.client
import json
import logging
import tempfile

import httpx2
import pytest

from mgc_jax import Detector
from mgc_jax.server.scheduler import Scheduler
from tests.fakes import create_zip, make_essay
from tests.server.fakes import (
    HUMAN_TEXT,
    MACHINE_TEXT,
    MARKUP,
    MIXED_TEXT,
    PROMPT,
    make_variant,
    to_parts,
    wait_until,
)


def get_results(response):
    assert response.status_code == 200, response.text
    return response.json()["results"]


def to_rows(results):
    return json.loads(json.dumps([dataclasses.asdict(result) for result in results]))


@pytest.fixture
def submitted(monkeypatch):
    """The futures of each request that has reached the scheduler."""
    requests, submit = [], Scheduler.submit

    def record_futures(*arguments):
        requests.append(futures := submit(*arguments))
        return futures

    monkeypatch.setattr(Scheduler, "submit", record_futures)
    return requests


def test_files_get_the_rows_of_mgc_detect(create_client, calibrated, mgc, tmp_path, monkeypatch):
    essays = [make_essay(side, 500 + n) for n in range(3) for side in ("human", "machine")]
    contents = {f"9B/{n}.txt": f"{PROMPT}\n\n{text}".encode() for n, text in enumerate(essays)}
    contents |= {
        "alone.md": f"{PROMPT}\n\n{essays[1]}".encode(),
        "late.zip": create_zip({"a.txt": essays[2], "b.png": b"\x89PNG\r\n\x1a\n"}),
        "rows.csv": f'name,essay\nAnn,"{essays[3].replace(chr(34), "")}"\nBen,\n'.encode(),
        "broken.docx": b"PK",
    }
    monkeypatch.chdir(tmp_path)
    (tmp_path / "9B").mkdir()
    for name, content in contents.items():
        (tmp_path / name).write_bytes(content)
    paths = dict.fromkeys(name.partition("/")[0] for name in contents)
    options = ["--text-column=essay", "--id-column=name", "--fpr=0.05", "--output=-"]
    lines = mgc("detect", *paths, "--model", calibrated, *options).out.splitlines()
    expected = [json.loads(line) for line in lines]

    fields = {"text_column": "essay", "id_column": "name", "fpr": "0.05"}
    client = create_client(Detector.load(calibrated))
    actual = get_results(client.post("/v1/detect", files=to_parts(contents), data=fields))
    scores = [[row.pop("score") for row in rows] for rows in (actual, expected)]
    assert scores[0] == pytest.approx(scores[1], abs=1e-4)
    assert actual == expected
    assert {row["verdict"] for row in actual} == {"machine", "human", "error"}
    assert (actual[0]["excluded"][0]["kind"], actual[6]["excluded"]) == ("template", [])


def test_texts_get_the_results_of_the_python_api(client, detector):
    texts = [f"{PROMPT}\n\n{HUMAN_TEXT}", MIXED_TEXT, MACHINE_TEXT, "Too short.", ""]
    body = {"texts": texts, "fpr": 0.05, "exclude_texts": [PROMPT]}
    rows = get_results(client.post("/v1/detect", json=body))
    assert rows == to_rows(detector.detect(texts, 0.05, PROMPT))
    assert [row["verdict"] for row in rows] == ["human", "machine", "machine", "abstain", "error"]
    assert get_results(client.post("/v1/detect", json={"texts": []})) == []


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ('{"texts": "secret"}', "texts: Input should be a valid array"),
        ('{"texts": ["secret", null]}', "texts.1: "),
        ('{"texts": ["secret"], "fpr": 1}', "fpr: "),
        ('{"texts": ["secret"], "fpr": NaN}', "fpr: "),
        ('{"texts": ["secret"], "fpr": 0.0001}', "too few calibration texts"),
        ('{"texts": ["secret"], "frp": 0.1}', "frp: "),
        ('{"texts": ["secret\\ud800"]}', "Invalid JSON"),
        ("[" * 10_000, "Invalid JSON"),
        (json.dumps({"texts": [0] * 1000}), "texts.0: "),
        (json.dumps(dict.fromkeys(range(1000))), "many unknown fields"),
    ],
    ids=range(10),
)
def test_an_invalid_body_is_explained_and_not_repeated(client, content, expected):
    headers = {"Content-Type": "application/json"}
    response = client.post("/v1/detect", content=content, headers=headers)
    assert (response.status_code, "secret" in response.text) == (422, False)
    assert expected in response.json()["detail"]


def test_file_names_stay_text_and_leave_nothing_behind(
    create_client, tmp_path, monkeypatch, caplog
):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    caplog.set_level(logging.DEBUG, "mgc_jax")
    long_name = "é" * 300 + ".txt"
    names = ["../../a.txt", "a.txt", "/b/c.txt", "b/.DS_Store", "-", long_name, MARKUP, ".."]
    parts = [("files", (name, HUMAN_TEXT.encode())) for name in names]
    rows = get_results(create_client().post("/v1/detect", files=parts))
    expected = ["a.txt", "a.txt (2)", "b/c.txt", "-", long_name, MARKUP, "unnamed"]
    assert [(row["id"], row["verdict"]) for row in rows] == [(x, "human") for x in expected]
    assert [path.name[:11] for path in tmp_path.rglob("*")] == ["mgc-uploads"]
    assert caplog.records == []


def test_a_failing_text_fails_no_other_and_is_not_printed(client, method, monkeypatch, capsys):
    def score_unless_mixed(text, score_text=method._score_text):
        if "night" in text:
            raise ValueError(text)
        return score_text(text)

    monkeypatch.setattr(method, "_score_text", score_unless_mixed)
    rows = get_results(client.post("/v1/detect", json={"texts": [MIXED_TEXT, MACHINE_TEXT]}))
    assert [row["verdict"] for row in rows] == ["error", "machine"]
    printed = capsys.readouterr().err
    assert ("ValueError" in printed, "last bus" in printed) == (True, False)


@pytest.mark.parametrize(
    ("limits", "arguments"),
    [
        ({"max_json_bytes": 99}, {"json": {"texts": [HUMAN_TEXT]}}),
        ({"max_upload_bytes": 99}, {"files": to_parts({"a.txt": HUMAN_TEXT.encode()})}),
        ({"max_documents": 2}, {"json": {"texts": ["a"] * 3}}),
        ({"max_documents": 2}, {"files": [("files", ("a.txt", b"a"))] * 200}),
        (
            {"max_documents": 2},
            {"files": to_parts({"a.zip": create_zip(dict.fromkeys("abc", ""))})},
        ),
        ({"max_words": 200}, {"json": {"texts": [HUMAN_TEXT] * 2}}),
        ({"max_characters": 999}, {"files": to_parts({"a.zip": create_zip({"a": "a" * 1000})})}),
        ({"max_prompt_characters": 9}, {"json": {"texts": ["a"], "exclude_texts": [PROMPT]}}),
        (
            {"max_json_bytes": 99},
            {"content": iter([b" " * 60] * 2), "headers": {"Content-Type": "application/json"}},
        ),
    ],
)
def test_a_request_past_a_limit_gets_413_before_any_scoring(
    create_client, method, limits, arguments
):
    response = create_client(**limits).post("/v1/detect", **arguments)
    assert (response.status_code, method.batches) == (413, [])
    assert response.json()["detail"].startswith("The limit")


def open_request(url, length, body=b""):
    """Sends a request's headers and `body`, without waiting for the response."""
    connection = http.client.HTTPConnection(url.removeprefix("http://"), timeout=60)
    headers = {"Content-Type": "application/json", "Content-Length": str(length)}
    connection.request("POST", "/v1/detect", body, headers)
    return connection


def test_a_body_is_refused_before_it_is_sent(start_server):
    url = start_server(max_large_bodies=1, body_timeout_seconds=1)
    assert open_request(url, 2**40).getresponse().status == 413
    connections = [open_request(url, 2**21) for _ in range(2)]
    assert httpx2.post(f"{url}/v1/detect", json={"texts": ["Hi."]}).status_code == 200
    assert sorted(connection.getresponse().status for connection in connections) == [408, 429]


def test_concurrent_requests_share_a_batch_until_the_queue_is_full(
    create_client, detector, method, submitted
):
    client, texts = (
        create_client(max_queued_requests=4),
        [make_variant(MIXED_TEXT, n) for n in range(5)],
    )
    method.pause()
    with concurrent.futures.ThreadPoolExecutor(5) as pool:
        responses = [pool.submit(client.post, "/v1/detect", json={"texts": texts[:1]})]
        wait_until(lambda: method.batches)
        responses += [
            pool.submit(client.post, "/v1/detect", json={"texts": [x]}) for x in texts[1:]
        ]
        wait_until(lambda: len(submitted) == 5)
        refusal = client.post("/v1/detect", json={"texts": texts[:1]})
        method.resume()
    assert (refusal.status_code, refusal.headers["Retry-After"]) == (429, "5")
    assert [len(batch) for batch in method.batches] == [1, 4]
    expected = [to_rows(detector.detect(text)) for text in texts]
    assert [get_results(response.result()) for response in responses] == expected


def test_a_disconnected_clients_texts_are_withdrawn(start_server, method, submitted):
    method.pause()
    body = json.dumps({"texts": [HUMAN_TEXT] * 100}).encode()
    connection = open_request(start_server(), len(body), body)
    wait_until(lambda: method.batches and submitted)
    connection.close()
    (futures,), running_count = submitted, len(method.batches[0])
    wait_until(lambda: all(future.cancelled() for future in futures[running_count:]))
    assert running_count < 50


@pytest.mark.slow
def test_schemathesis_finds_no_server_error(start_server):
    import hypothesis
    import schemathesis
    from schemathesis.checks import not_a_server_error
    from schemathesis.specs.openapi import checks

    schema = schemathesis.openapi.from_url(f"{start_server()}/openapi.json")
    selected_checks = [
        not_a_server_error,
        checks.status_code_conformance,
        checks.content_type_conformance,
        checks.response_schema_conformance,
    ]
    statuses = set()
    for mode in schemathesis.GenerationMode:

        @hypothesis.settings(max_examples=200, suppress_health_check=list(hypothesis.HealthCheck))
        @hypothesis.given(schema["/v1/detect"]["POST"].as_strategy(generation_mode=mode))
        def call_api(case):
            statuses.add(case.call_and_validate(checks=selected_checks).status_code)

        call_api()
    assert {200, 422} <= statuses
