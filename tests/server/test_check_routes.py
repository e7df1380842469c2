import csv
import io
import weakref

import pytest
from selectolax.lexbor import LexborHTMLParser

from mgc_jax.server.check_routes import CheckJob
from tests.server.fakes import (
    HUMAN_TEXT,
    MACHINE_TEXT,
    MARKUP,
    MIXED_TEXT,
    PROMPT,
    make_variant,
    to_parts,
    wait_for_job,
    wait_until,
)

FILES = to_parts({f"={MARKUP}.txt": MIXED_TEXT.encode(), "Zoë.txt": HUMAN_TEXT.encode()})
PAGE_PATHS = ["", "/documents/1", "/documents/1/report.html", "/report.html"]


def select_texts(response, selector):
    return [node.text() for node in LexborHTMLParser(response.text).css(selector)]


def test_only_the_visitor_who_started_a_job_can_reach_it(client):
    url = wait_for_job(client, client.post("/checks", files=FILES))
    job_url = url.replace("checks", "jobs")
    requests = [("GET", url + path) for path in (*PAGE_PATHS, "/progress", "/results.csv")]
    requests += [("POST", f"{job_url}/cancel"), ("POST", f"{job_url}/delete")]
    own_cookies = dict(client.cookies)
    for cookies in ({}, {"mgc_visitor": "0" * 64}):
        client.cookies = cookies
        assert {client.request(*request).status_code for request in requests} == {404}
        assert url not in client.get("/").text
    client.cookies = own_cookies
    assert url in client.get("/").text
    assert all(client.request(*request).is_success for request in requests)


def test_names_stay_text_in_pages_headers_and_the_csv(client):
    url = wait_for_job(client, client.post("/checks", files=FILES))
    for path in PAGE_PATHS:
        response = client.get(url + path)
        assert f"={MARKUP}.txt" in select_texts(response, "bdi")
        assert select_texts(response, "[onerror]") == []
    disposition = client.get(f"{url}/documents/2/report.html").headers["Content-Disposition"]
    assert disposition == "attachment; filename*=UTF-8''0002-Zo%C3%AB-txt.html"
    rows = list(csv.reader(io.StringIO(client.get(f"{url}/results.csv").content.decode())))
    share = len(MIXED_TEXT.split("\n\n")[1].split()) / len(MIXED_TEXT.split())
    assert [row[:3] for row in rows[1:]] == [
        [f"'={MARKUP}.txt", "partly machine", f"{share:.0%}"],
        ["Zoë.txt", "not flagged", ""],
    ]
    assert rows[0][0].startswith("\ufeff")


def test_loose_files_are_searched_for_a_shared_prompt(client):
    texts = {f"{n}.txt": f"{PROMPT}\n\n{make_variant(HUMAN_TEXT, n)}".encode() for n in range(6)}
    url = wait_for_job(client, client.post("/checks", files=to_parts(texts)))
    assert select_texts(client.get(url), "#templates blockquote") == [PROMPT]


def test_a_prompt_file_is_excluded_and_an_unreadable_one_is_refused(client):
    fields = {"text": f"{PROMPT}\r\n\r\n{HUMAN_TEXT}"}
    files = to_parts({"task.html": f"<p>{PROMPT}".encode()}, "prompt_files")
    url = wait_for_job(client, client.post("/checks", data=fields, files=files))
    assert [text.strip() for text in select_texts(client.get(url), ".text .excluded")] == [PROMPT]
    files = to_parts({"task.docx": b"PK"}, "prompt_files")
    response = client.post("/checks", data=fields, files=files)
    assert response.status_code == 422
    assert "task.docx is damaged" in response.json()["detail"]


@pytest.mark.parametrize("ending", ["expiry", "deletion"])
def test_a_job_that_ends_frees_its_texts_and_its_slot(create_client, ending):
    client = create_client(max_jobs=1)
    url = wait_for_job(client, client.post("/checks", data={"text": MACHINE_TEXT}))
    assert client.post("/checks", data={"text": HUMAN_TEXT}).status_code == 429
    (job,) = client.app.state.service.jobs.list_jobs(client.cookies["mgc_visitor"], CheckJob)
    analysis = weakref.ref(job.futures[0].result())
    job.progress.last_use_time -= 3590
    assert client.get(url).status_code == 200
    job.progress.last_use_time -= 3590  # the visit has postponed the expiry
    assert client.get(url).status_code == 200
    if ending == "expiry":
        job.progress.last_use_time -= 3601
    else:
        client.post(f"/jobs/{job.id}/delete")
    del job
    assert "have expired" in client.get(url, headers={"Accept": "text/html"}).text
    assert analysis() is None
    assert client.post("/checks", data={"text": HUMAN_TEXT}).status_code == 201


def test_a_job_expires_without_any_further_request(create_client):
    client = create_client(expiry_seconds=0.05)
    assert client.post("/checks", data={"text": HUMAN_TEXT}).status_code == 201
    wait_until(lambda: not client.app.state.service.jobs._jobs)
