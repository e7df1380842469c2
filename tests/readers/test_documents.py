import io
import os
import sys
from pathlib import Path

import pytest

from mgc_jax.errors import UserError
from mgc_jax.readers.documents import (
    STDIN,
    Columns,
    find_files,
    iter_human_documents,
    read_documents,
    read_labelled_documents,
)

PNG = b"\x89PNG\r\n\x1a\n\0\0\0\0"


def write_files(directory, contents):
    for name, content in contents.items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_bytes(content)


def test_every_file_in_a_directory_gets_a_row(read_path, make_zip, tmp_path):
    system_files = [".DS_Store", "._a.txt", "~$a.docx", "Thumbs.db", "__MACOSX/a", ".git/HEAD"]
    contents = {
        ".z.docx.icloud": b"bplist00",
        "a.zip": make_zip({"a.txt": "A."}),
        "b/c": b"C.",
        "d.png": PNG,
        "e.gdoc": b"{}",
        "f.pages/Index.zip": b"x",
        "f.pages/preview.jpg": b"x",
    }
    write_files(tmp_path, contents | dict.fromkeys(system_files, b"x"))
    (tmp_path / "g.txt").symlink_to("missing.txt")
    os.mkfifo(tmp_path / "h.txt")
    actual = [(Path(x.id).name, x.text, bool(x.error)) for x in read_path(tmp_path)]
    failures = [(name, "", True) for name in ("d.png", "e.gdoc", "f.pages", "g.txt")]
    assert actual == [
        (".z.docx.icloud", "", True),
        ("a.txt", "A.", False),
        ("c", "C.", False),
        *failures,
    ]


def test_linked_directories_are_followed_once(read_path, tmp_path):
    write_files(tmp_path, {"class/a.txt": b"A.", "other/b.txt": b"B."})
    for name, target in {"linked": "../other", "loop": ".", "parent": "..", "z": "z"}.items():
        (tmp_path / "class" / name).symlink_to(target)
    first, second, parent, cycle = read_path(tmp_path / "class")
    assert (first.text, second.text) == ("A.", "B.")
    assert "parent links to a directory that contains it" in parent.error
    assert "z cannot be opened" in cycle.error


def test_unreadable_subdirectory_gets_a_row(read_path, tmp_path, monkeypatch):
    write_files(tmp_path, {"locked/a.txt": b"A."})
    iterate_directory = Path.iterdir

    def deny_access(path):  # file modes do not apply to root, which runs the tests in containers
        if path.name == "locked":
            raise PermissionError(13, "Permission denied")
        return iterate_directory(path)

    monkeypatch.setattr(Path, "iterdir", deny_access)
    (document,) = read_path(tmp_path)
    assert "locked cannot be opened (Permission denied)" in document.error


def test_outputs_are_not_inputs(tmp_path):
    write_files(tmp_path, {"a.txt": b"A.", "out.csv": b"x", "report/index.html": b"x"})
    outputs = [tmp_path / "out.csv", tmp_path / "report"]
    assert find_files([tmp_path], outputs) == [tmp_path / "a.txt"]
    with pytest.raises(UserError, match="both an input and an output"):
        find_files(outputs[:1], outputs)


def test_missing_path_and_empty_directory(tmp_path):
    with pytest.raises(UserError, match="does not exist"):
        find_files([tmp_path / "a.txt"])
    with pytest.raises(UserError, match="holds no files"):
        find_files([tmp_path])


def test_training_skips_unrelated_files_with_a_warning(tmp_path, caplog):
    write_files(tmp_path, {"a.csv": b"human,machine\nH,M\n", "b.png": PNG, "LICENSE": b"Free."})
    assert [document.text for document in read_labelled_documents([tmp_path])] == ["H", "M"]
    assert "b.png" in caplog.text
    assert "LICENSE" in caplog.text
    assert [document.text for document in read_documents([tmp_path])] == ["Free.", "H", "M"]
    human_documents = iter_human_documents(find_files([tmp_path]), Columns())
    assert [document.text for document in human_documents] == ["Free.", "H"]


def test_named_or_sole_file_and_lost_document_are_not_skipped(tmp_path):
    write_files(tmp_path, {"a/a.txt": b"A.", "a/b.doc": b"x", "images/b.png": PNG})
    for names in (["a"], ["images"], ["a/a.txt", "images/b.png"]):
        with pytest.raises(UserError, match="cannot be read"):
            list(read_documents([tmp_path / name for name in names]))


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (b"One.\nTwo.\n", [("-", "One.\nTwo.\n")]),
        (b"", [("-", "")]),
        (b'{"text": "One."}\n\n{"id": "b", "text": "Two."}\n', [("-:1", "One."), ("b", "Two.")]),
        (b'{"text": "One."}\n', [("-:1", "One.")]),
        (b"id,text\na,One.\n", [("a", "One.")]),
    ],
)
def test_standard_input(monkeypatch, content, expected):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(content)))
    for _ in range(2):
        assert [(x.id, x.text) for x in read_documents([STDIN])] == expected
