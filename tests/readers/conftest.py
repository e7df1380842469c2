from pathlib import Path

import pytest

from mgc_jax.readers.documents import Columns, find_files, iter_pending_documents
from tests.fakes import create_zip


@pytest.fixture
def cases_directory():
    return Path(__file__).with_name("cases")


@pytest.fixture
def read_path():
    """Reads a path as `mgc detect` does. Every callable runs after the iterator has ended."""

    def read_path(path, **columns):
        pending = list(iter_pending_documents(find_files([path]), Columns(**columns)))
        return [read() for read in pending]

    return read_path


@pytest.fixture
def read_content(read_path, tmp_path):
    def read_content(name, content, **columns):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_path(path, **columns)

    return read_content


@pytest.fixture
def make_zip():
    return create_zip
