import pytest

from mgc_jax.config.schema import DataConfig
from mgc_jax.data.sources import load_raw_corpus

pytestmark = pytest.mark.slow


def read_rows(corpus):
    return {name: sorted(d[:3] for d in read()) for name, read in corpus.splits.items()}


@pytest.mark.parametrize(("name", "corpus"), [("Plagbench", "plagbench"), ("M4Wikihow", "m4")])
def test_built_corpus_round_trips(corpora, tmp_path, name, corpus):
    from mgc_jax.data import tfds_builders

    builder = getattr(tfds_builders, name)(data_dir=tmp_path)
    builder.download_and_prepare()
    expected = load_raw_corpus(DataConfig(corpus))
    actual = load_raw_corpus(DataConfig(path=builder.data_dir))
    assert read_rows(actual) == read_rows(expected)
    assert actual.true_rewrites == expected.true_rewrites


def test_parawp_is_built_from_the_manual_directory(tmp_path):
    from mgc_jax.data.tfds_builders import Parawp

    for split in ("train", "valid", "test"):
        for side in ("HPC", "MGC"):
            (tmp_path / f"{split}.{side}").write_text(f"{split} {side}\n")
    builder = Parawp(data_dir=tmp_path / "data")
    builder.download_and_prepare(manual_dir=tmp_path)
    assert builder.as_data_source("validation")[0]["machine"] == b"valid MGC"


def test_class_labels_are_mapped_by_name(tmp_path):
    import tensorflow_datasets as tfds

    rows = [(n, {"body": f"{n % 2} of {n}", "label": n % 2}) for n in range(40)]
    features = {
        "body": tfds.features.Text(),
        "label": tfds.features.ClassLabel(names=["machine", "human"]),
    }

    class Toy(tfds.core.GeneratorBasedBuilder, skip_registration=True):
        VERSION = tfds.core.Version("1.0.0")

        def _info(self):
            return tfds.core.DatasetInfo(
                builder=self, features=tfds.features.FeaturesDict(features)
            )

        def _split_generators(self, dl_manager):
            return {"train": self._generate_examples()}

        def _generate_examples(self):
            yield from rows

    builder = Toy(data_dir=tmp_path, file_format="array_record")
    builder.download_and_prepare(
        download_config=tfds.download.DownloadConfig(try_download_gcs=False)
    )
    splits = read_rows(load_raw_corpus(DataConfig(path=builder.data_dir, text_column="body")))
    assert [len(split) for split in splits.values()] == [32, 4, 4]
    assert {(text[0], label) for _, text, label in splits["train"]} == {("0", 1), ("1", 0)}
