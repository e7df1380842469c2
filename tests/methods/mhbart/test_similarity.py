import numpy as np
import pytest

from mgc_jax.methods.mhbart.similarity import SimilarityEncoder, compute_bleu_precisions
from mgc_jax.runtime.runtime import Runtime
from tests.fakes import TEXTS

LONG_TEXT = " ".join(TEXTS[:9])


@pytest.fixture(scope="module")
def similarity(encoder):
    return SimilarityEncoder.from_pretrained(str(encoder), Runtime())


def test_bleu_precisions_match_arithmetic():
    actual = compute_bleu_precisions(
        ["a b c d x", "Hi", "a b c d"], ["a b c d e", "Hi", "a b c d e"]
    )
    np.testing.assert_allclose(actual, [[4 / 5, 3 / 4, 2 / 3, 1 / 2], [1, 1, 1, 1], [1, 1, 1, 1]])


def test_cosine_falls_with_the_change_even_at_the_end_of_a_long_text(similarity):
    """The endings have equal token counts, so only the last window differs."""
    text, rewrite = LONG_TEXT + " the" * 20, LONG_TEXT + " a" * 20
    identical, edited, unrelated = similarity.compute_cosines([text, rewrite, "Hi."], [text] * 3)
    assert identical == 1
    assert unrelated + 1e-3 < edited < 1 - 1e-4  # rounding alone can put a cosine below 1


def test_embedding_is_the_mean_hidden_state_over_all_windows(similarity, encoder):
    transformers, torch = pytest.importorskip("transformers"), pytest.importorskip("torch")
    peer = transformers.RobertaModel.from_pretrained(encoder, add_pooling_layer=False)
    tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_file=str(encoder / "tokenizer.json"))
    token_ids = tokenizer.encode(LONG_TEXT, add_special_tokens=False)
    assert 3 * 126 < len(token_ids) <= 4 * 126
    inputs = [torch.tensor([[0, *window, 2]]) for window in np.array_split(token_ids, 4)]
    mean = torch.cat([peer(x).last_hidden_state[0] for x in inputs]).mean(0).detach()
    np.testing.assert_allclose(
        similarity.embed_texts([LONG_TEXT])[0], mean / mean.norm(), atol=1e-5
    )
