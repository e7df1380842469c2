import json
import shutil

import numpy as np
import pytest

from mgc_jax.artifacts.tensors import write_tensors
from mgc_jax.methods.mhbart.similarity import SimilarityEncoder
from mgc_jax.runtime.runtime import Runtime
from mgc_jax.text.tokenizer import Tokenizer
from tests.fakes import TEXTS


def test_random_model_with_luar_layout_matches_pytorch(encoder, tmp_path):
    transformers, torch = pytest.importorskip("transformers"), pytest.importorskip("torch")
    torch.manual_seed(0)
    config = transformers.RobertaConfig.from_pretrained(
        encoder, hidden_size=128, initializer_range=0.2
    )
    body, head = transformers.RobertaModel(config).eval(), torch.nn.Linear(128, 8)
    model = torch.nn.ModuleDict({"transformer": body, "linear": head}).requires_grad_(False)
    tensors = {name: value.numpy() for name, value in model.state_dict().items()}
    write_tensors(tmp_path / "model.safetensors", tensors)
    (tmp_path / "config.json").write_text(json.dumps({"model_type": "LUAR", "embedding_size": 8}))
    tokenizer = Tokenizer.load(shutil.copy(encoder / "tokenizer.json", tmp_path))

    text = " ".join(TEXTS[:3])
    (tokens,) = tokenizer.encode([text])
    passages = np.array_split(tokens, -(-len(tokens) // 30))
    inputs = [torch.tensor([[tokenizer.bos_id, *x, tokenizer.eos_id]]) for x in passages]
    means = torch.stack([body(input_ids).last_hidden_state[0].mean(0) for input_ids in inputs])
    attended = torch.nn.functional.scaled_dot_product_attention(*[means[None]] * 3)[0]
    expected = torch.nn.functional.normalize(head(attended.amax(0)), dim=0)

    SimilarityEncoder.from_pretrained(str(tmp_path), Runtime()).save(tmp_path / "saved")
    actual = SimilarityEncoder.load(tmp_path / "saved", Runtime()).embed_texts(["Hi.", text])
    np.testing.assert_allclose(actual[1], expected, atol=1e-4)
