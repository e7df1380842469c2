import functools
import json

import jax
import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from mgc_jax.batching.packed_batch import PackedBatch
from mgc_jax.decoding.beam import decode_beam_search
from mgc_jax.decoding.greedy import SPAN_LENGTHS, decode_greedy
from mgc_jax.nn.bart import Bart
from mgc_jax.nn.params import AbstractModel
from tests.fakes import VOCAB_SIZE
from tests.reference import generation
from tests.reference.generation import CONFIG, PARAMS, SOURCE_LENGTHS, SOURCES

MODEL = AbstractModel(Bart(CONFIG))
MAX_LENGTH, ROW_COUNT, CASES = CONFIG.max_length, len(SOURCE_LENGTHS), range(len(SOURCES))


@functools.partial(jax.jit, static_argnames=("span_lengths", "num_beams"))
def decode_arrays(params, sources, drafts, max_lengths, span_lengths, num_beams):
    bart = MODEL.merge_params(params)
    cache = bart.compute_cross_attention_cache(sources, SOURCE_LENGTHS)
    if num_beams > 1:
        return decode_beam_search(bart, cache, max_lengths, MAX_LENGTH, num_beams)
    return decode_greedy(bart, cache, drafts, max_lengths, MAX_LENGTH, span_lengths)


def decode_case(
    case,
    drafts=((),) * ROW_COUNT,
    max_lengths=(MAX_LENGTH,) * ROW_COUNT,
    span_lengths=(1,),
    num_beams=1,
    params=PARAMS,
):
    """Returns the token ids and the decoder pass count of each row."""
    padded = np.array([[*draft, *[0] * MAX_LENGTH][:MAX_LENGTH] for draft in drafts])
    tokens, lengths, pass_counts = decode_arrays(
        params, SOURCES[case], padded, np.array(max_lengths), span_lengths, num_beams
    )
    outputs = [row[:length] for row, length in zip(tokens.tolist(), lengths, strict=True)]
    return outputs, pass_counts.tolist()


def test_cases_vary_in_length_tokens_and_search():
    outputs = [output for case in CASES for output in decode_case(case)[0]]
    lengths = {len(output) for output in outputs}
    assert MAX_LENGTH in lengths
    assert len(lengths) > 3
    assert len({token for output in outputs for token in output}) > 10
    assert any(decode_case(case, num_beams=4)[0] != decode_case(case)[0] for case in CASES)


def test_plain_greedy_decoding_selects_the_teacher_forced_argmax():
    @jax.jit
    def compute_logits(params, source, target):
        bart = MODEL.merge_params(params)
        return bart.compute_logits(bart.decode(target, bart.encode(source)))

    output = decode_case(0)[0][0][1:]
    source, target = (
        PackedBatch(np.array([ids]), np.arange(len(ids))[None], np.ones((1, len(ids))))
        for ids in (SOURCES[0, 0], output)
    )
    assert compute_logits(PARAMS, source, target).argmax(-1).tolist()[1:] == output[1:]


TOKENS = st.lists(st.integers(0, VOCAB_SIZE - 1), max_size=6)
EDITS = st.lists(st.tuples(st.integers(0, MAX_LENGTH), st.integers(0, 9), TOKENS), max_size=5)


@given(
    st.sampled_from(CASES),
    EDITS,
    st.lists(st.integers(1, MAX_LENGTH), min_size=ROW_COUNT, max_size=ROW_COUNT),
)
@example(0, [], [MAX_LENGTH] * ROW_COUNT)  # the output itself, up to the model's last position
@example(1, [(0, MAX_LENGTH, [])], [MAX_LENGTH, 2, 1])  # empty
@example(2, [(0, MAX_LENGTH, [7] * MAX_LENGTH)], [MAX_LENGTH] * ROW_COUNT)  # repetitive
@example(3, [(0, MAX_LENGTH, list(range(100, 300)))], [MAX_LENGTH] * ROW_COUNT)  # unrelated
def test_any_draft_gives_plain_greedy_tokens(case, edits, max_lengths):
    drafts = [output[1:] for output in decode_case(case)[0]]
    for draft in drafts:
        for start, removed_count, inserted in edits:
            draft[start : start + removed_count] = inserted
    expected, _ = decode_case(case, max_lengths=max_lengths)
    assert decode_case(case, drafts, max_lengths, SPAN_LENGTHS)[0] == expected


def test_accurate_draft_saves_passes_even_after_edits():
    case, row = next(
        (case, row)
        for case in CASES
        for row, output in enumerate(decode_case(case)[0])
        if len(output) == MAX_LENGTH
    )
    drafts = [output[1:] for output in decode_case(case)[0]]
    _, pass_counts = decode_case(case, drafts, span_lengths=SPAN_LENGTHS)
    assert pass_counts[row] == MAX_LENGTH / SPAN_LENGTHS[1]
    drafts[row][50:52] = [9, 9, 9, 9, 9]
    assert decode_case(case, drafts, span_lengths=SPAN_LENGTHS)[1][row] <= 12


@pytest.mark.parametrize("origin", ["recorded", pytest.param("live", marks=pytest.mark.slow)])
@pytest.mark.parametrize("num_beams", generation.BEAM_COUNTS)
def test_tokens_match_transformers(num_beams, origin):
    if origin == "live":
        pytest.importorskip("transformers")
        expected = generation.generate_with_transformers(num_beams)
    else:
        expected = json.loads(generation.GENERATIONS_PATH.read_text())[str(num_beams)]
    options = {"num_beams": num_beams} if num_beams > 1 else {"span_lengths": SPAN_LENGTHS}
    options |= {"max_lengths": generation.MAX_LENGTHS, "params": generation.ENDING_PARAMS}
    assert [decode_case(case, **options)[0] for case in CASES] == expected
    assert num_beams == 1 or len({len(row) for rows in expected for row in rows}) > 6
