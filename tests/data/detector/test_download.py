import io
import zipfile

import pytest

from mgc_jax.data.detector.download import compute_checksum, fetch_repository_files
from mgc_jax.data.detector.sources import Repository
from mgc_jax.errors import UserError

FILES = {"posts/a #1.md": b"First.", "posts/b.md": b"Second."}
FIRST_URL, SECOND_URL = "/owner/blog/abc/posts/a%20%231.md", "/owner/blog/abc/posts/b.md"
ARCHIVE_URL = "/owner/blog/abc.zip"
PINNED = {"name": "owner/blog", "commit": "abc", "checksum": compute_checksum(FILES)}
RAW_REPOSITORY = Repository(**PINNED, files=tuple(FILES))
ARCHIVE_REPOSITORY = Repository(**PINNED, archive_pattern=r"posts/.*")


def make_archive(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.mkdir("blog-abc/posts")
        for path, content in files.items():
            archive.writestr(f"blog-abc/{path}", content)
    return buffer.getvalue()


def test_archive_yields_matching_files_and_is_downloaded_once(github, tmp_path):
    github.responses[ARCHIVE_URL] = [make_archive({**FILES, "old/posts/c.md": b"Third."})]
    for _ in range(2):
        assert fetch_repository_files(ARCHIVE_REPOSITORY, tmp_path) == FILES
    assert github.requested_paths == [ARCHIVE_URL]


def test_failed_download_resumes_at_the_missing_file(github, tmp_path):
    github.responses = {FIRST_URL: [b"First."], SECOND_URL: [404, b"Second."]}
    with pytest.raises(UserError, match=r"posts/b.md \(HTTP 404\).*resume"):
        fetch_repository_files(RAW_REPOSITORY, tmp_path)
    assert fetch_repository_files(RAW_REPOSITORY, tmp_path) == FILES
    assert github.requested_paths == [FIRST_URL, SECOND_URL, SECOND_URL]


def test_rate_limit_and_server_error_are_retried(github, tmp_path):
    github.responses = {FIRST_URL: [429, 503, b"First."], SECOND_URL: [b"Second."]}
    assert fetch_repository_files(RAW_REPOSITORY, tmp_path) == FILES


def test_persistent_rate_limit_is_named(github, tmp_path):
    github.responses = {FIRST_URL: [429]}
    with pytest.raises(UserError, match="HTTP 429"):
        fetch_repository_files(RAW_REPOSITORY, tmp_path)


def test_truncated_response_is_not_cached(github, tmp_path):
    github.responses = {FIRST_URL: [b"First."], SECOND_URL: [b"Second."]}
    github.truncated_paths.add(FIRST_URL)
    with pytest.raises(UserError, match="Could not download"):
        fetch_repository_files(RAW_REPOSITORY, tmp_path)
    github.truncated_paths.clear()
    assert fetch_repository_files(RAW_REPOSITORY, tmp_path) == FILES


@pytest.mark.parametrize(
    ("first_response", "message"),
    [
        (b"<html>Sign in</html>", "not a valid ZIP archive"),
        (make_archive({**FILES, "posts/b.md": b"Altered."}), "owner/blog .* checksum"),
        (make_archive({"posts/b.md": b"Second."}), "owner/blog .* checksum"),
    ],
    ids=["not an archive", "altered file", "missing file"],
)
def test_wrong_content_is_rejected_and_downloaded_again(github, tmp_path, first_response, message):
    github.responses[ARCHIVE_URL] = [first_response, make_archive(FILES)]
    with pytest.raises(UserError, match=message):
        fetch_repository_files(ARCHIVE_REPOSITORY, tmp_path)
    assert fetch_repository_files(ARCHIVE_REPOSITORY, tmp_path) == FILES
