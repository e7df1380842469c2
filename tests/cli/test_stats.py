import json

from tests.fakes import PAIRS


def test_each_file_of_a_directory_is_a_split(mgc, tagger, write_jsonl, tmp_path):
    (tmp_path / "corpus").mkdir()
    first = write_jsonl(PAIRS[:3], "corpus/a.jsonl")
    second = write_jsonl(PAIRS[2:4], "corpus/b.jsonl")
    (tmp_path / "corpus" / "notes.png").write_bytes(b"\x89PNG\r\n\x1a\n")
    result = mgc("stats", tmp_path / "corpus", "--tagger", tagger, "--output", tmp_path / "out")
    assert result.status == 0
    statistics = json.loads((tmp_path / "out" / "stats.json").read_text())
    assert statistics["shared_texts"] == {f"{first}/{second}": 2}
    assert statistics["surface"]["human"]["texts"] == 5
    assert '"texts",5,5' in (tmp_path / "out" / "surface.csv").read_text()
