"""A scripted chat endpoint on loopback."""

import json
import threading
import time
from collections import Counter
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

KEY = "sk-test-0123456789abcdef"


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        answer = self.server.begin(request, self.headers)
        time.sleep(answer.get("wait", 0.002))
        message = {"role": "assistant", "content": answer.get("content"), "refusal": answer.get("refusal")}
        choice = {"index": 0, "finish_reason": answer.get("finish", "stop"), "message": message}
        content = json.dumps(answer.get("body", {"choices": [choice]})).encode()
        with self.server.lock:
            self.server.busy -= 1
        self.send_response(answer.get("status", 200))
        headers = {"Content-Type": "application/json", "Content-Length": len(content), **answer.get("headers", {})}
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_):
        pass


class ChatServer(ThreadingHTTPServer):
    """It gives its `faults` in turn. After those, `script` gives the text for a prompt and the count of its asks."""

    def __init__(self, script):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.script = script
        self.faults = []
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.ref = f"chat:scripted@{self.url}"
        self.lock = threading.Lock()
        self.log = []
        self.headers = []
        self.turns = Counter()
        self.busy = 0
        self.most = 0

    def begin(self, request, headers):
        prompt = request["messages"][0]["content"]
        with self.lock:
            self.log.append(request | {"at": time.monotonic(), "prompt": prompt, "key": headers["Authorization"]})
            self.headers.append(str(headers))
            self.busy += 1
            self.most = max(self.most, self.busy)
            self.turns[prompt] += 1
            return self.faults.pop(0) if self.faults else self.answer(self.log[-1])

    def answer(self, request):
        return {"content": self.script(request["prompt"], self.turns[request["prompt"]])}

    def handle_error(self, *_):
        """A client that has timed out is gone."""


@contextmanager
def serving(script=None):
    with ChatServer(script) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def use_test_key(monkeypatch):
    """It also makes retries quick."""
    monkeypatch.setattr("unskew.models.families.chat.endpoint.FIRST_PAUSE", 0.001)
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.delenv("OPENAI_BASE_URL", raising=False)
