"""Detection in directories and archives: templates, exclusions, shards and the Python API."""

import dataclasses
import json
import random
import shutil
from pathlib import Path

import pytest

from mgc_jax import Detector, UserError
from mgc_jax.readers import document_stream, documents, sharding
from mgc_jax.readers.document_stream import DocumentStream
from tests.fakes import PAIRS, make_essay, read_jsonl
from tests.text.documents import PROMPT

# No two answers have a sentence in common.
ANSWERS = [" ".join(pair["human"] for pair in PAIRS[n : n + 5]) for n in range(0, 30, 5)]
# It has no imperative, so only a comparison of documents can identify it.
PASSAGE = (
    "The harbour at Tenby was rebuilt in stone after the storm, and the town paid for it with a "
    "toll on every barrel of herring landed there for the next forty years."
)
SHARED = [{"kind": "template", "word_count": len(PASSAGE.split())}]


@pytest.fixture
def submissions(tmp_path):
    directory = tmp_path / "class"
    directory.mkdir()
    for index, answer in enumerate(ANSWERS):
        (directory / f"{index}.txt").write_text(f"{PASSAGE}\n\n{answer}")
    return directory


@pytest.fixture
def detect_rows(mgc, calibrated):
    def detect_rows(*words):
        result = mgc("detect", *words, "--model", calibrated, "--output=-")
        return [json.loads(line) for line in result.out.splitlines()]

    return detect_rows


@pytest.mark.parametrize("is_archive", [False, True])
def test_a_shared_passage_is_excluded_and_listed(mgc, calibrated, submissions, is_archive):
    path = shutil.make_archive(submissions, "zip", submissions) if is_archive else submissions
    result = mgc("detect", path, "--model", calibrated, "--output=-")
    rows = [json.loads(line) for line in result.out.splitlines()]
    assert [row["excluded"] for row in rows] == [SHARED] * 6
    expected = Detector.load(calibrated).score(ANSWERS)
    assert [row["score"] for row in rows] == pytest.approx(expected, abs=1e-5)
    assert rows[0]["source"] == f"{path}/0.txt"
    assert PASSAGE in " ".join(result.err.split())


def test_table_rows_and_separate_inputs_share_no_template(detect_rows, submissions, write_jsonl):
    table = write_jsonl(({"text": f"{PASSAGE}\n\n{x}"} for x in ANSWERS), "class/table.jsonl")
    assert [row["excluded"] for row in detect_rows(submissions)] == [SHARED] * 6 + [[]] * 6
    assert not any(row["excluded"] for row in detect_rows(*submissions.glob("*.txt"), table))
    assert not any(row["excluded"] for row in detect_rows(submissions, "--whole-document"))


def test_templates_do_not_depend_on_the_shard_or_on_resuming(detect_rows, submissions):
    (row,) = detect_rows(submissions, "--shard=4/6")
    assert (Path(row["id"]).name, row["excluded"]) == ("4.txt", SHARED)
    stream = DocumentStream([submissions], documents.Columns())
    (last,) = stream.iter_documents(find_templates=True, skip_count=5)
    assert last.templates == (PASSAGE,)


def test_template_detection_parses_a_bounded_sample_once(submissions, monkeypatch):
    names, extract_document = [], documents.extract_document

    def record_name(data, suffix, name):
        names.append(name)
        return extract_document(data, suffix, name)

    monkeypatch.setattr(documents, "extract_document", record_name)
    monkeypatch.setattr(document_stream, "_MAX_SAMPLE_SIZE", 3)
    iterator = DocumentStream([submissions], documents.Columns()).iter_documents(True)
    assert next(iterator).templates == (PASSAGE,)
    assert len(names) == 1 + 3
    assert len(list(iterator)) == 5
    assert len(names) <= 1 + 6  # only the first document can be parsed twice


def test_exclude_text_takes_several_files_of_any_format(detect_rows, write_jsonl, tmp_path):
    (tmp_path / "prompt.html").write_text(f"<p>{PROMPT}</p>")
    (tmp_path / "passage.txt").write_text(PASSAGE)
    table = write_jsonl({"text": x} for x in (f"{PROMPT}\n\n{ANSWERS[0]} {PASSAGE}", ANSWERS[0]))
    options = [f"--exclude-text={tmp_path / name}" for name in ("prompt.html", "passage.txt")]
    with_templates, plain = detect_rows(table, *options, "--whole-document")
    assert with_templates["words"] == plain["words"] == len(ANSWERS[0].split())
    assert with_templates["score"] == pytest.approx(plain["score"], abs=1e-5)


def test_detect_files_equals_the_command(detect_rows, calibrated, submissions, write_jsonl):
    (submissions / "scan.png").write_bytes(b"\x89PNG\r\n\x1a\n")
    table = write_jsonl([{"pupil": "Ann", "essay": f"{ANSWERS[0]} {PASSAGE}"}])
    options = ["--text-column=essay", "--id-column=pupil", "--fpr=0.2"]
    expected = detect_rows(submissions, table, *options, "--exclude-text", submissions / "1.txt")
    detector = Detector.load(calibrated)
    results = detector.detect_files(
        [str(submissions), table],
        fpr=0.2,
        exclude_texts=(submissions / "1.txt").read_text(),
        text_column="essay",
        id_column="pupil",
    )
    assert json.loads(json.dumps([dataclasses.asdict(x) for x in results])) == expected
    assert (results[-2].verdict, results[-1].id) == ("error", "Ann")
    assert len(detector.detect_files(submissions / "0.txt")) == 1
    with pytest.raises(UserError, match=r"paths\[1\]"):
        detector.detect_files([table, None])


def test_outputs_and_logs_in_the_input_directory_move_no_document(mgc, calibrated, submissions):
    def run_shard(index):
        output, report = (submissions / f"0-{index}.{suffix}" for suffix in ("jsonl", "html"))
        options = [f"--shard={index}/2", "--output", output, "--report", report]
        return mgc("detect", submissions, "--model", calibrated, *options)

    assert run_shard(0).status == run_shard(1).status == 0
    assert "already holds 3 rows" in run_shard(0).err
    names = [[Path(x["id"]).stem for x in read_jsonl(submissions / f"0-{i}.jsonl")] for i in (0, 1)]
    assert names == [["0", "2", "4"], ["1", "3", "5"]]

    (submissions / "0-slurm.out").write_text("Detecting")
    stream = DocumentStream([submissions], documents.Columns())
    sources = [x.source for x in stream.iter_documents(False, sharding.Shard(0, 2))]
    assert [Path(source).stem for source in sources if source.endswith(".txt")] == names[0]


def test_calibration_texts_lose_their_template(mgc, ngram, tmp_path):
    rng = random.Random(0)
    words = make_essay("human", 0).lower().replace(".", "").split()
    for name, prefix in (("plain", ""), ("prompted", f"{PASSAGE}\n\n")):
        (tmp_path / name).mkdir()
        rng.seed(0)
        for index in range(10):
            text = " ".join(" ".join(rng.sample(words, 12)).capitalize() + "." for _ in range(6))
            (tmp_path / name / f"{index}.txt").write_text(prefix + text)
        options = ["--model", ngram, "--fpr=0.2", "--output", tmp_path / f"{name}-model"]
        assert mgc("calibrate", tmp_path / name, *options).status == 0
    plain, prompted = (Detector.load(tmp_path / f"{x}-model") for x in ("plain", "prompted"))
    assert prompted.calibration.strata == plain.calibration.strata
