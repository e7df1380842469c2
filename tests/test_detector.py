import pickle
import random
import shutil

import numpy as np
import pandas
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mgc_jax import Detector, UserError
from mgc_jax.evaluation.calibration import Calibration
from tests.fakes import SMOKE_PATH, TEXTS, make_essay, read_jsonl, run_training

QUOTED_TEXTS = [f'{text} "It\'s late," she said.' for text in TEXTS[:6]]
INLINE_SPACES, LAYOUT_SPACES = [" ", "  ", "\xa0", " \u200b"], ["\t", "\n"]
OBFUSCATIONS = {
    "e": ["e", "е", "e\u200d"],
    "o": ["o", "ο", "о", "\xado"],
    '"': ['"', "“", "”"],
    "'": ["'", "’"],
}


@pytest.fixture(scope="module")
def detector(model):
    return Detector.load(model)


@pytest.fixture(scope="module")
def calibrated_detector(calibrated):
    return Detector.load(calibrated)


@pytest.fixture(scope="module")
def plain_scores(detector):
    return detector.score(QUOTED_TEXTS)


def test_moved_directory_evaluates_as_the_run_did(mgc, model, tmp_path):
    moved = shutil.copytree(model, tmp_path / "moved")
    assert mgc("evaluate", SMOKE_PATH, "--model", moved, "--output", tmp_path / "out").status == 0
    scores = {row["id"]: row["score"] for row in read_jsonl(tmp_path / "out/predictions.jsonl")}
    assert len(scores) == len(TEXTS)
    for row in read_jsonl(model / "predictions.jsonl"):
        assert scores[row["id"]] == pytest.approx(row["score"], abs=1e-5)


def obfuscate_text(text, rng, spaces):
    replacements = OBFUSCATIONS | {" ": spaces}
    return "".join(rng.choice(replacements.get(character, [character])) for character in text)


@pytest.mark.parametrize("selects_prose", [False, True])
@given(data=st.data())
@settings(max_examples=10)
def test_obfuscation_batch_and_order_do_not_change_a_score(
    detector, plain_scores, selects_prose, data
):
    """The prose selection reads tabs and line breaks as layout. The model itself never does."""
    spaces = INLINE_SPACES if selects_prose else INLINE_SPACES + LAYOUT_SPACES
    if not selects_prose:
        detector = detector.with_calibration(Calibration.create_empty())
    indices = data.draw(st.lists(st.sampled_from(range(len(QUOTED_TEXTS))), min_size=1, max_size=5))
    rng = data.draw(st.randoms(use_true_random=True))
    texts = [obfuscate_text(QUOTED_TEXTS[index], rng, spaces) for index in indices]
    assert detector.score(texts) == pytest.approx(plain_scores[indices], abs=1e-5)


def test_tabs_and_line_breaks_between_words_do_not_change_a_score(ngram):
    detector, texts = Detector.load(ngram), [make_essay("machine", seed) for seed in range(10)]
    spaces = INLINE_SPACES + LAYOUT_SPACES
    obfuscated = [obfuscate_text(text, random.Random(0), spaces) for text in texts]
    assert detector.score(obfuscated) == pytest.approx(detector.score(texts), abs=1e-5)


def test_each_kind_of_input_gets_its_verdict(calibrated_detector):
    human, machine = make_essay("human", 500), make_essay("machine", 0)
    texts = [human, "", machine, "Too short.", None, "word " * 500_001]
    results = calibrated_detector.detect(iter(texts))
    verdicts = [result.verdict for result in results]
    assert verdicts == ["human", "error", "machine", "abstain", "error", "error"]
    assert [result.score is None for result in results] == [False, True, False, True, True, True]
    assert results[2].p_value == 1 / 121  # above all 120 calibration texts
    word_counts = [len(make_essay("human", seed).split()) for seed in range(120)]
    lengths = f"{min(word_counts)} to {max(word_counts)} words"
    assert results[2].reason.startswith(f"0 of 120 human texts of {lengths}, from class 4,")
    assert "limit of 500,000 words" in results[5].reason
    assert calibrated_detector.detect([]) == []


def test_rate_that_the_calibration_cannot_support_is_refused(detector, calibrated_detector):
    with pytest.raises(UserError, match=r"lowest rate it supports is 0\.0083"):
        calibrated_detector.detect(TEXTS, fpr=0.001)
    with pytest.raises(UserError, match="mgc calibrate"):
        detector.detect(TEXTS)  # the smoke corpus has no text of 50 words


def test_long_human_text_is_not_flagged_for_its_length(calibrated_detector):
    (result,) = calibrated_detector.detect(" ".join(make_essay("human", n) for n in range(30)))
    assert (result.verdict, result.words > 3000) == ("human", True)


def test_reason_gives_the_true_lengths_of_much_shorter_calibration_texts(ngram):
    texts = [" ".join(make_essay("human", seed).split()[:60]) for seed in range(20)]
    detector = Detector.load(ngram).calibrated(texts, "class 4", fpr=0.05)
    (result,) = detector.detect(" ".join(make_essay("human", n) for n in range(45)), fpr=0.05)
    assert result.words > 5000
    assert "20 human texts of 60 to 60 words" in result.reason


def test_calibration_texts_get_the_p_values_of_their_ranks(ngram):
    """Calibration and detection must score alike, so the texts have markup and an extra space."""
    texts = [f"# {make_essay('human', seed)}".replace(" ", "  ") for seed in range(20)]
    detector = Detector.load(ngram).calibrated(texts, "class 4", fpr=0.05)
    p_values = sorted(result.p_value for result in detector.detect(texts, fpr=0.05))
    assert p_values == [(rank + 1) / 21 for rank in range(1, 21)]


@pytest.mark.parametrize("cut_off", [False, True])
def test_calibration_leaves_out_training_texts_with_a_count(
    mgc, write_jsonl, tmp_path, caplog, cut_off
):
    ending = " And then we" if cut_off else ""  # which training trims, and detection does not
    rows = [{x: make_essay(x, seed) + ending for x in ("human", "machine")} for seed in range(40)]
    data = {"data.path": write_jsonl(rows), "data.cut_off": cut_off}
    Detector.load(run_training("custom:ngram", tmp_path / "run", data)).save(tmp_path / "saved")
    detector, texts = Detector.load(tmp_path / "saved"), [row["human"].upper() for row in rows]
    with pytest.raises(UserError, match=r"8 of these 40 qualify.* 32 texts are left out"):
        detector.calibrated(texts, "class 4", fpr=0.05)
    assert detector.calibrated(texts, "class 4", fpr=0.2).calibration.text_count == 8
    assert "32 texts are left out, because the model was trained on them" in caplog.text

    options = ["--model", tmp_path / "saved", "--fpr", 0.2, "--output", tmp_path / "calibrated"]
    result = mgc("calibrate", data["data.path"], *options)
    assert "Calibrated on 8 texts" in result.out
    assert "32 texts are left out" in result.out + result.err


def test_sentence_scores_find_the_machine_half_in_the_text_as_given(calibrated_detector):
    human, machine = make_essay("human", 500), make_essay("machine", 0).replace(" ", "\u200b  ")
    text = f"**{human}\r\n\r\n{machine}"
    sentences = calibrated_detector.sentence_scores(text)
    covered = "".join(text[sentence.start : sentence.end] for sentence in sentences)
    assert "".join(covered.split()) == "".join(text.split())
    assert sentences[0].score < 0.1 < 0.9 < sentences[-1].score


@pytest.mark.parametrize(
    "texts",
    [
        pandas.DataFrame({"text": TEXTS}),
        {"text": TEXTS},
        TEXTS[0].encode(),
        None,
        SMOKE_PATH,
    ],
    ids=lambda texts: type(texts).__name__,
)
def test_table_mapping_or_path_is_rejected_by_every_method(calibrated_detector, texts):
    detector = calibrated_detector
    for call in (detector.score, detector.detect, lambda x: detector.calibrated(x, "class 4")):
        with pytest.raises(UserError, match=f"is a {type(texts).__name__}"):
            call(texts)


@pytest.mark.parametrize(
    "texts",
    [[TEXTS[0], None], pandas.Series([TEXTS[0], np.nan]), [TEXTS[0], [TEXTS[1]]], (TEXTS[0], b"a")],
)
def test_item_that_is_not_a_string_is_rejected_by_index(detector, texts):
    for call in (detector.score, lambda x: detector.calibrated(x, "class 4")):
        with pytest.raises(UserError, match="at index 1 is"):
            call(texts)


@pytest.mark.parametrize("container", [pandas.Series, np.array, tuple, iter])
def test_any_iterable_of_strings_is_scored(detector, plain_scores, container):
    assert detector.score(container(QUOTED_TEXTS)).tolist() == plain_scores.tolist()


def test_repr_is_one_short_line(calibrated_detector, calibrated):
    assert repr(calibrated_detector) == f"Detector(name={str(calibrated)!r}, precision='float32')"


@pytest.mark.parametrize("is_published", [False, True])
def test_pickle_keeps_the_model_the_precision_and_an_unsaved_calibration(
    ngram, encoder, tmp_path, monkeypatch, is_published
):
    source, suffix = (encoder, ":1") if is_published else (ngram, "")
    monkeypatch.chdir(source.parent)
    texts = [make_essay("human", seed) for seed in range(5)]
    detector = Detector.load(source.name + suffix, "bfloat16").calibrated(texts, "class 4", 0.2)
    pickled = pickle.dumps(detector)
    monkeypatch.chdir(tmp_path)
    restored = pickle.loads(pickled)
    assert repr(restored) == repr(detector)
    assert restored.detect(texts, 0.2) == detector.detect(texts, 0.2)


def test_unpickling_refuses_a_model_that_has_changed(ngram, roberta, tmp_path):
    pickled = pickle.dumps(Detector.load(shutil.copytree(ngram, tmp_path / "model")))
    shutil.copytree(roberta, tmp_path / "model", dirs_exist_ok=True)
    with pytest.raises(UserError, match="has changed since this detector was pickled"):
        pickle.loads(pickled)
