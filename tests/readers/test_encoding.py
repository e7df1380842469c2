import pytest

from mgc_jax.errors import UserError
from mgc_jax.readers.encoding import decode

SENTENCE = "We walked to the river after school. "


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252"])
@pytest.mark.parametrize("word", ["déjà vu", "Brand™", "“it’s”", "£5", "Zoë…", "plain"])
def test_decode_round_trips(word, encoding):
    text = f"{SENTENCE}{word} {SENTENCE}"
    assert decode(text.encode(encoding), "a.txt") == text


@pytest.mark.parametrize("name", ["utf8_deja_vu.txt", "utf8_trademark.txt"])
def test_valid_utf8_is_not_read_as_windows_1252(cases_directory, name):
    data = (cases_directory / name).read_bytes()
    assert decode(data, name) == data.decode("utf-8")


@pytest.mark.parametrize("prefix", [b"", b"\xef\xbb\xbf"])
def test_invalid_byte_in_utf8_is_named(cases_directory, prefix):
    data = prefix + (cases_directory / "utf8_stray_byte.txt").read_bytes()
    with pytest.raises(UserError, match=f"a.txt has the byte 0xE9 at offset {data.index(0xE9)},"):
        decode(data, "a.txt")


def test_invalid_byte_fails_only_its_row(read_path, cases_directory):
    first, second, third = read_path(cases_directory / "utf8_stray_byte.csv")
    assert (first.text, second.text) == ("She didn’t care.", "It’s fine.")
    assert "row 4 has the byte 0xE9" in third.error


def test_binary_data_is_refused():
    with pytest.raises(UserError, match="binary data"):
        decode(bytes(range(256)), "a.txt")


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16", "utf-16-le"])
def test_first_non_ascii_character_can_be_far_into_a_table(read_content, encoding):
    texts = ["plain " * 200_000, "café “x” " * 1000]
    documents = read_content("a.tsv", "\n".join(["text", *texts]).encode(encoding))
    assert [document.text for document in documents] == texts


def test_utf8_is_assumed_after_an_ascii_buffer(read_content):
    content = ('{"text": "' + "x" * 2**20 + '"}\n') * 9 + '{"text": "déjà vu"}\n'
    assert read_content("a.jsonl", content)[-1].text == "déjà vu"
