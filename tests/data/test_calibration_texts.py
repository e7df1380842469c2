import itertools

from mgc_jax.data.calibration_texts import add_excerpts, select_human_prose
from mgc_jax.text.blocks import Block
from mgc_jax.text.eligibility import LENGTH_BIN_EDGES
from mgc_jax.text.records import HUMAN, MACHINE, Document
from tests.fakes import PAIRS, make_essay

ESSAY = make_essay("human", 0)
LONG_TEXT = " ".join(pair["human"] for pair in PAIRS)
REFERENCES = """

References

Adams, J. (2019). The history of bread. Oxford University Press.
Baker, L. (2020). Buses and weather. Journal of Transport, 12(3), 45-67.
Clark, M. (2018). Growing tomatoes. Penguin.
"""


def test_only_distinct_human_texts_that_would_get_a_verdict_are_selected():
    documents = [
        Document("machine", make_essay("machine", 0), MACHINE),
        Document("essay", ESSAY.replace(" ", "  "), HUMAN, population="class 4"),
        Document("duplicate", ESSAY.upper(), HUMAN),
        Document("short", PAIRS[0]["human"], HUMAN),
        Document("repetitive", "The bus was late. " * 100, HUMAN),
        Document("other", make_essay("human", 1), HUMAN),
    ]
    assert select_human_prose(documents) == {1: documents[1]._replace(text=ESSAY), 5: documents[5]}


def test_references_and_hidden_text_are_left_out_as_in_detection():
    hidden = "This paragraph is invisible."
    blocks = (Block(0, len(hidden), "hidden"),)
    for document in (
        Document("", ESSAY + REFERENCES, HUMAN),
        Document("", f"{hidden}\n\n{ESSAY}", HUMAN, blocks=blocks),
    ):
        assert select_human_prose([document])[0].text == ESSAY


def test_each_shorter_length_bin_gets_one_excerpt_of_whole_sentences():
    original = Document("long", LONG_TEXT, HUMAN, population="class 4")
    word_count = len(LONG_TEXT.split())
    bins = [(a, b) for a, b in itertools.pairwise(LENGTH_BIN_EDGES) if b <= word_count]
    assert len(bins) > 1
    first, *excerpts = documents = add_excerpts([original])
    assert first == original
    for excerpt, (min_count, max_count) in zip(excerpts, bins, strict=True):
        assert min_count <= len(excerpt.text.split()) < max_count
        assert f" {excerpt.text} " in f" {LONG_TEXT} "
        assert (excerpt.text[0].isupper(), excerpt.text[-1] in ".!?") == (True, True)
        assert (excerpt.label, excerpt.population) == (HUMAN, "class 4")
    assert len({document.id for document in documents}) == len(documents)


def test_excerpts_do_not_depend_on_the_other_documents():
    original, other = Document("long", LONG_TEXT, HUMAN), Document("other", ESSAY, HUMAN)
    expected = add_excerpts([original])
    assert add_excerpts([other, original])[-len(expected) :] == expected


def test_text_in_the_first_bin_or_without_sentence_ends_gets_no_excerpt():
    short = Document("short", " ".join(pair["human"] for pair in PAIRS[:4]), HUMAN)
    unpunctuated = Document("run-on", LONG_TEXT.translate(str.maketrans("", "", ".!?")), HUMAN)
    assert add_excerpts([short, unpunctuated]) == [short, unpunctuated]
