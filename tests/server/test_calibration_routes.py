import json

import numpy as np
import pytest

from mgc_jax.artifacts.model_directory import read_calibration, write_training_hashes
from mgc_jax.evaluation.calibration import Calibration
from mgc_jax.server.calibration_review import compare_populations, get_rate_upper_bound
from mgc_jax.text.records import compute_content_hash
from tests.server.fakes import HUMAN_TEXT, MACHINE_TEXT, make_variant, to_parts, wait_for_job

KEY = "correct-horse-battery"
TEXTS = [make_variant(HUMAN_TEXT, seed) for seed in range(21)]


def calibrate(client, texts, extra_rows=()):
    rows = [*({"text": text} for text in texts), *extra_rows]
    files = to_parts({"past.jsonl": "\n".join(map(json.dumps, rows)).encode()})
    response = client.post("/calibrations/jobs", files=files, data={"population": "class 4"})
    return wait_for_job(client, response)


def save(client, url):
    """Returns the calibration's id."""
    return client.post(f"{url}/save").url.params["calibration"]


def test_the_saved_calibration_is_that_of_the_python_api(client, detector, tmp_path):
    write_training_hashes(detector.directory, np.array([compute_content_hash(TEXTS[0])]))
    extra_rows = [{"text": MACHINE_TEXT, "label": label} for label in ("machine", "AI")]
    url = calibrate(client, [*TEXTS, TEXTS[1], "Too short."], extra_rows)
    assert "20 texts scored, 5 left out" in client.get(url).text
    assert save(client, url) == save(client, url)

    (path,) = (x for x in (tmp_path / "calibrations").rglob("*") if x.is_file())
    expected = detector.calibrated(TEXTS[1:], "class 4", fpr=0.05).calibration
    assert read_calibration(path.parent) == expected
    assert TEXTS[1][:20] not in path.read_text()


def test_a_chosen_calibration_brings_its_own_rate_and_no_other_figures(create_client):
    client = create_client()
    calibration_id = save(client, calibrate(client, TEXTS))
    client = create_client()  # a restarted server, and another browser
    fields = {"text": MACHINE_TEXT, "calibration": calibration_id}
    page = client.get(wait_for_job(client, client.post("/checks", data=fields))).text
    assert "5 of 100 honest writers would be flagged. That was measured on 21 texts" in page
    assert ("was not measured" in page, "paraphrased answers" in page) == (True, False)
    client.post(f"/calibrations/{calibration_id}/delete")
    assert "was deleted" in client.post("/checks", data=fields).json()["detail"]


def test_with_a_key_a_calibration_is_private_to_its_browser(create_client):
    client = create_client(key=KEY)
    client.headers["Authorization"] = f"Bearer {KEY}"
    url = calibrate(client, TEXTS)
    calibration_id, own_cookies = save(client, url), dict(client.cookies)
    client.cookies = {}
    assert "class 4" not in client.get("/").text + client.get("/calibrations").text
    assert client.post(f"{url}/save").status_code == 404
    fields = {"text": HUMAN_TEXT, "calibration": calibration_id}
    assert client.post("/checks", data=fields).status_code == 422
    client.post(f"/calibrations/{calibration_id}/delete")
    client.cookies = own_cookies
    assert "class 4" in client.get("/").text


@pytest.mark.parametrize("texts", [TEXTS[:8], ["Too short."]])
def test_too_few_texts_cannot_be_saved(client, texts):
    url = calibrate(client, texts)
    assert "There are too few texts" in client.get(url).text
    assert client.post(f"{url}/save").status_code == 422


def test_a_model_without_a_calibration_can_get_one(create_client, detector):
    client = create_client(detector.with_calibration(Calibration.create_empty()))
    assert "gives no verdicts until" in client.get("/").text
    assert client.post("/checks", data={"text": HUMAN_TEXT}).status_code == 422
    url = calibrate(client, TEXTS)
    assert "Save and use it" in client.get(url).text
    fields = {"text": HUMAN_TEXT, "calibration": save(client, url)}
    assert client.post("/checks", data=fields).status_code == 201


def test_the_comparison_detects_a_shift_and_rarely_reports_a_false_one():
    samples = np.random.default_rng(0).random((500, 30))
    false_rate, power = (
        np.mean([compare_populations(sample**exponent, 0.01).scores_higher for sample in samples])
        for exponent in (1, 3)
    )
    assert false_rate < 0.05
    assert power > 0.95


@pytest.mark.parametrize(("text_count", "fpr", "rank"), [(30, 0.05, 1), (250, 0.01, 2)])
def test_the_upper_bound_matches_a_simulation(text_count, fpr, rank):
    scores = np.sort(np.random.default_rng(0).random((4000, text_count)))
    expected = np.quantile(1 - scores[:, -rank], 0.95)
    assert get_rate_upper_bound(text_count, fpr) == pytest.approx(expected, rel=0.05)
