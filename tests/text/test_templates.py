import itertools
import random
import textwrap

from mgc_jax.text.normalise import normalise
from mgc_jax.text.templates import find_shared_passages
from tests.text.documents import (
    COVERS,
    PLAIN_ESSAY,
    PROMPT,
    QUOTATION,
    REFERENCES,
    select_normalised,
)


def make_answer(seed, word_count=60):
    """Returns shuffled words, so that two answers share only their opening phrase."""
    words = random.Random(seed).choices(PLAIN_ESSAY.lower().replace(".", "").split(), k=word_count)
    return f"In my opinion {' '.join(x for x in words if x.isalpha())}."


ANSWERS = [make_answer(seed) for seed in range(6)]


def test_prompt_in_most_documents_is_found_and_excluded():
    copies = [PROMPT, textwrap.fill(PROMPT, 50), PROMPT.replace("Many", "Most"), PROMPT, "", ""]
    texts = [f"{copy}\n\n{answer}" for copy, answer in zip(copies, ANSWERS, strict=True)]
    passages = find_shared_passages(texts)
    assert len(passages) == 1
    assert [select_normalised(text, (), passages) for text in texts] == ANSWERS


def test_each_question_of_a_worksheet_is_found():
    questions = [
        "What does the author say about the cost of heating the building?",
        "How would later hours change the way in which you use the library?",
    ]
    texts = [f"{questions[0]} {x}\n{questions[1]} {y}" for x, y in itertools.batched(ANSWERS, 2)]
    assert sorted(find_shared_passages(texts)) == sorted(questions)


def test_passage_needs_a_majority_and_three_documents():
    texts = [f"{PROMPT}\n\n{answer}" for answer in ANSWERS[:3]]
    assert find_shared_passages(texts) == [PROMPT]
    assert find_shared_passages(texts[:2] * 3) == []
    assert find_shared_passages(texts + ANSWERS[3:]) == []


def test_one_essay_in_six_formats_is_not_a_template():
    covers = itertools.cycle(COVERS.values())
    texts = [
        "\n\n".join([*next(covers), textwrap.fill(PLAIN_ESSAY, 60 + index), *entries])
        for index, entries in enumerate(REFERENCES.values())
    ]
    assert find_shared_passages([*texts, PLAIN_ESSAY]) == []


def test_essay_that_most_students_copied_is_scored_without_the_prompt():
    copies = [PLAIN_ESSAY.replace(word, "thing") for word in ("book", "paper", "winter", "bus")]
    texts = [f"{PROMPT}\n\n{answer}" for answer in copies + ANSWERS[:2]]
    passages = find_shared_passages(texts)
    assert passages == [PROMPT]
    assert select_normalised(texts[0], (), passages) == normalise(copies[0])


def test_copied_essay_with_original_additions_is_not_a_template():
    assert find_shared_passages([f"{answer}\n\n{PLAIN_ESSAY}" for answer in ANSWERS]) == []


def test_copied_essay_is_separated_from_the_prompt_before_it():
    prompt = f"{PROMPT} Explain each reason."
    texts = [f"{prompt}\n\n{PLAIN_ESSAY}\n\n{answer}" for answer in ANSWERS]
    assert find_shared_passages(texts) == [prompt]


def test_passage_that_is_a_whole_submission_is_not_a_template():
    essay = f"{QUOTATION} That is why the council should think again about it."
    assert find_shared_passages([essay, *[f"{essay} {answer}" for answer in ANSWERS]]) == []


def test_long_instructions_above_short_answers_are_a_template():
    prompt = f"{PLAIN_ESSAY}\n\nExplain whether you agree."
    texts = [f"{prompt}\n\n{answer}" for answer in ANSWERS]
    assert select_normalised(texts[0], (), find_shared_passages(texts)) == ANSWERS[0]


def test_result_is_independent_of_order():
    copies = [PROMPT, PROMPT.lower(), PROMPT.replace("Many", "Most"), PROMPT.upper()]
    texts = [f"{copy}\n\n{answer}" for copy, answer in zip(copies, ANSWERS, strict=False)]
    results = {tuple(find_shared_passages(order)) for order in itertools.permutations(texts)}
    assert len(results) == 1
    assert results != {()}
