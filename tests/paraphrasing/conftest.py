import http.server
import json
import threading
import time

import pytest


class ScriptedServer(http.server.ThreadingHTTPServer):
    """Replies with the text's words reversed, unless `script` has responses left for the text.

    A response is (status, body), "CONTENT", "CONTENT|FINISH_REASON" or "hang".
    """

    daemon_threads = True

    def __init__(self):
        super().__init__(("127.0.0.1", 0), ChatHandler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.script, self.requests, self.texts, self.keys = {}, [], [], set()
        self.delay, self.active_texts, self.max_active_count = 0, [], 0
        self.release_event = threading.Event()

    def handle_error(self, request, client_address):
        """Ignores a client that has timed out or been killed."""


def build_completion(content, finish_reason="stop"):
    choice = {"message": {"content": content}, "finish_reason": finish_reason}
    return 200, json.dumps({"choices": [choice]})


class ChatHandler(http.server.BaseHTTPRequestHandler):
    def do_POST(self):
        server = self.server
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        text = request["messages"][0]["content"].partition("\n\n")[2]
        server.requests.append(request)
        server.texts.append(text)
        server.keys.add(self.headers["Authorization"])
        server.active_texts.append(text)
        server.max_active_count = max(server.max_active_count, len(server.active_texts))
        if server.delay:
            time.sleep(server.delay)
        response = (server.script.get(text) or [" ".join(text.split()[::-1])]).pop(0)
        if response == "hang":
            server.release_event.wait()
        if isinstance(response, str):
            response = build_completion(*response.split("|"))
        status, body = response
        server.active_texts.remove(text)
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Retry-After", "7" if status == 429 else "0.01")
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *arguments):
        pass


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with ScriptedServer() as scripted:
        threading.Thread(target=scripted.serve_forever, args=(0.01,), daemon=True).start()
        yield scripted
        scripted.release_event.set()
        scripted.shutdown()
