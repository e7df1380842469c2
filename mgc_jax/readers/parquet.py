"""Parquet tables, as a stream of the requested columns."""

import functools
import itertools
import json
from collections.abc import Iterator, Mapping

import pyarrow
import pyarrow.parquet

from mgc_jax.readers import limits
from mgc_jax.readers.header import (
    Cells,
    create_missing_column_error,
    find_expected_column,
    map_rows,
    require_distinct_columns,
)
from mgc_jax.readers.input_file import InputFile
from mgc_jax.readers.rows import (
    KeptRow,
    NumberedRows,
    Table,
    TableRequest,
    get_class_label,
    make_unique_names,
    normalise_column_name,
)

_BATCH_SIZE = 256


class KeptBatch:
    """Rows with all their columns. They become Python values only if an output needs those."""

    def __init__(self, arrow_batch: pyarrow.RecordBatch) -> None:
        self.arrow_batch = arrow_batch
        self.names: list[str] = arrow_batch.schema.names

    @functools.cached_property
    def columns(self) -> dict[str, list[object]]:
        return {name: convert_to_python(self.arrow_batch[name]) for name in self.names}


class ParquetCells(Mapping[str, object]):
    def __init__(self, batch: KeptBatch, row_index: int) -> None:
        self.batch, self.row_index = batch, row_index

    def __getitem__(self, name: str) -> object:
        return self.batch.columns[name][self.row_index]

    def __iter__(self) -> Iterator[str]:
        return iter(self.batch.names)

    def __len__(self) -> int:
        return len(self.batch.names)


def read_parquet(file: InputFile, request: TableRequest) -> Table:
    return Table(_iter_rows(file, request))


def _iter_rows(file: InputFile, request: TableRequest) -> NumberedRows:
    with file.open_seekable() as stream:
        # With `pre_buffer`, every row group that has been read stays in memory.
        parquet_file = pyarrow.parquet.ParquetFile(
            stream, buffer_size=limits.MEGABYTE, pre_buffer=False
        )
        schema = parquet_file.schema_arrow
        if not find_expected_column([normalise_column_name(x) for x in schema.names], request):
            raise create_missing_column_error(file.name, [schema.names], request)
        names = [
            name for name in schema.names if normalise_column_name(name) in request.all_columns
        ]
        if request.keep_columns:
            require_distinct_columns(file.name, list(map(normalise_column_name, names)), request)
            yield from _iter_kept_rows(parquet_file, names)
            return
        rows = _iter_cells(parquet_file, names)
        numbered = ((str(number), cells) for number, cells in enumerate(rows, 1))
        yield from map_rows(file.name, names, numbered, request)


def _iter_cells(parquet_file: pyarrow.parquet.ParquetFile, names: list[str]) -> Iterator[Cells]:
    class_names = _get_class_names(parquet_file.schema_arrow)
    for batch in parquet_file.iter_batches(_BATCH_SIZE, columns=names, use_threads=False):
        columns = [_convert_column(batch[name], name, class_names.get(name)) for name in names]
        yield from zip(*columns, strict=True)


def _iter_kept_rows(parquet_file: pyarrow.parquet.ParquetFile, names: list[str]) -> NumberedRows:
    schema, numbers = parquet_file.schema_arrow, itertools.count(1)
    class_names, unique_names = _get_class_names(schema), make_unique_names(schema.names)
    for batch in parquet_file.iter_batches(_BATCH_SIZE, use_threads=False):
        batch = batch.rename_columns(unique_names)
        columns = {
            normalise_column_name(name): _convert_column(batch[name], name, class_names.get(name))
            for name in names
        }
        kept_batch = KeptBatch(batch)
        for index in range(len(batch)):
            row = {name: values[index] for name, values in columns.items()}
            yield str(next(numbers)), KeptRow(row, ParquetCells(kept_batch, index))


def convert_to_python(column: pyarrow.Array | pyarrow.ChunkedArray) -> list[object]:
    """Returns the values. Times are text, because `datetime` cannot represent nanoseconds."""
    return list(column.cast(_replace_temporal_types(column.type)).to_pylist())


def _replace_temporal_types(data_type: pyarrow.DataType) -> pyarrow.DataType:
    def replace_in_field(field: pyarrow.Field) -> pyarrow.Field:
        return field.with_type(_replace_temporal_types(field.type))

    if pyarrow.types.is_struct(data_type):
        return pyarrow.struct(map(replace_in_field, data_type))
    if pyarrow.types.is_map(data_type):
        return pyarrow.map_(*map(replace_in_field, (data_type.key_field, data_type.item_field)))
    if pyarrow.types.is_list(data_type) or pyarrow.types.is_large_list(data_type):
        return pyarrow.large_list(replace_in_field(data_type.value_field))
    return pyarrow.string() if pyarrow.types.is_temporal(data_type) else data_type


def _get_class_names(schema: pyarrow.Schema) -> dict[str, list[str]]:
    """Returns the names of each Hugging Face `ClassLabel` column, which stores only indices."""
    metadata = json.loads((schema.metadata or {}).get(b"huggingface", b"{}"))
    features = metadata.get("info", {}).get("features") or {}
    return {
        name: feature["names"]
        for name, feature in features.items()
        if isinstance(feature, dict) and feature.get("_type") == "ClassLabel"
    }


def _convert_column(
    column: pyarrow.Array, name: str, class_names: list[str] | None
) -> list[object]:
    values = convert_to_python(column)
    if class_names and pyarrow.types.is_integer(column.type):
        if normalise_column_name(name) == "label":
            return [get_class_label(index, class_names) for index in values]
        name_by_index = dict[object, str](enumerate(class_names))
        return [name_by_index.get(index) for index in values]
    # Older writers store strings as unannotated binary.
    return [x.decode(errors="surrogateescape") if isinstance(x, bytes) else x for x in values]
