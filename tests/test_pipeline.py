"""The pipeline with worker processes, around a method that scores sentences by one token."""

import itertools

import numpy as np
import pytest

from mgc_jax import pipeline as pipeline_module
from mgc_jax.batching.segments import split_segments
from mgc_jax.batching.text_tokenizer import TextTokenizer
from mgc_jax.batching.tokenized import TokenizedDocuments
from mgc_jax.evaluation.calibration import Calibration
from mgc_jax.evaluation.segmentation import SentenceLogits
from mgc_jax.pipeline import Pipeline
from mgc_jax.readers.document_stream import DocumentStream
from mgc_jax.readers.documents import Columns
from mgc_jax.results import DetectionOptions
from mgc_jax.runtime.runtime import Runtime
from mgc_jax.text.records import Document
from mgc_jax.text.sentences import REGEX_SPLITTER
from mgc_jax.text.tokenizer import Tokenizer
from tests.fakes import make_essay

MARKED = "Then a ~ **marked** sentence follows here, and it has enough tokens to form a passage."


class MarkerMethod:
    """Flags the sentences with a tilde. Like a real model's, its scores depend on the chunk."""

    has_sentence_logits = True

    def __init__(self, tokenizer):
        self.text_tokenizer = TextTokenizer(tokenizer, True, REGEX_SPLITTER)
        ((self._marker_id,),) = tokenizer.encode(["~"])

    def predict_sentence_logits(self, texts):
        raise AssertionError("The pipeline must pass tokens.")

    def predict_tokenized_sentences(self, texts):
        results = []
        for text in texts:
            document = TokenizedDocuments.from_texts([text])
            sentences = split_segments(document.tokens, document.lengths)
            logits = np.array([9.0 if self._marker_id in x else -9.0 for x in sentences])
            logit, ends = logits.max() + len(texts) / 100, np.array(text.sentence_ends)
            results.append(SentenceLogits(logit, logits, document.lengths, ends))
        return results


@pytest.fixture
def pipeline(encoder, monkeypatch):
    monkeypatch.setattr(Runtime, "chunk_characters", 2500)
    monkeypatch.setattr(pipeline_module, "_TASK_CHARACTERS", 1500)
    calibration = Calibration.fit("testers", np.full(200, 0.5), np.full(200, 60), 1)
    method = MarkerMethod(Tokenizer.load(encoder / "tokenizer.json"))
    return Pipeline(method, calibration, Runtime())


def test_workers_give_the_same_chunks_and_analyses(pipeline, tmp_path, write_jsonl):
    texts = [f"{make_essay('human', n)}\n\n{MARKED * (n % 2)}" for n in range(12)]
    table = write_jsonl([{"text": x, "url": "u"} for x in [*texts, "Too short.", None]])
    paths = [table, tmp_path / "a.txt", tmp_path / "b.html", tmp_path / "c.png"]
    for path in paths[1:]:
        path.write_text(texts[1] if path.suffix != ".png" else "")
    stream = DocumentStream(paths, Columns(keep=True))
    inline, parallel = (
        list(pipeline.iter_analyses(stream.iter_entries(True), DetectionOptions(), count))
        for count in (0, 2)
    )
    assert parallel == inline
    assert len(parallel) > 2
    analyses = list(itertools.chain(*parallel))
    expected = ["human", "machine"] * 6 + ["abstain", "error", "machine", "machine", "error"]
    assert [x.result.verdict for x in analyses] == expected
    for analysis in (analyses[1], analyses[14]):
        (span,) = analysis.result.spans
        assert analysis.document.text[span.start : span.end] == MARKED
    assert analyses[0].document.cells["url"] == "u"


def test_an_endless_input_is_read_only_a_bounded_way_ahead(pipeline):
    read_counter = itertools.count()
    documents = (Document(str(n), f"{make_essay('human', 0)} {MARKED}") for n in read_counter)
    chunks = pipeline.iter_analyses(documents, DetectionOptions(), worker_count=1)
    done_count = sum(map(len, itertools.islice(chunks, 50)))
    chunks.close()
    assert next(read_counter) - done_count < 100 < done_count
