import json
import lzma

import pytest

from mgc_jax.data.detector import build
from mgc_jax.data.detector.corpus import load_detector_corpus
from mgc_jax.data.detector.download import compute_checksum
from mgc_jax.data.detector.sources import Repository, SourceTable
from mgc_jax.errors import UserError
from mgc_jax.text.records import Document
from tests.data.detector.factories import make_prose, make_row, make_source

SPLITS = ["train", "validation", "test", "calibration"]


@pytest.fixture
def corpus_directory(tmp_path):
    directory = tmp_path / "detector"
    directory.mkdir()
    rows = [make_row("Human\u2028text."), make_row("Machine text.", label=1)]
    lines = "".join(json.dumps(row._asdict(), ensure_ascii=False) + "\n" for row in rows)
    for split in SPLITS:
        (directory / f"{split}.jsonl.xz").write_bytes(lzma.compress(lines.encode()))
    return directory


@pytest.fixture
def upstream(github, monkeypatch, tmp_path):
    """Serves a training source, and a test source that repeats one of its texts."""
    training_files = {
        "full_texts/human/1.txt": make_prose("essay"),
        "full_texts/chatgpt/1.txt": f"# Title\n\n{make_prose('machine')} It was cut",
        "full_texts/human/2.txt": make_prose("shared"),
        "full_texts/chatgpt/2.txt": make_prose("partner of the shared text"),
    }
    sources = []
    for name, texts, fields in [
        ("essays", training_files, {"reader": "toefl", "sampling": "generations"}),
        ("blog", {"post.md": make_prose("shared")}, {"reader": "markdown", "split": "test"}),
    ]:
        files = {path: text.encode() for path, text in texts.items()}
        github.responses |= {f"/o/{name}/{name}/{path}": [body] for path, body in files.items()}
        repository = Repository(
            name=f"o/{name}", commit=name, files=tuple(files), checksum=compute_checksum(files)
        )
        fields |= {"domain": "post", "validation_fraction": 0}
        sources.append(make_source(name=name, repositories=(repository,), **fields))
    table = SourceTable(sources=sources, genres={"essay": ("post",)})
    monkeypatch.setattr(build, "load_source_table", lambda: table)
    monkeypatch.setenv("MGC_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.delenv("MGC_DATA_DIR", raising=False)
    return github


def test_rows_become_documents(corpus_directory):
    corpus = load_detector_corpus(corpus_directory)
    shared = {"group": "blog/g", "pair_id": "blog/g", "domain": "blog/post", "genre": "essay"}
    assert list(corpus.splits) == SPLITS
    assert list(corpus.splits["test"]()) == [
        Document("test-1", "Human\u2028text.", 0, task="human", population="blog", **shared),
        Document("test-2", "Machine text.", 1, task="rewrite", generator="model", **shared),
    ]


def test_data_directory_takes_precedence_over_a_build(corpus_directory, upstream, monkeypatch):
    monkeypatch.setenv("MGC_DATA_DIR", str(corpus_directory.parent))
    assert len(list(load_detector_corpus().splits["calibration"]())) == 2
    (corpus_directory / "test.jsonl.xz").unlink()
    with pytest.raises(UserError, match=r"lacks test.jsonl.xz"):
        load_detector_corpus()
    assert upstream.requested_paths == []


@pytest.mark.parametrize(
    "content", [b"text", lzma.compress(b"{}\n" * 99)[:40], lzma.compress(b'{"text": "A."}\n')]
)
def test_damaged_split_is_named(corpus_directory, content):
    (corpus_directory / "train.jsonl.xz").write_bytes(content)
    with pytest.raises(UserError, match=r"line 1 of .*train.jsonl.xz"):
        list(load_detector_corpus(corpus_directory).splits["train"]())


def test_build_cleans_splits_and_removes_leaks(upstream):
    splits = load_detector_corpus().splits
    assert [(d.text, d.label, d.pair_id) for d in splits["train"]()] == [
        (make_prose("essay"), 0, "essays/essays:1"),
        (make_prose("machine"), 1, "essays/essays:1"),
    ]
    assert [(d.text, d.genre) for d in splits["test"]()] == [(make_prose("shared"), "essay")]


def test_build_runs_once_and_deletes_its_downloads(upstream, tmp_path):
    load_detector_corpus()
    upstream.responses.clear()
    assert len(list(load_detector_corpus().splits["train"]())) == 2
    cached_names = {path.name for path in (tmp_path / "cache/corpora").glob("*/*")}
    assert cached_names == {f"{split}.jsonl.xz" for split in SPLITS}


def test_interrupted_build_resumes_at_the_failed_source(upstream, monkeypatch):
    upstream.responses["/o/blog/blog/post.md"].insert(0, 404)
    with pytest.raises(UserError, match="HTTP 404"):
        load_detector_corpus()
    monkeypatch.delitem(build.READERS, "toefl")  # the first source must not be read again
    splits = load_detector_corpus().splits
    assert [len(list(splits[split]())) for split in SPLITS] == [2, 0, 1, 0]
