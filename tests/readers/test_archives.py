import gzip
import pickle
import zipfile

import pytest

from mgc_jax.readers import limits
from mgc_jax.readers.documents import Columns, iter_pending_documents


@pytest.mark.parametrize(
    ("member", "expected_id"),
    [
        ("Ann Lee_1234_assignsubmission_file_/essay.txt", "Ann Lee (1234)/essay.txt"),
        ("Zoë O'Neil_12_assignsubmission_file/my_1_essay.txt", "Zoë O'Neil (12)/my_1_essay.txt"),
        ("Ann Lee_1234_assignsubmission_file_essay.txt", "Ann Lee (1234)/essay.txt"),
        ("9A/Ann Lee_7_assignsubmission_onlinetext_/a.txt", "9A/Ann Lee (7)/a.txt"),
        ("leeann_1234_567890_my_essay.txt", "leeann (1234)/my_essay.txt"),
        ("leeann_LATE_1234_567890_essay.txt", "leeann (1234)/essay.txt"),
        ("leeann_1234_text.html", "leeann (1234)/text.html"),
        ("essay_2024_01_draft.txt", "essay_2024_01_draft.txt"),
    ],
)
def test_member_id_has_the_student_name(read_content, make_zip, tmp_path, member, expected_id):
    (document,) = read_content("a.zip", make_zip({member: "The essay."}))
    assert document.id == f"{tmp_path / 'a.zip'}/{expected_id}"
    assert document.source == f"{tmp_path / 'a.zip'}/{member}"


def test_every_member_gets_a_row_and_nothing_is_written(read_content, make_zip, tmp_path):
    members = {
        "../../a.txt": "A.",
        "/b.txt": "B.",
        "c\\d.txt": "D.",
        "c/d.txt": "D again.",
        "e.zip": make_zip({"f": "F."}),
        "g.jsonl.gz": gzip.compress(b'{"text": "G."}\n{"text": "H."}\n'),
        "i.png": b"\x89PNG\r\n\x1a\n\0\0\0\0",
        "j.pages/Index.zip": "x",
        "j.pages/preview.jpg": "x",
        "k.txt": "",
        "__MACOSX/._a.txt": "x",
        ".DS_Store": "x",
        "c/~$d.docx": "x",
        "empty/": "",
    }
    documents = read_content("export", make_zip(members))
    assert [x.text for x in documents[:7]] == ["A.", "B.", "D.", "D again.", "F.", "G.", "H."]
    image, bundle, empty = (document.error for document in documents[7:])
    assert ("OCR" in image, "Export To" in bundle, "is empty" in empty) == (True, True, True)
    assert len({document.id for document in documents}) == len(documents)
    assert [path.name for path in tmp_path.iterdir()] == ["export"]


@pytest.mark.parametrize("encoding", ["utf-8", "cp437"])
def test_member_name_without_the_utf8_flag(read_content, make_zip, encoding):
    name = "Zoë.txt".encode(encoding)
    placeholder = "x" * len(name)
    content = make_zip({placeholder: "A."}).replace(placeholder.encode(), name)
    assert read_content("a.zip", content)[0].id.endswith("/Zoë.txt")


def test_unreadable_member_does_not_affect_others(read_path, tmp_path):
    path = tmp_path / "a.zip"
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("a.txt", "Corrupted.")
        archive.writestr("b.txt", "Encrypted.")
        archive.getinfo("b.txt").flag_bits |= 1
        archive.writestr("c.txt", "Other method.", zipfile.ZIP_BZIP2)
        archive.writestr("d.txt", "Intact.")
    path.write_bytes(path.read_bytes().replace(b"Corrupted.", b"corrupted."))
    corrupted, encrypted, compressed, intact = read_path(path)
    assert "a.txt is damaged" in corrupted.error
    assert "b.txt is encrypted" in encrypted.error
    assert "compression method" in compressed.error
    assert intact.text == "Intact."


def test_truncated_and_empty_archives(read_content, make_zip):
    assert "is damaged" in read_content("a.zip", make_zip({"a.txt": "A."})[:40])[0].error
    assert "holds no files" in read_content("a.zip", make_zip({}))[0].error


def test_declared_size_limit(read_path, tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("a.txt", "A.")
        archive.getinfo("a.txt").file_size = 3 * 2**30
    (document,) = read_path(tmp_path / "a.zip")
    assert "a.zip unpacks to more than the limit of 2,048 MB" in document.error


def test_file_count_limit_includes_nested_archives(read_content, make_zip, monkeypatch):
    monkeypatch.setattr(limits, "MAX_ARCHIVE_FILES", 5)
    inner = make_zip({"a.txt": "A.", "b.txt": "B."})
    *texts, refused = read_content("a.zip", make_zip({"1.zip": inner, "2.zip": inner}))
    assert [document.text for document in texts] == ["A.", "B."]
    assert "2.zip exceeds the limit of 5 files" in refused.error


def test_nesting_limit(read_content, make_zip):
    content = make_zip({"a.txt": "A."})
    for _ in range(2):
        content = make_zip({"inner.zip": content})
    assert read_content("a.zip", content)[0].text == "A."
    (document,) = read_content("a.zip", make_zip({"inner.zip": content}))
    assert "deeper than the limit of 3 archives" in document.error


def test_pending_documents_can_be_pickled(make_zip, tmp_path):
    path = tmp_path / "a.zip"
    path.write_bytes(make_zip({"a.txt": "A.", "b.csv": "text\nB."}))
    pickled = pickle.dumps(list(iter_pending_documents([path], Columns())))
    path.unlink()
    assert [read().text for read in pickle.loads(pickled)] == ["A.", "B."]
