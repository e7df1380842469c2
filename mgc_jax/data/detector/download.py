"""Downloads the files of a repository at its pinned commit, resumably, and verifies them."""

import hashlib
import re
import shutil
import urllib.parse
import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path

import requests
import urllib3

from mgc_jax.data.detector.sources import Repository, list_paths
from mgc_jax.errors import UserError
from mgc_jax.files import PARTIAL_SUFFIX, wrap_write_errors

RAW_FILE_URL = "https://raw.githubusercontent.com/{name}/{commit}/{path}"
ARCHIVE_URL = "https://github.com/{name}/archive/{commit}.zip"
# Waits about four minutes in all, or as long as a Retry-After header asks.
RETRY_POLICY = urllib3.Retry(
    total=8,
    connect=2,
    backoff_factor=1,
    status_forcelist=(429, 500, 502, 503, 504),
    raise_on_status=False,
)
_TIMEOUT_SECONDS = 120
_CHUNK_BYTES = 1 << 20
_RESUME_HINT = "Run the command again to resume the build."


def fetch_repository_files(repository: Repository, download_directory: Path) -> dict[str, bytes]:
    """Returns the content of each selected file by its path in the repository, sorted by path."""
    if not (repository.files or repository.archive_pattern):
        return {}
    directory = download_directory / repository.commit
    with requests.Session() as session:
        adapter = requests.adapters.HTTPAdapter(max_retries=RETRY_POLICY)
        session.mount("https://", adapter)
        session.mount("http://", adapter)
        fetch = _fetch_from_archive if repository.archive_pattern else _fetch_raw_files
        files = fetch(session, repository, directory)
    checksum = compute_checksum(files)
    if checksum != repository.checksum:
        shutil.rmtree(directory)
        raise UserError(
            f"The files of {repository.name} at commit {repository.commit} have the checksum "
            f"{checksum}, expected {repository.checksum}, and were deleted. A proxy may have "
            f"altered the download. {_RESUME_HINT}"
        )
    return dict(sorted(files.items()))


def compute_checksum(files: Mapping[str, bytes]) -> str:
    """Returns 128 bits of a SHA-256 over paths and contents. GitHub's archive bytes can change."""
    digest = hashlib.sha256()
    for path in sorted(files):
        digest.update(path.encode() + b"\0" + hashlib.sha256(files[path]).digest())
    return digest.hexdigest()[:32]


def _fetch_raw_files(
    session: requests.Session, repository: Repository, directory: Path
) -> dict[str, bytes]:
    files = {}
    for path in list_paths(repository):
        url = RAW_FILE_URL.format(
            name=repository.name, commit=repository.commit, path=urllib.parse.quote(path)
        )
        # An upstream name may be too long for Windows, or differ from another only in case.
        local_path = directory / hashlib.sha256(path.encode()).hexdigest()[:16]
        _download_once(session, url, local_path)
        files[path] = local_path.read_bytes()
    return files


def _fetch_from_archive(
    session: requests.Session, repository: Repository, directory: Path
) -> dict[str, bytes]:
    url = ARCHIVE_URL.format(name=repository.name, commit=repository.commit)
    archive_path = directory / "archive.zip"
    _download_once(session, url, archive_path)
    files = {}
    try:
        with zipfile.ZipFile(archive_path) as archive:
            for member in archive.infolist():
                path = member.filename.partition("/")[2]  # below the archive's root directory
                if not member.is_dir() and re.fullmatch(repository.archive_pattern, path):
                    files[path] = archive.read(member)
    except (zipfile.BadZipFile, zlib.error) as error:
        archive_path.unlink()
        raise UserError(
            f"The download of {url} is not a valid ZIP archive ({error}). {_RESUME_HINT}"
        ) from None
    return files


def _download_once(session: requests.Session, url: str, path: Path) -> None:
    if path.exists():
        return
    partial_path = path.with_name(path.name + PARTIAL_SUFFIX)
    with wrap_write_errors(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with session.get(url, stream=True, timeout=_TIMEOUT_SECONDS) as response:
                response.raise_for_status()
                with partial_path.open("wb") as output:
                    output.writelines(response.iter_content(_CHUNK_BYTES))
        except requests.RequestException as error:
            cause = type(error).__name__
            if error.response is not None:
                cause = f"HTTP {error.response.status_code}"
            raise UserError(
                f"Could not download {url} ({cause}). {_RESUME_HINT} Alternatively, copy a built "
                "corpus to DIR/detector and set MGC_DATA_DIR=DIR."
            ) from None
        partial_path.replace(path)
