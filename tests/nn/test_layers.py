import jax
import numpy as np
import pytest

from mgc_jax.nn.layers import Dropout


def test_dropout_has_its_rate_keeps_the_mean_and_draws_independent_masks():
    dropout, ones = Dropout(0.25, jax.random.key(0)), np.ones((201, 199), np.float32)
    first, second = np.asarray(dropout(ones)), np.asarray(dropout(ones))
    assert (first == 0).mean() == pytest.approx(0.25, abs=0.01)
    assert first.mean() == pytest.approx(1, abs=0.015)
    assert ((first == 0) & (second == 0)).mean() == pytest.approx(0.25**2, abs=0.01)
