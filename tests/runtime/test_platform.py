import jax
import numpy as np
import pytest

from mgc_jax.runtime import platform


@pytest.mark.skipif(not platform.has_fast_eigen(), reason="needs an x86-64 CPU and Linux")
def test_preferring_eigen_keeps_products_out_of_ynnpack():
    def uses_ynnpack(options):
        matrix = np.ones((256, 256), np.float32)
        square = jax.jit(lambda x: x @ x, compiler_options=options)
        return "ynn_fusion" in square.lower(matrix).compile().as_text()

    assert uses_ynnpack(platform.get_compiler_options())
    assert not uses_ynnpack(platform.get_compiler_options(prefer_eigen=True))


def test_option_that_xla_lacks_is_not_passed(monkeypatch):
    monkeypatch.setattr(platform, "_EIGEN_OPTIONS", {"xla_cpu_missing_option": "value"})
    monkeypatch.setattr(platform, "_has_eigen_options", platform._has_eigen_options.__wrapped__)
    assert "xla_cpu_missing_option" not in platform.get_compiler_options(prefer_eigen=True)
