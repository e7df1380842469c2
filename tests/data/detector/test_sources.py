import re
from pathlib import Path

from mgc_jax.data.detector.readers.registry import READERS
from mgc_jax.data.detector.sources import list_paths, load_source_table
from mgc_jax.data.downloads import REPOSITORIES

PROJECT_ROOT = Path(__file__).parents[3]
TABLE = load_source_table()


def test_table_is_consistent():
    assert {source.reader for source in TABLE.sources} == set(READERS)
    assert len({source.name for source in TABLE.sources}) == len(TABLE.sources)
    assert {source.domain for source in TABLE.sources} - {""} <= set(TABLE.get_genres_by_domain())


def test_every_repository_is_pinned_and_verified():
    for source in TABLE.sources:
        for repository in source.repositories:
            assert re.fullmatch("[0-9a-f]{40}", repository.commit)
            if list_paths(repository) or repository.archive_pattern:
                assert re.fullmatch("[0-9a-f]{32}", repository.checksum)
            else:
                url = f"https://raw.githubusercontent.com/{repository.name}/{repository.commit}"
                assert url in REPOSITORIES.values()


def test_file_list_expands_its_template():
    (source,) = [source for source in TABLE.sources if source.name == "slop_score"]
    assert {"data/prompts.json", "results/glm-4.5.json"} <= set(list_paths(source.repositories[0]))


def test_documented_sources_match_the_table():
    page = (PROJECT_ROOT / "docs/detector-corpus.md").read_text(encoding="utf-8")
    actual = []
    for line in page.partition("\n## Sources\n")[2].splitlines():
        if line.startswith("| `"):
            name, credit, licence, splits, links = line.strip("| ").split(" | ")
            commits = re.findall(r"https://github.com/(\S+)/tree/(\w+)", links)
            actual.append((name.strip("`"), credit, licence, set(splits.split(", ")), set(commits)))
    expected = []
    for source in TABLE.sources:
        splits = {source.split, *source.split_overrides.values()}
        if source.is_benchmark:
            splits.add("test")
        commits = {(repository.name, repository.commit) for repository in source.repositories}
        expected.append((source.name, source.credit, source.licence, splits, commits))
    assert actual == expected
    assert f"from {len(expected)} public sources" in page


def test_notice_credits_every_source():
    notice = " ".join((PROJECT_ROOT / "NOTICE").read_text(encoding="utf-8").split())
    for source in TABLE.sources:
        names = dict.fromkeys(repository.name for repository in source.repositories)
        urls = " ".join(f"https://github.com/{name}" for name in names)
        assert f"- {source.credit.removesuffix('.')}. {source.licence}. {urls}" in notice
