import collections

import pytest

from mgc_jax.config.schema import DataConfig
from mgc_jax.data.metadata import DocumentMetadata
from mgc_jax.data.sources import load_raw_corpus, summarise_source

ROWS = [{"human": f"Text {i}.", "machine": f"Rewrite of {i}."} for i in range(500)]


def read_splits(**settings):
    splits = load_raw_corpus(DataConfig(**settings)).splits
    return {name: list(read_split()) for name, read_split in splits.items()}


def find_text_pairs(path):
    """Returns the (machine, human) texts that training would pair, over all splits."""
    pairs = []
    for documents in read_splits(path=str(path)).values():
        indices = DocumentMetadata.from_documents(documents).find_pairs()
        pairs += [(documents[machine].text, documents[human].text) for machine, human in indices]
    return sorted(pairs)


def to_labelled_rows(pairs, **get_columns):
    return [
        {"text": pair[side], "label": side} | {name: get(i) for name, get in get_columns.items()}
        for side in ("human", "machine")
        for i, pair in enumerate(pairs)
    ]


def test_paired_rows_split_80_10_10_by_human_text(write_jsonl):
    rows = [
        {"human": f"Text{space}{i}.", "machine": f"Rewrite {len(space)} of {i}."}
        for space in (" ", "  ")
        for i in range(50)
    ]
    path = str(write_jsonl(rows))
    splits = read_splits(path=path)
    sources = [{x.text.split()[-1] for x in documents} for documents in splits.values()]
    assert [len(split_sources) for split_sources in sources] == [40, 5, 5]
    assert len(set.union(*sources)) == 50
    assert read_splits(path=path) == splits != read_splits(path=path, split_seed=1)
    assert load_raw_corpus(DataConfig(path=path)).true_rewrites


def test_labelled_rows_keep_both_classes_in_each_split(write_jsonl):
    path = str(write_jsonl({"text": f"Text {i}.", "label": int(i < 10)} for i in range(100)))
    assert [sum(x.label for x in split) for split in read_splits(path=path).values()] == [8, 1, 1]
    assert not load_raw_corpus(DataConfig(path=path)).true_rewrites


@pytest.mark.parametrize("layout", ["paired", "paired with one id", "labelled with pair_id"])
def test_rewrite_is_paired_with_its_own_text_when_the_group_is_an_author(write_jsonl, layout):
    rows = [row | {"group": f"author {i // 5}"} for i, row in enumerate(ROWS[:100])]
    if layout == "paired with one id":
        rows = [row | {"id": "essay"} for row in rows]
    elif layout == "labelled with pair_id":
        rows = to_labelled_rows(ROWS[:100], group=lambda i: f"author {i // 5}", pair_id=str)
    path = write_jsonl(rows)
    assert find_text_pairs(path) == sorted((row["machine"], row["human"]) for row in ROWS[:100])
    authors = [{x.group for x in split} for split in read_splits(path=str(path)).values()]
    assert [len(split_authors) for split_authors in authors] == [16, 2, 2]


def test_labelled_rows_are_paired_by_group_only_if_it_has_one_human_text(write_jsonl):
    by_text = write_jsonl(to_labelled_rows(ROWS[:100], group=str), "texts.jsonl")
    assert find_text_pairs(by_text) == sorted((row["machine"], row["human"]) for row in ROWS[:100])
    by_author = write_jsonl(to_labelled_rows(ROWS[:100], group=lambda i: i // 5), "authors.jsonl")
    assert find_text_pairs(by_author) == []


@pytest.mark.parametrize(
    ("edited_rows", "max_moved_count"),
    [
        (ROWS[1:], 2),
        ([{"human": "A new text.", "machine": "A new rewrite."}, *ROWS], 2),
        ([ROWS[0] | {"human": "An edited text."}, *ROWS[1:]], 3),
        (ROWS[::-1], 0),
    ],
    ids=["deleted", "inserted", "edited", "reordered"],
)
def test_edit_moves_few_rows_between_splits(write_jsonl, edited_rows, max_moved_count):
    def read_split_names(path):
        splits = read_splits(path=str(path))
        return {x.text: name for name, split in splits.items() for x in split if x.label}

    before = read_split_names(write_jsonl(ROWS))
    after = read_split_names(write_jsonl(edited_rows, "renamed.jsonl"))
    moved = [text for text in before.keys() & after.keys() if before[text] != after[text]]
    assert len(moved) <= max_moved_count


def test_source_summary_depends_on_content_and_not_on_the_file_name(write_jsonl):
    def summarise_rows(rows, name="rows.jsonl"):
        return summarise_source(load_raw_corpus(DataConfig(path=str(write_jsonl(rows, name)))))

    first, *rest = ROWS[:20]
    expected = summarise_rows([first, *rest])
    assert expected.document_count == 40
    assert summarise_rows([first, *rest], "renamed.jsonl") == expected
    swapped = {"human": first["machine"], "machine": first["human"]}
    for edited in (swapped, first | {"machine": "Another."}, first | {"generator": "other"}):
        assert summarise_rows([edited, *rest]).digest != expected.digest


@pytest.mark.parametrize(("name", "true_rewrites"), [("paralfqa", 1), ("plagbench", 1), ("m4", 0)])
def test_public_corpora_load_in_pairs(corpora, name, true_rewrites):
    assert load_raw_corpus(DataConfig(corpus=name)).true_rewrites == true_rewrites
    for documents in read_splits(corpus=name).values():
        assert len(documents) > 20
        assert [x.label for x in documents] == [0, 1] * (len(documents) // 2)
        assert not any("@@@" in x.text for x in documents)


def test_creative_is_balanced_and_keeps_a_prompt_in_one_split(corpora):
    splits = read_splits(corpus="creative")
    prompts = [{x.group for x in documents} for documents in splits.values()]
    assert sum(map(len, prompts)) == len(set.union(*prompts))
    generators = collections.Counter(x.generator for split in splits.values() for x in split)
    assert sorted(generators.values()) == [250, 250, 250, 250, 1000]


def test_chat_rewrites_are_held_out_by_domain(corpora):
    splits = read_splits(corpus="rewrites")
    domains = {name: {x.domain for x in documents} for name, documents in splits.items()}
    assert [len(domains[name]) for name in ("train", "validation", "test")] == [17, 2, 4]
    assert len(set.union(*domains.values())) == 19 + 4  # those of l2r and of imbd
    assert [x.label for x in splits["test"]] == [0, 1] * 4 * 200
    training_text = " ".join(x.text for x in splits["train"] if x.label == 0)
    passages = [x.text[50:200] for x in splits["test"] if x.label == 0 and len(x.text) > 200]
    assert not [passage for passage in passages if passage in training_text]
