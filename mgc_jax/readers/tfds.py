"""Reads a prepared TensorFlow Datasets directory, without TensorFlow."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from mgc_jax.errors import UserError
from mgc_jax.readers.documents import require_labels
from mgc_jax.readers.row_documents import Columns, convert_row
from mgc_jax.readers.rows import Row, get_class_label, normalise_column_name
from mgc_jax.text.records import Document


def is_tfds(path: Path) -> bool:
    return (path / "dataset_info.json").is_file()


def read_tfds(directory: Path, columns: Columns) -> dict[str, list[Document]]:
    """Returns the labelled documents of each split."""
    try:
        import tensorflow_datasets as tfds
    except ImportError:
        raise UserError(f"{directory} is a TFDS data set. Install the `tfds` extra.") from None
    builder = tfds.builder_from_directory(directory)
    if builder.info.file_format != tfds.core.FileFormat.ARRAY_RECORD:
        raise UserError(
            f'{directory} needs TensorFlow. Prepare it with file_format="array_record".'
        )
    class_names = getattr(dict(builder.info.features.items()).get("label"), "names", None)
    splits: dict[str, list[Document]] = {}
    for split in builder.info.splits:
        splits[split] = []
        for number, row in enumerate(_iter_rows(builder.as_data_source(split), class_names), 1):
            template = Document(
                f"{split}:{number}",
                "",
                source=str(directory),
                source_location=f"{builder.name}, {split} example {number}",
                is_table_row=True,
            )
            splits[split] += require_labels(convert_row(row, template, columns))
    return splits


def _iter_rows(
    examples: Iterable[Mapping[str, object]], class_names: Sequence[str] | None
) -> Iterator[Row]:
    for example in examples:
        row = {
            normalise_column_name(name): value.decode() if isinstance(value, bytes) else value
            for name, value in example.items()
        }
        if class_names:  # each data set has its own class order
            row["label"] = get_class_label(row["label"], class_names)
        yield row
