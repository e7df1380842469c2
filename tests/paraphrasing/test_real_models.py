import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest

from mgc_jax.paraphrasing.dipper import Dipper
from tests.fakes import TEXTS, read_jsonl

pytestmark = pytest.mark.slow


def test_a_real_server(mgc, write_jsonl, tmp_path, monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        address = listener.getsockname()
    program, output = Path(sys.executable).with_name("transformers"), tmp_path / "pairs.jsonl"
    with subprocess.Popen(
        [program, "serve", "--host", address[0], "--port", str(address[1])]
    ) as server:
        try:
            while socket.socket().connect_ex(address):
                assert server.poll() is None
                time.sleep(0.5)
            mgc(
                *(
                    "paraphrase",
                    write_jsonl({"text": text} for text in TEXTS[:3]),
                    "--output",
                    output,
                ),
                *(
                    "--base-url",
                    "http://{}:{}/v1".format(*address),
                    "--concurrency=1",
                    "--prompt=rewrite",
                ),
                *(
                    "--llm=HuggingFaceTB/SmolLM2-135M-Instruct",
                    "--max-tokens=60",
                    "--temperature=0",
                ),
            )
        finally:
            server.kill()
    pairs = read_jsonl(output)
    assert len(pairs + read_jsonl(tmp_path / "pairs.jsonl.rejected")) == 3
    assert pairs


def test_dipper_reads_its_codes_its_rewrite_so_far_and_three_sentences(monkeypatch):
    dipper, lines = Dipper("google/flan-t5-small"), []
    tokenizer_class = type(dipper._tokenizer)
    tokenize = tokenizer_class.__call__

    def record_line(tokenizer, line, **options):
        lines.append(line)
        return tokenize(tokenizer, line, **options)

    monkeypatch.setattr(tokenizer_class, "__call__", record_line)
    assert str(dipper._model.dtype) == "torch.bfloat16"
    reply = dipper.paraphrase_text("It rained. We left.\nThe bus was late. We walked.")
    assert (
        lines[0] == "lexical = 40, order = 100 <sent> It rained. We left. The bus was late. </sent>"
    )
    prefix = (
        lines[1]
        .removeprefix("lexical = 40, order = 100 ")
        .removesuffix(" <sent> We walked. </sent>")
    )
    assert prefix
    assert reply.text.startswith(prefix)
