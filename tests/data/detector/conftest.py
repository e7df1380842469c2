import http.server
import threading

import pytest
import urllib3

from mgc_jax.data.detector import download


class MockGitHub(http.server.ThreadingHTTPServer):
    """Serves `responses[path]`: a list of bodies or status codes, of which the last repeats."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.responses = {}
        self.requested_paths = []
        self.truncated_paths = set()


class _Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requested_paths.append(self.path)
        queue = self.server.responses.get(self.path, [404])
        response = queue.pop(0) if len(queue) > 1 else queue[0]
        status, body = (response, b"") if isinstance(response, int) else (200, response)
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body[:-1] if self.path in self.server.truncated_paths else body)

    def log_message(self, *arguments):
        pass


@pytest.fixture
def github(monkeypatch):
    with MockGitHub() as server:
        thread = threading.Thread(target=server.serve_forever, kwargs={"poll_interval": 0.01})
        thread.start()
        base_url = f"http://127.0.0.1:{server.server_port}"
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setattr(download, "RAW_FILE_URL", base_url + "/{name}/{commit}/{path}")
        monkeypatch.setattr(download, "ARCHIVE_URL", base_url + "/{name}/{commit}.zip")
        monkeypatch.setattr(urllib3.Retry, "get_backoff_time", lambda self: 0)
        yield server
        server.shutdown()
        thread.join()
