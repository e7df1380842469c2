import types

import pytest

from mgc_jax.jobs import rewrite
from tests.fakes import read_jsonl


class FakeRewriter:
    """Converts to upper case, and is interrupted once at the text "text 8"."""

    method = types.SimpleNamespace(runtime=types.SimpleNamespace(decoding_batch_size=1))

    def __init__(self):
        self.texts, self.is_interrupted = [], False

    def rewrite(self, texts, beams):
        if "text 8" in texts and not self.is_interrupted:
            self.is_interrupted = True
            raise KeyboardInterrupt
        self.texts += texts
        return [text.upper() for text in texts]


@pytest.mark.parametrize("options", [[], ["--overwrite"]])
def test_an_interrupted_job_resumes(mgc, ngram, write_jsonl, tmp_path, monkeypatch, options):
    rewriter, texts = FakeRewriter(), [f"text {index}" for index in range(10)]
    monkeypatch.setattr(rewrite.Rewriter, "load", lambda path: rewriter)
    write_jsonl({"id": index, "text": text} for index, text in enumerate(texts))
    output = tmp_path / "out.jsonl"  # inside the input directory
    command = ["rewrite", tmp_path, "--model", ngram, "--output", output]
    assert mgc(*command, *options).status == 130
    assert len(read_jsonl(output)) == 8
    assert mgc(*command, *options).status == 0
    assert read_jsonl(output) == [{"id": str(n), "text": f"TEXT {n}"} for n in range(10)]
    assert rewriter.texts == texts
    mgc(*command, "--beams=2").assert_refused("already exists")
