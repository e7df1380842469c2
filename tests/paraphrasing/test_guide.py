import json
import re
import shlex
from pathlib import Path

import pytest

from tests.fakes import PAIRS, make_essay

GUIDE = Path(__file__).parents[2] / "docs" / "own-corpus.md"


@pytest.mark.slow
def test_the_guide_leads_from_human_texts_to_a_flag(
    mgc, server, encoder, tagger, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    for directory, seeds in (("human", range(30)), ("held-back", range(100, 200))):
        Path(directory).mkdir()
        for seed in seeds:
            Path(directory, f"{seed}.txt").write_text(text := make_essay("human", seed))
            server.script[text] = [make_essay("machine", seed)]
    Path("essay.txt").write_text(" ".join(pair["machine"] for pair in PAIRS[:8]))
    extra_options = {
        "stats": [f"--tagger={tagger}"],
        "train": [
            *(f"--config.model.encoder={encoder}", "--config.model.window_tokens=128"),
            "--config.train.learning_rate=0.01",
        ],
    }
    for line in re.findall(r"```sh\n(.*?)```", GUIDE.read_text(), re.DOTALL)[0].splitlines():
        words = shlex.split(line.replace("http://localhost:8000/v1", server.url))[1:]
        result = mgc(*words, *extra_options.get(words[0], []))
        assert result.status == 0, result.err
    assert "1 flagged as machine." in result.out
    assert "our writers" in " ".join(result.out.split())
    assert json.loads(Path("stats/stats.json").read_text())["surface"]["machine"]["texts"] == 30
    assert Path("stats/transitions.png").exists()
