import pytest

from mgc_jax.artifacts.prepared_corpus import Corpus, Split
from mgc_jax.artifacts.workdir import Workdir
from mgc_jax.config.schema import Config
from mgc_jax.data.metadata import DocumentMetadata
from mgc_jax.methods.neural import TokenizedCorpus
from mgc_jax.runtime.runtime import Runtime


@pytest.fixture(scope="session")
def initialise_method():
    """Returns an untrained neural method."""

    def initialise_method(method_class, model_config, training_texts=()):
        preprocessor = method_class.create_preprocessor(model_config, training_texts, Runtime())
        return method_class.initialise(model_config, preprocessor, 0, Runtime())

    return initialise_method


@pytest.fixture
def create_task(tmp_path_factory):
    """Returns the training task of `method` on normalised documents."""

    def create_task(method, documents, **config_fields):
        directory = tmp_path_factory.mktemp("task")
        texts, metadata = [x.text for x in documents], DocumentMetadata.from_documents(documents)
        splits = {name: Split(name, texts, metadata) for name in ("train", "validation")}
        data = TokenizedCorpus(Corpus(splits, None, directory), method.preprocessor, directory)
        workdir = Workdir.from_path(directory)
        workdir.scratch_directory.mkdir()
        return method.create_task(Config("test", method.config, **config_fields), data, workdir)

    return create_task
