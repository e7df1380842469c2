"""Detection results as Parquet.

A Parquet file has one schema, and cannot be read until its footer is written. So each chunk goes
to a journal as Arrow data with its own schema, and the finished journal becomes the file.
"""

import base64
import contextlib
import dataclasses
import io
import itertools
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from mgc_jax.jobs.kept_columns import get_output_name, to_text
from mgc_jax.jobs.result_formats import build_result_row
from mgc_jax.jobs.resumable_writer import ResumableWriter, open_journalled_writer
from mgc_jax.readers.limits import is_deeper_than
from mgc_jax.readers.parquet import KeptBatch, ParquetCells, convert_to_python
from mgc_jax.results import Analysis
from mgc_jax.text.characters import escape_surrogates

_RANGES = pa.list_(pa.struct({"start": pa.int64(), "end": pa.int64(), "score": pa.float64()}))
_RESULT_TYPES = {
    "id": pa.string(),
    "score": pa.float64(),
    "verdict": pa.string(),
    "reason": pa.string(),
    "p_value": pa.float64(),
    "words": pa.int64(),
    "machine_fraction": pa.float64(),
    "spans": _RANGES,
    "excluded": pa.list_(pa.struct({"kind": pa.string(), "word_count": pa.int64()})),
    "source": pa.string(),
    "warnings": pa.list_(pa.string()),
}
_ROW_GROUP_BYTES = 2**25
_MAX_TYPE_LENGTH = 20_000  # in characters; objects that are keyed by ids give unbounded structs
_MAX_DEPTH = 16  # of nested values; Arrow and Parquet readers have limits
_CONVERSION_ERRORS = (pa.ArrowException, OverflowError, UnicodeError)


@dataclasses.dataclass(frozen=True)
class ParquetFormat:
    with_sentences: bool = False

    def format_lines(self, analyses: Sequence[Analysis]) -> str:
        """Returns one journal line for each run of rows that share their column types."""
        groups = itertools.groupby(analyses, _get_kept_batch)
        return "".join(_encode_table(self._build_table(list(x), batch)) for batch, x in groups)

    def open_writer(
        self, path: Path, job_id: str, overwrite: bool
    ) -> contextlib.AbstractContextManager[ResumableWriter]:
        return open_journalled_writer(path, job_id, overwrite, self._convert_journal)

    @property
    def _result_types(self) -> dict[str, pa.DataType]:
        return _RESULT_TYPES | ({"sentences": _RANGES} if self.with_sentences else {})

    def _build_table(self, analyses: Sequence[Analysis], batch: KeptBatch | None) -> pa.Table:
        rows = [build_result_row(analysis, self.with_sentences) for analysis in analyses]
        for row, analysis in zip(rows, analyses, strict=True):
            row["reason"] = escape_surrogates(analysis.result.reason)
            row["warnings"] = list(map(escape_surrogates, analysis.result.warnings))
        columns = {
            name: pa.array([row[name] for row in rows], data_type)
            for name, data_type in self._result_types.items()
        }
        cells = [analysis.document.cells or {} for analysis in analyses]
        kept_columns = _slice_columns(batch, cells) if batch else _infer_columns(cells)
        return pa.table(columns | {get_output_name(x): kept_columns[x] for x in kept_columns})

    def _convert_journal(self, journal_path: Path, path: Path) -> None:
        types, text_names = _unify_types(journal_path, self._result_types)
        schema = pa.schema(types | dict.fromkeys(text_names, pa.string()))
        with path.open("wb") as file, pq.ParquetWriter(file, schema, compression="zstd") as writer:
            tables, byte_count = [], 0
            for table in _iter_tables(journal_path):
                columns = [_conform_column(table, x, x.name in text_names) for x in schema]
                tables.append(pa.table(columns, schema=schema))
                byte_count += tables[-1].nbytes
                if byte_count >= _ROW_GROUP_BYTES:
                    writer.write_table(pa.concat_tables(tables))
                    tables, byte_count = [], 0
            if tables:
                writer.write_table(pa.concat_tables(tables))


def _get_kept_batch(analysis: Analysis) -> KeptBatch | None:
    cells = analysis.document.cells
    return cells.batch if isinstance(cells, ParquetCells) else None


def _slice_columns(batch: KeptBatch, rows: Sequence[Mapping[str, object]]) -> dict[str, pa.Array]:
    indices = [row.row_index for row in rows if isinstance(row, ParquetCells)]
    # `take` lacks kernels for some types.
    selected = pa.concat_batches([batch.arrow_batch.slice(index, 1) for index in indices])
    return dict(zip(batch.names, selected.columns, strict=True))


def _infer_columns(rows: Sequence[Mapping[str, object]]) -> dict[str, pa.Array]:
    names = dict.fromkeys(itertools.chain.from_iterable(rows))
    return {name: _infer_array([row.get(name) for row in rows]) for name in names}


def _infer_array(values: list[object]) -> pa.Array:
    """Returns text if the values have no common type. Arrow would coerce some, such as dates."""
    value_types = {type(value) for value in values if value is not None}
    is_uniform = len(value_types) <= 1 or value_types == {int, float}
    if is_uniform and not is_deeper_than(values, _MAX_DEPTH):
        with contextlib.suppress(*_CONVERSION_ERRORS):
            return pa.array(values)
    return _to_text_array(values)


def _to_text_array(values: list[object]) -> pa.Array:
    return pa.array(map(to_text, values), pa.string())


def _unify_types(
    journal_path: Path, result_types: Mapping[str, pa.DataType]
) -> tuple[dict[str, pa.DataType], set[str]]:
    """Returns each column's type, and the names of those whose values fit no Parquet type."""
    types, text_names = dict(result_types), set[str]()
    for table in _iter_tables(journal_path):
        for field in table.schema:
            if field.name in text_names or types.setdefault(field.name, field.type) == field.type:
                continue
            if (unified := _promote_types(types[field.name], field.type)) is None:
                text_names.add(field.name)
            else:
                types[field.name] = unified
    text_names.update(name for name in types if not _is_writable(types[name]))
    for table in _iter_tables(journal_path):
        for name in set(table.schema.names) - text_names:
            try:
                table[name].cast(types[name])
            except _CONVERSION_ERRORS:  # such as an integer that no float represents
                text_names.add(name)
    return types, text_names


def _promote_types(*data_types: pa.DataType) -> pa.DataType | None:
    schemas = [pa.schema({"": data_type}) for data_type in data_types]
    try:
        unified = pa.unify_schemas(schemas, promote_options="permissive").field(0).type
    except _CONVERSION_ERRORS:
        return None
    return unified if len(str(unified)) <= _MAX_TYPE_LENGTH else None


def _is_writable(data_type: pa.DataType) -> bool:
    """Parquet cannot store a struct without fields, which `{}` in JSON gives."""
    try:
        pq.write_table(pa.schema({"": data_type}).empty_table(), io.BytesIO())
    except _CONVERSION_ERRORS:
        return False
    return True


def _conform_column(table: pa.Table, field: pa.Field, as_text: bool) -> pa.Array | pa.ChunkedArray:
    if field.name not in table.schema.names:
        return pa.nulls(len(table), field.type)
    column = table[field.name]
    return _to_text_array(convert_to_python(column)) if as_text else column.cast(field.type)


def _encode_table(table: pa.Table) -> str:
    buffer, options = io.BytesIO(), pa.ipc.IpcWriteOptions(compression="zstd", use_threads=False)
    with pa.ipc.new_stream(buffer, table.schema, options=options) as writer:
        writer.write_table(table)
    return base64.b64encode(buffer.getvalue()).decode() + "\n"


def _decode_table(line: str) -> pa.Table:
    options = pa.ipc.IpcReadOptions(use_threads=False)
    return pa.ipc.open_stream(base64.b64decode(line), options=options).read_all()


def _iter_tables(journal_path: Path) -> Iterator[pa.Table]:
    with journal_path.open(encoding="ascii") as file:
        yield from map(_decode_table, file)
