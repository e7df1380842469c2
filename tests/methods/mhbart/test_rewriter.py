import pickle

import numpy as np
import pandas
import pytest

from mgc_jax import UserError
from mgc_jax.cli.terminal import print_changes
from mgc_jax.methods.mhbart.generator import BartGenerator, Generation
from tests.fakes import SMOKE_PATH, TEXTS, read_jsonl

LONG_TEXT = " ".join(TEXTS[:9])
BOS_ID, EOS_ID = 0, 2


@pytest.mark.parametrize("is_truncated", [False, True])
def test_long_text_is_reassembled_from_its_rewritten_windows(rewriter, monkeypatch, is_truncated):
    """The fake decoder replaces full stops. A truncated window keeps its original text."""
    (old_id,), (new_id,) = rewriter.method.preprocessor.tokenizer.encode([".", "!"])

    def generate(params, sources, num_beams):
        assert max(map(len, sources)) <= 64
        outputs = [np.where(source == old_id, new_id, source) for source in sources]
        end = -1 if is_truncated else None
        return [Generation(np.array([EOS_ID, *output[:end]]), 1) for output in outputs]

    monkeypatch.setattr(rewriter.method.generator, "generate", generate)
    texts = [LONG_TEXT, "", "é" * 200 + ".", TEXTS[0]]
    expected = texts if is_truncated else [text.replace(".", "!") for text in texts]
    assert rewriter.rewrite(texts) == expected


@pytest.mark.parametrize("num_beams", [1, 2])
def test_batch_decodes_as_its_sources_do_alone(rewriter, num_beams):
    def generate_tokens(sources):
        method = rewriter.method
        generations = method.generator.generate(method.inference_params, sources, num_beams)
        return [tuple(generation.tokens) for generation in generations]

    ranges = range(9, 13), range(50, 80), range(7, 16)
    sources = [np.array([BOS_ID, *token_ids, EOS_ID]) for token_ids in ranges]
    actual = generate_tokens(sources)
    assert actual == [generate_tokens([source])[0] for source in sources]
    assert len(set(actual)) == 3


def test_command_writes_or_prints_rewrites(mgc, mhbart, write_jsonl, tmp_path, monkeypatch):
    def drop_last_token(self, params, sources, num_beams):
        return [Generation(np.array([EOS_ID, *source[:-2], EOS_ID]), 1) for source in sources]

    monkeypatch.setattr(BartGenerator, "generate", drop_last_token)
    path = write_jsonl([{"id": "a", "text": "It  rained."}, {"id": "b", "text": "Go home!"}])
    assert mgc("rewrite", path, "--model", mhbart, "--output", tmp_path / "out.jsonl").status == 0
    expected = [{"id": "a", "text": "It rained"}, {"id": "b", "text": "Go home"}]
    assert read_jsonl(tmp_path / "out.jsonl") == expected
    assert "Go [-home!-] {+home+}" in mgc("rewrite", path, "--model", mhbart).out


def test_other_methods_cannot_rewrite(mgc, ngram):
    mgc("rewrite", SMOKE_PATH, "--model", ngram).assert_refused("cannot rewrite")


def test_changes_are_marked_word_by_word(capsys):
    old, new = "The [b]bus[/b] was delayed once more.", "The [b]bus[/b] was late once more."
    print_changes("a", old, new)
    assert "The [b]bus[/b] was [-delayed-] {+late+} once more." in capsys.readouterr().out


def test_copy_scores_have_offsets_into_the_original_text(rewriter):
    text = "##  " + LONG_TEXT.replace(" ", "\n")
    scores = rewriter.copy_scores(text)
    covered = "".join(text[score.start : score.end] for score in scores)
    assert "".join(covered.split()) == LONG_TEXT.replace(" ", "")
    assert all(score.log_probability < 0 for score in scores)


def test_table_and_missing_text_are_rejected(rewriter):
    with pytest.raises(UserError, match="Pass one column"):
        rewriter.rewrite(pandas.DataFrame({"text": TEXTS}))
    with pytest.raises(UserError, match="index 1 is None"):
        rewriter.rewrite(["It rained.", None])
    with pytest.raises(UserError, match="not a string"):
        rewriter.copy_scores(["It rained."])


def test_rewriter_has_a_short_repr_and_pickles(rewriter, mhbart):
    assert repr(rewriter) == f"Rewriter(path={str(mhbart)!r}, precision='float32')"
    restored = pickle.loads(pickle.dumps(rewriter))
    assert restored.copy_scores(TEXTS[0]) == rewriter.copy_scores(TEXTS[0])


def test_transformers_loads_an_export_with_equal_copy_scores(mgc, mhbart, rewriter, tmp_path):
    assert mgc("export", "--model", mhbart, "--output", tmp_path).status == 0
    mgc("export", "--model", mhbart, "--output", tmp_path).assert_refused("not empty")
    transformers = pytest.importorskip("transformers")
    peer, loading_info = transformers.AutoModelForSeq2SeqLM.from_pretrained(
        tmp_path, output_loading_info=True
    )
    assert not any(loading_info.values())
    inputs = transformers.AutoTokenizer.from_pretrained(tmp_path)(TEXTS[0], return_tensors="pt")
    logits = peer(**inputs, labels=inputs.input_ids).logits[0].detach()
    expected = logits.log_softmax(-1).gather(1, inputs.input_ids.T)[1:-1, 0]
    actual = [score.log_probability for score in rewriter.copy_scores(TEXTS[0])]
    np.testing.assert_allclose(actual, expected, atol=1e-4)


@pytest.mark.slow
def test_stats_plots_texts_and_their_rewrites(mgc, mhbart, tagger, tmp_path):
    options = ["--rewriter", mhbart, "--tagger", tagger, "--output", tmp_path / "out"]
    assert "No two splits share a text" in mgc("stats", "smoke", *options).out
    assert (tmp_path / "out/umap.png").exists()
