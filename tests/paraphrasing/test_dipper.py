import re
import sys
import types
from unittest import mock

import pytest

from mgc_jax.paraphrasing.dipper import Dipper


@pytest.fixture
def transformers(monkeypatch):
    torch = types.SimpleNamespace(bfloat16="bfloat16", cuda=mock.Mock())
    monkeypatch.setitem(sys.modules, "torch", torch)
    monkeypatch.setitem(sys.modules, "transformers", mock.Mock())
    return sys.modules["transformers"]


def test_the_default_model_is_pinned_and_loaded_in_bfloat16(transformers):
    Dipper()
    model_call = transformers.AutoModelForSeq2SeqLM.from_pretrained.call_args
    tokenizer_call = transformers.AutoTokenizer.from_pretrained.call_args
    assert model_call.kwargs["dtype"] == "bfloat16"
    for call in (model_call, tokenizer_call):
        assert re.fullmatch("[0-9a-f]{40}", call.kwargs["revision"])


def test_a_name_can_select_another_revision(transformers):
    Dipper("owner/model@v2")
    transformers.AutoTokenizer.from_pretrained.assert_called_once_with("owner/model", revision="v2")
