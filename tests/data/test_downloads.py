import functools
import hashlib
import http.server
import threading

import pytest

from mgc_jax.data import downloads
from mgc_jax.errors import UserError


@pytest.fixture
def served_directory(tmp_path, monkeypatch):
    """The root of a loopback server that is registered as the repository `fake`."""
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.delenv("MGC_DATA_DIR", raising=False)
        monkeypatch.setenv("MGC_CACHE_DIR", str(tmp_path / "cache"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setitem(
            downloads.REPOSITORIES, "fake", f"http://127.0.0.1:{server.server_port}"
        )
        monkeypatch.setitem(downloads.CHECKSUMS, "fake/a.txt", hashlib.sha256(b"right").hexdigest())
        yield tmp_path
        server.shutdown()


def test_download_is_verified_and_then_cached(served_directory):
    path = served_directory / "a.txt"
    with pytest.raises(UserError, match=r"Could not download.*MGC_DATA_DIR"):
        downloads.fetch_file("fake/a.txt")
    path.write_text("wrong")
    with pytest.raises(UserError, match="wrong checksum"):
        downloads.fetch_file("fake/a.txt")
    path.write_text("right")
    downloads.fetch_file("fake/a.txt")
    path.unlink()
    assert downloads.fetch_file("fake/a.txt").read_text() == "right"
