import json
import pickle

import pyarrow
import pytest

from mgc_jax.data.detector.readers import benchmarks
from mgc_jax.data.detector.readers.registry import READERS
from mgc_jax.data.detector.samples import Snapshot
from mgc_jax.data.detector.sources import Repository
from mgc_jax.errors import UserError
from mgc_jax.text.records import Document, RawCorpus, make_pair
from tests.data.detector.factories import make_source

HUMAN_TEXT, MACHINE_TEXT = "I wrote this in the train.", "This is the work of a model."


def read_samples(reader, contents, **source_fields):
    files = {}
    for path, content in contents.items():
        if isinstance(content, dict | list):
            content = json.dumps(content)
        files[path] = content if isinstance(content, bytes) else content.encode()
    repository = Repository(name="owner/corpus", commit="abc")
    return list(READERS[reader](Snapshot(make_source(**source_fields), repository, files)))


def make_arrow_stream(texts):
    table, sink = pyarrow.table({"text": texts}), pyarrow.BufferOutputStream()
    with pyarrow.ipc.new_stream(sink, table.schema) as writer:
        writer.write_table(table)
    return sink.getvalue().to_pybytes()


def make_speechmap_line(compliance, text):
    response = {"choices": [{"message": {"content": text}}]}
    return json.dumps({"compliance": compliance, "question_id": "q", "response": response}) + "\n"


HART_RECORD = "# id\n7\n# domain\narxiv\n{}# generation\n" + MACHINE_TEXT + "\n=======\n"
REVIEW_HEADER = "Hotel Name,Upside_Review,Downside_Review\r\n"
# By reader: the files, and the expected (text, task, generator, domain) of each sample.
CASES = {
    "faid": (
        {
            "data/Unseen_Domain/human-text/a.jsonl": {"text": HUMAN_TEXT},
            "data/FAIDSet/human-text/a.jsonl": {"text": HUMAN_TEXT},
            "data/Unseen_Generator/human---gpt-text/a.jsonl": {"text": MACHINE_TEXT},
            "data/Unseen_Generator/gpt-text/a.jsonl": {"text": "Đây là một bài viết ngắn."},
        },
        [(HUMAN_TEXT, "human", None, "ielts_essay"), (MACHINE_TEXT, "rewrite", "gpt", "abstract")],
    ),
    "freeflow": (
        {"a.json": {"result": MACHINE_TEXT, "model": "lab/Model-1"}, "b.json": {"model": "m"}},
        [(MACHINE_TEXT, "generate", "model-1", "")],
    ),
    "glimpse": (
        {"xsum_gpt-4.raw_data.json": {"original": [HUMAN_TEXT], "sampled": [MACHINE_TEXT]}},
        [(HUMAN_TEXT, "human", None, "news"), (MACHINE_TEXT, "continue", "gpt-4", "news")],
    ),
    "slop_score": (
        {
            "data/prompts.json": [f"prompt {n}" for n in range(151)],
            "results/m-4.5.json": {
                "run": {"samples": [{"prompt": f"prompt {n}", "output": "A."} for n in (149, 150)]}
            },
        },
        [("A.", "generate", "m-4.5", "story"), ("A.", "generate", "m-4.5", "essay")],
    ),
    "speechmap": (
        {
            "compliance_eu_criticism_lab_m_1.jsonl": make_speechmap_line("COMPLETE", MACHINE_TEXT)
            + make_speechmap_line("DENIAL", MACHINE_TEXT)
            + make_speechmap_line("COMPLETE", f"</think> {MACHINE_TEXT}")
        },
        [(MACHINE_TEXT, "generate", "m_1", "")],
    ),
    "ghostbuster": (
        {"reuter/human/A/1.txt": HUMAN_TEXT, "other/undetectable/1.txt": MACHINE_TEXT},
        [
            (HUMAN_TEXT, "human", None, "news"),
            (MACHINE_TEXT, "humanise", "undetectable.ai", "various"),
        ],
    ),
    "hart": (
        {
            "a/origin/a.txt": HART_RECORD.format(""),
            "a/annotated/a.txt": HART_RECORD.format("# url\nhttps://www.tool.example/x\n")
            + HART_RECORD.format(""),
        },
        [
            (MACHINE_TEXT, "generate", "unknown", "abstract"),
            (MACHINE_TEXT, "humanise", "tool.example", "abstract"),
            (MACHINE_TEXT, "humanise", "unknown+human-editor", "abstract"),
        ],
    ),
    "hotel_reviews": (
        {
            "data/real_reviews/a.csv": REVIEW_HEADER + 'Inn,"Quiet, clean.",Cold.\r\n',
            "data/generated_reviews/a.csv": REVIEW_HEADER + "Inn,Superb.,\r\n",
        },
        [("Quiet, clean.\nCold.", "human", None, ""), ("Superb.", "generate", "gpt-4", "")],
    ),
    "adversarial_paraphrases": (
        {"a.arrow": make_arrow_stream([MACHINE_TEXT])},
        [(MACHINE_TEXT, "humanise", "llama-3-8b-instruct", "")],
    ),
    "outfox": (
        {
            "data/common/valid/valid_humans.pkl": pickle.dumps([HUMAN_TEXT]),
            "data/dipper/chatgpt/test_attacks.pkl": pickle.dumps([MACHINE_TEXT]),
        },
        [
            (HUMAN_TEXT, "human", None, "outfox-valid-essay"),
            (MACHINE_TEXT, "generate", "chatgpt+dipper", "outfox-test-essay"),
        ],
    ),
}


@pytest.mark.parametrize("reader", CASES)
def test_reader_labels_its_texts(reader):
    contents, expected = CASES[reader]
    samples = read_samples(reader, contents)
    assert [(s.text, s.task, s.generator, s.domain) for s in samples] == expected


def test_ghostbuster_pairs_a_text_with_one_gpt_variant():
    authors = [
        "human",
        "claude",
        "gpt",
        "gpt_prompt1",
        "gpt_prompt2",
        "gpt_semantic",
        "gpt_writing",
    ]
    samples = read_samples("ghostbuster", {f"wp/{author}/3.txt": author for author in authors})
    assert [sample.generator for sample in samples] == [None, "claude", "gpt-3.5-turbo"]
    assert {sample.group for sample in samples} == {"wp-3"}


def test_pickle_that_refers_to_a_global_is_refused():
    contents = {"data/common/test/test_humans.pkl": pickle.dumps([range(3)])}
    with pytest.raises(UserError, match=r"test_humans.pkl .* global builtins.range"):
        read_samples("outfox", contents)


def test_paralfqa_keeps_its_pairs_and_upstream_splits(monkeypatch):
    corpus = RawCorpus({"test": lambda: make_pair("1", HUMAN_TEXT, MACHINE_TEXT)}, True, False)
    monkeypatch.setattr(benchmarks, "load_paralfqa", lambda: corpus)
    assert [(s.text, s.task, s.group, s.split) for s in read_samples("paralfqa", {})] == [
        (HUMAN_TEXT, "human", "test-0", "test"),
        (MACHINE_TEXT, "rewrite", "test-0", "test"),
    ]


@pytest.mark.parametrize(("split", "rewrite_count"), [("train", 3), ("test", 1)])
def test_l2r_test_domains_have_one_rewrite_per_text(monkeypatch, split, rewrite_count):
    human = Document("h", HUMAN_TEXT, 0, domain="l2r-Sports")
    rewrites = [human._replace(text=MACHINE_TEXT, label=1, generator=name) for name in "abc"]
    monkeypatch.setattr(benchmarks, "read_l2r", lambda: [[human, *rewrites]])
    samples = read_samples("l2r", {}, split_overrides={"l2r-Sports": split})
    assert [sample.task for sample in samples] == ["human"] + ["rewrite"] * rewrite_count
    assert {sample.group for sample in samples} == {"i wrote this in the train"}
