import numpy as np
import pytest
import safetensors.numpy

from mgc_jax.nn.hub import Pretrained
from mgc_jax.nn.hub_names import normalise_hub_name
from tests.fakes import REFERENCE_DIRECTORY


class Reference:
    """A tiny model's directory, with the values and gradients that transformers computed."""

    def __init__(self, directory):
        self.directory, self.base = directory, Pretrained.resolve(str(directory))
        self.values = safetensors.numpy.load_file(directory / "values.safetensors")

    def get_sequences(self, name, lengths_name):
        return np.split(self.values[name], np.cumsum(self.values[lengths_name])[:-1])

    def assert_gradients(self, actual, hub_names):
        recorded = safetensors.numpy.load_file(self.directory / "gradients.safetensors")
        names = {hub_name: name for name, aliases in hub_names.items() for hub_name in aliases}
        expected = {names[normalise_hub_name(key)]: value for key, value in recorded.items()}
        assert expected.keys() == actual.keys()
        assert max(np.abs(gradient).max() for gradient in expected.values()) > 0.05
        for name, gradient in expected.items():
            np.testing.assert_allclose(actual[name], gradient, atol=1e-4, rtol=0, err_msg=name)


@pytest.fixture(params=["recorded", pytest.param("live", marks=pytest.mark.slow)])
def load_reference(request, tmp_path):
    if request.param == "recorded":
        return lambda model_type: Reference(REFERENCE_DIRECTORY / model_type)
    pytest.importorskip("transformers")
    from tests.reference.record import record_reference

    return lambda model_type: Reference(record_reference(model_type, tmp_path, seed=1))
