import collections

from mgc_jax.data.detector import sampling
from mgc_jax.data.detector.passages import BREAK, extract_passages
from mgc_jax.data.detector.samples import Sample
from tests.data.detector.factories import make_prose, make_source


def test_passages_are_disjoint_and_never_span_a_break():
    sections = [[make_prose(f"{s}-{p}", 40) for p in range(30)] for s in range(2)]
    paragraphs = [*sections[0], BREAK, *sections[1], "See https://example.org for the full list."]
    passages = extract_passages(paragraphs, "seed")
    used_paragraphs = [paragraph for passage in passages for paragraph in passage.split("\n\n")]
    assert len(set(used_paragraphs)) == len(used_paragraphs) >= 58
    for passage in passages:
        assert 80 <= len(passage.split()) <= 700
        assert any(passage in "\n\n".join(section) for section in sections)


def test_long_paragraph_is_split_between_sentences():
    paragraph = make_prose(0, 2000)
    passages = extract_passages([paragraph], "seed")
    assert len(passages) >= 3
    assert all(passage in paragraph and passage.endswith(".") for passage in passages)


def test_passage_limits():
    samples = [Sample(make_prose(n), str(n % 4)) for n in range(20)]
    rejected = [samples[0], Sample(make_prose(99, 70), "short"), Sample("Ein Wort. " * 50, "de")]
    assert sorted(sampling.select_samples(samples + rejected, make_source())) == sorted(samples)
    assert len(sampling.select_samples(samples, make_source(max_rows=7))) == 7
    selected = sampling.select_samples(samples, make_source(max_rows_per_group=2))
    assert sorted(sample.group for sample in selected) == list("00112233")


def test_byte_budget_is_shared_among_generators_and_keeps_pairs(monkeypatch):
    sizes = {"rare": 2, "first": 50, "second": 30}
    samples = [
        Sample(make_prose(f"{generator}{n}").ljust(780), str(n % 30), "generate", generator)
        for generator, size in sizes.items()
        for n in range(size)
    ]
    monkeypatch.setattr(sampling, "MAX_GENERATION_BYTES", 22_000)  # 22 rows of 780 + 220 bytes
    selected = sampling.select_samples(samples, make_source(sampling="generations"))
    groups = collections.defaultdict(list)
    for sample in selected:
        groups[sample.generator].append(sample.group)
    assert {name: len(rows) for name, rows in groups.items()} == {
        "rare": 2,
        "first": 10,
        "second": 10,
    }
    assert set(groups["first"]) <= set(groups["second"])


def test_verbatim_copy_of_a_human_text_is_not_labelled_machine():
    samples = [Sample(make_prose(0), "g", "rewrite", "model"), Sample(make_prose(0), "g")]
    (selected,) = sampling.select_samples(samples, make_source(sampling="generations"))
    assert selected.task == "human"
